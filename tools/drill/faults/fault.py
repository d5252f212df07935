"""What a fault is, and the register of them all."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from tools.drill.signs import Sign
from tools.drill.site import Site

Steps = Iterator[None]


@dataclass(frozen=True)
class Fault:
    name: str
    story: str
    holding: Callable[[Site], AbstractContextManager[None]]
    sign: Sign | None
    """None if the mixers must ride it out, with both verdicts still `ok`."""
    hits: Collection[str] = ()
    """The sources, ways and sinks that may be interrupted. Any other flow must lose nothing."""
    prepare: Callable[[Site], None] = lambda _: None
    """This runs on the healthy site, before the clock starts."""
    review: Callable[[Site], None] = lambda _: None
    """This runs last, once the receivers are silent and everything has arrived."""
    hold: float = 0.0
    """It is held for at least this long, if that is longer than usual."""
    shown_within: float | None = None
    target: float = 5.0
    at_start: bool = False
    is_change: bool = False
    """It is never undone, so recovery counts from its beginning."""
    alone: bool = False
    """It takes enough CPU to distort the times of others."""
    slow: bool = False
    """It takes a minute or more, and so is started first."""
    quick: bool = False


FAULTS: dict[str, Fault] = {}


def fault(sign: Sign | None, **traits: Any) -> Callable[[Callable[[Site], Steps]], None]:
    def register(steps: Callable[[Site], Steps]) -> None:
        name, story = steps.__name__.replace("_", "-"), steps.__doc__ or ""
        FAULTS[name] = Fault(name, story, contextmanager(steps), sign, **traits)

    return register
