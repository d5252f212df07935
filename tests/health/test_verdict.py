import pytest

from aismixer.health.condition import Condition, Reason, State
from aismixer.health.verdict import Subject, Traffic, assess

BUSY = Traffic(1234.4, inputs_are_losing=False, destinations_sending=1, destinations=2)
WORKING = "working: 1,234 messages a minute in; sending to 1 of 2 destinations"


def down(title):
    return Subject(title, Condition(State.DOWN, Reason("code", "unplugged")))


def losing(title):
    return Subject(title, Condition(State.RECEIVING, Reason("working"), Reason("code", "flooded")))


@pytest.mark.parametrize("state", [state for state in State if state is not State.DOWN])
def test_only_down_is_a_fault(state):
    subject = Subject("a", Condition(state, Reason("code", "words", "fix")))
    assert assess([subject], BUSY, False) == ("ok", WORKING, [], [])


def test_losses_call_for_a_check_and_the_summary_names_the_first():
    assessment = assess([losing("a"), losing("b")], BUSY, False)
    assert assessment == ("check", f"{WORKING}; a: flooded", [], ["a: flooded", "b: flooded"])


def test_a_fault_outranks_all_else_and_the_summary_names_the_first():
    problems = ["b is down: unplugged", "c is down: unplugged"]
    assert assess([down("b")], BUSY, False) == ("fault", problems[0], problems[:1], [])
    assessment = assess([losing("a"), down("b"), down("c")], BUSY, True)
    assert assessment == ("fault", f"{problems[0]} (and 1 more down)", problems, ["a: flooded"])


def test_a_refused_reload_is_mentioned_and_is_no_fault():
    assert assess([], BUSY, True)[:2] == ("ok", f"{WORKING}; the last reload was refused")


@pytest.mark.parametrize(
    ("traffic", "summary"),
    [
        (
            Traffic(None, False, 0, 1),
            "working, but quiet: no ships heard in the last minute; sending to 0 of 1 destination",
        ),
        (
            Traffic(None, True, 0, 0),
            "running, but nothing usable is arriving; no destination is configured",
        ),
    ],
)
def test_the_summary_of_no_traffic(traffic, summary):
    assert assess([], traffic, False).summary == summary
