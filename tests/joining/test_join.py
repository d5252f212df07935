"""`aismixer keys invite` and `aismixer join`, against a running hub."""

import json
import socket
import ssl
from types import SimpleNamespace

import pytest

from aismixer.config.editing import ConfigText
from aismixer.joining.code import JoinCode
from aismixer.joining.hub import WRONG_A_MINUTE
from aismixer.joining.station import Enrolled, JoinFailed, enrol, with_uplink
from tests.support.ais import number_of, numbered
from tests.support.net import free_port
from tests.support.process import aismixer
from tests.support.uplink import point_of, public_key_of


@pytest.fixture
def hub(write, start, sink):
    port, out = free_port(), sink()
    config = write(
        f"""
        uplink_inputs: [{{listen_ip: 127.0.0.1, listen_port: {port}}}]
        forwarders: [{{host: 127.0.0.1, port: {out.port}, tags: false}}]
        """,
        "hub/config.yaml",
    )

    def keys(*words):
        return aismixer("keys", *words, "--config", config)

    def invite(name, *more):
        return keys("invite", name, "--hub", f"127.0.0.1:{port}", *more).stdout.strip()

    code = invite("pier_4")  # This makes the hub's key too.
    process = start("run", "--config", config)
    return SimpleNamespace(
        port=port, out=out, config=config, keys=keys, invite=invite, code=code, process=process
    )


def test_a_station_with_no_key_joins_and_its_messages_arrive(hub, mixer):
    before = mixer.configure("# A comment of the owner's.\n").path.read_text()
    mixer.start()
    assert hub.keys("invitations").stdout.startswith("pier_4  expires in 6 d")

    joined = aismixer("join", *hub.code.lower().split("-"), "--config", mixer.path)
    assert (joined.returncode, joined.stderr) == (0, "")
    assert "has joined 127.0.0.1 as 'pier_4'" in joined.stdout and "not in" not in joined.stdout
    after = mixer.path.read_text()
    assert after.startswith(before) and "type: uplink" in after
    mixer.send(numbered(7))
    assert [number_of(line) for line in hub.out.wait(1)] == [7]
    own_key = aismixer("keys", "show", "--config", mixer.path).stdout.strip()
    assert hub.keys("list").stdout.split() == ["pier_4", own_key]
    assert hub.keys("invitations").stdout == ""

    assert aismixer("join", hub.code, "--config", mixer.path).returncode == 0
    assert mixer.path.read_text() == after
    with pytest.raises(JoinFailed, match="already been used"):
        enrol(JoinCode.parse(hub.code), point_of("other"))


def test_each_failure_has_its_own_words_and_changes_nothing(hub, write):
    code, key = JoinCode.parse(hub.code), point_of("pier_4")

    def failure(code):
        with pytest.raises(JoinFailed) as raised:
            enrol(code, key)
        return str(raised.value), raised.value.is_temporary

    words, is_temporary = failure(code._replace(port=free_port()))
    assert "cannot reach the hub" in words and is_temporary
    words, is_temporary = failure(code._replace(pin=bytes(16)))
    assert "is not the hub that made this code" in words and not is_temporary

    invitations = hub.config.with_name("invitations.json")
    stored = json.loads(invitations.read_text())
    stored["invitations"][0]["expires"] = 1
    invitations.write_text(json.dumps(stored))
    assert "has expired" in failure(code)[0]

    cancelled = JoinCode.parse(hub.invite("mole"))
    assert hub.keys("cancel", "mole").returncode == 0
    assert "does not know this code" in failure(cancelled)[0]

    # The count starts afresh once a minute, which may fall among these.
    guesses = [failure(code._replace(secret=bytes(12))) for _ in range(2 * WRONG_A_MINUTE + 1)]
    assert any("too many wrong codes" in words and is_temporary for words, is_temporary in guesses)
    assert hub.keys("list").stdout == ""
    assert hub.process.times_logged("refused a join code") <= 2

    config = write("{}")
    mistyped = aismixer("join", hub.code[:-3], "--config", config)
    assert mistyped.returncode == 2 and "mistyped" in mistyped.stderr
    assert config.read_text() == "{}"


def test_nonsense_from_a_peer_with_no_key_gets_no_answer_and_does_no_harm(hub):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    for nonsense in (b"GET / HTTP/1.1\r\n\r\n", b"x" * 2000, b'{"version": 1}\n'):
        with context.wrap_socket(socket.create_connection(("127.0.0.1", hub.port), 20)) as peer:
            peer.sendall(nonsense)
            assert peer.recv(100) == b""
    assert enrol(JoinCode.parse(hub.code), point_of("pier_4")).name == "pier_4"


def test_an_invitation_says_so_if_the_hub_has_no_port_for_it(write):
    invited = aismixer("keys", "invite", "a", "--hub", "h.example.net:443", "--config", write("{}"))
    assert JoinCode.parse(invited.stdout).port == 443
    assert "uplink_inputs: [{listen_ip: 0.0.0.0, listen_port: 443}]" in invited.stderr


ENROLLED = Enrolled("pier_4", "hub.example.net", 19999, point_of("hub"))


def test_a_udpsec_forwarder_to_the_same_hub_becomes_the_uplink():
    old = f"id: home, type: udpsec, host: old, port: 1, remote_public_key: {public_key_of('hub')}"
    edited = with_uplink(ConfigText(f"forwarders:\n  - {{{old}, tags: false}}\n"), ENROLLED)
    (entry,) = edited.entries("forwarders")
    assert (entry["id"], entry["type"], entry["tags"]) == ("home", "uplink", "false")
    assert (entry["host"], entry["port"], entry["station_id"]) == (ENROLLED.host, "19999", "pier_4")


def test_a_second_hub_gets_an_uplink_of_its_own():
    first = with_uplink(ConfigText(""), ENROLLED)
    second = with_uplink(first, ENROLLED._replace(host="spare", hub_key=point_of("spare")))
    assert [entry["id"] for entry in second.entries("forwarders")] == ["hub", "hub_2"]
