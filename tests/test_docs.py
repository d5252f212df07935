"""The manual against the product."""

import re
from pathlib import Path

import pytest

from aismixer.config.cluster import ClusterSettings
from aismixer.config.control import UnixControl
from aismixer.config.filters import Area, Filter
from aismixer.config.mixer import Config, Dedup, Limits
from aismixer.config.uplink import HubEntry, SpoolSettings
from aismixer.transports import transports_for
from tests.support.reasons import REASON_FILES, REASON_MODULES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *ROOT.glob("hw/*.md")]


def forwarder_settings():
    pytest.importorskip("paho")
    modules = [transport.module() for transport in transports_for("forwarder").values()]
    return [module.read_settings.__self__ for module in modules]


@pytest.mark.parametrize(
    ("page", "sections"),
    [
        (
            "configuration",
            lambda: [Config, Dedup, Limits, UnixControl, *forwarder_settings()],
        ),
        ("configuration", lambda: [HubEntry, SpoolSettings]),
        ("cluster", lambda: [ClusterSettings]),
        ("filters", lambda: [Filter, Area]),
    ],
)
def test_every_key_is_in_the_reference(page, sections):
    named = set(re.findall(r"[`.](\w+)(?=[`.])", (ROOT / f"docs/reference/{page}.md").read_text()))
    assert {key for section in sections() for key in section.keys()} <= named  # noqa: SIM118


def test_the_reference_lists_exactly_the_health_codes():
    made = [
        code.strip('"') if code.startswith('"') else getattr(module, code)
        for path, module in zip(REASON_FILES, REASON_MODULES, strict=True)
        for code in re.findall(r'Reason\(\s*("\w+"|[A-Z_]+\b)', path.read_text())
    ]
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/reference/health-codes.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"\w+", " ".join(rows))) == set(made)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
