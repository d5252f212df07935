from tests.support.uplink import in_network, soon


@in_network
async def test_a_station_tells_its_hub_where_its_antenna_is(network):
    hub, station = await network.pair()
    view = hub.service.context.stations.known["pier_4"].uplink
    for position in ({"lat": 54.3, "lon": -10}, None):
        await station.reload(position=position)
        wanted = position and tuple(position.values())
        await soon(lambda: view.position == wanted)  # noqa: B023
