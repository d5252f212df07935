"""Keys and configs for a hub and its station, and a receiver on a pseudo-terminal."""

import os
import select
import termios
import tty

from aismixer.udpsec import keys
from tests.support.net import PATIENCE

HUB_KEY, STATION_KEY, OTHER_KEY = (keys.generate() for _ in range(3))
HUB, STATION, OTHER = map(keys.public_point, (HUB_KEY, STATION_KEY, OTHER_KEY))


def hub_config(write, port, to, more="", listen="listen_ip: 127.0.0.1"):
    """A hub that knows pier_4, and forwards to the port `to`."""
    write(keys.private_pem(HUB_KEY), "hub/keys/aismixer_private.pem")
    clients = f"authorized_clients: [{{name: pier_4, pubkey: {keys.as_text(STATION)}}}]"
    write(clients, "hub/authorized_keys.yaml")
    return write(
        f"station_id: null\nsec_inputs: [{{{listen}, listen_port: {port}}}]\n"
        f"forwarders: [{{host: 127.0.0.1, port: {to}}}]\n{more}",
        "hub/config.yaml",
    )


def station_config(write, text):
    """A config with the station's key beside it, and the hub's in keys/hub.pem."""
    write(keys.private_pem(STATION_KEY), "station/keys/aismixer_private.pem")
    write(keys.public_pem(HUB), "station/keys/hub.pem")
    return write(text, "station/config.yaml")


class Pty:
    """A receiver, which appears at `path` when it is plugged in."""

    def __init__(self, path):
        self.path, self._ends = path, ()

    def plug(self):
        self._ends = self.master, self.slave = os.openpty()
        tty.setraw(self.slave)
        os.set_blocking(self.master, False)
        self.path.symlink_to(os.ttyname(self.slave))
        return self

    def unplug(self):
        self.path.unlink(missing_ok=True)
        for end in self._ends:
            os.close(end)
        self._ends = ()

    def say(self, data):
        while data:
            assert select.select([], [self.master], [], PATIENCE)[1], "nobody reads the port"
            data = data[os.write(self.master, data) :]

    def was_written_to(self):
        return bool(select.select([self.master], [], [], 0)[0])

    @property
    def speed(self):
        return termios.tcgetattr(self.slave)[4]
