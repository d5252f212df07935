"""All of the doctor's checks, in order."""

from collections.abc import Iterator
from pathlib import Path

from aismixer.config.extras import require
from aismixer.config.faults import ConfigError, Fault, Faults
from aismixer.config.load import Setup, load
from aismixer.config.mixer import Config
from aismixer.doctor.alerts import check_alerts
from aismixer.doctor.clock import check_clock
from aismixer.doctor.finding import Finding, Level, ok
from aismixer.doctor.firewall import check_firewall
from aismixer.doctor.keys import check_keys
from aismixer.doctor.network import check_listeners, check_names
from aismixer.doctor.sdr import check_sdr
from aismixer.doctor.serial_ports import check_serial_ports
from aismixer.doctor.service import check_service
from aismixer.doctor.spools import check_spools

_WITHOUT_CONFIG = (check_clock, check_serial_ports)
_CHECKS = (
    check_keys,
    check_spools,
    check_alerts,
    *_WITHOUT_CONFIG,
    check_sdr,
    check_listeners,
    check_firewall,
    check_names,
    check_service,
)


def examine(config: Path) -> Iterator[Finding]:
    try:
        setup = load(config)
    except ConfigError as error:
        return examine_without_config(error)
    return examine_setup(config, setup)


def examine_setup(config: Path, setup: Setup) -> Iterator[Finding]:
    yield ok(f"{config} is valid")
    yield from (_from_config(Level.NOTE, each) for each in setup.warnings)
    yield from (_from_config(Level.FAULT, each) for each in _lacking_for_page(setup.config))
    yield from (finding for check in _CHECKS for finding in check(setup))


def examine_without_config(error: ConfigError) -> Iterator[Finding]:
    yield from (_from_config(Level.FAULT, each) for each in error.faults)
    yield from (finding for check in _WITHOUT_CONFIG for finding in check(Setup(Config())))


def _lacking_for_page(config: Config) -> Faults:
    """Check for the set-up page's libraries. Loading a config does not, as the mixer needs none."""
    faults = Faults()
    if config.admin:
        require("admin", "the set-up page", config.place("admin"), faults)
    return faults


def _from_config(level: Level, fault: Fault) -> Finding:
    """Split a config's message, which has the form "problem; fix", into a finding."""
    text, _, fix = str(fault).partition("; ")
    return Finding(level, text, fix)
