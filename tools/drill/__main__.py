"""Put a feeder, a station and a hub through faults, each in namespaces of its own. Needs root."""

import argparse
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import get_args

from tools.drill import sandbox
from tools.drill.cluster.faults import CLUSTER_FAULTS, ClusterFault
from tools.drill.cluster.result import ClusterResult
from tools.drill.faults import FAULTS, Fault
from tools.drill.result import Result, table
from tools.drill.uplink.faults import UPLINK_FAULTS, UplinkFault
from tools.drill.uplink.result import UplinkResult
from tools.load.captures import add_capture_option

AnyFault = Fault | UplinkFault | ClusterFault
AnyResult = Result | UplinkResult | ClusterResult
ALL_FAULTS: dict[str, AnyFault] = {**FAULTS, **UPLINK_FAULTS, **CLUSTER_FAULTS}
_STAGGER = 2.0
"""Between two trials, as starting takes far more CPU than running."""


def main() -> int:
    args = _arguments()
    if args.list:
        print(*(f"{fault.name:<31}{fault.story}" for fault in ALL_FAULTS.values()), sep="\n")
        return 0
    if lack := sandbox.what_is_lacking():
        sys.exit(f"fault-drill: {lack}")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)  # The sandboxes die with us, and leave nothing.

    gate = threading.Lock()

    def run(fault: AnyFault) -> AnyResult:
        with gate:
            time.sleep(_STAGGER)
        result = _try(fault, args)
        print(f"{fault.name}: {'; '.join(result.misses) or 'passed'}", file=sys.stderr)
        return result

    usual = [name for name, fault in args.family.items() if fault.quick or not args.quick]
    chosen = [ALL_FAULTS[name] for name in dict.fromkeys(args.faults or usual)]
    chosen = [fault for fault in chosen if _can_run(fault)]
    together = [fault for fault in chosen if not fault.alone]
    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(run, sorted(together, key=lambda fault: not fault.slow)))
    results += [run(fault) for fault in chosen if fault.alone]
    kinds = ([each for each in results if type(each) is kind] for kind in get_args(AnyResult))
    print(*(table(each) for each in kinds if each), sep="\n\n")
    return int(not results or any(result.misses for result in results))


def _can_run(fault: AnyFault) -> bool:
    if lack := isinstance(fault, ClusterFault) and fault.what_is_lacking():
        print(f"{fault.name}: skipped, as it needs {lack}", file=sys.stderr)
    return not lack


def _try(fault: AnyFault, args: argparse.Namespace) -> AnyResult:
    order = {"name": fault.name, "quick": args.quick, "logs": args.logs and args.logs.resolve()}
    if isinstance(fault, Fault):
        return Result(**sandbox.run("tools.drill.trial", **order))
    if isinstance(fault, ClusterFault):
        return ClusterResult(**sandbox.run("tools.drill.cluster.trial", **order))
    return UplinkResult(**sandbox.run("tools.drill.uplink.trial", **order, captures=args.capture))


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="fault-drill", description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help="run only these")
    parser.add_argument("--list", action="store_true", help="name the faults")
    parser.add_argument("--quick", action="store_true", help="a subset, with no target for times")
    families = parser.add_mutually_exclusive_group()
    for name, faults in (("uplink", UPLINK_FAULTS), ("cluster", CLUSTER_FAULTS)):
        words = f"only the faults of the {name}"
        families.add_argument(
            f"--{name}", dest="family", action="store_const", const=faults, help=words
        )
    parser.set_defaults(family=ALL_FAULTS)
    add_capture_option(parser, "for the uplink to carry")
    parser.add_argument(
        "--jobs", type=int, default=3 * (os.cpu_count() or 1), help="how many at once (3 a core)"
    )
    parser.add_argument("--logs", type=Path, metavar="DIR", help="keep the processes' logs here")
    args = parser.parse_args()
    if unknown := [name for name in args.faults if name not in ALL_FAULTS]:
        parser.error(f"there is no fault {unknown[0]!r}; see --list")
    if args.jobs < 1:
        parser.error("--jobs must be 1 or more")
    return args


if __name__ == "__main__":
    sys.exit(main())
