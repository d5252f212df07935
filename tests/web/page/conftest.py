"""One browser and one busy, broken hub, which the tests share and do not change."""

from contextlib import ExitStack, closing
from itertools import count

import pytest

from tests.support import harbour as made_up
from tests.support.browser import chromium
from tests.support.harbour import HOME, Harbour, away, link, named, ship
from tests.support.net import Sink, free_port, wait_for
from tests.support.proxy import Proxy
from tests.support.tcp import get

pytest.importorskip("aiohttp")
pytest.importorskip("prometheus_client")


@pytest.fixture(scope="package")
def browser():
    with chromium() as page:
        yield page


@pytest.fixture
def page(browser):
    """A test fails if the page has thrown an error, or has broken its security policy."""
    yield browser
    errors = browser.errors()
    browser.leave()
    assert errors == []


@pytest.fixture
def harbour(tmp_path, cleanup):
    """A mixer for one test to configure and start."""
    return cleanup.enter_context(closing(Harbour(tmp_path)))


@pytest.fixture
def proxy(hub, cleanup):
    return cleanup.enter_context(closing(Proxy(hub.http_port)))


@pytest.fixture(scope="package")
def hub(browser, tmp_path_factory):
    """It has forty senders on one port, the station pier_4 on an uplink, a station that never
    connects, an archive, and a dead destination. Its last reload was refused.
    """
    with ExitStack() as stack:
        hub, station = (
            stack.enter_context(closing(Harbour(tmp_path_factory.mktemp(name))))
            for name in ("hub", "pier")
        )
        plotter = {
            "id": "plotter",
            "host": "127.0.0.1",
            "port": stack.enter_context(closing(Sink())).port,
        }
        hub.dead_port = free_port()
        dead = {"id": "dead", "type": "tcp", "host": "127.0.0.1", "port": hub.dead_port}
        link(station, hub)
        position = {"lat": HOME[0], "lon": HOME[1]}
        hub.configure(position=position, archive={}, forwarders=[plotter, dead]).start()
        station.start()
        _fill(hub, station)
        assert not hub.configure(no_such_key=1).ask("mixer.reload")["ok"]
        yield hub


def _fill(hub, station):
    hub.deliver(
        *(ship(211000001, away(40, 0)), named(211000001, "FAR AWAY")),
        *(ship(211000002, away(nm, 120), course=120) for nm in (14, 14.5)),
        named(211000002, "NORDIC STAR", shiptype=80),
        *(ship(211000003, away(20, 240)), named(211000003, "<IMG SRC=X>&AMP;", shiptype=60)),
        ship(211000004, (0, 0)),
        made_up.base_station(2110001, away(50, 70)),
        made_up.aid(992110001, "KIEL LIGHT", away(26, 290)),
        made_up.aircraft(111211001, away(33, 60)),
        ship(970000001, away(28, 180), knots=0),
    )
    for number in range(2, 41):
        hub.send(ship(219000000 + number, away(5, 9 * number)), sender=f"127.0.0.{number}")
    hub.deliver(b"noise\n", ship(219000002, away(5, 18))[:-4] + b"00\r\n", sender="127.0.0.2")
    courses = count()

    def has_come_live():
        station.deliver(ship(265000001, away(22, 330), course=next(courses) % 360))
        return get(hub.http_port, "/api/vessel?mmsi=265000001")[0] == 200

    hub.wait("udpsec:pier_4", lambda row: row.get("uplink"))
    wait_for(has_come_live)
