"""Hands a processor's lines to destinations, for programs that use the Python API."""

from collections.abc import Iterable
from typing import Protocol

from aismixer.core.contract import EgressTargetId


class Sender(Protocol):
    """Anything that takes finished lines."""

    def send(self, line: bytes, /) -> object: ...


class Forwarder:
    """An immutable registry of (name, destination). A destination's position is its id.

    One without a name has an id too, but no route can reach it.
    """

    def __init__(self, destinations: Iterable[tuple[str | None, Sender]] = ()) -> None:
        entries = list(destinations)
        self._senders = tuple(sender for _, sender in entries)
        self._named = {name: target for target, (name, _) in enumerate(entries) if name}
        self.all_target_ids = tuple(range(len(entries)))

    def send_to_ids(self, target_ids: Iterable[EgressTargetId], message: bytes) -> None:
        senders = self._senders
        for target in target_ids:
            senders[target].send(message)

    def send(self, message: bytes) -> None:
        self.send_to_ids(self.all_target_ids, message)

    def send_to(self, names: Iterable[str], message: bytes) -> None:
        """Raises KeyError for an unknown name, before anything is sent."""
        self.send_to_ids(dict.fromkeys(self._named[name] for name in names), message)
