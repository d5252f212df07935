"""What is told and when, under scripted time."""

import random

import pytest

from aismixer.alerts.incidents import LOSS_LINGERS, RESTART_GRACE, STEADY_AFTER, Incidents
from aismixer.clock import Instant
from aismixer.health import reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.health.events import Ending, Trouble
from aismixer.health.status import Status
from aismixer.health.verdict import Subject
from tests.support.clock import FakeClock

LOSS = Reason("buffer_full", "lost 7 in the last minute", "send it less")
WELL = Condition(State.SENDING, reasons.WORKING)
IDLE = Condition(State.IDLE, reasons.nothing_to_send(reasons.WORKING))
QUIET = Condition(State.QUIET, reasons.NOTHING_HEARD_YET)
STARTING = Condition(State.STARTING, reasons.STARTING)
DOWN = Condition(State.DOWN, reasons.nothing_listens("192.0.2.1:10110"))
LOSING = WELL._replace(loss=LOSS)
GONE = None


class Script:
    """One subject, which is observed once a second."""

    def __init__(self, after=60, title="forwarder tcp:port"):
        self.clock, self.after, self.title = FakeClock(), after, title
        self.events, self.incidents = [], Incidents(after, 0)
        self.restart()

    def restart(self):
        self.status = Status(self.clock.now)
        self.incidents = Incidents(self.after, self.clock.now, self.incidents.open())

    def hold(self, condition, seconds):
        """Gives what was told meanwhile."""
        before = len(self.events)
        for _ in range(int(seconds)):
            subjects = []
            if condition:
                self.status.update(condition, self.clock.now)
                subjects = [Subject(self.title, condition, self.status.since, "192.0.2.1:10110")]
            self.events += self.incidents.observe(subjects, Instant.now(self.clock))
            self.clock.advance(1)
        return [event.ending or event.trouble for event in self.events[before:]]

    def flap(self, down, up, times, trouble=DOWN):
        return [
            each for _ in range(times) for each in self.hold(trouble, down) + self.hold(WELL, up)
        ]


@pytest.fixture
def script():
    return Script()


def test_a_lasting_fault_is_told_once_and_so_is_its_end(script):
    began = script.clock.time()
    assert script.hold(DOWN, 60) == []
    assert script.hold(DOWN, 1) == [Trouble.DOWN]
    assert script.hold(DOWN._replace(reason=reasons.HUB_SILENT), 7139) == []
    assert script.hold(WELL, 60) == []
    assert script.hold(WELL, 1) == [Ending.RECOVERED]
    assert script.hold(WELL, 2000) == []
    alert, recovery = script.events
    assert (alert.cause, alert.fix) == (DOWN.reason.text, DOWN.reason.fix)
    assert (alert.address, alert.began) == ("192.0.2.1:10110", began)
    assert (recovery.began, recovery.ended) == (began, began + 7200)


def test_a_few_short_faults_are_not_told(script):
    assert script.flap(down=59, up=10, times=4) + script.hold(WELL, 2000) == []


def test_faults_that_are_far_apart_are_not_flapping(script):
    assert script.flap(down=5, up=STEADY_AFTER + 1, times=7) == []


def test_a_silence_counts_from_when_it_began(script):
    script.hold(WELL, 70)
    assert script.hold(DOWN._replace(since=script.clock.now - 70), 1) == [Trouble.DOWN]
    assert script.events[0].began == script.clock.time() - 71


def test_dialling_again_does_not_begin_the_wait_afresh(script):
    assert script.hold(DOWN, 40) + script.hold(STARTING, 10) == []
    assert script.hold(DOWN, 11) == [Trouble.DOWN]


@pytest.mark.parametrize(("down", "up"), [(1, 1), (59, 1), (2, 70), (30, 600)])
def test_a_link_that_flaps_for_ever_is_told_of_once(script, down, up):
    assert script.flap(down, up, times=40) == [Trouble.FLAPPING]
    assert script.hold(WELL, STEADY_AFTER) == [Ending.RECOVERED]
    assert script.events[-1].times == 40


def test_flapping_is_not_told_before_after():
    script = Script(after=600)
    assert script.flap(down=1, up=1, times=300) == []
    assert script.hold(DOWN, 1) == [Trouble.FLAPPING]


def test_a_flapping_link_that_then_stays_down_is_news_once(script):
    script.flap(down=10, up=10, times=10)
    assert script.flap(down=100, up=10, times=10) == [Trouble.DOWN]


def test_one_more_blip_after_flapping_has_ended_is_not_told(script):
    assert script.flap(5, 20, times=6) + script.hold(WELL, 100) == ["flapping", "recovered"]
    assert script.flap(5, 100, times=1) == []


@pytest.mark.parametrize(("up", "most"), [(30, 1), (70, 5), (600, 5)])
def test_long_outages_in_a_row_make_no_storm(script, up, most):
    told = script.flap(down=70, up=up, times=30)
    assert len(told) == most
    assert told[-1] == Trouble.DOWN
    assert script.hold(WELL, STEADY_AFTER) == [Ending.RECOVERED]


def test_a_second_outage_has_a_prompt_recovery_of_its_own(script):
    assert script.flap(down=100, up=300, times=2) == ["down", "recovered"] * 2
    assert [event.ended - event.began for event in script.events[1::2]] == [100, 100]


def test_a_lasting_loss_is_told_with_its_end(script):
    assert script.hold(LOSING, 60 + LOSS_LINGERS) == []
    assert script.hold(LOSING, 1000) == [Trouble.LOSING]
    assert script.hold(WELL, 61) == [Ending.RECOVERED]
    assert (script.events[0].cause, script.events[0].fix) == (LOSS.text, LOSS.fix)


def test_one_drop_is_no_lasting_loss_but_drops_that_keep_coming_are():
    script = Script(after=0)
    assert script.flap(down=61, up=100, times=4, trouble=LOSING) == []
    assert script.flap(down=61, up=100, times=20, trouble=LOSING) == [Trouble.LOSING]


def test_what_an_outage_has_cost_is_not_told_as_a_loss():
    script = Script(after=2)
    assert script.hold(DOWN._replace(loss=LOSS), 300) == [Trouble.DOWN]
    assert script.hold(LOSING, 61) + script.hold(WELL, 300) == [Ending.RECOVERED]


def test_a_loss_that_outlasts_an_outage_is_told(script):
    assert script.hold(DOWN, 100) + script.hold(LOSING, 300) == ["down", "recovered", "losing"]


def test_an_outage_does_not_end_a_loss(script):
    assert script.hold(LOSING, 200) + script.hold(DOWN, 500) == ["losing", "down"]
    assert script.hold(LOSING, 500) == [Ending.RECOVERED]
    assert [event.trouble for event in script.incidents.open()] == [Trouble.LOSING]


def test_what_is_removed_is_closed_off_only_if_it_was_told_of(script):
    assert script.hold(DOWN, 30) + script.hold(GONE, 100) == []
    script.restart()
    assert script.hold(DOWN, 61) + script.hold(GONE, 100) == [Trouble.DOWN, Ending.REMOVED]
    assert script.incidents.open() == []


def test_of_two_with_one_title_the_worse_counts():
    incidents, now = Incidents(0, 0), Instant(0, 0)
    (alert,) = incidents.observe([Subject("twin", WELL), Subject("twin", DOWN)], now)
    assert incidents.observe([Subject("twin", DOWN), Subject("twin", WELL)], Instant(99, 99)) == []
    assert incidents.open() == [alert]


def test_a_restart_repeats_nothing_and_the_recovery_is_still_told(script):
    script.hold(DOWN, 100)
    script.restart()
    assert script.hold(GONE, 10) + script.hold(STARTING, 200) + script.hold(DOWN, 200) == []
    script.restart()
    assert script.hold(IDLE, 61) == [Ending.RECOVERED]
    assert script.events[-1].ended - script.events[-1].began == 510
    assert script.events[-1].spans_restart


@pytest.mark.parametrize(
    ("title", "reason", "untried"),
    [
        ("input udp:roof", reasons.silent_too_long(600), QUIET),
        ("forwarder udp:plotter", DOWN.reason, IDLE),
        ("forwarder http:api", reasons.http_failing(503, ""), IDLE),
    ],
)
def test_what_has_not_been_tried_since_a_restart_has_not_recovered(title, reason, untried):
    script = Script(title=title)
    script.hold(Condition(State.DOWN, reason), 100)
    script.restart()
    assert script.hold(untried, 3000) == []
    assert script.hold(WELL, 30) + script.hold(untried, 31) == [Ending.RECOVERED]


def test_a_loss_has_time_to_show_again_after_a_restart():
    script = Script(after=2)
    script.hold(LOSING, 100)
    script.restart()
    assert script.hold(WELL, RESTART_GRACE - 1) + script.hold(LOSING, 300) == []


def test_a_restart_does_not_end_flapping(script):
    script.flap(down=5, up=300, times=6)
    script.restart()
    assert script.hold(WELL, 300) + script.flap(down=5, up=300, times=10) == []


def test_what_a_restart_has_removed_is_closed_off(script):
    script.hold(DOWN, 100)
    script.restart()
    assert script.hold(GONE, RESTART_GRACE + 1) == [Ending.REMOVED]


def test_setting_the_clock_does_not_change_how_long_it_lasted(script):
    script.hold(DOWN, 100)
    script.clock.unix_offset += 86_400
    script.hold(WELL, 61)
    assert script.events[-1].ended - script.events[-1].began == 100


@pytest.mark.parametrize("seed", range(10))
def test_whatever_happens_each_alert_has_exactly_one_end(seed):
    chance = random.Random(seed)
    script = Script(after=chance.choice([0, 5, 60]))
    for _ in range(60):
        condition = chance.choice([WELL, WELL, IDLE, DOWN, DOWN, LOSING, STARTING, GONE])
        seconds = chance.choice([1, 3, 20, 70, 200])
        script.hold(condition, seconds)
        if condition is DOWN and seconds > script.after:
            assert Trouble.DOWN in [event.trouble for event in script.incidents.open()]
        if chance.random() < 0.1:
            script.restart()
    script.hold(WELL, RESTART_GRACE + STEADY_AFTER + 1)
    believed = {}
    for event in script.events:
        if event.ending:
            del believed[event.key]
        else:
            assert believed.get(event.key) in (None, Trouble.FLAPPING)
            believed[event.key] = event.trouble
    assert script.events
    assert believed == {}
