"""A made-up sysfs, and the controls of the stand-in for rtl_ais."""

import json
import shlex
import shutil
import sys
from itertools import count
from pathlib import Path

STATISTICS = b"A: Received correctly: 0 packets, wrong CRC: 0 packets, wrong size: 0 packets\n"


class Usb:
    def __init__(self, folder):
        self.devices, self.nodes = folder / "sys", folder / "dev"
        self._numbers = count(2)
        (self.nodes / "001").mkdir(parents=True)
        self.plug("usb1", ids="1d6b:0002", driver="hub")

    def plug(self, socket="1-1", serial="00000001", ids="0bda:2838", driver=None):
        """Gives the device's node. The device appears whole, as a feeder may be looking."""
        number, device = next(self._numbers), self.nodes.parent / "new"
        (device / f"{socket}:1.0").mkdir(parents=True)
        attributes = {"idVendor": ids[:4], "idProduct": ids[5:], "busnum": 1, "devnum": number}
        for name, value in {**attributes, "serial": serial}.items():
            if value is not None:
                (device / name).write_text(f"{value}\n")
        if driver:
            (device / f"{socket}:1.0/driver").symlink_to(f"../../drivers/{driver}")
        node = self.nodes / f"001/{number:03}"
        node.touch()
        self.devices.mkdir(exist_ok=True)
        device.rename(self.devices / socket)
        return node

    def release(self, socket="1-1"):
        (self.devices / socket / f"{socket}:1.0/driver").unlink()

    def unplug(self, socket="1-1"):
        shutil.rmtree((self.devices / socket).rename(self.nodes.parent / "old"))


class Decoder:
    def __init__(self, folder):
        self.folder, self.program = folder, folder / "rtl_ais"
        folder.mkdir()
        for name in ("script", "runs", "farewell", "listing"):
            (folder / name).touch()
        words = [sys.executable, "-IS", str(Path(__file__).with_name("rtl_ais.py")), str(folder)]
        self.program.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        self.program.chmod(0o755)

    def say(self, *lines):
        """The present run says this now, and each later run says it again."""
        with (self.folder / "script").open("ab") as script:
            script.write(b"".join(lines))

    def next_time_say(self, *lines):
        (self.folder / "next").write_bytes(b"".join(lines))
        (self.folder / "next").rename(self.folder / "script")

    @property
    def runs(self):
        return [json.loads(line) for line in (self.folder / "runs").read_text().split("\n")[:-1]]

    def option(self, flag):
        arguments = self.runs[-1]["arguments"]
        return arguments[arguments.index(flag) + 1] if flag in arguments else None

    def is_alive(self, run=-1):
        return Path(f"/proc/{self.runs[run]['pid']}").exists()
