import tracemalloc

import pytest

from aismixer.health.counters import Counters
from aismixer.health.drops import Drop, DropClass
from aismixer.health.losses import RecentDrops
from aismixer.runtime.sources import MAX_SOURCES


def after(drop, count):
    counters = Counters()
    counters.drop(drop, count)
    recent = RecentDrops(counters)
    recent.sample(0)
    return recent


@pytest.mark.parametrize("drop", Drop)
def test_the_class_alone_decides(drop):
    assert bool(after(drop, 1).lost()) is (drop.drop_class is DropClass.LOST)
    assert bool(after(drop, 1000).damage(0)) is (drop.drop_class is DropClass.DAMAGED)


@pytest.mark.parametrize(
    ("damaged", "sound", "is_loss"),
    [(4, 0, False), (5, 0, True), (5, 95, True), (5, 96, False), (490, 10_000, False)],
)
def test_damage_needs_both_a_count_and_a_share(damaged, sound, is_loss):
    assert bool(after(Drop.BAD_CHECKSUM, damaged).damage(sound)) is is_loss


def test_each_loss_counts_for_a_minute_and_the_commonest_gives_the_code():
    counters = Counters()
    recent, shown = RecentDrops(counters), []
    for now, drop, count in [(0, Drop.REFUSED, 3), (30, Drop.TOO_OLD, 2)]:
        counters.drop(drop, count)
        recent.sample(now)
    for now in (59, 60, 90):
        recent.sample(now)
        shown.append((loss := recent.lost()) and (loss.code, loss.text.split()[1]))
    assert shown == [("refused", "5"), ("too_old", "2"), None]


@pytest.mark.parametrize("samples_a_second", [1, 16])
def test_a_minute_of_drops_is_small_enough_for_every_source_to_have_one(samples_a_second):
    counters = Counters()
    tracemalloc.start()
    sources = [RecentDrops(counters) for _ in range(50)]
    for step in range(70 * samples_a_second):
        counters.drop(Drop.NOT_AIS)
        for recent in sources:
            recent.sample(step / samples_a_second)
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert recent.of_class(DropClass.INTENDED).total() == 60 * samples_a_second
    assert size / len(sources) * MAX_SOURCES < 20e6
