"""The demo's alerts, and the footer that keeps them and the page's address in sight."""

import asyncio
import os
import pty
import socket
from contextlib import aclosing

import pytest

from aismixer.alerts.delivery import deliver
from aismixer.alerts.notices import Notice, Tone
from aismixer.demo import pager, setups
from aismixer.demo.screen import Screen
from tests.support.tcp import dial


def test_the_pager_gets_what_apprise_sends_and_passes_over_nonsense(tmp_path, monkeypatch):
    pytest.importorskip("apprise")
    monkeypatch.setenv("no_proxy", setups.LOOPBACK)

    async def main(inbox):
        port, hub = inbox.getsockname()[1], setups.hub_setup(tmp_path, setups.new_keys(), 1, None)
        (url,) = setups.with_alerts(hub, tmp_path, port).config.alerts.urls
        for nonsense in (b"", b"GET / HTTP/1.1\r\n\r\n"):
            with dial(port) as stranger:
                stranger.sendall(nonsense)
        notice = Notice(title="Down", body="Why", inert_body="Why", tone=Tone("failure"))
        async with aclosing(pager.alerts(inbox)) as alerts:
            receiving = asyncio.ensure_future(anext(alerts))
            assert (await deliver(url, notice)).result == "sent"
            return await receiving

    with socket.create_server((setups.LOOPBACK, 0)) as inbox:
        inbox.setblocking(False)
        assert asyncio.run(main(inbox)) == ("Down", "Why")


def test_on_a_terminal_each_line_is_followed_by_the_last_alert_and_the_address(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    reading, writing = pty.openpty()
    with os.fdopen(reading, "rb", 0) as terminal, os.fdopen(writing, "w") as out:
        screen, shown = Screen(out, "The address"), b""
        screen.show_alert("Down", "Why")
        screen.show("A line")
        os.write(writing, b"END")
        while not shown.endswith(b"END"):
            shown += terminal.read(4096)
    last = shown.decode().removesuffix("END").rpartition("\x1b[J")[2]
    lines = ["A line", "-" * 79, "Alert received: Down", "The address\r\x1b[A\x1b[A"]
    assert last.split("\r\n") == lines
