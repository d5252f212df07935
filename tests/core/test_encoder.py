import pytest

from aismixer.core.encoder import Form, encode
from tests.core.support import (
    ONE,
    OWN,
    PAIR,
    SECOND,
    WRONG,
    EngineDriver,
    ProcessorDriver,
)
from tests.support.ais import sentence

AS_VDM = Form(own_ship_as_vdm=True)


def test_each_form_has_its_fragments_back_to_back():
    [message] = EngineDriver().messages(*PAIR)
    assert encode(message, Form(tagged=False)) == tuple(text + b"\r\n" for text in PAIR)
    lines = tuple(line for line, _ in ProcessorDriver().give(*PAIR))
    assert encode(message) == encode(message, AS_VDM) == lines


@pytest.mark.parametrize(("payloads", "distinct"), [([ONE], 2), (PAIR, 2), ([OWN], 4)])
def test_lines_are_made_on_request_and_once_for_each_distinct_form(payloads, distinct):
    [message] = EngineDriver().messages(*payloads)
    assert not message.encoded
    forms = [Form(has_tags, as_vdm) for has_tags in (True, False) for as_vdm in (True, False)]
    made = [encode(message, form) for form in forms * 2]
    assert len(set(map(id, made))) == len(set(made)) == distinct


def rewritten(*payloads):
    [message] = EngineDriver().messages(*payloads)
    return [line[line.index(b"!") : -2] for line in encode(message, AS_VDM)]


def test_rewriting_own_ship_leaves_a_vdm_fragment_alone():
    assert rewritten(sentence("2,1,1,A,one,0", "AIVDO"), SECOND) == [*PAIR]


def test_rewriting_own_ship_does_not_correct_a_wrong_checksum():
    assert rewritten(OWN.replace(b"two", b"bad")) == [WRONG]
