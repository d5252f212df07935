"""The plan: everything that an engine must know of the config and the routing, as plain data."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from aismixer.core.contract import DeduplicationMode, EgressTargetId, ProcessingSnapshot
from aismixer.core.encoder import Form
from aismixer.transports import source_kinds

Targets = tuple[EgressTargetId, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class ProcessorOptions:
    """How messages are checked, compared and tagged. The names are those of the config's keys."""

    station_id: str | None = None
    c_preserve_ingress_c: bool = True
    g_preserve_ingress_gid: bool = True
    g_always_tag_single: bool = False
    g_id_digits: int = 18
    verify_checksums: bool = False
    dedup_key: Literal["sentence", "payload"] = "sentence"


class TableSettings(NamedTuple):
    """Which assembler the engine uses, and the lifetimes and bounds of its tables."""

    assembly: Literal["contract", "guarded"]
    dedup_ttl: float
    max_entries: int
    max_pending_groups: int
    max_fragments_per_group: int
    max_pending_bytes: int


class Routes(NamedTuple):
    """The targets of every source. `by_source` has an entry for "*", and may have wildcards."""

    generation: int
    mode: DeduplicationMode
    by_source: Mapping[str, Targets]

    def snapshot_for(self, source: str) -> ProcessingSnapshot:
        targets = self.by_source[routing_key(source, self.by_source)]
        return ProcessingSnapshot(self.generation, self.mode, targets)


def routing_key(source: str, keys: Collection[str]) -> str:
    """The one of `keys` under which a source is routed: its own name, `<kind>:*`, or else "*"."""
    if source in keys:
        return source
    kind = source.partition(":")[0]
    return f"{kind}:*" if f"{kind}:*" in keys and kind in source_kinds() else "*"


@dataclass(frozen=True, slots=True)
class Plan:
    """A plan never changes. A reload, or a change of routing, makes a new one."""

    options: ProcessorOptions
    routes: Routes
    tables: TableSettings | None = None
    """None leaves the engine's assembler and deduplicator as they are set up already."""
    scopes: Mapping[EgressTargetId, int] = field(default_factory=dict)
    """The scope under which each target's messages are deduplicated.

    A reload may change a target's id, but it keeps its scope, and so its history.

    A target that is not listed uses its id.
    """
    as_vdm_targets: frozenset[EgressTargetId] = frozenset()
    """The targets that take VDO as VDM. To them, a VDO and a VDM that say the same are one."""
    pass_through: Mapping[EgressTargetId, frozenset[str]] = field(default_factory=dict)
    """The sentences other than AIS that each target asks for. One that asks for none is absent."""
    own_mmsi: int | None = None
    keeps_receptions: bool = False
    outlets: Mapping[EgressTargetId, Form] = field(default_factory=dict)
    """The targets that need only finished lines of NMEA, each with the form of its lines."""
