"""Real Valkey or Redis servers and Sentinels. Tests that use them skip if there are none."""

import shutil
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.support.net import free_port, wait_for

LOCAL = "127.0.0.1"


class Server:
    """Each of `lines` is a line of its config. `client` talks to it without TLS."""

    def __init__(self, folder, *lines, password=None, arguments=()):
        redis = pytest.importorskip("redis")
        self._program = shutil.which("valkey-server") or shutil.which("redis-server")
        if not self._program:
            pytest.skip("neither valkey-server nor redis-server is installed")
        self.port, self._arguments = free_port(), arguments
        self.address = f"{LOCAL}:{self.port}"
        self.url = f"redis://{self.address}"
        self.client = redis.Redis(LOCAL, self.port, password=password, socket_timeout=10)
        self._errors = redis.RedisError
        self._config = folder / f"server-{self.port}.conf"
        usual = [f"bind {LOCAL}", f"port {self.port}", f"dir {folder}", 'save ""']
        guard = [f'requirepass "{password}"'] if password else []
        self._config.write_text("\n".join([*usual, f"dbfilename {self.port}.rdb", *guard, *lines]))
        self.start()

    def start(self):
        argv = [self._program, self._config, *self._arguments]
        self._process = subprocess.Popen(argv, stdout=subprocess.DEVNULL)
        wait_for(self._answers, "the server to start")

    def kill(self):
        self._process.kill()
        self._process.wait()
        self.client.connection_pool.disconnect()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    close = kill

    def _answers(self):
        assert self._process.poll() is None, f"it refuses this:\n{self._config.read_text()}"
        with suppress(self._errors):
            return self.client.ping()


def sentinel(folder, master, name="port", **options):
    line = f"sentinel monitor {name} {LOCAL} {master.port} 1"
    return Server(folder, line, arguments=["--sentinel"], **options)
