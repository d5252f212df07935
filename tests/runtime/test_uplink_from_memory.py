"""A station with no usable disk, as the Pi image is."""

from tests.support.net import free_port
from tests.support.uplink import in_network


@in_network
async def test_correcting_the_hubs_address_keeps_what_waits_in_memory(network):
    hub = await network.hub(archive={}).start()
    station = network.station(hub, port=free_port()).configure(state_dir="no/such/disk")
    await station.start()
    for first, port in ((0, free_port()), (20, hub.port)):
        await station.hear(range(first, first + 20), every=1)
        await station.with_uplink(port=port).reload()
    await station.hear(range(40, 45))

    await station.drained()
    assert hub.archived() == list(range(45))
    assert (station.link.code, station.link.drops) == ("spool_in_memory", {})
