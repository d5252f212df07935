"""What the page needs of the mixer."""

from collections.abc import Callable
from typing import Any, NamedTuple

Json = dict[str, Any]


class Views(NamedTuple):
    verdict: Callable[[], tuple[bool, str]]
    """Whether all is well, and one line on it."""
    report: Callable[[], Json]
    plot: Callable[[], Json]
