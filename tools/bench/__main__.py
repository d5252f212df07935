"""Measure aismixer on loopback, and print the figures as Markdown tables."""

import argparse
import platform
import resource

from tools.bench.archive import disk, exporting, recording
from tools.bench.captures import mix
from tools.bench.cluster import cluster
from tools.bench.memory import memory
from tools.bench.page import page
from tools.bench.scaling import scaling
from tools.bench.spool import spool
from tools.bench.throughput import cpu, latency, rates
from tools.bench.uplink import uplink_bytes, uplink_delay, uplink_drain
from tools.bench.uplink_hub import uplink_hub
from tools.load.captures import add_capture_option

PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (
        *(cpu, rates, latency, scaling, memory, mix, recording, disk, exporting),
        *(uplink_bytes, uplink_delay, uplink_drain, uplink_hub, spool, page, cluster),
    )
}


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (all)")
    parser.add_argument("--rounds", type=int, default=5, help="for each CPU figure (%(default)s)")
    add_capture_option(parser, "for `mix`, `disk`, `spool` and the uplink")
    parser.add_argument("--stations", type=int, default=1000, help="for uplink-hub (%(default)s)")
    args = parser.parse_args()
    if unknown := set(args.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    print(f"Python {platform.python_version()} on {platform.machine()}")
    for name in args.parts or PARTS:
        print()
        for number, row in enumerate(PARTS[name](args)):
            print(f"| {' | '.join(row)} |", flush=True)
            if number == 0:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
