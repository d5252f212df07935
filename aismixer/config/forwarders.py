"""The keys of each type of forwarder."""

import ssl
from dataclasses import dataclass, field, replace
from typing import Annotated

from aismixer.config import values
from aismixer.config.document import Node, read_file
from aismixer.config.endpoints import Dialling, Endpoint, Listening
from aismixer.config.extras import require
from aismixer.config.faults import Faults
from aismixer.config.filters import Filter
from aismixer.config.secrets import PublicKey
from aismixer.config.section import DERIVED, choice
from aismixer.config.values import StationName
from aismixer.core.targets import OwnShip
from aismixer.udpsec.timing import Timing


@dataclass(frozen=True, kw_only=True)
class ForwarderSettings(Endpoint):
    role = "forwarder"

    tags: bool = True
    own_ship: OwnShip = "keep"
    filter: Filter | None = None


@dataclass(frozen=True, kw_only=True)
class UdpForwarder(ForwarderSettings, Dialling):
    kind = "udp"


@dataclass(frozen=True, kw_only=True)
class UdpsecForwarder(ForwarderSettings, Dialling):
    kind = "udpsec"

    station_id: StationName
    remote_public_key: PublicKey
    private_key: bytes = field(default=b"", repr=False, metadata=DERIVED)
    timing: Timing = field(default_factory=Timing, metadata=DERIVED)


@dataclass(frozen=True, kw_only=True)
class TcpForwarder(ForwarderSettings, Dialling):
    kind = "tcp"
    protocol = "tcp"


@dataclass(frozen=True, kw_only=True)
class TcpServerForwarder(ForwarderSettings, Listening):
    kind = "tcp_server"
    protocol = "tcp"


def _password(node: Node) -> str:
    path = values.path(node)
    password = read_file(path, node.place).decode("utf-8-sig", "replace").rstrip("\r\n")
    if not 0 < len(password) <= 4096 or not password.isprintable() or "\ufffd" in password:
        node.refuse(f"{path} must hold the password alone; save it on one line, as UTF-8")
    return password


def _certificates(node: Node) -> str:
    path = values.path(node)
    pem = read_file(path, node.place).decode("ascii", "ignore")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (OSError, ValueError):
        node.refuse(f"{path} holds no certificate; use the broker's CA certificate, in PEM form")
    return pem


@dataclass(frozen=True, kw_only=True)
class MqttForwarder(ForwarderSettings, Dialling):
    kind = "mqtt"
    protocol = "tcp"

    topic: Annotated[str, values.matching(r"[^+#]{1,512}", "a topic with no '+' or '#'")] = (
        "ais/nmea"
    )
    tls: bool = False
    username: Annotated[str, values.matching(r".{1,512}", "a user name")] | None = None
    # These two hold what their files say, so that a reload notices when that changes.
    password_file: Annotated[str, _password] | None = field(default=None, repr=False)
    ca_file: Annotated[str, _certificates] | None = field(default=None, repr=False)

    def check(self, faults: Faults) -> None:
        super().check(faults)
        require("mqtt", "an mqtt forwarder", self.place(), faults)
        if self.password_file and not self.username:
            faults.add(self.place("password_file"), "password_file needs a username; add one")
        if self.ca_file and not self.tls:
            faults.add(self.place("ca_file"), "ca_file is of no use without TLS; add 'tls: true'")
        if "%" in (self.source_ip or ""):  # paho would bind it without its interface.
            message = "an mqtt forwarder cannot be given a link-local source_ip; remove it"
            faults.add(self.place("source_ip"), message)


_TYPES: dict[str, type[ForwarderSettings]] = {
    cls.kind: cls
    for cls in (UdpForwarder, UdpsecForwarder, TcpForwarder, TcpServerForwarder, MqttForwarder)
}


def _read(node: Node) -> ForwarderSettings:
    entries = dict(node.entries())
    typed = entries.pop("type", None)
    kind = choice(typed, tuple(_TYPES)) if typed and typed.value else "udp"
    return _TYPES[kind].read(replace(node, value=entries, name=f"this {kind} forwarder"))


AnyForwarder = Annotated[ForwarderSettings, _read]
