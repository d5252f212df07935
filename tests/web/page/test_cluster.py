"""Two hubs of a cluster, as the page and the command line of one show them."""

import json
from contextlib import closing

import pytest

from tests.support.browser import DESKTOP, PHONE
from tests.support.harbour import Harbour, link
from tests.support.process import aismixer
from tests.support.store import Server


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_hub_shows_its_twin_until_that_is_forgotten(page, tmp_path, cleanup, screen):
    def mixer(name, **config):
        (tmp_path / name).mkdir()
        return cleanup.enter_context(closing(Harbour(tmp_path / name, **config)))

    def forget(name):
        return aismixer("--socket", south.socket, "forget", name, module="aismixer.cli.ctl")

    cluster = {"name": "port", "url": cleanup.enter_context(closing(Server(tmp_path))).url}
    north, south = (mixer(name, cluster={**cluster, "hub": name}) for name in ("north", "south"))
    link(station := mixer("pier"), north)
    link(mixer("spare"), south)
    for each in (north, south, station):
        each.start()

    page.open(south.url + "#fleet", screen)
    page.shows("tbody .hub", "north")
    assert page.flaws() == []
    page.open(south.url + "#status", screen)
    page.shows("#hubs", "north", "1 station", "south", "This hub")
    page.shows("#stations", "udpsec:pier_4", "On hub north")
    assert page.flaws() == [] and forget("north").returncode == 3

    north.process.stop()
    page.shows("#attention", "north", "It was told to stop", "aismixerctl forget")
    assert [hub["name"] for hub in json.loads(forget("north").stdout)["result"]["hubs"]] == [
        "south"
    ]
