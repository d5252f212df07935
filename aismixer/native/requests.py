"""Writes the requests that `native/src/requests.rs` reads.

A number takes eight bytes. Text comes after its length in four bytes, and a list after its length
as a number.
"""

import json
import struct
from collections.abc import Hashable, Iterable
from enum import IntEnum

from aismixer.ais.lengths import POSSIBLE_BITS
from aismixer.clock import Instant
from aismixer.core.contract import DeduplicationMode, EgressTargetId
from aismixer.core.deduplicator import MessageKey
from aismixer.core.frames import Peer
from aismixer.core.plan import Plan, TableSettings
from aismixer.core.repeats import SENT_AS_VDM
from aismixer.nmea.tag_writer import clean_label

_Field = int | float | str | tuple["_Field", ...] | list["_Field"]
_NONE = -1
_SHARED_SCOPES: dict[Hashable, Hashable] = {None: -1, SENT_AS_VDM: -2}


class _Request(IntEnum):
    CONFIGURE = 0
    PROCESS = 1
    EXPIRE = 2
    NEW_TARGETS = 3
    HAS_SEEN = 4
    STATS = 5


def configure(plan: Plan, tables: TableSettings, fragment_ttl: float, counts_ids: bool) -> bytes:
    """The request that sets the plan. Later ones refer to routes and outlets by their indexes."""
    options = plan.options
    return _pack(
        _Request.CONFIGURE,
        (options.c_preserve_ingress_c, options.g_preserve_ingress_gid),
        (options.g_always_tag_single, options.g_id_digits, counts_ids),
        (options.verify_checksums, options.dedup_key == "payload"),
        (plan.routes.mode is DeduplicationMode.PER_TARGET, bool(plan.as_vdm_targets)),
        (plan.keeps_receptions, _NONE if plan.own_mmsi is None else plan.own_mmsi),
        (tables.assembly == "guarded", float(tables.dedup_ttl), tables.max_entries),
        (tables.max_pending_groups, tables.max_fragments_per_group, tables.max_pending_bytes),
        float(fragment_ttl),
        [(ord(first), bits[0], bits[-1]) for first, bits in POSSIBLE_BITS.items()],
        [(each.tagged, each.own_ship_as_vdm, each.omits_no_time) for each in plan.outlets.values()],
        [[_target(each, plan) for each in route] for route in plan.routes.by_source.values()],
    )


def _target(target: EgressTargetId, plan: Plan) -> _Field:
    outlet = list(plan.outlets).index(target) if target in plan.outlets else _NONE
    scope, is_as_vdm = plan.scopes.get(target, target), target in plan.as_vdm_targets
    return target, scope, is_as_vdm, outlet, [*plan.pass_through.get(target, ())]


def sender(peer: Peer, route: int, plan: Plan) -> bytes:
    """Describe one peer. A packed frame refers to its peer by an index into a list of these."""
    source, key, remote_ip, alias = peer
    name = plan.options.station_id or alias
    label = bool(name), clean_label(name or "")
    return _pack(json.dumps(source), key, route, label, clean_label(remote_ip))


def process(uses_outlets: bool, senders: list[bytes], batches: Iterable[bytes]) -> bytes:
    start = struct.pack("<qqq", _Request.PROCESS, uses_outlets, len(senders))
    return b"".join([start, *senders, *batches])


def batch(now: float, heard: Instant, packed_frames: bytes) -> bytes:
    return struct.pack("<dddI", now, *heard, len(packed_frames)) + packed_frames


def expire(now: float) -> bytes:
    return _pack(_Request.EXPIRE, float(now))


def new_targets(now: float, route: int, sentences: tuple[str, ...]) -> bytes:
    return struct.pack("<qdq", _Request.NEW_TARGETS, now, route) + _text("\n".join(sentences))


def has_seen(now: float, key: MessageKey, scope: Hashable) -> bytes:
    start = struct.pack("<qdq", _Request.HAS_SEEN, now, _SHARED_SCOPES.get(scope, scope))
    return start + _text(key if isinstance(key, str) else "\n".join(key))


def stats() -> bytes:
    return _pack(_Request.STATS)


def _pack(*fields: _Field) -> bytes:
    return b"".join(map(_field, fields))


def _field(field: _Field) -> bytes:
    match field:
        case tuple():
            return _pack(*field)
        case list():
            return _pack(len(field), *field)
        case str():
            return _text(field)
        case _:
            return struct.pack("<d" if isinstance(field, float) else "<q", field)


def _text(text: str) -> bytes:
    data = text.encode(errors="surrogatepass")
    return len(data).to_bytes(4, "little") + data
