"""Makes the engine's frames from the lines of one capture."""

import re

from aismixer.captures.stamps import cached_tag, is_bare_single
from aismixer.core.frames import IngressFrame, new_tuple
from aismixer.nmea.sentence import SENTENCE

_WRAPPED_SINGLE = re.compile(rb"[^\\!]*(?:\\([^\\!]*)\\)?(!..VD[MO],1,1,[^*!]*\*..)[^!]*")
_SENTENCES_OR_LINE = re.compile(rb"((?:%b\n)+)|([^\n]*)\n" % SENTENCE.pattern)


class Framer:
    """Makes frames from one capture.

    Each capture is its own peer, so fragments of two never join.
    """

    def __init__(self, number: int, file_name: str, source: str | None = None) -> None:
        self.source = source or f"file:{file_name}"
        self._peer = str(number)
        self._label = file_name.removesuffix(".gz").rsplit(".", 1)[0] or file_name

    def frames(self, lines: list[bytes]) -> list[IngressFrame]:
        """Make one frame a line.

        A bare sentence is given its alias here, which saves the engine work.
        """
        source, peer, label = self.source, self._peer, self._label
        return [
            new_tuple(IngressFrame, (line, source, peer, label, label))
            if is_bare_single(line)
            else self._unwrapped(line)
            for line in lines
        ]

    def few_frames(self, lines: list[bytes]) -> list[IngressFrame]:
        """Put consecutive bare sentences in one frame, which is faster for the compiled engine."""
        frames, peer = [], (self.source, self._peer, self._label, None)
        for sentences, other in _SENTENCES_OR_LINE.findall(b"\n".join([*lines, b""])):
            if sentences:
                frames.append(new_tuple(IngressFrame, (sentences, *peer)))
            elif is_bare_single(other):  # It looks like a sentence, but has a wrong character.
                frames += self.frames([other])
            else:
                frames.append(self._unwrapped(other))
        return frames

    def _unwrapped(self, line: bytes) -> IngressFrame:
        """Make a frame of a line, without the TAG block or logger text around a single sentence.

        That halves the engine's work and changes no result. The line's time is already that of its
        run, and its TAG `s` becomes the frame's alias.
        """
        alias = None
        if match := _WRAPPED_SINGLE.fullmatch(line):
            tag = cached_tag(match[1] or b"")
            if not tag.grouped:
                line, alias = match[2], tag.source or self._label
        return new_tuple(IngressFrame, (line, self.source, self._peer, self._label, alias))
