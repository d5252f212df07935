"""The status page in real Chromium."""

import os
import shutil

import pytest

from aismixer.demo.messages import position_report
from aismixer.health.condition import InputStatus
from aismixer.nmea.status_sentence import encode_status
from tests.support.net import free_port, wait_for

pytest.importorskip("aiohttp")
webdriver = pytest.importorskip("selenium.webdriver")
CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="needs chromium and its driver")


@pytest.fixture
def phone():
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    for flag in (
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ):
        options.add_argument(flag)
    options.add_experimental_option(
        "mobileEmulation", {"deviceMetrics": {"width": 360, "height": 740}}
    )
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as browser:
        yield browser


def test_the_page_follows_the_mixer_through_each_verdict_until_it_is_gone(mixer, sink, phone):
    def ask(expression):
        return phone.execute_script(f"return {expression}")

    def first_line():
        return ask("document.body.innerText").splitlines()[0]

    port = free_port()
    mixer.configure(f"""
        http: {{listen_port: {port}}}
        position: {{lat: 54, lon: 10}}
        forwarders: [{{id: plotter, host: 127.0.0.1, port: {sink().port}}}]
    """).start()
    mixer.deliver(b"noise\n")
    assert mixer.stats()["verdict"] == "check"
    phone.get(f"http://127.0.0.1:{port}/")
    wait_for(lambda: phone.title.startswith("CHECK"))

    for mmsi, lat, lon in ((1, 54.1, 10), (2, 54, 9.9), (3, 10, 10)):
        mixer.deliver(*position_report(mmsi, lat, lon, 0, 0, 0).sentences("A", 0))
    phone.get(f"http://127.0.0.1:{port}/")
    wait_for(lambda: phone.title.startswith("OK"))
    # An answer is reused for a moment, so the plot may lag behind the verdict.
    wait_for(lambda: ask("caption.innerText").startswith("3 vessels"))
    assert first_line().lower().startswith("working")
    rows = ask("[...document.querySelectorAll('main li')].map(row => row.innerText)")
    assert [row.split()[:2] for row in rows] == [
        ["udp:roof", "receiving"],
        ["udp:plotter", "sending"],
    ]
    west, north = ask(
        "[...document.querySelectorAll('.vessel')].map(v => [v.cx, v.cy].map(c => c.baseVal.value))"
    )
    assert (west, north) == (pytest.approx([-44, 0], abs=1), pytest.approx([0, -75], abs=1))
    assert "1 of them beyond the plot" in ask("caption.innerText")

    markup = "<img src=x onerror=alert(1)>"
    mixer.deliver(encode_status(InputStatus(markup, "down", markup + "x" * 80)))
    wait_for(lambda: phone.title.startswith("FAULT"))
    assert markup in first_line()
    assert ask("document.querySelector('li.down .name').innerText") == f"feeder:{markup}"
    assert ask("document.images.length") == 0
    assert ask("document.documentElement.scrollWidth") <= 360
    loaded = ask("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert {url.split("/")[2] for url in loaded} == {f"127.0.0.1:{port}"}

    mixer.process.kill()
    wait_for(lambda: first_line().startswith("No answer from aismixer"))


def test_the_page_shows_the_archive(mixer, phone):
    port = free_port()
    mixer.configure(f"http: {{listen_port: {port}}}\narchive: {{}}\nstate_dir: a/b").start()
    phone.get(f"http://127.0.0.1:{port}/")
    row = "return document.querySelector('#archive li.down')?.innerText"
    assert "a/b is not there" in wait_for(lambda: phone.execute_script(row))
    assert phone.execute_script("return document.documentElement.scrollWidth") <= 360
