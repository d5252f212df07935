from itertools import islice

import pytest

from aismixer.backoff import backoff


@pytest.mark.parametrize(
    ("arguments", "ceilings"),
    [((), [0.25, 0.5, 1, 2, 3, 3]), ((1, 5), [1, 2, 4, 5, 5]), ((1, 0.1), [0.1] * 2000)],
)
def test_waits_double_up_to_the_longest(arguments, ceilings):
    for ceiling, wait in zip(ceilings, backoff(*arguments), strict=False):
        assert 0.8 * ceiling <= wait <= ceiling


def test_two_stations_do_not_retry_in_step():
    assert list(islice(backoff(), 5)) != list(islice(backoff(), 5))
