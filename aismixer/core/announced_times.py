"""Carries the time of a `$PGHP` line over to the sentence that follows it from the same peer."""

from collections.abc import Iterator, Sequence

from aismixer.core.frames import IngressFrame, ParsedSentence
from aismixer.nmea.times import pghp_time

MAX_PEERS = 1024
GOOD_FOR = 2.0


class AnnouncedTimes:
    """The times that wait for their sentence, by peer. The oldest is forgotten for a new one."""

    def __init__(self) -> None:
        self.waiting: dict[str, tuple[int, float]] = {}

    def apply(
        self, frame: IngressFrame, sentences: Sequence[ParsedSentence], now: float
    ) -> Iterator[ParsedSentence]:
        """The frame's sentences, each with any time that was announced for it. TAG `c` wins."""
        waiting = self.waiting.pop(frame.assembler_key, None)
        time = waiting[0] if waiting and now - waiting[1] < GOOD_FOR else None
        position = 0
        for sentence in sentences:
            time = pghp_time(frame.payload, position, sentence.span[0]) or time
            if time and sentence.tag.timestamp is None:
                sentence = sentence._replace(tag=sentence.tag._replace(timestamp=time))
            yield sentence
            time, position = None, sentence.span[1]
        # A waiting time is not kept past this frame, even if the frame had no AIS. It may have held
        # the damaged remains of the announced sentence.
        if time := pghp_time(frame.payload, position):
            if len(self.waiting) >= MAX_PEERS:
                del self.waiting[next(iter(self.waiting))]
            self.waiting[frame.assembler_key] = time, now
