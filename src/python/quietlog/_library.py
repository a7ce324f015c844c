"""Looks up the functions of quietlog.h in the preloaded library. Never loads the library itself."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def function(name: str) -> "Any":
    """Returns None if the library is not loaded, or if this Python has no ctypes."""
    try:
        import ctypes
    except ImportError:  # Python was built without libffi, or this is an isolated subinterpreter.
        return None
    return getattr(ctypes.CDLL(None), name, None)


def is_loaded() -> bool:
    return function("quietlog_version") is not None
