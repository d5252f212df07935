"""The manual against the product."""

import re
from pathlib import Path

import pytest

from aismixer.config.control import UnixControl
from aismixer.config.filters import Area, Filter
from aismixer.config.forwarders import ForwarderSettings
from aismixer.config.mixer import Config, Dedup, Limits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("hw/*.md")]


@pytest.mark.parametrize(
    ("page", "sections"),
    [
        (
            "configuration",
            [Config, Dedup, Limits, UnixControl, *ForwarderSettings.__subclasses__()],
        ),
        ("filters", [Filter, Area]),
    ],
)
def test_every_key_is_in_the_reference(page, sections):
    named = set(re.findall(r"[`.](\w+)(?=[`.])", (ROOT / f"docs/{page}.md").read_text()))
    assert {key for section in sections for key in section.keys()} <= named  # noqa: SIM118


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
