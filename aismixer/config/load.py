"""Reads config.yaml and every file that it names."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from aismixer.config import load_feeder
from aismixer.config.advice import advise
from aismixer.config.aliases import read_aliases
from aismixer.config.conflicts import check_ids, check_loops, check_ports
from aismixer.config.document import read_document
from aismixer.config.endpoints import Listener
from aismixer.config.faults import Fault, Faults
from aismixer.config.forwarders import UdpsecForwarder
from aismixer.config.load_feeder import FeederSetup
from aismixer.config.mixer import Config
from aismixer.config.secrets import is_present, read_private_key, read_stations
from aismixer.routing import RoutingTable


@dataclass(frozen=True)
class Setup:
    """Everything that a mixer runs on."""

    config: Config
    table: RoutingTable | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)
    private_key: bytes = field(default=b"", repr=False)
    stations: Mapping[str, bytes] = field(default_factory=dict)
    feeders: Sequence[FeederSetup] = ()
    warnings: Sequence[Fault] = ()
    modified: float = 0.0
    """When config.yaml was last written, to tell whether it has changed since."""

    @property
    def listeners(self) -> list[Listener]:
        """Every port that the mixer and its feeders open."""
        theirs = [f.input.listener for f in self.feeders if f.input and f.input.listener]
        return [*self.config.listeners, *theirs]


def load(path: Path) -> Setup:
    """Raises ConfigError with every fault found."""
    config = Config.read(read_document(path))
    setup, faults, warnings = Setup(config), Faults(), Faults()
    with suppress(OSError):
        setup = replace(setup, modified=path.stat().st_mtime)
    with faults.gathering():
        check_ids(config.inputs, faults)
        check_ids(config.forwarders, faults)
    with faults.gathering():
        table = config.routing.compile(config.forwarders) if config.routing else None
        setup = replace(setup, table=table)
    with faults.gathering():
        setup = replace(setup, aliases=_aliases(config, warnings))
    with faults.gathering():
        setup = _with_private_key(setup)
    with faults.gathering():
        setup = replace(setup, stations=_stations(config, warnings))
    setup = replace(setup, feeders=_feeders(config, path, faults))
    check_ports(setup.listeners, faults)
    check_loops(config.endpoints, setup.listeners, faults)
    faults.raise_any()
    return replace(setup, warnings=[*warnings, *advise(config, setup.table, setup.stations)])


def _aliases(config: Config, warnings: Faults) -> dict[str, str]:
    path = config.udp_alias_map_file
    if is_present(path):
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
    place = (
        config.place("private_key_file") if config.gives("private_key_file") else users[0].place()
    )
    pem = read_private_key(config.private_key_file, place)
    forwarders = tuple(
        replace(f, private_key=pem) if isinstance(f, UdpsecForwarder) else f
        for f in config.forwarders
    )
    return replace(setup, config=replace(config, forwarders=forwarders), private_key=pem)


def _stations(config: Config, warnings: Faults) -> dict[str, bytes]:
    if not config.sec_inputs:
        return {}
    path = config.authorized_keys_file
    stations = read_stations(read_document(path)) if is_present(path) else {}
    if not stations:
        message = f"{path} lists no station; add one with `aismixer keys authorize NAME KEY`"
        warnings.add(config.place("sec_inputs"), message)
    return stations


def _feeders(config: Config, path: Path, faults: Faults) -> list[FeederSetup]:
    """The mixer does not run these, but a fault in one should show at the same restart."""
    names = [file.stem for file in sorted((path.parent / load_feeder.FOLDER).glob("[!.]*.yaml"))]
    feeders = []
    if config.feeder and load_feeder.DEFAULT_NAME not in names:
        with faults.gathering():
            feeders.append(load_feeder.prepare(config.feeder))
    for name in names:
        with faults.gathering():
            feeders.append(load_feeder.prepare(load_feeder.read_section(path, name), name))
    return feeders
