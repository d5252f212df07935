"""A batch of frames as the library takes it, with no Python object for each frame."""

import struct
from collections.abc import Iterable, Iterator, Sequence

from aismixer.core.frames import IngressFrame, Peer

_HEADER = struct.Struct("<II")
"""Before each payload: the index of its peer, and its length."""


class PackedFrames:
    """The frames are unpacked only if something other than the compiled engine looks at them."""

    __slots__ = ("_count", "data", "peers")

    def __init__(self, peers: Sequence[Peer], data: bytes, count: int) -> None:
        self.peers, self.data, self._count = peers, data, count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[IngressFrame]:
        return (IngressFrame(payload, *self.peers[n]) for n, payload in unpack(self.data))


def pack(frames: Iterable[IngressFrame], peers: dict[Peer, int]) -> bytes:
    """Pack frames for the library. `peers` maps each peer to its index, and gains any new ones."""
    header, index_of = _HEADER.pack, peers.setdefault
    return b"".join([header(index_of(f[1:], len(peers)), len(f[0])) + f[0] for f in frames])


def unpack(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the index of each frame's peer, and its payload."""
    end = 0
    while end < len(data):
        peer, length = _HEADER.unpack_from(data, end)
        end += _HEADER.size + length
        yield peer, data[end - length : end]
