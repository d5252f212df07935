"""Records and frames, as docs/reference/uplink-protocol.md describes them."""

import json
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aismixer.health.condition import InputStatus
from aismixer.uplink import frames
from aismixer.uplink.frames import MAX_FRAME, FrameReader, FrameWriter, parse
from aismixer.uplink.packing import Cursor, ProtocolError, signed, unsigned, with_length
from aismixer.uplink.records import (
    MAX_BATCH_WEIGHT,
    MAX_RECORDS,
    MAX_WEIGHT,
    Batch,
    Record,
    pack_records,
    unpack_records,
)
from aismixer.uplink.spans import Span
from aismixer.uplink.timing import MAX_CLOCK
from tests.support.ais import sentence
from tests.uplink.support import Peer, batch, record

REPORT = "!AIVDM,1,1,,A,13u?etPv2;0n:dDPwUM1U1Cb069D,0*24"
PLAIN = Record(4750, (REPORT,))
FULL = Record(4000, ("$GPHDT,1.0,T*34",), 300, "pier", b"abcdef", True)
PACKED_PLAIN = b"\x08AIVDM,1,1,,A,,0\0\x1c" + bytes.fromhex(
    "043f4fb7c83e08b0362ac520fe57419414ea006254"
)
PACKED_FULL = b"\x0f\xd8\x04\x04pier\x06abcdef$GPHDT,1.0,T*34\0\0"
VECTORS = [
    (
        frames.Hello(1, "pier", "2.0", 7, 5000),
        b'H{"version":1,"station":"pier","software":"2.0","stream":7,"clock":5000}',
    ),
    (
        frames.Welcome(1, 9, True, False),
        b'W{"version":1,"unix_time":9,"is_time_certain":true,"is_keeping":false}',
    ),
    (frames.Refusal("wrong_version", "1"), b'X{"code":"wrong_version","detail":"1"}'),
    (
        frames.Live(5000, Batch(7, 300, [PLAIN])),
        b"L\x07\xac\x02\x90\x4e\x01\xf3\x03" + PACKED_PLAIN,
    ),
    (
        frames.Backlog(5000, Batch(7, 0, [PLAIN, FULL])),
        b"B\x07\x00\x90\x4e\x02\xf3\x03\xdb\x0b" + PACKED_PLAIN + PACKED_FULL,
    ),
    (frames.Offer(1000), b"O\xe8\x07"),
    (frames.Ready(), b"R"),
    (frames.Ack(True, [Span(7, 300, 301), Span(8, 0, 5)]), b"A\x01\x07\xac\x02\x01\x08\x00\x05"),
    (frames.Ack(False, []), b"A\x00"),
    (frames.Again(), b"G"),
    (frames.Ping(5000, 30), b"P\x90\x4e\x1e"),
    (frames.AskClock(), b"C"),
    (frames.TellClock(-1), b"T\x01"),
    (
        frames.Status([InputStatus("a", "down", "b")], "spool_full", 1, 2, 3, 4, 5),
        b'S{"inputs":[{"name":"a","state":"down","reason":"b"}],"trouble":"spool_full",'
        b'"spooled":1,"backlog":2,"day":3,"bytes_today":4,"bytes_this_month":5}',
    ),
    (frames.Leaving(), b"Q"),
]

times = st.integers(-MAX_CLOCK, MAX_CLOCK)
texts = st.text(st.characters(min_codepoint=32, max_codepoint=126), max_size=20)
payloads = st.text("01W`w:,X", max_size=12) | st.sampled_from(["w" * 255, "w" * 256])
sound = st.builds(lambda a, b: sentence(f"1,1,,A,{a},{b}").decode(), payloads, texts)
sentences = st.lists(texts | sound | sound.map(str.lower), min_size=1, max_size=3).map(tuple)
trails = st.just((None, b"")) | st.tuples(
    st.text("aé船🚢", min_size=1, max_size=64), st.integers(0, 8).map(lambda n: b"abcdef" * n)
)
records = st.builds(
    lambda heard, texts, timestamp, trail, flag: Record(heard, texts, timestamp, *trail, flag),
    *(times, sentences, st.none() | st.integers(0, 10**20 - 1), trails, st.booleans()),
)


def typed(found):
    """Frames are tuples, so two of different kinds can be equal."""
    return [(type(frame), frame) for frame in found]


def deflated(body, mode=zlib.Z_SYNC_FLUSH):
    deflate = zlib.compressobj(wbits=-15)
    return with_length((deflate.compress(body) + deflate.flush(mode)).removesuffix(b"\0\0\xff\xff"))


def in_json(frame, **changes):
    letter = next(body[:1] for each, body in VECTORS if type(each) is type(frame))
    return letter + json.dumps({**frame._asdict(), **changes}).encode()


@pytest.mark.parametrize(("frame", "body"), VECTORS, ids=[type(f).__name__ for f, _ in VECTORS])
def test_the_bytes_of_each_frame(frame, body):
    assert typed([parse(body)]) == typed([frame])
    packed = Cursor(Peer().says(frame)).with_length()
    assert zlib.decompressobj(-15).decompress(packed + b"\0\0\xff\xff") == body


def test_every_kind_of_frame_has_a_vector():
    assert {type(frame) for frame, _ in VECTORS} == set(frames.Frame.__args__)


def test_the_bytes_of_a_stream():
    stream = bytes.fromhex("06 0a98e0270700 03 0a0400")
    assert typed(Peer().hears(stream)) == typed([frames.Ping(5000, 30), frames.Leaving()])


@pytest.mark.parametrize("low_memory", [False, True])
@pytest.mark.parametrize("piece", [1, 2, 7, 10**6])
def test_frames_come_out_however_the_stream_is_cut(low_memory, piece):
    sent = [*(frame for frame, _ in VECTORS), frames.Live(0, batch(1, 0, MAX_RECORDS))] * 2
    writer, peer = FrameWriter(low_memory=low_memory), Peer()
    for frame in sent:
        writer.put(frame)
    data = writer.take()
    heard = [f for at in range(0, len(data), piece) for f in peer.hears(data[at : at + piece])]
    assert typed(heard) == typed(sent)


@given(st.integers(-(1 << 69), (1 << 69) - 1))
def test_numbers_round_trip(number):
    cursor = Cursor(signed(number) + unsigned(abs(number)))
    assert (cursor.signed(), cursor.unsigned(), cursor.is_at_end) == (number, abs(number), True)


@settings(max_examples=60)
@given(st.lists(records, min_size=1, max_size=3), times, st.integers(0, (1 << 63) - 1))
def test_records_round_trip_within_their_weight(given_records, clock, stream):
    assert all(each.is_packable for each in given_records)
    packed = pack_records(given_records)
    assert unpack_records(Cursor(packed)) == given_records
    assert len(packed) <= sum(each.weight for each in given_records)
    frame = frames.Backlog(clock, Batch(stream, (1 << 40) - 3, given_records))
    assert Peer().hears(Peer().says(frame)) == [frame]


@pytest.mark.parametrize(
    "unfit",
    [
        Record(0, ()),
        Record(0, (REPORT,) * 128),
        Record(0, ("a\0b",)),
        Record(0, ("é",)),
        Record(0, (REPORT,), -1),
        Record(0, (REPORT,), 10**20),
    ],
)
def test_a_record_that_would_spoil_its_batch_is_not_packable(unfit):
    assert not unfit.is_packable


@pytest.mark.parametrize(
    ("origin", "arrives_as"), [("船" * 300, "船" * 64), ("a\nb", "a\\nb"), ("\ud800", "?")]
)
def test_any_origin_can_be_sent(origin, arrives_as):
    (found,) = unpack_records(Cursor(pack_records([PLAIN._replace(origin=origin)])))
    assert found.origin == arrives_as


def test_the_heaviest_batch_fits_in_a_frame():
    heavy = Record(0, ("x" * (MAX_WEIGHT - 42),))
    full = Batch.filled(1, 0, [record(0)] + [heavy] * 100, MAX_RECORDS)
    assert MAX_BATCH_WEIGHT <= sum(each.weight for each in full.records) < MAX_FRAME
    assert Peer().hears(Peer().says(frames.Live(0, full))) == [(0, full)]
    assert len(Batch.filled(1, 0, [PLAIN] * 2000, 2000).records) == MAX_RECORDS


HELLO, WELCOME = VECTORS[0][0], VECTORS[1][0]
BATCH = b"L\x07\x00\x00"
BROKEN = {
    "empty": b"",
    "unknown kind": b"Z",
    "a byte too many": b"R\0",
    "a number too long": b"O" + b"\x80" * 10 + b"\0",
    "no records": BATCH + b"\0",
    "too many records": BATCH + pack_records([PLAIN] * (MAX_RECORDS + 1)),
    "no sentences": BATCH + b"\1\0\0",
    "too many sentences": BATCH + pack_records([Record(0, ("",) * 128)]),
    "a payload cut short": BATCH + b"\1\0\x08,\0" + unsigned(1 << 60),
    "a time too far off": BATCH + pack_records([Record(MAX_CLOCK + 1, (REPORT,))]),
    "a timestamp below zero": BATCH + pack_records([Record(0, (REPORT,), -1)]),
    "no origin": BATCH + b"\1\0\x0a\0\0\0\0",
    "a ragged path": BATCH + pack_records([FULL._replace(path=b"abc")]),
    "a long path": BATCH + pack_records([FULL._replace(path=b"abcdef" * 9)]),
    "a huge stream": b"L" + unsigned(1 << 63) + b"\0\0" + pack_records([PLAIN]),
    "a huge number": b"L\7" + unsigned(1 << 40) + b"\0" + pack_records([PLAIN]),
    "a huge clock": b"L\7\0" + signed(1 << 60) + pack_records([PLAIN], 1 << 60),
    "a huge clock in a ping": b"P" + signed(-MAX_CLOCK - 1) + b"\0",
    "a huge clock in an answer": b"T" + signed(MAX_CLOCK + 1),
    "a huge clock in a hello": in_json(HELLO, clock=MAX_CLOCK + 1),
    "a huge time in a welcome": in_json(WELCOME, unix_time=MAX_CLOCK + 1),
    "an empty span": b"A\1\7\0\0",
    "a huge span": b"A\1\7\1" + unsigned(1 << 40),
    "too many spans": b"A\1" + b"\7\0\1" * (frames.MAX_SPANS + 1),
    "no object": b"H[]",
    "no text": b"H\xff",
    "deep JSON": b"H" + b"[" * 100_000,
    "a field left out": b'X{"code":"a"}',
    "a flag for a number": in_json(HELLO, version=True),
    "a negative number": in_json(HELLO, stream=-1),
}


@pytest.mark.parametrize("body", BROKEN.values(), ids=BROKEN)
def test_a_broken_frame_is_refused(body):
    with pytest.raises(ProtocolError):
        parse(body)


def test_a_frame_that_is_cut_short_is_refused():
    body = VECTORS[4][1]
    for size in range(len(body)):
        with pytest.raises(ProtocolError):
            parse(body[:size])


def test_what_is_only_excessive_is_cut_to_size():
    assert parse(b"O" + unsigned(1 << 60)) == (MAX_RECORDS,)
    assert parse(b"P\0" + unsigned(1 << 60)) == (0, frames.MAX_PING_INTERVAL)
    assert parse(in_json(HELLO, station="\x1b" * 1000)).station == "\\x1b" * 64
    assert parse(in_json(HELLO, new_field=[1])) == HELLO


BROKEN_STREAMS = {
    "too long, before its bytes have come": unsigned(MAX_FRAME + 1),
    "a length with no end": b"\xff\xff\xff",
    "no bytes": b"\0",
    "not deflate": b"\3\xff\xff\xff",
    "the end of the stream": deflated(b"R", zlib.Z_FINISH),
    "a bomb": deflated(in_json(HELLO) + b" " * (8 * MAX_FRAME)),
}


@pytest.mark.parametrize("data", BROKEN_STREAMS.values(), ids=BROKEN_STREAMS)
def test_a_broken_stream_is_refused(data):
    reader = FrameReader()
    reader.feed(data)
    with pytest.raises(ProtocolError):
        reader.next_frame()


def test_the_bound_on_an_unpacked_frame_is_exact():
    assert Peer().hears(deflated(in_json(HELLO).ljust(MAX_FRAME))) == [HELLO]
    with pytest.raises(ProtocolError):
        Peer().hears(deflated(in_json(HELLO).ljust(MAX_FRAME + 1)))
