from aismixer.health.condition import InputStatus
from aismixer.nmea.sentence import with_checksum
from aismixer.nmea.status_sentence import encode_status, parse_status


def test_a_report_is_one_sentence_whatever_it_says():
    line = encode_status(InputStatus("roof", "down", "a,b*\r\n!AIVDM"))
    assert line == f"${with_checksum('PAMXS,roof,down,a;b????AIVDM')}\r\n".encode()
    assert parse_status(line) == ("roof", "down", "a;b????AIVDM")
    assert parse_status(line.replace(b"roof", b"mast")) is None
