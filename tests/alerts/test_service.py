"""Alerts in a mixer, in fake time. Only the child process is replaced."""

import asyncio
import json
from collections import defaultdict
from contextlib import asynccontextmanager
from functools import partial

import pytest

from aismixer.alerts import outbox, service, state_file
from aismixer.alerts.outcomes import Outcome, Result
from aismixer.config.load import load
from aismixer.runtime.service import Service
from tests.support.alerts import SECRET
from tests.support.clock import run_in_fake_time, until
from tests.support.net import free_port

A, B, C = (f"json://127.0.0.1/{SECRET}/{name}" for name in "abc")
REFUSED = Outcome(Result.REFUSED)
HANGS = "hangs"


class Site:
    """A mixer whose inputs hear nothing, and so are down after 2 s."""

    def __init__(self, write, urls, clock):
        self._write, self.urls, self.clock = write, urls, clock
        self._ports = defaultdict(free_port)
        self.answers, self.attempts, self.got = {}, defaultdict(int), defaultdict(list)
        urls(A, B)
        self.configure("roof")

    def configure(self, *names, more="alerts: {after: 5}"):
        keys = "listen_ip: 127.0.0.1, expect_within: 2"
        inputs = (f"{{id: {name}, listen_port: {self._ports[name]}, {keys}}}" for name in names)
        self.path = self._write(f"udp_inputs: [{', '.join(inputs)}]\n{more}\n")
        self.state = self.path.parent / "state/alerts.json"

    async def deliver(self, url, notice):
        answer = self.answers.get(url.secret)
        if notice is None:
            return answer if answer == Outcome(Result.INVALID) else Outcome(Result.VALID)
        self.attempts[url.secret] += 1
        if answer is HANGS:
            await asyncio.sleep(60)
            return Outcome(Result.TIMED_OUT)
        if answer is None:
            self.got[url.secret].append(notice.title.partition(": ")[2])
        return answer or Outcome(Result.SENT)

    @asynccontextmanager
    async def running(self):
        self.mixer = Service(load(self.path), self.clock, partial(load, self.path))
        async with self.mixer.running():
            await until(lambda: self.row().state != "starting", every=0.5)
            yield self.mixer

    async def change(self, *names, **more):
        self.configure(*names, **more)
        await self.mixer.reload()

    def row(self):
        (row,) = self.mixer.report().services
        return row

    async def shows(self, code):
        await until(lambda: self.row().code == code, within=600, every=1)
        return self.row()

    def run(self, scenario):
        async def whole():
            async with self.running():
                await scenario()

        run_in_fake_time(whole(), self.clock)


@pytest.fixture
def site(write, urls, clock, monkeypatch, apprise):
    site = Site(write, urls, clock)
    monkeypatch.setattr(service, "Alerter", partial(service.Alerter, deliver=site.deliver))
    return site


def a_while(seconds=30):
    return partial(asyncio.sleep, seconds)


def test_many_faults_make_one_message_and_a_reload_repeats_nothing(site):
    async def scenario():
        await asyncio.sleep(30)
        assert site.row().reason == "2 URLs, 3 open alerts"
        await site.change("a", "b", "c", more="alerts: {after: 1}")
        await asyncio.sleep(30)
        await site.change("a", "b")
        await asyncio.sleep(30)
        assert site.row().totals == {"sent": 4, "failures": 0}

    site.configure("a", "b", "c")
    site.run(scenario)
    assert site.got[A] == site.got[B] == ["3 down", "input udp:c is no longer watched"]


def test_a_url_that_fails_is_retried_alone_and_is_only_a_check(site, caplog):
    async def scenario():
        await asyncio.sleep(30)
        await site.change()
        await asyncio.sleep(900)
        report, row = site.mixer.report(), site.row()
        assert (report.verdict, report.ok, row.code) == ("check", True, "alert_not_sent")
        assert "line 1 (json): nothing listens there; 2 messages waiting" in row.reason
        assert 5 < row.totals["failures"] == site.attempts[A] < 25
        assert caplog.text.count("alerts: cannot send to the URL on line 1") == 1
        assert SECRET not in repr(report) + caplog.text + site.state.read_text()
        del site.answers[A]
        await site.shows("working")
        await asyncio.sleep(200)
        assert site.mixer.report().verdict == "ok"

    site.answers[A] = REFUSED
    site.run(scenario)
    # This also shows that the alerts' own trouble, which lasted 15 min, was never told of.
    told = ["input udp:roof is down", "input udp:roof is no longer watched"]
    assert site.got[A] == site.got[B] == told


def test_a_url_that_is_known_to_hang_delays_no_other(site):
    async def scenario():
        await until(lambda: site.attempts[A] == 2, within=600, every=1)
        await site.change()
        await asyncio.sleep(10)
        assert len(site.got[B]) == 2

    site.answers[A] = HANGS
    site.run(scenario)


def test_an_invalid_url_shows_at_once_and_its_correction_gets_what_waited(site):
    async def scenario():
        row = await site.shows("alert_url_invalid")
        assert "line 2 (json)" in row.reason
        assert not site.got
        await asyncio.sleep(100)
        site.urls("# moved down", A, C)
        await site.mixer.reload()
        await asyncio.sleep(5)
        assert (site.row().code, site.row().drops) == ("working", {})

    site.answers[B] = Outcome(Result.INVALID)
    site.run(scenario)
    assert site.got == {A: ["input udp:roof is down"], C: ["input udp:roof is down"]}
    assert site.attempts[B] == 0


def test_what_waited_for_a_removed_url_is_counted(site):
    async def scenario():
        await site.shows("alert_not_sent")
        site.urls(A)
        await site.mixer.reload()
        assert (await site.shows("alerts_dropped")).drops == {"not_connected": 1}
        await site.shows("working")

    site.answers[B] = REFUSED
    site.run(scenario)


def test_a_full_outbox_drops_its_oldest(site, monkeypatch):
    async def scenario():
        for names in ("x", "xy", "xyz"):
            await site.change(*names)
            await asyncio.sleep(20)
        assert site.row().drops == {"backlog_full": 1}
        assert "1 alert dropped" in site.row().reason
        del site.answers[A]
        await site.shows("working")

    monkeypatch.setattr(outbox, "MAX_NOTICES", 2)
    site.answers[A] = REFUSED
    site.configure("x")
    site.run(scenario)
    assert site.got[A] == ["input udp:y is down", "input udp:z is down"]


def test_a_message_that_is_always_rejected_is_given_up(site):
    async def scenario():
        await asyncio.sleep(1000)
        row = site.row()
        assert (row.code, row.queued, row.drops) == ("alert_not_sent", 0, {"rejected": 1})
        await site.mixer.reload()
        await site.shows("working")

    site.answers[A] = Outcome(Result.HTTP_ERROR, 400)
    site.run(scenario)
    assert site.attempts[A] == outbox.MAX_REJECTIONS


def test_a_restart_sends_only_what_was_still_unsent(site):
    site.answers[B] = REFUSED
    site.run(a_while())
    del site.answers[B]
    site.run(a_while(200))
    assert site.got == {A: ["input udp:roof is down"], B: ["input udp:roof is down"]}
    assert site.state.stat().st_mode & 0o777 == 0o600


def test_an_event_that_was_waiting_for_company_survives_a_restart(site):
    site.configure("roof", more="alerts: {}")
    site.run(lambda: until(lambda: "1 open alert" in site.row().reason, within=100, every=0.5))
    assert not site.got
    site.run(a_while())
    assert site.got[A] == ["input udp:roof is down"]


def test_a_mixer_with_no_news_leaves_the_disk_alone(site):
    async def scenario():
        await asyncio.sleep(30)
        site.state.unlink()
        await asyncio.sleep(100)

    site.run(scenario)
    assert not site.state.exists()


def test_without_a_disk_alerts_go_on_and_say_so(site, tmp_path):
    async def scenario():
        assert "no such file" in (await site.shows("alerts_unsaved")).reason
        await asyncio.sleep(30)
        assert site.got[A] == ["input udp:roof is down"]
        (tmp_path / "disk").mkdir()
        await site.shows("working")

    site.configure("roof", more="alerts: {after: 5}\nstate_dir: disk/state")
    site.run(scenario)
    site.run(a_while())
    assert len(site.got[A]) == 1


def test_a_disk_that_hangs_delays_no_alert(site, monkeypatch):
    is_back = asyncio.Event()

    async def scenario():
        await until(lambda: site.got[A], every=0.1)
        assert "hangs" in (await site.shows("alerts_unsaved")).reason
        is_back.set()

    async def only_saving_hangs(call):
        return call() if call.__name__ == "load" else await is_back.wait()

    monkeypatch.setattr("aismixer.alerts.state_store.in_thread", only_saving_hangs)
    site.run(scenario)


def test_the_memory_follows_a_change_of_state_dir(site):
    moved = "alerts: {after: 5}\nstate_dir: other"

    async def scenario():
        await asyncio.sleep(30)
        await site.change("roof", more=moved)

    site.run(scenario)
    site.run(a_while())
    assert site.got[A] == ["input udp:roof is down"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: "",
        lambda text: text[:50],
        lambda text: "[]",
        lambda text: text.replace('"version":1', '"version":"1"'),
        lambda text: text.replace('"times":1', '"times":null'),
        lambda text: text.replace('"began":', '"began":1e300,"was":'),
        lambda text: text.replace('"trouble":"down"', '"trouble":"other"'),
    ],
)
def test_a_damaged_state_file_is_replaced(site, caplog, spoil):
    site.run(a_while(15))
    site.state.write_text(spoil(site.state.read_text()))
    site.run(a_while(15))
    assert "is damaged" in caplog.text
    assert len(site.got[A]) == 2
    assert json.loads(site.state.read_text())["open"][0]["title"] == "input udp:roof"


def test_the_file_of_a_later_version_is_left_alone(site, write):
    async def scenario():
        await asyncio.sleep(60)
        assert "a later version" in site.row().reason

    write('{"version": 2}', "state/alerts.json")
    site.run(scenario)
    assert site.state.read_text() == '{"version": 2}'
    assert site.got[A] == ["input udp:roof is down"]


def test_the_file_of_another_mixer_is_left_alone(site):
    async def scenario():
        assert "another aismixer" in (await site.shows("alerts_unsaved")).reason

    other = state_file.StateFile(site.state.parent)
    other.load()
    site.run(scenario)
    other.close()
    assert not site.state.exists()


def test_a_file_of_the_first_version_is_understood(site, write):
    told = {"title": "input udp:roof", "address": "", "trouble": "down", "times": 1}
    told |= {"code": "silent_too_long", "cause": "no message", "fix": "look", "began": 1.7e9}
    told |= {"ending": None, "ended": None, "spans_restart": False}
    notice = {"tone": "failure", "title": "hub: old news", "body": "a", "inert_body": "a"}
    unsent = [{"url": "00000000", "notices": [notice]}]
    memory = {"version": 1, "open": [told], "waiting": [], "unsent": unsent}
    memory["told"] = [{"title": told["title"], "is_loss": False, "number": 1, "open": told}]
    write(json.dumps(memory), "state/alerts.json")
    site.run(a_while())
    assert site.got[A] == ["old news"]
