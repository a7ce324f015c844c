"""Makes a random program from a seed, move by move.

Each move has a name and its own dice. Leaving moves out therefore gives a smaller program that is still sound: its
output without the library is certain, author by author, and no line holds both noise and wanted text.
"""

import contextlib
import itertools
import random
import string
from dataclasses import dataclass, field

from program import (
    ABRUPT_ENDS,
    ALARM_HANDLER,
    CHILDREN,
    CLOSES,
    DEATHS,
    FLUSHES,
    FLUSHING_ENDS,
    SAME_THREAD,
    STDERR,
    STDIO_CALLS,
    STDOUT,
    SYSTEM_CALLS,
    Program,
    Step,
    is_round,
)

BUFSIZ = 8192
RULES_FOR_NOTHING = ("", 'drop "no such text"', 'drop "^no (such|other) text$"', 'drop "no such text" from=libnone.so')
RULES_FOR_NOISE = ('drop "####"', r'drop "^####\d+\.+!$"', r'drop "####\d+.*!"')
LINE_BUFFERED, UNBUFFERED = 1, 2


@dataclass
class Author:
    letter: str
    unwritten: str = ""  # the rest of its unfinished line
    has_cut_lines: bool = False  # since its thread last used the other stream


@dataclass
class Process:
    index: int
    threads: int
    may_use_stdio: bool
    authors: dict = field(default_factory=dict)
    has_buffered: bool = False
    last_buffering_thread: int = None


class Generator:
    def __init__(self, seed, kept):
        self.seed, self.kept = seed, kept
        self.dice = dice = random.Random(seed)
        kinds = ("pipe", "pipe", "pipe", "file", "pty", "packets")
        streams = {STDOUT: dice.choice(kinds), STDERR: dice.choice(kinds)}
        is_together, is_nonblocking, has_noise = self.chance(0.4), self.chance(0.2), self.chance(0.5)
        if is_together:
            streams[STDERR] = streams[STDOUT]
        rules = dice.choice(RULES_FOR_NOISE if has_noise else RULES_FOR_NOTHING)
        # It finds nothing to hide here, but lines take another way through the filter.
        if seed % 3 == 0:
            rules = f"{rules or 'use default'}\nuse auto"
        is_careless = not has_noise and self.chance(0.3)
        self.program = Program(streams, is_together, is_nonblocking, self.chance(0.3), rules, has_noise, is_careless)
        # stdio loses text on a stream that does not block, with or without the library.
        self.stdio_share = 0 if is_nonblocking else dice.choice((0, 0.5, 0.5, 1))
        self.stdio_calls = dice.sample(STDIO_CALLS, 3)
        self.unfinished_share = dice.choice((0, 0.3, 0.6))
        self.sizes = dice.choice(([30, 60], [30, 60, 200], [30, 60, 60, 200, 1000, 5000], [60, 1000, 9000, 70000]))
        self.has_listener = self.chance(0.1)
        self.process = Process(-1, dice.choice((1, 2, 4)), self.stdio_share > 0)
        self.free_letters = list(string.ascii_lowercase)
        self.noise_lines = 0
        self.depth = 0
        self.is_concurrent = False
        self.move_name = ""

    def chance(self, share):
        return self.dice.random() < share

    def any_thread(self):
        return self.dice.randrange(self.process.threads)

    def moves(self, count, make):
        outer_name, outer_dice = self.move_name, self.dice
        for number in range(count):
            self.move_name = f"{outer_name}.{number}".lstrip(".")
            if self.kept is None or self.move_name in self.kept:
                self.program.moves.append(self.move_name)
                self.dice = random.Random(f"{self.seed}:{self.move_name}")
                make()
        self.move_name, self.dice = outer_name, outer_dice

    def add(self, thread, verb, number=0, text="", letter=""):
        steps = self.program.steps
        steps.append(
            Step(thread, verb, number, text, letter, self.process.index, self.is_concurrent, self.depth, len(steps) + 1)
        )
        return steps[-1]

    @contextlib.contextmanager
    def block(self, thread, verb, number=0):
        step = self.add(thread, verb, number)
        self.depth += 1
        yield
        self.depth -= 1
        step.end = len(self.program.steps)

    def author(self, who, fd):
        """None once the letters have run out."""
        authors = self.process.authors
        if (who, fd) not in authors and self.free_letters:
            authors[who, fd] = Author(self.free_letters.pop(0))
        return authors.get((who, fd))

    def new_line(self, author, size):
        length = self.dice.randint(size * 4 // 5, size)
        bits = format(self.dice.getrandbits(length), f"0{length}b")
        if self.chance(0.4) and self.program.has_noise:
            self.noise_lines += 1
            return f"####{self.noise_lines}{'.' * min(length, 3000)}!\n"
        return bits.translate({ord("0"): author.letter, ord("1"): author.letter.upper()}) + "\n"

    def take_text(self, author, must_finish, sizes):
        """A piece of a line, a line, or many lines that may end in a piece."""
        size = self.dice.choice(sizes)
        text = author.unwritten or self.new_line(author, size)
        if self.chance(0.15):
            text += "".join(self.new_line(author, 60) for _ in range(self.dice.randint(1, min(size // 10, 700))))
        cut = len(text)
        if self.chance(self.unfinished_share) and not must_finish and cut > 1:
            cut = self.dice.choice((cut - 1, self.dice.randint(text.rfind("\n", 0, -1) + 2, cut - 1)))
        author.unwritten = text[cut:]
        author.has_cut_lines |= author.unwritten != ""
        return text[:cut]

    def flush(self, thread):
        self.add(thread, self.dice.choice(FLUSHES))
        self.process.has_buffered = False
        self.process.last_buffering_thread = None  # flockfile counts as printing

    def flush_if_needed(self, thread):
        # Among threads that run at once, it is not known whose flush comes first.
        if self.process.has_buffered and (self.is_concurrent or not self.program.is_careless):
            self.flush(thread)
            self.process.has_buffered = self.is_concurrent

    def leave_stream(self, thread, who, fd):
        """Where stdout and stderr lead to one place they are one stream, and a thread has one unfinished line."""
        author = self.process.authors.get((who, fd))
        if author and author.has_cut_lines:
            author.has_cut_lines = False
            if author.unwritten:
                self.print(thread, who, fd, must_finish=True, sizes=[30])
            if fd == STDOUT and self.process.may_use_stdio and who != "handler":
                self.add(thread, "fflush")

    def print(self, thread, who=None, fd=None, must_finish=False, sizes=None):
        fd = fd or self.dice.choice((STDOUT, STDOUT, STDERR))
        who = thread if who is None else who
        is_handler = who == "handler"
        by_stdio = self.chance(self.stdio_share) and self.process.may_use_stdio and not is_handler
        # A write that passes an unflushed buffer by also passes its tail, which waits for its other half.
        author = self.author((who, by_stdio) if self.program.is_careless and fd == STDOUT else who, fd)
        if not author:
            return
        if self.program.is_together:
            self.leave_stream(thread, who, STDOUT + STDERR - fd)
        text = self.take_text(author, must_finish, sizes or self.sizes)
        if by_stdio:
            verb = self.dice.choice(self.stdio_calls)
            if (verb == "puts" and (fd == STDERR or text[-1] != "\n")) or ("putc" in verb and len(text) > 5000):
                verb = "printf"
            # In glibc 2.36, a long fprintf writes to stderr without its lock, and doubles another thread's putc.
            if verb == "printf" and fd == STDERR and self.is_concurrent and len(text) >= BUFSIZ:
                verb = "fputs"
            if fd == STDOUT:
                # Text that no hook sees belongs to the thread that printed before it.
                is_same_thread = self.process.last_buffering_thread == who and not self.is_concurrent
                if verb == "libc.fputs" and self.process.threads > 1 and not is_same_thread:
                    verb = "fputs"
                self.process.has_buffered = True
                self.process.last_buffering_thread = None if self.is_concurrent else who
        else:
            verb = self.dice.choice(SYSTEM_CALLS + ("dprintf",) * (self.stdio_share > 0 and not is_handler))
            # Where pieces are joined by thread, the pool would be left with half a line.
            if verb == "write-by-pool" and (self.is_concurrent or is_handler or text[-1] != "\n"):
                verb = "write"
            # In glibc 2.36, another thread's fflush(NULL) also flushes dprintf's own buffer, without a lock.
            if verb == "dprintf" and self.is_concurrent:
                verb = "write"
            if fd == STDOUT and not is_handler:
                self.flush_if_needed(thread)
            # Each alarm plays one step, and a line does not outlast its handler.
            while is_round(len(text)) and thread == ALARM_HANDLER:
                text += self.new_line(author, 30)
            if is_round(len(text)) and self.program.has_noise:
                self.add(thread, "write", fd, text[:2], author.letter)
                text = text[2:]
        self.add(thread, verb, fd, text, author.letter)
        # Under such a rule, the library flushes stdout after each call.
        if "from=" in self.program.rules and verb in STDIO_CALLS and fd == STDOUT:
            self.add(thread, "fflush")

    def print_lines(self, thread):
        fd = self.dice.choice((STDOUT, STDERR))
        self.moves(self.dice.randint(2, 40), lambda: self.print(thread, fd=fd, sizes=[30, 60, 200]))
        self.print(thread, fd=fd, must_finish=True, sizes=[60])

    def in_handler(self, thread):
        fd = self.dice.choice((STDOUT, STDERR))
        if self.chance(0.3):
            self.add(thread, "longjmp")
        elif thread == SAME_THREAD and self.chance(0.3):
            self.print(thread, "handler", fd)
        self.print(thread, "handler", fd, must_finish=True, sizes=[30, 200])

    def signal(self, thread):
        with self.block(thread, "signal"):
            self.moves(2, lambda: self.in_handler(SAME_THREAD))

    def child(self, thread, verb=None):
        verb = verb or self.dice.choice(("fork", *CHILDREN))
        if not self.is_concurrent and verb != "exec":
            self.flush_if_needed(thread)
        parent = self.process
        with self.block(thread, verb):
            # A copy of the buffer holds whatever other threads had printed by then.
            has_stray_text = verb == "fork" and self.is_concurrent
            may_use_stdio = not has_stray_text and (parent.may_use_stdio if verb == "fork" else self.stdio_share > 0)
            self.process = Process(len(self.program.steps) - 1, 1 + self.chance(0.3), may_use_stdio)
            self.process.has_buffered = verb == "fork" and may_use_stdio and parent.has_buffered
            # A death may lose held text, and that of the copy would pass for its parent's.
            may_die = not self.process.has_buffered
            self.moves(self.dice.randint(1, 5), self.small_move)
            self.end(can_return=verb != "fork", may_flush=not has_stray_text, may_die=may_die)
        self.process = parent

    def at_once(self):
        def move():
            thread = self.any_thread()
            kind = self.dice.random()
            if kind < 0.1:
                self.child(thread)
            elif kind < 0.3:
                self.moves(self.dice.randint(1, 12), lambda: self.in_handler(ALARM_HANDLER))
            elif kind < 0.4:
                self.flush(thread)
                self.process.has_buffered = self.process.may_use_stdio
            else:
                self.print_lines(thread)

        self.flush(0)
        # Without SA_RESTART, stdio would lose text.
        with self.block(0, "at-once", int(self.chance(0.5) or self.stdio_share > 0)):
            self.is_concurrent = True
            self.moves(self.dice.randint(2, 10), move)
            self.is_concurrent = False
        self.flush(0)

    def join(self, thread):
        if thread:
            self.add(0, "join", thread)
            self.process.last_buffering_thread = None
            for who, fd in itertools.product((thread, (thread, False), (thread, True)), (STDOUT, STDERR)):
                self.process.authors.pop((who, fd), None)

    def checkpoint(self, thread):
        verbs = ["await" if self.has_listener else "prompt", "SIGSTOP"]
        # The tail of a full buffer may wait for its other half, unless the host waits for input.
        if not self.stdio_share and max(self.sizes) < 200:
            verbs.append("await")
        self.add(thread, self.dice.choice(verbs))

    def clog(self, thread):
        self.add(thread, "clog", self.dice.choice((20, 20, 150, 150, 400, 1200)))

    def small_move(self):
        thread = self.any_thread()
        if self.chance(0.2) and self.process.may_use_stdio:
            self.flush(thread)
        else:
            self.print(thread)

    def move(self):
        weights = {
            self.print: 60,
            self.flush: 12,
            self.print_lines: 2,
            self.signal: 3,
            self.child: 4,
            self.join: 3,
            self.checkpoint: 2,
            self.clog: 2,
            lambda _: self.at_once(): 2,
            lambda thread: self.add(thread, "sleep", self.dice.choice((1, 20, 130))): 1,
            lambda thread: self.add(thread, self.dice.choice(("fsync", "dup2")), self.dice.choice((STDOUT, STDERR))): 2,
        }
        self.dice.choices(list(weights), weights.values())[0](self.any_thread())

    def end(self, can_return=True, may_flush=True, may_die=True):
        self.move_name += ".end"
        is_first = self.process.index < 0
        verb = self.dice.choice(
            (*FLUSHING_ENDS * 3 * may_flush, *ABRUPT_ENDS, *DEATHS * may_die, *["exec"] * 2 * is_first)
        )
        thread, status = self.any_thread(), self.dice.choice((0, 3))
        if verb in ("return", "pthread_exit"):
            verb, thread = (verb if can_return and not self.has_listener else "exit"), 0
        if verb == "exec":
            self.child(thread, verb)
        elif verb == "exit" and self.chance(0.3):
            with self.block(thread, "atexit"):
                self.moves(3, lambda: self.print(SAME_THREAD, thread))
            self.add(thread, verb, status)
        elif verb in FLUSHING_ENDS or self.chance(0.6):
            self.add(thread, verb, status * (verb in ("exit", *ABRUPT_ENDS)))
        elif may_flush and self.chance(0.5):
            self.add(thread, self.dice.choice(CLOSES))
            self.add(thread, verb)
        else:
            with self.block(thread, "signal"):
                self.moves(1, lambda: self.print(SAME_THREAD, "handler"))
                self.add(SAME_THREAD, verb)

    def whole_program(self):
        if self.chance(0.2):
            self.add(0, "setvbuf", self.dice.choice((LINE_BUFFERED, UNBUFFERED)))
        if self.has_listener:
            self.add(0, "listen")
        self.moves(self.dice.choice((4, 10, 25, 60)), self.move)
        if self.chance(0.15):
            self.clog(0)
        self.end()
        return self.program


def generate(seed, kept=None):
    """`kept` names the moves to make; by default all."""
    return Generator(seed, kept).whole_program()
