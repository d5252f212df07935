"""Each target takes arbitrary bytes, and raises only if the product has broken a promise."""

import asyncio
import json
import time
from functools import cache

from aismixer.ais.filters import MessageFilter, Rules
from aismixer.ais.geography import Box
from aismixer.ais.vessels import Vessels
from aismixer.clock import Instant
from aismixer.config.forwarders import UdpForwarder
from aismixer.config.load import Setup
from aismixer.config.mixer import Config
from aismixer.control import methods, protocol
from aismixer.core import (
    AIVDMAssembler,
    DeduplicationMode,
    Deduplicator,
    IngressFrame,
    ProcessorOptions,
    scan,
)
from aismixer.core.encoder import Form, encode
from aismixer.core.engine import Batch
from aismixer.core.plan import Plan, Routes
from aismixer.core.python_engine import PythonEngine
from aismixer.core.selection import Preferences, Selector
from aismixer.health.counters import Counters
from aismixer.native import why_unusable
from aismixer.nmea.baud import BaudDetector
from aismixer.nmea.joiner import Joiner
from aismixer.nmea.status_sentence import parse_status
from aismixer.runtime.service import Service
from aismixer.udpsec import handshake, keys, wire
from aismixer.udpsec.backlog import stamped
from aismixer.udpsec.hub import Hub
from aismixer.udpsec.station import Station
from aismixer.udpsec.timing import Timing
from tools.fuzz import native, uplink

WALL = 1_800_000_000
FORMS = Form(), Form(tagged=False, own_ship_as_vdm=True)
"""The form of each of the scanner's two targets."""


def scanner(data):
    """The first byte picks the options, and a zero byte starts another datagram."""
    flags = data[0] if data else 0
    options = ProcessorOptions(
        verify_checksums=bool(flags & 1),
        g_always_tag_single=bool(flags & 2),
        dedup_key="payload" if flags & 4 else "sentence",
    )
    assembler = AIVDMAssembler(clock=lambda: 0, max_pending_groups=2, max_pending_bytes=200)
    engine = PythonEngine(assembler, Deduplicator())
    plan = Plan(options, Routes(0, DeduplicationMode.PER_TARGET, {"*": (0, 1)}))
    rules = Rules(area=Box(-60, 10, 60, -10), within=((54, 10), 9000), min_interval=1)
    selector = Selector({1: Preferences(Counters(), filter=MessageFilter(rules))}, Vessels())
    joiner, detector = Joiner(Counters()), BaudDetector(None, 64, Counters())
    for datagram in data[1:].split(b"\0"):
        detector.feed(datagram, 0)
        parse_status(datagram)
        stamped(datagram, WALL)
        frame = IngressFrame(joiner.feed(datagram, 0), "udp:a", "a", "::1")
        result = engine.process(Batch([frame], Instant(0, WALL)), plan)
        for message, targets in selector.select(result.deliveries):
            for target in targets:
                _check_message(encode(message, FORMS[target]), frame)


def _check_message(lines, frame):
    """Each line is one clean sentence, and together they are all the fragments, in order."""
    assert lines
    for ordinal, line in enumerate(lines, 1):
        (sentence,) = scan(frame._replace(payload=line))
        assert sentence.fragment
        assert (sentence.fragment.ordinal, sentence.fragment.total) == (ordinal, len(lines))
        assert line[sentence.span[1] :] == b"\r\n"
        assert line[:-2].decode("ascii").isprintable()


@cache
def _identities():
    return keys.generate(), keys.generate(), handshake.Secrets.draw()


def udpsec(data):
    """The first byte picks an end, a stage of the handshake, and whether the rest is sealed."""
    flags, body = (data[0] if data else 0), data[1:]
    hub_key, station_key, secrets = _identities()
    hub = Hub(hub_key, {"pier": keys.public_point(station_key)}, draw=lambda: secrets)
    station = Station(
        "pier", station_key, keys.public_point(hub_key), Timing(), Counters(), lambda: secrets
    )
    (hello,) = station.poll(0, WALL)
    answer = hub.receive(hello, "a", 0, WALL).reply
    session = hub.state.pending["a"]
    if flags & 4:
        (confirmation,) = station.receive(answer, 0, WALL)
        if flags & 8:
            station.receive(hub.receive(confirmation, "a", 0, WALL).reply, 0, WALL)
    if flags & 2:
        key = session.keys.to_station if flags & 1 else session.keys.to_hub
        body = wire.DATA + bytes(12) + key.encrypt(bytes(12), body, b"NMEA")
    if flags & 1:
        station.receive(body, 1, WALL + 1)
        return
    before = hub.state.stats()
    try:
        hub.receive(body, "a", 1, WALL + 1)
    except wire.Refused:
        assert hub.state.stats() == before
    else:
        assert flags & 2, "a packet that no one sealed or signed was accepted"


@cache
def _mixer():
    async def make():
        forwarders = (UdpForwarder(id="a", host="127.0.0.1", port=9),)
        # It is never started, so sends nothing.
        return Service(Setup(Config(forwarders=forwarders)), time)

    runner = asyncio.Runner()
    return runner, runner.run(make())


def control(data):
    runner, mixer = _mixer()
    try:
        request = protocol.parse_request(data)
        response = protocol.line(request.request_id, ok=True)
        if request.method not in ("mixer.reload", "mixer.tail"):
            result = runner.run(methods.perform(mixer, request))
            response = protocol.line(request.request_id, ok=True, result=result)
    except protocol.Refusal as refusal:
        response = refusal.encode()
    assert response.count(b"\n") == 1
    assert "ok" in json.loads(response)


def _json(**fields):
    return json.dumps(fields).encode()


def seeds(target):
    """Valid inputs to start from."""
    if target in uplink.TARGETS:
        return uplink.seeds(target)
    if target is native.native:
        return native.seeds()
    if target is scanner:
        single = b"\\s:a,c:1,g:1-1-7*00\\!AIVDO,1,1,,A,13u?etPv2;0n:dDPwUM1U1Cb069D,0*26\r\n"
        group = b"!AIVDM,2,1,1,A,55,0*17\n\0\\g:2-2-7*00\\!AIVDM,2,2,\0" + b"1,A,00,2*16"
        return [b"\0" + single, b"\7" + single + group, b"\0$PAMXS,a,down,b*79", b"\0" + group]
    if target is udpsec:
        common = {"timestamp": WALL, "source_id": "pier"}
        status = [{"name": "a", "state": "down", "reason": "b"}]
        secrets = handshake.Secrets.draw()
        hello = handshake.make_hello("pier", WALL, keys.generate(), secrets)
        return [
            b"\0" + hello.encode(),
            b"\1" + handshake.make_answer(hello, keys.generate(), secrets).encode(),
            b"\15NOSESSION|x",
            b"\14NMEA-D" + bytes(40),
            b"\2" + _json(type="ping", seq=0, **common),
            b"\7" + _json(type="pong", seq=0, **common),
            b"\16" + _json(type="ping", seq=1, status=status, **common),
            b"\16" + _json(type="nmea", payload="!AIVDM", **common),
        ]
    zones = {"a": {"include": ["udp:*"]}, "b": {"difference": ["a", "c"]}, "c": {"union": []}}
    routing = {"zones": zones, "routes": [{"name": "r", "from_zone": "b", "to": ["udp:a"]}]}
    return [
        _json(version=1, request_id="a", method="mixer.stats"),
        _json(version=1, request_id="a", method="routing.replace", params={"routing": routing}),
        _json(
            version=1, request_id="a", method="routing.disable", params={"expected_generation": 1}
        ),
    ]


TARGETS = {target.__name__: target for target in (scanner, udpsec, control, *uplink.TARGETS)}
if why_unusable() is None:
    TARGETS["native"] = native.native
