"""A fault that someone must be told of."""

import time

from tests.support.alerts import WebReceiver
from tools.drill import site as plan
from tools.drill.background import wait_until
from tools.drill.faults.fault import Steps, fault
from tools.drill.network import HUB, STATION, router_rules
from tools.drill.sandbox import FOLDER
from tools.drill.signs import Sign
from tools.drill.site import Site

_OUTAGE = 100.0
"""The hub misses a UDPSEC station after 70 s, and news waits 10 s for company."""
_NOTHING_MORE_FOR = 80.0
"""Longer than the outage's losses stay in the report, with the time that news waits to be sent."""


@fault(
    Sign("hub", "fault", "station_silent", plan.STATION_ROW),
    hits=("uplink", "direct_udp", "direct_tcp"),
    hold=_OUTAGE,
    slow=True,
)
def alerted(site: Site) -> Steps:
    """The station's link is cut, and the hub must send one alert and one recovery to a webhook."""
    with HUB.entered():
        webhook = WebReceiver()
    (FOLDER / "alert-urls").write_text(webhook.url)
    site.configs["hub"]["alerts"] = {"urls_file": "alert-urls"}
    site.reload(site.hub)
    with router_rules(f"ip saddr {STATION.ip} drop", f"ip daddr {STATION.ip} drop"):
        yield
        site.expect(webhook.got, "no alert came during the outage")
    wait_until(lambda: webhook.got[1:])
    time.sleep(_NOTHING_MORE_FOR)
    wanted = [f"station {plan.STATION_ROW} is {news}" for news in ("down", "back")]
    site.expect(webhook.titles() == wanted, f"the webhook got {webhook.titles()}")
