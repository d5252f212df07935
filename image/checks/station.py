"""What several scenarios ask of a station that is running."""

import http.client
import itertools
import threading
from contextlib import suppress
from functools import reduce
from operator import xor

from checks.claims import check, has, same
from checks.emulator import LISTENER, LISTENER_PORTS

PORTS = dict(zip(("old", "new"), LISTENER_PORTS, strict=True))
_NUMBERS = itertools.count()


def config(age):
    return f"""station_id: config_{age}
udp_inputs: [{{id: local, listen_ip: 127.0.0.1, listen_port: 17778}}]
forwarders: [{{id: out, type: tcp, host: {LISTENER}, port: {PORTS[age]}}}]
http: {{listen_ip: 0.0.0.0, listen_port: 8080, allow_from: [10.0.0.0/8]}}
control: {{unix: {{enabled: true}}}}
"""


def get(pi, path):
    connection = http.client.HTTPConnection("127.0.0.1", pi.ports[8080], timeout=20)
    try:
        connection.request("GET", path)
        return connection.getresponse().read().decode()
    finally:
        connection.close()


def send(line):
    """Sends a position report that differs from every other, and gives its text."""
    body = b"AIVDM,1,1,,A,1%027d,0" % next(_NUMBERS)
    sentence = b"!%b*%02X" % (body, reduce(xor, body))
    line.sendall(sentence + b"\r\n")
    return sentence


def relays(claim, pi, line, age):
    """Only sentences sent from now on count, and each must be tagged as that config says."""
    sent = []

    def arrived():
        sent.append(send(line))
        return [row for row in pi.heard(PORTS[age]).splitlines() if row.endswith(tuple(sent))]

    has(claim, pi.wait(claim, arrived)[0], f"s:config_{age}".encode())


def arrives(claim, pi, line, heard):
    sent = []

    def arrived():
        sent.append(send(line))
        return any(sentence in heard() for sentence in sent)

    check(claim, pi.wait(claim, arrived))


def boots(pi):
    pi.wait("the mixer", lambda: "Started aismixer.service" in pi.log())
    pi.wait("SSH", lambda: pi.answers(22))
    is_sound(pi, "it boots")


def is_sound(pi, when):
    state = pi.ssh("systemctl is-system-running --wait; systemctl --failed --no-legend")
    same(f"{when}, with no failed unit", state, "running")
    modes = pi.ssh("for m in / /boot/firmware /data; do findmnt -no FSTYPE,OPTIONS $m; done")
    modes = [" ".join(row.split(",")[0].split()) for row in modes.splitlines()]
    same("root and boot are read-only", modes, ["ext4 ro", "vfat ro", "ext4 rw"])


def identity(pi):
    command = "sudo aismixer keys show; sudo ssh-keygen -lf /data/identity/ssh_host_ed25519_key"
    station, host, machine = pi.ssh(f"{command}; cat /etc/machine-id").splitlines()
    return station, host.split()[1], machine


def report_on(pi):
    """A unit may be writing it, and only the guest sees a whole FAT then."""
    return pi.ssh("sudo cat /boot/firmware/aismixer/report.txt")


class Talker:
    """A receiver on the header, which sends five sentences a second until its block ends."""

    def __init__(self, pi):
        self.sent, self._line, self._has_ended = [], pi.hat, threading.Event()
        self._thread = threading.Thread(target=self._talk, daemon=True)

    def __enter__(self):
        self.sent.append(send(self._line))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._has_ended.set()

    def _talk(self):
        # QEMU's UART has no overrun: while the guest does not read it, sending blocks.
        while not self._has_ended.wait(0.2):
            try:
                with suppress(TimeoutError):
                    self.sent.append(send(self._line))
            except OSError:
                return
