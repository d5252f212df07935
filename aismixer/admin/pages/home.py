"""The front page, the first run, and the part of both that follows the running mixer."""

from contextlib import suppress

from aiohttp import web

from aismixer.admin import listing, presets
from aismixer.admin.site import Visit, see_other
from aismixer.config.editing import CannotEdit, ConfigText


async def home(visit: Visit) -> web.Response:
    """A box that sends nowhere yet begins with the first run, once for each session."""
    state = await _state(visit)
    if state["is_fresh"] and not visit.session.has_seen_first_run:
        return see_other("/start?step=receiver")
    return visit.page("home.html", **state)


async def first_run(visit: Visit) -> web.Response:
    visit.session.has_seen_first_run = True
    template = "start_done.html" if visit.step == "done" else "start_receiver.html"
    return visit.page(template, **await _state(visit))


async def live(visit: Visit) -> web.Response:
    return visit.page("live.html", **await _state(visit))


async def add_input(visit: Visit) -> web.Response:
    return visit.page("add_input.html", presets=presets.INPUTS, sections=presets.RECEIVERS)


async def add_destination(visit: Visit) -> web.Response:
    return visit.page("add_destination.html", presets=presets.DESTINATIONS)


async def _state(visit: Visit) -> dict[str, object]:
    settings, report = await visit.act(lambda actions: (actions.settings(), actions.report()))
    inputs = destinations = None
    with suppress(CannotEdit):
        config = ConfigText(settings.text)
        inputs = listing.inputs(config, report.inputs if report else [])
        destinations = listing.destinations(config, report.destinations if report else [])
    return {
        "settings": settings,
        "report": report,
        "inputs": inputs,
        "destinations": destinations,
        "is_fresh": destinations == [],
    }
