"""Filters the Jupyter kernel's sys.stdout and sys.stderr. Results, displays, input() and tracebacks bypass both."""

import atexit
import contextlib
import contextvars
import os
import threading
import time
from typing import Any, Dict, Optional, Tuple

from ipykernel.iostream import OutStream
from IPython.core.interactiveshell import InteractiveShell

from quietlog import _library
from quietlog._capture import Capture
from quietlog._filter import Filter, flush_c_text


def stream(*arguments: Any, **options: Any) -> OutStream:
    """The factory that ipykernel calls for each stream. Under QUIETLOG=0 the library is not loaded."""
    return (FilteredStream if _library.is_loaded() else OutStream)(*arguments, **options)


class FilteredStream(OutStream):
    _capture: Optional[Capture]

    def __init__(
        self, session: Any, thread: Any, name: str, *, echo: Any = None, watchfd: bool = True, **options: Any
    ) -> None:
        super().__init__(session, thread, name, echo=None if watchfd else echo, watchfd=False, **options)
        self._fd = 1 if name == "stdout" else 2
        self._echoes = echo is not None
        self._reset()
        if watchfd:
            self._capture = Capture(self._fd, self._send)
            # ipykernel returns this attribute from fileno(), and writes the kernel's own log to that descriptor.
            self._original_stdstream_copy = self._capture.original
        os.register_at_fork(after_in_child=self._reset)
        atexit.register(self._end)

    def _reset(self) -> None:
        """Also runs in a forked child, which must leave the pipe and the partial lines to its parent."""
        self._capture = None
        self._filters: Dict[threading.Thread, Filter] = {}
        # When each thread's partial line began, and the context from which ipykernel finds the line's cell.
        self._partial_lines: Dict[threading.Thread, Tuple[float, contextvars.Context]] = {}
        self._timer: Optional[threading.Thread] = None
        self._filter_lock = threading.RLock()

    def write(self, string: str) -> int:
        if not isinstance(string, str) or self.closed:
            return super().write(string) or 0  # The base class raises the usual error.
        self._drain()
        thread = threading.current_thread()
        with self._filter_lock:
            if thread not in self._filters:
                self._close_ended_threads()
                self._filters[thread] = Filter(self._fd)
            self._show(self._filters[thread].write(string))
            if string.endswith("\n"):
                self._partial_lines.pop(thread, None)
            else:
                self._partial_lines.setdefault(thread, (time.monotonic(), contextvars.copy_context()))
                self._start_timer()
        return len(string)

    def flush(self) -> None:
        """Other live threads may be in the middle of a print, so their partial lines are left to the timer."""
        with self._filter_lock:
            self._close_ended_threads()
            self._flush_thread(threading.current_thread())
        self._drain()
        super().flush()

    def set_parent(self, parent: Any) -> None:
        """Called as a cell starts. The cell's first line must not be joined to a hidden partial line from before."""
        with self._filter_lock:
            self._flush_thread(threading.current_thread(), is_final=True)
        super().set_parent(parent)
        # Flush C code's partial lines as each cell ends. Registered here, as the shell is created after the streams.
        shell = InteractiveShell.instance() if InteractiveShell.initialized() else None
        if shell and flush_c_text not in shell.events.callbacks["post_execute"]:
            shell.events.register("post_execute", flush_c_text)

    def close(self) -> None:
        if self._capture:
            self._end()
        super().close()

    def _send(self, text: str) -> None:
        if text and not self.closed:
            super().write(text)

    def _show(self, text: str) -> None:
        self._send(text)
        if self._echoes and self._capture:
            self._capture.echo(text.encode())

    def _drain(self) -> None:
        """Keeps C-level text, and quietlog's notes, in order with Python's and in the cell that caused them."""
        capture = self._capture
        if capture:
            capture.drain()

    def _flush_thread(self, thread: threading.Thread, *, is_final: bool = False) -> None:
        self._partial_lines.pop(thread, None)
        if thread in self._filters:
            self._show(self._filters[thread].flush(is_final=is_final))

    def _close(self, thread: threading.Thread) -> None:
        self._partial_lines.pop(thread, None)
        self._show(self._filters.pop(thread).close())

    def _close_ended_threads(self) -> None:
        for thread in self._filters.keys() - threading.enumerate():
            self._close(thread)

    def _start_timer(self) -> None:
        if not self._timer:
            timer = threading.Thread(target=self._run_timer, name="quietlog-timer", daemon=True)
            with contextlib.suppress(RuntimeError):  # No thread can start once the interpreter is exiting.
                timer.start()
                self._timer = timer

    def _run_timer(self) -> None:
        """Like ipykernel, shows unflushed text after `flush_interval`. The thread ends once no text is held."""
        while True:
            time.sleep(self.flush_interval / 2)
            with self._filter_lock:
                for thread, (since, context) in list(self._partial_lines.items()):
                    if time.monotonic() - since >= self.flush_interval:
                        context.run(self._flush_thread, thread)
                if not self._partial_lines:
                    self._timer = None
                    return

    def _end(self) -> None:
        with self._filter_lock:
            for thread in list(self._filters):
                self._close(thread)
        if self._capture:
            self._capture.end()
            self._capture = None
