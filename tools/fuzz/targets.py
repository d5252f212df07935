"""Each target takes arbitrary bytes, and raises only if the product has broken a promise."""

import asyncio
import json
from functools import cache

from aismixer.config.forwarders import UdpForwarder
from aismixer.config.load import Setup
from aismixer.config.mixer import Config
from aismixer.control import methods, protocol
from aismixer.core import (
    AIVDMAssembler,
    DeduplicationMode,
    IngressFrame,
    ProcessingSnapshot,
    ProcessorOptions,
    PythonDataPlaneProcessor,
    scan,
)
from aismixer.core.filters import MessageFilter, Rules
from aismixer.core.geography import Box
from aismixer.core.nmea import ends_message
from aismixer.core.receiver import Receiver
from aismixer.core.reports import parse_sentence, parse_status
from aismixer.core.stitcher import Stitcher
from aismixer.core.tally import Tally
from aismixer.core.targets import TargetPolicy
from aismixer.core.vessels import Vessels
from aismixer.runtime.mixer import Mixer
from aismixer.udpsec import handshake, keys, wire
from aismixer.udpsec.backlog import stamped
from aismixer.udpsec.hub import Hub
from aismixer.udpsec.station import Station
from aismixer.udpsec.timing import Timing

WALL = 1_800_000_000


def scanner(data):
    """The first byte picks the options, and a zero byte starts another datagram."""
    flags = data[0] if data else 0
    options = ProcessorOptions(
        verify_checksums=bool(flags & 1),
        g_always_tag_single=bool(flags & 2),
        dedup_key="payload" if flags & 4 else "sentence",
    )
    assembler = AIVDMAssembler(clock=lambda: 0, max_pending_groups=2, max_pending_bytes=200)
    processor = PythonDataPlaneProcessor(options, assembler=assembler)
    rules = Rules(area=Box(-60, 10, 60, -10), within=((54, 10), 9000), min_interval=1)
    policies = [TargetPolicy(0), TargetPolicy(1, False, "as_vdm", filter=MessageFilter(rules))]
    processor.set_policies(policies, Vessels())
    snapshot = ProcessingSnapshot(0, DeduplicationMode.PER_TARGET, (0, 1))
    stitcher, receiver = Stitcher(Tally()), Receiver(None, 64, Tally())
    for datagram in data[1:].split(b"\0"):
        receiver.feed(datagram, 0)
        parse_sentence(datagram)
        stamped(datagram, WALL)
        frame = IngressFrame(stitcher.feed(datagram, 0), "udp:a", "a", "::1")
        outputs = processor.process(frame, snapshot).outputs
        for line, _ in outputs:
            (sentence,) = scan(frame._replace(payload=line))
            assert sentence.fragment
            assert line[sentence.span[1] :] == b"\r\n"
            assert line[:-2].decode("ascii").isprintable()
        assert not outputs or ends_message(outputs[-1].message)


@cache
def _identities():
    return keys.generate(), keys.generate(), handshake.Secrets.draw()


def udpsec(data):
    """The first byte picks an end, a stage of the handshake, and whether the rest is sealed."""
    flags, body = (data[0] if data else 0), data[1:]
    hub_key, station_key, secrets = _identities()
    hub = Hub(hub_key, {"pier": keys.point_of(station_key)}, draw=lambda: secrets)
    station = Station(
        "pier", station_key, keys.point_of(hub_key), Timing(), Tally(), lambda: secrets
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
        parse_status(hub.receive(body, "a", 1, WALL + 1).status)
    except wire.Refused:
        assert hub.state.stats() == before
    else:
        assert flags & 2, "a packet that no one sealed or signed was accepted"


@cache
def _mixer():
    async def make():
        forwarders = (UdpForwarder(id="a", host="127.0.0.1", port=9),)
        return Mixer(Setup(Config(forwarders=forwarders)))  # It is never started, so sends nothing.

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


TARGETS = {target.__name__: target for target in (scanner, udpsec, control)}
