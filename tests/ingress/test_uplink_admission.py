"""Whom a hub's uplink port lets in, and how little it gives to everyone else."""

import asyncio
import errno
import logging
import os
import ssl
from contextlib import suppress
from datetime import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding

from aismixer.ingress import uplink_unauthenticated
from aismixer.ingress.uplink_connection import GREETING_TIME
from aismixer.ingress.uplink_unauthenticated import UnauthenticatedConnections
from aismixer.net import pinned_tls
from aismixer.net.tls_stream import TlsStream
from aismixer.system import time_sync
from aismixer.udpsec import keys
from aismixer.uplink import frames
from tests.support.uplink import in_network, key_of, point_of, public_key_of, soon

LINK, ROW = "uplink:hub", "udpsec:pier_4"


def context_of(name):
    return pinned_tls.station_context(keys.private_pem(key_of(name)))


def bare_context():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def context_with_certificate(folder, *, key, subject, issuer, signer):
    """A client whose certificate has whatever names it likes. It names an issuer as we would."""
    own = pinned_tls._certificate(point_of(issuer), key_of(issuer))
    certificate = x509.CertificateBuilder(
        issuer_name=x509.load_pem_x509_certificate(own).issuer,
        subject_name=x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, subject)]),
        public_key=key_of(key).public_key(),
        serial_number=7,
        not_valid_before=datetime(2000, 1, 1),
        not_valid_after=datetime(2999, 1, 1),
    ).sign(key_of(signer), hashes.SHA256())
    path, context = folder / "client.pem", bare_context()
    path.write_bytes(certificate.public_bytes(Encoding.PEM) + keys.private_pem(key_of(key)))
    context.load_cert_chain(path)
    return context


def hello(name="pier_4", version=frames.VERSION):
    writer = frames.FrameWriter()
    writer.put(frames.Hello(version, name, "9.9", 1, 0))
    return writer.take()


async def answers(network, hub, context, data):
    """The hub's frames up to its welcome, or up to its hanging up."""
    stream = network.closing(TlsStream(network.dial(hub), context))
    reader, found = frames.FrameReader(), []
    with suppress(OSError):
        await stream.handshake()
        stream.write(data)
        while not any(isinstance(frame, frames.Welcome) for frame in found):
            reader.feed(await stream.read())
            found += iter(reader.next_frame, None)
    return found


def is_closed(sock):
    try:
        while sock.recv(4096):
            pass
    except BlockingIOError:
        return False
    except ConnectionError:
        pass
    return True


def assert_nobody_came_in(hub):
    assert "connections" not in hub.port_row.totals
    assert hub.row(ROW).last_heard is None and hub.all.lines == []


@in_network
async def test_a_station_sends_nothing_to_a_hub_with_another_key(network):
    hub = await network.hub().start()
    station = await network.station(hub, remote_public_key=public_key_of("other")).start()
    await station.hear([1])
    row = await station.shows(LINK, state="down", code="wrong_hub_key")
    assert hub.address in row.reason and row.queued == 1
    assert_nobody_came_in(hub)


@in_network
async def test_an_unknown_station_is_told_so_and_authorising_it_needs_no_reload(network, caplog):
    hub = await network.hub(knows=()).start()
    station = await network.station(hub).start()
    await station.hear([1])
    assert "keys show" in (await station.shows(LINK, state="down", code="not_authorised")).fix
    await asyncio.sleep(50)
    assert hub.port_row.drops["unknown_station"] > 10 and hub.all.lines == []
    assert caplog.text.count("refused (unknown_station)") == 1
    hub.authorise("pier_4")
    await hub.all.has([1], within=8)


@in_network
async def test_a_station_that_is_turned_away_for_long_asks_less_and_less_often(network):
    hub = await network.hub(knows=()).start()
    await network.station(hub).start()
    await asyncio.sleep(5)
    network.clock.advance(86400)
    await asyncio.sleep(5)
    before = hub.port_row.drops["unknown_station"]
    await asyncio.sleep(130)
    assert hub.port_row.drops["unknown_station"] == before + 1


@pytest.mark.parametrize("change", [{}, {"pier_4": "other"}], ids=["revoked", "replaced"])
@in_network
async def test_revoking_a_key_ends_its_connection_within_5_s_and_no_other(network, change):
    hub, station = await network.pair({"knows": ["pier_4", "pier_5", "pier_6"]})
    neighbour = await network.station(hub, "pier_5").start()
    await neighbour.connected()
    await asyncio.sleep(3)
    hub.authorise("pier_5", "pier_6", **change)
    await soon(lambda: station.link.uplink.hub is None, within=5)
    await station.hear([1])
    await neighbour.hear([2])
    await station.shows(LINK, state="down", code="not_authorised")
    assert hub.all.numbers == [2] and hub.port_row.totals["connections"] == 2


@in_network
async def test_a_key_that_is_authorised_under_another_name_is_refused(network):
    hub = await network.hub(knows=["pier_4", "pier_5"]).start()
    station = await network.station(hub, "pier_5", station_id="pier_4").start()
    await station.hear([1])
    assert "as 'pier_5'" in (await station.shows(LINK, code="not_authorised")).reason
    row = await hub.shows("udpsec:pier_5", state="down", code="station_refused")
    assert "calls itself 'pier_4'" in row.reason
    assert_nobody_came_in(hub)


@in_network
async def test_two_names_may_have_one_key(network):
    hub = await network.hub().authorise("pier_4", pier_5="pier_4").start()
    for number, name in enumerate(["pier_4", "pier_5"]):
        station = await network.station(hub, name, key="pier_4").start()
        await station.hear([number])
        await hub.shows(f"udpsec:{name}", total=1)


@in_network
async def test_a_hub_never_vouches_for_a_time_read_before_its_clock_was_set(network, monkeypatch):
    hub = await network.hub().start()
    true_offset = network.clock.unix_offset + 86_400

    def set_the_clock_just_in_time():
        network.clock.unix_offset = true_offset
        return True

    monkeypatch.setattr(time_sync, "is_synchronised", set_the_clock_just_in_time)
    (welcome,) = await answers(network, hub, context_of("pier_4"), hello())
    assert welcome.is_time_certain
    assert welcome.unix_time / 1000 == pytest.approx(network.clock.time(), abs=60)


@in_network
async def test_the_client_of_these_tests_is_welcomed_when_all_is_right(network):
    hub = await network.hub().start()
    names = {"key": "pier_4", "subject": "anything", "issuer": "pier_4", "signer": "pier_4"}
    context = context_with_certificate(network.folder, **names)
    assert [type(each) for each in await answers(network, hub, context, hello())] == [
        frames.Welcome
    ]


@pytest.mark.parametrize(
    ("key", "issuer", "signer", "refusals"),
    [
        ("pier_5", "pier_5", "pier_5", [frames.Refusal("wrong_station", "pier_5")]),
        ("other", "pier_5", "pier_5", [frames.Refusal("unknown_station")]),
        ("other", "pier_4", "pier_4", [frames.Refusal("unknown_station")]),
        ("other", "pier_4", "other", []),
        ("other", "other", "other", []),
    ],
)
@in_network
async def test_only_the_proved_key_counts_whatever_a_certificate_claims(
    network, key, issuer, signer, refusals
):
    hub = await network.hub(knows=["pier_4", "pier_5"]).start()
    names = {"key": key, "subject": "pier_4", "issuer": issuer, "signer": signer}
    context = context_with_certificate(network.folder, **names)
    assert await answers(network, hub, context, hello()) == refusals
    assert_nobody_came_in(hub)


@pytest.mark.parametrize("fault", ["no certificate", "TLS 1.2", "no hello"])
@in_network
async def test_a_client_that_does_not_keep_to_the_protocol_is_hung_up_on(network, fault):
    hub = await network.hub().start()
    context = bare_context() if fault == "no certificate" else context_of("pier_4")
    if fault == "TLS 1.2":
        context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_2
    async with asyncio.timeout(1):
        data = b"\x03abc" if fault == "no hello" else hello()
        assert await answers(network, hub, context, data) == []
    await soon(lambda: hub.port_row.totals.get("handshakes_failed") == 1)
    assert_nobody_came_in(hub)


@in_network
async def test_another_version_is_told_ours(network):
    hub = await network.hub().start()
    found = await answers(network, hub, context_of("pier_4"), hello(version=99))
    assert found == [frames.Refusal("wrong_version", str(frames.VERSION))]
    assert "version 99" in hub.row(ROW).reason


@pytest.mark.parametrize(
    "data", [b"GET / HTTP/1.0\r\n\r\n", b"!AIVDM,1,1,,A,1,0*00\r\n", bytes(999)]
)
@in_network
async def test_what_is_not_tls_is_hung_up_on_in_silence(network, caplog, data):
    caplog.set_level(logging.INFO)
    hub = await network.hub().start()
    caplog.clear()
    sock = network.dial(hub)
    sock.send(data)
    await soon(lambda: is_closed(sock), within=1)
    assert caplog.text == "" and hub.report().verdict == "ok"


@pytest.mark.parametrize("data", [b"", b"HTTP/1.0 400 Bad Request\r\n\r\n"], ids=["mute", "http"])
@in_network
async def test_a_station_says_so_when_another_program_has_the_port(network, data):
    hub, writers = network.hub(), []

    def answer(_, writer):
        writers.append(network.closing(writer))
        writer.write(data)

    network.closing(await asyncio.start_server(answer, hub.ip, hub.port))
    station = await network.station(hub).start()
    await station.shows(LINK, state="down", code="no_answer_from_hub", within=10)


@in_network
async def test_a_stranger_gains_no_time_by_dribbling(network):
    hub = await network.hub().start()
    mute, slow = network.dial(hub), network.dial(hub)
    slow.send(b"\x16\x03\x01\x20\x00")
    for _ in range(int(GREETING_TIME) - 1):
        await asyncio.sleep(1)
        slow.send(b"\x01")
    assert not is_closed(mute) and not is_closed(slow)
    await soon(lambda: is_closed(mute) and is_closed(slow), within=1.5)


@in_network
async def test_strangers_crowd_out_neither_a_connected_station_nor_one_that_is_coming(
    network, monkeypatch
):
    monkeypatch.setattr(uplink_unauthenticated, "MAX_UNAUTHENTICATED", 16)
    hub, station = await network.pair({"knows": ["pier_4", "pier_5"]})
    wire = await network.wire(hub)
    wire.delay = 0.5
    newcomer, strangers = network.station(wire, "pier_5"), []
    starting = network.spawn(newcomer.start())
    for number in range(200):
        strangers.append(network.dial(hub, f"127.0.1.{1 + number}"))
        await asyncio.sleep(0.02)
    await starting
    assert sum(not is_closed(sock) for sock in strangers) <= 16
    await station.hear([1])
    await newcomer.hear([2])
    await hub.live.has([1, 2], within=2)
    row = hub.port_row
    assert wire.dialled == 1 and row.totals["connections"] == 2 and row.drops["hello_flood"] >= 184


def test_the_address_with_the_most_strangers_gives_way_and_a_whole_ipv6_network_is_one(monkeypatch):
    monkeypatch.setattr(uplink_unauthenticated, "MAX_UNAUTHENTICATED", 4)
    put_out = []
    strangers = UnauthenticatedConnections(put_out.append)
    strangers.add("lone", "192.0.2.1")
    for number in range(6):
        strangers.add(number, f"2001:db8::{number + 1}")
    assert put_out == [0, 1, 2] and list(strangers) == ["lone", 3, 4, 5]


@in_network
async def test_a_hub_that_is_out_of_descriptors_as_it_starts_recovers(network, monkeypatch):
    def memfd_create(_):
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))

    with monkeypatch.context() as patch:
        patch.setattr(os, "memfd_create", memfd_create)
        hub = await network.hub().start()
        sock = network.dial(hub)
        await soon(lambda: is_closed(sock), within=1)
    await (await network.station(hub).start()).connected()
