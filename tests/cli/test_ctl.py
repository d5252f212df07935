import json
import signal
import socket
import sys
import threading
from types import SimpleNamespace

import pytest

from aismixer.cli import ctl
from aismixer.health.condition import InputStatus
from aismixer.nmea.status_sentence import encode_status
from tests.support.ais import numbered
from tests.support.mixer import forwarders, routed, routing
from tests.support.net import PATIENCE, free_port, wait_for
from tests.support.process import Process, aismixer, command, environment


@pytest.fixture
def run(mixer, capsys, monkeypatch):
    """Gives the exit status, stdout and stderr."""

    def call(*words, terminal=False):
        monkeypatch.setenv("NO_COLOR", "1")
        monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
        try:
            status = ctl.main(["--socket", str(mixer.socket), *map(str, words)])
        except SystemExit as leaving:
            status = leaving.code
        return status, *capsys.readouterr()

    return call


def test_exit_codes(mixer, run, write, sink):
    config = forwarders(a=sink())
    mixer.configure(config).start()
    for status, words in [
        (0, ["replace", "--file", write(json.dumps(routing("a")), "bare.yaml")]),
        (0, ["replace", "--file", write(config + routed("a"), "whole.yaml")]),
        (0, ["disable", "--expected-generation", 2]),
        (0, ["reload"]),
        (2, ["stat"]),
        (2, ["disable", "--expected-generation", "x"]),
        (2, ["replace", "--file", mixer.path.parent / "absent.yaml"]),
        (2, ["replace", "--file", mixer.path]),
        (3, ["replace", "--file", write(routed("b"), "wrong.yaml")]),
        (3, ["disable", "--expected-generation", 0]),
        (4, ["status", "--socket", mixer.path.parent / "absent"]),
    ]:
        got, _, complaint = run(*words)
        assert (got, bool(complaint)) == (status, bool(status)), words
    response = json.loads(run("status", "--request-id", "mine")[1])
    assert (response["request_id"], response["result"]["generation"]) == ("mine", 4)
    assert run("status", terminal=True)[1].startswith("routing is off")
    assert run("--pretty", terminal=True)[1].startswith('{\n  "version": 1')
    mixer.configure("nonsense: 1")
    assert run("reload")[0] == 3


@pytest.mark.parametrize("answer", [b"", b"hello\n", b"[]\n", b"{}\n"])
def test_a_socket_that_is_not_a_mixers_counts_as_unreachable(mixer, run, answer):
    def serve():
        with listener.accept()[0] as client:
            client.recv(999)
            client.sendall(answer)

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(mixer.configure().socket))
        listener.listen()
        threading.Thread(target=serve, daemon=True).start()
        assert run()[0] == 4


def test_the_first_line_gives_the_verdict_within_80_columns(mixer, run, sink):
    def view():
        lines = run(terminal=True)[1].splitlines()
        assert max(map(len, lines)) <= 80 and all(map(str.isprintable, lines))
        return lines

    mixer.configure(forwarders(out=sink())).start()
    assert view()[0].startswith("OK     working, but quiet")
    mixer.send(b"noise\n")
    mixer.wait("udp:roof", drops={"not_ais": 1})
    assert view()[0].startswith("CHECK  running, but nothing usable is arriving")
    mixer.reload(forwarders(**{"long" * 10: SimpleNamespace(port=free_port())}))
    mixer.send(numbered(1), encode_status(InputStatus("feeder", "down", "its port is missing")))
    wait_for(lambda: len(mixer.stats()["problems"]) == 2)
    assert view()[0] == "FAULT  feeder is down: its port is missing"


def test_an_interrupted_tail_exits_0(mixer, tmp_path, cleanup):
    mixer.configure().start()
    argv = command("tail", "--socket", mixer.socket, module="aismixer.cli.ctl")
    tail = cleanup.enter_context(Process(["env", "--default-signal=INT", *argv], tmp_path / "log"))
    cleanup.callback(tail.kill)
    tail.wait_for_log('"ok": true')
    tail.send_signal(signal.SIGINT)
    assert tail.wait(PATIENCE) == 0


def test_check_survives_a_name_that_stdout_cannot_encode(write):
    path = write(forwarders(Варна=SimpleNamespace(port=4001)) + routed())
    result = aismixer("check", "--config", path, env=environment(PYTHONIOENCODING="ascii"))
    assert result.returncode == 0 and r"udp:\u0412\u0430" in result.stdout
