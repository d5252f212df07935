"""The read-only answer to each URL. docs/reference/http-api.md describes the routes."""

import html
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from aiohttp import web

from aismixer.clock import Clock
from aismixer.config.http import HttpSettings
from aismixer.health.drop_words import words_for
from aismixer.health.drops import Drop
from aismixer.health.verdict import Verdict
from aismixer.jsonform import to_json
from aismixer.operations import Operations
from aismixer.text import printable
from aismixer.web import files, metrics, past
from aismixer.web.answers import Answer, CpuBudget, Handler, RequestError, cached
from aismixer.web.availability import RecentAvailability
from aismixer.web.fleet import fleet, fleet_size
from aismixer.web.overview import Tiles, overview
from aismixer.web.parameters import mmsi_in
from aismixer.web.plot import plot

T = TypeVar("T")


class Routes:
    """The page's handlers. `settings` is called for each request, as a reload may change tiles."""

    def __init__(
        self, mixer: Operations, settings: Callable[[], HttpSettings], clock: Clock
    ) -> None:
        self.availability = RecentAvailability(mixer)
        self._mixer, self._settings, self._clock = mixer, settings, clock
        self._page = files.front_page()

    def application(self) -> web.Application:
        app = web.Application(middlewares=[_explaining_refusals])
        app.on_response_prepare.append(self._add_headers)
        for path, handler in self._handlers().items():
            app.router.add_get(path, handler)
        app.router.add_get("/api/past", partial(past.tracks, self._mixer), allow_head=False)
        app.router.add_get("/api/export", partial(past.download, self._mixer), allow_head=False)
        return app

    def _handlers(self) -> dict[str, Handler]:
        mixer, budget = self._mixer, CpuBudget(self._clock)
        same_for_all: dict[str, Callable[[], Answer]] = {
            **{path: partial(_itself, answer) for path, answer in files.static_files()},
            "/": self._front,
            "/healthz": self._verdict,
            "/metrics": lambda: Answer(metrics.render(mixer.report()), "text/plain; version=0.0.4"),
            "/api/status": lambda: Answer(to_json(mixer.report())),
            "/api/overview": self._overview,
            "/api/fleet": self._fleet,
            "/api/drop-reasons": _drop_reasons,
            "/api/vessels": self._plot,
        }
        by_request: dict[str, Callable[[web.Request], object]] = {
            "/api/map": lambda request: mixer.chart().changes_since(request.query.get("since", "")),
            "/api/vessel": lambda request: _known(mixer.chart().vessel(mmsi_in(request))),
            "/api/coverage": lambda request: _known(
                mixer.chart().coverage(request.query.get("name", ""))
            ),
        }
        return {
            "/readyz": self._readiness,
            **{path: cached(each, self._clock) for path, each in same_for_all.items()},
            **{path: budget.handler(each) for path, each in by_request.items()},
        }

    async def _add_headers(self, _: web.Request, response: web.StreamResponse) -> None:
        tiles = self._settings().tiles
        images = f"'self' data: {tiles.origin}" if tiles else "'self' data:"
        policy = f"default-src 'self'; img-src {images}; frame-ancestors 'none'"
        response.headers["Content-Security-Policy"] = policy
        response.headers["Cache-Control"] = "no-store"
        response.headers["X-Content-Type-Options"] = "nosniff"
        # The bytes that one connection may send are limited, so it is not kept alive.
        response.headers["Connection"] = "close"
        response.force_close()

    def _verdict(self) -> Answer:
        assessment = self._mixer.assess()
        status = 503 if assessment.verdict is Verdict.FAULT else 200
        return Answer(f"{printable(assessment.summary)}\n".encode(), "text/plain", status)

    async def _readiness(self, request: web.Request) -> web.StreamResponse:
        """This is cheap to work out, so unlike the other answers it is never cached."""
        why_not = self._mixer.why_not_ready()
        text = f"not ready: {printable(why_not)}" if why_not else "ready"
        return Answer(f"{text}\n".encode(), "text/plain", 503 if why_not else 200).to(request)

    def _front(self) -> Answer:
        summary = html.escape(self._verdict().body.decode())
        return Answer(self._page.replace(b"{{summary}}", summary.encode()), "text/html")

    def _overview(self) -> Answer:
        mixer, report, tiles = self._mixer, self._mixer.report(), self._settings().tiles
        size = fleet_size(report, mixer.chart().summaries())
        background = Tiles(tiles.url, tiles.attribution) if tiles else None
        return Answer(to_json(overview(report, size, mixer.antenna(), background)))

    def _fleet(self) -> Answer:
        report, coverage = self._mixer.report(), self._mixer.chart().summaries()
        return Answer(to_json(fleet(report, coverage, self.availability.by_name())))

    def _plot(self) -> Answer:
        return Answer(to_json(plot(self._mixer.chart().positions(), self._mixer.antenna())))


@web.middleware
async def _explaining_refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except RequestError as refusal:
        return refusal.answer.to(request)


def _itself(answer: Answer) -> Answer:
    return answer


def _known(found: T | None) -> T:
    if found is None:
        raise RequestError(404, "that has not been heard lately")
    return found


def _drop_reasons() -> Answer:
    reasons = {d: {"words": words_for(d), "class": d.drop_class.name.lower()} for d in Drop}
    return Answer(to_json(reasons))
