"""An archive and a history of each stored format can still be read and added to."""

import csv
import json
import shutil

import pytest

from tests.compat.support.control import CONTROL_SECTION
from tests.compat.support.release import SUITE, differences, growable_list
from tests.compat.support.service import printed_by, run_line
from tests.compat.support.traffic import position
from tests.support.net import free_port

FORMATS = sorted(SUITE.glob("stored/format_*"))
STATION = "udpsec:pier_4"


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def expected(request, tmp_path):
    """Copies a format's `state` to the test's folder. expected(name) is what it must give."""
    shutil.copytree(request.param / "state", tmp_path / "state")
    return lambda name: (request.param / "expected" / name).read_text()


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def config(write, port):
    """It keeps receptions for a century, so that the date of the test does not matter."""
    return write(f"""
        archive: {{keep: 36500d}}
        state_dir: state
        udp_inputs: [{{id: new, listen_ip: 127.0.0.1, listen_port: {port}}}]
        {CONTROL_SECTION}
    """)


def parsed(text, form):
    lines = text.splitlines()
    if form == "csv":
        return list(map(growable_list, csv.reader(lines)))
    return list(map(json.loads, lines)) if form == "json" else lines


def assert_holds(recorded, now):
    assert recorded
    assert list(differences(recorded, now, "the output")) == []


def test_the_first_format_is_here_as_a_kill_left_it():
    assert (SUITE / "stored/format_1/state/archive/00000004.sqlite-wal").stat().st_size > 0


@pytest.mark.parametrize("form", ["nmea", "json", "csv"])
def test_every_reception_is_exported_as_it_was(expected, config, form):
    now = printed_by("export", "--config", config, "--all-copies", "--format", form)
    assert_holds(parsed(expected(f"all-copies.{form}"), form), parsed(now, form))


def test_each_message_is_exported_once_as_it_was(expected, config):
    assert printed_by("export", "--config", config) == expected("once.nmea")


def test_a_mixer_carries_on_and_loses_nothing(expected, config, port, serve, sender):
    mixer, line = serve("run", "--config", config), position(211000099)
    sender().sendto(line, ("127.0.0.1", port))
    assert mixer.stop() == 0
    now = parsed(printed_by("export", "--config", config, "--all-copies", "--format=json"), "json")
    new = [each["nmea"] for each in now if each["source"] == "udp:new"]
    assert new == [[line.decode().strip()]]
    old = [each for each in now if each["source"] != "udp:new"]
    assert_holds(parsed(expected("all-copies.json"), "json"), old)


def test_the_history_gives_its_outages_and_hours(expected, config, serve):
    def history(name=""):
        outcome = run_line(f"aismixerctl --socket control.sock history {name}", config.parent)
        assert outcome.returncode == 0, outcome.stderr
        return json.loads(outcome.stdout)["result"]

    # The first run adds to the file and trims it, and the second reads what that has left.
    assert serve("run", "--config", config).stop() == 0
    serve("run", "--config", config)
    recorded = json.loads(expected("history.json"))
    names = {outage["name"] for outage in recorded["outages"]}
    outages = [outage for outage in history()["outages"] if outage["name"] in names]
    assert_holds(recorded, {"outages": outages, "hours": history(STATION)["hours"]})
