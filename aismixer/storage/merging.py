"""Merges several hubs' archives into one series of receptions, in order of time.

A station that changes hubs sends its last few seconds to both, and a receiver may feed every hub.
Those are one reception, recorded more than once, and each hub gives it a slightly different time.
"""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat

from aismixer.core.engine import Sender
from aismixer.storage.archive_reader import Found

SAME_WITHIN = 30_000
"""In milliseconds. The hubs' clocks must agree this well."""
MAX_REMEMBERED = 500_000

_Key = tuple[Sender, str]


def merged(archives: Sequence[Iterable[Found]]) -> Iterable[Found]:
    """Yield each reception once. Repeats within one archive are kept, as each was really heard."""
    return archives[0] if len(archives) == 1 else _each_once(archives)


def _each_once(archives: Sequence[Iterable[Found]]) -> Iterator[Found]:
    numbered = (zip(each, repeat(number)) for number, each in enumerate(archives))
    given: deque[tuple[int, _Key]] = deque()
    # For each archive, how many of the receptions with this key in `given` it has had.
    had: dict[_Key, list[int]] = {}
    for found, archive in heapq.merge(*numbered, key=lambda pair: pair[0][0]):
        time, _, sender, text, _ = found
        while given and (time - given[0][0] >= SAME_WITHIN or len(given) >= MAX_REMEMBERED):
            _, oldest = given.popleft()
            had[oldest] = [max(0, count - 1) for count in had[oldest]]
            if not any(had[oldest]):
                del had[oldest]
        counts = had.setdefault((sender, text), [0] * len(archives))
        is_new = counts[archive] == max(counts)
        counts[archive] += 1
        if is_new:
            given.append((time, (sender, text)))
            yield found
