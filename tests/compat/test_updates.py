"""The record of updates and the boot state, which two versions and U-Boot share on one card.

No update replaces U-Boot's script, and after a rollback the release reads what we have written.
"""

import json
import zlib

import pytest

from tests.compat.support.card import (
    IMAGE_FOLDER,
    SECTORS,
    image_status,
    install,
    roll_back,
    start_slot,
)

pytestmark = pytest.mark.since("1.1.0")


@pytest.fixture
def updated(release, card):
    """The release runs in slot A of this card, and has just installed 9.0.0 in slot B."""
    stored = json.loads((release.folder / "update.json").read_text())
    (card / "data/updates/record.json").write_text(stored["record"])
    (card / "disk").touch()
    for offset, sector in zip(SECTORS, stored["sectors"], strict=True):
        write_sector(card, offset, bytes.fromhex(sector))
    return card


def write_sector(card, offset, sector):
    with (card / "disk").open("r+b") as disk:
        disk.seek(offset)
        disk.write(sector)


def boot_state(card):
    """The variables in each copy, as U-Boot reads them. A copy that is not valid has none."""
    copies = []
    with (card / "disk").open("rb") as disk:
        for offset in SECTORS:
            disk.seek(offset)
            crc, body = disk.read(4), disk.read(508)
            is_valid = len(body) == 508 and zlib.crc32(body).to_bytes(4, "little") == crc
            pairs = body.partition(b"\0\0")[0].decode().split("\0") if is_valid else []
            copies.append(dict(pair.split("=") for pair in pairs))
    return copies


def run_boot_loader(card, **changes):
    """Write the next state over the older copy, as image/boot/boot.cmd does."""
    copies = boot_state(card)
    sequences = [int(copy.get("sequence", "0"), 16) for copy in copies]
    newer = sequences.index(max(sequences))
    # The number skips ahead, so that it has letters in it, as it would after a few updates.
    state = {**copies[newer], "sequence": f"{max(sequences) + 9:x}", **changes}
    body = "".join(f"{name}={state[name]}\0" for name in sorted(state)).encode().ljust(508, b"\0")
    write_sector(card, SECTORS[1 - newer], zlib.crc32(body).to_bytes(4, "little") + body)


def without_english(fields):
    if not isinstance(fields, dict):
        return fields
    return {
        name: type(value).__name__ if name in ("reason", "fix") else without_english(value)
        for name, value in fields.items()
    }


def state_of(card):
    record = json.loads((card / "data/updates/record.json").read_text())
    return {"record": without_english(record), "sectors": boot_state(card)}


def test_we_finish_an_update_that_the_release_began_and_can_go_back(release, updated):
    (updated / IMAGE_FOLDER / "version").write_text("9.0.0\n")
    run_boot_loader(updated, tries="1")
    start_slot(updated, "B")
    observed = {"kept": state_of(updated), "image": without_english(image_status(updated))}
    install(updated, "B", "9.1.0", board="pi5")
    observed["refused"] = state_of(updated)
    roll_back(updated, "B")
    observed["going back"] = state_of(updated)
    release.expect("updates/kept", observed)


@pytest.mark.parametrize("failure", ["boot", "kernel"])
def test_we_learn_why_the_boot_loader_went_back(release, updated, failure):
    run_boot_loader(updated, trial="none", tries="0", failure=failure)
    start_slot(updated, "A")
    observed = {"rolled back": state_of(updated)}
    install(updated, "A", "9.1.0")
    release.expect(f"updates/after_no_{failure}", {**observed, "installed": state_of(updated)})
