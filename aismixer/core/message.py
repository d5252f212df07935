"""A whole message: what an engine gives, and what a destination takes."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from aismixer.ais.summary import Summary, summarise
from aismixer.clock import Instant
from aismixer.nmea.sentence import payload_of

if TYPE_CHECKING:  # The decoder is imported only when something needs it.
    from aismixer.ais.fields import Value

LATE_AFTER = 10.0
"""A message is late if it is older than this, in seconds, when an uplink delivers it."""

Sentences = tuple[str, ...]
Lines = tuple[bytes, ...]
"""A message as it is sent. Each line has its line end."""


class Kind(Enum):
    """What sort of sentences a message has."""

    AIS = "VDM"
    OWN_SHIP = "VDO"
    OTHER = "other"


_KINDS = {kind.value: kind for kind in Kind}


class RecordedTime(NamedTuple):
    """When a stored message was heard, and whether the clock was known to be right."""

    milliseconds: int
    is_certain: bool


@dataclass(slots=True)
class Message:
    """One message and what is known about it. Once an engine has given it, no one changes it."""

    sentences: Sentences
    """In order, without TAG blocks or line ends."""
    kind: Kind
    source: str
    """The name by which it is routed, such as udp:roof."""
    origin: str | None
    """The station that heard it, however many hubs away, or None if one of our own inputs did."""
    heard: Instant
    is_late: bool
    """Whether it was delayed on its way here by more than `LATE_AFTER`, or by an unknown time."""
    timestamp: int
    """The Unix time that it goes out with: its own TAG `c`, or else when it was heard."""
    label: str
    """The TAG `s` that it goes out with."""
    group_id: str | None = None
    """The id of the TAG `g` that it goes out with. A single sentence usually has none."""
    recorded: RecordedTime | None = None
    path: bytes = b""
    """The ids of the mixers that have passed it on by an uplink. They are used to detect loops."""
    encoded: dict[Hashable, Lines] = field(default_factory=dict, compare=False, repr=False)
    """The encoder's cache, by form."""
    decoded: "dict[str, Value] | None" = field(default=None, compare=False, repr=False)
    """The decoder's cache. Ask `json_form.fields_of` for it."""
    _summary: Summary | None = field(default=None, compare=False, repr=False)

    @property
    def is_time_uncertain(self) -> bool:
        return self.recorded is not None and not self.recorded.is_certain

    @property
    def summary(self) -> Summary:
        """Its type, MMSI and position, which are decoded when they are first asked for."""
        if self._summary is None:
            is_ais = self.kind is not Kind.OTHER
            self._summary = summarise("".join(map(payload_of, self.sentences)) if is_ais else "")
        return self._summary


def kind_of(sentence: str) -> Kind:
    """The kind of the message that starts with this VDM or VDO sentence."""
    return _KINDS[sentence[3:6]]


def source_of_station(station: str) -> str:
    """The name under which a station's traffic is routed, whether it uses UDPSEC or an uplink."""
    return f"udpsec:{station}"


def origin_of(source: str) -> str | None:
    """The station that a source stands for, if any. This is the inverse of `source_of_station`."""
    kind, _, name = source.partition(":")
    return name if kind == "udpsec" else None
