"""Shows the output of C code and child processes in the notebook."""

import codecs
import ctypes
import os
import select
import threading
from typing import Callable

from quietlog import _filter

_PIPE_BYTES = 64 * 1024
# Looking up write() through libc's own handle bypasses the library's hook.
_write_unfiltered = ctypes.CDLL("libc.so.6").write


class Capture:
    """Replaces a descriptor with a pipe that is a log of the run, so that the printing process filters its own text.

    ipykernel's own capture copies the text to sys.stderr and to the old descriptor, and both copies would be filtered
    and counted again.
    """

    def __init__(self, fd: int, show: Callable[[str], object]) -> None:
        self._fd, self._show = fd, show
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._lock = threading.RLock()
        self.original = os.dup(fd)
        self._pipe, write_end = os.pipe()
        os.set_blocking(self._pipe, False)
        os.dup2(write_end, fd)
        _filter.add_log(fd)
        os.close(write_end)
        threading.Thread(target=self._watch, name="quietlog-capture", daemon=True).start()

    def drain(self) -> bool:
        """Shows the text that is waiting in the pipe. Returns False at end of file."""
        with self._lock:
            try:
                data = os.read(self._pipe, _PIPE_BYTES)
            except BlockingIOError:
                return True
            self._show(self._decoder.decode(data))
            self.echo(data)
        return bool(data)

    def echo(self, data: bytes) -> None:
        """Writes to the original descriptor: the server's log, which survives a crash of the kernel."""
        _write_unfiltered(self.original, data, ctypes.c_size_t(len(data)))

    def end(self) -> None:
        os.dup2(self.original, self._fd)
        self.drain()

    def _watch(self) -> None:
        poll = select.poll()
        poll.register(self._pipe, select.POLLIN)
        while poll.poll() and self.drain():
            pass
