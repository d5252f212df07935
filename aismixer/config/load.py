"""Loads what a mixer or a feeder runs on: its config, and every file that the config names."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from aismixer.config import feeder_config
from aismixer.config.advice import advise
from aismixer.config.aliases import read_aliases
from aismixer.config.conflicts import (
    check_ids,
    check_loops,
    check_ports,
    check_serial_devices,
    check_spools,
)
from aismixer.config.document import may_exist, parse_document, read_document, read_file
from aismixer.config.endpoints import Listener
from aismixer.config.faults import Fault, Faults
from aismixer.config.feeder import DEFAULT_NAME, FeederSection
from aismixer.config.forwarders import HubForwarder
from aismixer.config.mixer import Config
from aismixer.config.sdr import SDR_FEEDER, SdrSettings
from aismixer.config.secrets import read_private_key, read_stations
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
    files: Mapping[str, bool] = field(default_factory=dict)
    """Whether each file of settings that was read was empty, by its path."""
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
    root = read_document(path)
    config = Config.read(root)
    setup, faults = Setup(config, files={str(path): root.value is None}), Faults()
    with suppress(OSError):
        setup = replace(setup, modified=path.stat().st_mtime)
    with faults.collecting():
        check_ids(config.inputs, faults)
        check_ids(config.forwarders, faults)
    with faults.collecting():
        table = config.routing.compile(config.forwarders) if config.routing else None
        setup = replace(setup, table=table)
    with faults.collecting():
        setup = _with_aliases(setup)
    with faults.collecting():
        setup = replace(setup, stations=_stations(config))
    feeders = _feeders(config, path, faults)
    feeders_inputs = [each for feeder in feeders.values() for each in feeder.config.inputs]
    check_serial_devices(config.inputs, feeders_inputs, faults)
    feeders_outputs = [each for feeder in feeders.values() for each in feeder.config.forwarders]
    check_spools(config.forwarders, feeders_outputs, faults)
    return _with_warnings(_finish(replace(setup, feeders=feeders), faults))


def with_present_stations(setup: Setup) -> Setup:
    """The same setup, with its authorized_keys file read again. Raises ConfigError."""
    return _with_warnings(replace(setup, stations=_stations(setup.config)))


def load_feeder(
    section: FeederSection,
    name: str = DEFAULT_NAME,
    device: Path | None = None,
    to: tuple[str, int] | None = None,
) -> Setup:
    """A feeder's setup. `device` and `to` come from the command line, and override the section."""
    config = feeder_config.as_config(section, name, device, to)
    files = {section.place().file: section.file_is_empty}
    warnings = list(config.forwarders[0].warnings())
    setup = Setup(config, warnings=warnings, files=files, log_level=section.log_level)
    return _finish(setup, Faults())


def load_sdr_feeder(settings: SdrSettings) -> Setup:
    """The setup of a dongle's feeder. It has no input if the dongle is never to be used."""
    inputs = () if settings.use == "never" else (settings,)
    return Setup(Config(inputs=inputs, forwarders=(settings.output,)))


def _finish(setup: Setup, faults: Faults) -> Setup:
    """Read the private key, check the ports, and raise all the faults that have been found."""
    with faults.collecting():
        setup = _with_private_key(setup)
    check_ports(setup.listeners, faults)
    check_loops(setup.config.endpoints, setup.listeners, faults)
    faults.raise_any()
    return setup


def _with_warnings(setup: Setup) -> Setup:
    about_feeders = [each for feeder in setup.feeders.values() for each in feeder.warnings]
    about_mixer = advise(setup.config, setup.table, setup.stations)
    return replace(setup, warnings=[*about_mixer, *about_feeders])


def _with_aliases(setup: Setup) -> Setup:
    path = setup.config.udp_alias_map_file
    if not may_exist(path):
        return setup
    data = read_file(path)
    files = {**setup.files, str(path): not data.strip()}
    return replace(setup, aliases=read_aliases(parse_document(data, path)), files=files)


def _with_private_key(setup: Setup) -> Setup:
    config = setup.config
    users = [endpoint for endpoint in config.endpoints if endpoint.uses_key]
    if not users:
        return setup
    key = next(filter(config.gives, ("private_key_file", "station_private_key")), None)
    pem = read_private_key(config.private_key_file, config.place(key) if key else users[0].place())
    forwarders = tuple(
        replace(f, private_key=pem) if isinstance(f, HubForwarder) else f for f in config.forwarders
    )
    return replace(setup, config=replace(config, forwarders=forwarders), private_key=pem)


def _stations(config: Config) -> dict[str, bytes]:
    path = config.authorized_keys_file
    return read_stations(read_document(path)) if config.is_hub and may_exist(path) else {}


def _feeders(config: Config, path: Path, faults: Faults) -> dict[str, Setup]:
    """Load the feeders that the config describes.

    The mixer does not run them, but loading them here reports their faults along with its own.
    """
    names, feeders = feeder_config.names_with_own_files(path), {}
    if config.feeder and DEFAULT_NAME not in names:
        with faults.collecting():
            feeders[DEFAULT_NAME] = load_feeder(config.feeder)
    for name in names:
        with faults.collecting():
            feeders[name] = load_feeder(feeder_config.read_section(path, name), name)
    if config.sdr and config.sdr.use != "never":
        if SDR_FEEDER in names:
            message = f"the dongle's feeder is named {SDR_FEEDER}; rename feeders/{SDR_FEEDER}.yaml"
            faults.add(config.place("sdr"), message)
        feeders[SDR_FEEDER] = load_sdr_feeder(config.sdr)
    return feeders
