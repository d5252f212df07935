"""Records and frames to test with."""

from base64 import b64encode
from hashlib import sha256

from aismixer.uplink.frames import FrameReader, FrameWriter
from aismixer.uplink.records import Batch, Record
from tests.support.ais import sentence

_AS_ARMOUR = bytes.maketrans(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    bytes([*range(48, 88), *range(96, 120)]),
)


def record(number, heard=0):
    """It compresses no better than a position report does. `number_of` reads its number."""
    noise = b64encode(sha256(b"%d" % number).digest())[:24].translate(_AS_ARMOUR).decode()
    return Record(heard, (sentence(f"1,1,,A,{noise}{number:06},0").decode(),))


def number_of(message):
    return int(message.sentences[0][-11:-5])


def batch(stream, first, size, heard=0):
    return Batch(stream, first, [record(number, heard) for number in range(first, first + size)])


class Peer:
    """The other end of a session, for a test to speak for."""

    def __init__(self):
        self._writer, self._reader = FrameWriter(), FrameReader()

    def says(self, *frames):
        for frame in frames:
            self._writer.put(frame)
        return self._writer.take()

    def hears(self, data):
        self._reader.feed(data)
        return list(iter(self._reader.next_frame, None))
