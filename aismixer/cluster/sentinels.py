"""Asks the Sentinels which server is the store now."""

import asyncio
import re
from collections.abc import Sequence

from aismixer.cluster.link import Access, Link, StoreFailed
from aismixer.config.cluster import Server
from aismixer.health import cluster_reasons
from aismixer.health.condition import Reason

ANSWER_TIME = 1.0
POLL_INTERVAL = 1.0


class Sentinels:
    """Stays with one Sentinel for as long as it answers. It must be closed."""

    def __init__(self, servers: Sequence[Server], master: str, access: Access) -> None:
        self._servers, self._master, self._access = list(servers), master, access
        self._wanting_password: set[Server] = set()
        self._link: Link | None = None

    async def master(self) -> tuple[str, int]:
        """Return the host and port of the present master. Raises StoreFailed."""
        cause: Reason | None = None
        is_name_unknown = False
        for _ in self._servers:
            try:
                if found := await self._ask(self._servers[0]):
                    return found
                is_name_unknown = True
            except StoreFailed as failure:
                cause = cause or failure.reason
            self.move_on()
        raise StoreFailed(
            cluster_reasons.no_master(self._master, None if is_name_unknown else cause)
        )

    async def until_it_is_not(self, master: tuple[str, int]) -> None:
        """Return once the Sentinels name another master.

        The old one would go on taking claims for a while, which the other hubs would not see.
        """
        while True:
            await asyncio.sleep(POLL_INTERVAL)
            try:
                if await self.master() != master:
                    return
            except StoreFailed:
                pass  # The store works, so it can do without them.

    def move_on(self) -> None:
        """Use the next Sentinel from now on, as one that is cut off has stale information."""
        self.close()
        self._servers = self._servers[1:] + self._servers[:1]

    def close(self) -> None:
        if self._link:
            self._link.close()
            self._link = None

    async def _ask(self, server: Server) -> tuple[str, int] | None:
        """Ask one Sentinel for the master.

        A Sentinel that has no password rejects one, so ours is sent only after it has asked for
        one.
        """
        has_password = server in self._wanting_password
        access = self._access._replace(database=0) if has_password else Access(tls=self._access.tls)
        link = self._link = self._link or Link(server.host, server.port, access)
        try:
            command = "SENTINEL", "get-master-addr-by-name", self._master
            answer = await link.ask(command, ANSWER_TIME)
        except StoreFailed as failure:
            self._wanting_password.discard(server)
            if has_password or not (failure.wants_password and self._access.password):
                raise
            self._wanting_password.add(server)
            self.close()
            return await self._ask(server)
        match answer:
            case None:
                return None
            case [bytes(host), bytes(port)] if _is_address(host, port):
                return host.decode(), int(port)
        raise link.garbled()


def _is_address(host: bytes, port: bytes) -> bool:
    is_port = re.fullmatch(rb"[0-9]{1,5}", port) and 0 < int(port) < 65536
    return bool(is_port and re.fullmatch(rb"[A-Za-z0-9._:%-]{1,253}", host))
