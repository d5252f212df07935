"""Throw many faults at once at stations and two clustered hubs, and audit the books. Needs root."""

import argparse
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.drill import sandbox
from tools.drill.system import plan
from tools.drill.system.faults import TROUBLES
from tools.load.captures import add_capture_option
from tools.load.store import server_program

_TREE = Path(__file__).parents[3]
_FULL, _QUICK = {"minutes": 30, "stations": 20}, {"minutes": 1.5, "stations": 7}


def main() -> int:
    args = _arguments()
    length = 60 * args.minutes
    if args.list:
        cast, pace = plan.stations(args.stations), plan.QUICK if args.quick else plan.FULL
        for each in plan.schedule(args.seed, length, pace, cast, TROUBLES):
            lasting = ", which must raise an alert" if each.alert else ""
            print(
                f"{each.began:5.0f} to {each.ended:4.0f} s  {each.fault} of {each.subject}{lasting}"
            )
        return 0
    if lack := sandbox.what_is_lacking() or (not server_program() and "install redis-server"):
        sys.exit(f"system-drill: {lack}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # The sandbox ends with us.
    with tempfile.TemporaryDirectory() as folder:
        found = sandbox.run(
            "tools.drill.system.trial",
            name=f"system-{args.engine}-{args.seed}",
            seed=args.seed,
            length=length,
            stations=args.stations,
            quick=args.quick,
            engine=args.engine,
            captures=args.capture,
            released=_unpack_release(folder),
            logs=args.logs and args.logs.resolve(),
        )
    for title, figure in found.get("figures", {}).items():
        print(f"{title}: {figure}")
    print(*(f"MISSED: {miss}" for miss in found["misses"]), sep="\n")
    print(
        f"Seed {args.seed} on the {args.engine} engine {'failed' if found['misses'] else 'passed'}."
    )
    return int(bool(found["misses"]))


def _unpack_release(folder: str) -> str | None:
    commit = (_TREE / "tests/compat/v1_0_0/commit").read_text().strip()
    command = ["git", "-C", _TREE, "archive", commit, "aismixer"]
    if not shutil.which("git") or (done := subprocess.run(command, capture_output=True)).returncode:
        print("This tree has no history, so no station runs 1.0.0.", file=sys.stderr)
        return None
    subprocess.run(["tar", "-x", "-C", folder], input=done.stdout, check=True)
    return folder


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="system-drill", description=__doc__)
    parser.add_argument("--engine", choices=("python", "native"), default="python")
    parser.add_argument("--seed", type=int, default=1, help="chooses the schedule")
    parser.add_argument("--minutes", type=float, help="how long the faults go on (30)")
    parser.add_argument("--stations", type=int, choices=range(1, 201), metavar="N", help="(20)")
    parser.add_argument("--quick", action="store_true", help="a short run with fewer stations")
    parser.add_argument("--list", action="store_true", help="only print the schedule")
    add_capture_option(parser, "to carry")
    parser.add_argument(
        "--logs", type=Path, metavar="DIR", help="keep the logs and a timeline here"
    )
    parser.set_defaults(**(_QUICK if parser.parse_args().quick else _FULL))
    return parser.parse_args()


if __name__ == "__main__":
    sys.exit(main())
