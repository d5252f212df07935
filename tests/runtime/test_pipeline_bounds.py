"""Limits that multiply stay within a small board's memory."""

import subprocess
import sys

import pytest

from aismixer.ais.vessels import MAX_VESSELS
from aismixer.config.document import MAX_FILE_BYTES
from aismixer.demo.messages import position_report
from aismixer.ingress import datagram, udp_input
from aismixer.runtime import planning
from aismixer.udpsec.state import SecureLimits, SecureState, Session
from tests.runtime.bench import Bench, listening, local
from tests.support.net import PATIENCE, free_port
from tests.support.process import environment

# The peak that getrusage gives would include that of the process that started this one.
_LOAD_AND_MEASURE = """
import pathlib, sys
from aismixer.config.faults import ConfigError
from aismixer.config.load import load
try:
    print(len(load(pathlib.Path(sys.argv[1])).table.by_source), "sources")
except ConfigError as error:
    print(error)
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


@pytest.fixture
def bench(write, sender, clock):
    return Bench(write, sender, clock)


def load_apart(path):
    """What came of loading a config in a new process, and that process's peak in megabytes."""
    command = [sys.executable, "-c", _LOAD_AND_MEASURE, path]
    output = subprocess.check_output(command, env=environment(), text=True, timeout=4 * PATIENCE)
    outcome, kilobytes = output.splitlines()
    return outcome, int(kilobytes) / 1000


def test_the_largest_routing_takes_under_100_mb(bench):
    zones = {f"z{n}": {"union": ["z0"]} for n in range(1, 1000)}
    zones["z0"] = {"include": [f"udp:s{n}" for n in range(10_000)]}
    forwarders = [{"id": f"f{n}", **local(1000 + n)} for n in range(250)]
    routes = [{"name": z, "from_zone": z, "to": [f"udp:f{n % 250}"]} for n, z in enumerate(zones)]
    bench.configure(forwarders=forwarders, routing={"zones": zones, "routes": routes})
    outcome, megabytes = load_apart(bench.path)
    assert int(outcome.split()[0]) > 10_000 and megabytes < 100


def test_a_file_full_of_short_values_is_refused_before_it_takes_100_mb(write):
    outcome, megabytes = load_apart(write(f"a: [{'1,' * (MAX_FILE_BYTES // 2 - 10)}]"))
    assert "make it smaller" in outcome and megabytes < 100


def test_sessions_share_one_bound_on_nonces_and_each_keeps_its_latest():
    state = SecureState(SecureLimits(max_nonces_in_all=100, min_nonce_life=2))
    sessions = [Session(str(number), None) for number in range(10)]
    for now in range(100):
        for session in sessions:
            state.admit_nonce(session, bytes([now]), now, now)
    assert state.stats().peak_nonces <= 100 + len(sessions)
    for session in sessions:
        assert state.has_nonce(session, bytes([97]), 99)
        # A packet whose nonce has been forgotten is still refused, by its timestamp.
        assert session.nonces.floor == min(session.nonces.values)[0] - 1


@pytest.mark.parametrize(("filters", "is_remembered"), [(2, True), (3, False)])
def test_filters_share_one_bound_on_vessels(bench, monkeypatch, filters, is_remembered):
    assert planning._VESSELS_IN_ALL_FILTERS <= 4 * MAX_VESSELS
    monkeypatch.setattr(planning, "_VESSELS_IN_ALL_FILTERS", 6)
    thinned = {"filter": {"min_interval": 60}}
    others = [local(bench.sender().getsockname()[1]) | thinned for _ in range(filters - 1)]
    reports = [
        position_report(mmsi, 54 + step / 10, 10, 0, 0, 0).sentences("A", 0)[0]
        for step, mmsi in enumerate([1, 2, 3, 1])
    ]
    bench.configure(out=thinned, forwarders=others)
    assert len(bench.run(lambda: bench.relay(*reports))) == (3 if is_remembered else 4)


@pytest.mark.parametrize(("inputs", "kept"), [(4, 8), (16, 2)])
def test_inputs_share_one_bound_on_peers_and_split_lines(bench, monkeypatch, inputs, kept):
    monkeypatch.setattr(datagram, "MAX_PEERS", 8)
    monkeypatch.setattr(udp_input, "MAX_TAILS", 8)
    ports = [bench.port, *(free_port() for _ in range(inputs - 1))]

    async def story():
        for _ in range(20):
            await bench.relay(b"!AIVDM,1,1", sock=bench.sender())
        first = bench.service.components.inputs[0]
        assert (len(first.peers), first.counters.drops) == (kept, {"unfinished": 20 - kept})

    bench.configure(udp_inputs=list(map(listening, ports))).run(story)
