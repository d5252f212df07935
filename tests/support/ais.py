"""Sentences to test with."""

from functools import reduce
from operator import xor


def sentence(fields, talker="AIVDM"):
    """A sentence with a right checksum and no line end, from the fields after the talker."""
    body = f"{talker},{fields}".encode()
    return b"!%b*%02X" % (body, reduce(xor, body))


def numbered(number):
    """A single sentence, with CRLF, that no other number gives."""
    return sentence(f"1,1,,A,1{number:027d},0") + b"\r\n"


def number_of(line):
    return int(line[line.index(b"!") :].split(b",")[5][1:])


def other_nmea(body):
    """A sentence that starts with `$`, such as a GPS's, with a right checksum and no line end."""
    return b"$%b*%02X" % (body.encode(), reduce(xor, body.encode()))
