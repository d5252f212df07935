"""Makes the engine's frames from the lines of one capture."""

import re

from aismixer.captures.stamps import cached_tag, is_bare_single
from aismixer.core.frames import IngressFrame, new_tuple
from aismixer.nmea.sentence import SENTENCE

_WRAPPED_SINGLE = re.compile(rb"[^\\!]*(?:\\([^\\!]*)\\)?(!..VD[MO],1,1,[^*!]*\*..)[^!]*")
_SENTENCES_OR_LINE = re.compile(rb"((?:%b\n)+)|([^\n]*)\n" % SENTENCE.pattern)


class Framer:
    """Frames the lines of a capture as one peer's, so that its fragments meet no other's."""

    def __init__(self, number: int, file_name: str, source: str | None = None) -> None:
        self.source = source or f"file:{file_name}"
        self._peer = str(number)
        self._label = file_name.removesuffix(".gz").rsplit(".", 1)[0] or file_name

    def frames(self, lines: list[bytes]) -> list[IngressFrame]:
        """A single sentence has its label as its alias, which saves the engine looking for one."""
        source, peer, label = self.source, self._peer, self._label
        return [
            new_tuple(IngressFrame, (line, source, peer, label, label))
            if is_bare_single(line)
            else self._unwrapped(line)
            for line in lines
        ]

    def few_frames(self, lines: list[bytes]) -> list[IngressFrame]:
        """Lines that are nothing but sentences share a frame, as the compiled engine prefers."""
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
        """A single sentence goes in bare, which halves the engine's work and changes no result.

        Its time is already that of its run, and its TAG `s` becomes the frame's alias.
        """
        alias = None
        if match := _WRAPPED_SINGLE.fullmatch(line):
            tag = cached_tag(match[1] or b"")
            if not tag.grouped:
                line, alias = match[2], tag.source or self._label
        return new_tuple(IngressFrame, (line, self.source, self._peer, self._label, alias))
