"""The frames of an uplink, and their packing into one deflate stream for each direction.

- A frame is bounded both packed and unpacked, and is checked here, once.
- Times are milliseconds. A `clock` is the station's monotonic clock when it sent the frame.
- A frame in JSON may gain fields, which an older reader passes over.
"""

import json
import zlib
from typing import Any, NamedTuple, TypeVar

from aismixer.ais.geography import Position
from aismixer.health.condition import InputStatus
from aismixer.health.image import ImageStatus, encode_image, parse_image
from aismixer.health.ping_status import encode_ping_status, parse_ping_status
from aismixer.text import printable
from aismixer.uplink.packing import Cursor, ProtocolError, signed, unsigned, with_length
from aismixer.uplink.records import MAX_RECORDS, Batch, pack_records, unpack_records
from aismixer.uplink.spans import Span
from aismixer.uplink.timing import MAX_CLOCK

VERSION = 1
MAX_FRAME = 256 << 10
MAX_SPANS = 256
MAX_PING_INTERVAL = 3600
_MAX_TEXT = 256
_NUMBER_LIMIT = 1 << 63
_LENGTH_BYTES = 3
_FLUSH_MARK = b"\0\0\xff\xff"
"""Every flush of a deflate stream ends with these bytes, so they are not sent."""


class Hello(NamedTuple):
    """A station's first frame. `stream` identifies the process, as several may share a name."""

    version: int
    station: str
    software: str
    stream: int
    clock: int


class Welcome(NamedTuple):
    """The hub's first frame, if it accepts the station. `is_keeping` is as in `Ack`."""

    version: int
    unix_time: int
    is_time_certain: bool
    is_keeping: bool


class Refusal(NamedTuple):
    """The hub's last frame, if it does not want the station."""

    code: str
    detail: str = ""


class Live(NamedTuple):
    """Messages that have just been heard."""

    clock: int
    batch: Batch


class Backlog(NamedTuple):
    """Messages that have waited. Each of these frames needs a `Ready`."""

    clock: int
    batch: Batch


class Offer(NamedTuple):
    """The station asks to send `size` messages of its backlog."""

    size: int


class Ready(NamedTuple):
    """The hub has room for the batch that was offered."""


class Ack(NamedTuple):
    """These messages are safe. `is_keeping` is false while the hub cannot store new ones."""

    is_keeping: bool
    spans: list[Span]


class Again(NamedTuple):
    """The hub could not store some messages, and now wants all that it has not acknowledged."""


class Ping(NamedTuple):
    """The station is alive, and will send its next frame within `next_within` seconds."""

    clock: int
    next_within: int


class AskClock(NamedTuple):
    """The hub asks for a clock reading, to tell a slow link from a clock that has slipped."""


class TellClock(NamedTuple):
    """The station's clock, as it was read after an `AskClock` had come."""

    clock: int


class Status(NamedTuple):
    """How the station is. `trouble` is a health code of its spool, or empty."""

    inputs: list[InputStatus]
    trouble: str
    spooled: int
    backlog: int
    day: int
    bytes_today: int
    bytes_this_month: int
    position: Position | None = None
    image: ImageStatus | None = None


class Leaving(NamedTuple):
    """The station is about to close, and would like its acknowledgements at once."""


Frame = (
    Hello
    | Welcome
    | Refusal
    | Live
    | Backlog
    | Offer
    | Ready
    | Ack
    | Again
    | Ping
    | AskClock
    | TellClock
    | Status
    | Leaving
)
_TYPES: dict[bytes, type[Frame]] = {
    b"H": Hello,
    b"W": Welcome,
    b"X": Refusal,
    b"L": Live,
    b"B": Backlog,
    b"O": Offer,
    b"R": Ready,
    b"A": Ack,
    b"G": Again,
    b"P": Ping,
    b"C": AskClock,
    b"T": TellClock,
    b"S": Status,
    b"Q": Leaving,
}
_LETTERS = {kind: letter for letter, kind in _TYPES.items()}
J = TypeVar("J", Hello, Welcome, Refusal, Status)


class FrameWriter:
    """Packs one direction's frames. A hub has many quiet connections, and uses `low_memory`."""

    def __init__(self, *, low_memory: bool = False) -> None:
        window_bits, memory_level = (9, 1) if low_memory else (15, 8)
        self._deflate = zlib.compressobj(wbits=-window_bits, memLevel=memory_level)
        self._packed: list[bytes] = []

    @property
    def has_data(self) -> bool:
        return bool(self._packed)

    def put(self, frame: Frame) -> None:
        packed = self._deflate.compress(_LETTERS[type(frame)] + _body_of(frame))
        packed += self._deflate.flush(zlib.Z_SYNC_FLUSH)
        self._packed.append(with_length(packed.removesuffix(_FLUSH_MARK)))

    def take(self) -> bytes:
        """Return the bytes of all the frames that have been put since the last call."""
        data, self._packed = b"".join(self._packed), []
        return data


class FrameReader:
    """Unpacks one direction's frames. After a ProtocolError it is of no further use."""

    def __init__(self) -> None:
        self._inflate = zlib.decompressobj(-15)
        self._received = bytearray()

    def feed(self, data: bytes) -> None:
        """Take every frame out before feeding more. That bounds what is held here."""
        self._received += data

    def next_frame(self) -> Frame | None:
        """Return the next frame, or None if it has not all arrived yet. Raises ProtocolError."""
        head = Cursor(bytes(self._received[:_LENGTH_BYTES]))
        if len(head.data) < _LENGTH_BYTES and all(byte > 0x7F for byte in head.data):
            return None
        size = head.unsigned()
        if size > MAX_FRAME:
            raise ProtocolError("a frame is too long")
        if len(self._received) < head.at + size:
            return None
        packed = self._received[head.at : head.at + size] + _FLUSH_MARK
        del self._received[: head.at + size]
        try:
            data = self._inflate.decompress(packed, MAX_FRAME + 1)
        except zlib.error:
            raise ProtocolError("a frame cannot be unpacked") from None
        if len(data) > MAX_FRAME or self._inflate.eof:
            raise ProtocolError("a frame is too long once unpacked, or ends the stream")
        return parse(data)


def parse(data: bytes) -> Frame:
    """One unpacked frame. Raises ProtocolError."""
    cursor = Cursor(data)
    kind = _TYPES.get(cursor.take(1))
    if kind is None:
        raise ProtocolError("a frame is of an unknown kind")
    frame = _read(kind, cursor)
    if not cursor.is_at_end:
        raise ProtocolError("a frame goes on past its last field")
    return frame


def _body_of(frame: Frame) -> bytes:
    match frame:
        case Live(clock, batch) | Backlog(clock, batch):
            head = unsigned(batch.stream) + unsigned(batch.first) + signed(clock)
            return head + pack_records(batch.records, clock)
        case Ack(is_keeping, spans):
            numbers = (n for span in spans for n in (span.stream, span.first, span.size))
            return b"".join(map(unsigned, (is_keeping, *numbers)))
        case Offer(size):
            return unsigned(size)
        case Ping(clock, next_within):
            return signed(clock) + unsigned(next_within)
        case TellClock(clock):
            return signed(clock)
        case Ready() | Again() | AskClock() | Leaving():
            return b""
    fields: dict[str, Any] = frame._asdict()
    if isinstance(frame, Status):
        fields["inputs"] = encode_ping_status(frame.inputs)
        fields["image"] = frame.image and encode_image(frame.image)
        fields = {name: value for name, value in fields.items() if value is not None}
    return json.dumps(fields, separators=(",", ":")).encode()


def _read(kind: Any, cursor: Cursor) -> Frame:
    frame: Frame
    if kind in (Live, Backlog):
        stream, first, clock = cursor.unsigned(), cursor.unsigned(), _time(cursor.signed())
        batch = Batch(stream, first, unpack_records(cursor, clock))
        _checked(batch.span)
        frame = kind(clock, batch)
    elif kind is Ack:
        frame = Ack(bool(cursor.unsigned()), _read_spans(cursor))
    elif kind is Offer:
        frame = Offer(min(cursor.unsigned(), MAX_RECORDS))
    elif kind is Ping:
        frame = Ping(_time(cursor.signed()), min(cursor.unsigned(), MAX_PING_INTERVAL))
    elif kind is TellClock:
        frame = TellClock(_time(cursor.signed()))
    elif kind in (Ready, Again, AskClock, Leaving):
        frame = kind()
    else:
        frame = _read_json(kind, cursor.rest())
    return frame


def _read_spans(cursor: Cursor) -> list[Span]:
    spans: list[Span] = []
    while not cursor.is_at_end and len(spans) < MAX_SPANS:
        stream, first = cursor.unsigned(), cursor.unsigned()
        spans.append(_checked(Span(stream, first, first + cursor.unsigned())))
    return spans


def _checked(span: Span) -> Span:
    if not span.is_valid:
        raise ProtocolError("a message number is out of range")
    return span


def _time(time: int) -> int:
    if abs(time) > MAX_CLOCK:
        raise ProtocolError("a time is out of range")
    return time


def _position(given: object) -> Position | None:
    """It is only for display, so one that makes no sense counts as none."""
    match given:
        case [int() | float() as lat, int() | float() as lon] if abs(lat) <= 90 and abs(lon) <= 180:
            return float(lat), float(lon)
    return None


def _read_json(kind: type[J], body: bytes) -> J:
    try:
        given = json.loads(body.decode())
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise ProtocolError(f"a {kind.__name__} is not a JSON object")
    values: list[Any] = []
    for name, wanted in kind.__annotations__.items():
        value: Any = given.get(name)
        if name == "inputs":
            value = parse_ping_status(value)
        elif name == "position":
            value = _position(value)
        elif name == "image":
            value = parse_image(value)
        elif type(value) is not wanted or (wanted is int and not 0 <= value < _NUMBER_LIMIT):
            raise ProtocolError(f"a {kind.__name__} has no valid '{name}'")
        elif wanted is str:
            value = printable(value[:_MAX_TEXT])[:_MAX_TEXT]
        elif name in ("clock", "unix_time"):
            value = _time(value)
        values.append(value)
    return kind(*values)
