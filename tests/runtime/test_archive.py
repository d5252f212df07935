"""What a running mixer records, and what a bad disk costs it."""

import asyncio
import logging
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from aismixer.config.load import load
from aismixer.core.engine import Sender
from aismixer.health.drops import Drop
from aismixer.operations import NoHistory
from aismixer.runtime import components, recorder, write_queue
from aismixer.runtime.service import Service
from aismixer.storage.archive_reader import ArchiveReader, Query
from aismixer.storage.store import Store
from tests.support.ais import number_of, numbered, other_nmea, sentence
from tests.support.clock import run_in_fake_time, until
from tests.support.mixer import MixerProcess, forwarders
from tests.support.net import PATIENCE, Sink, free_port, udp_socket, wait_for
from tests.support.process import aismixer, environment
from tests.support.udpsec import hub_config, station_config

ARCHIVE = "archive: {}\n"


def rows_in(state_dir):
    """Each reception's time, sender and text."""
    if not (state_dir / "archive").exists():
        return []
    reader = ArchiveReader(state_dir / "archive", Query())
    rows = [(when, sender, text) for when, _, sender, text, _ in reader]
    assert reader.problems == {}
    return rows


def numbers_in(state_dir):
    return [number_of(text.encode()) for _, _, text in rows_in(state_dir)]


def archive_row(service):
    return next(row for row in service.report().services if row.kind == "archive")


async def hear(mixer, service, numbers):
    """Send numbered messages to a mixer on this event loop, and wait until it has taken them."""
    meter = service.components.inputs[0].meter
    for number in numbers:
        before = meter.total
        mixer.send(numbered(number))
        await until(lambda: meter.total > before)  # noqa: B023


def test_every_reception_is_recorded_whatever_becomes_of_it(mixer, sink, tmp_path):
    out = sink()
    mixer.configure(f"""
        archive: {{}}
        forwarders: [{{id: a, host: 127.0.0.1, port: {out.port}, filter: {{exclude_types: [5]}}}}]
    """).start()
    parts = [sentence(f"2,1,3,B,5{'0' * 55},0"), sentence(f"2,2,3,B,{'0' * 15},2")]
    gps = other_nmea("GPGLL,5400.00,N,01000.00,E")
    before = time.time()
    mixer.deliver(numbered(1), numbered(1), b"\\s:x,c:1*00\\" + numbered(2), *parts, gps, b"noise")
    routing = {
        "zones": {"other": {"include": ["udp:other"]}},
        "routes": [{"name": "out", "from_zone": "other", "to": ["udp:a"]}],
    }
    assert mixer.ask("routing.replace", routing=routing)["ok"]
    mixer.deliver(numbered(3))
    after = time.time()
    assert mixer.process.stop() == 0

    times, senders, texts = zip(*rows_in(tmp_path / "state"), strict=True)
    one, two, three = (numbered(n).decode().strip() for n in (1, 2, 3))
    assert texts == (one, one, two, b"\n".join(parts).decode(), three)
    assert set(senders) == {Sender("udp:roof", None)}
    assert 1000 * before - 2 <= times[0] <= times[-1] <= 1000 * after + 2
    assert [number_of(line) for line in out.wait(2)] == [1, 2]


def test_a_hub_records_and_counts_what_each_station_sent(write, start, sink, sender, tmp_path):
    out, port, feed = sink(), free_port(), free_port()
    control = "control: {unix: {enabled: true, socket_path: c}}\n"
    config = hub_config(write, port, out.port, ARCHIVE + control)
    hub = start("run", "--config", config)
    link = f"host: 127.0.0.1, port: {port}, station_id: pier_4, remote_public_key: keys/hub.pem"
    inputs = f"udp_inputs: [{{listen_ip: 127.0.0.1, listen_port: {feed}}}]"
    station = station_config(write, f"{inputs}\nforwarders: [{{type: udpsec, {link}}}]")
    start("run", "--config", station)
    sender().sendto(numbered(1), ("127.0.0.1", feed))
    out.wait(1)
    assert hub.stop() == 0
    senders = [row[1] for row in rows_in(tmp_path / "hub/state")]
    assert senders == [Sender("udpsec:pier_4", "pier_4")]

    start("run", "--config", config)
    client = MixerProcess(write, start, sender)
    client.socket = tmp_path / "hub/c"
    hours = client.ask("mixer.history", name="udpsec:pier_4")["result"]["hours"]
    assert ({h["role"] for h in hours}, sum(h["messages"] for h in hours)) == ({"station"}, 1)


def test_a_reception_is_on_disk_within_five_seconds_with_its_time(mixer, clock, tmp_path):
    async def scenario():
        async with mixer.configure(ARCHIVE).in_process(clock).running() as service:
            for number in range(4):
                await asyncio.sleep(1.2345)
                sent = clock.time()
                await hear(mixer, service, [number])
                heard = clock.time()
                await asyncio.sleep(5)
                when, _, text = rows_in(tmp_path / "state")[-1]
                assert number_of(text.encode()) == number
                assert 1000 * sent - 1 <= when <= 1000 * heard + 1

    run_in_fake_time(scenario(), clock)


def test_what_counts_as_recorded_survives_a_kill_and_the_next_run_adds_to_it(mixer, tmp_path):
    mixer.configure(ARCHIVE).start().deliver(*map(numbered, range(50)))
    wait_for(lambda: mixer.row("archive", ["services"])["total"] == 50)
    mixer.process.kill()
    mixer.process.wait()
    assert numbers_in(tmp_path / "state") == list(range(50))
    mixer.start().send(numbered(50))
    assert mixer.process.stop() == 0
    assert numbers_in(tmp_path / "state") == list(range(51))


def test_a_stop_writes_more_than_fits_one_write(mixer, clock, tmp_path, monkeypatch):
    async def scenario():
        async with mixer.configure(f"{ARCHIVE}state_dir: a/b").in_process(clock).running() as run:
            await until(lambda: archive_row(run).code == "disk_missing")
            await hear(mixer, run, range(10))
            (tmp_path / "a").mkdir()

    monkeypatch.setattr(recorder, "WRITE_ROWS", 3)
    run_in_fake_time(scenario(), clock)
    assert numbers_in(tmp_path / "a/b") == list(range(10))


def test_without_an_archive_nothing_is_imported_or_made_for_one(mixer, tmp_path):
    mixer.configure().start(PYTHONPROFILEIMPORTTIME="1").deliver(numbered(1))
    error = mixer.ask("mixer.history")["error"]
    assert (error["code"], "archive: {}" in error["message"]) == ("no_history", True)
    assert mixer.process.stop() == 0
    assert "aismixer.runtime.pipeline" in mixer.process.log
    assert "sqlite" not in mixer.process.log
    assert "aismixer.storage" not in mixer.process.log
    assert not (tmp_path / "state").exists()


def test_reloads_add_change_move_and_remove_the_archive_and_lose_nothing(mixer, tmp_path):
    (tmp_path / "link").symlink_to("state")
    mixer.configure().start().deliver(numbered(0))
    for number, config in enumerate(
        [
            ARCHIVE,
            "archive: {keep: 1d, max_size: 5MB}",
            f"{ARCHIVE}state_dir: link",
            f"{ARCHIVE}state_dir: other",
            ARCHIVE,
            "",
            ARCHIVE,
            "",
        ],
        1,
    ):
        mixer.reload(config)
        wait_for(lambda: mixer.row("archive", ["services"]).get("state") != "starting")
        assert mixer.stats()["ok"]
        mixer.deliver(numbered(number))
    assert numbers_in(tmp_path / "state") == [1, 2, 3, 5, 7]
    assert numbers_in(tmp_path / "other") == [4]
    assert "the archive is down" not in mixer.process.log


def test_a_reload_puts_new_limits_in_force(mixer, clock, tmp_path):
    async def scenario():
        async with mixer.configure(ARCHIVE).in_process(clock).running() as service:
            await hear(mixer, service, [1])
            await asyncio.sleep(60)
            assert numbers_in(tmp_path / "state") == [1]
            mixer.configure("archive: {keep: 30s}")
            await service.reload()
            await asyncio.sleep(10)
            await hear(mixer, service, [2])

    run_in_fake_time(scenario(), clock)
    assert numbers_in(tmp_path / "state") == [2]


def test_a_new_state_dir_gets_what_the_old_one_could_not_take(mixer, tmp_path):
    mixer.configure(f"{ARCHIVE}state_dir: unmounted/state").start().deliver(numbered(1))
    mixer.reload(ARCHIVE)
    mixer.deliver(numbered(2))
    hours = mixer.ask("mixer.history", name="udp:roof")["result"]["hours"]
    assert sum(hour["messages"] for hour in hours) == 2
    assert mixer.process.stop() == 0
    assert numbers_in(tmp_path / "state") == [1, 2]
    assert "unwritten" not in mixer.process.log


def test_a_second_mixer_says_so_relays_and_takes_over(mixer, write, start, sender, sink, tmp_path):
    mixer.configure(ARCHIVE).start().deliver(numbered(1))
    assert mixer.ask("mixer.history")["ok"]
    out = sink()
    second = MixerProcess(lambda text: write(text, "second/config.yaml"), start, sender)
    second.configure(f"{ARCHIVE}state_dir: {tmp_path}/state\n{forwarders(a=out)}").start()
    second.deliver(numbered(2))
    assert len(out.wait(1)) == 1
    said = f"another aismixer is using {tmp_path}/state"
    second.process.wait_for_log(f"the archive is down: {said}")
    assert second.row("archive", ["services"])["code"] == "state_dir_in_use"
    assert said in second.ask("mixer.history")["error"]["message"]
    assert mixer.stats()["ok"]
    assert (mixer.process.stop(), second.process.stop()) == (0, 0)
    assert numbers_in(tmp_path / "state") == [1, 2]


def test_a_long_fault_is_logged_once_and_costs_only_what_had_no_room(
    mixer, clock, tmp_path, monkeypatch, caplog
):
    async def scenario():
        async with mixer.configure(f"{ARCHIVE}state_dir: a/b").in_process(clock).running() as run:
            await hear(mixer, run, range(8))
            await asyncio.sleep(300)
            assert run.report().verdict == "fault"
            assert "5 receptions waiting in memory, and 3 lost" in run.report().summary
            assert archive_row(run).drops == {Drop.NOT_RECORDED: 3}
            (tmp_path / "a").mkdir()
            await until(lambda: run.report().verdict == "ok", every=1)
            await hear(mixer, run, [8])
            return await run.history("archive")

    monkeypatch.setattr(write_queue, "MAX_ROWS", 5)
    caplog.set_level(logging.INFO)
    (outage,) = run_in_fake_time(scenario(), clock).outages
    assert (outage.code, outage.is_over) == ("disk_missing", True)
    assert outage.cause == f"{tmp_path}/a/b is not there"
    assert outage.ended - outage.began == pytest.approx(300, abs=10)
    assert numbers_in(tmp_path / "a/b") == [0, 1, 2, 3, 4, 8]
    lines = [line for line in caplog.messages if "archive" in line]
    assert [line.split()[3] for line in lines] == ["down:", "back"]


def test_every_view_shows_an_archive_that_is_down(mixer, sink):
    pytest.importorskip("aiohttp")

    def get(path):
        try:
            response = build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}")
        except HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    port = free_port()
    http = f"http: {{listen_ip: 127.0.0.1, listen_port: {port}}}\n"
    mixer.configure(f"{ARCHIVE}state_dir: a/b\n{http}{forwarders(a=sink())}").start()
    mixer.deliver(numbered(1))
    mixer.process.wait_for_log("the archive is down")
    status, line = get("/healthz")
    assert status == 503
    assert line.startswith("the archive is down: ")
    assert line.endswith("0 lost so far; this does not affect relaying\n")
    metrics = get("/metrics")[1].splitlines()
    assert 'aismixer_service_up{service="archive"} 0.0' in metrics
    assert 'aismixer_service_queued{service="archive"} 1.0' in metrics
    assert 'aismixer_service_recorded_total{service="archive"} 0.0' in metrics
    doctor = aismixer("doctor", "--config", mixer.path)
    assert doctor.returncode == 1
    assert "archive is down" in doctor.stdout
    assert "mount its disk" in doctor.stdout


@pytest.fixture
def hung_disk(tmp_path):
    """Opening a named pipe blocks, as a dead disk does. Calling this ends the hang."""
    lock = tmp_path / "state/lock"
    lock.parent.mkdir()
    os.mkfifo(lock)
    readers = []
    yield lambda: readers.append(os.open(lock, os.O_RDONLY | os.O_NONBLOCK))
    for reader in readers:
        os.close(reader)


def test_a_hung_disk_holds_up_neither_the_relay_nor_a_stop(mixer, sink, hung_disk):
    out = sink()
    mixer.configure(ARCHIVE + forwarders(a=out)).start().deliver(*map(numbered, range(30)))
    assert len(out.wait(30)) == 30
    assert mixer.process.stop() == 0
    assert "the archive closes with 30 receptions unwritten" in mixer.process.log


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(recorder, "WRITE_INTERVAL", 0.05)
    monkeypatch.setattr(recorder, "SLOW_AFTER", 0.2)


def test_a_hung_disk_shows_and_heals(mixer, hung_disk, impatient, tmp_path):
    async def scenario():
        async with mixer.configure(ARCHIVE).in_process(time).running() as service:
            await hear(mixer, service, [1, 2])
            await until(lambda: archive_row(service).code == "disk_slow")
            with pytest.raises(NoHistory, match="too slow, or hangs"):
                await service.history(None)
            hung_disk()
            await until(lambda: service.report().verdict == "ok" and archive_row(service).total)
            assert numbers_in(tmp_path / "state") == [1, 2]

    asyncio.run(scenario())


def test_a_reload_gets_away_from_a_hung_disk(mixer, hung_disk, tmp_path, monkeypatch):
    async def scenario():
        async with mixer.configure(ARCHIVE).in_process(time).running() as service:
            await hear(mixer, service, [1])
            mixer.configure(f"{ARCHIVE}state_dir: other")
            with monkeypatch.context() as briefly:
                briefly.setattr(components, "FINISH_TIME", 0.1)
                await service.reload()
            await hear(mixer, service, [2])

    asyncio.run(scenario())
    assert numbers_in(tmp_path / "other") == [1, 2]


def test_a_disk_that_is_always_slow_is_one_outage(mixer, clock, monkeypatch):
    async def scenario():
        async with mixer.configure(ARCHIVE).in_process(clock).running() as service:
            await until(lambda: len(writes) > 6, within=600)
            await until(lambda: archive_row(service).state == "idle")
            return await service.history("archive")

    def write(store, *arguments, real=Store.write):
        writes.append(arguments)
        if len(writes) < 6:
            clock.advance(recorder.SLOW_AFTER + 1)
        return real(store, *arguments)

    writes = []
    monkeypatch.setattr(Store, "write", write)
    monkeypatch.setattr(recorder, "WRITE_INTERVAL", 0.5)
    (outage,) = run_in_fake_time(scenario(), clock).outages
    assert (outage.code, outage.is_over) == ("disk_slow", True)


@pytest.mark.parametrize("code", ["disk_full", "disk_read_only", "disk_missing"])
def test_a_real_disk_that_fails_costs_nothing_once_it_is_back(tmp_path, code):
    apart = ["unshare", "--map-root-user", "--mount"]
    trial = [*apart, "mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run(trial).returncode:
        pytest.skip("cannot make a mount namespace")
    call = f"from {__name__} import on_a_failing_disk as call; call({str(tmp_path)!r}, {code!r})"
    result = subprocess.run(
        [*apart, sys.executable, "-c", call],
        env=environment(),
        capture_output=True,
        text=True,
        timeout=4 * PATIENCE,
    )
    assert result.returncode == 0, result.stderr


def on_a_failing_disk(folder, code):
    """This runs in a mount namespace of its own."""

    def shell(words):
        # A write that is under way would keep a mount busy, or meet one that is half made.
        for thread in set(threading.enumerate()) - lasting_threads:
            thread.join()
        subprocess.run(words, shell=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    def write(text):
        config.write_text(text)
        return config

    async def scenario():
        async with Service(load(config), time).running() as service:
            await hear(mixer, service, [0])
            await until(lambda: archive_row(service).total == 1)
            shell(fail)
            # The history may meet the fault first, and shows the same code without being down.
            await until(lambda: (row := archive_row(service)).state == "down" and row.code == code)
            await hear(mixer, service, [1, 2])
            assert len(out.wait(3)) == 3
            assert service.report().verdict == "fault"
            assert "2 receptions waiting" in service.report().summary
            shell(repair)
            await until(lambda: service.report().verdict == "ok")
            return await service.history("udp:roof")

    fail, repair = {
        "disk_full": ("cat /dev/zero > disk/other 2> /dev/null || true", "rm disk/other"),
        # A mount with open files cannot become read-only, so a read-only disk takes its place.
        "disk_read_only": (
            "mount -t tmpfs x disk && mkdir disk/ais && mount -o remount,bind,ro disk",
            "umount disk",
        ),
        "disk_missing": ("umount --lazy disk", "mount --bind device disk"),
    }[code]
    out, lasting_threads = Sink(), set(threading.enumerate())
    shell("mkdir device disk && mount -t tmpfs -o size=24m x device && mkdir device/ais")
    shell("mount --bind device disk")
    config, recorder.WRITE_INTERVAL = Path(folder, "config.yaml"), 0.05
    mixer = MixerProcess(write, None, udp_socket)
    mixer.configure(f"{ARCHIVE}state_dir: disk/ais/state\n{forwarders(a=out)}")
    history = asyncio.run(scenario())
    assert numbers_in(Path(folder, "disk/ais/state")) == [0, 1, 2]
    assert sum(hour.messages for hour in history.hours) == 3
