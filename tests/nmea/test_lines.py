from hypothesis import given
from hypothesis import strategies as st

from aismixer.health.counters import Counters
from aismixer.nmea.lines import LineSplitter


@given(st.lists(st.text("aab\r\n", max_size=12).map(str.encode)))
def test_how_a_stream_is_cut_changes_nothing(chunks):
    splitter = LineSplitter(counters := Counters(), max_line=3)
    got = [line for chunk in chunks for line in splitter.feed(chunk)] + splitter.finish()
    lines = b"".join(chunks).split()
    assert got == [line for line in lines if len(line) <= 3]
    assert counters.drops["too_long"] == sum(len(line) > 3 for line in lines)
