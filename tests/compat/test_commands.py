"""The flags and exit statuses of `aismixer` and `aismixerctl`."""

import json
import re
import tomllib

import pytest

from tests.compat.support.control import CONTROL_SECTION
from tests.compat.support.peers import all_received
from tests.compat.support.release import growable_set
from tests.compat.support.service import run_line, run_lines, statuses
from tests.compat.support.shapes import shape
from tests.compat.support.traffic import position, tagged
from tests.support.net import free_port
from tests.support.process import ROOT

WITHOUT_A_MIXER = [
    "aismixer",
    "aismixer no-such-verb",
    "aismixer run --config bad.yaml",
    "aismixer check --config good.yaml",
    "aismixer check --config bad.yaml",
    "aismixer check --config absent.yaml",
    "aismixer check --config good.yaml --no-such-flag",
    "aismixer demo --seconds 0.01 --config good.yaml",
    "aismixer demo --seconds 0",
    "aismixer replay capture.nmea",
    "aismixer replay absent.nmea --to 127.0.0.1:{closed_port}",
    "aismixer replay capture.nmea --to 127.0.0.1:{closed_port}",
    "aismixer feed --config bad.yaml",
    "aismixer feed --config good.yaml --to no-port",
    "aismixer firewall --config bad.yaml",
    "aismixer firewall --config good.yaml --default-deny --off",
    "aismixer doctor --config bad.yaml",
    "aismixer doctor --config good.yaml",
    "aismixerctl --socket control.sock",
    "aismixerctl --socket control.sock no-such-verb",
    "aismixerctl --socket control.sock replace",
    "aismixerctl --socket control.sock replace --file absent.yaml",
]
WITH_A_MIXER = [
    "aismixerctl --socket control.sock --request-id a replace --file routing.yaml",
    "aismixerctl status --socket control.sock --request-id b --pretty",
    "aismixerctl --socket control.sock --json disable --expected-generation 0 --request-id c",
    "aismixerctl --socket control.sock --pretty disable --expected-generation 1 --request-id d",
    "aismixerctl replace --file whole.yaml --expected-generation 2 --socket control.sock --json",
    "aismixerctl --socket control.sock reload",
]
ROUTING = "{zones: {all: {include: ['*']}}, routes: [{name: out, from_zone: all, to: [udp:a]}]}"


def test_both_programs_are_installed_under_their_names(release):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    release.expect("commands/programs", growable_set(project["scripts"]))


def test_each_program_prints_its_name_and_version(tmp_path):
    for line, outcome in run_lines(
        ["aismixer --version", "aismixerctl --version"], tmp_path
    ).items():
        assert re.match(rf"{line.split()[0]} \d+\.\d+\.\d+", outcome.stdout)
        assert outcome.returncode == 0


def test_exit_statuses_without_a_mixer(release, write, tmp_path):
    write(CONTROL_SECTION, "good.yaml")
    write("no_such_key: 1", "bad.yaml")
    write(position(211000001) * 3, "capture.nmea")
    outcomes = run_lines(WITHOUT_A_MIXER, tmp_path, closed_port=free_port())
    release.expect("commands/statuses", statuses(outcomes))


def test_aismixerctl_steers_a_mixer(release, write, serve, sink, tmp_path):
    forwarders = f"forwarders: [{{id: a, host: 127.0.0.1, port: {sink().port}}}]"
    write(ROUTING, "routing.yaml")
    write(f"{forwarders}\nrouting: {ROUTING}", "whole.yaml")
    serve("run", "--config", write(f"{forwarders}\n{CONTROL_SECTION}"))
    observed = {}
    for line in WITH_A_MIXER:
        outcome = run_line(line, tmp_path)
        response = json.loads(outcome.stdout)
        observed[line] = {
            "status": outcome.returncode,
            "one line": outcome.stdout.count("\n") == 1,
            "types": shape(response),
            "request_id": response["request_id"] if "--request-id" in line else None,
            "routes": response.get("result", {}).get("route_names"),
        }
    release.expect("commands/aismixerctl", observed)


def test_a_sound_mixer_can_be_asked_and_stopped(release, write, serve, tmp_path):
    mixer = serve("run", "--config", write(CONTROL_SECTION))
    asking = ["aismixerctl --socket control.sock", "aismixerctl stats --socket control.sock"]
    outcomes = run_lines([*asking, "aismixer doctor --config config.yaml"], tmp_path)
    assert all("inputs" in json.loads(outcomes[line].stdout)["result"] for line in asking)
    release.expect("commands/sound_mixer", {**statuses(outcomes), "SIGTERM": mixer.stop()})


def test_replay_sends_a_line_a_datagram(release, write, sink, tmp_path):
    capture = position(211000001) + b"\n" + position(211000002).strip() + b"\n"
    write(capture, "capture.nmea")
    observed = {}
    for line in (
        "aismixer replay capture.nmea --to 127.0.0.1:{port} --rate 5000",
        "aismixer replay - --to 127.0.0.1:{port} --config absent.yaml",
    ):
        out = sink()
        outcome = run_line(line, tmp_path, typed=capture.decode(), port=out.port)
        observed[line] = {"status": outcome.returncode, "sent": all_received(out)}
    release.expect("commands/replay", observed)


def test_firewall_prints_rules_for_the_same_table(release, write, tmp_path):
    write("udp_inputs: [{listen_ip: 0.0.0.0, listen_port: 17779, allow_from: [192.0.2.0/24]}]")
    lines = [
        f"aismixer firewall --config config.yaml{flag}"
        for flag in ("", " --default-deny", " --off")
    ]
    # Only --default-deny has to make an exception for mDNS, on port 5353.
    landmarks = ("table inet aismixer", "17779", "192.0.2.0/24", "5353")
    observed = {
        line: {"status": outcome.returncode, **{mark: mark in outcome.stdout for mark in landmarks}}
        for line, outcome in run_lines(lines, tmp_path).items()
    }
    release.expect("commands/firewall", observed)


def test_the_default_paths_are_still_named(tmp_path):
    """A test must not use these paths, as a real mixer may, so the help has to speak for them."""
    defaults = {
        "aismixer run --help": "/etc/aismixer/config.yaml",
        "aismixerctl --help": "/run/aismixer/control.sock",
    }
    for line, outcome in run_lines(defaults, tmp_path).items():
        assert defaults[line] in outcome.stdout


LATER_REFUSALS = [
    "aismixer mix absent.nmea",
    "aismixer mix good.yaml",
    "aismixer mix capture.nmea --config bad.yaml",
    "aismixer export --config good.yaml --from never",
    "aismixer join AIS1-MISTYPED --config good.yaml",
    "aismixer keys cancel stranger --config good.yaml",
    "aismixer admin --config good.yaml",
    "aismixer admin --set-password --config good.yaml",
    "aismixer alerts test --config good.yaml",
]
# These would act on the machine, or take long, so it is enough that their help offers them.
OFFERED_FLAGS = {
    "aismixer update --help": ["--no-reboot", "--rollback", "--status"],
    "aismixer demo --help": ["--port"],
}


@pytest.mark.since("1.1.0")
def test_exit_statuses_of_the_later_verbs(release, write, tmp_path):
    write(CONTROL_SECTION, "good.yaml")
    write("dedup: {ttl: never}", "bad.yaml")
    write(position(211000001), "capture.nmea")
    outcomes = run_lines([*LATER_REFUSALS, *OFFERED_FLAGS], tmp_path)
    release.expect("commands/later_statuses", statuses(outcomes))
    for line, flags in OFFERED_FLAGS.items():
        assert {*flags} <= {*re.findall(r"--[a-z-]+", outcomes[line].stdout)}


@pytest.mark.since("1.1.0")
def test_replay_follows_a_captures_clock(release, sink, tmp_path):
    capture = b"".join(tagged(f"c:160000000{n}", position(211000000 + n)) for n in range(2))
    out, line = sink(), "aismixer replay - --to 127.0.0.1:{port} --speed 1000"
    outcome = run_line(line, tmp_path, typed=capture.decode(), port=out.port)
    release.expect("commands/replay_speed", [outcome.returncode, all_received(out)])
