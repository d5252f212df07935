"""Lets a caller decide which files a config may name while it is being read.

A config that comes from the set-up page is read by a privileged process. Without this, a line such
as `token_file: /etc/shadow` could make that process read, and then send, any file on the machine.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from aismixer.config.document import Node

PathPolicy = Callable[[Node, Path], Path]
"""Takes a key's node and the path that it names. Returns the path to use, or raises ConfigError."""

_POLICY: ContextVar[PathPolicy | None] = ContextVar("path_policy", default=None)


@contextmanager
def path_policy(policy: PathPolicy) -> Iterator[None]:
    """Pass every path that a config names through `policy`, for the duration of the block."""
    token = _POLICY.set(policy)
    try:
        yield
    finally:
        _POLICY.reset(token)


def apply_path_policy(node: Node, path: Path) -> Path:
    policy = _POLICY.get()
    return policy(node, path) if policy else path
