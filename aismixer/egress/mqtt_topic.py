"""Fills in `{mmsi}`, `{type}` and `{source}` in an MQTT topic.

- Any other braces are plain text, as they were before there were placeholders.
- What is filled in may come from the network, so it always stays text within one topic level.
- A message is decoded only if the topic has `{mmsi}` or `{type}`.
"""

import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import lru_cache
from urllib.parse import quote

from aismixer.core.message import Kind, Message

_MISSING = "none"
_RESERVED = "/+#$%"
_LONGEST_NAME = 255
"""In characters. Even a topic that is all placeholders then fits in MQTT's 65,535 bytes."""


@lru_cache(maxsize=1024)
def _escaped(name: str) -> str:
    """Percent-encode what has a meaning in a topic, and what a broker would disconnect us for."""
    characters = (
        c if c.isprintable() and c not in _RESERVED else quote(c, "", errors="surrogatepass")
        for c in name
    )
    return "".join(characters)[:_LONGEST_NAME] or _MISSING


def _number(value: int | None) -> str:
    return _MISSING if value is None else str(value)


def _mmsi(message: Message) -> str:
    return _number(message.summary.mmsi)


def _type(message: Message) -> str:
    """A sentence that is passed through has its name, such as GPRMC, for a type."""
    if message.kind is Kind.OTHER:
        return _escaped(message.sentences[0][1:].partition(",")[0].partition("*")[0])
    return _number(message.summary.type)


def _source(message: Message) -> str:
    return _escaped(message.source)


_FILLERS: dict[str, Callable[[Message], str]] = {
    "{mmsi}": _mmsi,
    "{type}": _type,
    "{source}": _source,
}
_PLACEHOLDER = re.compile("|".join(map(re.escape, _FILLERS)))
_NEXT_TO_A_BRACE = re.compile(r"\{+[\w :]*\}*|\w+\}+")


def topic_for(template: str, message: Message) -> str:
    if "{" not in template:
        return template
    return _PLACEHOLDER.sub(lambda found: _FILLERS[found[0]](message), template)


def likely_typos(template: str) -> Iterator[tuple[str, str]]:
    """Each piece of a topic that is nearly a placeholder, with the one that it resembles."""
    names = [placeholder.strip("{}") for placeholder in _FILLERS]
    for typed in _NEXT_TO_A_BRACE.findall(template):
        name = typed.partition(":")[0].strip("{} ").lower()
        if typed not in _FILLERS and (close := get_close_matches(name, names, n=1, cutoff=0.7)):
            yield typed, f"{{{close[0]}}}"
