"""What people were told, set against the faults that there were. It does no I/O."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tools.drill.system.books import Books, Findings, News
from tools.drill.system.plan import HUBS, SINKS, STORE, Episode, Pace

_STATES = "down|flapping|in need of a look|back|well again|no longer watched"
_ITEM = re.compile(rf"^(?:Also ({_STATES}): (.*)|(?!\w+(?: was)?: )(.*) is ({_STATES}))$", re.M)
_GRACE = 45.0
"""For news to be gathered and sent, perhaps by a hub that must first take over."""
_AFTERMATH = 200.0
"""So long after a fault, an alert can still be about it."""


def news_in(body: str, sender: str, now: float) -> Iterator[News]:
    for listed_state, names, name, state in _ITEM.findall(body):
        for subject in [name] if name else names.split(", "):
            yield News(now, sender, subject, state or listed_state)


def told_of(books: Books, subject: str) -> list[News]:
    """Its outages and their ends. Losses are another kind of incident."""
    outages = "down", "flapping", "back"
    return [each for each in books.news if each.subject == subject and each.state in outages]


def has_recovered(books: Books, episode: Episode) -> bool:
    told = told_of(books, episode.alert)
    return any(each.state == "back" and each.time > episode.ended for each in told)


def audit_alerts(books: Books, findings: Findings, pace: Pace, began: float) -> None:
    lasting = [each for each in books.episodes if each.alert]
    for episode in lasting:
        name = f"{episode.fault} of {episode.subject} at {episode.began - began:.0f} s"
        told = [
            each for each in told_of(books, episode.alert) if each.time < episode.ended + _GRACE
        ]
        meanwhile = [each.state for each in told if each.time > episode.began]
        was_open = [each.state for each in told if each.time <= episode.began][-1:] == ["down"]
        is_told = "down" in meanwhile or (was_open and "back" not in meanwhile)
        was_held = _was_holding_back(
            books, episode.began + pace.alert_after, episode.ended + _GRACE
        )
        findings.expect(is_told or was_held, f"{name} raised no alert")
        findings.expect(has_recovered(books, episode), f"{name} raised no recovery")
    repeats = 0
    for subject in sorted({each.subject for each in books.news}):
        told = told_of(books, subject)
        opened = began
        for before, news in pairwise(told):
            opened = before.time if before.state != "back" and news.state == "back" else opened
            if before.state == news.state and not _was_holding_back(books, before.time, news.time):
                repeats += 1
                since = opened if news.state == "back" else before.time
                when = f"at {before.time - began:.0f} s and at {news.time - began:.0f} s"
                is_meant = before.sender != news.sender and _were_apart(books, since, news.time)
                findings.expect(is_meant, f"{subject} was said to be {news.state} {when}")
        for news in told:
            is_true = news.state == "back" or _has_cause(books, news)
            findings.expect(is_true, f"{subject} was not {news.state} at {news.time - began:.0f} s")
    findings.figures["News repeated by hubs that had lost the store"] = str(repeats)
    findings.figures["Lasting faults"] = str(len(lasting))
    findings.figures["Messages to the alert receiver"] = str(
        len({each.time for each in books.news})
    )


def _were_apart(books: Books, since: float, until: float) -> bool:
    """A hub that has lost the store for a while sends its own alerts, and then their recoveries."""
    partings = [*books.faults_of(STORE), *(e for e in books.episodes if e.fault == "hub-vanishes")]
    return any(each.began < until and since < each.ended + _GRACE for each in partings)


def _was_holding_back(books: Books, since: float, until: float) -> bool:
    """A hub that has sent all that it may in an hour merges an alert with its recovery."""
    samples = (sample for hub in HUBS for sample in books.samples[hub])
    return any(each.is_holding_alerts and since <= each.time <= until for each in samples)


def _has_cause(books: Books, news: News) -> bool:
    """The fault of a hub can take anything down with it."""
    own = [name for name in (*books.stations, *SINKS, STORE) if news.subject.endswith(f":{name}")]
    faults = books.faults_of(*own, *HUBS)
    is_recent = any(each.covers(news.time, after=_AFTERMATH) for each in faults)
    return is_recent or (bool(faults) and _was_holding_back(books, news.time - 10, news.time))
