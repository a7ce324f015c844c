"""Runs a program in the player, and is the reader of its streams."""

import contextlib
import fcntl
import os
import select
import signal
import socket
import struct
import subprocess
import tempfile
import termios
import time
import tty
from dataclasses import dataclass
from pathlib import Path

from program import DEATHS, STDERR, STDOUT, WORKER_PROCESS

FILLER = b"_"
F_SETPIPE_SZ = 1031
ENTRY = struct.Struct("lll")


class Failure(Exception):
    """Its arguments are the kind of failure, and the particulars."""


@dataclass
class Outcome:
    status: int
    output: dict  # by destination
    packets: dict  # by destination: each read by itself
    checkpoints: dict  # by step: how many letters each destination had got
    began: list  # by step, in seconds; 0 if it never did
    ended: list
    results: list
    finished: float


class Stream:
    def __init__(self, kind, path, is_nonblocking, is_slow, uncounted):
        self.kind, self.is_slow, self.uncounted = kind, is_slow, uncounted
        self.chunks, self.letters = [], 0
        if kind == "pipe":
            self.reading, self.writing = os.pipe()
            if is_slow:
                fcntl.fcntl(self.writing, F_SETPIPE_SZ, 4096)
        elif kind == "pty":
            self.reading, self.writing = os.openpty()
            tty.setraw(self.writing)
        elif kind == "packets":
            self.reading, self.writing = (end.detach() for end in socket.socketpair(type=socket.SOCK_SEQPACKET))
        else:
            self.writing = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            self.reading = os.open(path, os.O_RDONLY)
        os.set_blocking(self.reading, False)
        os.set_blocking(self.writing, not is_nonblocking)

    def read(self):
        try:
            chunk = os.read(self.reading, 1 << 18)
        except BlockingIOError:
            return False
        self.chunks.append(chunk.replace(FILLER, b"").decode("latin-1"))
        self.letters += len(chunk.translate(None, self.uncounted))
        return chunk != b""

    def drain(self):
        while self.read():
            pass

    def clog(self):
        if self.kind == "pty":
            termios.tcflow(self.writing, termios.TCOOFF)
        elif self.kind == "pipe":
            # Opened again, so that the player's end still blocks.
            own_end = os.open(f"/proc/self/fd/{self.writing}", os.O_WRONLY | os.O_NONBLOCK)
            for size in (4096, 64, 1):
                with contextlib.suppress(BlockingIOError):
                    while True:
                        os.write(own_end, FILLER * size)
            os.close(own_end)

    def unclog(self):
        if self.kind == "pty":
            termios.tcflow(self.writing, termios.TCOON)

    def close(self):
        os.close(self.reading)
        os.close(self.writing)


class Reader:
    """`plain` is the outcome without the library. That run has none yet, and its reader is never slow."""

    def __init__(self, program, streams, player, control, plain, patience):
        self.program, self.streams, self.player, self.control = program, streams, player, control
        self.plain, self.patience = plain, patience
        self.checkpoints = {}

    def read_until(self, is_done, kind, describe):
        pollable = [stream.reading for stream in self.streams.values() if stream.kind != "file"]
        deadline = time.monotonic() + self.patience
        while not is_done():
            if time.monotonic() > deadline:
                raise Failure(kind, describe())
            select.select([*pollable, self.control], [], [], 0.005)
            for stream in self.streams.values():
                if stream.read() and stream.is_slow and stream.kind != "file":
                    time.sleep(0.0005)

    def letters(self):
        return {fd: stream.letters for fd, stream in self.streams.items()}

    def clog(self, step):
        for stream in self.streams.values() if self.plain else ():
            stream.clog()
        self.control.send(b"\n")
        time.sleep(step.number / 1000 if self.plain else 0)
        for stream in self.streams.values():
            stream.unclog()

    def checkpoint(self, index, step):
        for stream in self.streams.values():
            stream.drain()
        self.checkpoints[index] = self.letters()
        wanted = (self.plain or self).checkpoints[index]
        self.read_until(
            lambda: all(self.streams[fd].letters >= count for fd, count in wanted.items()),
            "flushed text does not arrive",
            lambda: f"at {step.verb}, the streams have {self.letters()} letters of {wanted}",
        )
        if step.verb == "SIGSTOP":
            self.read_until(
                lambda: os.waitid(os.P_PID, self.player.pid, os.WSTOPPED | os.WNOHANG), "it hangs", lambda: "at SIGSTOP"
            )
            self.player.send_signal(signal.SIGCONT)
        else:
            os.write(self.player.stdin.fileno() if step.verb == "prompt" else self.control.fileno(), b"\n")

    def follow(self):
        """Until every process of the program has ended."""
        while True:
            self.read_until(
                lambda: select.select([self.control], [], [], 0)[0],
                "it hangs",
                lambda: f"after {self.letters()} letters",
            )
            request = self.control.recv(4)
            if not request:
                return
            (index,) = struct.unpack("i", request)
            step = self.program.steps[index]
            if step.verb == "clog":
                self.clog(step)
            else:
                self.checkpoint(index, step)


def uncounted_bytes(program):
    """Checkpoints count letters, but not those of another process that may still hold text, or have died with it."""
    others = {step.process for step in program.steps if step.verb in DEATHS or step.thread == WORKER_PROCESS} - {-1}
    letters = "".join({step.letter for step in program.steps if step.process not in others})
    return bytes(set(range(256)) - set((letters + letters.upper()).encode()))


def execute(program, player_path, patience, library=None, plain=None):
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "program").write_text(program.for_player())
        (folder / "ledger").write_bytes(bytes(ENTRY.size * len(program.steps)))
        # The library knows Python by the program's name.
        if program.is_python:
            (folder / "python").symlink_to(player_path)
            player_path = str(folder / "python")
        environment = {"PLAYER": player_path, "HOME": str(folder), "QUIETLOG_NOTES": "0", "QUIETLOG_DIR": "0"}
        (folder / "rules").write_text(program.rules or "use default")
        if library:
            environment.update(LD_PRELOAD=library, QUIETLOG_RULES="rules")
        streams = {}
        for fd in {STDOUT, program.destination(STDERR)}:
            is_slow = library and program.has_slow_reader
            streams[fd] = Stream(
                program.streams[fd], folder / str(fd), program.is_nonblocking, is_slow, uncounted_bytes(program)
            )
            stack.callback(streams[fd].close)
        control, players_end = socket.socketpair()
        stack.enter_context(control)
        with players_end:
            player = subprocess.Popen(
                [player_path, "program", "ledger", str(players_end.fileno())],
                stdin=subprocess.PIPE,
                stdout=streams[STDOUT].writing,
                stderr=streams[program.destination(STDERR)].writing,
                pass_fds=[players_end.fileno()],
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
        reader = Reader(program, streams, player, control, plain, patience)
        with player:
            try:
                reader.follow()
            except BaseException:
                os.killpg(player.pid, signal.SIGKILL)
                raise
        finished = time.monotonic()
        for stream in streams.values():
            stream.drain()
        began, ended, results = zip(*ENTRY.iter_unpack((folder / "ledger").read_bytes()))
        return Outcome(
            status=player.returncode,
            output={fd: "".join(stream.chunks) for fd, stream in streams.items()},
            packets={fd: stream.chunks for fd, stream in streams.items()},
            checkpoints=reader.checkpoints,
            began=[ns / 1e9 for ns in began],
            ended=[ns / 1e9 for ns in ended],
            results=list(results),
            finished=finished,
        )
