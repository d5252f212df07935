"""The history that a running mixer keeps, and `aismixerctl history`."""

import asyncio
import json
import sys
import threading

import pytest

from aismixer.cli import ctl, history_view
from aismixer.control.client import MAX_RESPONSE
from aismixer.control.protocol import line
from aismixer.health.condition import InputStatus
from aismixer.health.history import HOUR, Availability, History, HourlyCount
from aismixer.nmea.status_sentence import encode_status
from aismixer.operations import NoHistory
from aismixer.runtime import history_keeper, recorder
from aismixer.storage.history_file import FILE_NAME, HistoryFile
from aismixer.storage.store import Store
from aismixer.system import time_sync
from tests.support.ais import numbered
from tests.support.clock import UNIX_START, run_in_fake_time, until
from tests.support.mixer import forwarders
from tests.support.net import free_port
from tests.support.udpsec import hub_config

ARCHIVE = "archive: {}\n"
DAY = 24 * HOUR


@pytest.fixture(autouse=True)
def synchronised(monkeypatch):
    """Whether the kernel calls the clock right, for mixers in this process."""
    flag = threading.Event()
    flag.set()
    monkeypatch.setattr(time_sync, "is_synchronised", flag.is_set)
    return flag


@pytest.fixture
def run(mixer, capsys, monkeypatch):
    """Gives the exit status, stdout and stderr of `aismixerctl` on a terminal."""

    def call(*words):
        monkeypatch.setenv("NO_COLOR", "1")
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        return ctl.main(["--socket", str(mixer.socket), *words]), *capsys.readouterr()

    return call


def messages_of(mixer, name):
    return sum(
        hour["messages"] for hour in mixer.ask("mixer.history", name=name)["result"]["hours"]
    )


def test_no_message_is_missed_at_a_start_a_reload_or_a_stop(mixer, sink):
    first, second = sink(), sink()
    mixer.configure(ARCHIVE + forwarders(a=first)).start().deliver(*map(numbered, range(3)))
    mixer.reload(ARCHIVE + forwarders(b=second))
    mixer.deliver(*map(numbered, range(3, 8)))
    mixer.reload(ARCHIVE + forwarders(renamed=second))
    mixer.send(*map(numbered, range(8, 15)))
    assert mixer.process.stop() == 0
    mixer.start()
    names = ["udp:roof", "udp:a", "udp:b", "udp:renamed", "archive"]
    assert [messages_of(mixer, name) for name in names] == [15, 3, 5, 7, 15]


def test_only_what_comes_while_the_archive_is_on_is_counted(mixer):
    mixer.configure().start().deliver(numbered(1))
    mixer.reload(ARCHIVE)
    mixer.deliver(numbered(2), numbered(3))
    mixer.reload()
    mixer.deliver(numbered(4))
    mixer.reload(ARCHIVE)
    assert messages_of(mixer, "udp:roof") == 2


def test_an_outage_that_is_under_way_at_a_kill_stays_unfinished(mixer, run):
    mixer.configure(
        f"{ARCHIVE}forwarders: [{{id: a, type: tcp, host: 127.0.0.1, port: {free_port()}}}]"
    )
    mixer.start().wait("tcp:a", state="down")
    (before,) = mixer.ask("mixer.history")["result"]["outages"]
    mixer.process.kill()
    mixer.process.wait()
    (after,) = mixer.configure(ARCHIVE).start().ask("mixer.history")["result"]["outages"]
    assert (after["began"], after["code"]) == (before["began"], "cannot_connect")
    assert not after["is_over"]
    assert "at least" in run("history")[1]


def test_an_outage_reaches_the_disk_unasked_within_twenty_seconds(mixer, clock, tmp_path):
    async def scenario():
        async with mixer.in_process(clock).running() as service:
            await until(lambda: not service.report().ok, every=0.5)
            await asyncio.sleep(21)
            return HistoryFile(tmp_path / "state").read(clock.time()).outages

    mixer.configure(ARCHIVE, listen="listen_ip: 127.0.0.1, expect_within: 10")
    assert [outage.code for outage in run_in_fake_time(scenario(), clock)] == ["silent_too_long"]


def test_availability_spans_restarts_and_leaves_out_the_time_between(mixer, clock):
    async def a_hundred_seconds(is_heard):
        async with mixer.in_process(clock).running() as service:
            for number in range(20):
                mixer.send(*[numbered(number)] * is_heard)
                await asyncio.sleep(5)
            return await service.history("udp:roof")

    mixer.configure(ARCHIVE, listen="listen_ip: 127.0.0.1, expect_within: 10")
    for is_heard, pause in (False, 40), (False, 20), (False, 3), (True, 0):
        history = run_in_fake_time(a_hundred_seconds(is_heard), clock)
        clock.advance(pause * DAY)
    (roof,) = history.availability
    assert (roof.day, roof.week, roof.month) == pytest.approx((1, 1 / 2, 1 / 3), abs=0.02)
    assert [outage.code for outage in history.outages] == ["silent_too_long"] * 3


def test_a_station_that_never_connects_was_never_available(write, clock, mixer):
    async def scenario():
        async with mixer.in_process(clock).running() as service:
            await asyncio.sleep(100)
            return await service.history("udpsec:pier_4")

    mixer.path = hub_config(write, free_port(), free_port(), ARCHIVE)
    history = run_in_fake_time(scenario(), clock)
    assert history.availability[0].day == pytest.approx(0, abs=0.01)
    assert [(o.role, o.code) for o in history.outages] == [("station", "station_not_connected")]


@pytest.mark.parametrize("error", [-UNIX_START, -3 * DAY, 400 * DAY])
def test_the_history_is_put_right_when_the_clock_is_set(mixer, clock, synchronised, error):
    async def scenario():
        async with mixer.in_process(clock).running() as service:
            mixer.send(numbered(1))
            await asyncio.sleep(100)
            assert [doubt.code for doubt in (await service.history(None)).clock] == ["uncertain"]
            clock.unix_offset -= error
            synchronised.set()
            await asyncio.sleep(10)
            return await service.history("udp:roof")

    synchronised.clear()
    clock.unix_offset += error
    mixer.configure(ARCHIVE, listen="listen_ip: 127.0.0.1, expect_within: 10")
    history = run_in_fake_time(scenario(), clock)
    assert [(hour.hour, hour.messages) for hour in history.hours] == [(UNIX_START, 1)]
    assert [outage.began - UNIX_START for outage in history.outages] == [pytest.approx(0, abs=2)]
    assert history.availability[0].month == pytest.approx(0, abs=0.02)
    assert history.clock == []


def test_a_run_whose_clock_was_never_set_is_pointed_out_later(mixer, clock, synchronised):
    async def scenario():
        async with mixer.in_process(clock).running() as service:
            await asyncio.sleep(10)
            return await service.history("udp:roof")

    mixer.configure(ARCHIVE)
    synchronised.clear()
    run_in_fake_time(scenario(), clock)
    synchronised.set()
    first = next(history_view.history(run_in_fake_time(scenario(), clock)))
    assert first.startswith("NOTE   2027-01-15 08:00:00 to 2027-01-15 08:00:10 UTC: the clock was")


def test_a_query_that_hangs_is_given_up_and_delays_no_reception(mixer, clock, monkeypatch):
    async def scenario():
        async with mixer.configure(ARCHIVE).in_process(clock).running() as service:
            asking = asyncio.create_task(service.history(None))
            await until(is_reading.is_set)
            mixer.send(numbered(1))
            await until(lambda: service.report().services[0].total == 1)
            clock.advance(recorder.ANSWER_TIME)
            with pytest.raises(NoHistory, match="too slow"):
                await asking
            may_go_on.set()

    def hang(*_):
        is_reading.set()
        may_go_on.wait()
        return History([], [], [])

    is_reading, may_go_on = threading.Event(), threading.Event()
    monkeypatch.setattr(Store, "read_history", hang)
    monkeypatch.setattr(recorder, "WRITE_INTERVAL", 0.05)
    run_in_fake_time(scenario(), clock)


def test_a_damaged_history_is_set_aside_and_what_was_unsaved_starts_a_new_one(mixer, write):
    damaged = write(b"not a database", f"state/{FILE_NAME}")
    mixer.configure(ARCHIVE).start().deliver(numbered(1))
    assert mixer.ask("mixer.history")["ok"]
    assert messages_of(mixer, "udp:roof") == 1
    assert [path.read_bytes() for path in damaged.parent.glob("*.damaged")] == [b"not a database"]


def test_the_answer_has_a_bounded_size_and_feeders_give_way(mixer, clock, tmp_path):
    async def scenario():
        async with mixer.configure(ARCHIVE).in_process(clock).running() as service:
            return await service.history(None)

    names = [f"{number:0>64}" for number in range(12_000)]
    counts = [
        HourlyCount(role, name, int(UNIX_START), watched=1)
        for role in ("feeder", "station")
        for name in names
    ]
    (tmp_path / "state").mkdir()
    HistoryFile(tmp_path / "state").add(counts, [], UNIX_START)
    history = run_in_fake_time(scenario(), clock)
    assert len(history.availability) == history_keeper.MAX_NAMES
    assert [each.name for each in history.availability if each.role == "station"] == names
    assert len(line("id", result=history)) < MAX_RESPONSE // 10


def test_aismixerctl_shows_tables_or_json_and_names_stay_text(mixer, run, sink):
    mixer.configure(ARCHIVE + forwarders(a=sink())).start()
    name = "x'; DROP TABLE hours; --<b>"
    report = encode_status(InputStatus(name, "down", "unplugged"))
    mixer.deliver(numbered(1), numbered(2), report)

    status, everything, _ = run("history")
    rows = {row.split()[0]: row.split()[1:] for row in everything.splitlines() if row}
    assert (status, rows["udp:roof"]) == (0, ["input", "100.00%", "100.00%", "100.00%"])
    assert f"feeder:{name}" in everything
    assert "unplugged" in everything
    assert "HOUR" not in everything
    assert max(map(len, everything.splitlines())) <= 80

    hours = run("history", "udp:a")[1].partition("HOUR (UTC)")[2].splitlines()[1:]
    assert sum(int(hour.split()[-2]) for hour in hours) == 2
    result = json.loads(run("history", f"feeder:{name}", "--json")[1])["result"]
    assert [outage["name"] for outage in result["outages"]] == [f"feeder:{name}"]
    assert "such as udp:roof" in run("history", "roof")[1]
    assert "archive" in run("stats")[1].partition("SERVICE")[2]


def test_aismixerctl_says_how_to_turn_the_history_on(mixer, run):
    mixer.configure().start()
    status, _, complaint = run("history")
    assert (status, "archive: {}" in complaint) == (3, True)
    for name in 5, None, ["a"], "\ud800", "a\n":
        assert mixer.ask("mixer.history", name=name)["error"]["code"] == "invalid_request"


def test_the_table_escapes_names_and_never_rounds_up_to_a_whole():
    found = History([Availability("feeder", "\x1b[2J", 0.99999, 0.29, None)], [], [])
    row = list(history_view.history(found))[1]
    assert row.split() == [r"\x1b[2J", "feeder", "99.99%", "29.00%", "-"]
