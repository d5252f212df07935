import json

import pytest

from aismixer.core import json_form
from aismixer.core.encoder import Form, encode
from aismixer.demo.messages import position_report, static_report
from aismixer.nmea.sentence import as_vdo
from tests.support.ais import sentence
from tests.support.messages import message

JSON = Form(tagged=False, is_json=True)
(POSITION,) = position_report(211000001, 54.5, -10.25, 12.3, 90, 7).sentences("B", 0)


def as_object(sent, form=JSON):
    (line,) = encode(sent, form)
    assert line.endswith(b"}\n") and line.count(b"\n") == 1 and line.isascii()
    return json.loads(line)


def test_the_decoded_fields_are_followed_by_ours():
    found = as_object(message(POSITION, timestamp=1_700_000_000, source='udp:Варна"\n'))
    assert [found[key] for key in ("class", "type", "mmsi", "lat", "lon", "speed")] == [
        *("AIS", 1, 211000001),
        *(54.5, -10.25, 12.3),
    ]
    assert dict(list(found.items())[-4:]) == {
        "time": "2023-11-14T22:13:20Z",
        "source": 'udp:Варна"\n',
        "channel": "B",
        "nmea": [POSITION.decode().rstrip()],
    }


def test_a_multipart_message_is_one_object():
    found = as_object(message(*static_report(211000001, "Petrel", "Kiel", 5).sentences("A", 1)))
    assert (found["shipname"], found["destination"], len(found["nmea"])) == ("PETREL", "KIEL", 2)


@pytest.mark.parametrize(
    "fields", ["1,1,,,,0", "1,1,,A,~~~,x", "1,1,,A,1,9", "1,1,,A,w" + "0" * 99 + ","]
)
def test_whatever_the_scanner_admits_gives_an_object(fields):
    assert as_object(message(sentence(fields)))["class"] == "AIS"


def test_a_tag_that_is_no_time_gives_way_to_the_time_of_hearing():
    assert as_object(message(POSITION, timestamp=10**19))["time"] == "2027-01-15T08:00:00Z"


def test_a_message_is_decoded_once_however_many_forms_it_takes(monkeypatch):
    calls, decode = [], json_form.decode
    monkeypatch.setattr(json_form, "decode", lambda *args: calls.append(args) or decode(*args))
    own = message(as_vdo(POSITION.decode().rstrip()).encode())
    encode(own)
    assert calls == []
    kept, rewritten = as_object(own), as_object(own, JSON._replace(own_ship_as_vdm=True))
    assert (kept["nmea"][0][3:6], rewritten["nmea"][0][3:6], len(calls)) == ("VDO", "VDM", 1)
