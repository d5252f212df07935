"""The one back-off that everything that retries shares."""

import random
from collections.abc import Iterator

LONGEST_WAIT = 3.0


def backoff(first: float = 0.25, longest: float = LONGEST_WAIT) -> Iterator[float]:
    """Doubling waits, each a little short at random so that stations do not retry in step."""
    wait = min(first, longest)
    while True:
        yield wait * random.uniform(0.8, 1.0)
        wait = min(2 * wait, longest)
