"""Loads the library, and declares the functions of `native/src/lib.rs`."""

from ctypes import PyDLL, Structure, c_char_p, c_int, c_size_t, c_void_p, string_at
from functools import cache
from typing import Any

from aismixer.native import LIBRARY

INTERFACE = 1


class Reply(Structure):
    """Bytes that stay valid until the next call on the object that gave them."""

    _fields_ = (("start", c_void_p), ("length", c_size_t))

    def read(self) -> bytes:
        return string_at(self.start, self.length)


class _Sent(Structure):
    _fields_ = (("lines", c_size_t), ("size", c_size_t), ("error", c_int))


_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "new_engine": (c_void_p,),
    "free_engine": (None, c_void_p),
    "ask": (Reply, c_void_p, c_char_p, c_size_t),
    "new_receiver": (c_void_p, c_size_t),
    "free_receiver": (None, c_void_p),
    "receive": (Reply, c_void_p, c_int),
    "send": (_Sent, c_int, c_char_p, c_size_t, c_size_t),
}


@cache
def load() -> PyDLL:
    """Raises OSError. No call blocks, so none gives up the interpreter's lock."""
    library = PyDLL(str(LIBRARY))
    if not hasattr(library, "aismixer_interface") or library.aismixer_interface() != INTERFACE:
        raise OSError(f"{LIBRARY} was built for another version of aismixer")
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, f"aismixer_{name}")
        function.restype, function.argtypes = result, arguments
    return library
