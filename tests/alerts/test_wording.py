import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aismixer.alerts.markup import inert, shows_text_as_it_is
from aismixer.alerts.notices import Tone
from aismixer.alerts.wording import MAX_BODY, notice_of
from aismixer.config.alerts import AlertUrl
from aismixer.health.events import Ending, Trouble
from tests.support.alerts import event
from tests.support.clock import UNIX_START


def ended(after, ending=Ending.RECOVERED, **fields):
    return event(ending=ending, ended=UNIX_START + after, **fields)


def test_an_alert_says_what_where_since_when_why_and_what_to_do():
    notice = notice_of([event()], "hub on pi")
    assert (notice.tone, notice.title) == (Tone.FAILURE, "hub on pi: station udpsec:pier is down")
    assert notice.body == notice.inert_body
    assert notice.body.splitlines() == [
        "station udpsec:pier is down",
        "Address: 192.0.2.7:40000",
        "Since: 2027-01-15 08:00:00 UTC",
        "Cause: it has gone silent",
        "Fix: run `sudo aismixer doctor` on that station",
        "",
        "From aismixer, hub on pi",
    ]


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (59.4, "59 s"),
        (200, "3 min 20 s"),
        (7260, "2 h 1 min"),
        (90_000, "1 d 1 h"),
        (-5, "an unknown time"),
    ],
)
def test_a_recovery_says_how_long_it_lasted(seconds, words):
    notice = notice_of([ended(seconds)], "hub")
    assert (notice.tone, notice.title) == (Tone.SUCCESS, "hub: station udpsec:pier is back")
    assert f"\nLasted: {words}, from 2027-01-15 08:00:00 UTC to " in notice.body


def test_a_removal_is_not_called_a_recovery():
    notice = notice_of([ended(9, Ending.REMOVED)], "hub")
    assert (notice.tone, notice.title) == ("info", "hub: station udpsec:pier is no longer watched")


def test_forty_stations_are_all_named_and_bad_news_comes_first():
    names = [f"station udpsec:pier_{n}" for n in range(40)]
    notice = notice_of([ended(9), *map(event, names)], "hub")
    assert (notice.tone, notice.title) == (Tone.FAILURE, "hub: 40 down, 1 back")
    assert re.findall(r"station udpsec:pier\w*", notice.inert_body) == [*names, event().title]


def test_those_for_which_there_is_no_room_are_counted():
    body = notice_of([event(f"station {n}") for n in range(1000)], "hub").body
    more = int(re.search(r"and (\d+) more", body)[1])
    assert len(re.findall(r"station \d", body)) + more == 1000


TEXT = st.builds(str.__mul__, st.text("a_ <@*\n\r\u202e\ud800船", max_size=5), st.integers(1, 200))


@settings(max_examples=40)
@given(TEXT, st.integers(1, 30))
def test_any_text_gives_a_bounded_message_and_cannot_begin_a_line(text, count):
    fields = {"address": text, "cause": text, "fix": "f" * 400, "times": 10**6}
    events = [event(f"x{text}", trouble=trouble, **fields) for trouble in Trouble]
    events += [ended(9, title=f"x{text}", trouble=trouble, **fields) for trouble in Trouble]
    events += [ended(9, Ending.REMOVED, title=f"x{text}", **fields)]
    notice = notice_of((events * 5)[-count:], text)
    assert notice.title.isprintable()
    assert len(notice.title) <= 250
    assert not set("<@*") & set(notice.title + notice.inert_body)
    for body in (notice.body, notice.inert_body):
        assert len(body.encode()) <= MAX_BODY
        assert all(re.match("x|[A-Z]|$", line) and line.isprintable() for line in body.split("\n"))


@pytest.mark.parametrize("text", ["udpsec:pier_4", "[::1]:10110", "Båt 2 (Варна), no. 1/2"])
def test_an_ordinary_name_is_left_alone(text):
    assert inert(text) == text


@pytest.mark.parametrize(
    "markup", ["<b>", "&lt;", "@here", "*a", "_a", "a_", "`", "~a", "](", "://", "=?", "\\n", "||"]
)
def test_markup_is_made_inert(markup):
    assert markup not in inert(f"a {markup} b")


@pytest.mark.parametrize(
    ("url", "is_literal"),
    [
        ("jsons://example.net/a", True),
        ("MAILTO://example.net?to=a@example.net", True),
        ("ntfy://example.net/topic", True),
        ("ntfy://example.net/topic?format=markdown", False),
        ("ntfy://example.net/topic?+X-Markdown=yes", False),
        ("json://example.net/hook?:message=text", False),
        ("discord://1/2", False),
        ("https://example.net/hook", False),
    ],
)
def test_only_known_services_get_the_exact_text(url, is_literal):
    assert shows_text_as_it_is(AlertUrl(1, url)) is is_literal
