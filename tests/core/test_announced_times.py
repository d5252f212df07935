"""The time that a message goes out with, from each place where a feed may put it."""

import pytest

from aismixer.core import announced_times
from aismixer.core.engine import Batch
from tests.core.support import (
    FIRST,
    HEARD,
    ONE,
    OTHER,
    SECOND,
    WALL,
    EngineDriver,
    frame_of,
    tagged,
)

TIME = 1_700_000_000
PGHP = b"$PGHP,1,2023,11,14,22,13,20,120,299,,2990001,1,74*14\r\n"


def times(*payloads, driver=None, **frame):
    return [each.timestamp for each in (driver or EngineDriver()).messages(*payloads, **frame)]


@pytest.mark.parametrize(
    "payloads",
    [
        [tagged("c:1700000000123", ONE)],
        [tagged("c:1700000000.123", ONE)],
        [ONE + b",d-102,r003669945,1700000000\r\n"],
        [PGHP, ONE + b"\r\n"],
        [PGHP + ONE],
        [PGHP, FIRST, SECOND],
        [FIRST + b",1700000001\n", SECOND + b",1700000000\n"],
    ],
)
def test_every_form_goes_out_as_whole_seconds(payloads):
    assert EngineDriver().tag(*payloads)["c"] == str(TIME)
    assert EngineDriver(c_preserve_ingress_c=False).tag(*payloads)["c"] == str(WALL)


def test_a_tag_wins_over_the_other_forms():
    assert times(PGHP, tagged("c:5", ONE) + b",1700000001") == [5]


@pytest.mark.parametrize("payloads", [[PGHP, ONE, OTHER], [PGHP + ONE + OTHER]])
def test_an_announced_time_is_for_one_message(payloads):
    assert times(*payloads) == [TIME, WALL]


def test_an_announced_time_is_not_for_another_peer():
    driver = EngineDriver()
    assert times(PGHP, driver=driver) + times(ONE, driver=driver, peer="other") == [WALL]
    assert times(OTHER, driver=driver) == [TIME]


def test_the_time_of_a_message_that_was_lost_is_not_given_to_a_later_one():
    assert times(PGHP, b"!AIVDM,1,1,,A,cut", ONE) == [WALL]
    driver = EngineDriver()
    times(PGHP, driver=driver)
    later = HEARD._replace(monotonic=HEARD.monotonic + announced_times.GOOD_FOR)
    ((message, _),) = driver.process(Batch([frame_of(ONE)], later))
    assert message.timestamp == WALL


def test_the_table_of_waiting_times_is_bounded():
    driver = EngineDriver()
    for peer in ["a", "c", *map(str, range(announced_times.MAX_PEERS - 1))]:
        times(PGHP, driver=driver, peer=peer)
    assert times(ONE, driver=driver, peer="a") + times(OTHER, driver=driver, peer="c") == [
        WALL,
        TIME,
    ]
