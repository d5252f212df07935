"""Which page answers each URL. All but the sign-in page and the static files need a session."""

from functools import partial
from importlib.resources import files

from aiohttp import web

from aismixer.admin import listing
from aismixer.admin.guards import HEADERS, guard, require_sign_in
from aismixer.admin.pages import (
    backups,
    config_text,
    diagnosis,
    entries,
    home,
    hubs,
    machine,
    signing_in,
    tunnel,
    updates,
)
from aismixer.admin.request_bodies import MAX_FORM
from aismixer.admin.site import Page, Site

_SHOWN: dict[str, Page] = {
    "/": home.home,
    "/start": home.first_run,
    "/inputs/add": home.add_input,
    "/destinations/add": home.add_destination,
    "/log": diagnosis.log,
    "/doctor": diagnosis.doctor,
}
_FORMS: dict[str, Page] = {
    "/add/{preset}": entries.new_entry,
    "/settings/{section}": entries.section,
    f"/{{list:{'|'.join(listing.LISTS)}}}/{{index:[0-9]{{1,4}}}}": entries.entry,
    "/join": hubs.join,
    "/stations": hubs.stations,
    "/config": config_text.config_text,
    "/backups": backups.backups,
    "/machine": machine.machine,
    "/updates": updates.updates,
    "/tunnel": tunnel.tunnel,
    "/password": signing_in.change_password,
}
_REFRESHED: dict[str, Page] = {"/live": home.live, "/updates/progress": updates.progress}
_BUTTONS: dict[str, Page] = {"/undo": entries.undo, "/sign-out": signing_in.sign_out}
_STATIC = {"admin.css": "text/css", "admin.js": "text/javascript"}


def application(site: Site) -> web.Application:
    app = web.Application(middlewares=[guard(site)], client_max_size=MAX_FORM)
    app.on_response_prepare.append(_add_headers)
    for path, page in {**_SHOWN, **_FORMS}.items():
        app.router.add_get(path, require_sign_in(site, page))
    for path, page in {**_FORMS, **_BUTTONS}.items():
        app.router.add_post(path, require_sign_in(site, page))
    for path, page in _REFRESHED.items():
        app.router.add_get(path, require_sign_in(site, page, is_activity=False))
    app.router.add_post("/updates/upload", require_sign_in(site, updates.upload, is_streamed=True))
    for method in ("GET", "POST"):
        app.router.add_route(method, "/sign-in", partial(signing_in.sign_in, site))
    for name, content_type in _STATIC.items():
        body = (files(__package__) / "static" / name).read_bytes()
        app.router.add_get(f"/{name}", partial(_static, body, content_type))
    return app


async def _static(body: bytes, content_type: str, _: web.Request) -> web.Response:
    return web.Response(body=body, content_type=content_type, charset="utf-8")


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.force_close()
