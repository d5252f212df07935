"""The reference and the man pages lack nothing that the product has."""

import re
from fnmatch import fnmatch

import pytest

from aismixer.health.drops import Drop
from aismixer.transports import transports_for
from tests.docs import parsers, product
from tests.docs.manual import REFERENCE, Page
from tests.support.process import ROOT

KINDS = "input", "station", "destination", "service", "hub", "source"
FLAG = re.compile(r"--[a-z-]+")


def spans_of(page):
    return {span for _, span in page.spans}


def missing_keys(pages):
    """One page must have all the keys of a section, so a namesake elsewhere does not count."""
    lacking = {
        section.__name__: min((section.keys().keys() - page.names for page in pages), key=len)
        for section in product.sections()
    }
    return {name: keys for name, keys in lacking.items() if keys}


def missing_types(page):
    return set(transports_for("forwarder")) - spans_of(page)


def missing_routes(page):
    pytest.importorskip("aiohttp")
    pytest.importorskip("prometheus_client")
    rows = set(re.findall(r"^\| `(/[^`?]*)", page.text, re.MULTILINE))
    return product.routes() ^ rows


def missing_control(page):
    methods_and_errors = product.control_methods() | product.control_errors()
    return (methods_and_errors - spans_of(page)) | (product.report_fields() - page.names)


def missing_metrics(page):
    pytest.importorskip("prometheus_client")
    patterns = [span.partition("{")[0] for span in spans_of(page)]
    listed = {pattern.replace("KIND", kind) for pattern in patterns for kind in KINDS}
    counters = product.totals() | product.statistics()
    return (product.metrics() - listed) | (counters - spans_of(page))


def missing_drops(page):
    rows = re.findall(r"^\| (`.*?`) \|", page.section("Drop reasons"), re.MULTILINE)
    patterns = re.findall(r"`(.*?)`", " ".join(rows))
    return {drop.value for drop in Drop if not any(fnmatch(drop, each) for each in patterns)}


def missing_codes(page):
    rows = re.findall(r"^\| (`.*?`) \|", page.text, re.MULTILINE)
    return product.health_codes() ^ set(re.findall(r"\w+", " ".join(rows)))


def missing_commands(page):
    """A flag is in its command's row, or in the section of that command or of its program."""
    missing = set()
    for command, flags in parsers.public_commands().items():
        rows = [span for span in spans_of(page) if f"{span} ".startswith(f"{command} ")]
        program = command.split()[0]
        general = re.sub(r"(?m)^\| `aismixer.*", "", page.section(program))
        named = FLAG.findall(" ".join([*rows, page.section(command), general]))
        missing |= {command} if not rows else flags - {"--help", *named}
    return missing


def missing_from_man_page(page):
    """A flag is in its verb's entry, or among the general options. No flag is made up."""
    program = page.path.stem
    text = re.sub(r"\\f[IBP]", "", page.text).replace("\\-", "-")
    before, _, rest = text.partition(".SH VERBS")
    verbs, _, after = rest.partition("\n.SH")
    general, *entries = verbs.split("\n.TP\n")
    ours = {c: flags for c, flags in parsers.public_commands().items() if c.split()[0] == program}
    missing = set(FLAG.findall(text)).difference(*ours.values())
    for command, flags in ours.items():
        words = set(command.split()[1:])
        own = [each for each in entries if words <= set(re.findall(r"\w+", each.split("\n")[0]))]
        named = FLAG.findall(" ".join([before, general, after, *own]))
        missing |= {command} if not own else flags - {"--help", *named}
    return missing


# Each check, its page, and words whose absence it must notice.
CHECKS = [
    (missing_types, REFERENCE["configuration"], ["tcp_server"]),
    (missing_routes, REFERENCE["http-api"], ["readyz", "export"]),
    (missing_control, REFERENCE["control"], ["cluster.forget", "no_history", "time_left"]),
    (missing_metrics, REFERENCE["metrics"], ["aismixer_hub_differs", "yielded", "peak_nonces"]),
    (missing_drops, REFERENCE["health"], ["spool_full"]),
    (missing_codes, REFERENCE["health-codes"], ["disk_slow", "wrong_board"]),
    (missing_commands, REFERENCE["commands"], ["--expires", "--all-copies", "--pretty", "cancel"]),
    (missing_from_man_page, Page.read(ROOT / "man/aismixer.1"), ["doctor", "expires"]),
    (missing_from_man_page, Page.read(ROOT / "man/aismixerctl.1"), ["forget", "pretty"]),
]


@pytest.mark.parametrize(("check", "page"), [pytest.param(c, p, id=str(p)) for c, p, _ in CHECKS])
def test_the_page_lacks_nothing(check, page):
    assert check(page) == set()


@pytest.mark.parametrize(
    ("check", "page", "word"),
    [pytest.param(check, page, word, id=word) for check, page, words in CHECKS for word in words],
)
def test_an_omission_is_found(check, page, word):
    assert any(word in each for each in check(page.without(word)))


def test_every_key_is_in_the_reference():
    assert missing_keys(REFERENCE.values()) == {}


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("configuration", "g_id_digits"),
        ("configuration", "token_file"),
        ("feeder", "peer_timeout"),
        ("image", "wifi_country"),
        ("cluster", "password_file"),
    ],
)
def test_a_missing_key_is_found(name, key):
    if key == "token_file":
        pytest.importorskip("aiohttp")
    pages = {**REFERENCE, name: REFERENCE[name].without(key)}
    assert {key} in missing_keys(pages.values()).values()
