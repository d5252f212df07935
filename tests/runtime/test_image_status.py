"""A station's image and its last update, in its own health and on its hub."""

import json
from dataclasses import replace

import pytest

from aismixer.cli.ctl_views import stats
from aismixer.health.image import ImageStatus, Outcome, Update, encode_image, parse_image
from aismixer.jsonform import to_json
from aismixer.system.image import STATUS_FILE, read_status
from tests.support.uplink import in_network, soon

GONE_BACK = Update(
    outcome=Outcome.ROLLED_BACK, version="2.0", time=1.8e9, code="c", reason="it hung", fix="wait"
)
IMAGE = ImageStatus(version="1.1", board="arm64", slot="B", last_update=GONE_BACK)


@pytest.fixture
def status_file(tmp_path, monkeypatch):
    monkeypatch.setattr("aismixer.runtime.service.read_status", lambda: read_status(tmp_path))
    (tmp_path / STATUS_FILE).parent.mkdir(parents=True)
    return tmp_path / STATUS_FILE


@pytest.mark.parametrize("link", ["uplink", "udpsec"])
@in_network
async def test_the_hub_shows_it_and_keeps_it_while_the_station_is_down(network, status_file, link):
    hub, station = await network.pair()
    if link == "udpsec":
        address = {"listen_ip": hub.entry["host"], "listen_port": hub.entry["port"]}
        await hub.reload(sec_inputs=[address])
        await station.reload(forwarders=[{**station.uplink, "type": "udpsec"}])
    assert hub.row("udpsec:pier_4").image is None and station.report().image is None

    for image in (replace(IMAGE, last_update=None), IMAGE):
        status_file.write_bytes(to_json(image))
        await hub.shows("udpsec:pier_4", image=image.shortened())
    report = station.report()
    assert report.warnings[-1] == "version 2.0 was rolled back: it hung; wait"
    assert report.image == IMAGE and report.verdict == "ok"
    assert "    image 1.1 in slot B; version 2.0 was rolled back: it hung" in stats(hub.report())

    await station.kill()
    await hub.shows("udpsec:pier_4", 100, state="down", image=IMAGE.shortened())
    status_file.write_bytes(b"{")
    await station.start()
    await soon(lambda: hub.row("udpsec:pier_4").image is None)


@in_network
async def test_the_metrics_have_it(network, status_file):
    pytest.importorskip("prometheus_client")
    from aismixer.web.metrics import render

    status_file.write_bytes(to_json(IMAGE))
    hub, station = await network.pair()
    await hub.shows("udpsec:pier_4", image=IMAGE.shortened())
    own, on_hub = render(station.report()).decode(), render(hub.report()).decode()
    assert 'aismixer_image_info{board="arm64",slot="B",version="1.1"} 1' in own
    labels = 'code="c",outcome="rolled_back",station="udpsec:pier_4",version="2.0"'
    assert f"aismixer_station_image_last_update_seconds{{{labels}}} 1.8e+09" in on_hub


@pytest.mark.parametrize(
    "field",
    [
        None,
        [],
        {},
        {"version": 1, "board": "", "slot": ""},
        {**encode_image(IMAGE), "last_update": 3},
    ],
)
def test_a_hub_ignores_what_is_not_well_formed(field):
    assert parse_image(field) is None


def test_a_hub_bounds_and_escapes_what_it_is_told():
    told = encode_image(IMAGE) | {"version": "\x1b\ud800" * 999, "missing_firmware": "x" * 9999}
    told["last_update"] |= {"reason": "\n" * 9999, "time": 9e11, "newer": 1}
    image = parse_image(told)
    assert image.in_words().isprintable() and len(json.dumps(encode_image(image))) < 500
