"""Passes each Thread.name to the library. quietlog.pth imports this module at start-up, except under `python -S`."""

import threading
from _thread import get_ident

from quietlog import _library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


def _shortened(name: bytes) -> bytes:
    """The library keeps 63 bytes. Cut the middle, because the names of a pool's threads differ only at the end."""
    if len(name) <= 63:
        return name
    return (name[:50] + b"~" + name[-12:]).decode(errors="ignore").encode()


def _patch_thread_class(name_thread: "Callable[[bytes], object]") -> None:
    thread_class: Any = threading.Thread
    bootstrap, name = thread_class._bootstrap_inner, thread_class.name

    def send_name(thread: threading.Thread) -> None:
        # gevent and eventlet replace get_ident. Their Threads are greenlets, which all share one real thread.
        if threading.get_ident is not get_ident:
            return
        # A subclass may override `name` with anything, and an exception here would keep the thread from starting.
        try:
            name_thread(_shortened(str(thread.name).encode(errors="backslashreplace")))
        except Exception:
            return

    def bootstrap_with_name(thread: threading.Thread) -> None:
        send_name(thread)
        bootstrap(thread)

    def rename(thread: threading.Thread, new_name: str) -> None:
        name.fset(thread, new_name)
        # The library can name only the calling thread, so a rename by another thread has no effect there.
        if thread.ident == get_ident() and thread.is_alive():
            send_name(thread)

    # Python has no public hook for a thread's start, except the tracing ones, which debuggers use.
    thread_class._bootstrap_inner = bootstrap_with_name
    thread_class.name = name.setter(rename)
    send_name(threading.current_thread())


_name_thread = _library.function("quietlog_name_thread")
if _name_thread:
    _patch_thread_class(_name_thread)
