"""In every view, on every screen, nothing overflows or is squeezed, and contrast meets WCAG AA."""

import pytest

from tests.support.browser import DESKTOP, PHONE, ZOOMED_PHONE

# Each place, and what it shows once it has all arrived.
PLACES = {
    "#status": "#senders li",
    "#map?coverage=udp:127.0.0.1": "#coverage dd",
    "#map?mmsi=970000001": ".heard-by li",
    "#fleet": "tbody tr",
    "#station?name=udp:127.0.0.1": "#rose",
    "#station?name=udpsec:pier_4": "#station-link dd",
}


@pytest.mark.parametrize(
    "screen", [DESKTOP, PHONE, ZOOMED_PHONE], ids=["desktop", "phone", "zoomed"]
)
def test_every_view_is_readable(page, hub, screen):
    page.open(hub.url, screen)
    for place, last_part in PLACES.items():
        page.ask("location.hash = arguments[0]", place)
        page.shows(last_part)
        page.ask("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        for scheme in ("light", "dark"):
            page.prefer(scheme)
            assert page.flaws() == [], f"{place}, {scheme}"
        page.ask("scrollTo(0, 9999)")
        assert page.is_in_sight("h1"), place


def test_the_check_for_flaws_can_fail(page, hub):
    page.open(hub.url, PHONE).shows("#about")
    spoil = "Object.assign(document.querySelector('#about').style, arguments[0]) && null"
    page.ask(spoil, {"width": "1em", "marginLeft": "400px", "opacity": "0.4"})
    flaws = " ".join(page.flaws())
    assert all(flaw in flaws for flaw in ("overflows", "is squeezed", "is pale"))
