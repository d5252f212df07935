"""Hands each input and forwarder in the config to its transport, which reads its own keys."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from aismixer.config.document import Node
from aismixer.config.endpoints import Endpoint
from aismixer.config.extras import require
from aismixer.config.faults import Faults
from aismixer.config.forwarders import ForwarderSettings
from aismixer.config.section import choice
from aismixer.transports import Transport, transports_for


def _read(transport: Transport, node: Node) -> Any:
    if transport.extra:
        faults = Faults()
        require(transport.extra, f"this {transport.kind} {transport.role}", node.place, faults)
        faults.raise_any()
    return transport.module().read_settings(node)


def _read_forwarder(node: Node) -> Any:
    entries, transports = dict(node.entries()), transports_for("forwarder")
    typed = entries.pop("type", None)
    kind = choice(typed, tuple(transports)) if typed and typed.value else "udp"
    return _read(transports[kind], replace(node, value=entries, name=f"this {kind} forwarder"))


AnyForwarder = Annotated[ForwarderSettings, _read_forwarder]


def input_lists() -> dict[str, Any]:
    """The type of each top-level key that lists inputs, such as `udp_inputs`."""
    return {
        transport.config_key: tuple[Annotated[Endpoint, partial(_read, transport)], ...]
        for transport in transports_for("input").values()
        if transport.config_key
    }
