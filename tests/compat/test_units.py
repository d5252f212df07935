"""The command lines in the released systemd units.

An image keeps its own units across an upgrade, and so does anyone who has copied one to edit it.
The steps that load a firewall or reach the installed service are never run here, as they would act
on this machine. For those it is enough that the step is there and offers its flags.
"""

import re
from importlib.util import find_spec

import pytest

from tests.compat.support.peers import SerialReceiver
from tests.compat.support.release import growable_set
from tests.compat.support.secure_peers import PRIVATE_KEY
from tests.compat.support.service import printed_by, run_lines, statuses


def released_commands(release, program):
    """What follows `program` in each of the units' command lines that start with it."""
    lines = (release.folder / "unit-commands.txt").read_text().splitlines()
    found = [line.removeprefix(program).strip() for line in lines if line.startswith(program)]
    assert found
    return found


def test_every_step_is_there_with_its_flags(release, tmp_path):
    commands = released_commands(release, "/usr/bin/aismixer ")
    steps = [line.removesuffix(" $FIREWALL_OPTIONS") for line in commands if "$FIREWALL" in line]
    outcomes = run_lines([f"aismixer {step} --help" for step in steps], tmp_path)
    flags = {
        line: growable_set(re.findall(r"--[a-z-]+", outcome.stdout))
        for line, outcome in outcomes.items()
    }
    release.expect("units/steps", {"statuses": statuses(outcomes), "flags": flags})


@pytest.mark.since("1.1.0")
def test_every_other_step_is_there(release, tmp_path):
    """An unknown flag ends a command before it acts, and the error names all that is unknown."""
    lines = released_commands(release, "/usr/bin/aismixer unit ")
    offered = re.findall(r"^ +([a-z-]+)", printed_by("unit", "--help"), re.MULTILINE)
    assert {line.split()[0] for line in lines} <= {*offered}
    lines = ["aismixer admin --as-unit --no-such-flag", "aismixer unit update url --no-such-flag"]
    for outcome in run_lines(lines, tmp_path).values():
        assert outcome.stderr.endswith(": --no-such-flag\n")


def test_the_image_finds_the_module_that_it_runs(release):
    for module in released_commands(release, "/usr/bin/python3 -m "):
        assert find_spec(f"{module}.__main__")


def test_the_statuses_after_which_a_unit_is_not_restarted(release, write, tmp_path):
    write("station_id: pier_4")
    write("no_such_key: 1", "bad.yaml")
    lines = [
        "aismixer run --as-unit --config bad.yaml",
        "aismixer unit --config bad.yaml feed",
        "aismixer unit --config config.yaml feed",
        "aismixer unit --config config.yaml feed absent",
    ]
    release.expect("units/statuses", statuses(run_lines(lines, tmp_path)))


def test_prepare_makes_a_missing_key_and_keeps_it(write, tmp_path):
    config = write("station_id: pier_4")
    printed_by("unit", "--config", config, "prepare")
    key = (tmp_path / PRIVATE_KEY).read_bytes()
    printed_by("unit", "--config", config, "prepare")
    assert (tmp_path / PRIVATE_KEY).read_bytes() == key


def test_an_instance_runs_the_feeder_of_its_escaped_name(write, serve, sink):
    with SerialReceiver() as receiver:
        out = sink()
        settings = f"input: {{port: {receiver.path}}}\noutput: {{port: {out.port}}}"
        write(settings, "feeders/main mast.yaml")
        feeder = serve("unit", "--config", write("station_id: pier_4"), "feed", r"main\x20mast")
        receiver.greet(out)
        assert feeder.stop() == 0
