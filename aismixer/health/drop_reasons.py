"""The reasons that sum up recent drops. The rules of `reasons.py` hold here too.

The code of a loss is the name of its commonest drop.
"""

from collections import Counter
from collections.abc import Iterable

from aismixer.health.condition import Reason
from aismixer.health.drop_words import words_for
from aismixer.health.drops import Drop

_SEND_LESS = "speed up its link or the program there, or send it less with a filter"
_WAS_DOWN = "see its last outage; this clears a minute after the last loss"
_LOSSES = {
    Drop.KERNEL: (
        "the kernel dropped them, as we are overloaded",
        "raise net.core.rmem_max to 4194304, and look for a flood in `aismixerctl`",
    ),
    Drop.NO_ROUTE: (
        "they match no route",
        "include the source in a zone that has a route; `aismixerctl` lists the sources",
    ),
    Drop.TOO_MANY_CLIENTS: (
        "connections were turned away, as the port is full",
        "look for clients that hold many connections, and narrow allow_from",
    ),
    Drop.STALE_DATA: ("a station's clock has jumped", "turn on NTP at both ends"),
    Drop.BUFFER_FULL: ("the far end reads too slowly", _SEND_LESS),
    Drop.SEND_BUFFER_FULL: ("the link is too slow", _SEND_LESS),
    Drop.CONNECTION_LOST: (
        "the connection ended before the far end took them",
        "check that the program there keeps reading, and check its link",
    ),
    Drop.NOT_CONNECTED: ("there was no connection", _WAS_DOWN),
    Drop.REFUSED: ("nothing listened at the far end", _WAS_DOWN),
    Drop.UNREACHABLE: ("the far end could not be reached", _WAS_DOWN),
    Drop.UNRESOLVED: ("its host name had no address", _WAS_DOWN),
    Drop.TOO_OLD: (
        "they waited for longer than max_age",
        "if the link was not down, speed it up or send it less with a filter",
    ),
    Drop.BACKLOG_FULL: ("too many were waiting for the link", _WAS_DOWN),
    Drop.LOSSY_LINK: (
        "they were sent, but did not reach the hub",
        "check this machine's link and the hub's, or use an uplink, which sends them again",
    ),
    Drop.REJECTED: ("the far end rejected them", "see why in its last outage, or in its own log"),
    Drop.NOT_RECORDED: (
        "the disk did not take them in time",
        "see its last outage, or use a faster disk",
    ),
    Drop.SPOOL_FULL: (
        "the spool is full, so the oldest have gone",
        "bring the link back, or raise spool.max_size if the disk has room",
    ),
    Drop.SPOOL_DAMAGED: (
        "the spool's file was damaged or removed",
        "check the disk, and the kernel's log for its errors",
    ),
    Drop.TOO_LARGE: ("they do not fit a packet", "find the source of such long sentences"),
}


def losing(lost: Counter[Drop]) -> Reason:
    ((commonest, _),) = lost.most_common(1)
    cause, fix = _LOSSES[commonest]
    return Reason(commonest.value, f"lost {lost.total():,} in the last minute: {cause}", fix)


def _in_words(drops: Iterable[Drop]) -> str:
    return ", or ".join(map(words_for, drops))


def damaged(drops: Counter[Drop]) -> Reason:
    kinds = _in_words(drop for drop, _ in drops.most_common())
    text = f"{drops.total():,} arrived damaged in the last minute: {kinds}"
    fix = "check the receiver's cable, baud rate and network link; `debug: true` logs what arrives"
    return Reason("damaged_input", text, fix)


def all_dropped(drops: Iterable[Drop]) -> Reason:
    text = f"data arrives, but all is dropped: {_in_words(sorted(drops))}"
    return Reason(
        "all_dropped", text, "set the sender to AIS NMEA; `debug: true` logs what arrives"
    )


def flooded(rate: float, drops: Iterable[Drop]) -> Reason:
    text = f"flooded: {rate:,.0f} a second are dropped: {_in_words(sorted(drops))}"
    return Reason("flooded", text, "find the sender, and narrow allow_from")
