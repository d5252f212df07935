import os
import pwd
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from aismixer.config.load import load
from aismixer.doctor import keys, network
from aismixer.doctor.clock import check_clock
from aismixer.doctor.serial_ports import check_serial_ports
from aismixer.doctor.service import check_service
from aismixer.health.condition import InputStatus
from aismixer.net.sockets import numeric
from aismixer.nmea.status_sentence import encode_status
from aismixer.system import time_sync
from tests.support.ais import numbered
from tests.support.mixer import forwarders, routed
from tests.support.net import free_port, wait_for
from tests.support.process import aismixer
from tests.support.udpsec import Pty, hub_config


def told(findings):
    findings = list(findings)
    assert all(fix or level == "ok" for level, _, fix in findings)
    return "\n".join(f"{level} {text} => {fix}" for level, text, fix in findings)


def test_keys(write, monkeypatch):
    setup = load(hub_config(write, 4001, 4002))
    private, stations = setup.config.private_key_file, setup.config.authorized_keys_file
    private.chmod(0o644)
    stations.chmod(0o666)
    assert told(keys.check_keys(setup)).splitlines() == [
        f"FAULT others can use the private key {private} => sudo chmod 600 {private}",
        f"FAULT anyone can add a station to {stations} => sudo chmod 640 {stations}",
    ]
    private.chmod(0o600)
    stations.chmod(0o644)
    assert [finding.level for finding in keys.check_keys(setup)] == ["ok", "ok"]
    stranger = pwd.struct_passwd(("aismixer", "", os.getuid() + 1, os.getgid() + 1, "", "", ""))
    monkeypatch.setattr(keys, "service_account", lambda _: stranger)
    assert "FAULT the service cannot read" in told(keys.check_keys(setup))


@pytest.mark.parametrize(("answer", "level"), [(True, "ok"), (False, "note"), (None, "note")])
def test_the_clock(write, monkeypatch, answer, level):
    monkeypatch.setattr(time_sync, "is_synchronised", lambda: answer)
    text = told(check_clock(load(hub_config(write, 4001, 4002))))
    assert text.startswith(level) and ("UDPSEC" in text) == (level == "note")


def test_names_and_addresses(write, monkeypatch):
    def look_up(remote):
        if remote.host == "bad.example":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [numeric("192.0.2.1", 1)]

    monkeypatch.setattr(network, "look_up", look_up)
    setup = load(
        write("""
        udp_inputs: [{listen_ip: 203.0.113.9, listen_port: 4001}]
        forwarders: [{host: good.example, port: 1}, {host: bad.example, port: 1}]
        """)
    )
    good, bad = told(network.check_names(setup)).splitlines()
    assert good.startswith("ok good.example") and bad.startswith("FAULT cannot resolve bad.example")
    assert "which this machine does not have" in told(network.check_listeners(setup))


@pytest.mark.parametrize(
    ("words", "verdict"), [(["aismixer", "feed"], "is read by a feeder"), (["gpsd"], "is held by")]
)
def test_who_holds_a_serial_port(write, tmp_path, cleanup, words, verdict):
    pty = Pty(tmp_path / "ttyUSB0")
    setup = load(write(f"feeder: {{input: {{type: serial, port: {pty.path}}}}}"))
    assert f"FAULT the feeder's port {pty.path} is missing" in told(
        check_serial_ports(setup, tmp_path)
    )
    cleanup.callback(pty.plug().unplug)
    argv = [sys.executable, "-c", "print(flush=True); input()", *words]
    holder = cleanup.enter_context(subprocess.Popen(argv, stdin=pty.slave, stdout=subprocess.PIPE))
    cleanup.callback(holder.kill)
    holder.stdout.readline()
    os.dup2(pty.master, pty.slave)  # Or this test would be a holder too.
    (finding,) = check_serial_ports(setup, tmp_path)
    assert verdict in finding.text and (finding.level == "ok") == ("feed" in words)


def test_the_running_service(mixer, sink):
    def hears(text):
        wait_for(lambda: text in now(), now)

    def now():
        return told(check_service(load(mixer.path)))

    mixer.configure(control="")
    hears("note the running mixer cannot be asked")
    mixer.configure(forwarders(out=sink()) + routed())
    hears("FAULT no mixer listens")
    mixer.start()
    hears("ok the mixer is working, but quiet")
    mixer.send(b"noise\n")
    hears("all is dropped: not AIS => set the sender to AIS NMEA")
    mixer.send(numbered(1))
    hears("they match no route => include the source")
    hears("CHECK the mixer is losing messages")
    os.utime(mixer.path, (1, 1))
    hears("note the config has changed")
    mixer.reload(forwarders(out=SimpleNamespace(port=free_port())))
    mixer.send(numbered(2), encode_status(InputStatus("feeder", "down", "no port")))
    hears("FAULT feeder is down: no port => check the receiver")
    hears("FAULT forwarder udp:out is down: nothing listens")


def test_the_exit_status(mixer):
    def doctor():
        return aismixer("doctor", "--config", mixer.path).returncode

    mixer.configure().start()
    assert doctor() == 0
    mixer.deliver(b"noise\n")
    result = aismixer("doctor", "--config", mixer.path)
    assert (result.returncode, "see CHECK above" in result.stdout) == (0, True)
    mixer.process.stop()
    assert doctor() == 1
    mixer.configure("nonsense: 1")
    assert doctor() == 78
