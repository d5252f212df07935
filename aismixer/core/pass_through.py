"""Finds the NMEA sentences other than AIS, such as GPS and heading, that destinations ask for.

- A sentence passes only if its checksum is right, whatever `verify_checksums` says.
- An instrument may repeat itself exactly, so a peer's own repeats all pass. The same sentence from
  another peer within `ECHO_TIME` does not, or two relays in a loop would pass it round for ever.
"""

import re
from collections import OrderedDict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from aismixer.core.contract import EgressTargetId
from aismixer.core.frames import IngressFrame
from aismixer.core.plan import Plan, Targets
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.nmea.scanner import Span, tags_before
from aismixer.nmea.sentence import OTHER_SENTENCE, checksum_is_right

ECHO_TIME = 2.0
MAX_REMEMBERED = 4096


class OtherSentence(NamedTuple):
    """A sentence to pass through, with its place in its frame and the targets that want it."""

    span: Span
    tag_span: Span | None
    text: str
    targets: Targets


def is_wanted(address: str, wanted: Collection[str]) -> bool:
    """Whether a list such as [RMC, PGRME] names the sentence with this address, such as GPRMC."""
    if address.startswith("P"):  # A maker's own sentence has no talker: PGRMC is no RMC.
        return address in wanted or ("*" in wanted and not address.startswith("PAMX"))
    return address in wanted or address[2:] in wanted or "*" in wanted


class PassThrough:
    """Remembers which peer each sentence has lately come from."""

    def __init__(self) -> None:
        self._passed: OrderedDict[tuple[int, EgressTargetId], tuple[str, float]] = OrderedDict()

    def find(
        self, frame: IngressFrame, targets: Targets, plan: Plan, counters: Counters, now: float
    ) -> list[OtherSentence] | None:
        """The frame's sentences to pass on, in order. None if no target asks for any of them."""
        matches = list(self._wanted(frame, targets, plan))
        found = []
        for match, takers in matches:
            if not checksum_is_right(match[0]):
                counters.drop(Drop.BAD_CHECKSUM)
                continue
            counters.totals["other_nmea"] += 1
            if fresh := tuple(
                t for t in takers if self._is_new(match[0], t, frame.assembler_key, now)
            ):
                tag_span = tags_before(frame.payload, match.start())
                found.append(OtherSentence(match.span(), tag_span, match[0].decode(), fresh))
            else:
                counters.drop(Drop.ECHO)
        return found if matches else None

    def _wanted(
        self, frame: IngressFrame, targets: Targets, plan: Plan
    ) -> Iterator[tuple[re.Match[bytes], list[EgressTargetId]]]:
        for match in OTHER_SENTENCE.finditer(frame.payload):
            address = match[1].decode()
            if takers := [t for t in targets if is_wanted(address, plan.pass_through.get(t, ()))]:
                yield match, takers

    def _is_new(self, sentence: bytes, target: EgressTargetId, peer: str, now: float) -> bool:
        key = hash(sentence), target
        last = self._passed.get(key)
        if last and last[0] != peer and now - last[1] < ECHO_TIME:
            return False
        self._passed[key] = peer, now
        self._passed.move_to_end(key)
        if len(self._passed) > MAX_REMEMBERED:
            self._passed.popitem(last=False)
        return True
