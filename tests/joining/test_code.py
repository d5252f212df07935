"""A join code survives the ways in which people pass it on, and a slip is always noticed."""

import random

import pytest

from aismixer.joining.code import BadCode, JoinCode, pin_of
from aismixer.joining.wire import JoinRequest, Refusal, answer_line, parse_answer
from tests.support.uplink import point_of

CODE = JoinCode("hub.example.net", 19999, pin_of(b"key"), bytes(range(12)))
TEXT = CODE.as_text()


def test_the_form_of_a_code_never_changes():
    assert TEXT == (
        "AIS1-AAAQEA-YEAUDA-OCAJBI-FSY4HB-FN5AMR-XZEJ47-IJ6HWO-"
        "HHGTQ7-NB2WEL-TFPBQW-24DMMU-XG4ZLU-5M7GR5-A"
    )
    assert JoinCode.parse(TEXT) == CODE


@pytest.mark.parametrize("host", ["a", "192.0.2.1", "2001:db8::1", ".".join(["a" * 60] * 4)])
def test_any_host_fits(host):
    code = CODE._replace(host=host, port=65535)
    assert JoinCode.parse(code.as_text()) == code


@pytest.mark.parametrize(
    "passed_on",
    [
        TEXT.lower(),
        TEXT.replace("-", ""),
        TEXT.replace("-", " "),
        TEXT.replace("-", "\u2013"),
        TEXT.replace("-", "-\r\n> "),
        f'\ufeff  "{TEXT}".\n',
        "AIS1" + TEXT[4:].replace("O", "0").replace("I", "1").replace("B", "8"),
    ],
)
def test_it_may_be_retyped_or_wrapped(passed_on):
    assert JoinCode.parse(passed_on) == CODE


def test_no_slip_gives_another_code():
    places = [at for at, letter in enumerate(TEXT) if at > 4 and letter != "-"]
    slips = [TEXT[:at] + TEXT[at + 1 :] for at in places] + [TEXT[:at] for at in places]
    # The last letter has bits to spare, so two of them may mean the same.
    slips += [TEXT[:at] + ("A" if TEXT[at] != "A" else "C") + TEXT[at + 1 :] for at in places[:-1]]
    for slip in slips:
        with pytest.raises(BadCode, match="mistyped"):
            JoinCode.parse(slip)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("", "not a join code"),
        ("AkCJSQlAFXeoZudK3R+N0Yha+inb312PTyhlVQzh9q4U", "not a join code"),
        ("AIS2-AAAA", "later version"),
        ("AIS1" + "A" * 100_000, "mistyped"),
        (CODE._replace(host="a b; reboot").as_text(), "does not name a hub"),
    ],
)
def test_what_is_no_code_is_named(typed, words):
    with pytest.raises(BadCode, match=words):
        JoinCode.parse(typed)


def test_a_code_does_not_show_its_secret():
    assert repr(CODE) == "JoinCode('hub.example.net', 19999)"


def test_requests_and_answers_come_back_as_they_went():
    request = JoinRequest(CODE.secret, point_of("pier_4"))
    assert JoinRequest.parse(request.as_line()) == request
    for outcome in ("pier_4", "used", "Пирс 4", *Refusal):
        answer = parse_answer(answer_line(outcome))
        assert (answer, type(answer)) == (outcome, type(outcome))


def test_a_damaged_line_is_only_ever_a_value_error():
    chance, line = random.Random(1), JoinRequest(CODE.secret, point_of("pier_4")).as_line()
    damaged = [b"", b"[" * 1000, b"null", b'{"version":1,"secret":[],"key":{}}', b"\xff"]
    damaged += [line[:at] + line[at + chance.randrange(2, 9) :] for at in range(12, len(line) - 3)]
    for each in damaged:
        with pytest.raises(ValueError):
            JoinRequest.parse(each)
    for each in (b"", b'{"name": "a\\nb"}', b'{"name": 4}', b'{"refused": "why"}'):
        with pytest.raises(ValueError):
            parse_answer(each)
