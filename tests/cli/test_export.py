"""`aismixer export`, as a real process."""

import csv
import json
import os
import shutil
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from aismixer.core.engine import Sender
from aismixer.demo.messages import position_report, static_report
from tests.storage.support import DAY, HOUR, Mixer, contents, execute
from tests.support.ais import sentence
from tests.support.net import PATIENCE, wait_for
from tests.support.process import aismixer, command, environment

NOON = 1_772_366_400  # 2026-03-01T12:00Z
ROOF, PIER = Sender("udp:roof", None), Sender("udpsec:pier_4", "pier_4")
MARY, JANE = 211000001, 211000002


def texts(bits, channel="A", sequence=0):
    return [line.decode().strip() for line in bits.sentences(channel, sequence)]


def position(step, mmsi=MARY, channel="A"):
    return texts(position_report(mmsi, 54 + step / 100, 10, 12, 90, 0), channel)


def name(channel="A", sequence=1, mmsi=MARY):
    return texts(static_report(mmsi, "MARY", "KIEL", 0), channel, sequence)


# Seconds after noon, the sender, and the message.
FIRST = (0.25, ROOF, position(0))
LATE_COPY = (0.5, PIER, position(0, channel="B"))
NAME = (60, ROOF, name())
LATE_COPY_OF_NAME = (61, PIER, name("B", 7))
ONLY_LATE = (600, PIER, position(1))
OTHER_VESSEL = (HOUR, ROOF, position(5, JANE))
NAME_AGAIN = (HOUR + 60, ROOF, name())
ALL_COPIES = [FIRST, LATE_COPY, NAME, LATE_COPY_OF_NAME, ONLY_LATE, OTHER_VESSEL, NAME_AGAIN]
ONCE = [FIRST, NAME, ONLY_LATE, OTHER_VESSEL, NAME_AGAIN]


def machine_at(state_dir, unix=NOON):
    machine = Mixer(state_dir)
    machine.true_time = unix
    return machine


def record(machine, *receptions):
    """Write each one at its time or, if that has passed, as one that arrives late."""
    for seconds, sender, sentences in receptions:
        machine.wait(max(0, NOON + seconds - machine.true_time))
        heard = machine.uptime - (machine.true_time - NOON - seconds)
        machine.store.write([(heard, [(tuple(sentences), sender)])], machine.clock, machine.limits)


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    """The first file has what the roof heard live. The second has the pier's, hours late."""
    machine = machine_at(tmp_path_factory.mktemp("export") / "state")
    record(machine, FIRST, NAME, OTHER_VESSEL, NAME_AGAIN)
    machine.reboot(stopped_for=5 * HOUR)
    record(machine, ONLY_LATE, LATE_COPY_OF_NAME, LATE_COPY)
    machine.store.close()
    return machine.state_dir


@pytest.fixture
def copy(state, tmp_path):
    return shutil.copytree(state, tmp_path / "copy")


def export(state_dir, *words, **options):
    """The local zone is five hours behind UTC, which must make no difference."""
    env = environment(TZ="EST5")
    return aismixer("export", "--state-dir", state_dir, *words, env=env, **options)


def printed(state_dir, *words):
    result = export(state_dir, *words)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_several_hubs_archives_make_one_record(tmp_path):
    a, b = machine_at(tmp_path / "a"), machine_at(tmp_path / "b")
    record(a, FIRST, NAME, ONLY_LATE, NAME_AGAIN)
    record(b, LATE_COPY, LATE_COPY_OF_NAME, (600.25, *ONLY_LATE[1:]), OTHER_VESSEL)
    for machine in (a, b):
        machine.store.close()
    assert exported(a.state_dir, "--state-dir", b.state_dir) == ONCE
    assert exported(b.state_dir, "--state-dir", a.state_dir, "--all-copies") == ALL_COPIES
    assert export(a.state_dir, tmp_path / "none").returncode == 1


def objects(text):
    return list(map(json.loads, text.splitlines()))


def exported(state_dir, *words):
    """The receptions, in the form in which they were recorded."""
    senders = {sender.source: sender for sender in (ROOF, PIER)}
    return [
        (datetime.fromisoformat(o["time"]).timestamp() - NOON, senders[o["source"]], o["nmea"])
        for o in objects(printed(state_dir, "--format", "json", *words))
    ]


def untagged(nmea):
    return [line.rpartition("\\")[2] for line in nmea.splitlines()]


def sentences_of(receptions):
    return [text for _, _, sentences in receptions for text in sentences]


def test_late_receptions_take_their_place_and_a_late_copy_is_still_one_message(state):
    assert exported(state) == ONCE
    assert exported(state, "--all-copies") == ALL_COPIES


def test_the_copy_heard_first_is_given_and_a_repeat_after_30_s_is_a_new_message(tmp_path):
    machine = machine_at(tmp_path / "state")
    live = [(seconds, ROOF, position(0)) for seconds in (1, 29.5, 30.5)]
    late = (0, PIER, position(0))
    record(machine, *live, late)
    machine.store.close()
    assert exported(machine.state_dir) == [late, live[2]]


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("--from 2026-03-01T12:01 --to 2026-03-01T13:00", [NAME, ONLY_LATE]),
        ("--from 2026-03-01T13:10+01:00 --to 2026-03-01T08:00:01-05:00", ONCE[2:4]),
        ("--from 2026-03-01t12:00:00.251z --to 20260301T1201 --all-copies", [LATE_COPY]),
        ("--from 2026-03-01 --to 2026-03-02", ONCE),
        (f"--mmsi {JANE}", [OTHER_VESSEL]),
        (f"--mmsi 1,{JANE} --mmsi {MARY}", ONCE),
        ("--source udp:roof", [FIRST, NAME, OTHER_VESSEL, NAME_AGAIN]),
        ("--source pier_4", [LATE_COPY, LATE_COPY_OF_NAME, ONLY_LATE]),
        ("--source udpsec:* --source absent,roof --all-copies", ALL_COPIES),
        (f"--source roof --mmsi {MARY} --from 2026-03-01T12:30", [NAME_AGAIN]),
    ],
)
def test_options_choose_the_receptions(state, words, wanted):
    assert exported(state, *words.split()) == wanted


def test_a_time_may_have_spaces(state):
    words = ["--from", "2026-03-01 12:10 UTC", "--to", "2026-03-01 14:00:00 +0100"]
    assert exported(state, *words) == [ONLY_LATE]


def test_an_age_counts_back_from_now(tmp_path):
    now = int(time.time()) - NOON
    machine = machine_at(tmp_path / "state", NOON + now - 3 * DAY)
    heard = [(now - hours * HOUR, ROOF, position(hours)) for hours in (48, 5, 1, -5)]
    record(machine, *heard)
    machine.store.close()
    assert exported(machine.state_dir, "--from", "1d", "--to", "180m") == [heard[1]]
    assert exported(machine.state_dir, "--from", "2h", "--to", "now") == [heard[2]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--from yesterday", "'yesterday' is not a time; write one like 2026-03-01T14:00"),
        ("--to 2026-02-30", "write one like 2026-03-01T14:00"),
        ("--to 2026-03-01T14.30", "write one like 2026-03-01T14:00"),
        ("--to 2026-03-01+01:00", "write one like 2026-03-01T14:00"),
        ("--to 1801011200000", "write one like 2026-03-01T14:00"),
        ("--from 2h --to 4h", "--from must be earlier than --to"),
        ("--mmsi MARY", "'MARY' is not an MMSI; write one like 211234560"),
        ("--format xml", "invalid choice"),
    ],
)
def test_a_wrong_option_is_refused_with_an_example(state, words, message):
    result = export(state, *words.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_when_nothing_matches_it_says_so_and_names_the_sources(state):
    result = export(state, "--source", "rof", "--format", "geojson")
    assert (result.returncode, json.loads(result.stdout)["features"]) == (0, [])
    assert "nothing in the archive matches" in result.stderr
    assert "udp:roof, udpsec:pier_4" in result.stderr


def test_nmea_is_the_default_and_has_the_time_and_the_station_in_tag_blocks(state):
    result = export(state, "--to", "2026-03-01T13:00")
    tags = [line[1:].partition("*")[0] for line in result.stdout.splitlines()]
    assert tags == [
        f"c:{NOON},s:roof",
        f"c:{NOON + 60},s:roof,g:1-2-1",
        "g:2-2-1",
        f"c:{NOON + 600},s:pier_4",
    ]
    assert (untagged(result.stdout), result.stderr) == (sentences_of(ONCE[:3]), "")


def test_csv_has_a_row_for_each_message(state):
    rows = list(csv.DictReader(printed(state, "--format", "CSV").splitlines()))
    assert [row["nmea"] for row in rows] == [" ".join(sentences) for _, _, sentences in ONCE]
    assert [(row["time"], row["station"], row["lat"], row["shipname"]) for row in rows[:3]] == [
        ("2026-03-01T12:00:00.250Z", "roof", "54.0", ""),
        ("2026-03-01T12:01:00.000Z", "roof", "", "MARY"),
        ("2026-03-01T12:10:00.000Z", "pier_4", "54.01", ""),
    ]


def test_geojson_has_a_track_for_each_vessel(state):
    features = json.loads(printed(state, "--format", "geojson"))["features"]
    mary, jane = sorted(features, key=lambda feature: feature["properties"]["mmsi"])
    assert mary["geometry"] == {"type": "LineString", "coordinates": [[10, 54], [10, 54.01]]}
    assert mary["properties"]["shipname"] == "MARY"
    assert mary["properties"]["times"] == ["2026-03-01T12:00:00.250Z", "2026-03-01T12:10:00.000Z"]
    assert jane["geometry"] == {"type": "Point", "coordinates": [10, 54.05]}


def test_uncertain_times_are_marked_and_counted(tmp_path):
    machine = machine_at(tmp_path / "state")
    machine.set_clock(-DAY)
    record(machine, FIRST)
    machine.reboot()
    record(machine, OTHER_VESSEL)
    machine.set_clock(0, is_synchronised=True)
    machine.idle()
    machine.store.close()

    output = {}
    for form in ("nmea", "json", "csv", "geojson"):
        result = export(machine.state_dir, "--format", form)
        assert result.returncode == 0
        assert "the clock was not known to be right for 1 message," in result.stderr
        output[form] = result.stdout
    assert [(each["time"], each.get("time_uncertain")) for each in objects(output["json"])] == [
        ("2026-02-28T12:00:00.250Z", True),
        ("2026-03-01T13:00:00.000Z", None),
    ]
    rows = csv.DictReader(output["csv"].splitlines())
    assert [row["time_uncertain"] for row in rows] == ["true", ""]
    tracks = [feature["properties"] for feature in json.loads(output["geojson"])["features"]]
    assert {each["mmsi"]: each.get("time_uncertain") for each in tracks} == {MARY: True, JANE: None}


def test_a_broken_config_still_says_where_the_archive_is(state, write):
    config = write(f"udp_inputs: [\nstate_dir: {state}\n")
    result = aismixer("export", "--config", config)
    assert (result.returncode, untagged(result.stdout)) == (0, sentences_of(ONCE))


def test_a_mistyped_config_does_not_lead_to_the_archive_beside_it(state):
    result = aismixer("export", "--config", state.parent / "absent.yaml")
    assert (result.returncode, result.stdout) == (78, "")
    assert "absent.yaml: cannot read" in result.stderr


@pytest.mark.parametrize(
    ("path", "message"),
    [("absent", "add the line 'archive: {}'"), ("archive/00000001.sqlite", "folder that holds it")],
)
def test_a_path_that_is_no_archive_is_refused(state, path, message):
    result = export(state / path)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize("path", [".", "archive", "archive/00000001.sqlite"])
def test_a_user_who_may_not_read_is_told_to_use_sudo(copy, path, cleanup):
    # Without its capabilities, root too is bound by the modes of files.
    bound = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []
    if subprocess.run(["env", *bound, "true"], capture_output=True).returncode:
        pytest.skip("cannot give up root's capabilities")
    (copy / path).chmod(0)
    cleanup.callback((copy / path).chmod, 0o700)
    argv = [*bound, *command("export", "--state-dir", copy)]
    result = subprocess.run(argv, env=environment(), capture_output=True, timeout=PATIENCE)
    assert result.returncode == 1
    assert result.stderr.endswith(b"; use sudo\n")


def test_a_closed_pipe_is_no_error_but_a_full_output_is(state):
    def ending(output):
        result = export(state, capture_output=False, stdout=output, stderr=subprocess.PIPE)
        return result.returncode, result.stderr

    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe, Path("/dev/full").open("wb") as full:
        assert ending(pipe) == (0, "")
        assert ending(full) == (1, "cannot write the output: no space left on device\n")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b"noise" * 500), "is damaged"),
        (lambda path: execute(path, "UPDATE blocks SET data = x'00'"), "is damaged"),
        (lambda path: path.rename(f"{path}.damaged"), "was set aside as damaged"),
        (lambda path: execute(path, "PRAGMA user_version = 2"), "upgrade aismixer"),
    ],
    ids=["header", "blocks", "set aside", "later version"],
)
def test_an_unreadable_file_is_named_and_left_alone_and_the_rest_is_given(copy, spoil, message):
    spoil(copy / "archive/00000001.sqlite")
    before = contents(copy / "archive")
    result = export(copy)
    assert result.returncode == 1
    assert untagged(result.stdout) == sentences_of([LATE_COPY, LATE_COPY_OF_NAME, ONLY_LATE])
    assert "00000001.sqlite" in result.stderr
    assert message in result.stderr
    assert contents(copy / "archive") == before


def test_it_reads_a_running_mixer_a_killed_one_and_a_copy(mixer, tmp_path):
    def by_config():
        result = aismixer("export", "--config", mixer.path)
        assert result.returncode == 0, result.stderr
        return result.stdout

    sent = [*position(0), *name()]
    mixer.configure("archive: {}").start().deliver(*map(str.encode, sent))
    wait_for(lambda: mixer.row("archive", ["services"])["total"] == 2)
    while_running = by_config()
    assert untagged(while_running) == sent
    mixer.process.kill()
    mixer.process.wait()
    copy = shutil.copytree(tmp_path / "state", tmp_path / "a copy?")
    assert by_config() == printed(copy) == printed(copy / "archive") == while_running


def test_mix_takes_the_nmea_with_its_times_and_removes_the_same_copies(state):
    result = aismixer("mix", "-", "--format", "json", input=printed(state, "--all-copies"))
    assert [(each["time"], each["nmea"]) for each in objects(result.stdout)] == [
        (f"{datetime.fromtimestamp(NOON + seconds, UTC):%Y-%m-%dT%H:%M:%SZ}", sentences)
        for seconds, _, sentences in ONCE
    ]


def test_replay_takes_the_nmea(state, sink):
    out, nmea = sink(), printed(state)
    result = aismixer("replay", "-", "--to", f"127.0.0.1:{out.port}", "--speed=1e5", input=nmea)
    assert result.returncode == 0, result.stderr
    lines = nmea.splitlines()
    assert [line.decode().strip() for line in out.wait(len(lines))] == lines


def test_traffic_replayed_over_a_restart_exports_to_the_same_messages(mixer, tmp_path):
    own_ship = [sentence(position(0, 211999999)[0][7:-3], "AIVDO").decode()]
    messages = [own_ship]
    for number in range(30):
        messages += [position(number, JANE), name("AB"[number % 2], number % 10, MARY + number)]
    copies = [position(number, JANE, "B") for number in range(5)]

    mixer.configure("archive: {}")
    for half in (messages[:30] + copies, messages[30:]):
        mixer.start()
        capture = "".join(f"{text}\r\n" for sentences in half for text in sentences)
        aismixer("replay", "-", "--to", f"127.0.0.1:{mixer.port}", input=capture, check=True)
        assert mixer.process.stop() == 0

    def given(*words):
        return [sentences for _, _, sentences in exported(tmp_path / "state", *words)]

    assert given("--all-copies") == messages[:30] + copies + messages[30:]
    assert given() == messages
