"""The keys of a forwarder, or of a feeder's output, with `type: uplink`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import quote

from aismixer.config import values
from aismixer.config.document import Node
from aismixer.config.endpoints import Dialling
from aismixer.config.faults import Fault, Faults
from aismixer.config.forwarders import HubForwarder
from aismixer.config.secrets import PublicKey
from aismixer.config.section import DERIVED, Section
from aismixer.config.values import Host, IpAddress, Port

MAX_HUBS = 8
SPOOL_FOLDER = "spool"
_LONGEST_NAME = 200
"""A file name may have 255 bytes, and SQLite adds suffixes such as `-wal` to the spool's."""
_LONGEST_LIVE_BATCH = 9
"""With a `batch` of more seconds, some messages are late by the time they reach the hub."""

BatchTime = Annotated[float, values.duration(0, 300)]


@dataclass(frozen=True, kw_only=True)
class SpoolSettings(Section):
    """An uplink's `spool`."""

    max_size: Annotated[int, values.size(10**6, 10**15)] = 10**9

    @classmethod
    def read(cls, node: Node) -> Self:
        if isinstance(node.value, str) and ":" not in node.value:
            node.expected("a section; write it like 'spool: {max_size: 1GB}'")
        return super().read(node)


@dataclass(frozen=True, kw_only=True)
class HubEntry(Section):
    """One entry of an uplink's `host`. What it leaves out is taken from the forwarder."""

    host: Host
    port: Port | None = None
    remote_public_key: PublicKey | None = None


def _hub_entries(node: Node) -> tuple[HubEntry, ...]:
    items = node.items()
    if not 0 < len(items) <= MAX_HUBS:
        node.refuse(f"{node.name} must name 1 to {MAX_HUBS} hubs; change its list")
    return tuple(_hub_entry(item) for item in items)


def _hub_entry(node: Node) -> HubEntry:
    if isinstance(node.value, dict):
        return HubEntry.read(replace(node, name=f"this entry of {node.name}"))
    if with_port := re.fullmatch(r"([\w.-]+):(\d+)", str(node.value)):
        entry = f"{{host: {with_port[1]}, port: {with_port[2]}}}"
        node.refuse(f"a host has no port in it; use the key 'port', or in a list write {entry}")
    return HubEntry(host=values.host(node))


Hubs = Annotated[tuple[HubEntry, ...], _hub_entries]
_DEFAULT_BATCH, _DEFAULT_SPOOL = 1.0, SpoolSettings()


@dataclass(frozen=True, kw_only=True)
class Hub(Dialling):
    """One of the hubs that an uplink may connect to."""

    kind = "uplink"
    role = "forwarder"
    protocol = "tcp"

    key: bytes


@dataclass(frozen=True, kw_only=True)
class UplinkForwarder(HubForwarder):
    """A forwarder with `type: uplink`. The loader fills in `state_dir`."""

    kind = "uplink"

    host: Hubs
    port: Port | None = None
    remote_public_key: PublicKey | None = None
    source_ip: IpAddress | None = None
    max_age: Annotated[float, values.duration(0.01, 31_536_000)] | None = None
    batch: BatchTime = _DEFAULT_BATCH
    spool: SpoolSettings = _DEFAULT_SPOOL
    state_dir: Path = field(default=Path(), metadata=DERIVED)

    @property
    def remotes(self) -> Sequence[Hub]:
        """The hubs, in order of preference."""
        return [
            Hub(
                node=entry.node or self.node,
                id=self.id,
                host=entry.host,
                port=entry.port or self.port or 0,
                source_ip=self.source_ip,
                key=entry.remote_public_key or self.remote_public_key or b"",
            )
            for entry in self.host
        ]

    @property
    def address(self) -> str:
        return self.remotes[0].address

    @property
    def spool_file(self) -> Path:
        """The name depends only on the id, so a backlog survives a change of address or key."""
        name = quote(self.id or self.kind, safe="", errors="surrogateescape").replace(".", "%2E")
        if len(name) > _LONGEST_NAME:
            name = f"{name[: _LONGEST_NAME - 17]}+{sha256(name.encode()).hexdigest()[:16]}"
        return self.state_dir / SPOOL_FOLDER / f"{name}.sqlite"

    @property
    def identity(self) -> tuple[object, ...]:
        """A new id means another spool, at a reload as at a restart."""
        return *super().identity, self.spool_file

    def with_state_dir(self, state_dir: Path) -> Self:
        return replace(self, state_dir=state_dir)

    def check(self, faults: Faults) -> None:
        super().check(faults)
        hubs = self.remotes
        for key, is_given in (
            ("port", all(hub.port for hub in hubs)),
            ("remote_public_key", all(hub.key for hub in hubs)),
        ):
            if not is_given:
                faults.add(self.place(key), f"this uplink needs '{key}'; give it a value")
        about_hubs = Faults()
        for hub in hubs:
            hub.check(about_hubs)
        faults.extend(dict.fromkeys(about_hubs))

    def warnings(self) -> Iterator[Fault]:
        if self.batch > _LONGEST_LIVE_BATCH:
            late = "with this batch, some messages reach the hub too late for its live destinations"
            fix = f"if it has any, use {_LONGEST_LIVE_BATCH} or less"
            yield Fault(self.place("batch"), f"{late}; {fix}")
        if self.max_age:
            lost = f"what waits for over {self.max_age:g} s in an outage is dropped"
            yield Fault(self.place("max_age"), f"{lost}; remove max_age to deliver it all")


@dataclass(frozen=True, kw_only=True)
class UplinkOutput(Section):
    """A feeder's `output` with `type: uplink`. Its `host` and `port` default as any output's do."""

    type: Literal["uplink"] = "uplink"
    host: Hubs = (HubEntry(host="127.0.0.1"),)
    port: Port = 17778
    source_ip: IpAddress | None = None
    batch: BatchTime = _DEFAULT_BATCH
    spool: SpoolSettings = _DEFAULT_SPOOL
