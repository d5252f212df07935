"""Made-up AIS traffic. The recorded outputs depend on every byte here, so none may change."""

import json
import re
import time
from datetime import datetime
from functools import reduce
from operator import xor

from tests.support.ais import sentence

GPS = b"$GPGLL,5418.00,N,01006.00,E,120000,A*26\r\n"


def checksum(body):
    return b"%02X" % reduce(xor, body)


def tagged(fields, line):
    return b"\\%b*%b\\%b" % (fields.encode(), checksum(fields.encode()), line)


def position(mmsi, lat=54.4, lon=10.2, talker="AIVDM", channel="A"):
    """A position report, which is message type 1."""
    fields = [(1, 6), (0, 2), (mmsi, 30), (0, 23)]
    fields += [(round(lon * 600_000), 28), (round(lat * 600_000), 27), (0, 52)]
    return sentence(f"1,1,,{channel},{armoured(fields)},0", talker) + b"\r\n"


def static_data(mmsi, sequence_id, parts=2):
    """The fragments of a ship's static data, which is message type 5."""
    payload = armoured([(5, 6), (0, 2), (mmsi, 30), (0, 340), (mmsi, 46), (0, 2)])
    size = -(-len(payload) // parts)
    fragments = []
    for index in range(parts):
        piece, fill_bits = payload[index * size :][:size], 2 if index == parts - 1 else 0
        fields = f"{parts},{index + 1},{sequence_id},B,{piece},{fill_bits}"
        fragments.append(sentence(fields) + b"\r\n")
    return fragments


def with_wrong_checksum(line):
    return line[:-4] + b"%02X\r\n" % (int(line[-4:-2], 16) ^ 1)


def masked(data):
    """Output as text, with the present time and random group ids masked in its TAG blocks."""
    return re.sub(rb"\\([^\\*]*)\*(..)\\", _masked_block, data).decode()


def _masked_block(block):
    fields, written_checksum = block.groups()
    steady = re.sub(rb"(?<=c:)\d+", _masked_time, fields)
    # The group ids in MIXED_TRAFFIC have four digits, so a longer one is the mixer's own.
    steady = re.sub(rb"(?<=-)[1-9]\d{4,}", lambda digits: b"#" * len(digits[0]), steady)
    if steady == fields or written_checksum != checksum(fields):
        return block[0]
    return b"\\%b*HH\\" % steady


def _masked_time(seconds):
    return b"NOW" if abs(int(seconds[0]) - time.time()) < 300 else seconds[0]


def armoured(fields):
    bits = "".join(f"{value % (1 << width):0{width}b}" for value, width in fields)
    sixes = (int(bits[at : at + 6], 2) for at in range(0, len(bits), 6))
    return "".join(chr(six + (48 if six < 40 else 56)) for six in sixes)


def bits_of(payload):
    return "".join(f"{ord(each) - (48 if each < '`' else 56):06b}" for each in payload)


def decoded(line):
    """A message in the JSON form, without its words for codes, and with a recent time masked."""
    message = json.loads(line)
    if message["time"] is not None:
        age = time.time() - datetime.fromisoformat(message["time"]).timestamp()
        for seconds, mask in (0, "NOW"), (3600, "AN HOUR AGO"):
            if abs(age - seconds) < 300:
                message["time"] = mask
    return without_words(message)


def without_words(fields):
    return {
        name: "words" if name.endswith("_text") and isinstance(value, str) else value
        for name, value in fields.items()
    }


_GROUPED = static_data(211000005, sequence_id=1)

MIXED_TRAFFIC = [
    position(211000001),
    position(211000001),  # This is an exact repeat.
    position(211000001, talker="BSVDM", channel="B"),  # This repeats the payload alone.
    tagged("s:far away!,c:1600000000", position(211000002)),
    with_wrong_checksum(position(211000003)),
    position(211000004, talker="AIVDO"),
    tagged("g:1-2-4711,s:buoy,c:1600000002", _GROUPED[0]),
    tagged("g:2-2-4711,c:1600000001", _GROUPED[1]),
    *static_data(211000006, sequence_id=2),
    *static_data(211000007, sequence_id=3, parts=3),
    GPS,
    position(211000008) + position(211000009, lat=10.0, lon=-30.0),
    position(211000010).strip(),
    position(211000002, lat=54.5),  # This ship has reported before.
]
"""One datagram an item, with something for each of the mixer's settings to act on."""
