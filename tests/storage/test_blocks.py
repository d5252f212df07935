import json
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aismixer.core.engine import Sender
from aismixer.storage.blocks import NO_MMSI, DamagedBlock, mmsi_of, pack, unpack
from tests.storage.support import SENDERS, reception

times = st.integers(-(10**14), 10**14)
senders = st.builds(Sender, st.text(max_size=5), st.none() | st.text(max_size=5))
rows = st.lists(st.tuples(times, st.integers(0, 10**6), senders, st.text()), min_size=1)
COLUMNS = [[["udp:roof", None]], [1000, 5], [0, 0], [0, 0], ["a", "b"]]


def block_of(columns):
    return zlib.compress(json.dumps(columns).encode())


@settings(max_examples=30)
@given(rows, times)
def test_rows_come_back_as_they_were_with_the_shift_added(rows, shift):
    assert unpack(pack(rows, 1), shift) == [(time + shift, *rest) for time, *rest in rows]


def test_no_wrong_byte_and_no_cut_goes_unnoticed():
    block = pack([(n, 0, SENDERS[0], reception(n)[0][0]) for n in range(10)], 4)
    for at in range(len(block)):
        for broken in block[:at], block[:at] + bytes([block[at] ^ 0xFF]) + block[at + 1 :]:
            with pytest.raises(DamagedBlock):
                unpack(broken)


@pytest.mark.parametrize(
    ("column", "value"),
    [
        (0, [[1, None]]),
        (0, [["udp:roof", []]]),
        (0, [["udp:roof"]]),
        (1, [1000.5, 5]),
        (1, [10**30, 5]),
        (1, []),
        (2, [0, None]),
        (3, [0, 1]),
        (4, ["a", 7]),
        (4, ["a"]),
        (4, None),
    ],
)
def test_a_sound_block_of_something_else_is_damaged(column, value):
    assert len(unpack(block_of(COLUMNS))) == 2
    with pytest.raises(DamagedBlock):
        unpack(block_of([*COLUMNS[:column], value, *COLUMNS[column + 1 :]]))


@pytest.mark.parametrize("block", [None, 5, "text", zlib.compress(b"[" * 100_000)], ids=type)
def test_what_is_no_block_at_all_is_damaged(block):
    with pytest.raises(DamagedBlock):
        unpack(block)


@pytest.mark.parametrize(
    ("text", "mmsi"),
    [
        ("!AIVDM,1,1,,B,177KQJ5000G?tO`K>RA1wUbN0TKH,0*5C", 477_553_000),
        ("!AIVDM,1,1,,B,177,0*00", NO_MMSI),
        ("!AIVDM,1,1,,B,\ud80077KQJ5,0*00", NO_MMSI),
        ("no sentence", NO_MMSI),
    ],
    ids=["whole", "short", "not text", "no sentence"],
)
def test_the_mmsi(text, mmsi):
    assert mmsi_of(text) == mmsi
