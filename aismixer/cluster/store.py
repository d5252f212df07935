"""What a hub does in the store: two scripts, and the checks on their answers.

Every key begins with `aismixer:NAME:` and expires. docs/reference/cluster.md lists them.
"""

import re
import secrets
from collections.abc import Sequence
from typing import NamedTuple

from aismixer.cluster.link import CONNECT_TIME, Access, Command, Link
from aismixer.config.cluster import NAME_PATTERN

CLAIM_TIME = 0.4
EXCHANGE_TIME = 2.0
MAX_HUBS = 32
MAX_RECORD = 4 << 20
REMEMBERED_FOR = 7 * 86_400
"""For how many seconds a hub that has gone is still listed."""
LEASE_TIME = 10
"""For how many seconds the alerts stay with a hub that has died."""

# A hub also wins a claim that it holds already. Its own deduplicator has let the message through,
# so it is a new message with the same content, and the earlier claim is just about to expire.
_CLAIM = """
local run, lifetime, won = ARGV[1], ARGV[2], {}
for i, key in ipairs(KEYS) do
    local is_ours = redis.call('SET', key, run, 'NX', 'PX', lifetime)
        or (redis.call('GET', key) == run and redis.call('PEXPIRE', key, lifetime))
    won[i] = is_ours and '1' or '0'
end
return table.concat(won)
"""

# The records are read before ours is written, which shows if another hub is using our name.
_EXCHANGE = f"""
local records, times, lease = unpack(KEYS)
local hub, record, run, wants_lease = unpack(ARGV)
local now = tonumber(redis.call('TIME')[1])
local found, listed = {{}}, redis.call('ZREVRANGE', times, 0, -1, 'WITHSCORES')
local forgotten = {{}}
for i = 1, #listed, 2 do
    local name, age = listed[i], math.floor(now - listed[i + 1])
    if #found >= {MAX_HUBS} or age > {REMEMBERED_FOR} then
        table.insert(forgotten, name)
    elseif redis.call('HSTRLEN', records, name) > {MAX_RECORD} then
        table.insert(found, {{name, age, ''}})
    else
        table.insert(found, {{name, age, redis.call('HGET', records, name) or ''}})
    end
end
redis.call('HSET', records, hub, record)
for _, name in ipairs(forgotten) do
    if name ~= hub then
        redis.call('HDEL', records, name)
        redis.call('ZREM', times, name)
    end
end
redis.call('ZADD', times, now, hub)
redis.call('EXPIRE', records, {REMEMBERED_FOR})
redis.call('EXPIRE', times, {REMEMBERED_FOR})

local holder = redis.call('GET', lease)
if wants_lease == '1' and (not holder or holder == run) then
    redis.call('SET', lease, run, 'EX', {LEASE_TIME})
    return {{1, found}}
elseif holder == run then
    redis.call('DEL', lease)
end
return {{0, found}}
"""


class Entry(NamedTuple):
    """A hub's record as the store has it, and its age in seconds by the store's clock."""

    hub: str
    age: float
    data: bytes


class Listing(NamedTuple):
    """Every hub's record, newest first, and whether this hub has the lease on the alerts."""

    entries: list[Entry]
    has_lease: bool


def new_run() -> str:
    """A random id for one run of one hub. After a restart, its old claims count as another's."""
    return secrets.token_hex(6)


def prefix_of(cluster: str) -> str:
    return f"aismixer:{cluster}:"


class Store:
    """One server. Claims have a link of their own, so no large record delays them.

    Each call raises StoreFailed. It must be closed.
    """

    def __init__(self, server: tuple[str, int], access: Access, cluster: str, run: str) -> None:
        self._claims, self._records = Link(*server, access), Link(*server, access)
        self.address = self._claims.address
        self._prefix, self._run = prefix_of(cluster), run

    async def connect(self) -> None:
        """Returns once the store has shown that it takes claims, and in time."""
        for link in (self._claims, self._records):
            await link.ask(("PING",), CONNECT_TIME + 1)
        await self.claim([f"{self._prefix}trial:{self._run}".encode()], 1.0)

    async def claim(self, keys: Sequence[bytes], lifetime: float) -> list[bool]:
        """Claim these keys for `lifetime` seconds, and return whether each one was won."""
        command: Command = "EVAL", _CLAIM, len(keys), *keys, self._run, round(1000 * lifetime)
        answer = await self._claims.ask(command, CLAIM_TIME)
        if not isinstance(answer, bytes) or len(answer) != len(keys) or answer.strip(b"01"):
            raise self._claims.garbled()
        return [each == ord("1") for each in answer]

    async def exchange(self, hub: str, record: bytes, wants_lease: bool) -> Listing:
        """Publish our record. Entries under a name that no hub can have are left out."""
        return await self._exchange(hub, record, self._run, wants_lease)

    async def replace(self, hub: str, record: bytes) -> None:
        """Write another hub's record for it."""
        await self._exchange(hub, record, run="", wants_lease=False)

    def close(self) -> None:
        self._claims.close()
        self._records.close()

    async def _exchange(self, hub: str, record: bytes, run: str, wants_lease: bool) -> Listing:
        keys = (self._prefix + key for key in ("hubs", "hub-times", "alert-lease"))
        command: Command = "EVAL", _EXCHANGE, 3, *keys, hub, record, run, int(wants_lease)
        match await self._records.ask(command, EXCHANGE_TIME):
            case [0 | 1 as has_lease, list(found)] if len(found) <= MAX_HUBS:
                return Listing(list(filter(None, map(_entry, found))), bool(has_lease))
        raise self._records.garbled()


def _entry(found: object) -> Entry | None:
    match found:
        case [bytes(hub), int(age), bytes(data)] if re.fullmatch(NAME_PATTERN.encode(), hub):
            return Entry(hub.decode(), min(max(age, 0), REMEMBERED_FOR), data)
    return None
