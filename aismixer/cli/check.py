"""Validate the config and the files that it names. Exits 78 if anything is wrong."""

import argparse
from pathlib import Path

from aismixer.config import feeder_config
from aismixer.config.advice import recommend
from aismixer.config.document import read_document
from aismixer.config.load import Setup, load, load_feeder
from aismixer.text import counted, printable


def run(args: argparse.Namespace) -> int:
    if feeder_config.is_feeder_file(read_document(args.config)):
        return _check_feeder(args.config)
    setup = load(args.config)
    _show_warnings(setup)
    config = setup.config
    for place, message in recommend(config):
        print(printable(f"{place.file}: tip: {message}"))
    routing = counted(len(setup.table.route_names), "route") if setup.table else "no routing"
    parts = counted(len(config.inputs), "input"), counted(len(config.forwarders), "forwarder")
    print(f"{args.config}: ok ({', '.join(parts)}, {routing})")
    return 0


def _check_feeder(path: Path) -> int:
    setup = load_feeder(feeder_config.read_section(path))
    _show_warnings(setup)
    config = setup.config
    source = config.inputs[0].address if config.inputs else "a DEVICE"
    [output] = config.forwarders
    target = f"{output.kind}:{output.address}"
    print(f"{path}: ok (a feeder from {source} to {target})")
    return 0


def _show_warnings(setup: Setup) -> None:
    for place, message in setup.warnings:
        print(printable(f"{place}: warning: {message}"))
