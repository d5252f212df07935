"""The feeder's settings: the `feeder:` section, or a file of their own."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

from aismixer.config import values
from aismixer.config.document import Node
from aismixer.config.faults import ConfigError, Fault, Faults
from aismixer.config.inputs import SerialSettings
from aismixer.config.secrets import DEFAULT_PRIVATE_KEY, public_key
from aismixer.config.section import DERIVED, Section, choice
from aismixer.config.values import Host, IpAddress, Network, Port, Seconds, StationName
from aismixer.udpsec.timing import Timing

if TYPE_CHECKING:
    from aismixer.config.uplink import UplinkOutput

DEFAULT_NAME = "feeder"
_TIMING = Timing()


@dataclass(frozen=True, kw_only=True)
class Output(Section):
    """A feeder's `output`. An uplink has further keys, so it is read by a class of its own."""

    type: Literal["udp", "udpsec"] = "udp"
    host: Host = "127.0.0.1"
    port: Port = 17778
    source_ip: IpAddress | None = None


def _output(node: Node) -> "Output | UplinkOutput":
    given = node.entries()
    kind = given.get("type")
    if kind and kind.value and choice(kind, ("udp", "udpsec", "uplink")) == "uplink":
        from aismixer.config.uplink import UplinkOutput

        return UplinkOutput.read(node)
    for key in sorted(given.keys() & {"batch", "spool"}):
        given[key].refuse(f"only an uplink has '{key}'; set 'type: uplink', or remove it")
    return Output.read(node)


@dataclass(frozen=True, kw_only=True)
class FeederSection(Section):
    """One feeder's settings. The `remote_` keys are an older spelling of a udpsec output."""

    file_is_empty: bool = field(default=False, metadata=DERIVED)

    input: SerialSettings | None = None
    listen_ip: IpAddress | None = None
    listen_port: Port | None = None
    allow_from: tuple[Network, ...] | None = None

    output: Annotated["Output | UplinkOutput", _output] | None = None
    state_dir: Path | None = None
    remote_host: Host | None = None
    remote_port: Port = 19999
    source_ip: IpAddress | None = None

    pass_through: tuple[values.SentenceName, ...] = ()

    station_id: StationName | None = None
    station_private_key: Path = DEFAULT_PRIVATE_KEY
    # These are read only for an output to a hub, as older files name keys that they do not use.
    remote_public_key: Node | None = None
    aismixer_public_key: Node | None = None
    keepalive_interval: Seconds = _TIMING.keepalive_interval
    peer_timeout: Seconds = _TIMING.peer_timeout
    session_refresh_interval: Annotated[float, values.duration(0, 31_536_000)] = (
        _TIMING.session_refresh_interval
    )
    reconnect_delay: Seconds = _TIMING.reconnect_delay
    max_age: Seconds | None = None
    """The default depends on the type of the output."""
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"] = "INFO"

    def check(self, faults: Faults) -> None:
        if self.listen_ip and not (self.listen_port or self.input):
            faults.add(self.place("listen_ip"), "listen_ip needs a listen_port; add one")
        if self.gives("remote_port") and not (self.remote_host or self.output):
            faults.add(self.place("remote_port"), "remote_port needs a remote_host; add one")
        if self.input and self.input.paused:
            message = "a feeder's input cannot be paused; remove or comment out the feeder instead"
            faults.add(self.input.place("paused"), message)

    @property
    def timing(self) -> Timing:
        given = Timing(*(getattr(self, key) for key in Timing._fields))
        return given._replace(max_age=self.max_age or _TIMING.max_age)

    @property
    def destination(self) -> "Output | UplinkOutput":
        if self.output is None and self.remote_host:
            return Output(
                type="udpsec",
                host=self.remote_host,
                port=self.remote_port,
                source_ip=self.source_ip,
            )
        return self.output or Output(source_ip=self.source_ip)

    def required_station_id(self) -> str:
        return self.station_id or self._refuse_without("station_id")

    def required_hub_key(self) -> bytes:
        node = self.remote_public_key or self.aismixer_public_key
        return public_key(node or self._refuse_without("remote_public_key"))

    def _refuse_without(self, key: str) -> NoReturn:
        output = "an uplink" if self.destination.type == "uplink" else "a udpsec"
        place = self.place("output" if self.output else "remote_host")
        raise ConfigError(Fault(place, f"{output} output needs '{key}' beside it; add that"))
