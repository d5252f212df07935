"""How an input, feeder, station or destination is doing."""

from enum import StrEnum
from typing import NamedTuple


class State(StrEnum):
    """The released states. Only `DOWN` is a fault."""

    STARTING = "starting"
    RECEIVING = "receiving"
    QUIET = "quiet"
    SENDING = "sending"
    IDLE = "idle"
    DOWN = "down"


class Reason(NamedTuple):
    """Why something is in its state. Every reason is made in `reasons.py`.

    Programs go by the `code`, which is stable. The `text` and the `fix` are for people, and may be
    reworded. A reason that calls for no action has no `fix`.
    """

    code: str
    text: str = ""
    fix: str = ""


class Condition(NamedTuple):
    """A state and its reason. `loss` is set if messages are being lost in spite of the state."""

    state: State
    reason: Reason
    loss: Reason | None = None


class InputStatus(NamedTuple):
    """What another process says of one of its inputs: a feeder to its mixer, a station to its hub.

    The fields are text from the network. They are shown, and only `state` is ever compared.
    """

    name: str
    state: str
    reason: str

    def shortened(self) -> "InputStatus":
        return InputStatus(self.name[:64], self.state[:16], self.reason[:120])
