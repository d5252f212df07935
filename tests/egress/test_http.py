"""Batches, retries and flushing, in fake time, against a server that the test scripts."""

import asyncio
import re
import socket
from contextlib import asynccontextmanager
from dataclasses import replace
from email.utils import formatdate
from itertools import pairwise
from typing import NamedTuple

import pytest

from aismixer.clock import Instant
from aismixer.config.load import load
from aismixer.egress.http_outcome import outcome_of
from tests.support.ais import number_of, numbered, sentence
from tests.support.clock import UNIX_START, run_in_fake_time, until
from tests.support.messages import message

http = pytest.importorskip("aismixer.egress.http")


class Request(NamedTuple):
    at: float
    head: str
    body: bytes

    @property
    def numbers(self):
        return [number_of(line) for line in self.body.splitlines()]


def answer(status, header="X: y"):
    return f"HTTP/1.1 {status} SECRET\r\n{header}\r\nContent-Length: 6\r\n\r\nSECRET".encode()


class Rig:
    """A destination and its server, which gives `answers` in turn and then 200. None hangs up."""

    def __init__(self, clock, answers):
        self.clock, self.answers = clock, list(answers)
        self.requests, self.connections, self.offered = [], 0, 0

    async def serve(self, reader, writer):
        self.connections += 1
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                body = await reader.readexactly(int(re.search(r"Length: (\d+)", head)[1]))
                self.requests.append(Request(self.clock.now, head, body))
                if (reply := self.answers.pop(0) if self.answers else answer(200)) is None:
                    return
                writer.write(reply)
        except (EOFError, OSError):
            pass
        finally:
            writer.close()

    def offer(self, *lines):
        for line in lines:
            self.offered += 1
            self.destination.send(message(line, heard=Instant.now(self.clock)))

    async def drained(self):
        await until(lambda: self.destination.queued() == 0, within=900, every=0.1)

    async def down(self):
        await until(lambda: self.condition.state == "down", within=60)
        assert "SECRET" not in repr(self.condition)
        return self.condition.reason

    @property
    def condition(self):
        return self.destination.assess(self.clock.now)

    @property
    def counts(self):
        counters = self.destination.counters
        return {"sent": counters.totals["sent"], **counters.drops}

    @property
    def gaps(self):
        return [after.at - before.at for before, after in pairwise(self.requests)]


@pytest.fixture
def running(write, clock, caplog):
    """Gives a Rig, and checks at the end that every message is counted and no secret is logged."""

    @asynccontextmanager
    async def run(*answers, keys="", host="127.0.0.1"):
        rig = Rig(clock, answers)
        server = await asyncio.start_server(rig.serve, "127.0.0.1", 0)
        url = f"http://{host}:{server.sockets[0].getsockname()[1]}/in?key=SECRET%2f%7E"
        write("SECRET", "token")
        path = write(f"forwarders: [{{type: http, url: '{url}', token_file: token, {keys}}}]")
        rig.destination = http.create(load(path).config.forwarders[0], clock)
        async with asyncio.TaskGroup() as group:
            task = group.create_task(rig.destination.run())
            yield rig
            assert rig.offered == sum(rig.counts.values()) + rig.destination.queued()
            task.cancel()
        server.close()
        assert "SECRET" not in caplog.text

    return run


@pytest.fixture
def play(running, clock):
    """play(scenario, *answers) runs a coroutine function, which takes the Rig, in fake time."""

    async def within_rig(scenario, *answers, **options):
        async with running(*answers, **options) as rig:
            await scenario(rig)

    return lambda *args, **options: run_in_fake_time(within_rig(*args, **options), clock)


def test_the_first_message_goes_at_once_and_the_rest_once_in_each_interval(play):
    async def scenario(rig):
        for number in range(7):
            rig.offer(numbered(number))
            await asyncio.sleep(3)
        await rig.drained()
        assert [each.numbers for each in rig.requests] == [[0], [1, 2, 3], [4, 5, 6]]
        assert (rig.gaps, rig.connections) == (pytest.approx([10, 10]), 1)
        head = rig.requests[0].head
        assert head.startswith("POST /in?key=SECRET%2f%7E HTTP/1.1\r\n")
        assert "Authorization: Bearer SECRET\r\n" in head
        assert "Content-Type: text/plain; charset=utf-8\r\n" in head

    play(scenario)


def test_batches_and_the_buffer_are_bounded_and_a_full_batch_does_not_wait(play):
    async def scenario(rig):
        rig.offer(*(sentence(f"1,1,,A,1{n:04000d},0") for n in range(5000)))
        await rig.drained()
        assert max(len(each.body) for each in rig.requests) <= http.MAX_BATCH
        assert sum(len(each.body) for each in rig.requests) <= http.MAX_BUFFER
        numbers = [number for each in rig.requests for number in each.numbers]
        assert numbers == list(range(rig.counts["buffer_full"], 5000))
        assert sum(rig.gaps) < 10

    play(scenario)


def test_the_back_off_doubles_and_each_try_leaves_out_what_is_too_old(play):
    async def scenario(rig):
        rig.offer(numbered(0))
        assert (await rig.down())[:2] == ("http_failing", "the server answers 502 Bad Gateway")
        await asyncio.sleep(50)
        rig.offer(numbered(1))
        await rig.drained()
        for gap, longest in zip(rig.gaps, [1, 2, 4, 8, 16, 30, 30], strict=True):
            assert 0.8 * longest <= gap <= longest
        assert (rig.requests[-1].numbers, rig.counts) == ([1], {"sent": 1, "too_old": 1})
        assert rig.condition.state == "sending"

    play(scenario, *7 * [answer(502)], keys="max_age: 70")


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "120"}, 120),
        ({"Retry-After": 5000 * "9"}, 300),
        ({"Retry-After": formatdate(UNIX_START + 45, usegmt=True)}, 45),
        ({"Retry-After": "Sun Nov  6 08:49:37 1994", "Date": "Sun, 06 Nov 1994 08:49:00 GMT"}, 37),
        ({"Retry-After": "Sunday, 06-Nov-94 08:49:37 GMT"}, 0),
        ({"Retry-After": "Sun, 06 Nov 99999999999999999999 08:49:37 GMT"}, 0),
        *(({"Retry-After": junk}, 0) for junk in ["", "-5", "nan", "²", "soon", ", , , , ,"]),
    ],
)
def test_the_forms_of_retry_after(headers, seconds):
    assert outcome_of(503, headers, UNIX_START).retry_after == seconds


def test_retry_after_holds_through_a_reload_and_a_stop(play):
    async def scenario(rig):
        rig.offer(numbered(0))
        await rig.down()
        rig.destination.reconfigured()
        rig.destination.flush()
        assert not rig.destination.is_flushing()
        await rig.drained()
        assert rig.gaps == pytest.approx([120])

    play(scenario, answer(429, "retry-after: 120"))


@pytest.mark.parametrize(
    ("status", "code", "is_kept"),
    [
        *((status, "http_refused", True) for status in (301, 307, 401, 403, 404, 405)),
        *((status, "http_failing", True) for status in (408, 429, 500, 503)),
        *((status, "http_refused", False) for status in (400, 413, 415, 422, 499)),
    ],
)
def test_a_status_is_a_fault_that_keeps_the_batch_or_drops_it(play, status, code, is_kept):
    async def scenario(rig):
        rig.offer(numbered(0))
        reason = await rig.down()
        assert reason.code == code and str(status) in reason.text
        rig.offer(numbered(1))
        await rig.drained()
        assert rig.counts == ({"sent": 2} if is_kept else {"sent": 1, "rejected": 1})
        assert not any("elsewhere" in each.head for each in rig.requests)
        assert str(status) in rig.destination.status.last_outage.cause.text

    play(scenario, answer(status, "Location: /elsewhere"))


def test_a_batch_that_is_too_large_is_halved(play):
    async def scenario(rig):
        rig.offer(*map(numbered, range(8)))
        await rig.drained()
        assert [len(each.numbers) for each in rig.requests] == [8, 4, 2, 2, 2, 2]
        assert rig.counts == {"sent": 8}

    play(scenario, answer(413), answer(413))


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (None, "the other end closed it"),
        (b"", "no answer within 30 s"),
        (b"SECRET\r\n\r\n", "not valid HTTP"),
        (answer(200, f"X: {9000 * 'SECRET'}"), "not valid HTTP"),
        (answer(200, "\r\n".join(500 * [f"X: {4000 * 'y'}"])), "not valid HTTP"),
    ],
    ids=["hangs up", "is silent", "is no web server", "has a huge header", "has endless headers"],
)
def test_a_broken_server_is_only_a_fault(play, reply, words):
    async def scenario(rig):
        rig.offer(numbered(0))
        assert words in (await rig.down()).text
        await rig.drained()
        assert rig.counts == {"sent": 1}

    play(scenario, reply)


@pytest.mark.parametrize("body", [b"", bytes(1 << 20)], ids=["never comes", "is huge"])
def test_the_body_of_an_answer_is_not_waited_for(play, body):
    async def scenario(rig):
        rig.offer(numbered(0))
        await until(lambda: rig.counts == {"sent": 1}, within=0.5 if body else 1.5)
        rig.offer(numbered(1))
        await rig.drained()
        assert (rig.counts, rig.connections) == ({"sent": 2}, 2)

    play(scenario, b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n" + body)


def test_a_new_token_is_tried_at_once_on_what_has_waited(play):
    async def scenario(rig):
        rig.offer(numbered(0))
        await until(lambda: len(rig.requests) == 5)
        await asyncio.sleep(1)
        rig.destination.settings = replace(rig.destination.settings, token_file="new")
        rig.destination.reconfigured()
        await until(lambda: rig.counts == {"sent": 1}, within=0.1)
        assert "Bearer new\r\n" in rig.requests[-1].head

    play(scenario, *5 * [answer(401)])


@pytest.mark.parametrize(("statuses", "left"), [([200], 0), ([500], 0), ([500, 500], 2)])
def test_a_stop_makes_one_prompt_try(play, statuses, left):
    async def scenario(rig):
        rig.offer(numbered(0))
        await asyncio.sleep(0.1)
        rig.offer(numbered(1))
        rig.destination.flush()
        await until(lambda: not rig.destination.is_flushing(), within=0.1)
        assert (len(rig.requests), rig.destination.queued()) == (2, left)

    play(scenario, *map(answer, statuses))


def test_asking_for_room_for_a_stations_backlog_does_not_end_the_retries(play):
    async def scenario(rig):
        rig.offer(*map(numbered, range(1000)))
        rig.destination.given_late_at = rig.clock.now
        assert not rig.destination.has_room_for_backlog()
        await rig.drained()
        assert rig.counts == {"sent": 1000}

    play(scenario, answer(503))


def test_messages_wait_for_a_name_to_resolve(play, monkeypatch):
    look_up, known = socket.getaddrinfo, []

    def flaky(host, *args, **options):
        if host == "localhost" and not known:
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure")
        return look_up(host, *args, **options)

    async def scenario(rig):
        rig.offer(numbered(0))
        assert (await rig.down()).code == "cannot_resolve"
        known.append(True)
        await rig.drained()
        assert "Host: localhost:" in rig.requests[0].head

    monkeypatch.setattr(socket, "getaddrinfo", flaky)
    play(scenario, host="localhost", keys="source_ip: 127.0.0.1")
