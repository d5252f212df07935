"""Finds the ports on which this machine may accept SSH, so that the firewall never closes them."""

import re
from contextlib import suppress
from pathlib import Path

from aismixer.system.firewall.rules import SSH_PORT

_FILES = ("ssh/sshd_config", "ssh/sshd_config.d/*.conf", "systemd/system/ssh.socket.d/*.conf")
_PORT = re.compile(
    rb"""^[ \t]* (?: (?:Port|ListenStream) [ \t=]+ "?
                   | Listen(?:Address|Stream) [ \t=]+ "? (?: \[\S+\] | [^\s:]+ ) : )
         (\d{1,5}) (?![\w.:])""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def ssh_ports(etc: Path = Path("/etc")) -> set[int]:
    """Return port 22 and every port named in the config of sshd or of its systemd socket."""
    ports = {SSH_PORT}
    for pattern in _FILES:
        for file in etc.glob(pattern):
            with suppress(OSError):
                ports.update(map(int, _PORT.findall(file.read_bytes())))
    return {port for port in ports if 0 < port < 65536}
