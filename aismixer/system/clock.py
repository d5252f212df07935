"""The machine's own clock. Commands pass it in, and nothing else reads it directly."""

import time

from aismixer.clock import Clock

SYSTEM_CLOCK: Clock = time
SYSTEM_SLEEP = time.sleep
