"""An update is cut at each of its writes in turn: ours, RAUC's and the boot loader's."""

import itertools
import os
import subprocess

import pytest

from aismixer.updates.boot_sectors import BootSectors
from aismixer.updates.boot_state import SECTOR, BootState, Failure, Slot
from tests.support.power import CUT, is_cut_short
from tests.updates import u_boot
from tests.updates.station import Station

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
KINDS = ["works", "no_kernel", "hangs", "bad_config"]


def copy_of(station, root):
    subprocess.run(["cp", "-a", "--sparse=always", station.root, root], check=True)
    return Station(root)


def check_recovery(card, kind):
    """Gives the version that it has settled on."""
    *_, last = booted = card.power_on()
    assert "? half_written" not in booted and last in ("1.1 works", "2.0 works")
    version, state, update = last.split()[0], card.sectors.read(), card.status.last_update
    assert (state.proven, state.trial) == (card.slots.running, None)
    assert card.status.version == version and f"Image: {version}," in card.report
    # It never claims more than is so, and never leaves an update in mid-air.
    truthful = [("2.0", "kept")] if version == "2.0" else [("1.1", "kept"), ("2.0", "failed")]
    truthful += [("2.0", "rolled_back")] * (kind != "works")
    assert (update.version, update.outcome) in truthful
    assert card.update("3.0 works") == ["3.0 works"]
    return version


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_at_any_write_leaves_a_station_that_works_and_tells_the_truth(
    station, tmp_path, kind
):
    station.update("1.1 works")
    copy_of(station, tmp_path / "whole").update(f"2.0 {kind}")
    versions = []
    for step in itertools.count():
        card = copy_of(station, tmp_path / str(step))
        was_cut = is_cut_short(lambda: card.update(f"2.0 {kind}"), step)  # noqa: B023
        versions.append(check_recovery(card, kind))
        if not was_cut:
            break
    assert versions == sorted(versions) and len(versions) > 30
    assert (versions[0], versions[-1]) == ("1.1", "2.0" if kind == "works" else "1.1")


@pytest.mark.parametrize("kind", KINDS)
def test_so_does_a_cut_that_tears_the_sector(station, tmp_path, kind):
    def update_and_tear(card, nth):
        writes, write = itertools.count(), os.pwrite

        def tear(file, data, offset):
            if next(writes) == nth:
                write(file, data[:20].ljust(SECTOR, b"\xff"), offset)
                os._exit(CUT)
            write(file, data, offset)

        os.pwrite = tear
        card.update(f"2.0 {kind}")

    station.update("1.1 works")
    for nth in itertools.count():
        card = copy_of(station, tmp_path / str(nth))
        if not is_cut_short(lambda: update_and_tear(card, nth), -1):  # noqa: B023
            break
        check_recovery(card, kind)
    assert nth == {"works": 3, "no_kernel": 2, "hangs": 4, "bad_config": 3}[kind]


def test_a_write_that_stops_at_any_byte_gives_the_old_state_or_the_new(station, monkeypatch):
    sectors, write = station.sectors, os.pwrite
    states = [BootState(Slot.B), BootState(Slot.B, failure=Failure.KERNEL), BootState(Slot.A)]
    for length, new in zip(range(SECTOR), itertools.cycle(states)):
        old = sectors.read()
        monkeypatch.setattr(os, "pwrite", lambda f, data, at, n=length: write(f, data[:n], at))
        sectors.write(new)
        assert sectors.read() in (old, new)
        monkeypatch.setattr(os, "pwrite", write)
        sectors.write(new)
        assert sectors.read() == new


def test_the_boot_loader_and_we_count_past_nine_alike(station):
    sectors = BootSectors(station.sectors.device)
    for proven in [Slot.A, Slot.B] * 10:
        sectors.write(BootState(proven).with_trial())
        assert f"rauc.slot={proven.other}" in u_boot.boot(sectors.device, "AB")
        assert sectors.read() == BootState(proven, proven.other, 1)
