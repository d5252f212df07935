"""Decides which targets have not had a message yet.

A message is a duplicate only if the target has had a copy that is at least as good. So a copy with
a wrong checksum never hides a correct one. For a target that takes VDO as VDM, the two count as the
same message.
"""

from aismixer.core.contract import DeduplicationMode, ProcessingSnapshot
from aismixer.core.deduplicator import Deduplicator, MessageKey
from aismixer.core.late_repeats import LateDeduplicator
from aismixer.core.message import Kind, Sentences, kind_of
from aismixer.core.plan import Plan, ProcessorOptions, Targets
from aismixer.nmea.sentence import as_vdm, checksum_is_right, fill_bits_of, payload_of

_GLOBAL = DeduplicationMode.GLOBAL
SENT_AS_VDM = "as_vdm"
"""With routing off, this scope holds the VDO messages that have gone out as VDM."""


def message_key(sentences: Sentences, options: ProcessorOptions) -> MessageKey:
    """What two messages must have in common to be the same."""
    if options.dedup_key == "sentence":
        return sentences[0] if len(sentences) == 1 else sentences
    if len(sentences) == 1:  # The same as below, but it splits the sentence only once.
        fields = sentences[0][:-3].split(",", 7)
        key = f"{sentences[0][5]}{fields[5]},{fields[6]}"
    else:
        payload = "".join(map(payload_of, sentences))
        key = f"{sentences[0][5]}{payload},{fill_bits_of(sentences[-1])}"
    if options.verify_checksums or all(checksum_is_right(text.encode()) for text in sentences):
        return key
    return f"{key}*"


class RepeatFilter:
    """Applies a plan's rules to one deduplicator."""

    def __init__(self, deduplicator: Deduplicator | LateDeduplicator) -> None:
        self._deduplicator = deduplicator
        self._has_heard_own_ship = False

    def new_targets(
        self, sentences: Sentences, snapshot: ProcessingSnapshot, plan: Plan
    ) -> Targets | None:
        """The snapshot's targets to which the message is new, or None if it is a duplicate."""
        key, is_unique = message_key(sentences, plan.options), self._deduplicator.is_unique
        _, mode, targets = snapshot
        vdm_key = key
        if plan.as_vdm_targets and kind_of(sentences[0]) is Kind.OWN_SHIP:
            self._has_heard_own_ship = True
            vdm_key = message_key(tuple(map(as_vdm, sentences)), plan.options)

        if mode is not _GLOBAL:
            scopes, as_vdm_targets = plan.scopes, plan.as_vdm_targets
            fresh = [
                target
                for target in targets
                if is_unique(
                    vdm_key if target in as_vdm_targets else key, scopes.get(target, target)
                )
            ]
            return tuple(fresh) or None
        if not is_unique(key):
            return None
        if self._has_heard_own_ship and self._has_gone_out_as_vdm(key, vdm_key):
            return (
                tuple([target for target in targets if target not in plan.as_vdm_targets]) or None
            )
        return targets

    def _has_gone_out_as_vdm(self, key: MessageKey, vdm_key: MessageKey) -> bool:
        """Whether the `as_vdm` targets have had this VDM as a VDO, or this VDO as a VDM."""
        deduplicator = self._deduplicator
        if key is vdm_key:
            return deduplicator.has_seen(key, SENT_AS_VDM)
        return deduplicator.has_seen(vdm_key) or not deduplicator.is_unique(vdm_key, SENT_AS_VDM)
