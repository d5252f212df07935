from hypothesis import given
from hypothesis import strategies as st

from aismixer.core.lines import LineSplitter
from aismixer.core.tally import Tally


@given(st.lists(st.text("aab\r\n", max_size=12).map(str.encode)))
def test_how_a_stream_is_cut_changes_nothing(chunks):
    splitter = LineSplitter(tally := Tally(), max_line=3)
    got = [line for chunk in chunks for line in splitter.feed(chunk)] + splitter.finish()
    lines = b"".join(chunks).split()
    assert got == [line for line in lines if len(line) <= 3]
    assert tally.drops["too_long"] == sum(len(line) > 3 for line in lines)
