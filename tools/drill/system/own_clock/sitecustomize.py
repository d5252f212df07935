"""Python loads this as a mixer starts. It moves the wall clock by the number in a file.

libfaketime would do the same for every library, but Debian 12's breaks `time.sleep`.
"""

import mmap
import os
import time
from pathlib import Path

with Path(os.environ["DRILL_CLOCK"]).open("rb") as _file:
    _offset = memoryview(mmap.mmap(_file.fileno(), 0, prot=mmap.PROT_READ)).cast("d")
_true_time = time.time
time.time = lambda: _true_time() + _offset[0]
