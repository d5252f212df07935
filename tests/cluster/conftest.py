import threading
from contextlib import closing

import pytest

from tests.support.store import Server

pytest.importorskip("redis")


@pytest.fixture(autouse=True)
def time_waits_for_the_store(monkeypatch):
    """Fake time passes at its real speed while a thread is alive, so each question keeps one."""
    from aismixer.cluster.link import Link

    ask = Link.ask

    async def ask_in_real_time(*arguments):
        answered = threading.Event()
        waiter = threading.Thread(target=answered.wait)
        waiter.start()
        try:
            return await ask(*arguments)
        finally:
            answered.set()
            waiter.join()

    monkeypatch.setattr(Link, "ask", ask_in_real_time)


@pytest.fixture
def server(tmp_path, cleanup):
    """server(*lines) starts a further store."""
    return lambda *lines, **more: cleanup.enter_context(closing(Server(tmp_path, *lines, **more)))


@pytest.fixture
def store(server):
    return server()
