"""The routes that take parameters, and the process that reads the archive for two of them."""

import asyncio
import json
import sys
import time
from contextlib import aclosing, closing
from http.client import IncompleteRead
from pathlib import Path

import pytest

from aismixer.operations import ArchiveQuery, QueryFailed
from aismixer.runtime import archive_query, archive_worker
from aismixer.system.clock import SYSTEM_CLOCK
from tests.support.clock import FakeClock
from tests.support.harbour import HOME, Harbour, away, named, ship
from tests.support.net import PATIENCE, free_port, wait_for
from tests.support.process import aismixer
from tests.support.tcp import dial, get

pytest.importorskip("aiohttp")
pytest.importorskip("prometheus_client")
from aismixer.web import past

EXPORT = "/api/export?from=0&to=1"
ENDLESS = "import os\nwhile True: os.write(1, b'x' * 65536)"
SILENT = "import time; time.sleep(600)"


def lately():
    return f"from={time.time() - 600}&to={time.time() + 600}"


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    position = {"lat": HOME[0], "lon": HOME[1]}
    with closing(Harbour(tmp_path_factory.mktemp("hub"), archive={}, position=position)) as hub:
        hub.start().deliver(ship(1, away(5, 0)), *named(1, "<b>").splitlines(), ship(2, HOME))
        assert hub.process.stop() == 0  # This writes the archive at once.
        hub.start().deliver(ship(3, away(2, 0)))
        yield hub


def ask(hub, route):
    status, text = get(hub.http_port, f"/api/{route}")
    return status, json.loads(text)


@pytest.mark.parametrize(
    ("route", "status"),
    [
        *((f"vessel{query}", 400) for query in ("", "?mmsi=-1", "?mmsi=1e3", "?mmsi=%C2%B2")),
        ("vessel?mmsi=9999999999", 404),
        ("coverage", 404),
        ("coverage?name=%ff%00", 404),
        ("map?since=%ff-%00", 200),
        *((f"past?{query}", 400) for query in ("", "from=nan&to=1", "from=1&to=1", "from=2&to=1")),
        ("past?from=0&to=604801", 400),
        ("past?from=0&to=1&mmsi=", 400),
        ("export?from=999999999998&to=999999999999", 400),
        ("export?from=0&to=1&format=--help", 400),
    ],
)
def test_a_bad_parameter_is_refused_in_words_and_not_logged(hub, route, status):
    before, answer = hub.process.log, ask(hub, route)
    assert (answer[0], "error" in answer[1]) == (status, status != 200)
    assert "Traceback" not in hub.process.log.removeprefix(before)


def test_every_field_is_documented(hub):
    manual = (Path(__file__).parents[2] / "docs/reference/http-api.md").read_text()
    routes = ("overview", "map", "vessel?mmsi=3", "coverage?name=udp:127.0.0.1", "vessels")
    answers = [ask(hub, route)[1] for route in (*routes, f"past?{lately()}")]
    nested = [*ask(hub, "fleet")[1]["rows"], answers[3]["best"], *answers[5]["vessels"]]
    fields = {name for each in (*answers, *nested, answers[1]["fields"]) for name in each}
    assert {name for name in fields if f"`{name}`" not in manual} == set()


def test_the_past_is_given_as_tracks(hub):
    status, answer = ask(hub, f"past?{lately()}&mmsi=1")
    ((mmsi, name, (point,)),) = [(v["mmsi"], v["name"], v["track"]) for v in answer["vessels"]]
    assert (status, mmsi, name, point[:2]) == (200, 1, "<B>", pytest.approx(away(5, 0)))
    assert (answer["omitted"], answer["problems"]) == (0, 0)


def test_a_download_is_what_the_command_writes(hub):
    written = aismixer("export", "--config", hub.path, "--mmsi", 1, "--format", "csv").stdout
    status, text = get(hub.http_port, f"/api/export?{lately()}&mmsi=1&format=csv")
    assert (status, len(text.splitlines()), text.splitlines()) == (200, 3, written.splitlines())
    assert get(hub.http_port, EXPORT) == (200, "")


def test_tracks_end_where_the_time_for_reading_ran_out(hub, monkeypatch):
    monkeypatch.setattr(archive_worker, "READING_TIME", 0)
    query = ArchiveQuery(time.time() - 600, time.time() + 600, None, None)
    (answer,) = archive_worker.answer(hub.path.parent / "state", query, FakeClock())
    assert json.loads(answer)["vessels"] == []
    assert query.start < json.loads(answer)["covers_until"] < query.end - 599


class Visitor:
    """Visits a mixer in this process, whose queries run `script` in place of the real reader."""

    def __init__(self, mixer, monkeypatch):
        self._mixer, self.port, self.workers, self.script = mixer, free_port(), [], ENDLESS
        spawn = asyncio.create_subprocess_exec

        async def stand_in(*_, **options):
            self.workers.append(await spawn(sys.executable, "-S", "-c", self.script, **options))
            return self.workers[-1]

        monkeypatch.setattr(asyncio, "create_subprocess_exec", stand_in)

    def run(self, visit, more="archive: {}"):
        async def main():
            self._mixer.configure(f"http: {{listen_port: {self.port}}}\n{more}")
            async with self._mixer.in_process(SYSTEM_CLOCK).running():
                return await asyncio.to_thread(visit)

        return asyncio.run(main())

    def begin(self, target):
        link, before = dial(self.port), len(self.workers)
        link.sendall(f"GET {target} HTTP/1.1\r\nHost: mixer\r\n\r\n".encode())
        wait_for(lambda: len(self.workers) > before)
        return link

    def wait_until_reaped(self):
        wait_for(lambda: not any(Path(f"/proc/{each.pid}").exists() for each in self.workers))


@pytest.fixture
def visitor(mixer, monkeypatch, caplog):
    for limit in ("LONGEST_TRACKS", "LONGEST_DOWNLOAD"):
        monkeypatch.setattr(archive_query, limit, 10 * PATIENCE)
    yield Visitor(mixer, monkeypatch)
    assert not [each for each in caplog.get_records("call") if each.exc_info]


def test_with_no_archive_it_says_how_to_get_one(visitor):
    answers = visitor.run(
        lambda: [get(visitor.port, f"/api/{each}?from=0&to=1") for each in ("past", "export")], ""
    )
    assert [(status, "archive: {}" in text) for status, text in answers] == [(503, True)] * 2


@pytest.mark.parametrize(
    ("target", "script"), [("/api/past?from=0&to=1", SILENT), (EXPORT, SILENT), (EXPORT, ENDLESS)]
)
def test_queries_take_turns_and_one_ends_with_its_client(visitor, monkeypatch, target, script):
    monkeypatch.setattr(archive_query, "_QUEUE_TIME", 0.01)
    visitor.script = script

    def visit():
        with visitor.begin(target):
            assert get(visitor.port, EXPORT)[0] == 429
            assert get(visitor.port, "/healthz")[0] == 200
        visitor.wait_until_reaped()
        visitor.script = "print(1)"
        return get(visitor.port, EXPORT)

    assert visitor.run(visit) == (200, "1\n")


def test_a_client_that_stalls_loses_its_turn(visitor, monkeypatch):
    monkeypatch.setattr(past, "_STALLED_AFTER", 0.05)

    def visit():
        with visitor.begin(EXPORT):
            visitor.wait_until_reaped()

    visitor.run(visit)


def test_a_stop_ends_a_query(visitor, cleanup):
    visitor.script = SILENT
    visitor.run(lambda: cleanup.enter_context(visitor.begin(EXPORT)))
    visitor.wait_until_reaped()


@pytest.mark.parametrize("script", [ENDLESS, "print(1, flush=True); raise SystemExit(1)"])
def test_a_download_that_is_not_whole_is_cut(visitor, monkeypatch, script):
    monkeypatch.setattr(archive_query, "MAX_BYTES", 100_000)
    visitor.script = script

    def visit():
        with pytest.raises((ConnectionError, IncompleteRead)):
            get(visitor.port, EXPORT)
        visitor.wait_until_reaped()

    visitor.run(visit)


def test_a_reader_that_fails_at_once_gives_an_error(visitor):
    visitor.script = "raise SystemExit(1)"
    assert visitor.run(lambda: get(visitor.port, EXPORT))[0] == 503


@pytest.mark.usefixtures("visitor")
def test_a_slow_client_cannot_keep_its_turn_past_the_limit(tmp_path):
    async def main():
        loop, query = asyncio.get_running_loop(), ArchiveQuery(0, 1, None, "nmea")
        async with aclosing(archive_query.answer(tmp_path, query, asyncio.Lock())) as chunks:
            await anext(chunks)
            await asyncio.sleep(0.05)  # More is then ready to be read.
            loop.time = lambda: time.monotonic() + archive_query.LONGEST_DOWNLOAD
            with pytest.raises(QueryFailed, match="too much"):
                await anext(chunks)

    asyncio.run(main())
