"""Takes a secret greeting out of what a server says, before anything can log or relay it.

Servers quote a login whole, or one word of it, or cut short, or in another case. How much is masked
depends on what a chance match would cost:

- In plain text, every word of the secret is masked, and every run of four of its characters.
- TAG blocks and other NMEA are treated so only in a line that has the whole secret, or one of its
  longer words. Otherwise a few digits of a token could spoil a time or a position.
- An AIS sentence is never changed.
"""

import re
from collections.abc import Iterable

from aismixer.nmea.scanner import tag_before
from aismixer.nmea.sentence import ANY_SENTENCE, SENTENCE

MASK = b"[secret]"
_RUN = 4
_LONG_WORD = 6
_WORD = re.compile(rb"""[^\s,;:=&|*"'\\{}\[\]]+""")


def _any_of(words: Iterable[bytes]) -> re.Pattern[bytes]:
    """A pattern for these words in either case, where they are not part of a longer word."""
    choices = b"|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.compile(rb"(?<![a-z0-9])(?:%b)(?![a-z0-9])" % choices, re.IGNORECASE)


class EchoMask:
    """Masks one secret in the lines that a server sends."""

    def __init__(self, secret: str) -> None:
        whole = secret.encode().lower()
        words = set(_WORD.findall(whole))
        self._runs = {whole[at : at + _RUN] for at in range(len(whole) - _RUN + 1)}
        self._words = _any_of({whole, *words})
        self._long_words = _any_of({whole, *(word for word in words if len(word) >= _LONG_WORD)})

    def apply(self, line: bytes) -> bytes:
        sentence = ANY_SENTENCE.search(line)
        if sentence is None:
            return self._mask_text(line)
        if self._long_words.search(line):
            return self._mask_around_ais(line)
        # A prompt or an answer that has no line end runs into the first sentence.
        tag = tag_before(line, sentence.start())
        start = tag[0] - 1 if tag else sentence.start()
        return self._mask_text(line[:start]) + line[start:] if start else line

    def _mask_around_ais(self, line: bytes) -> bytes:
        """Mask a line that has both a sentence and an echo. Only its AIS is sure to be kept."""
        masked, end = b"", 0
        for sentence in SENTENCE.finditer(line):
            masked += self._mask_text(line[end : sentence.start()]) + sentence[0]
            end = sentence.end()
        return masked + self._mask_text(line[end:])

    def _mask_text(self, text: bytes) -> bytes:
        lowered = text.lower()
        runs = [(at, at + _RUN) for at in range(len(text)) if lowered[at : at + _RUN] in self._runs]
        words = [word.span() for word in self._words.finditer(text)]
        kept: list[bytes] = []
        masked_to = 0
        for start, end in sorted(runs + words):
            if start > masked_to or not kept:
                kept.append(text[masked_to:start])
            masked_to = max(masked_to, end)
        return MASK.join([*kept, text[masked_to:]])
