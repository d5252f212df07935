"""The ledger's own rules. tests/cluster/test_alerts.py has hubs that share one."""

import pytest

from aismixer.alerts.incidents import Incidents
from aismixer.alerts.ledger import MAX_ENDED, Ledger
from aismixer.health.events import Ending, Told
from tests.support.alerts import event

ALERT = event()
OPEN, ENDED = Told(*ALERT.key, 1, ALERT), Told(*ALERT.key, 2)


def merged(*told):
    ledger, incidents = Ledger(), Incidents(60, 0)
    ledger.merge(told, incidents, 0)
    return ledger.entries(), [each.key for each in incidents.open()]


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_news_wins_and_of_two_alike_the_alert(order):
    assert merged(*[OPEN, ENDED][::order]) == ([ENDED], [])
    assert merged(*[OPEN, Told(*ALERT.key, 1)][::order]) == ([OPEN], [ALERT.key])


@pytest.mark.parametrize("bad", [event("another"), event(began=9e11), event(ending=Ending.REMOVED)])
def test_an_alert_from_the_store_that_makes_no_sense_is_not_adopted(bad):
    assert merged(Told(*ALERT.key, 1, bad)) == ([], [])


def test_news_is_taken_once_and_published_only_when_it_has_been_delivered():
    ledger = Ledger()
    assert ledger.take_untold([ALERT], [ALERT]) == [ALERT]
    assert ledger.take_untold([], [ALERT]) == ledger.delivered == []
    ledger.note_delivered()
    assert ledger.delivered == [OPEN]


def test_only_so_many_ended_incidents_are_remembered():
    many = [Told(f"input {n}", False, 2) for n in range(MAX_ENDED + 5)]
    assert merged(*many, OPEN)[0] == [*many[:MAX_ENDED], OPEN]
    ledger = Ledger([OPEN, *many])
    ledger.take_untold([], [])
    assert ledger.entries() == [OPEN, *many[5:]]
