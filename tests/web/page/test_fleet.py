"""The fleet view, and the view of one station."""

import pytest

from tests.support.browser import DESKTOP, PHONE

ODD_NAME = 'udpsec:<b>Пирс</b> & "#4?"'
UPLINK = {
    "version": "2.1.0",
    "lag": 1.2,
    "spooled": 12_400,
    "backlog": 12_000,
    "progress": 0.25,
    "time_left": 600,
    "bytes_today": 1_200_000,
    "bytes_this_month": 31_000_000,
}


def a_thousand(fleet):
    model = next(row for row in fleet["rows"] if row["name"] == "udpsec:pier_4")
    working = {**model, "level": "ok", "state": "receiving"}
    rows = [{**working, "name": f"udpsec:s{n}", "per_minute": n} for n in range(1000)]
    rows[700] |= {"level": "fault", "state": "down", "age": 98, "reason": "it has gone silent"}
    rows[500] |= {"level": "check", "reason": "it hears far less than usual"}
    rows[300] |= {"name": ODD_NAME, "uplink": UPLINK}
    update = {"outcome": "rolled_back", "version": "2.2", "time": 1.8e9, "reason": "<i>it hung"}
    rows[300]["image"] = {"version": "2.1.0", "slot": "B", "last_update": update}
    rows[300]["availability"] = {"day": 1, "week": 0.99999, "month": 0.875}
    fleet["rows"] = rows


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_thousand_stations_are_sorted_searched_and_opened(page, proxy, screen):
    def first(count):
        return page.ask(
            "[...document.querySelectorAll('tbody .name')].map((name) => name.textContent)"
        )[:count]

    proxy.edits["/api/fleet"] = a_thousand
    page.open(proxy.url + "#fleet", screen)
    page.shows("#fleet-count", "1,000 in the fleet · 1 down · 1 to check")
    assert first(5) == ["udpsec:s700", "udpsec:s500", ODD_NAME, "udpsec:s0", "udpsec:s1"]
    page.shows("tbody tr:first-child", "Down for 98 s", "It has gone silent")
    page.shows("tbody tr:nth-child(3)", "12,000", "31.0 MB", "2.1.0 (update rolled back)", "99.9%")

    if screen is DESKTOP:
        page.click("thead button", "Messages a minute")
    else:
        page.driver.find_element("css selector", "option[value=rate]").click()
    page.until(lambda: first(2) == ["udpsec:s999", "udpsec:s998"])
    page.click("#fleet-search")
    page.press("пирс")
    page.shows("#fleet-count", "1 of 1,000")

    page.click("tbody .rate")
    page.shows("#station-view h2", ODD_NAME)
    page.shows("#station-link", "12,000 messages · 25% sent · 10 min left", "1.2 MB", "2.1.0")
    about_image = {"Slot": "B", "Last update": "2.2 rolled back, 2027-01-15: <i>it hung"}
    assert page.facts("#station-link").items() >= about_image.items()
    shares = {"24 hours": "100%", "7 days": "99.9%", "30 days": "87.5%"}
    assert page.facts("#station-availability") == shares
    assert page.flaws() == []
    page.driver.back()
    page.shows("#fleet-count", "1 of 1,000")
    assert "order=rate" in page.driver.current_url


def test_coming_back_from_a_station_finds_its_row_again(page, hub):
    page.open(hub.url + "#fleet", PHONE)
    page.click("tbody a", "udp:127.0.0.39")
    page.shows("#station-view h2", "udp:127.0.0.39")
    page.click("#station-view .back")
    page.shows("a:focus", "udp:127.0.0.39")
    page.until(lambda: page.is_in_sight("a:focus"))


def test_a_station_shows_its_coverage_and_leads_to_its_farthest_vessel(page, proxy):
    levels = {"last_hour": {"per_minute": 1, "range": 8}, "usual": {"per_minute": 90, "range": 31}}
    proxy.edits["/api/coverage"] = lambda coverage: coverage.update(levels)
    page.open(proxy.url + "#station?name=udp:127.0.0.1").shows("#station-coverage", "FAR AWAY")
    coverage = {"Best range": "40.0 nm at 000°", "Positions left out": "1 at 0° 0°"}
    assert page.facts("#station-coverage").items() >= coverage.items()
    page.shows("#station-traffic", "1 message a minute · usually 90", "8.0 nm · usually 31.0 nm")
    assert page.facts("#station-traffic")["Heard by no other"] == "100%"
    assert page.ask("document.querySelector('#rose .ever').getBBox().y") == pytest.approx(-80, 0.01)
    page.click("#station-coverage a", "FAR AWAY")
    page.shows("#vessel h2", "FAR AWAY")

    page.ask("location.hash = '#station?name=nobody'")
    page.shows("#station-view", "nobody", "No station or sender of this name")
