import pytest

from aismixer.health.condition import InputStatus
from aismixer.health.counters import Counters
from aismixer.ingress.feeders import MAX_FEEDERS, SILENT_AFTER, Feeders


def shown(feeder):
    state, reason, *_ = feeder.status.condition
    return state, reason.text


@pytest.mark.parametrize(
    ("state", "clue"), [("receiving", ""), ("down", "; it last said: its word")]
)
def test_a_report_that_stops_is_a_fault(state, clue):
    feeders = Feeders()
    feeders.hear(InputStatus("feeder", state, "its word"), Counters(), 0)
    feeders.refresh(SILENT_AFTER - 1)
    assert shown(feeders["feeder"]) == (state, "its word")
    for now in (SILENT_AFTER, 999):
        feeders.refresh(now)
        assert shown(feeders["feeder"]) == ("down", "it has stopped reporting" + clue)


def test_the_feeder_table_forgets_the_longest_silent():
    feeders = Feeders()
    for number in range(MAX_FEEDERS + 2):
        feeders.hear(InputStatus(str(number), "quiet", ""), Counters(), number)
    assert list(feeders) == [f"feeder:{number}" for number in range(2, MAX_FEEDERS + 2)]
