"""The queue that MQTT and HTTP share."""

from hypothesis import given
from hypothesis import strategies as st

from aismixer.egress.outbox import Outbox, Outgoing
from aismixer.health.counters import Counters
from tests.support.clock import FakeClock

STEPS = st.tuples(st.sampled_from(["add", "add", "send", "fail", "wait"]), st.integers(1, 900))


@given(st.lists(STEPS, max_size=60))
def test_every_message_is_sent_once_in_order_and_in_time_or_is_counted(steps):
    clock, counters, added, sent = FakeClock(), Counters(), 0, []
    outbox = Outbox(4000, clock, counters)
    for step, size in steps:
        if step == "add":
            added += 1
            outbox.add(Outgoing(bytes(size), clock.now + size, topic=str(added)))
        elif step == "wait":
            clock.advance(size / 4)
        else:
            batch = outbox.take_batch(size)
            assert all(each.expiry > clock.now for each in batch)
            assert len(batch) == 1 or sum(len(each.payload) for each in batch) <= size
            (sent.extend if step == "send" else outbox.put_back)(batch)
        assert added == len(sent) + sum(counters.drops.values()) + len(outbox)
        assert 0 <= outbox.payload_bytes <= 4000
    numbers = [int(each.topic) for each in sent]
    assert numbers == sorted(set(numbers))


def test_the_oldest_message_gives_way(clock):
    outbox = Outbox(3000, clock, counters := Counters())
    for letter in b"a", b"b", b"c":
        outbox.add(Outgoing(1000 * letter, clock.now + 1))
    assert [each.payload[:1] for each in outbox.take_batch(9999)] == [b"b", b"c"]
    assert counters.drops == {"buffer_full": 1}
