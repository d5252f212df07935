"""Ends a job before one of its changes to a file, as a power cut would."""

import itertools
import os
import sys

CUT = 9
CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.symlink"}


def is_cut_short(job, step):
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, CUT)
        return status == CUT
    steps = itertools.count()

    def count(*_):
        if next(steps) == step:
            os._exit(CUT)

    def audit(event, args):
        if event in CHANGES or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)):
            count()

    try:
        os.fsync = count
        sys.addaudithook(audit)
        job()
        os._exit(0)
    finally:
        os._exit(1)
