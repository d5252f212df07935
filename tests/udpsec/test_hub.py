"""The hub on scripted time, against a station that shares no code with it."""

from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives.asymmetric import utils
from hypothesis import example, given
from hypothesis import strategies as st

from aismixer.udpsec import handshake
from aismixer.udpsec.hub import Hub
from aismixer.udpsec.state import SecureLimits, SecureState
from aismixer.udpsec.wire import Refused
from tests.support.plain_udpsec import N, PlainStation, seal, unseal
from tests.support.udpsec import HUB, HUB_KEY, OTHER, OTHER_KEY, STATION, STATION_KEY

EPOCH = 1_800_000_000


class HubHarness:
    def __init__(self, **limits):
        self.now = 0
        stations = {"pier_4": STATION, "кей": OTHER}
        self.hub = Hub(HUB_KEY, stations, SecureState(SecureLimits(**limits)))
        self.state = self.hub.state
        self.station = self.connect()

    def peer(self, name="pier_4", key=STATION_KEY, skew=0):
        return PlainStation(name, key, HUB, lambda: EPOCH + self.now + skew)

    def send(self, packet, address="a"):
        return self.hub.receive(packet, address, self.now, EPOCH + self.now)

    def connect(self, address="a", *args):
        station = self.peer(*args)
        self.pong = self.send(station.confirm(self.send(station.hello(), address).reply), address)
        return station

    def wait(self, seconds):
        """Time passes, and the session is kept alive."""
        for step in (seconds / 2, seconds / 2):
            self.now += step
            self.send(self.station.data(type="ping", seq=1))

    def snapshot(self):
        tables = (self.state.pending, self.state.active)
        sessions = [
            [(a, s.keys, s.touched, {*s.nonces.values}) for a, s in t.items()] for t in tables
        ]
        return replace(self.state.stats(), replay_rejected=0), sessions

    def refuses(self, packet, reason, address="a", reply=None):
        before = self.snapshot()
        with pytest.raises(Refused) as caught:
            self.send(packet, address)
        assert (caught.value.reason, caught.value.reply) == (reason, reply)
        assert self.snapshot() == before
        return caught.value


@pytest.fixture
def harness():
    return HubHarness()


def changed(hello, index, change):
    fields = hello.split(b"|")
    fields[index] = change(fields[index])
    return b"|".join(fields)


def high_s(field):
    r, s = utils.decode_dss_signature(b64decode(field))
    return b64encode(utils.encode_dss_signature(r, N - s))


def long_form(field):
    der = b64decode(field)
    return b64encode(der[:1] + b"\x81" + der[1:])


def test_pongs_echo_the_sequence_and_payloads_come_out(harness):
    station = harness.connect("b", "кей", OTHER_KEY)
    pong = {"type": "pong", "seq": 0, "timestamp": EPOCH, "source_id": "кей"}
    assert unseal(station.down, harness.pong.reply) == pong
    reply = harness.send(station.data(type="ping", seq=7), "b").reply
    assert unseal(station.down, reply) == {**pong, "seq": 7}
    assert harness.send(station.nmea("one\ntwo"), "b")[:3] == ("кей", b"one\ntwo", None)


def test_a_payload_that_is_not_text_is_activity_without_a_frame(harness):
    harness.now = 9
    assert harness.send(harness.station.nmea(5)).payload is None
    assert harness.state.active["a"].touched == 9


@pytest.mark.parametrize(
    ("index", "change", "reason"),
    [
        (1, lambda _: b"", "malformed"),
        (1, lambda _: b"\xff", "malformed"),
        (1, lambda _: b"nobody", "unknown_station"),
        (1, lambda _: "кей".encode(), "bad_signature"),
        (2, lambda time: b"0" + time, "malformed"),
        (2, lambda time: b"+" + time, "malformed"),
        (2, lambda _: b"%d" % 2**64, "malformed"),
        (2, lambda _: b"%d" % (2**64 - 1), "clock"),
        (2, lambda _: b"%d" % (EPOCH + 1), "bad_signature"),
        (3, lambda random: random[:-1], "malformed"),
        (3, lambda _: b"A" * 42 + b"B=", "malformed"),
        (3, lambda _: b64encode(bytes(31)), "malformed"),
        (5, lambda signature: signature + b"\n", "malformed"),
        (5, lambda signature: signature + b"|", "malformed"),
        (5, lambda _: b"", "malformed"),
        (5, lambda _: b"AAAA", "bad_signature"),
        (5, high_s, "bad_signature"),
        (5, long_form, "bad_signature"),
    ],
)
def test_a_spoilt_hello_is_refused(harness, index, change, reason):
    harness.refuses(changed(harness.peer().hello(), index, change), reason)


def test_a_wrong_key_or_a_point_off_the_curve_is_refused(harness):
    harness.refuses(harness.peer(key=OTHER_KEY).hello(), "bad_signature")
    harness.refuses(harness.peer().hello(point=b"\x02" + b"\xff" * 32), "malformed")


def test_our_signatures_have_low_s():
    signatures = [handshake.sign(HUB_KEY, bytes(32)) for _ in range(40)]
    assert max(utils.decode_dss_signature(each)[1] for each in signatures) <= N // 2


@pytest.mark.parametrize(("sign", "words"), [(1, "31 s ahead of"), (-1, "31 s behind")])
def test_a_hello_may_be_30_seconds_off_and_no_more(harness, sign, words):
    assert words in harness.refuses(harness.peer(skew=31 * sign).hello(), "clock").detail
    assert harness.send(harness.peer(skew=30 * sign).hello()).reply.startswith(b"OK|")


def test_a_replayed_hello_is_refused_from_any_address(harness):
    hello = harness.peer().hello()
    harness.send(hello)
    harness.refuses(hello, "replayed_hello")
    harness.refuses(hello, "replayed_hello", "b")
    harness.wait(61)
    harness.refuses(hello, "clock")


@pytest.mark.parametrize("stations", [{"кей": OTHER}, {"кей": OTHER, "pier_4": OTHER}])
def test_revoking_or_rekeying_a_station_ends_its_sessions_alone(harness, stations):
    other, waiting = harness.connect("b", "кей", OTHER_KEY), harness.peer()
    confirmation = waiting.confirm(harness.send(waiting.hello(), "c").reply)
    harness.hub.authorize(stations)
    harness.refuses(harness.station.nmea(), "no_session", reply=b"NOSESSION")
    harness.refuses(confirmation, "no_session", "c", b"NOSESSION")
    reason = "bad_signature" if "pier_4" in stations else "unknown_station"
    harness.refuses(harness.peer().hello(), reason)
    assert harness.send(other.nmea(), "b").payload


@pytest.mark.parametrize("ahead", [0, 59])
@pytest.mark.parametrize("later", [0, 10, 299, 300, 301])
def test_replayed_data_is_refused_however_late(harness, ahead, later):
    packet = harness.station.nmea(timestamp=EPOCH + ahead)
    harness.send(packet)
    harness.wait(later)
    if later < 300:
        harness.refuses(packet, "replayed_data")
    else:
        harness.refuses(packet, "stale_data", reply=b"NOSESSION")


def test_replayed_data_is_refused_after_its_nonce_was_evicted():
    harness, packets = HubHarness(max_nonces=3), []
    for harness.now in range(1, 6):
        packets.append(harness.station.nmea())
        harness.send(packets[-1])
    harness.refuses(packets[1], "stale_data", reply=b"NOSESSION")
    harness.refuses(packets[2], "replayed_data")
    assert harness.send(harness.station.nmea(timestamp=EPOCH + 3)).payload


@pytest.mark.parametrize(("last_good", "first_bad"), [(-239, -240), (59, 60)])
def test_stamps_are_judged_by_the_sessions_clock_and_not_the_hubs(harness, last_good, first_bad):
    packet = harness.station.nmea(timestamp=EPOCH + last_good)
    assert harness.hub.receive(packet, "a", 0, wall=0).payload
    harness.refuses(
        harness.station.nmea(timestamp=EPOCH + first_bad), "stale_data", reply=b"NOSESSION"
    )


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"type": "nmea", "payload": "", "source_id": "кей"}, "wrong_station"),
        ({"type": "nmea", "payload": "", "timestamp": True}, "bad_message"),
        ({"type": "nmea", "payload": "", "timestamp": EPOCH + 0.5}, "bad_message"),
        ({"type": "nmea", "payload": "", "timestamp": 10**400}, "bad_message"),
        ({"type": "nmea"}, "bad_message"),
        ({"type": "pong", "seq": 1}, "bad_message"),
        *(({"type": "ping", "seq": seq}, "bad_message") for seq in (0, -1, True, 1.0, "1", None)),
    ],
)
def test_a_wrong_message_is_refused(harness, fields, reason):
    harness.now = 5
    harness.refuses(harness.station.data(**fields), reason)


def test_reflected_altered_and_displaced_packets_are_refused(harness):
    packet = harness.station.nmea()
    harness.refuses(harness.pong.reply, "undecryptable")
    harness.refuses(harness.send(harness.peer().hello()).reply, "malformed")
    harness.refuses(packet[:-1] + bytes([packet[-1] ^ 1]), "undecryptable")
    harness.refuses(packet, "no_session", "b", b"NOSESSION")
    assert harness.send(packet).payload


def test_only_a_strict_confirmation_promotes_and_the_old_session_lasts_until_then(harness):
    new = harness.peer()
    confirmation = new.confirm(harness.send(new.hello()).reply)
    for packet in (new.nmea(), new.data(type="ping", seq=1), new.data(type="ping", seq=False)):
        harness.refuses(packet, "bad_message")
    harness.refuses(new.data(type="ping", seq=0, source_id="кей"), "wrong_station")
    assert harness.send(harness.station.nmea()).payload
    harness.send(confirmation)
    harness.refuses(confirmation, "replayed_data")
    harness.refuses(harness.station.nmea(), "undecryptable")


def test_hints_are_for_well_formed_data_and_are_limited(harness):
    packet = harness.station.nmea()
    harness.refuses(packet[:33], "malformed", "b")
    for address in range(250):
        harness.refuses(packet, "no_session", address, b"NOSESSION")
        harness.refuses(packet, "no_session", address)
    harness.refuses(packet, "no_session", "b")
    harness.now = 0.25
    harness.refuses(packet, "no_session", "b", b"NOSESSION")


@pytest.mark.parametrize(("addresses", "verified"), [(1, 4), (1000, 50)])
def test_a_flood_costs_few_signatures_and_a_station_still_rekeys(harness, addresses, verified):
    forged = harness.peer(key=OTHER_KEY).hello()
    for number in range(1000):
        reason = "bad_signature" if number < verified else "hello_flood"
        harness.refuses(forged, reason, number % addresses)
    assert harness.send(harness.station.nmea()).payload
    assert harness.send(harness.connect().nmea()).payload


@given(st.sampled_from([b"", b"NMEA-D", b"NMEA-H|", b"NMEA-H|pier_4|1800000000|"]), st.binary())
def test_arbitrary_bytes_are_refused(prefix, rest):
    harness = HubHarness()
    before = harness.snapshot()
    with pytest.raises(Refused):
        harness.send(prefix + rest)
    assert harness.snapshot() == before


TEXT = st.text(st.characters() | st.just("\ud800"), max_size=5)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT | st.just("ping"),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["name", "state"]), inner),
    max_leaves=6,
)
FIELDS = st.sampled_from(["type", "seq", "payload", "timestamp", "source_id", "status"])


@given(st.sampled_from(["ping", "nmea"]), st.dictionaries(FIELDS, JSON, max_size=3))
@example("ping", {"status": [{"name": "\ud800", "state": "down", "reason": "\n"}]})
@example("nmea", {"payload": "\ud800"})
def test_arbitrary_json_is_accepted_or_refused(kind, fields):
    harness = HubHarness()
    with suppress(Refused):
        accepted = harness.send(
            harness.station.data(**{"type": kind, "seq": 1, "payload": "", **fields})
        )
        assert all("".join(report).isprintable() for report in accepted.inputs or ())
    assert harness.send(harness.station.nmea()).payload


@pytest.mark.parametrize(
    "plain", [b"", b"\xff", b"[]", b"null", b"[" * 60_000, b"9" * 9000, b'{"a":'], ids=range(7)
)
def test_what_is_no_json_object_is_refused(harness, plain):
    harness.refuses(seal(harness.station.up, plain), "bad_message")
