"""Slows down those who guess the password, without letting them lock its owner out for long."""

from collections import deque
from ipaddress import ip_network

FREE_GUESSES = 3
LONGEST_WAIT = 60.0
FORGOTTEN_AFTER = 3600.0
MAX_ADDRESSES = 1024
GUESSES_A_MINUTE = 20
"""The limit for all addresses together. One from which someone has signed in is exempt."""


class Guesses:
    """The recent guesses of each address.

    Note each guess before it is checked, so that sending many in parallel gains nothing.
    """

    def __init__(self) -> None:
        self._by_address: dict[str, tuple[int, float]] = {}
        self._latest: deque[float] = deque(maxlen=GUESSES_A_MINUTE)
        self._trusted: deque[str] = deque(maxlen=16)

    def wait_for(self, address: str, now: float) -> float:
        """How many seconds must pass before this address may guess."""
        count, then = self._count_of(address, now)
        own = (
            then + min(2.0 ** (count - FREE_GUESSES), LONGEST_WAIT) if count >= FREE_GUESSES else 0
        )
        is_crowded = len(self._latest) == GUESSES_A_MINUTE and address not in self._trusted
        return max(0.0, own - now, self._latest[0] + 60 - now if is_crowded else 0.0)

    def note_guess(self, address: str, now: float) -> None:
        guesser, (count, _) = self._guesser(address), self._count_of(address, now)
        self._by_address.pop(guesser, None)
        self._by_address[guesser] = min(count + 1, 64), now
        self._latest.append(now)
        if len(self._by_address) > MAX_ADDRESSES:
            del self._by_address[next(iter(self._by_address))]

    def note_right(self, address: str) -> None:
        self._by_address.pop(self._guesser(address), None)
        if address not in self._trusted:
            self._trusted.append(address)

    def _guesser(self, address: str) -> str:
        """Return the key under which an address is counted.

        An IPv6 host can take any address of its /64, so that is counted as one. An address that has
        signed in is counted alone, since the owner may share a /64 with the guesser.
        """
        if ":" not in address or address in self._trusted:
            return address
        return str(ip_network((address.partition("%")[0], 64), strict=False))

    def _count_of(self, address: str, now: float) -> tuple[int, float]:
        count, then = self._by_address.get(self._guesser(address), (0, now))
        return (count, then) if now - then < FORGOTTEN_AFTER else (0, now)
