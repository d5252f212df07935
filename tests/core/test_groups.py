"""What a group keeps of its fragments' TAG blocks, as the public processor shows it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.support import (
    FIRST,
    IP,
    MADE_UP,
    ONE,
    OTHER,
    PAIR,
    SECOND,
    WALL,
    ProcessorDriver,
    arrivals,
    routed,
    tagged,
)
from tests.support.ais import sentence


@pytest.mark.parametrize(
    ("payloads", "seconds"),
    [
        ([tagged("c:007", ONE)], 7),
        ([tagged("c:0", ONE)], WALL),
        ([tagged("c:7", OTHER) + ONE], WALL),
        (arrivals("c:9", "c:10"), 9),
        (arrivals("c:10", "c:9"), 9),
        (arrivals("c:5", "c:3", "c:8", ""), 3),
        (arrivals("c:0", "c:5"), 0),
        (arrivals("c:x", ""), WALL),
    ],
)
def test_the_time_is_the_earliest_that_came_in(payloads, seconds):
    assert ProcessorDriver().tag(*payloads)["c"] == str(seconds)
    assert ProcessorDriver(c_preserve_ingress_c=False).tag(*payloads)["c"] == str(WALL)


@pytest.mark.parametrize(
    ("ids", "chosen"),
    [
        (["07", "07"], "07"),
        (["7", ""], "7"),
        (["x", "0"], "0"),
        (["7", "07"], MADE_UP),
        (["7", "8", "8"], MADE_UP),
        (["", "x"], MADE_UP),
    ],
)
def test_a_group_keeps_the_one_id_that_came_in(ids, chosen):
    payloads = arrivals(*(f"g:1-2-{group_id}" for group_id in ids))
    assert ProcessorDriver().tag(*payloads)["g"] == f"1-2-{chosen}"
    assert ProcessorDriver(g_preserve_ingress_gid=False).tag(*payloads)["g"] == f"1-2-{MADE_UP}"


@pytest.mark.parametrize(
    "end",
    [
        lambda driver: driver.clock.advance(1),
        lambda driver: (driver.clock.advance(1), driver.processor.cleanup_expired()),
        lambda driver: driver.give(tagged("s:new,c:2,g:1-2-8", sentence("2,1,1,A,conflict,0"))),
        lambda driver: driver.give(FIRST, peer="evicts"),
        lambda driver: driver.processor.reset(),
        lambda driver: driver.give(SECOND),
        lambda driver: driver.give(SECOND, to=routed()),
        lambda driver: driver.give(SECOND, to=routed(5)),
    ],
    ids=["expiry", "cleanup", "conflict", "eviction", "reset", "sent", "no route", "duplicate"],
)
def test_a_group_leaves_no_tags_to_its_successor(end):
    driver = ProcessorDriver(limits={"max_pending_groups": 1})
    driver.give(*PAIR, to=routed(5))
    driver.give(tagged("s:old,c:1,g:1-2-7", FIRST))
    end(driver)
    assert driver.tag(*PAIR, to=routed(6)) == {"c": str(WALL), "s": IP, "g": f"1-2-{MADE_UP}"}


def test_old_tags_go_before_those_of_the_arrival_are_read():
    driver = ProcessorDriver()
    driver.give(tagged("c:1", FIRST))
    driver.clock.now = 1.0
    assert driver.tag(*arrivals("c:5", ""))["c"] == "5"


@given(st.permutations(range(1, 6)), st.booleans())
def test_any_fragment_order_gives_the_same_lines(order, one_frame):
    def parts(ordinals):
        fields = "s:a,c:{0},g:{0}-5-7"
        return [tagged(fields.format(n), sentence(f"5,{n},1,A,x{n},0")) for n in ordinals]

    lines = ProcessorDriver().give(*([b"".join(parts(order))] if one_frame else parts(order)))
    assert len(lines) == 5
    assert lines == ProcessorDriver().give(*parts(range(1, 6)))
