"""Validate the config and the files that it names. Exits 78 if anything is wrong."""

import argparse

from aismixer.config.load import load
from aismixer.core.text import counted, printable


def run(args: argparse.Namespace) -> int:
    setup = load(args.config)
    for place, message in setup.warnings:
        print(printable(f"{place}: warning: {message}"))
    config = setup.config
    routing = counted(len(setup.table.route_names), "route") if setup.table else "no routing"
    parts = counted(len(config.inputs), "input"), counted(len(config.forwarders), "forwarder")
    print(f"{args.config}: ok ({', '.join(parts)}, {routing})")
    return 0
