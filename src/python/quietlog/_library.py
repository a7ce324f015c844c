"""quietlog.h, in the library that was preloaded. This never loads one."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def function(name: str) -> "Any":
    """None where the library is not loaded, or this Python cannot call it."""
    try:
        import ctypes
    except ImportError:  # It was built without libffi, or this is an isolated subinterpreter.
        return None
    return getattr(ctypes.CDLL(None), name, None)


def is_loaded() -> bool:
    return function("quietlog_version") is not None
