"""The uplink's targets. Most inputs hold frames unpacked, as a fuzzer makes little of deflate."""

import json
import zlib
from contextlib import suppress

from aismixer.ais.filters import MessageFilter, Rules
from aismixer.ais.vessels import Vessels
from aismixer.clock import Instant
from aismixer.core import AIVDMAssembler, DeduplicationMode, Deduplicator, ProcessorOptions
from aismixer.core.encoder import Form, encode
from aismixer.core.message import Message
from aismixer.core.plan import Plan, Routes
from aismixer.core.python_engine import PythonEngine
from aismixer.core.selection import Preferences, Selector
from aismixer.health.condition import InputStatus
from aismixer.health.counters import Counters
from aismixer.uplink import frames
from aismixer.uplink.conversion import Hop, record_of
from aismixer.uplink.hub import Arrival, HubSession
from aismixer.uplink.packing import Cursor, ProtocolError, with_length
from aismixer.uplink.records import Batch, Record, pack_records, unpack_records
from aismixer.uplink.send_buffer import SendBuffer
from aismixer.uplink.spans import Span, Spans
from aismixer.uplink.station import HubRefuses, HubSilent, StationSession
from aismixer.uplink.station_view import StationView

WALL = 1_800_000_000
BETWEEN_FRAMES = b"\xfe\xfe"
_FLUSH_MARK = b"\0\0\xff\xff"
_HOP = Hop("pier", b"pier..", b"hub...")
_REPORT = Record(0, ("!AIVDM,1,1,,A,13u?etPv2;0n:dDPwUM1U1Cb069D,0*24",))


def uplink_frames(data):
    """The first byte says whether the rest is a packed stream, or one unpacked frame."""
    reader = frames.FrameReader()
    reader.feed(data[1:])
    with suppress(ProtocolError):
        found = iter(reader.next_frame, None) if data[:1] == b"\0" else [frames.parse(data[1:])]
        for frame in found:
            _check_round_trip(frame)


def _check_round_trip(frame):
    """A status is put in order as it is written, and text that is not ASCII is never sent."""
    records = frame.batch.records if isinstance(frame, frames.Live | frames.Backlog) else []
    if not isinstance(frame, frames.Status) and all(each.is_packable for each in records):
        assert _read(_written([frame])) == [frame]


def uplink_hub(data):
    """The first byte picks the options. What the hub takes goes all the way to its destinations."""
    flags = data[0] if data else 0
    options = ProcessorOptions(
        verify_checksums=bool(flags & 1), dedup_key="payload" if flags & 2 else "sentence"
    )
    routes = Routes(0, DeduplicationMode.PER_TARGET, {"*": (0, 1)})
    plan = Plan(options, routes, pass_through={0: frozenset("*")}, own_mmsi=265547250)
    engine = PythonEngine(AIVDMAssembler(), Deduplicator(clock=lambda: 0))
    session, view, taken, answers = HubSession(0), StationView(), Spans(), b""
    with suppress(ProtocolError):
        for now, packed in enumerate(_packed(data[1:])):
            session.feed(packed)
            match session.next_event(now):
                case frames.Hello():
                    session.welcome(WALL, True, True)
                case frames.Offer():
                    session.ready()
                case frames.Status() as status:
                    view.note_status(status, now)
                case Arrival() as arrival:
                    view.note_arrival(arrival, now)
                    _deliver(arrival, Instant(now, WALL + now), engine, plan)
                    taken.add(arrival.batch.span)
                    session.taken(arrival.batch.span, now)
            answers += session.poll(now, now, True)
            json.dumps([view.remark(now), view.loss(0, now)], ensure_ascii=False).encode()
            view.figures(Instant(now, WALL))
    acks = [frame for frame in _read(answers) if isinstance(frame, frames.Ack)]
    assert not any(taken.missing(span) for ack in acks for span in ack.spans)


def _deliver(arrival, now, engine, plan):
    outcomes = [
        _HOP.message_of(record, arrival.offset, now, plan.options)
        for record in arrival.batch.records
    ]
    result = engine.relay([each for each in outcomes if isinstance(each, Message)], plan)
    thinning = Preferences(Counters(), filter=MessageFilter(Rules(min_interval=1)))
    for message, _ in Selector({1: thinning}, Vessels()).select(result.deliveries):
        assert message.heard.monotonic <= now.monotonic
        for form in (Form(), Form(tagged=False, own_ship_as_vdm=True), Form(is_json=True)):
            assert all(
                line.rstrip().decode("ascii").isprintable() for line in encode(message, form)
            )
        onward = record_of(message, with_tags=True, own_ship_as_vdm=False)
        assert _unbroken(unpack_records, Cursor(pack_records([onward]))) == [onward]


def uplink_station(data):
    """Whatever a hub says, every message is either still held or counted as sent."""
    counters = Counters()
    buffer = SendBuffer(1, 2, counters)
    session, sent, given = StationSession("pier", "2", buffer, counters, 0), b"", 0
    with suppress(ProtocolError, HubRefuses, HubSilent):
        for now, packed in enumerate(_packed(data[1:])):
            was_welcome = session.welcome
            session.receive(packed, now)
            if session.welcome and not was_welcome:
                session.start(now)
            for is_late in (False, True):
                buffer.add(_REPORT, now, is_late=is_late)
                given += 1
            if session.wants_backlog:
                session.send_backlog(buffer.unsaved_backlog(session.skip(), 10), now)
            sent += session.poll(now)
    assert session.in_flight <= len(buffer) == given - counters.totals["sent"]
    batches = [f.batch for f in _read(sent) if isinstance(f, frames.Live | frames.Backlog)]
    assert counters.totals["sent"] <= sum(len(batch.records) for batch in batches)


def _packed(data):
    deflate = zlib.compressobj(wbits=-9, memLevel=1)
    for body in data.split(BETWEEN_FRAMES)[:100]:
        packed = deflate.compress(body) + deflate.flush(zlib.Z_SYNC_FLUSH)
        yield with_length(packed.removesuffix(_FLUSH_MARK))


def _written(said):
    writer = frames.FrameWriter(low_memory=True)
    for frame in said:
        writer.put(frame)
    return writer.take()


def _read(own_bytes):
    reader = frames.FrameReader()
    reader.feed(own_bytes)
    return _unbroken(list, iter(reader.next_frame, None))


def _unbroken(read, own_bytes):
    """What the product has written itself must never be refused."""
    try:
        return read(own_bytes)
    except ProtocolError as error:
        raise AssertionError(error) from error


def _unpacked(frame):
    return zlib.decompressobj(-15).decompress(Cursor(_written([frame])).with_length() + _FLUSH_MARK)


def seeds(target):
    pair = Record(-20_000, ("!AIVDM,2,1,1,A,55,0*17", "!AIVDM,2,2,1,A,00,2*16"), 5)
    other = Record(0, ("$GPHDT,1.0,T*34",), None, "far", b"abcdef", True)
    from_station = [
        frames.Hello(1, "pier", "2", 1, 0),
        frames.Live(0, Batch(1, 0, [_REPORT, _REPORT._replace(sentences=other.sentences)])),
        frames.Offer(2),
        frames.Backlog(0, Batch(2, 0, [pair, other])),
        frames.Ping(0, 30),
        frames.TellClock(0),
        frames.Status([InputStatus("a", "down", "b")], "spool_full", 9, 9, 20_000, 1, 2),
        frames.Leaving(),
    ]
    from_hub = [
        frames.Welcome(1, 1000 * WALL, True, True),
        frames.Ready(),
        frames.Ack(True, [Span(1, 0, 1), Span(2, 0, 1)]),
        frames.AskClock(),
        frames.Again(),
        frames.Refusal("a", "b"),
    ]
    if target is uplink_frames:
        alone = [b"\1" + _unpacked(frame) for frame in from_station + from_hub]
        return [b"\0" + _written(from_station), *alone]
    said = from_station if target is uplink_hub else from_hub
    return [flags + BETWEEN_FRAMES.join(map(_unpacked, said)) for flags in (b"\0", b"\3")]


TARGETS = uplink_frames, uplink_hub, uplink_station
