"""Real Chromium, and what a test asks of the page in it."""

import os
import shutil
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.net import wait_for


class Screen(NamedTuple):
    width: int
    height: int
    is_touch: bool


DESKTOP = Screen(1280, 800, False)
PHONE = Screen(360, 740, True)
ZOOMED_PHONE = Screen(180, 370, True)
"""A phone at 200% zoom."""

_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-features=BackForwardCache",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@contextmanager
def chromium():
    """Gives a `Page`, or skips the test if there is no browser."""
    webdriver = pytest.importorskip("selenium.webdriver")
    binary, driver_path = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver_path):
        pytest.skip("needs chromium and its driver")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    for flag in (*_FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver_path)) as driver:
        yield Page(driver)


class Page:
    """Each document in it has `probe`, from probe.js."""

    def __init__(self, driver):
        self.driver = driver
        source = Path(__file__).with_name("probe.js").read_text()
        self._command("Page.addScriptToEvaluateOnNewDocument", source=source)
        self._command("Emulation.setTimezoneOverride", timezoneId="Pacific/Auckland")
        self.leave()

    def open(self, url, screen=DESKTOP, scheme="light", motion="reduce"):
        """Load the page afresh, and wait until it has had an answer."""
        self.leave()
        self.screen = screen
        self._command(
            "Emulation.setDeviceMetricsOverride",
            width=screen.width,
            height=screen.height,
            deviceScaleFactor=1,
            mobile=screen.is_touch,
        )
        self.prefer(scheme, motion)
        self.driver.get(url)
        self.wait("document.body.dataset.verdict")
        return self

    def prefer(self, scheme, motion="reduce"):
        features = {"prefers-color-scheme": scheme, "prefers-reduced-motion": motion}
        listed = [{"name": name, "value": value} for name, value in features.items()]
        self._command("Emulation.setEmulatedMedia", features=listed)

    def leave(self):
        self.driver.get("about:blank")

    def ask(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def wait(self, expression, *arguments):
        return self.until(lambda: self.ask(expression, *arguments), expression)

    def until(self, condition, what="the condition"):
        """The page is hurried while the condition is false, so no test waits for its timers."""

        def is_met():
            if not (value := condition()):
                self.ask("probe.hurry()")
                time.sleep(0.05)  # Asking without a pause would slow the browser down.
            return value

        return wait_for(is_met, lambda: f"{what}, in:\n{self.ask('probe.report()')}")

    def refresh(self, times=2):
        """Wait for so many more overviews to be asked for."""
        self.wait("probe.overviews >= arguments[0]", self.ask("probe.overviews") + times)

    def texts(self, selector):
        """The text of each such element that is displayed."""
        return self.ask("probe.texts(arguments[0])", selector)

    def shows(self, selector, *phrases):
        """Wait until one such element has all these phrases, and give its text."""

        def found():
            texts = self.texts(selector)
            return next((text for text in texts if all(p in text for p in phrases)), None)

        return self.until(found, f"{phrases} in {selector}")

    def facts(self, selector):
        return dict(zip(self.texts(f"{selector} dt"), self.texts(f"{selector} dd"), strict=True))

    def click(self, selector, phrase=""):
        """Click or tap the first such element with this phrase, as a reader would."""

        def hits():
            self.click_at(*self.wait("probe.aimAt(...arguments)", selector, phrase))
            return self.ask("probe.hasHit()")

        wait_for(hits, f"a click on {selector}")

    def click_at(self, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            self._command(
                "Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1
            )

    def press(self, keys):
        self.driver.switch_to.active_element.send_keys(keys)

    def labels(self):
        """What is written on the map, by its text: each has the `x` and `y` of its start."""
        return self.ask("probe.labels()")

    def draws(self, *texts):
        """Wait until the map has all these labels, and give all that it has."""

        def found():
            labels = self.labels()
            return set(texts) <= labels.keys() and labels

        return self.until(found, f"{texts} on the map")

    def is_in_sight(self, selector):
        return self.ask("probe.isInSight(document.querySelector(arguments[0]))", selector)

    def flaws(self):
        """Whatever overflows, is squeezed, or is too pale to read."""
        return self.ask("probe.flaws(arguments[0])", self.screen.width)

    def errors(self):
        """The page's uncaught errors, and whatever its security policy has blocked."""
        return self.ask("probe.errors")

    def _command(self, name, **parameters):
        return self.driver.execute_cdp_cmd(name, parameters)
