import os
import shutil
from base64 import b64encode
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import pytest

from aismixer.actions.machine import ImageMachine
from aismixer.appliance.host import Host
from aismixer.appliance.importer import Importer
from aismixer.appliance.store import Store
from aismixer.appliance.trial import supervise
from aismixer.joining.code import JoinCode
from tests.support.clock import FakeClock

PRIVATE_KEY, PEER_KEY = (b64encode(bytes(range(n, n + 32))).decode() for n in (0, 100))
TUNNEL = f"""[Interface]
PrivateKey = {PRIVATE_KEY}
Address = 10.8.0.2/24

[Peer]
PublicKey = {PEER_KEY}
Endpoint = vpn.example.net:51820
AllowedIPs = 0.0.0.0/0, ::/0
"""


def certificate_pem():
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization

    from aismixer.udpsec import keys

    key, name, day = keys.generate(), x509.Name.from_rfc4514_string("CN=a"), datetime(2026, 1, 1)
    made = x509.CertificateBuilder(name, name, key.public_key(), 1, day, day)
    return made.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


class FakeHost(Host):
    """A card's partitions as folders, and a machine that only records what it is asked."""

    def __init__(self, root):
        self.root, self.data, self.folder = root, root / "data", root / "boot/aismixer"
        self.current = self.data / "current"
        self.persistent, self.opened, self.hostnames = True, [], []
        self.restarted, self.applied, self.reboots = [], [], 0
        self.kernel_lines = ""

    def flash(self):
        files = {
            "data/layout": "1\n",
            "data/settings.1/aismixer/config.yaml": "station_id: factory\n",
            "data/settings.1/system/hostname": "aismixer\n",
            "etc/shadow": "root:*:1::\nadmin:!:1::\n",
        }
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        (self.data / "identity").mkdir()
        self.folder.mkdir(parents=True)
        self.current.symlink_to("settings.1")
        return self

    def with_slots(self):
        """Makes it an image since 1.1.0. Otherwise it is a card that was flashed with 1.0.0."""
        for folder in ("etc/aismixer-image", "data/updates", "run"):
            (self.root / folder).mkdir()
        (self.root / "etc/aismixer-image/board").write_text("arm64\n")
        return self

    def clone(self, root):
        return FakeHost(Path(shutil.copytree(self.root, root, symlinks=True)))

    def drop(self, files):
        for name, data in files.items():
            (self.folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())

    def boot(self, files=None):
        """Gives the report, as it stands on the card."""
        self.drop(files or {})
        self.opened.clear()
        Importer(self.folder, Store(self.data), self).run()
        return (self.folder / "report.txt").read_text()

    def read(self, name):
        return (self.current / name).read_text()

    def in_force(self):
        paths = [*self.current.glob("aismixer/**/[!.]*"), *self.current.glob("system/*")]
        paths = [p for p in paths if p.parent.name != "admin"]  # These are random.
        return {str(p.relative_to(self.current)): p.read_bytes() for p in paths if p.is_file()}

    def service_account(self):
        return os.getuid(), os.getgid()

    def is_persistent(self, path):
        return self.persistent

    @contextmanager
    def writable(self, mount_point):
        self.opened.append(mount_point)
        yield

    @contextmanager
    def as_installed(self, config_folder):
        yield config_folder

    def hash_password(self, password):
        return f"$6$\\1{password.encode().hex()}"

    def apply_settings(self, hostname):
        self.hostnames.append(hostname)

    def apply_network(self, files):
        assert all(self.read(f"system/{name}") == text for name, text in files.items())
        self.applied.append(set(files))

    def restart(self, unit):
        self.restarted.append(unit)

    def reboot(self):
        self.reboots += 1

    reboot_now = reboot

    def kernel_log(self):
        return self.kernel_lines

    def run(self, *command, stdin=""):
        raise AssertionError(f"{command} would run on the real machine")


class Box:
    """The page's side of a card that has booted, and the trial's unit, on a fake clock."""

    def __init__(self, host):
        self.host, self.clock = host, FakeClock()
        self.machine = ImageMachine(Store(host.data), host, self.clock)

    def run_unit(self, for_seconds=float("inf")):
        """Tells whether the unit ended by itself. If not, it is killed."""
        end = self.clock.now + for_seconds

        def sleep(seconds):
            self.clock.advance(seconds)
            if self.clock.now >= end:
                raise KeyboardInterrupt

        with suppress(KeyboardInterrupt):
            supervise(Store(self.host.data), self.host, self.clock, sleep)
            return True
        return False

    def keep(self, values):
        self.machine.change(values)
        self.run_unit(5)
        self.machine.confirm()


@pytest.fixture
def host(tmp_path):
    return FakeHost(tmp_path / "host").flash()


@pytest.fixture
def box(host):
    host.boot()
    return Box(host)


@pytest.fixture
def code():
    return JoinCode("hub.example.net", 19999, bytes(range(16)), b"twelve bytes")


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    monkeypatch.setattr("aismixer.system.passwords._COST", 2)


@pytest.fixture
def ssh_key():
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    public = Ed25519PrivateKey.generate().public_key()
    return public.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


@pytest.fixture
def everything(ssh_key, code):
    """everything(name) is a full set-up folder, in which each file differs from another call's."""
    from aismixer.udpsec import keys

    def files(name):
        hub, station = (keys.as_text(keys.public_point(keys.generate())) for _ in range(2))
        return {
            "config.yaml": f"forwarders: [{{type: udpsec, host: 192.0.2.1, port: 19999, "
            f"station_id: {name}, remote_public_key: keys/hub.pem}}]\nadmin: {{}}\n",
            "join.txt": code._replace(host=f"{name}.example.net").as_text(),
            "settings.txt": f"hostname = {name}\nwifi_name = Pier\nwifi_country = DE\n"
            f"wifi_password = {name}-wifi-secret\nconsole_password = {name}-console-secret\n"
            f"admin_password = {name}-admin-secret\n",
            "ssh_keys.txt": f"{ssh_key} {name}\n",
            "hub.pem": f"{hub}\n",
            "authorized_keys.yaml": f"authorized_clients: [{{name: {name}, pubkey: {station}}}]\n",
            "aismixer_private.pem": keys.private_pem(keys.generate()).decode(),
        }

    return files
