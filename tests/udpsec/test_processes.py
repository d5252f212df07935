"""UDPSEC between real processes, and against peers that share no code with them."""

import signal
from itertools import count

import pytest

from aismixer.cli.main import main
from aismixer.udpsec import keys
from tests.support.ais import number_of, numbered, sentence
from tests.support.net import PATIENCE, free_port, udp_socket, wait_for
from tests.support.plain_udpsec import PlainHub, PlainStation, unseal
from tests.support.udpsec import (
    HUB,
    HUB_KEY,
    OTHER_KEY,
    STATION,
    STATION_KEY,
    Pty,
    hub_config,
    station_config,
)

PAIR = [sentence("2,1,3,A,55abc,0"), sentence("2,2,3,A,def,2")]


def bare(lines):
    return [line[line.index(b"!") :].strip() for line in lines]


def uplinked_mixer(write, port, hub_port):
    uplink = f"type: udpsec, host: 127.0.0.1, port: {hub_port}, station_id: pier_4"
    text = f"""
        udp_inputs: [{{id: roof, listen_ip: 127.0.0.1, listen_port: {port}}}]
        forwarders: [{{{uplink}, remote_public_key: {keys.as_text(HUB)}}}]
    """
    return station_config(write, text)


def dial(sock, address):
    sock.settimeout(PATIENCE)
    sock.connect(address)
    station = PlainStation("pier_4", STATION_KEY, HUB)
    sock.send(station.hello())
    sock.send(station.confirm(sock.recv(2048)))
    assert unseal(station.down, sock.recv(2048))["seq"] == 0
    return station


def test_a_receiver_reaches_a_hub_whole_and_again_after_a_restart(
    write, start, sink, tmp_path, cleanup
):
    port, out, pty = free_port(), sink(), Pty(tmp_path / "ttyAIS").plug()
    cleanup.callback(pty.unplug)
    config = hub_config(write, port, out.port)
    hub = start("run", "--config", config)
    text = f"remote_host: 127.0.0.1\nremote_port: {port}\nstation_id: pier_4\n"
    text += "remote_public_key: keys/hub.pem"
    start("feed", pty.path, "--config", station_config(write, text), ready="has opened")
    lines = [*bare(map(numbered, range(100))), *PAIR]
    pty.say(b"\r\n".join(lines) + b"\r\n")
    assert bare(out.wait(len(lines))) == lines and b"s:pier_4" in out.got[0]

    assert hub.stop() == 0
    hub, numbers = start("run", "--config", config), count(100)
    wait_for(lambda: pty.say(numbered(next(numbers))) or out.got[len(lines) :])
    pty.unplug()
    hub.wait_for_log("connected, but its input serial:ttyAIS is down")
    assert len(set(bare(out.got))) == len(out.got)


def test_one_mixer_feeds_another_until_it_is_revoked(write, start, sink, sender):
    port, hub_port, out = free_port(), free_port(), sink()
    config = hub_config(write, hub_port, out.port)
    hub = start("run", "--config", config)
    mixer = start("run", "--config", uplinked_mixer(write, port, hub_port))
    sender().sendto(b"\r\n".join(PAIR) + b"\r\n", ("127.0.0.1", port))
    assert bare(out.wait(2)) == PAIR

    assert main(["keys", "revoke", "pier_4", "--config", str(config)]) == 0
    hub.wait_for_log("0 stations authorised now")
    sender().sendto(numbered(1), ("127.0.0.1", port))
    hub.wait_for_log("refused (unknown_station) a packet from 'pier_4'")
    assert len(out.got) == 2 and mixer.poll() is None


def test_our_station_with_a_plain_hub(write, start, sender, cleanup):
    port, sock = free_port(), cleanup.enter_context(udp_socket())
    sock.settimeout(PATIENCE)
    start("run", "--config", uplinked_mixer(write, port, sock.getsockname()[1]))

    def serve_until(wanted):
        while not (found := [message for message in hub.messages if wanted in message]):
            packet, address = sock.recvfrom(65535)
            if reply := hub.receive(packet, address):
                sock.sendto(reply, address)
        return found[0][wanted]

    hub = PlainHub(HUB_KEY, {"pier_4": STATION})
    sender().sendto(b"\r\n".join(PAIR) + b"\r\n", ("127.0.0.1", port))
    assert bare(serve_until("payload").encode().splitlines()) == PAIR
    assert [(each["name"], each["state"] != "starting") for each in serve_until("status")] == [
        ("udp:roof", True)
    ]

    hub = PlainHub(HUB_KEY, {"pier_4": STATION})
    sender().sendto(numbered(1), ("127.0.0.1", port))
    assert serve_until("seq") == 0


def test_a_plain_station_is_heard_through_a_flood_that_barely_shows_in_the_log(
    write, start, sink, sender
):
    address, out, sock = ("127.0.0.1", free_port()), sink(), sender()
    listen = "listen_ip: 127.0.0.1, allow_from: [127.0.0.1]"
    hub = start("run", "--config", hub_config(write, address[1], out.port, listen=listen))
    station, denied, strangers = (
        dial(sock, address),
        sender("127.0.0.2"),
        [sender() for _ in range(20)],
    )
    forged, spare = PlainStation("pier_4", OTHER_KEY, HUB).hello(), station.hello()
    denied.sendto(spare, address)
    denied.sendto(station.nmea(), address)
    for number in range(50):
        for stranger in strangers:
            stranger.sendto(forged, address)
            stranger.sendto(forged.replace(b"pier_4", b"n\n%d" % number), address)
        sock.send(station.nmea(numbered(number).decode()))
        out.wait(number + 1)
    assert list(map(number_of, out.got)) == list(range(50))
    assert hub.times_logged("refused", at_least=3) <= 6

    # The denied hello left no replay record, and nobody else was answered.
    sock.send(spare)
    assert sock.recv(2048).startswith(b"OK|")
    for other in (denied, *strangers):
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.recv(2048)


def test_a_hub_answers_from_the_address_that_was_dialled(write, start, sink, sender):
    port = free_port()
    listen = "listen_ip: 0.0.0.0, allow_from: [127.0.0.0/8]"
    hub = start("run", "--config", hub_config(write, port, sink().port, listen=listen))
    dial(sender(), ("127.0.0.5", port))
    hub.wait_for_log("station pier_4 has connected")


def test_greetings_in_one_batch_are_answered_from_their_own_addresses(write, start, sink, sender):
    port, addresses = free_port(), ["127.0.0.5", "127.0.0.6"]
    listen = "listen_ip: 0.0.0.0, allow_from: [127.0.0.0/8]"
    hub = start("run", "--config", hub_config(write, port, sink().port, listen=listen))
    socks = [sender() for _ in addresses]
    hub.send_signal(signal.SIGSTOP)
    for sock, address in zip(socks, addresses, strict=True):
        sock.settimeout(PATIENCE)
        sock.sendto(PlainStation("pier_4", STATION_KEY, HUB).hello(), (address, port))
    hub.send_signal(signal.SIGCONT)
    assert [sock.recvfrom(2048)[1][0] for sock in socks] == addresses
