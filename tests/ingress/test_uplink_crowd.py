"""Many stations dial one hub at the same moment, and the hub is slow or busy."""

import asyncio

from aismixer.ingress.uplink_unauthenticated import UnauthenticatedConnections
from tests.support.uplink import Wire, in_network, soon


@in_network
async def test_a_crowd_is_accepted_in_few_turns_of_the_loop_but_not_all_in_one(
    network, monkeypatch
):
    hub, accepted, turns = await network.hub().start(), [], []
    loop, add = asyncio.get_running_loop(), UnauthenticatedConnections.add

    def note(strangers, *arguments):
        accepted.append(len(turns))
        loop.call_soon(turns.append, None)
        add(strangers, *arguments)

    monkeypatch.setattr(UnauthenticatedConnections, "add", note)
    for _ in range(100):
        network.dial(hub)
    await soon(lambda: len(accepted) == 100)
    assert 1 < len(set(accepted)) < 20


@in_network
async def test_a_station_learns_to_wait_for_its_turn(network, monkeypatch):
    join = Wire._join

    async def join_after_queueing(wire, reader, writer):
        await asyncio.sleep(25)
        await join(wire, reader, writer)

    monkeypatch.setattr(Wire, "_join", join_after_queueing)
    hub = await network.hub().start()
    wire = await network.wire(hub)
    station = await network.station(hub, **wire.entry).start()
    await station.shows("uplink:hub", code="no_answer_from_hub", within=10)
    await station.connected(within=60)
