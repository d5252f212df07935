import pytest
from hypothesis import given
from hypothesis import strategies as st

from aismixer.core import IngressEvent, IngressFrame, as_frame, scan
from aismixer.nmea.tags import Tag, leading_tag_source, parse_tag

ONE = b"!AIVDM,1,1,,A,one,0*00"
TWO = b"!BSVDO,1,1,,B,two,0*fE"


def parsed(payload):
    return scan(IngressFrame(payload, "udp:a", "peer", "192.0.2.1"))


def found(payload):
    return [sentence.text.encode() for sentence in parsed(payload)]


@pytest.mark.parametrize("talker", [b"AI", b"SA", b"B1", b"=I", b"--", b"ai"])
@pytest.mark.parametrize("family", [b"VDM", b"VDO"])
def test_any_talker_is_taken(talker, family):
    text = b"!" + talker + family + ONE[6:]
    assert found(text) == [text]


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        b"$" + ONE[1:],
        ONE[:-1],
        ONE[:-2] + b"0G",
        *(ONE.replace(b"AIVDM", head) for head in (b"AIVDX", b"AVDM", b"AAIVDM", b"AIvdm")),
        *(ONE.replace(b"AI", b"A%c" % byte) for byte in b"!$*,\\\n\xc3"),
        *(ONE.replace(b"one", b"o%cne" % byte) for byte in b"!$*\\\r\n\t\x00\x7f\xc3"),
    ],
)
def test_these_are_not_sentences(payload):
    assert found(payload) == []


@pytest.mark.parametrize(
    "between", [b"", b"\r\n", b",1700000000\n", b"\xff\x00", b"$GPGGA,1*00", b"!AIVDM,1,1,,A,cut"]
)
def test_whatever_surrounds_sentences_is_ignored(between):
    assert found(between + ONE + between + TWO + between) == [ONE, TWO]


def test_a_sentence_has_no_length_limit():
    text = ONE.replace(b"one", b"x" * 60_000)
    assert found(text) == [text]


@pytest.mark.parametrize(
    ("fields", "fragment"),
    [
        (b"3,2,7,A,x,0", (3, 2, "7", "A")),
        (b"1,1,,,,", (1, 1, "", "")),
        (b"02,01,any id,any channel,x,0,more", (2, 1, "any id", "any channel")),
        (b"1,1,,A,x", None),
        (b"1,0,,A,x,0", None),
        (b"0,0,,A,x,0", None),
        (b"2,3,,A,x,0", None),
        (b",1,,A,x,0", None),
        (b"2,x,,A,x,0", None),
        pytest.param(b"9" * 5000 + b",1,,A,x,0", None, id="endless total"),
    ],
)
def test_fragment_fields(fields, fragment):
    assert [s.fragment for s in parsed(b"!AIVDM,%b*00" % fields)] == [fragment]


@pytest.mark.parametrize(
    ("before", "source"),
    [
        (b"\\s:a*ZZ\\", "a"),
        (b"\\s:a\\", "a"),
        (b"\\s:a*00\\\\s:b*00\\", "b"),
        (b"\\s:a*00\\ ", None),
        (b"\\s:a*00\\\r\n", None),
        (b"s:a*00\\", None),
        (b"\\s:a*00", None),
        (b"\\s:a*00\\" + TWO, None),
    ],
)
def test_a_tag_block_must_touch_its_sentence(before, source):
    assert parsed(before + ONE)[-1].tag.source == source


@pytest.mark.parametrize(
    ("before", "tag"),
    [
        (b"\\s:a*00\\\\c:7*00\\\\g:1-2-3,n:1*00\\", Tag("a", 7, True, "3")),
        (b"UdPbC\0\\s:a\\\\n:1\\", Tag("a")),
        (b"\\s:a*00\\ \\c:7*00\\", Tag(timestamp=7)),
        (b"\\s:a*00\\\r\n\\c:7*00\\", Tag(timestamp=7)),
        (b"\\s:a*00\\" + TWO + b"\\\\c:7*00\\", Tag(timestamp=7)),
        (b"\\s:a\\" + b"\\n:1\\" * 7, Tag("a")),
        (b"\\s:a\\" + b"\\n:1\\" * 8, Tag()),
    ],
)
def test_blocks_in_a_row_are_read_as_one(before, tag):
    assert parsed(before + ONE)[-1].tag == tag


def test_the_span_of_blocks_in_a_row_covers_them_all():
    payload = b"UdPbC\0\\s:a*00\\\\n:1*00\\" + ONE
    assert payload[slice(*parsed(payload)[0].tag_span)] == b"s:a*00\\\\n:1*00"


def test_a_block_after_the_iec_61162_450_header_opens_its_frame():
    assert leading_tag_source(b"UdPbC\0\\s:a*00\\") == "a"


def test_spans_point_into_the_frame():
    payload = b"\xff\\s:a*00\\" + ONE + b"\r\n"
    [sentence] = parsed(payload)
    assert sentence.frame.payload is payload
    assert payload[slice(*sentence.span)] == ONE
    assert payload[slice(*sentence.tag_span)] == b"s:a*00"


@pytest.mark.parametrize(
    ("block", "tag"),
    [
        ("s:a,c:007,g:1-2-042*00", Tag("a", 7, True, "042")),
        ("s:a,s:b:c,c:1,c:2", Tag("b:c", 2)),
        ("s:,n:1,c", Tag("")),
        ("s", Tag()),
        ("c:1*00,s:a", Tag(timestamp=1)),
        ("c:1,c:x", Tag()),
        *((f"c:{text}", Tag()) for text in ("", "-1", "1.5", " 1", "١", "²", "1" * 21)),
        ("c:" + "9" * 20, Tag(timestamp=10**20 - 1)),
        ("g:1-2-" + "9" * 20, Tag(grouped=True, group_id="9" * 20)),
        *((f"g:1-2-{rest}", Tag(grouped=True)) for rest in ("", "x", "3-4", "١", "1" * 21)),
        *((f"g:{text}", Tag()) for text in ("1-2", "x-2-3", "1-x-3", "-2-3")),
    ],
)
def test_tag_fields(block, tag):
    assert parse_tag(block.encode()) == tag


@pytest.mark.parametrize(
    ("payload", "source"),
    [(b"\\s:a,s:b*00\\", "a"), (b"\\c:1\\\\s:a\\", None), (b"x\\s:a\\", None), (b"\\s:a", None)],
)
def test_the_opening_source_is_the_first_of_the_first_block(payload, source):
    assert leading_tag_source(payload) == source


@given(st.binary(), st.binary())
def test_a_sentence_survives_any_bytes_around_it(before, after):
    assert ONE in found(before + ONE + after)


def test_a_frame_passes_as_itself_and_cannot_change():
    frame = IngressFrame(ONE, "udp:a", "peer", "192.0.2.1")
    assert as_frame(frame) is frame
    with pytest.raises(AttributeError):
        frame.payload = b""


def test_an_event_becomes_a_frame():
    class Text(str):
        pass

    frame = as_frame(IngressEvent(Text("ø"), "udp:a", "peer", "192.0.2.1", "roof"))
    assert type(frame) is IngressFrame
    assert frame == ("ø".encode(), "udp:a", "peer", "192.0.2.1", "roof")


def test_text_that_cannot_be_encoded_does_not_turn_into_a_sentence():
    line = ONE.decode().replace("one", "o\udcffe") + TWO.decode()
    assert found(as_frame(IngressEvent(line, "udp:a", "peer", "192.0.2.1")).payload) == [TWO]


@pytest.mark.parametrize(
    "item", [None, ONE, "text", (ONE, "a", "b", "c", None), IngressEvent(ONE, "a", "b", "c")]
)
def test_anything_else_is_no_frame(item):
    assert as_frame(item) is None
