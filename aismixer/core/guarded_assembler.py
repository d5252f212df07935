"""Collects the fragments of multipart messages, and keeps those of different messages apart.

- Fragments are never joined against the evidence: their talkers, their TAG `g` and `s`, the order
  in which they came, how far the peer's ids have moved on, and the length that their type allows.
- A fragment that fits no waiting group starts its own, so a leftover of one message never takes
  the next message down with it. For that reason no outcome is a `CONFLICT`.
- Every fragment is either refused by its status or held in exactly one group, and every group
  either completes or is reported once as discarded. No key is ever given to a second group.
- Every table is bounded, and a fragment is compared with a bounded number of groups.

A head is the first fragment of a message, and a tail is any later one.
"""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from aismixer.ais.lengths import is_possible_length
from aismixer.core.assembler import AIVDMAssembler, AssemblyKey, AssemblyOutcome, AssemblyStatus
from aismixer.core.peer_history import Arrival, Delivery, Header, PeerHistory, differ
from aismixer.nmea.scanner import Fragment
from aismixer.nmea.sentence import payload_of
from aismixer.nmea.tags import Tag

MAX_PEERS = 1024
"""How many peers' histories are kept. The peer that has been silent longest is forgotten first."""

MAX_RIVALS = 16
"""How many groups may wait with the same header. They are rivals for each fragment with it."""

_MAX_SOURCE_LENGTH = 64
_FILL_BITS = {str(bits): bits for bits in range(6)}


@dataclass(slots=True, eq=False)
class _Candidate:
    """What is known of a waiting group, apart from its sentences."""

    key: AssemblyKey
    header: Header
    number: int
    """Its place among the messages that its peer has begun."""
    original: Delivery | None
    """The delivered message whose head this group repeats, if any."""
    group_id: str | None = None
    source: str | None = None
    highest_ordinal: int = 0

    def contradicts(self, arrival: Arrival) -> bool:
        # Many feeds tag only the head, so a missing field contradicts nothing.
        return differ(self.group_id, arrival.group_id) or differ(self.source, arrival.source)

    def learn_from(self, arrival: Arrival) -> None:
        self.group_id = self.group_id or arrival.group_id
        self.source = self.source or arrival.source
        self.highest_ordinal = max(self.highest_ordinal, arrival.ordinal)


class _Match(Enum):
    """What a fragment means for one waiting group."""

    JOINS = auto()
    REPEATS = auto()
    SUPERSEDES = auto()
    UNRELATED = auto()


class GuardedAssembler(AIVDMAssembler):
    """An assembler that weighs the evidence before it joins two fragments.

    It has the limits, lifetimes and methods of `AIVDMAssembler`, with three differences:

    - The second item of a key is the sequence id, a comma and a serial number.
    - A group that the evidence ends is reported in `discarded_keys`, and counted as a `conflict`
      in `stats()`. The fragment that ended it is kept.
    - A copy of a tail whose message has gone out is a `DUPLICATE` with no `group_key`.
    """

    def __init__(
        self,
        ttl: float = 1.0,
        *,
        clock: Callable[[], float],
        max_fragments_per_group: int | None = None,
        max_pending_groups: int | None = None,
        max_pending_bytes: int | None = None,
    ) -> None:
        super().__init__(
            ttl,
            clock=clock,
            max_fragments_per_group=max_fragments_per_group,
            max_pending_groups=max_pending_groups,
            max_pending_bytes=max_pending_bytes,
        )
        self._candidates: dict[AssemblyKey, _Candidate] = {}
        self._rivals: dict[Header, list[_Candidate]] = {}
        self._histories: OrderedDict[str, PeerHistory] = OrderedDict()
        self._serial = 0

    def reset(self) -> tuple[AssemblyKey, ...]:
        self._histories.clear()
        return super().reset()

    def _place(self, peer: str, text: str, fragment: Fragment, tag: Tag) -> AssemblyOutcome:
        header = Header(peer, text[1:6], fragment.sequence_id, fragment.channel, fragment.total)
        source = tag.source[:_MAX_SOURCE_LENGTH] if tag.source else None
        arrival = Arrival(header, fragment.ordinal, text, tag.group_id, source, self.clock())
        discarded = self._expire(arrival.time)
        history = self._history_of(peer)
        original = history.original_of(arrival, self.ttl)
        is_copy = original is not None

        matches = [
            (rival, self._judge(rival, arrival, history, is_copy))
            for rival in self._rivals_for(arrival)
        ]
        for rival, match in matches:
            if match is _Match.REPEATS:
                return self._outcome(AssemblyStatus.DUPLICATE, rival.key, discarded)
        group, superseded = _choose(matches, arrival)
        if group is None and is_copy and arrival.ordinal > 1:
            # Tails of different ships are often identical, so a copy is refused only if no group
            # wants it. A copy of a head is kept, since the whole message may be coming again.
            return self._outcome(AssemblyStatus.DUPLICATE, None, discarded)
        discarded += [self._discard(rival, "conflict") for rival in superseded]

        if group and len(self._groups[group.key].fragments) + 1 == header.total:
            return self._complete(group, arrival, history, discarded)
        discarded += self._make_room(group.key if group else self._next_key(header), len(text))
        if group is None or group.key in discarded:
            if len(rivals := self._rivals.get(header, [])) == MAX_RIVALS:
                discarded.append(self._discard(rivals[0], "capacity_evicted"))
            group = self._open(header, history, original if arrival.ordinal == 1 else None)
        _note(group, arrival, history)
        self._store(group.key, arrival.ordinal, text, arrival.time)
        return self._outcome(AssemblyStatus.PENDING, group.key, discarded)

    def _history_of(self, peer: str) -> PeerHistory:
        if peer in self._histories:
            self._histories.move_to_end(peer)
        else:
            if len(self._histories) == MAX_PEERS:
                self._histories.popitem(last=False)
            # A peer whose history was evicted may still have groups waiting. Starting its count at
            # `_serial` gives its new messages higher numbers than any of those.
            self._histories[peer] = PeerHistory(self._serial)
        return self._histories[peer]

    def _rivals_for(self, arrival: Arrival) -> list[_Candidate]:
        """The groups that the fragment's TAG does not rule out, the best candidate first.

        Those with the same `g` come first, and then the newest.
        """
        newest_first = reversed(self._rivals.get(arrival.header, []))
        rivals = [rival for rival in newest_first if not rival.contradicts(arrival)]
        return sorted(rivals, key=lambda rival: rival.group_id != arrival.group_id)

    def _judge(
        self, group: _Candidate, arrival: Arrival, history: PeerHistory, is_copy: bool
    ) -> _Match:
        held = self._groups[group.key].fragments
        tagged_alike = group.group_id == arrival.group_id
        shared_group_id = group.group_id if tagged_alike else None

        if history.has_moved_on(group.number, shared_group_id):
            return _Match.SUPERSEDES if tagged_alike else _Match.UNRELATED
        if held.get(arrival.ordinal) == arrival.text and tagged_alike:
            return _Match.REPEATS
        # Networks duplicate datagrams, and a late copy of a head must not end the next message.
        if is_copy and arrival.ordinal == 1:
            return _Match.UNRELATED
        if arrival.ordinal in held:
            return _Match.SUPERSEDES if tagged_alike else _Match.UNRELATED
        if group.original and not group.original.includes(arrival):
            return _Match.UNRELATED
        # Receivers write fragments in order, so stepping back usually means the next message.
        if arrival.ordinal < group.highest_ordinal and not history.ids_prove_identity(
            arrival.header.sequence_id, shared_group_id
        ):
            return _Match.SUPERSEDES
        if len(held) + 1 == arrival.header.total and not _has_possible_length(
            _in_order(held, arrival)
        ):
            return _Match.UNRELATED
        return _Match.JOINS

    def _next_key(self, header: Header) -> AssemblyKey:
        return header.peer, f"{header.sequence_id},{self._serial}", header.channel, header.total

    def _open(self, header: Header, history: PeerHistory, original: Delivery | None) -> _Candidate:
        if original is None:
            history.begin_message(header.sequence_id)
        group = _Candidate(self._next_key(header), header, history.number, original)
        self._serial += 1
        self._candidates[group.key] = group
        self._rivals.setdefault(header, []).append(group)
        return group

    def _complete(
        self,
        group: _Candidate,
        arrival: Arrival,
        history: PeerHistory,
        discarded: list[AssemblyKey],
    ) -> AssemblyOutcome:
        _note(group, arrival, history)
        sentences = _in_order(self._remove(group.key), arrival)
        if group.original is None:
            history.note_delivery(sentences, group.number, group.group_id, arrival.time)
        return self._outcome(AssemblyStatus.COMPLETE, group.key, discarded, sentences)

    def _discard(self, group: _Candidate, reason: str) -> AssemblyKey:
        self._remove(group.key)
        self._counts[reason] += 1
        return group.key

    def _remove(self, key: AssemblyKey) -> dict[int, str]:
        group = self._candidates.pop(key)
        self._rivals[group.header].remove(group)
        if not self._rivals[group.header]:
            del self._rivals[group.header]
        return super()._remove(key)


def _choose(
    matches: list[tuple[_Candidate, _Match]], arrival: Arrival
) -> tuple[_Candidate | None, list[_Candidate]]:
    """The group that a fragment joins, if any, and the groups that it ends."""
    takers = [group for group, match in matches if match is _Match.JOINS]
    superseded = [group for group, match in matches if match is _Match.SUPERSEDES]
    if not takers:
        return None, superseded
    if takers[0].group_id != arrival.group_id:
        # No group id ties this fragment to the newest group, so it joins by order of arrival alone.
        # By the same reasoning, the older groups will get no more fragments.
        superseded += takers[1:]
    return takers[0], superseded


def _note(group: _Candidate, arrival: Arrival, history: PeerHistory) -> None:
    group.learn_from(arrival)
    if group.original is None:
        history.note_fragment(arrival, group.number)


def _in_order(held: dict[int, str], last: Arrival) -> tuple[str, ...]:
    return tuple([held.get(ordinal, last.text) for ordinal in range(1, last.header.total + 1)])


def _has_possible_length(sentences: tuple[str, ...]) -> bool:
    fill_bits = _FILL_BITS.get(sentences[-1].split(",", 6)[6][:1], 0)
    return is_possible_length("".join(map(payload_of, sentences)), fill_bits)
