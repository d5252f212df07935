"""How one peer has been using its ids, which tells the guarded assembler how far to trust them.

A head is the first fragment of a message, and a tail is any later one.
"""

from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

# Sequence ids run from 0 to 9. After half of that cycle, an id is nearer to its next use than to
# its last.
_HALF_CYCLE = 5
# For this many messages, a peer is remembered to have used an id, or to have reused one.
_MEMORY = 32
_DELIVERIES_KEPT = 16
# Norway's shore network writes this TAG group id on every message.
_PLACEHOLDER_GROUP_ID = "9999"


class Header(NamedTuple):
    """What all the fragments of one message have in common."""

    peer: str
    # Shore networks merge receivers with different talkers into one feed, so the talker counts.
    address: str
    sequence_id: str
    channel: str
    total: int


class Arrival(NamedTuple):
    """A fragment, with the evidence that it brings."""

    header: Header
    ordinal: int
    text: str
    group_id: str | None
    source: str | None
    time: float


class Delivery(NamedTuple):
    """A message that has gone out, remembered so that copies of its fragments are recognised."""

    number: int
    time: float
    group_id: str | None
    hashes: tuple[int, ...]

    def includes(self, arrival: Arrival) -> bool:
        return hash(arrival.text) in self.hashes and not differ(self.group_id, arrival.group_id)


class _Sightings:
    """Remembers the number of the message in which each of the latest few ids was seen.

    Only hashes are kept, because a sentence's fields may be of any length.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._numbers: dict[int, int] = {}

    def record(self, thing: Hashable, number: int) -> int | None:
        """Record a sighting, and return the message number of the previous one, if any."""
        previous = self._numbers.pop(hash(thing), None)
        self._numbers[hash(thing)] = number
        if len(self._numbers) > self._capacity:
            del self._numbers[next(iter(self._numbers))]
        return previous


class PeerHistory:
    """One peer's recent ids. `number` counts the messages it has begun, and acts as a clock."""

    def __init__(self, number: int) -> None:
        self.number = number
        self._newest_with_tail = 0
        self._sequence_ids: deque[int] = deque(maxlen=_MEMORY)
        self._sequence_id_uses = _Sightings(_MEMORY)
        self._group_id_uses = _Sightings(2 * _MEMORY)
        self._deliveries: deque[Delivery] = deque(maxlen=_DELIVERIES_KEPT)
        self._doubt_sequence_ids_until = self._doubt_group_ids_until = 0

    def begin_message(self, sequence_id: str) -> None:
        self.number += 1
        self._sequence_ids.append(hash(sequence_id))

    def note_fragment(self, arrival: Arrival, number: int) -> None:
        """Watch for ids that come back too soon to tell one message from another."""
        header, ordinal = arrival.header, arrival.ordinal
        if ordinal > 1:
            self._newest_with_tail = max(self._newest_with_tail, number)
        # Some encoders never change the sequence id, and merged receivers each count on their own.
        use = header.address, header.sequence_id, header.channel, ordinal
        previous = self._sequence_id_uses.record(use, number)
        if previous is not None and number - previous < _HALF_CYCLE:
            self._doubt_sequence_ids_until = self.number + _MEMORY
        if arrival.group_id:
            previous = self._group_id_uses.record((arrival.group_id, ordinal), number)
            if previous is not None:
                self._doubt_group_ids_until = self.number + _MEMORY

    def note_delivery(
        self, sentences: tuple[str, ...], number: int, group_id: str | None, now: float
    ) -> None:
        hashes = tuple(map(hash, sentences))
        self._deliveries.appendleft(Delivery(number, now, group_id, hashes))

    def original_of(self, arrival: Arrival, ttl: float) -> Delivery | None:
        """The message, only just delivered, from which this fragment may be a copy."""
        for delivery in self._deliveries:
            if arrival.time - delivery.time >= ttl:
                break
            if delivery.includes(arrival):
                is_recent = self.number - delivery.number < self._reach(arrival.group_id)
                return delivery if is_recent else None
        return None

    def has_moved_on(self, number: int, group_id: str | None) -> bool:
        """Whether the ids of that message could by now belong to a newer one."""
        # Several heads in a row only mean that messages are interleaved. A newer message has
        # overtaken this one only once its own tail has come.
        return self._newest_with_tail > number and self.number - number >= self._reach(group_id)

    def ids_prove_identity(self, sequence_id: str, group_id: str | None) -> bool:
        """Whether sharing these ids is enough to join fragments that came out of order."""
        if self._trusts(group_id):
            return True
        return bool(sequence_id) and self.number >= self._doubt_sequence_ids_until

    def _trusts(self, group_id: str | None) -> bool:
        is_real = group_id not in (None, _PLACEHOLDER_GROUP_ID)
        return is_real and self.number >= self._doubt_group_ids_until

    def _reach(self, group_id: str | None) -> int:
        """For how many messages an id can be assumed not to be reused, which is half its cycle."""
        reach = _HALF_CYCLE
        # Some equipment counts only from 0 to 3.
        if len(self._sequence_ids) == _MEMORY and (cycle := len(set(self._sequence_ids))) > 1:
            reach = min(reach, (cycle + 1) // 2)
        if group_id and self._trusts(group_id):
            # Group ids wrap too, some at 99. A counter that has reached n has a cycle of at least
            # n.
            reach = max(reach, int(group_id) // 2)
        return reach


def differ(ours: str | None, theirs: str | None) -> bool:
    return ours is not None and theirs is not None and ours != theirs
