"""The exponential back-off that every retry loop uses."""

import random
from collections.abc import Iterator

LONGEST_WAIT = 3.0


def backoff(first: float = 0.25, longest: float = LONGEST_WAIT) -> Iterator[float]:
    """Yield waits in seconds, for ever, doubling from `first` up to `longest`.

    Each is shortened by up to 20% at random, so that stations do not all retry at the same moment.
    """
    wait = min(first, longest)
    while True:
        yield wait * random.uniform(0.8, 1.0)
        wait = min(2 * wait, longest)
