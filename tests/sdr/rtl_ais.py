"""Stands in for rtl_ais, in the folder that it is given first.

It notes its arguments in `runs`, and writes whatever is added to `script`. There, a line
`exit N` ends it, and `ignore TERM` makes it deaf to SIGTERM.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

folder, arguments = Path(sys.argv[1]), sys.argv[2:]
parent = os.getppid()


def say_farewell(*_):
    os.write(2, b"Signal caught, exiting!\n" + (folder / "farewell").read_bytes())
    os._exit(0)


if "-n" not in arguments:
    os.write(2, (folder / "listing").read_bytes() + b"\nNo matching devices found.\n")
    sys.exit(1)

signal.signal(signal.SIGTERM, say_farewell)
with (folder / "script").open("rb") as script:
    with (folder / "runs").open("a") as runs:
        runs.write(json.dumps({"pid": os.getpid(), "arguments": arguments}) + "\n")
    os.write(2, b"Edge tuning disabled.\nTuner error set to 3 ppm.\n")
    while os.getppid() == parent:
        line = script.readline()
        if line.startswith(b"exit "):
            sys.exit(int(line[5:]))
        elif line == b"ignore TERM\n":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        elif line:
            os.write(2, line)
        else:
            time.sleep(0.005)
