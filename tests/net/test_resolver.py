"""Every name is answered by a stub."""

import asyncio
import socket
import threading

import pytest

from aismixer.config.forwarders import UdpForwarder
from aismixer.net import resolver
from aismixer.net.resolver import Resolver
from aismixer.net.sockets import numeric
from aismixer.net.threads import in_thread
from tests.support.clock import run_in_fake_time

REMOTE = UdpForwarder(host="feed.test", port=4001)


class Finished(Exception):
    pass


@pytest.fixture
def resolve(monkeypatch, clock):
    """resolve(answers...) gives the resolver, and its address and its wait after each answer."""
    real = socket.getaddrinfo

    def run(*answers):
        pending, subject = list(answers), Resolver(REMOTE, clock)
        addresses, asked_at, answered_at = [], [], []

        def stub(host, port, family, kind):
            assert threading.current_thread() is not threading.main_thread()
            if not (ips := pending.pop(0)):
                raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure")
            return [real(ip, port, family, kind, flags=socket.AI_NUMERICHOST)[0] for ip in ips]

        def ask(call):
            asked_at.append(clock.monotonic())
            if not pending:
                raise Finished
            return in_thread(call)

        def on_answer():
            addresses.append(subject.current and subject.current.sockaddr[0])
            answered_at.append(clock.monotonic())

        with monkeypatch.context() as patch, pytest.raises(Finished):
            patch.setattr(socket, "getaddrinfo", stub)
            patch.setattr(resolver, "in_thread", ask)
            run_in_fake_time(subject.run(on_answer), clock)
        rests = zip(answered_at, asked_at[1:], strict=True)
        return subject, tuple(addresses), [round(end - start, 6) for start, end in rests]

    return run


def test_a_failing_name_is_retried_within_seconds_and_a_good_one_each_minute(resolve):
    subject, addresses, waits = resolve(*[None] * 10, ["127.0.0.2"])
    assert addresses == (*[None] * 10, "127.0.0.2")
    assert 0 < waits[0] < max(waits[:-1]) <= 3
    assert (waits[-1], subject.problem) == (60, None)


def test_the_last_good_address_is_kept_and_that_is_logged_once(resolve, caplog):
    subject, addresses, _ = resolve(["127.0.0.2"], None, None)
    assert addresses == ("127.0.0.2",) * 3
    assert subject.problem.text == "cannot resolve feed.test: temporary failure"
    assert caplog.messages == [f"{subject.problem.text}; still using 127.0.0.2:4001"]


def test_ipv4_comes_first_and_an_address_stays_for_as_long_as_it_is_listed(resolve):
    _, addresses, _ = resolve(["::1", "127.0.0.2"], ["127.0.0.3", "127.0.0.2"], ["127.0.0.3"])
    assert addresses == ("127.0.0.2", "127.0.0.2", "127.0.0.3")


@pytest.mark.parametrize(
    ("ips", "refused", "following"),
    [
        (["192.0.2.1", "2001:db8::1"], False, "2001:db8::1"),
        (["192.0.2.1", "2001:db8::1"], True, "192.0.2.1"),
        (["192.0.2.1", "192.0.2.2", "2001:db8::1"], True, "192.0.2.2"),
        (["127.0.0.1", "::1"], True, "::1"),
    ],
)
def test_which_address_follows_one_that_failed(resolve, ips, refused, following):
    subject, _, _ = resolve(ips)
    subject.rotate(refused)
    assert subject.current == numeric(following, 4001)


def test_hung_calls_hold_up_neither_others_nor_the_exit(cleanup):
    release = threading.Event()
    cleanup.callback(release.set)

    async def scenario():
        hung = [asyncio.create_task(in_thread(release.wait)) for _ in range(40)]
        await asyncio.sleep(0)
        assert await in_thread(lambda: threading.current_thread().daemon)
        assert not any(task.done() for task in hung)

    asyncio.run(scenario())
