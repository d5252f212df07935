"""The checks that every request passes before any page sees it."""

import hmac
import logging
import socket
from collections.abc import Awaitable, Callable
from ipaddress import ip_address
from typing import TYPE_CHECKING

from aiohttp import web

from aismixer.actions.protocol import ActionFailed, ChangedMeanwhile
from aismixer.admin.connection import Connection
from aismixer.admin.request_bodies import MAX_FORM, open_upload, read_form
from aismixer.admin.site import Page, Site, Visit, see_other
from aismixer.config.editing import CannotEdit

if TYPE_CHECKING:  # aiohttp 3.8 does not have it.
    from aiohttp.typedefs import Middleware

log = logging.getLogger(__name__)
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
_LOCAL_DOMAINS = ("local", "lan", "home.arpa")
HEADERS = {
    "Cache-Control": "no-store",
    "Connection": "close",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; form-action 'self'; base-uri 'none';"
        " frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(site: Site) -> "Middleware":
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not is_our_name(request.headers.get("Host", ""), site.settings.host_names):
            words = "This page does not answer to that name. Use its address, or admin.host_names."
            return web.Response(status=421, text=words)
        if _is_from_another_site(request):
            return web.Response(status=403, text="Requests from other sites are refused.")
        try:
            return await handler(request)
        except ActionFailed as error:  # Nobody may be signed in, so the reason is not shown.
            log.warning("%s", error)
            return web.Response(status=503, text="The page cannot work now. Its log says why.")
        except (web.HTTPException, ConnectionError):
            raise
        except Exception:
            log.exception("a page has failed")
            raise

    return check


def is_our_name(header: str, host_names: tuple[str, ...]) -> bool:
    """Whether a Host header names this machine. This guards against DNS rebinding.

    Any IP address is accepted, since that attack needs a name which the attacker controls.
    """
    host = header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]
    try:
        ip_address(host)
    except ValueError:
        own = socket.gethostname()
        local = (f"{own.partition('.')[0]}.{domain}" for domain in _LOCAL_DOMAINS)
        names = ("localhost", own, *local, *host_names)
        return host.lower().removesuffix(".") in {name.lower().removesuffix(".") for name in names}
    return True


def require_sign_in(
    site: Site, page: Page, *, is_activity: bool = True, is_streamed: bool = False
) -> Handler:
    """Make the handler of a page that only a signed-in client may see.

    A page that a script refreshes is not `is_activity`, so it does not keep the session alive.
    """

    async def handle(request: web.Request) -> web.StreamResponse:
        session_id = _cookie(request, await site.cookie_name())
        password_hash, now = (await site.credentials()).password_hash, site.clock.monotonic()
        session = site.sessions.find(session_id, password_hash, now)
        if session is None:
            return see_other("/sign-in") if is_activity else web.Response(status=401)
        if is_activity:
            session.active_at = now
        if isinstance(request.protocol, Connection):
            request.protocol.trust()
        upload, pieces = b"", None
        if is_streamed:
            form, pieces = await open_upload(request)
        else:
            form, upload = await read_form(request, MAX_FORM)
        token = form.get("token", "").encode(errors="replace")
        if request.method == "POST" and not hmac.compare_digest(token, session.form_token.encode()):
            session.tell("fault", "That form was from an earlier session, so nothing has changed.")
            return see_other("/")
        visit = Visit(site, request, session, form, upload, pieces)
        try:
            return await page(visit)
        except (ActionFailed, CannotEdit) as error:
            status = 409 if isinstance(error, ChangedMeanwhile | CannotEdit) else 503
            return visit.page("failed.html", status, reason=str(error))

    return handle


def _cookie(request: web.Request, name: str) -> str:
    """aiohttp's own reader gives up at an odd cookie of another program on the same host."""
    pairs = (each.strip().partition("=") for each in request.headers.get("Cookie", "").split(";"))
    return next((value for key, _, value in pairs if key == name), "")


def _is_from_another_site(request: web.Request) -> bool:
    """Following a link to us is harmless. Anything else must come from our own pages."""
    origin, headers = request.headers.get("Origin"), request.headers
    if origin is not None and origin.lower() != f"https://{headers.get('Host', '')}".lower():
        return True
    is_link = request.method == "GET" and headers.get("Sec-Fetch-Mode") == "navigate"
    return headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and not is_link
