"""Where another hub's settings differ from ours, in ways that break "several hubs as one"."""

from collections.abc import Iterator, Mapping

from aismixer.cluster.record import Record

_MOST_NAMED = 3


def differences(ours: Record, theirs: Record) -> list[str]:
    """Describe each difference in a phrase whose subject, "it", is the other hub."""
    found = [
        *_between(ours.destinations, theirs.destinations, "forwarder", "other settings for"),
        *_between(ours.station_keys, theirs.station_keys, "station", "another key for"),
    ]
    return found if ours.dedup == theirs.dedup else [*found, "it has other dedup settings"]


def _between(
    ours: Mapping[str, str], theirs: Mapping[str, str], noun: str, unlike: str
) -> Iterator[str]:
    if ours == theirs:
        return
    groups = {
        "it lacks": ours.keys() - theirs.keys(),
        "only it has": theirs.keys() - ours.keys(),
        f"it has {unlike}": {name for name in ours if theirs.get(name, ours[name]) != ours[name]},
    }
    for words, names in groups.items():
        if names:
            listed = ", ".join(sorted(names)[:_MOST_NAMED])
            more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
            yield f"{words} {noun}{'s' if len(names) > 1 else ''} {listed}{more}"
