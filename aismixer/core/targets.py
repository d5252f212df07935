"""What each destination wants of a message. These rules apply after deduplication."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from aismixer.core.contract import EgressTargetId
from aismixer.core.filters import MessageFilter
from aismixer.core.nmea import is_own_ship
from aismixer.core.tally import Tally
from aismixer.core.vessels import Sighting

OwnShip = Literal["keep", "drop", "as_vdm"]


class Form(NamedTuple):
    """One way to write a message."""

    tagged: bool
    as_vdm: bool


@dataclass(frozen=True, slots=True)
class TargetPolicy:
    """`scope` names the destination's deduplication history, and outlasts a change of its id."""

    scope: Hashable
    tags: bool = True
    own_ship: OwnShip = "keep"
    tally: Tally = field(default_factory=Tally)
    filter: MessageFilter | None = None

    @property
    def is_plain(self) -> bool:
        return self.tags and self.own_ship == "keep" and self.filter is None


def choose_forms(
    sentences: Sequence[str],
    targets: Iterable[EgressTargetId],
    policies: Sequence[TargetPolicy],
    sighting: Sighting | None,
) -> dict[Form, list[EgressTargetId]]:
    """The targets that take this message, grouped by the form they take it in."""
    own_ship = is_own_ship(sentences[0])
    forms: dict[Form, list[EgressTargetId]] = {}
    for target in targets:
        policy = policies[target]
        if own_ship and policy.own_ship == "drop":
            policy.tally.drop("own_ship")
        elif policy.filter and sighting and (reason := policy.filter.reason_to_drop(sighting)):
            policy.tally.drop(reason)
        else:
            form = Form(policy.tags, own_ship and policy.own_ship == "as_vdm")
            forms.setdefault(form, []).append(target)
    return forms
