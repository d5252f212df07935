"""From a fresh install to a forwarded ship, in real Chromium, by the page alone."""

from contextlib import suppress
from itertools import count

import pytest

from aismixer.health.condition import InputStatus
from aismixer.nmea.status_sentence import encode_status
from tests.admin.visitor import PASSWORD
from tests.support.ais import numbered
from tests.support.browser import DESKTOP, PHONE, chromium
from tests.support.net import free_port, wait_for

for library in ("aiohttp", "jinja2", "ruamel.yaml"):
    pytest.importorskip(library)
exceptions = pytest.importorskip("selenium.common.exceptions")

_CONTROL = """[...document.querySelectorAll('a, button, label, summary')].find(each =>
    each.checkVisibility() && each.innerText.trim().split('\\n')[0] === arguments[0])"""


class Browser:
    """It finds everything by the words on the screen, and checks the looks of each page."""

    def __init__(self, page, screen, scheme):
        self._page, self.driver, self.ask = page, page.driver, page.ask
        page.screen = screen
        page.prefer(scheme)
        size = {"width": screen.width, "height": screen.height, "mobile": screen.is_touch}
        command = self.driver.execute_cdp_cmd
        command("Emulation.setDeviceMetricsOverride", {**size, "deviceScaleFactor": 1})
        command("Security.setIgnoreCertificateErrors", {"ignore": True})

    def field(self, label):
        return self.ask(f"{_CONTROL}.control", label)

    def type(self, texts):
        for label, text in texts.items():
            self.ask(f"(field => (field.focus(), field.select()))({_CONTROL}.control)", label)
            self.driver.execute_cdp_cmd("Input.insertText", {"text": str(text)})

    def unfold(self, words):
        self.ask(f"{_CONTROL}.click()", words)

    def press(self, words):
        """Press a button or a link, agree to its question, and wait for the next page."""
        assert self.ask("[...probe.flaws(arguments[0]), ...probe.errors]", self._width) == []
        self.ask("window.isOld = true, window.confirm = () => true, null")
        # The live part may be replaced at any moment, so finding and pressing are one step.
        self._page.wait(f"(it => (it?.click(), Boolean(it)))({_CONTROL})", words)
        wait_for(self._has_arrived)

    def shows(self, words, meanwhile=lambda: None):
        self._page.until(lambda: meanwhile() or words in self.text, words)

    @property
    def text(self):
        return self.ask("document.body.innerText")

    @property
    def _width(self):
        return self._page.screen.width

    def _has_arrived(self):
        with suppress(exceptions.WebDriverException):  # It may have met the old page as it left.
            return self.ask("!window.isOld && document.readyState === 'complete'")


@pytest.fixture(scope="module")
def page():
    with chromium() as page:
        yield page


@pytest.fixture(params=[(PHONE, "dark"), (DESKTOP, "light")], ids=["phone", "desktop"])
def browser(page, request):
    yield Browser(page, *request.param)
    page.leave()


class FreshInstall:
    """A mixer and its set-up page, as two processes on the packaged config."""

    feeder = "daisy"

    def __init__(self, name, packaged, write, start, sender):
        self._input, port = free_port(), free_port()
        text = f"{packaged(self._input)}admin: {{listen_port: {port}}}\n"
        config = write(text, f"{name}/config.yaml")
        self._page = start("admin", "--config", config, ready="")
        start("run", "--config", config)
        self._page.wait_for_log("the set-up page is at")
        self.url, self._sender, self._numbers = f"https://127.0.0.1:{port}/", sender(), count()

    def report_the_feeder(self):
        self._send(encode_status(InputStatus(self.feeder, "quiet", "")))

    def hear_a_ship(self):
        self.report_the_feeder()
        self._send(numbered(next(self._numbers)))

    def _send(self, datagram):
        self._sender.sendto(datagram, ("127.0.0.1", self._input))

    def claim(self, browser):
        browser.driver.get(self.url.replace("https", "http"))
        code = self._page.log.split("code is ")[1].split()[0]
        browser.type({"One-time code": code, "New password": PASSWORD, "The same again": PASSWORD})
        browser.press("Set the password")
        browser.shows("No receiver is heard yet")


@pytest.fixture
def install(packaged, write, start, sender):
    return lambda name: FreshInstall(name, packaged, write, start, sender)


def test_the_first_run_ends_with_messages_at_the_destination(browser, install, sink):
    station, far_end = install("station"), sink()
    station.claim(browser)
    station.feeder = "<img src=x onerror=alert(1)>"
    browser.shows("A receiver is found.", station.report_the_feeder)
    browser.shows(station.feeder)
    browser.shows("it hears ships", station.hear_a_ship)
    browser.press("Next")

    browser.type({"Station name": "pier_4", "Latitude": "95", "Longitude": "10.13"})
    browser.press("Next")
    latitude = browser.field("Latitude")
    assert latitude == browser.driver.switch_to.active_element
    assert "from -90 to 90" in browser.ask("arguments[0].parentNode.innerText", latitude)
    assert browser.field("Station name").get_property("value") == "pier_4"
    browser.type({"Latitude": "54.32"})
    browser.press("Next")

    browser.shows("AISHub")
    browser.press("By UDP")
    browser.type({"Host": "127.0.0.1", "Port": far_end.port})
    browser.press("Add")
    browser.shows("It works: messages are going out.", station.hear_a_ship)
    assert far_end.wait(1)[0].startswith(b"!AIVDM")

    browser.press("Finish")
    browser.press("feed")
    browser.press("Pause")
    browser.shows("It is paused.")
    browser.press("Undo the last change")
    browser.shows("sending", station.hear_a_ship)


def test_a_station_joins_a_hub_and_is_revoked(browser, install, sink):
    hub, station, far_end = install("hub"), install("station"), sink()
    hub.claim(browser)
    browser.press("Skip the first run")
    browser.press("Add a destination")
    browser.press("By UDP")
    browser.type({"Host": "127.0.0.1", "Port": far_end.port})
    browser.press("Add")
    browser.press("Stations")
    browser.press("Make it a hub")
    browser.unfold("More settings")
    browser.type({"Port": free_port(), "Listen on": "127.0.0.1"})
    browser.press("Add")
    browser.type({"The station's name": "pier_4", "This hub's host": "127.0.0.1"})
    browser.press("Make a join code")
    browser.shows("Give this code to pier_4")
    code = browser.ask("document.getElementById('join-code').innerText")
    browser.driver.refresh()  # This must not make a second code, which would void the first.
    assert "Give this code" not in browser.text

    station.claim(browser)
    browser.press("Next")
    browser.press("Next")
    browser.press("A hub")
    browser.type({"Join code": code})
    browser.press("Join")
    browser.shows("This station has joined 127.0.0.1 as pier_4.")
    browser.shows("It works: messages are going out.", station.hear_a_ship)
    assert wait_for(lambda: far_end.got or station.hear_a_ship())[0].startswith(b"!AIVDM")

    browser.driver.get(hub.url)
    browser.press("Stations")
    browser.press("Revoke")
    browser.shows("pier_4 is shut out.")
    assert "Authorised" not in browser.text
