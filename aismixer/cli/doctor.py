"""Find why nothing is flowing, and say what to do. Exits 0 only if nothing is broken."""

import argparse
from collections import Counter
from collections.abc import Iterable

from aismixer.cli.common import EXIT_CONFIG, EXIT_FAILURE
from aismixer.cli.terminal import GREEN, RED, YELLOW, coloured, wrapped
from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from aismixer.doctor.checks import examine_setup, examine_without_config
from aismixer.doctor.finding import Finding, Level
from aismixer.text import counted

_COLOURS = {Level.OK: GREEN, Level.NOTE: YELLOW, Level.CHECK: YELLOW, Level.FAULT: RED}


def run(args: argparse.Namespace) -> int:
    try:
        setup = load(args.config)
    except ConfigError as error:
        faults = _show(examine_without_config(error))[Level.FAULT]
        print(f"\n{counted(faults, 'fault')}. Fix the config, and run this again for the rest.")
        return EXIT_CONFIG
    levels = _show(examine_setup(args.config, setup))
    if faults := levels[Level.FAULT]:
        print(f"\n{counted(faults, 'fault')}.")
        return EXIT_FAILURE
    print(
        "\nNothing is down, but see CHECK above." if levels[Level.CHECK] else "\nNothing is broken."
    )
    return 0


def _show(findings: Iterable[Finding]) -> Counter[Level]:
    """Print findings, and count them by level."""
    levels: Counter[Level] = Counter()
    for level, text, fix in findings:
        print(wrapped(text, f"{level:<7}").replace(level, coloured(level, _COLOURS[level]), 1))
        if fix:
            print(wrapped(fix, "       fix: "), flush=True)
        levels[level] += 1
    return levels
