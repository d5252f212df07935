"""Validate the config and the files that it names. Exits 78 if anything is wrong."""

import argparse
from pathlib import Path

from aismixer.config import load_feeder
from aismixer.config.document import read_document
from aismixer.config.load import load
from aismixer.core.text import counted, printable


def run(args: argparse.Namespace) -> int:
    if load_feeder.is_feeder_file(read_document(args.config)):
        return _check_feeder(args.config)
    setup = load(args.config)
    for place, message in setup.warnings:
        print(printable(f"{place}: warning: {message}"))
    config = setup.config
    routing = counted(len(setup.table.route_names), "route") if setup.table else "no routing"
    parts = counted(len(config.inputs), "input"), counted(len(config.forwarders), "forwarder")
    print(f"{args.config}: ok ({', '.join(parts)}, {routing})")
    return 0


def _check_feeder(path: Path) -> int:
    feeder = load_feeder.prepare(load_feeder.read_section(path))
    source = feeder.input.address if feeder.input else "a DEVICE"
    print(f"{path}: ok (a feeder from {source} to {feeder.output.name})")
    return 0
