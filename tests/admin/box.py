"""The real set-up page on the real actions, served from a thread of the test's own process."""

import asyncio
import socket
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property

import yaml

from aismixer.actions.local import LocalActions
from aismixer.actions.protocol import MachineSettings, Problem, Rejected
from aismixer.admin.server import serve_until
from aismixer.admin.site import Site
from aismixer.config.admin import AdminSettings
from tests.admin.visitor import Visitor, quick_hash
from tests.support.net import PATIENCE, free_port, wait_for


class Box:
    def __init__(self, config, clock, machine=None, image_parts=(), has_password=True, **settings):
        self.config, self.port = config, free_port()
        self.actions = LocalActions(config, clock, machine, *image_parts)
        if has_password:
            self.actions.set_password_hash(quick_hash())
        self.site = Site(AdminSettings(listen_port=self.port, **settings), self.actions, clock)

    @contextmanager
    def serving(self):
        stopper = Future()

        async def serve():
            loop, stop = asyncio.get_running_loop(), asyncio.Event()
            stopper.set_result(lambda: loop.call_soon_threadsafe(stop.set))
            await serve_until(stop, self.site)

        with ThreadPoolExecutor(1) as thread:
            served = thread.submit(asyncio.run, serve())
            try:
                wait_for(lambda: served.done() or self._is_listening())
                yield self
            finally:
                if not served.done():
                    stopper.result(PATIENCE)()
                served.result(PATIENCE)

    def visitor(self, ip="127.0.0.1"):
        return Visitor(self.port, ip)

    @cached_property
    def owner(self):
        """A visitor who has signed in."""
        owner = self.visitor()
        assert owner.sign_in().status == 303
        return owner

    def connect(self, ip="127.0.0.1"):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE, (ip, 0))

    @property
    def text(self):
        return self.config.read_text()

    @property
    def values(self):
        return yaml.safe_load(self.text)

    def _is_listening(self):
        with suppress(ConnectionError), self.connect():
            return True


class PaperMachine:
    """Stands in for the Pi image's network, which a test cannot change."""

    def __init__(self):
        self.values = {"hostname": "aismixer", "wifi_name": "boat", "wifi_password": "(stored)"}
        self.confirm_within, self.has_rebooted = None, False

    def settings(self):
        return MachineSettings(self.values, self.confirm_within)

    def change(self, values):
        wrong = [Problem(key, None, "no spaces") for key, text in values.items() if " " in text]
        if wrong:
            raise Rejected(wrong)
        self.values, self.confirm_within = dict(values), 120.0
        return self.settings()

    def confirm(self):
        self.confirm_within = None

    def reboot(self):
        self.has_rebooted = True
