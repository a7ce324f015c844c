"""Makes a random program from a seed, move by move.

Each move has a name and its own dice. Leaving moves out therefore gives a smaller program that is still sound: its
output without the library is certain, source by source, and no line holds both noise and wanted text.
"""

import contextlib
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
    OTHER_FILES,
    SAME_THREAD,
    STDERR,
    STDIO_CALLS,
    STDOUT,
    SYSTEM_CALLS,
    WORKER_PROCESS,
    Program,
    Step,
    is_large,
    is_round,
)

BUFSIZ = 8192
RULES_FOR_NOTHING = ("", 'drop "no such text"', 'drop "^no (such|other) text$"', 'drop "no such text" from=libnone.so')
RULES_FOR_NOISE = ('drop "####"', r'drop "^####\d+\.+!$"', r'drop "####\d+.*!"')
LINE_BUFFERED, UNBUFFERED = 1, 2


@dataclass
class Source:
    letter: str
    unwritten: str = ""  # the rest of its partial line


@dataclass
class Process:
    index: int
    threads: int
    may_use_stdio: bool
    sources: dict = field(default_factory=dict)
    joins: dict = field(default_factory=dict)  # by thread
    has_buffered: bool = False
    own_buffer: str = ""  # Python's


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
        has_slow_reader, is_python = self.chance(0.3), self.chance(0.25)
        self.program = Program(streams, is_together, is_nonblocking, has_slow_reader, rules, has_noise, is_python)
        # stdio loses text on a stream that does not block, with or without the library.
        self.stdio_share = 0 if is_nonblocking else dice.choice((0, 0.5, 0.5, 1))
        self.stdio_calls = dice.sample(STDIO_CALLS, 3)
        self.other_files_share = dice.choice((0, 0.3))
        self.partial_share = dice.choice((0, 0.3, 0.6))
        self.sizes = dice.choice(([30, 60], [30, 60, 200], [30, 60, 60, 200, 1000, 5000], [60, 1000, 9000, 70000]))
        self.has_listener = self.chance(0.1)
        self.process = Process(-1, dice.choice((1, 2, 4)), self.stdio_share > 0)
        self.worker = Process(0, 1, self.stdio_share > 0) if self.chance(0.3) else None
        self.running_thread = 0  # where a step for SAME_THREAD runs
        self.free_letters = list(string.ascii_lowercase)
        self.noise_lines = 0
        self.depth = 0
        self.is_concurrent = False
        self.move_name = ""

    def chance(self, share):
        return self.dice.random() < share

    def any_thread(self):
        return self.dice.randrange(self.process.threads)

    def any_writer(self):
        return WORKER_PROCESS if self.worker and self.process.index < 0 and self.chance(0.3) else self.any_thread()

    def process_of(self, thread):
        return self.worker if thread == WORKER_PROCESS else self.process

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
        steps, process = self.program.steps, self.process_of(thread)
        runner = {SAME_THREAD: self.running_thread, ALARM_HANDLER: 0}.get(thread, thread)
        writer = (process.index, runner, process.joins.get(runner, 0))
        place = (process.index, self.is_concurrent, self.depth, len(steps) + 1)
        steps.append(Step(thread, verb, number, text, letter, *place, writer))
        return steps[-1]

    @contextlib.contextmanager
    def block(self, thread, verb, number=0):
        step = self.add(thread, verb, number)
        outer_thread, self.running_thread = self.running_thread, step.writer[1]
        self.depth += 1
        yield
        self.depth -= 1
        self.running_thread = outer_thread
        step.end = len(self.program.steps)

    def source(self, process, *name):
        """None once the letters have run out."""
        if name not in process.sources and self.free_letters:
            process.sources[name] = Source(self.free_letters.pop(0))
        return process.sources.get(name)

    def new_line(self, source, size):
        length = self.dice.randint(size * 4 // 5, size)
        bits = format(self.dice.getrandbits(length), f"0{length}b")
        if self.chance(0.4) and self.program.has_noise:
            self.noise_lines += 1
            return f"####{self.noise_lines}{'.' * min(length, 3000)}!\n"
        return bits.translate({ord("0"): source.letter, ord("1"): source.letter.upper()}) + "\n"

    def take_text(self, source, must_finish, sizes):
        """A fragment of a line, a line, or many lines that may end in a fragment."""
        size = self.dice.choice(sizes or self.sizes)
        text = source.unwritten or self.new_line(source, size)
        if self.chance(0.15):
            text += "".join(self.new_line(source, 60) for _ in range(self.dice.randint(1, min(size // 10, 700))))
        cut = len(text)
        if self.chance(self.partial_share) and not must_finish and cut > 1:
            cut = self.dice.choice((cut - 1, self.dice.randint(text.rfind("\n", 0, -1) + 2, cut - 1)))
        source.unwritten = text[cut:]
        return text[:cut]

    def flush(self, thread):
        verb = self.dice.choice(FLUSHES)
        others = [*OTHER_FILES] * (verb == "fflush" and self.other_files_share > 0 and not self.is_concurrent)
        self.add(thread, verb, self.dice.choice((STDOUT, *others)))

    def flush_all(self, thread):
        if self.process_of(thread).has_buffered:
            self.add(thread, "fflush(NULL)")
        self.process_of(thread).has_buffered = False

    def write_directly(self, thread, who, fd, must_finish, sizes):
        source = self.source(self.process_of(thread), "direct", who, fd)
        if not source:
            return
        is_handler, is_python = who == "handler", self.program.is_python
        continues_line = source.unwritten != ""
        text = self.take_text(source, must_finish, sizes)
        verb = self.dice.choice(SYSTEM_CALLS + ("dprintf",) * (self.stdio_share > 0 and not is_handler))
        # The pool would be left with half a line.
        is_whole = not continues_line and text[-1] == "\n"
        if verb == "write-by-pool" and (self.is_concurrent or is_handler or thread < 0 or not is_whole):
            verb = "write"
        # In glibc 2.36, another thread's fflush(NULL) also flushes dprintf's own buffer, without a lock.
        if verb == "dprintf" and self.is_concurrent:
            verb = "write"
        # Two sources that both look like full buffers cannot be distinguished, and one's noise would take the other.
        if self.program.has_noise and is_python and is_large(len(text)):
            verb, text, source.unwritten = "writev", text + source.unwritten, ""
        while self.program.has_noise and is_round(len(text)):
            text += source.unwritten or self.new_line(source, 30)
            source.unwritten = ""
        self.add(thread, verb, fd, text, source.letter)

    def print_by_stdio(self, thread, who, fd, must_finish, sizes):
        process, number = self.process_of(thread), fd
        if self.chance(self.other_files_share) and not self.is_concurrent:
            number = next(file for file, target in OTHER_FILES.items() if target == fd)
        source = self.source(process, "stdio", None if number in OTHER_FILES else who, number)
        if not source:
            return
        text, verb = self.take_text(source, must_finish, sizes), self.dice.choice(self.stdio_calls)
        if (verb == "puts" and (number != STDOUT or text[-1] != "\n")) or ("putc" in verb and len(text) > 5000):
            verb = "printf"
        # In glibc 2.36, a long fprintf writes to stderr without its lock, and doubles another thread's putc.
        if verb == "printf" and number == STDERR and self.is_concurrent and len(text) >= BUFSIZ:
            verb = "fputs"
        # Text that no hook sees belongs to the thread that printed before it.
        follows_own = self.program.steps and self.program.steps[-1].letter == source.letter and not self.is_concurrent
        if (verb == "libc.fputs" and number == STDOUT and not follows_own) or (verb == "iostream" and number != fd):
            verb = "fputs"
        process.has_buffered |= number != STDERR
        self.add(thread, verb, number, text, source.letter)
        # Under such a rule, the library flushes stdout after each call.
        if number == STDOUT and ("from=" in self.program.rules or self.chance(0.2)):
            self.add(thread, "fflush", STDOUT)

    def print_as_python(self, thread, must_finish, sizes):
        """Python gathers its prints, and writes what it has before it would have more than BUFSIZ."""
        process = self.process_of(thread)
        source = self.source(process, "own buffer")
        for _ in range(self.dice.choice((1, 1, 150)) if source else 0):
            text = self.take_text(source, must_finish, sizes)
            if process.own_buffer and len(process.own_buffer + text) > BUFSIZ:
                self.add(thread, "own-buffer", STDOUT, process.own_buffer, source.letter)
                process.own_buffer = ""
            process.own_buffer += text
            sizes = [60, 200]
        if process.own_buffer and self.chance(0.3):
            self.add(thread, "own-buffer", STDOUT, process.own_buffer, source.letter)
            process.own_buffer = ""

    def print(self, thread, who=None, fd=None, must_finish=False, sizes=None, by_stdio=None):
        fd = fd or self.dice.choice((STDOUT, STDOUT, STDERR))
        who = thread if who is None else who
        by_stdio = self.chance(self.stdio_share) if by_stdio is None else by_stdio
        if who != "handler" and self.program.is_python and fd == STDOUT and not self.is_concurrent and self.chance(0.5):
            self.print_as_python(thread, must_finish, sizes)
        elif who != "handler" and by_stdio and self.process_of(thread).may_use_stdio:
            self.print_by_stdio(thread, who, fd, must_finish, sizes)
        else:
            self.write_directly(thread, who, fd, must_finish, sizes)

    def print_lines(self, thread):
        way = {"fd": self.dice.choice((STDOUT, STDERR)), "by_stdio": self.chance(self.stdio_share)}
        self.moves(self.dice.randint(2, 40), lambda: self.print(thread, sizes=[30, 60, 200], **way))
        self.print(thread, must_finish=True, sizes=[60], **way)

    def take_turns(self, _):
        """As an OpenMP ordered loop does, or a parent and its worker."""
        way = {"fd": self.dice.choice((STDOUT, STDERR)), "by_stdio": self.chance(self.stdio_share)}
        outer_share, self.partial_share = self.partial_share, 0.8
        self.moves(self.dice.randint(2, 20), lambda: self.print(self.any_writer(), sizes=[30], **way))
        self.partial_share = outer_share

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
            self.flush_all(thread)
        parent = self.process
        with self.block(thread, verb):
            # A copy of the buffer holds whatever other threads had printed by then.
            has_stray_text = verb == "fork" and self.is_concurrent
            may_use_stdio = not has_stray_text and (parent.may_use_stdio if verb == "fork" else self.stdio_share > 0)
            self.process = Process(len(self.program.steps) - 1, 1 + self.chance(0.3), may_use_stdio)
            self.running_thread = 0
            self.moves(self.dice.randint(1, 5), self.small_move)
            self.end(can_return=verb != "fork", may_flush=not has_stray_text)
        self.process = parent

    def at_once(self):
        def move():
            kind = self.dice.random()
            if kind < 0.1:
                self.child(self.any_thread())
            elif kind < 0.2:
                self.moves(self.dice.randint(1, 12), lambda: self.in_handler(ALARM_HANDLER))
            elif kind < 0.3 and self.process.may_use_stdio:
                self.flush(self.any_thread())
            else:
                self.print_lines(self.any_writer())

        self.flush_all(0)
        # Without SA_RESTART, stdio would lose text.
        with self.block(0, "at-once", int(self.chance(0.5) or self.stdio_share > 0)):
            self.is_concurrent = True
            self.moves(self.dice.randint(2, 10), move)
            self.is_concurrent = False
        self.flush_all(0)
        if self.worker:
            self.flush_all(WORKER_PROCESS)

    def join(self, thread):
        if thread:
            self.add(0, "join", thread)
            self.process.joins[thread] = self.process.joins.get(thread, 0) + 1
            self.process.sources = {name: each for name, each in self.process.sources.items() if name[1:2] != (thread,)}

    def checkpoint(self, thread):
        verbs = ["await" if self.has_listener else "prompt", "SIGSTOP"]
        # The tail of a full buffer may wait for its other half, unless the host waits for input.
        if not self.stdio_share and max(self.sizes) < 200 and not self.program.is_python:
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
            lambda _: self.print(self.any_writer()): 60,
            lambda _: self.flush(self.any_writer()): 12,
            self.print_lines: 2,
            self.take_turns: 4,
            self.signal: 3,
            self.child: 4,
            self.join: 3,
            self.checkpoint: 2,
            self.clog: 2,
            lambda _: self.at_once(): 3,
            lambda thread: self.add(thread, "sleep", self.dice.choice((1, 20, 130))): 1,
            lambda thread: self.add(thread, self.dice.choice(("fsync", "dup2")), self.dice.choice((STDOUT, STDERR))): 2,
        }
        self.dice.choices(list(weights), weights.values())[0](self.any_thread())

    def end(self, can_return=True, may_flush=True):
        self.move_name += ".end"
        is_first = self.process.index < 0
        verb = self.dice.choice((*FLUSHING_ENDS * 3 * may_flush, *ABRUPT_ENDS, *DEATHS, *["exec"] * 2 * is_first))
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
        if self.worker:
            self.add(0, "start-worker")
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
