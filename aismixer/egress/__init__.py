"""The way out: one file for each transport, and the public `Forwarder`."""

from aismixer.egress.forwarder import Forwarder

__all__ = ["Forwarder"]
