"""The two sockets through which root is reached."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from aismixer.actions.enrolment import enrol_one
from aismixer.actions.protocol import ActionFailed, ChangedMeanwhile, Rejected
from aismixer.actions.remote import MAX_REQUEST, answer_one, remote_actions
from aismixer.actions.request_line import read_request
from aismixer.joining.code import JoinCode
from aismixer.joining.wire import JoinRequest, Refusal, parse_answer
from aismixer.udpsec import keys
from tests.support.net import PATIENCE
from tests.support.process import aismixer, command, environment


@pytest.fixture
def listener(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    with socket.socket(socket.AF_UNIX) as sock:
        sock.bind("s")
        sock.listen()
        yield sock


@pytest.fixture
def remote(box, listener, cleanup):
    """The real step of the unit, which is handed its socket as systemd would hand it."""
    script = 'exec 3<&0 </dev/null; LISTEN_PID=$$ LISTEN_FDS=1 exec "$@"'
    step = command("unit", "--config", box.config, "actions")
    process = subprocess.Popen(["sh", "-c", script, "sh", *step], stdin=listener, env=environment())
    cleanup.callback(process.wait)
    cleanup.callback(process.kill)
    return remote_actions("s")


def exchange(answer, request):
    """What `answer` says to a client that sends these bytes and no more."""
    ours, theirs = socket.socketpair()

    def send():
        with suppress(OSError):
            ours.sendall(request)
            ours.shutdown(socket.SHUT_WR)

    sender = threading.Thread(target=send)
    sender.start()
    with ours:
        with theirs:
            answer(theirs)
        sender.join()
        with suppress(ConnectionResetError):
            return ours.recv(1 << 16)
    return b""


def test_results_and_refusals_cross_as_they_are(box, remote):
    settings = remote.settings()
    assert settings == box.actions.settings()
    assert remote.save("debug: true", settings.digest, {}).warnings[0].file == "config.yaml"
    with pytest.raises(ChangedMeanwhile):
        remote.save("{}", settings.digest, {})
    with pytest.raises(Rejected) as refusal:
        remote.check("\ndebug: a\udc80", {"a": "\udc80"})
    assert refusal.value.problems[0].line == 2
    with pytest.raises(ActionFailed, match="Pi image"):
        remote.machine()
    with pytest.raises(Rejected, match="too large"):
        remote.restore(bytes(MAX_REQUEST))
    remote.invite("pier_4", "192.0.2.1", 1)
    assert remote.stations().invitations[0].name == "pier_4"
    for method in ("credentials", "own_key", "report", "recent_log"):
        assert getattr(remote, method)() == getattr(box.actions, method)()
    assert remote.findings()[0] == box.actions.findings()[0]
    assert remote.restore(remote.backup()).not_applied
    assert remote.support_bundle().startswith(b"PK")


@pytest.mark.parametrize(
    "line",
    [
        b"",
        b"\xff",
        b"null",
        b"[]",
        pytest.param(b"[" * 100_000, id="deep"),
        b'{"method": "reboot"}',
        b'{"method": "reboot", "arguments": {}}',
        b'{"method": "reboot", "arguments": [], "config": "a"}',
        b'{"method": "reboot", "arguments": [1]}',
        b'{"method": ["reboot"], "arguments": []}',
        b'{"method": "__init__", "arguments": []}',
        b'{"method": "_machine", "arguments": []}',
        b'{"method": "revoke", "arguments": "a"}',
        b'{"method": "revoke", "arguments": [null]}',
        b'{"method": "invite", "arguments": ["a", "b", true]}',
        b'{"method": "invite", "arguments": ["a", "b", 1.0]}',
        b'{"method": "check", "arguments": ["", {"a": 1}]}',
        b'{"method": "check", "arguments": ["", []]}',
        b'{"method": "restore", "arguments": [5]}',
        b'{"method": "restore", "arguments": ["not base64"]}',
    ],
)
def test_what_is_not_a_well_typed_request_reaches_no_action(line):
    answer = exchange(lambda client: answer_one(client, None), line + b"\n")
    assert json.loads(answer)["error"] == "that is not a request for an action"


@pytest.mark.parametrize("size", [0, MAX_REQUEST])
def test_a_request_that_is_cut_short_or_too_long_is_not_carried_out(box, size, clock):
    request = b'{"method": "own_key", "arguments": []}' + (b" " * size + b"\n" if size else b"")
    assert exchange(lambda client: answer_one(client, box.actions, clock), request) == b""
    assert list(box.files()) == ["config.yaml"]


@pytest.mark.parametrize("text", ["", "\0", "\udc80", "../a", "a\nb", "'", "a" * 900], ids=len)
def test_no_text_is_too_odd_for_an_action(box, text, caplog):
    for method, *arguments in [
        ("check", f"station_id: {text}\nstate_dir: {text}\nprivate_key_file: keys/{text}", {}),
        ("save", text, text, {"a": text}),
        ("undo", text),
        ("invite", text, "192.0.2.1", 1),
        ("invite", "a", text, 10**30),
        ("cancel_invitation", text),
        ("revoke", text),
        ("set_password_hash", text),
    ]:
        request = json.dumps({"method": method, "arguments": arguments}).encode() + b"\n"
        assert json.loads(exchange(lambda client: answer_one(client, box.actions), request))
    assert caplog.messages == []
    assert box.actions.credentials().password_hash is None


def test_a_bug_in_an_action_is_logged_and_answered(caplog):
    request = b'{"method": "settings", "arguments": []}\n'
    assert b"journalctl" in exchange(lambda client: answer_one(client, None), request)
    assert "AttributeError" in caplog.text


def test_a_client_that_trickles_is_cut_off(clock):
    class Trickling:
        def settimeout(self, seconds):
            assert seconds > 0

        def recv(self, _):
            clock.advance(3)
            return b" "

    began = clock.monotonic()
    with pytest.raises(TimeoutError):
        read_request(Trickling(), MAX_REQUEST, clock)
    assert clock.monotonic() - began == 12


def serve_in_a_process(listener, answer, most_time):
    program = f"""if True:
        import socket
        from aismixer.system.units.activation import serve_until_idle
        serve_until_idle(socket.socket(fileno=0), {answer}, 0.01, {most_time})
        """
    with socket.socket(socket.AF_UNIX) as client:
        client.connect("s")
        options = {"stdin": listener, "capture_output": True, "env": environment()}
        return subprocess.run([sys.executable, "-c", program], timeout=PATIENCE, **options)


def test_a_service_ends_when_it_is_idle(listener):
    result = serve_in_a_process(listener, "lambda _: print('answered')", PATIENCE)
    assert (result.returncode, result.stdout) == (0, b"answered\n")


def test_a_service_that_is_stuck_ends_and_says_so(listener):
    os.mkfifo("pipe")
    result = serve_in_a_process(listener, "lambda _: open('pipe')", 0.1)
    assert result.returncode == 1
    assert b"Timeout" in result.stderr


def test_the_step_needs_its_socket_unit(box):
    assert "only its socket unit" in aismixer("unit", "--config", box.config, "enrol").stderr


def test_enrolment_judges_each_request_for_itself(box, clock):
    def ask(line):
        answer = exchange(lambda client: enrol_one(client, box.config, clock), line)
        return answer and parse_answer(answer)

    secret = JoinCode.parse(box.actions.invite("pier_4", "192.0.2.1", 1)).secret
    key, other_key = (keys.public_point(keys.generate()) for _ in range(2))
    for nonsense in (b"\n", b"\xff\n", b"[" * 1000 + b"\n", b'{"name": "pier_4"}\n', b" " * 9999):
        assert ask(nonsense) == b""
    assert ask(JoinRequest(bytes(len(secret)), key).as_line()) is Refusal.UNKNOWN
    assert box.actions.stations().authorised == []
    assert ask(JoinRequest(secret, key).as_line()) == "pier_4"
    assert ask(JoinRequest(secret, other_key).as_line()) is Refusal.USED
    assert box.actions.stations().authorised == ["pier_4"]
    box.put("invitations.json", "damaged")
    assert ask(JoinRequest(secret, key).as_line()) is Refusal.CANNOT_SAVE
