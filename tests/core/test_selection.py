import pytest

from aismixer.core.encoder import Form
from aismixer.core.selection import Preferences, Selector
from aismixer.health.counters import Counters
from tests.core.support import (
    ONE,
    OWN,
    PAIR,
    EngineDriver,
    ProcessorDriver,
    everyone,
    lines_for,
    routed,
)
from tests.support.ais import sentence


@pytest.mark.parametrize("fields", [["1,1,,A,x,0"], ["2,1,1,A,x,0", "2,2,1,A,y,0"]])
def test_own_ship_is_kept_dropped_or_rewritten_after_deduplication(fields):
    preferences = {target: Preferences(Counters(), target == 1) for target in range(3)}
    own, plain = [sentence(f, "AIVDO") for f in fields], [sentence(f) for f in fields]
    deliveries = EngineDriver().deliveries(*own, *own, to=routed(0, 1, 2))
    selected = Selector(preferences, None).select(deliveries)
    assert lines_for(selected, 0) == [line for line, _ in ProcessorDriver().give(*own)]
    assert lines_for(selected, 1) == []
    rewritten = lines_for(selected, 2, Form(own_ship_as_vdm=True))
    assert rewritten == [line for line, _ in ProcessorDriver().give(*plain)]
    assert [each.counters.drops for each in preferences.values()] == [{}, {"own_ship": 1}, {}]


def test_dropping_own_ship_lets_other_ships_pass():
    deliveries = EngineDriver().deliveries(*PAIR, to=everyone(0, 1, 2, 3))
    assert Selector({2: Preferences(Counters(), True)}, None).select(deliveries) == deliveries


def test_a_message_that_no_target_wants_goes_no_further():
    selector = Selector({0: Preferences(Counters(), drops_own_ship=True)}, None)
    assert selector.select(EngineDriver().deliveries(OWN, to=everyone(0))) == []


def test_no_targets_means_one_thing_globally_and_another_when_routed():
    driver, selector = EngineDriver(), Selector({0: Preferences(Counters(), True)}, None)
    assert selector.select(driver.deliveries(ONE, to=routed())) == []
    assert driver.deduplicator.stats().accepted == 0
    assert [to for _, to in selector.select(driver.deliveries(ONE, ONE, to=everyone()))] == [()]
