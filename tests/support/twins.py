"""An engine that gives every call to both engines, and fails if they differ in anything."""

from dataclasses import replace
from itertools import count

import pytest

from aismixer import native
from aismixer.core.engine import Engine
from aismixer.core.guarded_assembler import GuardedAssembler
from aismixer.core.plan import TableSettings
from aismixer.core.python_engine import PythonEngine

WHY_NO_NATIVE = native.why_unusable()
needs_native = pytest.mark.skipif(bool(WHY_NO_NATIVE), reason=f"no native engine: {WHY_NO_NATIVE}")
ENGINES = ["python", pytest.param("native", marks=needs_native)]
_NO_LIMIT = 1 << 31


def engine_like(assembler, deduplicator):
    """Both engines if both are here, and otherwise Python's. Made-up group ids are all nines."""
    if WHY_NO_NATIVE:
        return PythonEngine(assembler, deduplicator, lambda digits: "9" * digits)
    return Twins(assembler, deduplicator)


class _MadeUp(str):
    """A group id that an engine has made."""


class Twins(Engine):
    name = "twins"

    def __init__(self, assembler, deduplicator):
        from aismixer.native.engine import NativeEngine

        serials = count()

        def counted_id(digits):
            lowest = 10 ** (digits - 1)
            return _MadeUp(lowest + next(serials) % (9 * lowest))

        self._python = PythonEngine(assembler, deduplicator, counted_id)
        self._native = NativeEngine(assembler.clock, assembler.ttl, counts_group_ids=True)
        self._assembler, self._deduplicator = assembler, deduplicator

    def process(self, batch, plan, uses_outlets=False):
        return self._both(lambda each, plan: each.process(batch, plan, uses_outlets), plan)

    def relay(self, messages, plan):
        return self._both(lambda each, plan: each.relay(messages, plan), plan)

    def expire(self, plan):
        return self._both(lambda each, plan: each.expire(plan), plan)

    def reset(self):
        """The compiled engine is never reset, so from here on the reference runs alone."""
        self._python.reset()
        self._native = None

    def stats(self):
        assert not self._native or self._native.stats() == self._python.stats()
        return self._python.stats()

    def _both(self, call, plan):
        result = call(self._python, plan)
        if self._native:
            with_tables = plan if plan.tables else replace(plan, tables=self._tables())
            assert _facts(call(self._native, with_tables)) == _facts(result)
        self.stats()
        for message, _ in result.deliveries:
            if isinstance(message.group_id, _MadeUp):
                message.group_id = "9" * len(message.group_id)
                message.encoded.clear()
        return result

    def _tables(self):
        """The bounds that the test has given Python's tables directly."""
        assembler = self._assembler
        limits = (
            *(self._deduplicator.max_entries, assembler.max_pending_groups),
            *(assembler.max_fragments_per_group, assembler.max_pending_bytes),
        )
        assembly = "guarded" if isinstance(assembler, GuardedAssembler) else "contract"
        return TableSettings(assembly, self._deduplicator.ttl, *(n or _NO_LIMIT for n in limits))


def _facts(result):
    def counted(table):
        return {name: count for name, count in table.items() if count}

    return {
        "deliveries": result.deliveries,
        "lines": result.lines,
        "receptions": result.receptions,
        "lost groups": sorted(result.lost_groups),
        "counts": {s: (counted(c.totals), counted(c.drops)) for s, c in result.counts.items()},
    }
