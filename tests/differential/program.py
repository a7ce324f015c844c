"""What a random program is. player.cc plays its steps.

Each source, as docs/guarantees.md lists them, writes with one letter of its own, in both cases. So its text can be
picked out of any mixture. Noise, which the rules hide, has no letters: `####12...!`.
"""

import re
from dataclasses import dataclass, field

SAME_THREAD, ALARM_HANDLER, WORKER_PROCESS = -1, -2, -3
STDOUT, STDERR = 1, 2
OTHER_FILES = {10: STDOUT, 11: STDERR}  # buffered FILEs on copies of these descriptors

SYSTEM_CALLS = ("write", "writev", "syscall", "write-by-pool")
DIRECT_WRITES = (*SYSTEM_CALLS, "dprintf", "own-buffer")
STDIO_CALLS = ("printf", "puts", "fputs", "fwrite", "putc", "putc_unlocked", "iostream", "libc.fputs")
FLUSHES = ("fflush", "fflush(NULL)", "fflush_unlocked", "fflush_unlocked(NULL)", "libc.fflush(NULL)", "cout.flush")
CLOSES = ("fcloseall", "fclose")
CHILDREN = ("fork", "posix_spawn", "vfork", "system")
# These go on only once the reader has all the text that it had at this point without the library.
CHECKPOINTS = ("await", "prompt", "SIGSTOP")
FLUSHING_ENDS = ("return", "exit", "pthread_exit")
ABRUPT_ENDS = ("_exit", "_Exit", "quick_exit", "exit_group")
DEATHS = ("abort", "SIGTERM", "SIGSEGV", "SIGKILL")
ENDS = (*FLUSHING_ENDS, *ABRUPT_ENDS, *DEATHS, "exec")


@dataclass
class Step:
    thread: int
    verb: str
    number: int = 0  # a descriptor, one of OTHER_FILES, a status or milliseconds
    text: str = ""
    letter: str = ""  # its source's
    process: int = 0  # the index of the step that started its process, or -1
    is_concurrent: bool = False
    depth: int = 0
    end: int = 0  # the index behind this step and its block
    writer: tuple = ()  # the thread that really runs it: its process, its number, and how often that was joined before

    @property
    def fd(self):
        return OTHER_FILES.get(self.number, self.number)


@dataclass
class Program:
    streams: dict  # by descriptor: pipe, file, pty or packets (a socket that keeps each write apart)
    is_together: bool  # stderr goes where stdout does
    is_nonblocking: bool
    has_slow_reader: bool
    rules: str  # empty for the default pack
    has_noise: bool
    is_python: bool  # it has a buffer of its own for stdout
    steps: list = field(default_factory=list)
    moves: list = field(default_factory=list)  # the names of the generator's moves that made the steps

    def destination(self, fd):
        return STDOUT if self.is_together else fd

    @property
    def stdout_may_be_data(self):
        return not self.is_together and self.streams[STDOUT] != "pty"

    def for_player(self):
        rows = (f"{s.thread} {s.verb} {s.number} {s.end} :" + s.text.replace("\n", "/") for s in self.steps)
        return "\n".join([str(len(self.steps)), *rows, ""])

    def __str__(self):
        wiring = f"stdout: {self.streams[STDOUT]}, stderr: {'the same' if self.is_together else self.streams[STDERR]}"
        wiring += ", non-blocking" * self.is_nonblocking + ", slow reader" * self.has_slow_reader
        wiring += ", Python" * self.is_python
        rows = [wiring, f"rules: {self.rules or 'the default pack'}"]
        for step in self.steps:
            names = {SAME_THREAD: "", ALARM_HANDLER: "on SIGALRM: ", WORKER_PROCESS: "worker process: "}
            who = names.get(step.thread, f"thread {step.thread}: ")
            arguments = f" {step.number}" * (step.number != 0) + f" {excerpt(step.text)}" * (step.text != "")
            rows.append("    " * (step.depth + 1) + who + step.verb + arguments)
        return "\n".join(rows)


def is_round(length):
    return length >= 1024 and (length + 1) % 1024 <= 1


def is_large(length):
    """A write of such a length may be taken for a full buffer."""
    return length >= 4000 or is_round(length)


def excerpt(text):
    """Quoted, with the middle of each long line left out, and then the middle of the whole."""
    short = re.sub(r"([^\n]{16})([^\n]{16,})([^\n]{8})", lambda m: f"{m[1]}<{len(m[2])} more>{m[3]}", text)
    if len(short) > 200:
        short = f"{short[:120]}<{len(text)} bytes in all>{short[-60:]}"
    return '"' + short.replace("\n", "\\n") + '"'
