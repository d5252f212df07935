"""What every scenario is given: fresh cards, a Pi to boot them, and bundles to update them with."""

import os
import shutil
import subprocess
from functools import cached_property

from checks.bundles import Bundles
from checks.card import Card
from checks.claims import say
from checks.emulator import Pi
from checks.programs import run

CARD_SIZE = 8 << 30
"""QEMU wants a power of two."""


class Bench:
    def __init__(self, work, image, deb):
        self.work, self.image, self.deb = work, image, shutil.copy(deb, work)
        self._ssh_key, self._flashed = work / "key", work / "image.img"
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "test", "-f", self._ssh_key)
        self.public_ssh_key = self._ssh_key.with_suffix(".pub").read_text()
        if image.suffix == ".xz":
            with self._flashed.open("wb") as card:
                subprocess.run(["xz", "-dc", "--threads=0", image], stdout=card, check=True)
        else:
            run("cp", "--sparse=always", image, self._flashed)

    @cached_property
    def bundles(self):
        return Bundles(self.work / "bundles", Card(self._flashed))

    def card(self, name):
        path = self.work / f"{name}.img"
        run("cp", "--sparse=always", self._flashed, path)
        os.truncate(path, CARD_SIZE)
        return Card(path)

    def boot(self, card, name, **options):
        say(f"Booting: {name}")
        return Pi(card, self.work / name, self._ssh_key, **options)
