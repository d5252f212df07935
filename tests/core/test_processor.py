import re

import pytest

from aismixer.core import (
    IngressFrame,
    ProcessorOptions,
    PythonDataPlaneProcessor,
)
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
    everyone,
    routed,
    tagged,
)


def test_lines_are_exact_and_in_the_order_of_their_frame():
    assert ProcessorDriver().give(SECOND + ONE + b"\r\n" + FIRST + OTHER, to=everyone(2, 0)) == [
        (tagged(fields, text) + b"\r\n", (2, 0))
        for fields, text in [
            (f"c:{WALL},s:{IP}", ONE),
            (f"c:{WALL},s:{IP},g:1-2-{MADE_UP}", FIRST),
            (f"g:2-2-{MADE_UP}", SECOND),
            (f"c:{WALL},s:{IP}", OTHER),
        ]
    ]


@pytest.mark.parametrize("digits", [1, 18, 32])
def test_a_generated_id_has_its_digits_and_is_shared_by_the_group(digits):
    processor, ids = PythonDataPlaneProcessor(ProcessorOptions(g_id_digits=digits)), set()
    for _ in range(100):
        processor.reset()
        batch = processor.process(IngressFrame(FIRST + SECOND, "udp:a", "p", "::1"), everyone(0))
        [made] = {re.search(rb"g:\d-2-(\d+)", line)[1] for line, _ in batch.outputs}
        assert len(made) == digits and not made.startswith(b"0")
        ids.add(made)
    assert len(ids) > 1


def test_fragments_meet_by_peer_and_not_by_source():
    driver = ProcessorDriver()
    assert driver.give(FIRST, peer="a") + driver.give(SECOND, peer="b") == []
    assert driver.sentences(SECOND, peer="a", source="udp:other") == [*PAIR]


def test_cleanup_and_reset_reach_the_deduplicator():
    driver = ProcessorDriver()
    driver.give(ONE)
    driver.processor.reset()
    assert driver.sentences(ONE) == [ONE]
    driver.clock.now = 30
    driver.processor.cleanup_expired()
    assert driver.processor.deduplicator.stats().current_entries == 0


def test_no_targets_means_one_thing_globally_and_another_when_routed():
    driver = ProcessorDriver()
    assert driver.give(ONE, to=routed()) == []
    assert driver.processor.deduplicator.stats().accepted == 0
    assert driver.targets(ONE, ONE, to=everyone()) == [()]
