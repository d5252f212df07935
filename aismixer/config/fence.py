"""Lets a caller decide which files a config may name while it is being read.

A config that comes from the set-up page is read by a privileged process. Without this, a line such
as `token_file: /etc/shadow` could make that process read, and then send, any file on the machine.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from aismixer.config.document import Node

Fence = Callable[[Node, Path], Path]
"""Takes a key's node and the path that it names. Gives the path to use, or refuses the node."""

_FENCE: ContextVar[Fence | None] = ContextVar("fence", default=None)


@contextmanager
def fenced(fence: Fence) -> Iterator[None]:
    token = _FENCE.set(fence)
    try:
        yield
    finally:
        _FENCE.reset(token)


def within_fence(node: Node, path: Path) -> Path:
    fence = _FENCE.get()
    return fence(node, path) if fence else path
