"""Has this checkout make the files that later releases must go on reading.

scripts/record-compat runs it in a copy of the release, as `python -m tests.compat.make_files DIR`.
Every key and password that it makes is for tests only.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.compat import make_later_files
from tests.compat.support import card
from tests.compat.support.feeder_reports import provoke_reports
from tests.compat.support.release import Release
from tests.compat.support.secure_peers import PRIVATE_KEY, public_key
from tests.compat.support.service import printed_by
from tests.support.net import Sink
from tests.support.process import ROOT

CARD_CONFIG = """\
sec_inputs: [{listen_ip: 127.0.0.1, listen_port: 19998}]
forwarders:
  - {type: udpsec, host: 127.0.0.1, port: 19999, station_id: pier_4,
     remote_public_key: keys/hub.pem}
"""
CARD_SETTINGS = """\
hostname = pier-4
wifi_name = Harbour Office
wifi_password = a test password
wifi_country = DE
ethernet_address = 192.0.2.50/24
wifi_address = 198.51.100.50/24
gateway = 192.0.2.1
dns = 192.0.2.1, 192.0.2.2
ntp_server = time.example.net
console_password = another test password
modems = 12d1:1506
"""


def copy_packaged_config(folder):
    shutil.copyfile(ROOT / "etc/config.yaml", folder / "config.yaml")


def copy_unit_commands(folder):
    """Each of our own command lines that a unit of the package or the image runs."""
    units = [*ROOT.glob("systemd/*.service"), *ROOT.glob("image/overlay/**/*.service")]
    lines = (line for unit in sorted(units) for line in unit.read_text().splitlines())
    commands = (line.partition("=")[2].lstrip("-+") for line in lines if line.startswith("Exec"))
    ours = [line for line in commands if line.startswith("/usr/bin/") and "aismixer" in line]
    (folder / "unit-commands.txt").write_text("".join(f"{line}\n" for line in ours))


def make_keys(folder):
    for owner in (folder / "hub", folder / "station"):
        config = "--config", owner / "config.yaml"
        printed_by("keys", "init", *config)
        (owner / "public.txt").write_text(printed_by("keys", "show", *config))
        (owner / "public.pem").write_text(printed_by("keys", "show", "--pem", *config))
    station_key = public_key(folder / "station")
    printed_by("keys", "authorize", "pier_4", station_key, "--config", folder / "hub/config.yaml")


def make_feeder_reports(folder, scratch):
    with closing(Sink()) as sink:
        reports = provoke_reports(scratch, sink)
    (folder / "feeder-reports.nmea").write_bytes(b"".join(reports))


def make_card(folder, root, has_slots):
    """Lay out a card with the image's own hook, and boot it with a full set-up folder."""
    (root / "etc/aismixer").mkdir(parents=True)
    copy_packaged_config(root / "etc/aismixer")
    (root / "etc/shadow").write_text("admin:!:1::\n")
    (root / "var/lib/aismixer").mkdir(parents=True)
    # In its chroot, the hook only notes which set-up files were flashed, and this card has none.
    hook = ["sh", "-c", 'chroot() { :; }; . "$0"', ROOT / "image/hooks/30-data"]
    subprocess.run(hook, env={**os.environ, "ROOT": str(root)}, check=True)

    setup, keys = root / card.SETUP_FOLDER, folder / "keys"
    ssh_key = Ed25519PrivateKey.generate().public_key()
    files = {
        "config.yaml": CARD_CONFIG.encode(),
        "settings.txt": CARD_SETTINGS.encode(),
        "ssh_keys.txt": ssh_key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH) + b" test\n",
        "hub.pem": (keys / "hub/public.txt").read_bytes(),
        "authorized_keys.yaml": (keys / "hub/authorized_keys.yaml").read_bytes(),
        "aismixer_private.pem": (keys / "station" / PRIVATE_KEY).read_bytes(),
    }
    partitions = ["boot", "data"]
    if has_slots:
        make_later_files.add_to_card(folder, root, files)
        partitions.append(card.IMAGE_FOLDER)
    setup.mkdir(parents=True)
    for name, data in files.items():
        (setup / name).write_bytes(data)
    with mock.patch.object(socket, "gethostname", lambda: "pier-4"):  # The certificate has it.
        card.boot(root)
    assert (setup / "report.txt").read_text().startswith("Result: OK")
    packed = {name: card.pack(root / name) for name in partitions}
    (folder / "card.json").write_text(json.dumps(packed, indent=1) + "\n")


def main(folder):
    os.umask(0o022)
    folder.mkdir()
    copy_packaged_config(folder)
    copy_unit_commands(folder)
    make_keys(folder / "keys")
    is_later = Release(folder).version >= (1, 1, 0)
    with TemporaryDirectory() as scratch:
        make_feeder_reports(folder, Path(scratch))
        make_card(folder, Path(scratch) / "card", has_slots=is_later)
        if is_later:
            make_later_files.make_all(folder, Path(scratch))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
