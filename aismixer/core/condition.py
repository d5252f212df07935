"""How an input, station or destination is doing, in plain words."""

from enum import StrEnum
from typing import NamedTuple


class State(StrEnum):
    STARTING = "starting"
    RECEIVING = "receiving"
    QUIET = "quiet"
    SENDING = "sending"
    IDLE = "idle"
    DOWN = "down"


class Condition(NamedTuple):
    state: State
    reason: str = ""
