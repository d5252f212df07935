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
    """Why something is in its state. Each is made in a file `*reasons.py`.

    Programs go by the `code`, which is stable. The `text` and the `fix` are for people, and may be
    reworded. A reason that calls for no action has no `fix`.
    """

    code: str
    text: str = ""
    fix: str = ""

    def with_remark(self, remark: "Reason | None") -> "Reason":
        """Append a remark's text to this reason. The result has the remark's code and fix."""
        if remark is None:
            return self
        return remark._replace(text="; ".join(filter(None, [self.text, remark.text])))


class Condition(NamedTuple):
    """A state and its reason."""

    state: State
    reason: Reason
    loss: Reason | None = None
    """Set if messages are being lost, or may be, whatever the state is."""
    since: float | None = None
    """When the state really began, if that was before it could be noticed."""

    @property
    def shown(self) -> Reason:
        """The reason to show: a fault comes first, then a loss, and then the routine reason."""
        if self.loss is None or self.state is State.DOWN:
            return self.reason
        return self.loss if self.state is State.QUIET else self.reason.with_remark(self.loss)


class InputStatus(NamedTuple):
    """What another process says of one of its inputs: a feeder to its mixer, a station to its hub.

    The fields are text from the network. They are shown, and only `state` is ever compared.
    """

    name: str
    state: str
    reason: str
    loss: str = ""
    """What the other process is losing, if anything."""

    def shortened(self) -> "InputStatus":
        return InputStatus(self.name[:64], self.state[:16], self.reason[:120], self.loss[:120])
