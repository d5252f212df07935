"""Put a feeder, a station and a hub through faults, each in namespaces of its own. Needs root."""

import argparse
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.drill import sandbox
from tools.drill.faults import FAULTS, Fault
from tools.drill.result import Result, table

_STAGGER = 2.0
"""Between two trials, as starting takes far more CPU than running."""


def main() -> int:
    args = _arguments()
    if args.list:
        print(*(f"{fault.name:<19}{fault.story}" for fault in FAULTS.values()), sep="\n")
        return 0
    if lack := sandbox.what_is_lacking():
        sys.exit(f"fault-drill: {lack}")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)  # The sandboxes die with us, and leave nothing.

    gate = threading.Lock()

    def run(fault: Fault) -> Result:
        with gate:
            time.sleep(_STAGGER)
        result = sandbox.run(fault.name, args.quick, args.logs)
        print(f"{fault.name}: {'; '.join(result.misses) or 'passed'}", file=sys.stderr)
        return result

    usual = [name for name, fault in FAULTS.items() if fault.quick or not args.quick]
    chosen = [FAULTS[name] for name in dict.fromkeys(args.faults or usual)]
    together = [fault for fault in chosen if not fault.alone]
    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(run, sorted(together, key=lambda fault: not fault.slow)))
    results += [run(fault) for fault in chosen if fault.alone]
    print(table(results))
    return int(any(result.misses for result in results))


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="fault-drill", description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help="run only these")
    parser.add_argument("--list", action="store_true", help="name the faults")
    parser.add_argument("--quick", action="store_true", help="a subset, with no target for times")
    parser.add_argument(
        "--jobs", type=int, default=3 * (os.cpu_count() or 1), help="how many at once (3 a core)"
    )
    parser.add_argument("--logs", type=Path, metavar="DIR", help="keep the processes' logs here")
    args = parser.parse_args()
    if unknown := [name for name in args.faults if name not in FAULTS]:
        parser.error(f"there is no fault {unknown[0]!r}; see --list")
    if args.jobs < 1:
        parser.error("--jobs must be 1 or more")
    return args


if __name__ == "__main__":
    sys.exit(main())
