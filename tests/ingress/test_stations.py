import pytest

from aismixer.health.condition import InputStatus, State
from aismixer.health.counters import Counters
from aismixer.health.status import Status
from aismixer.ingress.stations import KnownStation, Stations
from aismixer.udpsec import keys
from aismixer.udpsec.wire import Refused
from tests.support.udpsec import HUB_KEY, OTHER, STATION

PEM = keys.private_pem(HUB_KEY)
BEGAN = 1000.0


def configured(stations, key):
    stations.configure(PEM, {"pier_4": key}, lambda _: Counters(), BEGAN)
    return stations.known["pier_4"]


def test_a_stations_health_through_its_life():
    stations, counters = Stations(PEM), Counters()
    station = configured(stations, STATION)

    def shows(after, state, words, has_traffic=False):
        condition = station.assess(BEGAN + after, has_traffic)
        return condition.state is state and words in condition.reason.text

    assert shows(0, State.STARTING, "not connected") and shows(71, State.DOWN, "not connected")
    stations.refused(Refused("clock", "99 s behind", "pier_4"), "peer", counters, BEGAN)
    assert shows(1, State.DOWN, "refused: 99 s behind")
    assert counters.drops == station.counters.drops == {"clock": 1}
    station.note_udpsec_packet(BEGAN + 2)
    assert shows(3, State.QUIET, "no ships") and shows(3, State.RECEIVING, "", True)
    station.inputs = [InputStatus("roof", "down", "unplugged")]
    assert shows(3, State.DOWN, "roof is down: unplugged") and shows(73, State.DOWN, "silent")


@pytest.mark.parametrize(("key", "heard_at"), [(STATION, 5), (OTHER, None)], ids=["same", "new"])
def test_a_station_with_a_new_key_no_longer_counts_as_connected(key, heard_at):
    stations = Stations(PEM)
    configured(stations, STATION).heard_at = 5
    assert configured(stations, key).heard_at == heard_at


def test_a_hub_tells_of_a_stations_new_address_for_a_minute_but_not_of_a_new_port():
    station = KnownStation("udpsec:pier", Counters(), 0, Status(0))

    def reason(now, address):
        station.address = address
        station.note_udpsec_packet(now)
        return station.assess(now, has_traffic=True).reason.text

    assert reason(0, "192.0.2.1:1") == reason(1, "192.0.2.1:2") == ""
    moved = "its address has changed from 192.0.2.1 to 192.0.2.9"
    assert [reason(now, "192.0.2.9:2") for now in (2, 61, 62)] == [moved, moved, ""]
