"""Keeps names as text, whatever service shows them.

Apprise escapes text for services that take HTML, but cannot be relied on for the others. Before
version 2 it turns Slack's links and mentions back on, and many chat services read Markdown and
`@everyone` into what it calls text. So only the services that are known to show text as it is get
the exact text. For the rest, each character that could begin markup becomes its full-width twin.
"""

import re

from aismixer.config.alerts import AlertUrl

_LITERAL_SCHEME = re.compile(r"(json|xml|form|mailto|ntfy)s?")
# These options turn Markdown on, or shape a webhook's payload for some other service.
_OTHER_FORMAT = re.compile(r"[?&;](:|%3a|format=|[^=&]*markdown)", re.IGNORECASE)
_MARKUP = re.compile(
    r"""
    [<>&@*`~|\\]
    | (?<![^\W_])_ | _(?![^\W_])  # Inside a word, as in pier_4, it means nothing.
    | (?<=\])[(\[]                # A Markdown link.
    | :(?=//)                     # A bare link, of which chat services fetch a preview.
    | =(?=\?)                     # An encoded word in a mail's header.
    """,
    re.VERBOSE,
)
_TO_FULL_WIDTH = 0xFEE0


def shows_text_as_it_is(url: AlertUrl) -> bool:
    return bool(_LITERAL_SCHEME.fullmatch(url.scheme)) and not _OTHER_FORMAT.search(url.secret)


def inert(text: str) -> str:
    return _MARKUP.sub(lambda found: chr(ord(found[0]) + _TO_FULL_WIDTH), text)
