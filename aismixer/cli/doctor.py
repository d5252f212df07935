"""Find why nothing is flowing, and say what to do. Exits 0 only if nothing is broken."""

import argparse
from collections import Counter
from collections.abc import Iterable

from aismixer.cli.common import EXIT_CONFIG, EXIT_FAILURE
from aismixer.cli.terminal import GREEN, RED, YELLOW, coloured, wrapped
from aismixer.config.faults import ConfigError, Fault
from aismixer.config.load import Setup, load
from aismixer.config.mixer import Config
from aismixer.doctor.finding import Finding, Level, ok
from aismixer.doctor.firewall import check_firewall
from aismixer.doctor.keys import check_keys
from aismixer.doctor.network import check_clock, check_listeners, check_names
from aismixer.doctor.serial_ports import check_serial_ports
from aismixer.doctor.service import check_service
from aismixer.doctor.spools import check_spools
from aismixer.text import counted

_WITHOUT_CONFIG = (check_clock, check_serial_ports)
_CHECKS = (
    check_keys,
    check_spools,
    *_WITHOUT_CONFIG,
    check_listeners,
    check_firewall,
    check_names,
    check_service,
)
_COLOURS = {Level.OK: GREEN, Level.NOTE: YELLOW, Level.CHECK: YELLOW, Level.FAULT: RED}


def run(args: argparse.Namespace) -> int:
    try:
        setup = load(args.config)
    except ConfigError as error:
        levels = _show(_from_config(Level.FAULT, each) for each in error.faults)
        levels += _show(finding for check in _WITHOUT_CONFIG for finding in check(Setup(Config())))
        faults = levels[Level.FAULT]
        print(f"\n{counted(faults, 'fault')}. Fix the config, and run this again for the rest.")
        return EXIT_CONFIG
    _show([ok(f"{args.config} is valid")])
    _show(_from_config(Level.NOTE, each) for each in setup.warnings)
    levels = _show(finding for check in _CHECKS for finding in check(setup))
    if faults := levels[Level.FAULT]:
        print(f"\n{counted(faults, 'fault')}.")
        return EXIT_FAILURE
    print(
        "\nNothing is down, but see CHECK above." if levels[Level.CHECK] else "\nNothing is broken."
    )
    return 0


def _from_config(level: Level, fault: Fault) -> Finding:
    """A config's messages end with their fix."""
    text, _, fix = str(fault).partition("; ")
    return Finding(level, text, fix)


def _show(findings: Iterable[Finding]) -> Counter[Level]:
    """Print findings, and count them by level."""
    levels: Counter[Level] = Counter()
    for level, text, fix in findings:
        print(wrapped(text, f"{level:<7}").replace(level, coloured(level, _COLOURS[level]), 1))
        if fix:
            print(wrapped(fix, "       fix: "), flush=True)
        levels[level] += 1
    return levels
