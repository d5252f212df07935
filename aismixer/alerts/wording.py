"""Puts events into words. Any number of events make one message, of bounded length."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from aismixer.alerts.markup import inert
from aismixer.alerts.notices import Notice, Tone
from aismixer.health.events import Ending, Event, Trouble
from aismixer.text import printable

MAX_BODY = 1900
"""In bytes. Discord takes 2,000 characters, and ntfy and Telegram about twice that."""
MAX_IN_FULL = 3
_ROOM_IN_FULL = 1200
_LONGEST_NAME, _LONGEST_TEXT = 120, 320

# What is said of a subject, in the order in which a message lists them.
_DOWN, _FLAPPING, _LOSING, _BACK, _WELL, _REMOVED = _NEWS = (
    "down",
    "flapping",
    "in need of a look",
    "back",
    "well again",
    "no longer watched",
)
_TONES = {_DOWN: Tone.FAILURE, _FLAPPING: Tone.FAILURE, _LOSING: Tone.WARNING, _REMOVED: Tone.INFO}

Escape = Callable[[str], str]


def mixer_name(station_id: str | None, host_name: str) -> str:
    return f"{station_id} on {host_name}" if station_id else host_name


def notice_of(events: Sequence[Event], mixer: str) -> Notice:
    """Bad news comes first. Within each kind, the events keep their order."""
    events = sorted(events, key=lambda event: _NEWS.index(_news(event)))
    if len(events) == 1:
        what = _headline(events[0], inert)
    else:
        what = ", ".join(f"{len(group):,} {news}" for news, group in _by_news(events).items())
    tone = _TONES.get(_news(events[0]), Tone.SUCCESS)
    return Notice(tone, _title(mixer, what), _body(events, mixer, str), _body(events, mixer, inert))


def trial_notice(mixer: str, now: float) -> Notice:
    def body(escape: Escape) -> str:
        return f"This is a trial, sent at {_time(now)}. Nothing is wrong.\n\n{_from(mixer, escape)}"

    return Notice(Tone.INFO, _title(mixer, "a trial alert"), body(str), body(inert))


def _title(mixer: str, what: str) -> str:
    """A title may become a header, which Apprise does not escape. So it is always inert."""
    return f"{_quote(mixer, inert, 80)}: {what}"


def _body(events: Sequence[Event], mixer: str, escape: Escape) -> str:
    """The first few events in full, and then as many names of the others as there is room for."""
    parts = [_in_full(events[0], escape)]
    for event in events[1:MAX_IN_FULL]:
        part = _in_full(event, escape)
        if _size(*parts, part) > _ROOM_IN_FULL:
            break
        parts.append(part)
    others, signature = _by_news(events[len(parts) :]), _from(mixer, escape)
    lists: dict[str, str] = {}
    for news in sorted(others, key=lambda news: len(others[news])):  # The short ones leave room.
        room = MAX_BODY - _size(*parts, *lists.values(), signature)
        lists[news] = _listed(news, others[news], escape, room // (len(others) - len(lists)))
    return "\n\n".join([*parts, *(lists[news] for news in others), signature])


def _in_full(event: Event, escape: Escape) -> str:
    """A fix is our own text, and often a command to copy, so it is never escaped."""
    lines = {"Address": _quote(event.address, escape, _LONGEST_NAME)}
    cause = _quote(event.cause, escape, _LONGEST_TEXT)
    times = f", in {event.times:,} spells" if event.times > 1 else ""
    if event.ended is None:
        lines["Since"] = _time(event.began) + times
        lines |= {"Cause": cause, "Fix": _quote(event.fix, str, _LONGEST_TEXT)}
    else:
        lasted = _duration(event.ended - event.began)
        lines["Lasted"] = f"{lasted}{times}, from {_time(event.began)} to {_time(event.ended)}"
        lines |= {"Cause was": cause, "Note": _note_on(event)}
    details = (f"{name}: {value}" for name, value in lines.items() if value)
    return "\n".join([_headline(event, escape), *details])


def _note_on(event: Event) -> str:
    if event.ending is Ending.REMOVED:
        return "this mixer no longer has it, and never saw it recover"
    return "the mixer was restarted meanwhile" if event.spans_restart else ""


def _listed(news: str, events: Sequence[Event], escape: Escape, room: int) -> str:
    listed = f"Also {news}: {len(events):,} more"
    names = []
    for event in events:
        names.append(_quote(event.title, escape, _LONGEST_NAME))
        rest = len(events) - len(names)
        longer = f"Also {news}: {', '.join(names)}" + (f", and {rest:,} more" if rest else "")
        if _size(longer) > room:
            break
        listed = longer
    return listed


def _headline(event: Event, escape: Escape) -> str:
    return f"{_quote(event.title, escape, _LONGEST_NAME)} is {_news(event)}"


def _from(mixer: str, escape: Escape) -> str:
    return f"From aismixer, {_quote(mixer, escape, _LONGEST_NAME)}"


def _news(event: Event) -> str:
    if event.ending is Ending.REMOVED:
        return _REMOVED
    if event.trouble is Trouble.LOSING:
        return _WELL if event.ending else _LOSING
    if event.ending:
        return _BACK
    return _DOWN if event.trouble is Trouble.DOWN else _FLAPPING


def _by_news(events: Sequence[Event]) -> dict[str, list[Event]]:
    groups: dict[str, list[Event]] = {}
    for event in events:
        groups.setdefault(_news(event), []).append(event)
    return groups


def _quote(text: str, escape: Escape, longest: int) -> str:
    """Text from elsewhere, on one line of at most `longest` bytes."""
    data = escape(printable(text)).encode()
    if len(data) <= longest:
        return data.decode()
    return data[: longest - 3].decode(errors="ignore").rstrip("_") + "..."


def _size(*parts: str) -> int:
    """The bytes that these paragraphs take, each with the empty line after it."""
    return sum(len(part.encode()) + 2 for part in parts)


def _time(unix: float) -> str:
    return f"{datetime.fromtimestamp(unix, UTC):%Y-%m-%d %H:%M:%S} UTC"


def _duration(seconds: float) -> str:
    """In two units, such as "3 min 20 s". It is negative if the clock went back at a restart."""
    if seconds < 0:
        return "an unknown time"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h"
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
