"""Reads config.yaml and every file that it names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aismixer.config.advice import advise
from aismixer.config.aliases import read_aliases
from aismixer.config.conflicts import check_ids, check_loops, check_ports
from aismixer.config.document import read_document
from aismixer.config.faults import Fault, Faults
from aismixer.config.mixer import Config
from aismixer.routing import RoutingTable


@dataclass(frozen=True)
class Setup:
    """Everything that a mixer runs on."""

    config: Config
    table: RoutingTable | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)
    warnings: Sequence[Fault] = ()


def load(path: Path) -> Setup:
    """Raises ConfigError with every fault found."""
    config = Config.read(read_document(path))
    faults, warnings = Faults(), Faults()
    check_ids(config.inputs, faults)
    check_ids(config.forwarders, faults)
    check_ports(config.listeners, faults)
    check_loops(config.endpoints, config.listeners, faults)

    table, aliases = None, {}
    with faults.gathering():
        table = config.routing.compile(config.forwarders) if config.routing else None
    with faults.gathering():
        aliases = _aliases(config, warnings)
    faults.raise_any()
    return Setup(config, table, aliases, [*warnings, *advise(config, table, ())])


def _aliases(config: Config, warnings: Faults) -> dict[str, str]:
    path = config.udp_alias_map_file
    if is_present(path):
        return read_aliases(path)
    if config.gives("udp_alias_map_file"):
        message = f"{path} does not exist, so no sender has an alias; make it or remove this line"
        warnings.add(config.place("udp_alias_map_file"), message)
    return {}


def is_present(path: Path) -> bool:
    """True as well where we may not look, so that reading it reports why."""
    try:
        return path.exists()
    except OSError:
        return True
