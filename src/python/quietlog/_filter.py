"""Wraps the filter functions of quietlog.h, for text that is never written to a descriptor."""

import codecs
import ctypes

_library = ctypes.CDLL(None)


def add_log(fd: int) -> None:
    _library.quietlog_add_log(fd)


def flush_c_text() -> None:
    _library.quietlog_flush()


class Filter:
    """Filters the calling thread's stdout (1) or stderr (2). Each method returns the text to show."""

    def __init__(self, stream: int) -> None:
        _library.quietlog_filter_open.restype = ctypes.c_void_p
        for name in ("write", "flush", "read"):
            getattr(_library, f"quietlog_filter_{name}").restype = ctypes.c_size_t
        self._handle = ctypes.c_void_p(_library.quietlog_filter_open(stream))
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def write(self, text: str) -> str:
        if not self._handle:
            return text
        data = text.encode(errors="backslashreplace")
        return self._read(_library.quietlog_filter_write(self._handle, data, ctypes.c_size_t(len(data))))

    def flush(self, *, is_final: bool) -> str:
        return self._read(_library.quietlog_filter_flush(self._handle, is_final)) if self._handle else ""

    def close(self) -> str:
        shown = self.flush(is_final=True)
        handle, self._handle = self._handle, ctypes.c_void_p()
        _library.quietlog_filter_close(handle)
        return shown

    def _read(self, waiting: int) -> str:
        if not waiting:
            return ""
        buffer = ctypes.create_string_buffer(waiting)
        length = _library.quietlog_filter_read(self._handle, buffer, ctypes.c_size_t(waiting))
        return self._decoder.decode(buffer.raw[:length])
