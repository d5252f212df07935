"""The faults, by subject. Each holds until its `yield` returns, and its docstring is its story."""

from tools.drill.faults import alerts, consumers, hosts, links, operations, senders, unwanted
from tools.drill.faults.fault import FAULTS, Fault

__all__ = [
    "FAULTS",
    "Fault",
    "alerts",
    "consumers",
    "hosts",
    "links",
    "operations",
    "senders",
    "unwanted",
]
