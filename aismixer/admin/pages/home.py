"""The front page, the first run, and the part of both that follows the running mixer."""

from contextlib import suppress

from aiohttp import web

from aismixer.admin import listing, presets
from aismixer.admin.site import Visit, see_other
from aismixer.config.editing import CannotEdit, ConfigText


async def home(visit: Visit) -> web.Response:
    """Show the front page.

    A box that sends nowhere and is not a hub is redirected to the first-run steps, once a session.
    """
    state, session = await _state(visit), visit.session
    settings = await visit.act(lambda actions: actions.settings())
    machine = await visit.act(lambda actions: actions.machine()) if settings.is_appliance else None
    confirm_within = machine.confirm_within if machine else None
    if _is_fresh(settings.text) and not session.has_seen_first_run and confirm_within is None:
        return see_other("/start?step=receiver")
    session.has_seen_first_run = True
    return visit.page("home.html", settings=settings, confirm_within=confirm_within, **state)


async def first_run(visit: Visit) -> web.Response:
    visit.session.has_seen_first_run = True
    if visit.step not in ("receiver", "done"):
        return see_other("/start?step=receiver")
    template = "start_done.html" if visit.step == "done" else "start_receiver.html"
    return visit.page(template, **await _state(visit))


async def live(visit: Visit) -> web.Response:
    return visit.page("live.html", **await _state(visit))


async def add_input(visit: Visit) -> web.Response:
    return visit.page("add_input.html", presets=presets.INPUTS, sections=presets.RECEIVERS)


async def add_destination(visit: Visit) -> web.Response:
    return visit.page(
        "add_destination.html", aggregators=presets.AGGREGATORS, presets=presets.DESTINATIONS
    )


def _is_fresh(text: str) -> bool:
    with suppress(CannotEdit):
        return not any(map(ConfigText(text).values.get, ("forwarders", "uplink_inputs")))
    return False


async def _state(visit: Visit) -> dict[str, object]:
    settings, report = await visit.act(lambda actions: (actions.settings(), actions.report()))
    inputs = destinations = receivers = None
    with suppress(CannotEdit):
        config = ConfigText(settings.text)
        inputs = listing.inputs(config, report.inputs if report else [])
        destinations = listing.destinations(config, report.destinations if report else [])
        receivers = listing.receivers(config)
    return {
        "report": report,
        "inputs": inputs,
        "destinations": destinations,
        "receivers": receivers,
    }
