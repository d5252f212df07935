import time

import pytest

from aismixer.core.condition import State
from aismixer.core.reports import Report
from aismixer.core.tally import Tally
from aismixer.ingress.stations import Stations
from aismixer.udpsec import keys
from aismixer.udpsec.wire import Refused
from tests.support.udpsec import HUB_KEY, OTHER, STATION

PEM = keys.private_pem(HUB_KEY)


def configured(stations, key):
    stations.configure(PEM, {"pier_4": key}, lambda _: Tally())
    return stations.known["pier_4"]


def test_a_stations_health_through_its_life():
    stations, tally = Stations(PEM), Tally()
    station, began = configured(stations, STATION), time.monotonic()

    def shows(after, state, words, has_traffic=False):
        condition = station.assess(began + after, has_traffic)
        return condition.state is state and words in condition.reason

    assert shows(0, State.STARTING, "not connected") and shows(71, State.DOWN, "not connected")
    stations.refused(Refused("clock", "99 s behind", "pier_4"), "peer", tally, began)
    assert shows(1, State.DOWN, "refused: 99 s behind")
    assert tally.drops == station.tally.drops == {"clock": 1}
    station.heard_at = began + 2
    assert shows(3, State.QUIET, "no ships") and shows(3, State.RECEIVING, "", True)
    station.inputs = [Report("roof", "down", "unplugged")]
    assert shows(3, State.DOWN, "roof is down: unplugged") and shows(73, State.DOWN, "silent")


@pytest.mark.parametrize(("key", "heard_at"), [(STATION, 5), (OTHER, None)], ids=["same", "new"])
def test_a_station_with_a_new_key_no_longer_counts_as_connected(key, heard_at):
    stations = Stations(PEM)
    configured(stations, STATION).heard_at = 5
    assert configured(stations, key).heard_at == heard_at
