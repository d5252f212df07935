"""The top level of config.yaml."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from aismixer.config.control import Control
from aismixer.config.endpoints import Endpoint, Listener
from aismixer.config.faults import Faults
from aismixer.config.feeder import FeederSection
from aismixer.config.filters import Antenna
from aismixer.config.forwarders import AnyForwarder
from aismixer.config.http import HttpSettings
from aismixer.config.inputs import AnyTcpInput, UdpInputSettings, UdpsecInputSettings
from aismixer.config.routing import Routing
from aismixer.config.secrets import DEFAULT_AUTHORIZED_KEYS, DEFAULT_PRIVATE_KEY
from aismixer.config.section import Section
from aismixer.config.values import Name, Seconds, integer


@dataclass(frozen=True, kw_only=True)
class Dedup(Section):
    ttl: Seconds = 30.0
    key: Literal["sentence", "payload"] = "sentence"


@dataclass(frozen=True, kw_only=True)
class Limits(Section):
    max_entries: Annotated[int, integer(1, 50_000_000)] = 250_000
    max_pending_groups: Annotated[int, integer(1, 1_000_000)] = 10_000
    max_fragments_per_group: Annotated[int, integer(1, 99)] = 9


_DEDUP, _LIMITS, _CONTROL = Dedup(), Limits(), Control()


@dataclass(frozen=True, kw_only=True)
class Config(Section):
    station_id: Name | None = "mixstation_1"
    debug: bool = False

    udp_inputs: tuple[UdpInputSettings, ...] = ()
    sec_inputs: tuple[UdpsecInputSettings, ...] = ()
    tcp_inputs: tuple[AnyTcpInput, ...] = ()
    udp_alias_map_file: Path = Path("udp_alias_map.yaml")
    private_key_file: Path = DEFAULT_PRIVATE_KEY
    authorized_keys_file: Path = DEFAULT_AUTHORIZED_KEYS
    forwarders: tuple[AnyForwarder, ...] = ()

    g_preserve_ingress_gid: bool = True
    g_id_digits: Annotated[int, integer(1, 32)] = 18
    g_always_tag_single: bool = False
    c_preserve_ingress_c: bool = True
    verify_checksums: bool = False
    dedup: Dedup = _DEDUP
    limits: Limits = _LIMITS

    routing: Routing | None = None
    control: Control = _CONTROL
    position: Antenna | None = None
    http: HttpSettings | None = None
    feeder: FeederSection | None = None

    def check(self, faults: Faults) -> None:
        for forwarder in self.forwarders:
            if forwarder.filter and forwarder.filter.within_nm and not self.position:
                mend = "add a line such as 'position: {lat: 54.3, lon: 10.1}' at the top level"
                place = forwarder.filter.place("within_nm")
                faults.add(place, f"within_nm needs the antenna's position; {mend}")

    @property
    def inputs(self) -> Sequence[Endpoint]:
        return [*self.udp_inputs, *self.sec_inputs, *self.tcp_inputs]

    @property
    def endpoints(self) -> Sequence[Endpoint]:
        return [*self.inputs, *self.forwarders, *filter(None, [self.http])]

    @property
    def listeners(self) -> list[Listener]:
        return [endpoint.listener for endpoint in self.endpoints if endpoint.listener]
