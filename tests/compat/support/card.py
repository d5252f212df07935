"""The image's card as a folder: `data` is its data partition, and `boot` its FAT partition.

The real commands work only on fixed paths and as root, so this is the suite's one use of the
product's internals. When they change, change these functions, and no expected value.
"""

import os
import stat
from contextlib import nullcontext, suppress
from types import SimpleNamespace

SETUP_FOLDER = "boot/aismixer"
IMAGE_FOLDER = "etc/aismixer-image"
PAGE_PASSWORD = "a test password f\u00fcr the page"
SECTORS = (4 << 20, 8 << 20)
"""Where the two copies of the boot state are in `disk`, which stands for the card's device."""


def boot(card):
    """Do one boot's import, on a stand-in for the machine."""
    from aismixer.appliance.importer import Importer
    from aismixer.appliance.store import Store

    Importer(card / SETUP_FOLDER, Store(card / "data"), _machine(card)).run()


def try_hostname(card, old, new):
    """Put a new host name on trial, as the set-up page does."""
    from aismixer.appliance.store import Store
    from aismixer.appliance.trial import Trial, TrialFile

    TrialFile(Store(card / "data")).write(Trial({"hostname": old}, {"hostname": new}, 12.5))


def install(card, running, version, board="arm64"):
    """Install a bundle from the slot `running`. A stand-in for RAUC asks what RAUC would ask."""
    from aismixer.updates.backend import answer
    from aismixer.updates.installer import Installer
    from aismixer.updates.rauc import Bundle, NotInstalled

    slots = _slots(card, running)

    def write_slot(source):
        answer(["set-state", slots.running.other, "bad"], slots.sectors)
        answer(["set-primary", slots.running.other], slots.sectors)

    rauc = SimpleNamespace(
        inspect=lambda _: Bundle(version, f"aismixer-{board}"), install=write_slot
    )
    with suppress(NotInstalled):  # The record tells of it.
        Installer(slots, rauc).install(card / "bundle.raucb")


def start_slot(card, running):
    """Do what a boot into this slot does about updates, with a mixer that works."""
    from aismixer.updates.proof import prove
    from aismixer.updates.survey import review_last_update

    slots = _slots(card, running)
    review_last_update(slots)
    prove(slots, slots.clock.sleep)


def roll_back(card, running):
    from aismixer.updates.installer import Installer

    Installer(_slots(card, running), None).roll_back()


def image_status(card):
    """What a mixer on this card would give as its report's `image`."""
    from dataclasses import asdict

    from aismixer.system.image import read_status

    return asdict(read_status(card))


class _Clock:
    now = 0.0

    def monotonic(self):
        return self.now

    def time(self):
        return 1_772_366_400.0

    def sleep(self, seconds):
        self.now += seconds


def _slots(card, running):
    from aismixer.appliance.store import Store
    from aismixer.updates.boot_sectors import BootSectors
    from aismixer.updates.slots import Slots

    for name in "proc", "run":
        (card / name).mkdir(exist_ok=True)
    (card / "proc/cmdline").write_text(f"ro rauc.slot={running}\n")
    sectors, store = BootSectors(card / "disk"), Store(card / "data")
    return Slots(sectors, store, card / SETUP_FOLDER, _machine(card), _Clock())


def _machine(card):
    return SimpleNamespace(
        root=card,
        service_account=lambda: (os.getuid(), os.getgid()),
        is_persistent=lambda path: True,
        writable=nullcontext,
        as_installed=nullcontext,
        hash_password=lambda password: f"$6$test${password.encode().hex()}",
        apply_settings=lambda hostname: None,
        restart=lambda unit: None,
        kernel_log=lambda: "",
        unit_state=lambda unit: SimpleNamespace(is_active=True, has_failed=False, restarts=0),
        # These are the names that 1.0.0 asks for, when it is recorded again.
        is_lasting=lambda path: True,
        follow=lambda hostname: None,
    )


def pack(folder):
    """A tree as JSON data, because git would keep neither its modes nor its empty folders."""
    return {str(path.relative_to(folder)): _entry(path) for path in sorted(folder.rglob("*"))}


def unpack(entries, folder):
    for name, entry in entries.items():
        path = folder / name
        if "link" in entry:
            path.symlink_to(entry["link"])
            continue
        if "text" in entry:
            path.write_bytes(entry["text"].encode())
        else:
            path.mkdir(parents=True)
        path.chmod(int(entry["mode"], 8))


def _entry(path):
    if path.is_symlink():
        return {"link": str(path.readlink())}
    mode = {"mode": f"{stat.S_IMODE(path.stat().st_mode):04o}"}
    return mode if path.is_dir() else {**mode, "text": path.read_bytes().decode()}
