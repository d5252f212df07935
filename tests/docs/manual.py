"""Reads the manual's pages: their code blocks, inline code, links and headings."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from tests.support.process import ROOT

_FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
_SPAN = re.compile(r"`([^`]+)`")


class Block(NamedTuple):
    """A fenced block, and the text between it and the block before."""

    language: str
    text: str
    introduction: str


@dataclass(frozen=True)
class Page:
    """A Markdown page. A test may give it other text than its file has."""

    path: Path
    text: str

    @classmethod
    def read(cls, name):
        path = ROOT / name
        return cls(path, path.read_text("utf-8"))

    def __str__(self):
        return str(self.path.relative_to(ROOT))

    def without(self, word):
        """The page as it would be if its author had forgotten this word."""
        return Page(self.path, re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", "x", self.text))

    @cached_property
    def blocks(self):
        blocks, end = [], 0
        for match in _FENCE.finditer(self.text):
            blocks.append(Block(match[2], dedent(match[3]), self.text[end : match.start()]))
            end = match.end()
        return blocks

    @cached_property
    def prose(self):
        return _FENCE.sub("", self.text)

    @cached_property
    def spans(self):
        """Each piece of inline code, after the word that precedes it."""
        text = " ".join(self.prose.split()).replace(r"\|", "|")
        return [
            (text[: match.start()].rstrip().rpartition(" ")[2], match[1])
            for match in _SPAN.finditer(text)
        ]

    @cached_property
    def names(self):
        """Every word that is set as inline code."""
        return {word for _, span in self.spans for word in re.findall(r"\w+", span)}

    @cached_property
    def links(self):
        return re.findall(r"\]\(([^)]+)\)", _SPAN.sub("", self.prose))

    @cached_property
    def anchors(self):
        """The anchors of the headings, by the rule that the common Git hosts follow."""
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    def section(self, heading):
        """The text from this heading to the next one, or nothing if there is no such heading."""
        found = re.search(rf"(?ms)^#+ {re.escape(heading)}\n(.*?)(?=^#|\Z)", self.prose)
        return found[1] if found else ""


PAGES = [
    Page.read(path)
    for pattern in ("*.md", "hw/*.md", "docs/**/*.md")
    for path in sorted(ROOT.glob(pattern))
]
REFERENCE = {page.path.stem: page for page in PAGES if page.path.parent.name == "reference"}


def made_up(text):
    """A page with a mistake in it, for showing that a check can fail."""
    return Page(ROOT / "docs/made-up.md", text)
