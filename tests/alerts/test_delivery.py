"""Real Apprise, sending to services on loopback."""

import asyncio
import html
import json
import re
from pathlib import Path

import pytest

from aismixer.alerts import child, delivery
from aismixer.alerts.outcomes import Outcome, Result
from aismixer.alerts.wording import notice_of
from aismixer.config.alerts import AlertUrl
from aismixer.jsonform import from_json
from tests.support.alerts import SECRET, event
from tests.support.clock import until
from tests.support.net import free_port, wait_for

NAME = "<b>Båt</b> <!here> <@U1> @all <https://a.test|b> [c](d) *e*\r\nBcc: =?utf-8?q?f?="
SHOWN = NAME.replace("\r\n", "\\r\\n")
NOTICE = notice_of([event(f"station {NAME}", cause=NAME, fix="look")], "hub")
MARKUP = re.compile(r"[<>@*]|&lt;|\]\(|://|=\?")


def send(url):
    """As the child does, but in this process, which has to load Apprise only once."""
    message = json.loads(json.dumps(delivery.message_for(AlertUrl(1, url), NOTICE)))
    return from_json(Outcome, child.attempt(url, message))


def test_a_webhook_gets_the_exact_text(web):
    receiver = web()
    assert send(receiver.url) == Outcome(Result.SENT)
    (post,) = receiver.got
    assert (post.json["message"], post.json["type"]) == (NOTICE.body, "failure")
    assert f"Cause: {SHOWN}\n" in NOTICE.body


@pytest.mark.parametrize("options", ["", "&format=markdown"])
def test_ntfy_gets_text(web, options):
    receiver = web()
    assert send(f"ntfy://127.0.0.1:{receiver.port}/ais?mode=private{options}").is_good
    (post,) = receiver.got
    assert (post.json["topic"], post.json["title"]) == ("ais", NOTICE.title)
    assert "http" not in str(post.headers) + str(post.json.get("icon"))
    if options:
        assert not MARKUP.search(post.json["message"])
    else:
        assert post.json["message"] == NOTICE.body
        assert "X-Markdown" not in post.headers


def test_mail_shows_a_name_as_text_and_gains_no_header(mail):
    assert send(mail.url).is_good
    (message,) = mail.got
    assert (message["Subject"], message["Bcc"]) == (NOTICE.title, None)
    page = message.get_body(("html", "plain"))
    text = page.get_content()
    if page.get_content_subtype() == "html":
        assert set(re.findall("<[^>]*>", text)) == {"<br/>"}
        text = html.unescape(text).replace("\xa0", " ")
    assert f"Cause: {SHOWN}" in text


def redirected(apprise, monkeypatch, url, attribute, receiver):
    """The service's fixed address becomes that of the receiver."""
    service = type(apprise.Apprise.instantiate(url))
    monkeypatch.setattr(service, attribute, f"http://127.0.0.1:{receiver.port}/")
    return url


def test_slack_gets_no_link_or_mention(apprise, monkeypatch, web):
    receiver, url = web(), "slack://T0000000A/B0000000A/aaaaaaaaaaaaaaaaaaaaaaaa"
    assert send(redirected(apprise, monkeypatch, url, "webhook_url", receiver)).is_good
    (attachment,) = receiver.got[0].json["attachments"]
    assert "Båt" in attachment["text"]
    assert not MARKUP.search(attachment["title"] + attachment["text"])


def test_telegram_gets_no_tag_or_mention(apprise, monkeypatch, web):
    receiver, url = web(), "tgram://123456789:aaaaaaaa/100"
    receiver.answer = b'{"ok": true, "result": {}}'
    assert send(redirected(apprise, monkeypatch, url, "notify_url", receiver)).is_good
    text = receiver.got[0].json["text"]
    assert "\nFix: look" in text
    assert not MARKUP.search(re.sub("^<b>(.*)</b>", r"\1", text, count=1))


@pytest.mark.parametrize("status", [401, 404, 503])
def test_an_http_error_is_told_by_its_number(web, status):
    receiver = web()
    receiver.status, receiver.answer = status, SECRET.encode()
    assert send(receiver.url) == Outcome(Result.HTTP_ERROR, status)


@pytest.mark.parametrize(
    ("refusal", "result"),
    [({"AUTH": "535 no"}, Result.LOGIN_REFUSED), ({"RCPT": "550 no"}, Result.MAIL_REFUSED)],
)
def test_a_mail_servers_refusals_are_told_apart(mail, refusal, result):
    mail.refusals = refusal
    assert send(mail.url) == Outcome(result)


def test_other_failures_are_told_apart(mail):
    assert send(f"json://127.0.0.1:{free_port()}/") == Outcome(Result.REFUSED)
    assert send(f"jsons://127.0.0.1:{mail.port}/") == Outcome(Result.TLS_FAILED)
    assert send("nosuchservice://127.0.0.1/") == Outcome(Result.INVALID)
    assert send("tgram://no-token") == Outcome(Result.INVALID)


@pytest.mark.parametrize("result", [each for each in Result if not Outcome(each).is_good])
def test_every_failure_names_the_line_and_has_a_fix(result):
    reason = Outcome(result).reason(AlertUrl(3, f"json://{SECRET}"))
    assert "line 3 (json)" in reason.text
    assert reason.fix
    assert SECRET not in repr(reason)


@pytest.fixture
def children(monkeypatch):
    """The processes that `deliver` starts."""
    started, start = [], delivery._start
    monkeypatch.setattr(delivery, "_start", lambda: started.append(start()) or started[-1])
    return started


def test_the_url_is_in_no_list_of_processes_and_cancelling_ends_the_child(web, children):
    receiver = web()
    receiver.may_answer.clear()

    async def look():
        task = asyncio.create_task(delivery.deliver(AlertUrl(1, receiver.url), NOTICE))
        await until(receiver.is_asked.is_set)
        shown = [Path(f"/proc/{children[0].pid}", name) for name in ("cmdline", "environ")]
        assert SECRET.encode() not in b"".join(path.read_bytes() for path in shown)
        task.cancel()

    asyncio.run(look())
    assert wait_for(lambda: children[0].returncode) == -9
    receiver.may_answer.set()


def test_a_child_that_hangs_is_ended(monkeypatch, children):
    monkeypatch.setattr(delivery, "COMMAND", ["sleep", "600"])
    monkeypatch.setattr(delivery, "TIMEOUT", 0.05)
    outcome = asyncio.run(delivery.deliver(AlertUrl(1, "json://127.0.0.1"), NOTICE))
    assert (outcome.result, children[0].returncode) == (Result.TIMED_OUT, -9)


@pytest.mark.parametrize("command", [["false"], ["echo", "[]"], ["/nonexistent"]])
def test_a_child_that_fails_is_only_a_failed_attempt(monkeypatch, command):
    monkeypatch.setattr(delivery, "COMMAND", command)
    outcome = asyncio.run(delivery.deliver(AlertUrl(1, "json://127.0.0.1"), NOTICE))
    assert outcome.result is Result.CRASHED
