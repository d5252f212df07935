"""The archive's receipts agree with its receptions, whatever happens to the hub."""

import os
import random
import signal
import time

import pytest

from aismixer.storage import archive_file, receipts
from aismixer.storage.archive_writer import Limits, Relayed
from aismixer.storage.faults import StorageFault
from aismixer.storage.store import Store
from aismixer.uplink.spans import Span
from tests.storage.support import DAY, execute, exit_code, fork, reception

pytestmark = pytest.mark.usefixtures("small_segments")


def relayed(mixer, first, end, station="north", stream=1, ago=0, is_empty=False):
    receptions = [] if is_empty else [reception(number) for number in range(first, end)]
    times = [mixer.uptime - ago] * len(receptions)
    return Relayed(mixer.uptime, receptions, times, (station, Span(stream, first, end)))


def deliver(mixer, *span, **options):
    mixer.wait(4)
    mixer.store.write([relayed(mixer, *span, **options)], mixer.clock, mixer.limits)


def known(mixer):
    """What a hub that starts now finds."""
    mixer.restart()
    assert mixer.store.receipts is None
    mixer.idle()
    return {name: list(spans) for name, spans in mixer.store.receipts.items()}


def test_receipts_are_kept_by_station_and_stream_and_join_up(mixer):
    for span in (0, 5), (20, 30), (5, 10), (0, 3, "south"), (0, 4, "north", 2):
        deliver(mixer, *span)
    assert known(mixer) == {"south": [(1, 0, 3)], "north": [(1, 0, 10), (1, 20, 30), (2, 0, 4)]}


def test_they_go_on_to_each_new_file_even_with_no_uplink_traffic(mixer):
    deliver(mixer, 0, 5)
    mixer.reboot()
    mixer.fill_files(2)
    for path in mixer.files[:-1]:
        path.unlink()
    assert known(mixer) == {"north": [(1, 0, 5)]}


def test_a_new_file_that_was_never_written_to_hides_none(mixer):
    deliver(mixer, 0, 5)
    mixer.restart()
    info = archive_file.read_info(mixer.files[0])
    archive_file.create_file(mixer.folder, info.timebase, info.last_write)
    assert known(mixer) == {"north": [(1, 0, 5)]}


def test_those_of_a_damaged_file_go_with_it(mixer):
    deliver(mixer, 0, 5)
    mixer.reboot()
    deliver(mixer, 5, 9)
    mixer.restart()
    mixer.files[-1].write_bytes(b"damage")
    assert known(mixer) == {"north": [(1, 0, 5)]}


def test_a_span_that_cannot_be_right_is_not_believed(mixer):
    deliver(mixer, 0, 5)
    mixer.restart()
    execute(mixer.files[0], "UPDATE receipts SET end = 1 << 50")
    assert known(mixer) == {}


def test_they_last_as_long_as_their_receptions_and_do_not_pile_up(mixer):
    mixer.limits = Limits(keep=10 * DAY, max_size=10**9)
    for day in range(40):
        deliver(mixer, day, day + 1, stream=day)
        mixer.idle(DAY)
        streams = [span.stream for span in known(mixer)["north"]]
        assert set(mixer.numbers()) <= set(streams)
        assert streams == list(range(streams[0], day + 1))
    assert len(streams) <= 13


def test_the_stations_that_were_heard_last_are_kept(mixer, monkeypatch):
    monkeypatch.setattr(receipts, "MAX_STATIONS", 2)
    for number, name in enumerate(["c", "a", "b", "c", "a"]):
        deliver(mixer, 0, 1, name, stream=number)
    assert list(known(mixer)) == ["c", "a"]


def test_a_batch_with_nothing_to_record_costs_no_write_and_leaves_no_hole(mixer):
    deliver(mixer, 0, 2)
    size = mixer.size()
    deliver(mixer, 2, 5, is_empty=True)
    assert mixer.size() == size
    deliver(mixer, 5, 9)
    assert known(mixer) == {"north": [(1, 0, 9)]}


def test_an_archive_with_no_uplinks_has_no_table(mixer):
    mixer.fill_files(1)
    assert execute(mixer.files[0], "SELECT 1 FROM sqlite_master WHERE name = 'receipts'") == []


@pytest.mark.parametrize("then", ["tries again", "stops", "hands over"])
@pytest.mark.parametrize("first", [0, 5], ids=["first write", "later write"])
def test_a_commit_that_reports_failure_but_took_effect(mixer, monkeypatch, first, then):
    def append(*args, real=archive_file.OpenFile.append):
        real(*args)
        raise OSError("the disk has failed")

    deliver(mixer, 0, first)
    with monkeypatch.context() as patch, pytest.raises(StorageFault):
        patch.setattr(archive_file.OpenFile, "append", append)
        deliver(mixer, first, 9)
    assert not any(span.end == 9 for span in mixer.store.receipts.get("north", ()))
    if then == "hands over":
        mixer.restart()
    if then == "stops":
        mixer.idle()
    else:
        deliver(mixer, first, 9)
    received = [n for span in known(mixer).get("north", ()) for n in range(*span[1:])]
    assert mixer.numbers() == received == list(range(first if then == "stops" else 9))


def test_each_message_is_stored_once_wherever_the_hub_is_killed(mixer):
    def serve(pipe):
        """The hub takes the messages that follow its last receipt."""
        mixer.idle()
        while True:
            os.write(pipe, b".")
            end = max((span.end for span in mixer.store.receipts.get("north", ())), default=0)
            deliver(mixer, end, end + 30)
            if chance.random() < 0.3:
                mixer.boots += 1  # This begins a new file.

    chance = random.Random(0)
    for _ in range(30):
        reading, writing = os.pipe()
        child = fork(lambda: serve(writing))  # noqa: B023
        os.close(writing)
        with os.fdopen(reading, "rb", buffering=0) as pipe:
            for _ in range(chance.choice([1, 2, 4])):
                pipe.read(1)
            time.sleep(chance.uniform(0, 0.008))
            os.kill(child, signal.SIGKILL)
            assert exit_code(child) == -signal.SIGKILL
        mixer.store = Store(mixer.state_dir)
    ((_, first, end),) = known(mixer)["north"]
    assert (first, sorted(mixer.numbers())) == (0, list(range(end)))
    assert len(mixer.files) > 1
