"""Signing in and out, choosing the first password, and changing it."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from math import ceil

from aiohttp import web

from aismixer.actions.protocol import Credentials
from aismixer.admin import wording
from aismixer.admin.request_bodies import MAX_ANONYMOUS_FORM, read_form
from aismixer.admin.site import Site, Visit, see_other
from aismixer.net.threads import in_thread
from aismixer.system import passwords
from aismixer.system.page_secrets import is_right_code
from aismixer.text import age

log = logging.getLogger(__name__)


class _Refused(Exception):
    """A guess is wrong, or has come too soon. The message is for the user."""


async def sign_in(site: Site, request: web.Request) -> web.Response:
    form, _ = await read_form(request, MAX_ANONYMOUS_FORM)
    password, faults = form.get("password", ""), {}
    if "code" in form:
        faults = _faults_in_new(form)
        try:
            await _guess(site, request, "code", partial(_is_the_code, form["code"]))
        except _Refused as refusal:
            faults["code"] = str(refusal)
        if not faults:
            return await _signed_in(site, await _store(site, password))
    elif request.method == "POST":
        try:
            right = await _guess(site, request, "password", partial(_is_the_password, password))
            return await _signed_in(site, right.password_hash or "")
        except _Refused as refusal:
            faults["password"] = str(refusal)
    template = "sign_in.html" if (await site.credentials()).password_hash else "first_password.html"
    return site.page(template, 403 if faults else 200, faults=faults, typed=form)


async def sign_out(visit: Visit) -> web.Response:
    visit.site.sessions.end(visit.session)
    return see_other("/sign-in")


async def change_password(visit: Visit) -> web.Response:
    site, form, faults = visit.site, visit.form, {}
    if visit.is_post:
        faults, old = _faults_in_new(form), form.get("old", "")
        try:
            await _guess(site, visit.request, "password", partial(_is_the_password, old))
        except _Refused as refusal:
            faults["old"] = str(refusal)
        if not faults:
            visit.session.password_hash = await _store(site, form["password"])
            visit.session.tell("ok", "The password is changed, and everyone else is signed out.")
            return see_other("/")
    return visit.page("password.html", 400 if faults else 200, faults=faults, typed=form)


async def _guess(
    site: Site, request: web.Request, what: str, is_right: Callable[[Credentials], bool]
) -> Credentials:
    """Check a guess against freshly read credentials, and return those. Raises _Refused."""
    address, now = request.remote or "", site.clock.monotonic()
    if wait := site.guesses.wait_for(address, now):
        raise _Refused(f"There have been too many wrong tries. Try again in {age(ceil(wait))}.")
    site.guesses.note_guess(address, now)
    credentials = await site.credentials(fresh=True)
    if not await in_thread(lambda: is_right(credentials)):
        log.warning("a wrong %s came from %s", what, address)
        raise _Refused(f"That is not the right {what}.")
    site.guesses.note_right(address)
    return credentials


def _is_the_password(typed: str, credentials: Credentials) -> bool:
    return passwords.is_right(typed, credentials.password_hash or "")


def _is_the_code(typed: str, credentials: Credentials) -> bool:
    return is_right_code(typed, credentials.first_code or "")


def _faults_in_new(form: Mapping[str, str]) -> dict[str, str]:
    if weakness := passwords.weakness_of(form.get("password", "")):
        return {"password": wording.sentence(weakness)}
    return {} if form["password"] == form.get("again") else {"again": "The two are not the same."}


async def _store(site: Site, password: str) -> str:
    stored = await in_thread(lambda: passwords.hash_password(password))
    await site.act(lambda actions: actions.set_password_hash(stored))
    await site.credentials(fresh=True)
    return stored


async def _signed_in(site: Site, password_hash: str) -> web.Response:
    session, response = site.sessions.begin(password_hash, site.clock.monotonic()), see_other("/")
    name = await site.cookie_name()
    response.set_cookie(name, session.id, secure=True, httponly=True, samesite="Strict")
    return response
