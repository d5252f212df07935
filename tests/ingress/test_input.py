import asyncio

import pytest

from aismixer.config.inputs import UdpInputSettings
from aismixer.health.drops import Drop
from aismixer.ingress.input import FLOOD_RATE, Input, InputContext


@pytest.mark.parametrize(
    ("rate", "words"),
    [(FLOOD_RATE - 1, None), (2000, "flooded: 2,000 a second are dropped: not AIS")],
)
def test_a_flood_is_named_while_it_lasts(clock, rate, words):
    async def losses():
        settings = UdpInputSettings(listen_ip="127.0.0.1", listen_port=1)
        subject, began = Input(settings, InputContext(clock, None)), clock.monotonic()
        subject.counters.totals["messages"] += 1
        subject.meter.sample(began)
        subject.counters.drop(Drop.NOT_AIS, 4 * rate)
        return [subject.loss(began + seconds) for seconds in (4, 5, 8)]

    assert [loss and loss.text for loss in asyncio.run(losses())] == [words, words, None]
