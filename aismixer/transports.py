"""The registry of transports. A new transport is a module of its own and one line here.

A transport's module is imported only when a config uses it, and defines two callables:

- `read_settings(node)` turns one entry of the config into frozen settings.
- `create(settings, context)` makes the input or destination. An input's context is an
  `InputContext`, and a destination's is the clock. If the settings open a port, its socket is
  passed as a third argument.
"""

from importlib import import_module
from types import ModuleType
from typing import Literal, NamedTuple

Role = Literal["input", "forwarder"]


class Transport(NamedTuple):
    """One way in or out. Its `kind` starts the names of its sources or targets, as in udp:roof."""

    role: Role
    kind: str
    module_name: str
    config_key: str | None = None
    """The top-level key that lists inputs of this kind. A forwarder is chosen by its `type`."""
    extra: str | None = None
    """The optional libraries that the module needs, by their name in `config/extras.py`."""

    def module(self) -> ModuleType:
        return import_module(self.module_name)


TRANSPORTS = [
    Transport("input", "udp", "aismixer.ingress.udp", "udp_inputs"),
    Transport("input", "udpsec", "aismixer.ingress.udpsec", "sec_inputs"),
    Transport("input", "uplink", "aismixer.ingress.uplink", "uplink_inputs"),
    Transport("input", "tcp", "aismixer.ingress.tcp", "tcp_inputs"),
    Transport("input", "serial", "aismixer.ingress.serial_port", config_key="serial_inputs"),
    Transport("input", "sdr", "aismixer.ingress.sdr"),
    Transport("forwarder", "udp", "aismixer.egress.udp"),
    Transport("forwarder", "udpsec", "aismixer.egress.udpsec"),
    Transport("forwarder", "uplink", "aismixer.egress.uplink"),
    Transport("forwarder", "tcp", "aismixer.egress.tcp"),
    Transport("forwarder", "tcp_server", "aismixer.egress.tcp_server"),
    Transport("forwarder", "mqtt", "aismixer.egress.mqtt", extra="mqtt"),
    Transport("forwarder", "http", "aismixer.egress.http", extra="http"),
]


def transports_for(role: str) -> dict[str, Transport]:
    """The transports with this role, by kind."""
    return {transport.kind: transport for transport in TRANSPORTS if transport.role == role}


def source_kinds() -> list[str]:
    """The kinds of input that a mixer's config can have, and so that routing knows."""
    return [transport.kind for transport in TRANSPORTS if transport.config_key]
