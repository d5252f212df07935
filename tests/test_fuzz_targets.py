"""The fuzzer's targets, on their seeds and on a few changes to each."""

import random

import pytest

from tools.fuzz.targets import TARGETS, seeds


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_no_seed_or_mutant_breaks_a_promise(target):
    rng = random.Random(1)
    for seed in seeds(target):
        target(seed)  # The assertions are in the targets.
        for _ in range(40):
            at = rng.randrange(1, len(seed))
            target(seed[:at] + rng.randbytes(rng.randrange(3)) + seed[at + rng.randrange(3) :])
