"""The map view."""

import json
import os
import time
from itertools import count
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.browser import DESKTOP, PHONE
from tests.support.harbour import HOME, away, named, ship
from tests.support.net import wait_for

ENTER, TAB, ESCAPE, HOME_KEY = "\ue007", "\ue004", "\ue00c", "\ue011"
TRACK_PEN = "1.75"
"""The width of the line in which the selected vessel's track is drawn."""
HOSTILE = "<IMG SRC=X>&AMP;"
BEACON = "DISTRESS 970000001"
POSITION = {"lat": HOME[0], "lon": HOME[1]}


def fetch(url):
    with build_opener(ProxyHandler({})).open(url) as response:
        return response.read()


def ring_labels(labels):
    return [text for text in labels if text.endswith(" nm") and text[0].isdigit()]


def click_vessel(page, name):
    """Its symbol is just to the left of its name."""
    label = page.draws(name)[name]
    page.click_at(label["x"] - 15, label["y"])


def test_each_kind_is_told_apart_and_names_stay_text(page, hub):
    page.open(hub.url + "#map")
    labels = page.draws("NORDIC STAR", "FAR AWAY", "KIEL LIGHT", HOSTILE, BEACON)
    assert labels["FAR AWAY"]["y"] < labels["KIEL LIGHT"]["y"] < labels["NORDIC STAR"]["y"]
    assert labels["KIEL LIGHT"]["x"] < labels["FAR AWAY"]["x"] < labels["NORDIC STAR"]["x"]
    assert len(ring_labels(labels)) >= 3
    page.shows("#vessels li:first-child", "970000001", "Distress beacon")
    page.shows("#vessels li", "211000004", "no position")
    symbols = page.ask("""Object.fromEntries([...document.querySelectorAll("#vessels li")].map(
        (item) => [item.dataset.mmsi, item.querySelector("svg").outerHTML]))""")
    kinds = (211000001, 211000003, 2110001, 992110001, 111211001, 970000001)
    assert len({symbols[str(mmsi)] for mmsi in kinds}) == len(kinds)
    assert "rotate(120)" in symbols["211000002"]
    page.shows("#legend", "Tanker", "Base station", "Aid to navigation", "Own ship")

    click_vessel(page, HOSTILE)
    page.shows("#vessel h2", HOSTILE)
    assert page.ask("document.images.length") == 0
    page.click("#distress a")
    page.shows("#vessel", "970000001", "distress beacon")
    loaded = page.ask("performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert all(url.startswith(hub.url) for url in loaded)


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_vessel_is_found_and_left_by_keyboard_and_by_back(page, hub, screen):
    page.open(hub.url + "#map", screen).shows("#vessels h2", "48 vessels")
    page.click("#vessel-search")
    page.press("nordic")
    page.shows("#vessels h2", "1 of 48 vessels")
    page.press(TAB + TAB + ENTER)
    page.shows("#vessel", "NORDIC STAR", "Tanker", "Heard by udp:127.0.0.1 14.5 nm")
    facts = {"Speed": "12.0 kn", "Range": "14.5 nm at 120°", "Bound for": "KIEL"}
    assert page.facts("#vessel").items() >= {**facts, "Size": "80 × 12 m"}.items()
    assert page.driver.current_url.endswith("#map?mmsi=211000002")
    page.draws("NORDIC STAR")

    page.press(ESCAPE)
    page.shows("a:focus", "NORDIC STAR")
    page.driver.back()
    page.shows("#vessel h2", "NORDIC STAR")
    page.open(hub.url + "#map?mmsi=265000001", screen).shows(".heard-by", "udpsec:pier_4")
    page.ask("location.hash = '#map?mmsi=5'")
    page.shows("#vessel", "000000005", "has not been heard lately")


def test_the_best_range_is_kept_and_its_vessel_named_and_reached(page, hub):
    """The base station at 50 nm, the position at 0, 0 and the nearer ships do not count."""
    page.open(hub.url + "#map?coverage=udp:127.0.0.1").draws("Best: FAR AWAY, 40.0 nm")
    assert page.facts("#coverage")["Best range"] == "40.0 nm at 000°"
    page.click("#coverage a", "FAR AWAY")
    page.shows("#vessel", "FAR AWAY", "211000001")


def test_it_is_right_across_the_date_line(page, harbour):
    harbour.start().deliver(
        *(ship(520000001, (-17, 179.7)), named(520000001, "WEST SIDE")),
        *(ship(520000002, (-17.1, -179.7)), named(520000002, "EAST SIDE")),
        *(ship(520000003, (-17.3, 179.995)), named(520000003, "CROSSING")),
        ship(520000004, (40, 20)),  # This one has a jammed GPS.
    )
    page.open(harbour.url + "#map")
    labels = page.draws("WEST SIDE", "EAST SIDE", "CROSSING", "180°")
    west, crossing, east = (labels[name]["x"] for name in ("WEST SIDE", "CROSSING", "EAST SIDE"))
    assert west + 100 < crossing < east - 100
    assert ring_labels(labels)
    page.shows("#no-antenna", "Set position")

    courses = count()

    def track_width():
        harbour.send(ship(520000003, (-17.3, -179.995), course=next(courses) % 360))
        return page.ask("probe.strokes()").get(TRACK_PEN)

    click_vessel(page, "CROSSING")
    assert page.until(track_width) == pytest.approx((east - west) / 60, rel=0.2)


def test_a_past_track_crosses_the_date_line_as_it_is_played(page, proxy):
    track = [[-17, 179.9, 1000], [-17, -179.7, 2000]]
    vessel = {"mmsi": 520000003, "kind": "ship", "name": "CROSSING", "shiptype": 70, "track": track}
    past = {"vessels": [vessel], "covers_until": 2000, "omitted": 3, "problems": 1}
    proxy.files["/api/past"] = 200, "application/json", json.dumps(past).encode()
    page.open(proxy.url + "#map?from=1000&to=3000&mmsi=520000003", PHONE)
    page.shows("#past .remark", "holds too much", "leaves out 3 vessels", "1 file could not")
    page.shows("#vessel", "179°42.000′W")
    assert "mmsi=520000003" in page.ask("document.querySelector('[data-format=csv]').href")
    page.draws("CROSSING")

    page.ask("(moment.value = 1500, moment.dispatchEvent(new Event('input')))")
    page.shows("#vessel", "179°54.000′W", "090°")
    page.until(lambda: 0 < page.ask("probe.strokes()")[TRACK_PEN] < PHONE.width)
    assert page.flaws() == []
    page.ask("moment.value = 1980")
    page.click("#play")
    page.shows("#vessel", "179°42.000′W")
    page.shows("#play", "Play")


def test_a_restart_empties_the_map_and_it_fills_again(page, harbour):
    harbour.configure(position=POSITION).start()
    page.open(harbour.url + "#map").shows("#vessels h2", "0 vessels")
    harbour.deliver(ship(211000001, away(9, 45)), named(211000001, "BEFORE"))
    page.draws("BEFORE", "Best: BEFORE, 9.0 nm")
    assert harbour.process.stop() == 0
    page.shows("#verdict", "No answer")
    harbour.start().deliver(ship(211000002, away(4, 45)), named(211000002, "AFTER"))
    assert "BEFORE" not in page.draws("AFTER")
    page.shows("#vessels h2", "1 vessel")


def test_a_crowd_arrives_in_parts_and_every_vessel_can_be_reached(page, harbour):
    harbour.configure(position=POSITION).start()
    harbour.deliver_lines([ship(200000000 + n, away(n / 100, 7 * n)) for n in range(4500)])
    page.open(harbour.url + "#map", PHONE).shows("#vessels h2", "4,500 vessels")
    page.until(lambda: ring_labels(page.labels()))
    assert page.ask("probe.coveredLabels(/^[0-9.]+ nm$/)") == []
    page.click("#vessels .more")
    page.shows("a:focus", "200000050")
    page.click("#vessel-search")
    page.press("200004499" + ENTER)
    page.shows("#vessel h2", "200004499")
    page.draws("200004499")


def test_a_past_range_is_shown_and_offered_as_a_download(page, hub):
    now = int(time.time())
    wait_for(lambda: b"265000001" in fetch(f"{hub.url}api/past?from={now - 3000}&to={now + 1}"))
    page.open(hub.url + "#map")
    page.click("#past summary")
    page.click("#past button", "Last hour")
    page.shows("#player")
    page.draws(BEACON)
    assert b"NORDIC STAR" in fetch(page.ask("document.querySelector('[data-format=csv]').href"))
    page.driver.find_element("id", "moment").send_keys(HOME_KEY)
    page.until(lambda: BEACON not in page.labels())
    page.click("#past a", "Back to live")
    page.draws(BEACON)
    assert page.texts("#player") == []


def test_a_range_is_typed_in_local_time_and_a_refusal_is_explained(page, hub):
    """The browser is in New Zealand, where January is 13 hours ahead of UTC."""
    page.open(hub.url + "#map").click("#past summary")
    for name, typed in (("from", "2026-01-01T13:00"), ("to", "2026-01-09T13:00")):
        page.ask("document.forms[0][arguments[0]].value = arguments[1]", name, typed)
    page.click("#past form button")
    page.shows("#past", "1 Jan, 13:00 to 9 Jan, 13:00", "cannot be shown", "seven days")
    assert page.driver.current_url.endswith("#map?from=1767225600&to=1767916800")
    assert page.ask("document.forms[0].from.value") == "2026-01-01T13:00"


def test_tiles_come_only_from_the_owners_server_and_are_credited_as_text(page, harbour, proxy):
    tile = b'<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256"/>'
    proxy.files["/tiles/"] = 200, "image/svg+xml", tile
    tiles = {"url": proxy.url + "tiles/{z}/{x}/{y}.png", "attribution": "© <b>Charts</b>"}
    harbour.config["http"]["tiles"] = tiles
    harbour.configure(position=POSITION).start()
    page.open(harbour.url + "#map").shows("#attribution", "© <b>Charts</b>")
    page.until(lambda: (labels := page.labels()) and list(labels) == ring_labels(labels))
    assert any(path.startswith("/tiles/12/") for path in proxy.paths)


def test_without_leaflet_it_says_what_to_install_and_the_rest_works(page, proxy):
    proxy.files["/leaflet/"] = 404, "text/plain", b""
    page.open(proxy.url + "#map").shows("#no-leaflet", "libjs-leaflet")
    page.click("#vessels a", "NORDIC STAR")
    page.shows("#vessel", "Tanker")


@pytest.mark.parametrize("package", ["libjs-leaflet", "XStatic-Leaflet"])
def test_it_zooms_with_either_leaflet_under_a_proxys_path(page, proxy, package):
    folder = Path("/usr/share/javascript/leaflet")
    if package == "XStatic-Leaflet":
        folder = Path(pytest.importorskip("xstatic.pkg.leaflet").BASE_DIR)
    elif not folder.exists():
        pytest.skip(f"needs {package}")
    for name, content_type in (("leaflet.js", "text/javascript"), ("leaflet.css", "text/css")):
        proxy.files[f"/leaflet/{name}"] = 200, content_type, (folder / name).read_bytes()

    def spread():
        labels = page.draws(BEACON, "FAR AWAY")
        return labels[BEACON]["y"] - labels["FAR AWAY"]["y"]

    page.open(proxy.url + "#map", motion="no-preference")
    before = spread()
    page.click("#zoom-out")
    page.until(lambda: spread() == pytest.approx(before / 2, abs=2))
    page.click("#zoom-all")
    page.until(lambda: spread() == pytest.approx(before, abs=2))
    click_vessel(page, "NORDIC STAR")
    page.shows("#vessel h2", "NORDIC STAR")


@pytest.mark.skipif("AISMIXER_CAPTURE" not in os.environ, reason="AISMIXER_CAPTURE names no file")
@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_real_capture_is_shown_in_every_view(page, harbour, screen):
    lines = Path(os.environ["AISMIXER_CAPTURE"]).read_bytes().splitlines(keepends=True)
    harbour.start().deliver_lines(lines[:10_000])
    page.open(harbour.url + "#map", screen)
    page.until(page.labels)
    page.click("#vessels a")
    page.shows("#vessel", "Heard by udp:127.0.0.1")
    assert page.flaws() == []
    for tab, row in (("Status", "#senders li"), ("Fleet", "tbody tr")):
        page.click("nav a", tab)
        page.shows(row, "udp:127.0.0.1")
        assert page.flaws() == []
