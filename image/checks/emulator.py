"""An emulated Pi 3, which starts at U-Boot. QEMU cannot run the firmware that comes before."""

import json
import re
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, suppress

from checks.programs import PATIENCE, run

GUEST, MOVED_GUEST = "10.0.2.15", "10.0.2.16"
LISTENER = "10.0.2.100"
LISTENER_PORTS = (10111, 10112)
HUB_PORT, WEB_PORT = 19999, 8000
BOOT_TIME = 600
_GIVEN_PORTS = set()
NO_WATCHDOG = "systemd.watchdog_sec=0 aismixer.no_early_watchdog"
"""QEMU resets the board as soon as the watchdog is armed."""

# With that, these are the only ways in which the emulated boot differs from cmdline.txt.
ARGUMENTS = (
    "modprobe.blacklist=hci_uart,snd_bcm2835,bcm2835_v4l2",  # Slow to find absent.
    "systemd.default_device_timeout_sec=400",
    # The log leaves by the Bluetooth chip's UART, so the header's stays free for a HAT.
    "earlycon=pl011,0x3f201000 keep_bootcon loglevel=7 printk.devkmsg=on",
    "systemd.journald.forward_to_kmsg=1 systemd.journald.max_level_kmsg=info",
)


class Pi:
    """Leaving the `with` block cuts its power. Nothing can leave its network but to LISTENER."""

    def __init__(self, card, folder, ssh_key, servers=(), arguments=NO_WATCHDOG):
        """`servers` pairs each further port of LISTENER with the port of this machine behind it."""
        self.folder, self._ssh_key, self._card = folder, ssh_key, card
        self._servers, self._arguments = servers, arguments
        self.ports = {port: free_port() for port in (22, 8080, 8443, 9999)}
        self.moved_page = free_port()
        self._stack = ExitStack()
        self._plugs = 0

    def __enter__(self):
        card, folder = self._card, self.folder
        folder.mkdir()
        kernel = re.search(r"(?m)^kernel=(.*)", card.read("config.txt"))[1]
        network = ["user,id=lan,restrict=on"]
        network += [f"hostfwd=tcp:127.0.0.1:{ours}-{GUEST}:{p}" for p, ours in self.ports.items()]
        network.append(f"hostfwd=tcp:127.0.0.1:{self.moved_page}-{MOVED_GUEST}:8443")
        for port, ours in self._servers:
            relay = f"exec 2>/dev/null 3<>/dev/tcp/127.0.0.1/{ours} && (cat <&3 & cat >&3)"
            network.append(f"guestfwd=tcp:{LISTENER}:{port}-cmd:bash -c '{relay}'")
        for port in LISTENER_PORTS:
            (folder / f"heard-{port}").touch()
            network.append(f"guestfwd=tcp:{LISTENER}:{port}-cmd:sh -c 'cat >>heard-{port}'")
        options = [
            ("-machine", "raspi3b"),
            # With a thread each, the three cores that spin under U-Boot would starve the fourth.
            ("-accel", "tcg,thread=single"),
            ("-display", "none"),
            ("-kernel", card.fetch(kernel, folder / "kernel")),
            ("-dtb", card.fetch("bcm2837-rpi-3-b.dtb", folder / "dtb")),
            ("-append", " ".join([card.read("cmdline.txt"), self._arguments, *ARGUMENTS])),
            ("-drive", f"if=sd,format=raw,cache=unsafe,file={card.path}"),
            ("-serial", "file:console.log"),
            ("-serial", "unix:hat,server=on,wait=on"),
            ("-qmp", "unix:qmp,server=on,wait=off"),
            ("-netdev", ",".join(network)),
            ("-object", "filter-dump,id=dump,netdev=lan,file=lan.pcap"),
            ("-device", "usb-hub,port=1"),
            ("-device", "usb-net,netdev=lan,port=1.1,mac=00:00:5e:00:53:01"),
        ]
        words = ["qemu-system-aarch64", "-no-reboot", *(word for pair in options for word in pair)]
        with (folder / "qemu.log").open("w") as log:
            self._qemu = subprocess.Popen(words, cwd=folder, stdin=subprocess.DEVNULL, stderr=log)
        # QEMU waits for this, so a receiver can talk from the first instruction on.
        self.hat = self.wait("the header's UART", lambda: self._connect("hat"), 0.05)
        threading.Thread(target=self._listen_to_hat, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._qemu.kill()
        self._qemu.wait()
        self._stack.close()

    def wait(self, what, probe, pause=1.0, patience=BOOT_TIME):
        """Gives the probe's first true answer."""
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline and self._qemu.poll() is None:
            with suppress(OSError):
                if answer := probe():
                    return answer
            time.sleep(pause)
        cause = "QEMU ended" if self._qemu.poll() is not None else "time ran out"
        raise RuntimeError(f"{cause} while waiting for {what}; see {self.folder}")

    def wait_for_reset(self):
        """QEMU ends when the guest reboots."""
        try:
            self._qemu.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            raise RuntimeError(f"the guest has not rebooted; see {self.folder}") from None

    def log(self):
        return (self.folder / "console.log").read_text(errors="replace")

    def heard(self, port):
        return (self.folder / f"heard-{port}").read_bytes()

    def ssh(self, command, data=b"", allow=(0,)):
        options = {
            "Port": self.ports[22],
            "IdentityFile": self._ssh_key,
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            "BatchMode": "yes",
            "StrictHostKeyChecking": "accept-new",
            "UserKnownHostsFile": self.folder / "known_hosts",
            "ControlMaster": "auto",
            "ControlPath": self.folder / "ssh",
            "ControlPersist": PATIENCE,
        }
        flags = [f"-o{key}={value}" for key, value in options.items()]
        return run("ssh", "-F", "none", *flags, "admin@127.0.0.1", command, data=data, allow=allow)

    def answers(self, port):
        """Whether a server on one of the guest's ports speaks first, as SSH does."""
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.ports[port]), 5) as tcp:
            return bool(tcp.recv(1))
        return False

    def plug(self):
        """Plugs in an FTDI adapter, and gives the far end of its serial line."""
        self._plugs += 1
        name = f"line{self._plugs}"
        address = {"type": "unix", "data": {"path": name}}
        backend = {"type": "socket", "data": {"addr": address, "server": True, "wait": False}}
        self._ask("chardev-add", id=name, backend=backend)
        line = self._connect(name)
        self._ask("device_add", driver="usb-serial", id="adapter", chardev=name, port="1.2")
        return line

    def unplug(self):
        """QEMU aborts if a device goes while it is being read, so the guest drops it first.

        The feeder sees the same hang-up either way.
        """
        self.ssh("echo 0 | sudo tee /sys/bus/usb/devices/1-1.2/authorized")
        self.ssh("head -c 100000 /dev/zero")  # Traffic displaces the read from QEMU's controller.
        self._ask("device_del", id="adapter")

    def _listen_to_hat(self):
        """QEMU stands still while nobody takes what U-Boot prints."""
        while self._qemu.poll() is None:
            with suppress(OSError):
                self.hat.recv(4096)

    def _connect(self, name):
        link = self._stack.enter_context(socket.socket(socket.AF_UNIX))
        link.settimeout(60)
        link.connect(str(self.folder / name))
        return link

    def _ask(self, command, **arguments):
        with self._connect("qmp") as link, link.makefile() as replies:
            for request in ({"execute": "qmp_capabilities"}, {"execute": command}):
                if request["execute"] == command:
                    request["arguments"] = arguments
                link.sendall(json.dumps(request).encode())
                reply = next(r for r in map(json.loads, replies) if r.keys() & {"return", "error"})
                if "error" in reply:
                    raise RuntimeError(f"QEMU refused {command}: {reply['error']}")


def free_port():
    """The kernel may offer a port again while it is still unused, and we must not."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as server:
            if (port := server.getsockname()[1]) not in _GIVEN_PORTS:
                _GIVEN_PORTS.add(port)
                return port
