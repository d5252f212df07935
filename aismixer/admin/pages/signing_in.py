"""Signing in and out, choosing the first password, and changing it."""

import logging
from collections.abc import Callable, Mapping
from math import ceil

from aiohttp import web

from aismixer.admin import passwords
from aismixer.admin.guards import COOKIE, MAX_STRANGERS_FORM, read_form
from aismixer.admin.site import Site, Visit, see_other
from aismixer.net.threads import in_thread
from aismixer.text import age

log = logging.getLogger(__name__)


async def sign_in(site: Site, request: web.Request) -> web.Response:
    form, _ = await read_form(request, MAX_STRANGERS_FORM)
    credentials = await site.credentials()
    stored, password = credentials.password_hash, form.get("password", "")
    faults: dict[str, str] = {}
    if request.method == "POST" and stored:
        if wrong := await _guess(
            site, request, "password", lambda: passwords.is_right(password, stored)
        ):
            faults["password"] = wrong
        else:
            return _signed_in(site, stored)
    elif request.method == "POST":
        faults = _faults_in_new(form)
        typed, code = form.get("code", ""), credentials.first_code or ""
        if wrong := await _guess(
            site, request, "code", lambda: passwords.is_right_code(typed, code)
        ):
            faults["code"] = wrong
        if not faults:
            return _signed_in(site, await _store(site, password))
    template = "sign_in.html" if stored else "first_password.html"
    return site.page(template, 403 if faults else 200, faults=faults, typed=form)


async def sign_out(visit: Visit) -> web.Response:
    visit.site.sessions.end(visit.session)
    return see_other("/sign-in")


async def change_password(visit: Visit) -> web.Response:
    site, form, faults = visit.site, visit.form, {}
    if visit.is_post:
        faults, old, stored = _faults_in_new(form), form.get("old", ""), visit.session.password_hash
        if wrong := await _guess(
            site, visit.request, "password", lambda: passwords.is_right(old, stored)
        ):
            faults["old"] = wrong
        if not faults:
            visit.session.password_hash = await _store(site, form["password"])
            visit.session.tell("ok", "The password is changed, and everyone else is signed out.")
            return see_other("/")
    return visit.page("password.html", 400 if faults else 200, faults=faults, typed=form)


async def _guess(
    site: Site, request: web.Request, what: str, is_right: Callable[[], bool]
) -> str | None:
    """None if the guess is right, and otherwise what to tell the user."""
    address, now = request.remote or "", site.clock.monotonic()
    if wait := site.guesses.wait_for(address, now):
        return f"There have been too many wrong tries. Try again in {age(ceil(wait))}."
    site.guesses.note_guess(address, now)
    async with site.checking_password:  # Each check takes 32 MiB.
        if await in_thread(is_right):
            site.guesses.note_right(address)
            return None
    log.warning("a wrong %s came from %s", what, address)
    return f"That is not the right {what}."


def _faults_in_new(form: Mapping[str, str]) -> dict[str, str]:
    if weakness := passwords.weakness_of(form.get("password", "")):
        return {"password": f"{weakness.capitalize()}."}
    return {} if form["password"] == form.get("again") else {"again": "The two are not the same."}


async def _store(site: Site, password: str) -> str:
    async with site.checking_password:
        stored = await in_thread(lambda: passwords.hash_password(password))
    await site.act(lambda actions: actions.set_password_hash(stored))
    await site.credentials(fresh=True)
    return stored


def _signed_in(site: Site, password_hash: str) -> web.Response:
    session, response = site.sessions.begin(password_hash, site.clock.monotonic()), see_other("/")
    response.set_cookie(COOKIE, session.id, secure=True, httponly=True, samesite="Strict")
    return response
