from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aismixer.core import IngressFrame, scan
from aismixer.health.counters import Counters
from aismixer.nmea.joiner import Joiner
from tests.support.ais import sentence

ONE, TWO = sentence("1,1,,A,one,0"), sentence("2,1,3,B,two,0")
WRONG = ONE.replace(b"one", b"bad")
CUT_OFF = b"!AIVDM,1,1,,A,cut"


def read(payload):
    found = scan(IngressFrame(payload, "udp:a", "peer", "192.0.2.1"))
    return [(s.tag.source, s.text.encode()) for s in found]


def join(*datagrams, gap=0.0):
    """The (TAG source, sentence) pairs that come out, and how many tails were given up."""
    counters = Counters()
    joiner = Joiner(counters)
    ready = [joiner.feed(data, 100 + n * gap) for n, data in enumerate(datagrams)]
    return [pair for payload in ready for pair in read(payload)], counters.drops["unfinished"]


@pytest.mark.parametrize("data", [ONE, ONE + b"\r\n", ONE + b",17", WRONG, CUT_OFF + b"\r", b"hi"])
def test_what_is_complete_never_waits(data):
    joiner = Joiner(Counters())
    assert (joiner.feed(data, 0), joiner.tail) == (data, b"")


def test_only_the_unfinished_end_waits():
    assert Joiner(Counters()).feed(ONE + TWO[:9], 0) == ONE


def test_a_tagged_sentence_may_be_cut_at_any_byte():
    line = b"\\s:a*00\\" + ONE + b"\r\n"
    for cut in range(len(line)):
        assert join(line[:cut], line[cut:]) == ([("a", ONE)], 0)


def test_a_joined_sentence_needs_a_right_checksum():
    assert join(WRONG[:15], WRONG[15:] + TWO) == ([(None, TWO)], 1)


@pytest.mark.parametrize("tail", [CUT_OFF, b"\\s:lost*00\\" + CUT_OFF])
@pytest.mark.parametrize("text", [ONE, WRONG])
def test_a_tail_that_goes_nowhere_is_counted_and_spares_the_next_sentence(tail, text):
    assert join(tail, text) == ([(None, text)], 1)


def test_a_tag_block_whose_sentence_was_lost_is_counted():
    assert join(b"\\s:lost*00\\", b"\\c:1*00\\" + ONE) == ([(None, ONE)], 1)


def test_a_tag_block_finds_its_sentence_after_a_cut_off_one():
    assert join(CUT_OFF + b"\\s:a*00\\", ONE)[0] == [("a", ONE)]


@pytest.mark.parametrize(("gap", "result"), [(0.999, ([(None, ONE)], 0)), (1.0, ([], 1))])
def test_a_tail_waits_one_second(gap, result):
    assert join(ONE[:9], ONE[9:], gap=gap) == result


@pytest.mark.parametrize(("size", "kept"), [(1024, 1), (1025, 0)])
def test_a_tail_holds_one_kibibyte(size, kept):
    text = sentence(f"1,1,,A,{'x' * 1100},0")
    assert join(text[:size], text[size:]) == ([(None, text)] * kept, 1 - kept)


def test_a_tail_expires_without_traffic_and_is_counted_once():
    counters = Counters()
    joiner = Joiner(counters)
    joiner.feed(CUT_OFF, 0)
    joiner.expire(1)
    joiner.expire(2)
    assert (joiner.tail, counters.drops) == (b"", {"unfinished": 1})


LINES = st.tuples(
    st.sampled_from([b"", b"\\s:a,c:1*00\\", b"\\s:b!*00\\"]),
    st.sampled_from([ONE, TWO, CUT_OFF + b"?", sentence("1,1,,,,", "B1VDO"), b"$GPGGA,1*00"]),
    st.sampled_from([b"", b"\n", b"\r\n", b",17\r\n"]),
).map(b"".join)


@given(st.lists(LINES, min_size=1, max_size=8).map(b"".join), st.data())
def test_any_split_of_a_stream_gives_the_same_sentences(stream, data):
    cuts = data.draw(st.lists(st.integers(0, len(stream)), min_size=3))
    for edges in (sorted([0, *cuts, len(stream)]), range(len(stream) + 1)):
        assert join(*(stream[a:b] for a, b in pairwise(edges)))[0] == read(stream)


@given(st.lists(st.binary() | st.sampled_from([b"!", b"\\", CUT_OFF, b"*0", b"x" * 600])))
def test_no_bytes_overfill_the_tail_or_harm_the_next_sentence(datagrams):
    joiner = Joiner(Counters())
    for data in datagrams:
        joiner.feed(data, 0)
        assert len(joiner.tail) <= 1024
    assert read(joiner.feed(ONE, 0))[-1][1] == ONE
