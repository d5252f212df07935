"""Gathers one batch's lines for the outlets.

An outlet is a target that needs only finished lines of NMEA, such as a UDP forwarder with no
filter. Writing its lines directly saves making a `Message` for each sentence.
"""

from collections.abc import Mapping

from aismixer.core.contract import EgressTargetId
from aismixer.core.encoder import Form, encode, opening_of_single
from aismixer.core.message import Message
from aismixer.core.plan import Targets

Lane = dict[EgressTargetId, tuple[list[bytes], bytes]]
"""The fast path for one peer: each target's lines so far, and the TAG block to write for it."""


class Outlets:
    """Each target's lines stay in the order in which they were written."""

    def __init__(self, forms: Mapping[EgressTargetId, Form]) -> None:
        self._forms = forms
        self._lines: dict[EgressTargetId, list[bytes]] = {target: [] for target in forms}

    def write(self, message: Message, targets: Targets) -> Targets:
        """Write the message for the targets that are outlets, and return the other targets."""
        if not self._forms:
            return targets
        others = []
        for target in targets:
            if form := self._forms.get(target):
                self._lines[target] += encode(message, form)
            else:
                others.append(target)
        return tuple(others)

    def lane(self, targets: Targets, timestamp: int, label: str) -> Lane | None:
        """The fast path for single VDM sentences, or None unless all the targets are outlets."""
        lane = {}
        for target in targets:
            if not (form := self._forms.get(target)):
                return None
            lane[target] = self._lines[target], opening_of_single(timestamp, label, form).encode()
        return lane

    def finish(self) -> dict[EgressTargetId, bytes]:
        return {target: b"".join(lines) for target, lines in self._lines.items() if lines}
