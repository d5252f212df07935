"""A hub's archive has each of a station's messages once, whatever happens to either end."""

import asyncio
import shutil
from types import SimpleNamespace

import pytest

from aismixer.egress import uplink_spooler
from aismixer.runtime import recorder, write_queue
from aismixer.runtime.write_queue import WriteQueue
from aismixer.storage import archive_file
from aismixer.storage.archive_writer import ArchiveWriter, Relayed
from aismixer.uplink.spans import Span
from tests.support.uplink import in_network, soon

RECORDING = {"archive": {}}


@pytest.fixture(autouse=True)
def prompt_close(monkeypatch):
    """A killed node lets go of its files at once, as a process does."""

    def thread(target, daemon):
        return SimpleNamespace(start=target)

    for module in recorder, uplink_spooler:
        monkeypatch.setattr(module, "threading", SimpleNamespace(Thread=thread))


async def recorded_and_not_acknowledged(hub, station, numbers):
    """Hear these, and return in the moment between the hub's write and its acknowledgement."""
    await station.hear(numbers)
    archive = hub.service.pipeline.recorder
    while not archive.queued():
        await asyncio.sleep(0.01)
    archive.make_safe()
    while archive.queued():
        await asyncio.sleep(0)
    assert station.link.queued == len(numbers)


@in_network
async def test_a_hub_that_is_killed_before_or_after_its_write(network):
    hub, station = await network.pair(RECORDING)
    await recorded_and_not_acknowledged(hub, station, range(5))
    await hub.kill()
    assert hub.archived() == list(range(5))
    await hub.start()
    await station.drained()
    assert hub.all.numbers == list(range(5))

    await station.hear(range(5, 10))
    await soon(hub.service.pipeline.recorder.queued)
    await hub.kill()
    await hub.start()
    await station.drained()
    assert hub.archived() == list(range(10))


@pytest.mark.parametrize("way_out", ["the disk heals", "a kill", "another folder", "the same one"])
@in_network
async def test_nothing_is_acknowledged_while_the_disk_is_full(network, monkeypatch, way_out):
    hub, station = await network.pair(RECORDING)
    with monkeypatch.context() as patch:
        await station.hear(range(5))
        await soon(hub.service.pipeline.recorder.queued)
        patch.setattr(ArchiveWriter, "_has_room", lambda _: False)
        await station.hear(range(5, 30), every=1)
        assert (station.link.queued, hub.archived()) == (30, [])
        await hub.live.has(range(30))
        if way_out == "a kill":
            await hub.kill()
            await hub.start()
        elif way_out != "the disk heals":
            if way_out == "another folder":
                (hub.folder / "state").rename(hub.folder / "old")
            (hub.folder / "link").symlink_to("state")
            (hub.folder / "state").mkdir(exist_ok=True)
            await hub.reload(state_dir="link")
        await asyncio.sleep(10)
        assert station.link.queued == 30
    await station.drained()
    assert hub.archived() == list(range(30))


@in_network
async def test_a_successor_does_not_repeat_a_commit_that_seemed_to_fail(network, monkeypatch):
    def append(*args, real=archive_file.OpenFile.append):
        real(*args)
        if hub.service.pipeline.recorder is not before:
            patch.undo()  # This was the last write of the recorder that is leaving.
        raise OSError("the disk has failed")

    hub, station = await network.pair(RECORDING)
    before = hub.service.pipeline.recorder
    (hub.folder / "link").symlink_to("state")
    with monkeypatch.context() as patch:
        patch.setattr(archive_file.OpenFile, "append", append)
        await station.hear(range(5))
        await asyncio.sleep(20)
        await hub.reload(state_dir="link")
        await station.drained()
    assert hub.archived() == list(range(5))


@in_network
async def test_reloads_that_remove_and_add_the_archive(network):
    hub, station = await network.pair(RECORDING)
    await station.hear(range(5))
    await soon(hub.service.pipeline.recorder.queued)
    del hub.config["archive"]
    await hub.reload()
    await station.hear(range(5, 10))
    await station.drained()
    await hub.reload(**RECORDING)
    await station.hear(range(10, 15))
    await station.drained()
    assert hub.archived() == [*range(5), *range(10, 15)]
    await hub.live.has(range(15))


@in_network
async def test_a_station_that_is_restored_from_a_backup_repeats_nothing(network):
    hub = network.hub(**RECORDING)
    station = await network.station(hub).start()
    await station.hear(range(5))
    await station.stop()
    backup = shutil.copytree(station.folder / "state", network.folder / "backup")
    await hub.start()
    for numbers in range(5, 10), range(10, 15):
        await station.start()
        await station.hear(numbers)
        await station.drained()
        await station.stop()
        await hub.stop()
        await hub.start()
        shutil.copytree(backup, station.folder / "state", dirs_exist_ok=True)
    assert hub.archived() == hub.all.numbers == list(range(15))


@in_network
async def test_a_middle_hub_that_is_killed_between_its_archive_and_its_spool(network, monkeypatch):
    top = network.hub("top", knows=["middle"], **RECORDING)
    middle = network.hub("middle", **RECORDING).link_to(top)
    with monkeypatch.context() as patch:
        patch.setattr(uplink_spooler, "WRITE_INTERVAL", 600)
        await middle.start()
        station = await (await network.station(middle).start()).connected()
        await recorded_and_not_acknowledged(middle, station, range(5))
        await middle.kill()
    await top.start()
    await middle.start()
    await station.drained()
    await middle.drained()
    assert top.archived() == middle.archived() == list(range(5))


def test_batches_with_nothing_to_record_still_fill_the_queue(monkeypatch):
    monkeypatch.setattr(write_queue, "MAX_ROWS", 4)
    waiting = WriteQueue()
    for number in range(4):
        waiting.add(Relayed(number, [], [], ("north", Span(1, number, number + 1))))
    assert (waiting.fullness, waiting.since) == (1, 0)
