from aismixer.health import reasons
from aismixer.health.condition import Condition, State
from aismixer.health.status import Outage, Status

SENDING = Condition(State.SENDING, reasons.WORKING)
UNRESOLVED = Condition(State.DOWN, reasons.dns_silent("hub"))
SILENT = Condition(State.DOWN, reasons.HUB_SILENT)


def test_it_begins_as_starting_and_coming_up_is_no_outage():
    status = Status(5)
    assert (status.condition.state, status.since, status.is_down) == (State.STARTING, 5, False)
    status.update(SENDING, 6)
    assert (status.condition, status.since, status.last_outage) == (SENDING, 6, None)


def test_a_new_reason_does_not_restart_the_state():
    status = Status(0)
    status.update(UNRESOLVED, 10)
    status.update(SILENT, 20)
    assert (status.condition, status.since, status.is_down) == (SILENT, 10, True)


def test_an_outage_has_its_first_cause_and_is_kept_until_the_next_has_ended():
    status = Status(0)
    for now, condition in [(10, UNRESOLVED), (20, SILENT), (30, SENDING), (40, SILENT)]:
        status.update(condition, now)
    assert status.last_outage == Outage(UNRESOLVED.reason, 10, 30)
    status.update(SENDING, 45)
    assert status.last_outage == Outage(SILENT.reason, 40, 45)


def test_an_outage_begins_at_the_last_proof_of_life_but_not_within_the_one_before():
    status = Status(0)
    status.update(SILENT._replace(since=10), 80)
    status.update(SENDING, 132)
    assert status.last_outage == Outage(SILENT.reason, 10, 132)
    status.update(SILENT._replace(since=10), 140)
    assert status.since == 132
