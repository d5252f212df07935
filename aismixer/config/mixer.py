"""The top level of config.yaml."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from aismixer import native
from aismixer.ais.geography import Position
from aismixer.config.admin import AdminSettings
from aismixer.config.alerts import ALERTS_ON_OR_OFF, AlertSettings
from aismixer.config.cluster import EXAMPLE as CLUSTER_EXAMPLE
from aismixer.config.cluster import ClusterSettings
from aismixer.config.control import Control
from aismixer.config.document import Node
from aismixer.config.endpoints import Endpoint, InputSettings, Listener
from aismixer.config.faults import Faults, quoted
from aismixer.config.feeder import FeederSection
from aismixer.config.filters import Antenna, Mmsi
from aismixer.config.http import HttpSettings
from aismixer.config.routing import Routing
from aismixer.config.sdr import SdrSettings
from aismixer.config.secrets import DEFAULT_AUTHORIZED_KEYS, DEFAULT_PRIVATE_KEY
from aismixer.config.section import DERIVED, Section
from aismixer.config.storage import ARCHIVE_ON_OR_OFF, ArchiveSettings, default_state_dir
from aismixer.config.transport_keys import AnyForwarder, input_lists
from aismixer.config.values import Name, Seconds, integer
from aismixer.core.plan import ProcessorOptions, TableSettings
from aismixer.transports import source_kinds

MAX_PENDING_BYTES = 16 << 20


@dataclass(frozen=True, kw_only=True)
class Dedup(Section):
    """The `dedup` section."""

    ttl: Seconds = 30.0
    key: Literal["sentence", "payload"] = "sentence"


@dataclass(frozen=True, kw_only=True)
class Limits(Section):
    """The `limits` section."""

    max_entries: Annotated[int, integer(1, 50_000_000)] = 250_000
    max_pending_groups: Annotated[int, integer(1, 1_000_000)] = 10_000
    max_fragments_per_group: Annotated[int, integer(1, 99)] = 9


_DEDUP, _LIMITS, _CONTROL = Dedup(), Limits(), Control()


@dataclass(frozen=True, kw_only=True)
class Config(Section):
    """What a service is to do. A feeder's settings are translated into one of these too."""

    station_id: Name | None = "mixstation_1"
    debug: bool = False
    engine: Literal["auto", "python", "native"] = "auto"

    inputs: tuple[InputSettings, ...] = field(default=(), metadata=DERIVED)
    """The entries of `udp_inputs` and of every other list of inputs, in the registry's order."""
    udp_alias_map_file: Path = Path("udp_alias_map.yaml")
    private_key_file: Path = DEFAULT_PRIVATE_KEY
    authorized_keys_file: Path = DEFAULT_AUTHORIZED_KEYS
    forwarders: tuple[AnyForwarder, ...] = ()
    paused: tuple[Endpoint, ...] = field(default=(), metadata=DERIVED)
    """The inputs and forwarders that are paused. They are in neither of those lists."""

    g_preserve_ingress_gid: bool = True
    g_id_digits: Annotated[int, integer(1, 32)] = 18
    g_always_tag_single: bool = False
    c_preserve_ingress_c: bool = True
    own_mmsi: Mmsi | None = None
    verify_checksums: bool = False
    assembly: Literal["contract", "guarded"] = "contract"
    dedup: Dedup = _DEDUP
    limits: Limits = _LIMITS

    routing: Routing | None = None
    control: Control = _CONTROL
    position: Antenna | None = None
    source_positions: Mapping[str, Antenna] | None = None
    http: HttpSettings | None = None
    state_dir: Path | None = None
    archive: ArchiveSettings | None = None
    cluster: ClusterSettings | None = None
    alerts: AlertSettings | None = None
    admin: AdminSettings | None = None
    feeder: FeederSection | None = None
    sdr: SdrSettings | None = None

    @classmethod
    def keys(cls) -> Mapping[str, tuple[Any, Any]]:
        return {**{key: (kind, ()) for key, kind in input_lists().items()}, **super().keys()}

    @classmethod
    def from_values(cls, node: Node, found: dict[str, Any]) -> Self:
        inputs = tuple(entry for key in input_lists() for entry in found.pop(key, ()))
        state_dir = found.get("state_dir") or default_state_dir(node.folder)
        found["state_dir"] = state_dir = state_dir.absolute()
        for key in filter(found.get, ("archive", "alerts")):
            found[key] = replace(found[key], state_dir=state_dir)
        forwarders = [each.with_state_dir(state_dir) for each in found.get("forwarders", ())]
        found["paused"] = tuple(each for each in (*inputs, *forwarders) if each.paused)
        found["forwarders"] = tuple(each for each in forwarders if not each.paused)
        inputs = tuple(each for each in inputs if not each.paused)
        if routing := found.get("routing"):
            off = {each.name for each in forwarders} - {each.name for each in found["forwarders"]}
            found["routing"] = routing.without_targets(off)
        return cls(node=node, inputs=inputs, **found)

    def check(self, faults: Faults) -> None:
        if self.gives("archive") and not self.archive:  # It could be meant as on, or as off.
            faults.add(self.place("archive"), f"archive has no value; {ARCHIVE_ON_OR_OFF}")
        if self.gives("alerts") and not self.alerts:
            faults.add(self.place("alerts"), f"alerts has no value; {ALERTS_ON_OR_OFF}")
        if self.gives("cluster") and not self.cluster:
            fix = f"write it like {CLUSTER_EXAMPLE}, or remove the line"
            faults.add(self.place("cluster"), f"cluster has no value; {fix}")
        if self.gives("sdr") and not self.sdr:
            fix = "write 'sdr: {}' to use a dongle, or remove the line to use none"
            faults.add(self.place("sdr"), f"sdr has no value; {fix}")
        if self.engine == "native" and (why := native.why_unusable()):
            fix = "sudo apt install aismixer-native, or write 'engine: auto'"
            faults.add(self.place("engine"), f"the compiled engine cannot be used: {why}; {fix}")
        for forwarder in self.forwarders:
            if forwarder.filter and forwarder.filter.within_nm and not self.position:
                fix = "add a line such as 'position: {lat: 54.3, lon: 10.1}' at the top level"
                place = forwarder.filter.place("within_nm")
                faults.add(place, f"within_nm needs the antenna's position; {fix}")
        for name, antenna in (self.source_positions or {}).items():
            if name.partition(":")[0] not in source_kinds() or ":" not in name:
                message = f"{quoted(name)} is not a source; write it like udpsec:pier_4 or udp:roof"
                faults.add(antenna.place(), message)

    def uses_native_engine(self) -> bool:
        return self.engine != "python" and native.why_unusable() is None

    def position_of(self, source: str) -> Position | None:
        """Where `source_positions` puts a source's antenna."""
        named = self.source_positions or {}
        antenna = named.get(source) or named.get(source.replace("udpsec:", "uplink:", 1))
        return antenna.position if antenna else None

    @property
    def is_hub(self) -> bool:
        """Whether it has an input for stations."""
        return any(settings.uses_key for settings in self.inputs)

    @property
    def options(self) -> ProcessorOptions:
        return ProcessorOptions(
            station_id=self.station_id,
            c_preserve_ingress_c=self.c_preserve_ingress_c,
            g_preserve_ingress_gid=self.g_preserve_ingress_gid,
            g_always_tag_single=self.g_always_tag_single,
            g_id_digits=self.g_id_digits,
            verify_checksums=self.verify_checksums,
            dedup_key=self.dedup.key,
        )

    @property
    def tables(self) -> TableSettings:
        return TableSettings(
            assembly=self.assembly,
            dedup_ttl=self.dedup.ttl,
            max_entries=self.limits.max_entries,
            max_pending_groups=self.limits.max_pending_groups,
            max_fragments_per_group=self.limits.max_fragments_per_group,
            max_pending_bytes=MAX_PENDING_BYTES,
        )

    @property
    def endpoints(self) -> Sequence[Endpoint]:
        return [
            *self.inputs,
            *self.forwarders,
            *filter(None, [self.http, self.archive, self.cluster, self.alerts]),
        ]

    @property
    def listeners(self) -> list[Listener]:
        """The set-up page's port is among these, though another process opens it."""
        endpoints = [*self.endpoints, *filter(None, [self.admin])]
        return [endpoint.listener for endpoint in endpoints if endpoint.listener]
