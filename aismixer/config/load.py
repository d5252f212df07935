"""Loads what a mixer or a feeder runs on: its config, and every file that the config names."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from aismixer.config import feeder_config
from aismixer.config.advice import advise
from aismixer.config.aliases import read_aliases
from aismixer.config.conflicts import check_ids, check_loops, check_ports
from aismixer.config.document import read_document
from aismixer.config.endpoints import Listener
from aismixer.config.faults import Fault, Faults
from aismixer.config.feeder import DEFAULT_NAME, FeederSection
from aismixer.config.forwarders import UdpsecForwarder
from aismixer.config.mixer import Config
from aismixer.config.secrets import may_exist, read_private_key, read_stations
from aismixer.routing import RoutingTable


@dataclass(frozen=True)
class Setup:
    """Everything that a mixer or a feeder runs on."""

    config: Config
    table: RoutingTable | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)
    private_key: bytes = field(default=b"", repr=False)
    stations: Mapping[str, bytes] = field(default_factory=dict)
    feeders: Mapping[str, "Setup"] = field(default_factory=dict)
    """The feeders that a mixer's config describes, by name. They are processes of their own."""
    warnings: Sequence[Fault] = ()
    modified: float = 0.0
    """When config.yaml was last written, to tell whether it has changed since."""
    log_level: str = "INFO"

    @property
    def with_feeders(self) -> list["Setup"]:
        return [self, *self.feeders.values()]

    @property
    def listeners(self) -> list[Listener]:
        """Every port that the mixer and its feeders open."""
        return [listener for setup in self.with_feeders for listener in setup.config.listeners]


def load(path: Path) -> Setup:
    """A mixer's setup. Raises ConfigError with every fault found."""
    config = Config.read(read_document(path))
    setup, faults, warnings = Setup(config), Faults(), Faults()
    with suppress(OSError):
        setup = replace(setup, modified=path.stat().st_mtime)
    with faults.collecting():
        check_ids(config.inputs, faults)
        check_ids(config.forwarders, faults)
    with faults.collecting():
        table = config.routing.compile(config.forwarders) if config.routing else None
        setup = replace(setup, table=table)
    with faults.collecting():
        setup = replace(setup, aliases=_aliases(config, warnings))
    with faults.collecting():
        setup = replace(setup, stations=_stations(config, warnings))
    setup = _finish(replace(setup, feeders=_feeders(config, path, faults)), faults)
    return replace(setup, warnings=[*warnings, *advise(config, setup.table, setup.stations)])


def load_feeder(
    section: FeederSection,
    name: str = DEFAULT_NAME,
    device: Path | None = None,
    to: tuple[str, int] | None = None,
) -> Setup:
    """A feeder's setup. `device` and `to` come from the command line, and override the section."""
    config = feeder_config.as_config(section, name, device, to)
    return _finish(Setup(config, log_level=section.log_level), Faults())


def _finish(setup: Setup, faults: Faults) -> Setup:
    """Read the private key, check the ports, and raise all the faults that have been found."""
    with faults.collecting():
        setup = _with_private_key(setup)
    check_ports(setup.listeners, faults)
    check_loops(setup.config.endpoints, setup.listeners, faults)
    faults.raise_any()
    return setup


def _aliases(config: Config, warnings: Faults) -> dict[str, str]:
    path = config.udp_alias_map_file
    if may_exist(path):
        return read_aliases(path)
    if config.gives("udp_alias_map_file"):
        message = f"{path} does not exist, so no sender has an alias; make it or remove this line"
        warnings.add(config.place("udp_alias_map_file"), message)
    return {}


def _with_private_key(setup: Setup) -> Setup:
    config = setup.config
    users = [endpoint for endpoint in config.endpoints if endpoint.kind == "udpsec"]
    if not users:
        return setup
    key = next(filter(config.gives, ("private_key_file", "station_private_key")), None)
    pem = read_private_key(config.private_key_file, config.place(key) if key else users[0].place())
    forwarders = tuple(
        replace(f, private_key=pem) if isinstance(f, UdpsecForwarder) else f
        for f in config.forwarders
    )
    return replace(setup, config=replace(config, forwarders=forwarders), private_key=pem)


def _stations(config: Config, warnings: Faults) -> dict[str, bytes]:
    if not config.is_hub:
        return {}
    path = config.authorized_keys_file
    stations = read_stations(read_document(path)) if may_exist(path) else {}
    if not stations:
        message = f"{path} lists no station; add one with `aismixer keys authorize NAME KEY`"
        warnings.add(config.place("sec_inputs"), message)
    return stations


def _feeders(config: Config, path: Path, faults: Faults) -> dict[str, Setup]:
    """The mixer does not run these, but a fault in one should show at the same restart."""
    names, feeders = feeder_config.names_with_own_files(path), {}
    if config.feeder and DEFAULT_NAME not in names:
        with faults.collecting():
            feeders[DEFAULT_NAME] = load_feeder(config.feeder)
    for name in names:
        with faults.collecting():
            feeders[name] = load_feeder(feeder_config.read_section(path, name), name)
    return feeders
