"""The Python side of the compiled engine, whose source is in `native/` at the top of the tree.

Importing this package loads nothing. Its modules load ctypes and the library.
"""

from pathlib import Path

LIBRARY = Path(__file__).with_name("libaismixer.so")


def why_unusable() -> str | None:
    """Why the compiled engine cannot run here, or None if it can."""
    if not LIBRARY.exists():
        return "it is not installed"
    from aismixer.native.library import load

    try:
        load()
    except OSError as error:
        return str(error)
    return None
