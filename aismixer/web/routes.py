"""What each URL answers. Everything is read-only."""

import html
from collections.abc import Awaitable, Callable
from importlib.resources import files
from time import thread_time

from aiohttp import web

from aismixer.clock import Clock
from aismixer.health.verdict import Verdict
from aismixer.jsonform import to_json
from aismixer.operations import Operations
from aismixer.text import printable
from aismixer.web import metrics
from aismixer.web.plot import MAX_AGE, plot

Answer = tuple[int, bytes]
_CPU_SHARE = 0.02
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def application(mixer: Operations, clock: Clock) -> web.Application:
    page, style, script = (
        (files(__package__) / "static" / name).read_bytes()
        for name in ("index.html", "style.css", "page.js")
    )

    def verdict() -> Answer:
        assessment = mixer.assess()
        status = 503 if assessment.verdict is Verdict.FAULT else 200
        return status, f"{printable(assessment.summary)}\n".encode()

    def vessels() -> Answer:
        return 200, to_json(plot(mixer.vessels(MAX_AGE), mixer.antenna()))

    def front() -> Answer:
        return 200, page.replace(b"{{summary}}", html.escape(verdict()[1].decode()).encode())

    routes: dict[str, tuple[str, Callable[[], Answer]]] = {
        "/": ("text/html", front),
        "/style.css": ("text/css", lambda: (200, style)),
        "/page.js": ("text/javascript", lambda: (200, script)),
        "/healthz": ("text/plain", verdict),
        "/metrics": ("text/plain; version=0.0.4", lambda: (200, metrics.render(mixer.report()))),
        "/api/status": ("application/json", lambda: (200, to_json(mixer.report()))),
        "/api/vessels": ("application/json", vessels),
    }
    app = web.Application()
    for path, (content_type, answer) in routes.items():
        app.router.add_get(path, _handler(content_type, answer, clock))
    return app


def _handler(
    content_type: str, answer: Callable[[], Answer], clock: Clock
) -> Callable[[web.Request], Awaitable[web.Response]]:
    """The more CPU an answer took, the longer it is reused, so no one can keep the relay busy."""
    headers = {**_HEADERS, "Content-Type": f"{content_type}; charset=utf-8"}
    status, body, good_until = 0, b"", 0.0

    async def handle(_: web.Request) -> web.Response:
        nonlocal status, body, good_until
        now, cpu = clock.monotonic(), thread_time()
        if now >= good_until:
            status, body = answer()
            good_until = now + (thread_time() - cpu) / _CPU_SHARE
        response = web.Response(status=status, body=body, headers=headers)
        response.force_close()  # A connection may send only so much, so it is not used again.
        return response

    return handle
