"""The keys that a TCP input and a TCP forwarder share when they dial: TLS, and a greeting.

No message here quotes a greeting, as it may be a login.
"""

from dataclasses import dataclass, field
from typing import Annotated

from aismixer.config import values
from aismixer.config.document import Node, may_exist
from aismixer.config.endpoints import Dialling
from aismixer.config.faults import ConfigError, Faults
from aismixer.config.secrets import MAX_SECRET, Certificates, read_secret_line

_DIALLING_KEYS = ("tls", "ca_file", "greeting", "greeting_file")
_LONGEST_FILE_NAME = 255


def _greeting(node: Node) -> str:
    if not isinstance(node.value, str):
        node.refuse("YAML reads the brackets or colons in this greeting; put it in single quotes")
    line = node.value.rstrip("\r\n")
    if not 0 < len(line) <= MAX_SECRET or not line.isprintable():
        node.refuse(f"greeting must be one line of up to {MAX_SECRET} printable characters")
    return line


def _greeting_file(node: Node) -> str:
    if not _names_a_file(node):  # The value may be the login itself, so it is not shown.
        fix = "save the greeting in one, and give its path, in full or from this config's folder"
        node.refuse(f"greeting_file names no file; {fix}")
    return read_secret_line(node, "greeting")


def _names_a_file(node: Node) -> bool:
    try:
        path = values.path(node)
    except ConfigError:
        return False
    return len(path.name.encode()) <= _LONGEST_FILE_NAME and may_exist(path)


@dataclass(frozen=True, kw_only=True)
class DialledStream(Dialling):
    """A TCP connection that we make, which may use TLS and may begin with a greeting."""

    protocol = "tcp"

    tls: bool = False
    ca_file: Certificates | None = field(default=None, repr=False)
    greeting: Annotated[str, _greeting] | None = field(default=None, repr=False)
    greeting_file: Annotated[str, _greeting_file] | None = field(default=None, repr=False)
    """The text of the file, which is a secret."""

    @property
    def first_line(self) -> bytes:
        """What to send first on every connection. It is empty if there is no greeting."""
        greeting = self.greeting or self.greeting_file
        return f"{greeting}\r\n".encode() if greeting else b""

    def check(self, faults: Faults) -> None:
        super().check(faults)
        if self.ca_file and not self.tls:
            faults.add(self.place("ca_file"), "ca_file is of no use without TLS; add 'tls: true'")
        if self.greeting and self.greeting_file:
            message = "only one greeting is sent; keep either greeting or greeting_file"
            faults.add(self.place("greeting"), message)


def refuse_dialling_keys(node: Node) -> None:
    """Raise ConfigError if an entry that listens has keys that work only where we dial."""
    faults = Faults()
    for key, child in node.entries().items():
        if key in _DIALLING_KEYS:
            problem = f"{key} works only where we dial, with host and port, but this entry listens"
            faults.add(child.place, f"{problem}; remove {key}")
    faults.raise_any()
