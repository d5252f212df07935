"""Follows the assembler's groups, and keeps what their TAG blocks have said.

What is kept for a group lives exactly as long as the assembler's own group does.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from aismixer.core.assembler import AssemblyKey, AssemblyOutcome, AssemblyStatus
from aismixer.core.engine import Result
from aismixer.health.drops import Drop
from aismixer.nmea.tag_writer import clean_label
from aismixer.nmea.tags import Tag

_DROPS = {
    AssemblyStatus.INVALID: Drop.MALFORMED,
    AssemblyStatus.LIMIT_EXCEEDED: Drop.TOO_MANY_FRAGMENTS,
    AssemblyStatus.DUPLICATE: Drop.REPEATED_FRAGMENT,
    AssemblyStatus.CONFLICT: Drop.CONFLICTING_FRAGMENT,
}


@dataclass(slots=True)
class _Group:
    source: str
    label: str | None = None
    timestamp: int | None = None
    group_id: str | None = None
    ids_disagree: bool = False

    def note_time_and_id(self, tag: Tag) -> None:
        if tag.timestamp is not None and (self.timestamp is None or tag.timestamp < self.timestamp):
            self.timestamp = tag.timestamp
        if tag.group_id:
            self.ids_disagree |= self.group_id not in (None, tag.group_id)
            self.group_id = tag.group_id

    def note_label(self, tag: Tag) -> None:
        if tag.grouped and tag.source is not None:
            # An `s` of spaces cleans to nothing, yet it must still win over the later fallbacks.
            self.label = (clean_label(tag.source) or " ") if tag.source else None

    def merged_with(self, last: Tag) -> Tag:
        group_id = None if self.ids_disagree else self.group_id
        return Tag(last.source or self.label, self.timestamp, True, group_id)


class GroupTracker:
    """Merges the TAG blocks of each group's fragments, and counts the groups that are lost."""

    def __init__(self) -> None:
        self._groups: dict[AssemblyKey, _Group] = {}

    def follow(self, outcome: AssemblyOutcome, tag: Tag, source: str, result: Result) -> Tag | None:
        """Record a fragment's outcome. If it completes its group, return the group's merged TAG."""
        status, sentences, key, discarded = outcome
        self.discard(discarded, result)
        if reason := _DROPS.get(status):
            result.counts[source].drop(reason)
        if key is None or status is AssemblyStatus.CONFLICT:
            return None
        group = self._groups.pop(key, None) or _Group(source)
        group.note_time_and_id(tag)
        if sentences:
            return group.merged_with(tag)
        group.note_label(tag)
        self._groups[key] = group
        return None

    def discard(self, keys: Iterable[AssemblyKey], result: Result) -> None:
        """Forget unfinished groups, and count each as lost by the source that began it."""
        for key in keys:
            if group := self._groups.pop(key, None):
                result.lost_groups.append(group.source)
