"""Messages that an uplink has held back come after ones that were heard later."""

from aismixer.ais.filters import MessageFilter, Rules
from aismixer.ais.summary import Summary
from aismixer.ais.vessels import Vessels
from aismixer.health.drops import Drop

SHIP, HERE, THERE = 211000001, (54.0, 10.0), (55.0, 11.0)


def test_a_vessel_is_never_moved_back():
    vessels = Vessels()
    vessels.locate(Summary(1, SHIP, THERE), 100)
    assert vessels.locate(Summary(1, SHIP, HERE), 95).position == HERE
    assert vessels.locate(Summary(5, SHIP), 101).position == THERE
    assert vessels.locate(Summary(5, SHIP, None), 101).position == THERE


def test_an_earlier_report_is_thinned_only_if_it_is_within_the_interval():
    thinning, report = MessageFilter(Rules(min_interval=60)), Summary(1, SHIP, HERE)
    verdicts = [thinning.reason_to_drop(report, now) for now in (5000, 4990, 1000, 1030, 1060)]
    assert verdicts == [None, Drop.FILTER_INTERVAL, None, Drop.FILTER_INTERVAL, None]
