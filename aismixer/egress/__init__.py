"""The way out: the Forwarder, and one file for each transport. Bytes are never edited here."""

from aismixer.egress.forwarder import Forwarder

__all__ = ["Forwarder"]
