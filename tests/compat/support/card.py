"""The image's card as a folder: `data` is its data partition, and `boot` its FAT partition."""

import os
import stat
from contextlib import nullcontext
from types import SimpleNamespace

SETUP_FOLDER = "boot/aismixer"


def boot(card):
    """Do one boot's import, on a stand-in for the machine.

    The real command works only on fixed paths and as root, so this is the suite's one use of the
    product's internals. When they change, change this function, and no expected value.
    """
    from aismixer.appliance.importer import Importer
    from aismixer.appliance.store import Store

    machine = SimpleNamespace(
        root=card,
        service_account=lambda: (os.getuid(), os.getgid()),
        is_persistent=lambda path: True,
        writable=nullcontext,
        as_installed=nullcontext,
        hash_password=lambda password: f"$6$test${password.encode().hex()}",
        apply_settings=lambda hostname: None,
    )
    Importer(card / SETUP_FOLDER, Store(card / "data"), machine).run()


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
