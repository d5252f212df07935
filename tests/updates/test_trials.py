"""What a new slot must do to be kept, and what the station says when it is not."""

import pytest

from aismixer.updates import backend
from aismixer.updates.boot_state import BootState, Slot
from aismixer.updates.installer import NotNow
from aismixer.updates.rauc import NotInstalled


@pytest.mark.parametrize("kind", ["works", "slow"])
def test_a_slot_whose_mixer_is_ready_is_kept(station, kind):
    assert station.update(f"2.0 {kind}") == [f"2.0 {kind}"]
    assert station.sectors.read() == BootState(Slot.B)
    assert station.status.in_words() == "2.0 in slot B; version 2.0 has proved itself"
    assert station.status.warnings() == []
    assert "Image: 2.0, in slot B\nLast update: version 2.0 has proved itself\n" in station.report


@pytest.mark.parametrize(
    ("kind", "boots", "code"),
    [
        ("no_kernel", 0, "slot_has_no_kernel"),
        ("hangs", 2, "slot_did_not_boot"),
        ("bad_config", 1, "slot_mixer_failed"),
        ("crashes", 1, "slot_mixer_failed"),
        ("never_ready", 1, "slot_mixer_failed"),
        ("restarts", 1, "slot_mixer_failed"),
    ],
)
def test_any_other_is_rolled_back_with_its_cause(station, kind, boots, code):
    assert station.update(f"2.0 {kind}") == [f"2.0 {kind}"] * boots + ["1.0 works"]
    update = station.status.last_update
    assert (update.version, update.outcome, update.code) == ("2.0", "rolled_back", code)
    assert update.reason in station.report and update.fix in station.status.warnings()[0]
    assert ("unknown key" in update.reason) == (code == "slot_mixer_failed")
    assert station.power_on() == ["1.0 works"] and station.status.last_update == update


def test_a_slot_that_is_not_the_version_that_was_offered_is_rolled_back(station):
    station.installer.install(station.bundle("2.0 works"))
    station.slot_file("B").write_text("0.9 works")
    assert station.power_on() == ["0.9 works", "1.0 works"]
    assert "0.9 was rolled back: it was installed in place of version 2.0" in station.report


def test_a_slot_that_cannot_use_the_data_partition_uses_up_its_tries(station):
    station.persistent = False
    assert station.update("2.0 works") == ["2.0 works", "2.0 works", "1.0 works"]


def test_a_try_that_cannot_be_counted_is_not_made(station):
    station.is_card_writable = False
    assert station.update("2.0 hangs") == ["1.0 works"]
    assert station.status.last_update.code == "slot_not_tried"


def test_if_the_proven_slot_loses_its_kernel_the_other_takes_over(station):
    station.update("2.0 works")
    station.slot_file("B").write_text("2.0 no_kernel")
    assert station.power_on() == ["1.0 works"] and station.sectors.read().proven is Slot.A
    assert "version 2.0 was rolled back: its kernel" in station.report
    assert station.power_on() == ["1.0 works"] and station.sectors.read().trial is None
    assert "version 2.0 was rolled back: its kernel" in station.report


def test_if_it_was_unreadable_only_once_it_comes_back(station):
    station.update("2.0 works")
    station.update("3.0 bad_config")
    station.slot_file("B").write_text("2.0 no_kernel")
    assert station.power_on() == ["3.0 bad_config"]
    station.slot_file("B").write_text("2.0 works")
    assert station.power_on() == ["2.0 works"] and station.sectors.read() == BootState(Slot.B)
    assert station.slots.record().spare == ""


def test_a_cut_as_it_goes_back_does_not_let_the_timer_undo_that(station, monkeypatch):
    station.update("2.0 works")
    write = station.sectors.write
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(type(station.sectors), "write", lambda _, state: write(state) or 1 / 0)
        station.installer.roll_back()
    assert station.power_on() == ["1.0 works"]
    assert (station.slots.record().unwanted, station.slots.record().spare) == ("2.0", "2.0")


def test_going_back_is_a_trial_too_and_can_be_undone(station):
    with pytest.raises(NotNow, match="no version that has worked"):
        station.installer.roll_back()
    station.update("2.0 works")
    for version in ("1.0", "2.0"):
        assert station.installer.roll_back() == version
        assert station.power_on() == [f"{version} works"]
    station.slot_file("A").write_text("1.0 bad_config")
    station.installer.roll_back()
    assert station.power_on() == ["1.0 bad_config", "2.0 works"]


def test_the_only_proven_slot_is_never_written(station):
    station.installer.install(station.bundle("2.0 works"))
    (station.root / "proc/cmdline").write_text("rauc.slot=B aismixer.trial")
    with pytest.raises(NotNow, match="still on trial"):
        station.installer.install(station.bundle("3.0 works"))
    with pytest.raises(ValueError, match="refused"):
        backend.answer(["set-state", "A", "bad"], station.sectors)


def test_a_bundle_for_another_board_or_with_nobody_trusted_is_not_written(station):
    with pytest.raises(NotInstalled, match="for aismixer-pi5, and this station is aismixer-arm64"):
        station.installer.install(station.bundle("2.0 works pi5"))
    assert station.status.last_update.outcome == "refused"
    (station.current / "system/update_certificate.pem").unlink()
    with pytest.raises(NotInstalled, match="trusts no certificate"):
        station.installer.install(station.bundle("2.0 works"))
    assert station.rauc.installed == []


def test_a_damaged_record_stops_no_update_and_a_later_one_is_read(station):
    (station.data / "updates/record.json").write_bytes(b"\0\xff")
    assert station.update("2.0 works") == ["2.0 works"]
    station.edit_record(format=2, added_later=True)
    assert station.installer.roll_back() == "1.0"


def test_a_boot_that_changes_nothing_writes_nothing_to_fat(station):
    station.update("2.0 no_kernel")
    station.boot()
    before = station.report
    station.boot()
    station.power_on()
    assert (station.report, station.opened) == (before, []) and "Last update" in before


@pytest.mark.parametrize(("chip", "is_missing"), [("43430b0", True), ("43430", False)])
def test_a_radio_with_no_firmware_is_named(station, chip, is_missing):
    (firmware := station.root / "usr/lib/firmware/brcm").mkdir(parents=True)
    (firmware / "brcmfmac43430-sdio.bin").touch()
    station.kernel_lines = (
        f"brcmfmac: brcmf_fw_alloc_request: using brcm/brcmfmac{chip}-sdio for chip BCM43430/2\n"
    )
    station.power_on()
    for text in (station.report, " ".join(station.status.warnings())):
        assert (f"needs the firmware brcmfmac{chip}-sdio.bin" in text) == is_missing
