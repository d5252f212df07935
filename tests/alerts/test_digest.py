from aismixer.alerts.digest import MAX_WAITING, Digest
from aismixer.health.events import Ending
from tests.support.alerts import event


def test_faults_that_come_close_together_make_one_message():
    digest, messages = Digest(0), []
    for now in range(100):
        digest.add([event(f"station {now}")] if now < 10 else [], now)
        messages += filter(None, [digest.take(60, now)])
    assert [len(events) for events in messages] == [10]


def test_there_is_a_bound_on_messages_an_hour_and_it_drops_nothing():
    digest, sent_at, told = Digest(0), [], []
    for now in range(4 * 3600):
        digest.add([event(f"station {now}")] if now % 5 == 0 and now < 3 * 3600 else [], now)
        if events := digest.take(0, now):
            sent_at.append(now)
            told += events
    assert max(sum(start <= t <= start + 3600 for t in sent_at) for start in sent_at) == 22
    assert len(told) == 3 * 3600 // 5


def test_an_incident_that_ends_while_it_waits_is_still_told():
    digest, ended = Digest(0), event(ending=Ending.RECOVERED, ended=5.0)
    digest.add([event()], 0)
    digest.add([ended], 5)
    assert digest.take(60, 10) == [ended]


def test_what_waits_is_bounded():
    digest = Digest(0)
    assert digest.add([event(f"feeder:{n}") for n in range(MAX_WAITING + 3)], 0) == 3
    assert len(digest.waiting()) == MAX_WAITING
