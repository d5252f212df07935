"""The card before its first boot."""

import json
import re

from checks.card import DATA, SLOT_A
from checks.claims import check, same
from checks.programs import run


def scenario(bench):
    card = bench.card("flashed")
    same("FAT, two slots and data", [kind for kind, *_ in card.partitions], [12, 131, 131, 131])
    check("half of an 8 GB card is left for data", card.partitions[DATA][1] < 3_800_000_000)
    firmware_stage(card)
    no_secrets(card)
    if bench.image.suffix == ".xz":
        download(bench.image, card)


def firmware_stage(card):
    """The emulator skips the firmware, so check what it would read."""
    config = card.read("config.txt")
    named = set(re.findall(r"(?m)^(?:kernel|device_tree)=(\S+)", config))
    same("config.txt names U-Boot and the Zero 2 W's device tree", len(named), 2)
    same("those files exist", named - card.names(), set())
    clocks = re.findall(r"\[(\w+)\]\ncore_freq=(\d+)\ncore_freq_min=\2\n", config)
    same("the core clock is pinned", clocks, [("pi3", "250"), ("pi02", "250"), ("pi4", "360")])
    words = card.read("cmdline.txt").split()
    same("there is no serial console", [w for w in words if "console=" in w], ["console=tty0"])
    check("vc4 is not loaded", "modprobe.blacklist=vc4" in words)


def no_secrets(card):
    accounts = card.look(SLOT_A, "cat /etc/passwd")
    same("one account", re.findall(r"(?m)^(\w+):x:[1-5]?\d{4}:", accounts), ["admin"])
    hashes = {
        row.split(":")[1].strip("!*") for row in card.look(SLOT_A, "cat /etc/shadow").split("\n")
    }
    same("no password is baked in", hashes, {""})
    same("no machine id is baked in", card.look(SLOT_A, "cat /etc/machine-id"), "")
    folders = ("/etc/ssh", "/usr/share/factory/data/settings.1/aismixer")
    names = "".join(card.look(SLOT_A, f"ls {folder}") for folder in folders)
    check(
        "no key is baked in",
        "config.yaml" in names
        and not re.search("ssh_host|keys", names)
        and not card.contains(DATA, "PRIVATE KEY"),
        names,
    )


def download(image, card):
    digest, size = run("sha256sum", image).split()[0], image.stat().st_size
    same("the checksum is right", image.with_suffix(".xz.sha256").read_text().split()[0], digest)
    check(f"the download, at {size >> 20} MiB, is within 350", size <= 350 << 20)
    manifest = image.with_suffix("").with_suffix(".rpi-imager-manifest")
    (entry,) = json.loads(manifest.read_text())["os_list"]
    end = sum(card.partitions[DATA][1:])
    raw = run("sh", "-c", f'head -c {end} "$0" | sha256sum', card.path).split()[0]
    listed = [
        entry[f"{of}_{key}"] for of in ("image_download", "extract") for key in ("size", "sha256")
    ]
    same("Imager's manifest describes it", listed, [size, digest, end, raw])
