"""What every page of the set-up site shares: its state, and one request's view of it."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import jinja2
from aiohttp import web

from aismixer import __version__
from aismixer.actions.protocol import Actions, Credentials, Saved
from aismixer.admin import wording
from aismixer.admin.guesses import Guesses
from aismixer.admin.sessions import Session, Sessions
from aismixer.clock import Clock
from aismixer.config.admin import AdminSettings
from aismixer.net.threads import in_thread
from aismixer.system.page_secrets import fingerprint_of
from aismixer.text import age, counted

T = TypeVar("T")
CREDENTIALS_KEPT_FOR = 2.0
"""Credentials are cached this long, so anonymous requests cannot flood the privileged process."""
MAX_ACTIONS = 4
STEPS = ("receiver", "station", "send", "done")


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals.update(version=__version__, age=age, counted=counted)
    templates.filters.update(sentence=wording.sentence, full_stop=wording.full_stop)
    return templates


class Site:
    """One running set-up page."""

    def __init__(self, settings: AdminSettings, actions: Actions, clock: Clock) -> None:
        self.settings, self.actions, self.clock = settings, actions, clock
        self.sessions, self.guesses = Sessions(), Guesses()
        self._acting = asyncio.Semaphore(MAX_ACTIONS)
        self._reading_credentials = asyncio.Lock()
        self._credentials: Credentials | None = None
        self._credentials_at = -math.inf

    async def act(self, action: Callable[[Actions], T]) -> T:
        async with self._acting:
            return await in_thread(lambda: action(self.actions))

    async def credentials(self, *, fresh: bool = False) -> Credentials:
        async with self._reading_credentials:
            is_old = self.clock.monotonic() - self._credentials_at >= CREDENTIALS_KEPT_FOR
            if self._credentials is None or is_old or fresh:
                self._credentials = await self.act(lambda actions: actions.credentials())
                self._credentials_at = self.clock.monotonic()
            return self._credentials

    async def cookie_name(self) -> str:
        """Return a name that is unique to this box, since it comes from its certificate.

        A browser shares its cookies among a host's ports, which may be tunnels to different boxes.
        """
        return f"__Host-aismixer-{fingerprint_of((await self.credentials()).tls_pem)[:8]}"

    def page(self, template: str, status: int = 200, /, **values: object) -> web.Response:
        text = _templates().get_template(template).render({"session": None, **values})
        body = text.encode(errors="replace")
        return web.Response(status=status, body=body, content_type="text/html", charset="utf-8")


@dataclass(frozen=True)
class Visit:
    """A request from someone who is signed in. A POST's `form` has had its token checked."""

    site: Site
    request: web.Request
    session: Session
    form: Mapping[str, str]
    upload: bytes = b""
    pieces: AsyncIterator[bytes] | None = None
    """The file of a form that is streamed, in place of `upload`."""

    @property
    def is_post(self) -> bool:
        return self.request.method == "POST"

    @property
    def step(self) -> str:
        """Which step of the first run this is part of, if any."""
        step = self.request.query.get("step", "")
        return step if step in STEPS else ""

    async def act(self, action: Callable[[Actions], T]) -> T:
        return await self.site.act(action)

    def page(self, template: str, status: int = 200, /, **values: object) -> web.Response:
        return self.site.page(template, status, session=self.session, step=self.step, **values)

    def tell_saved(self, saved: Saved, words: str, *, is_finished: bool = True) -> None:
        """Leave a notice that a change is saved, and one for each of the config's warnings.

        Unless the task `is_finished`, the warnings are left out: its next step will deal with them.
        """
        if saved.not_applied:
            self.session.tell("check", f"{words} It is not in force yet: {saved.not_applied}.")
        else:
            self.session.tell("ok", words)
        for warning in saved.warnings if is_finished else []:
            self.session.tell("check", wording.sentence(warning.message))


Page = Callable[[Visit], Awaitable[web.StreamResponse]]


def see_other(path: str) -> web.Response:
    return web.Response(status=303, headers={"Location": path})
