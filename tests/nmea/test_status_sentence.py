from aismixer.health.condition import InputStatus
from aismixer.nmea.sentence import with_checksum
from aismixer.nmea.status_sentence import encode_status, parse_status


def test_a_report_is_one_sentence_whatever_it_says():
    line = encode_status(InputStatus("roof", "down", "a,b*\r\n!AIVDM"))
    assert line == f"${with_checksum('PAMXS,roof,down,a;b????AIVDM')}\r\n".encode()
    assert parse_status(line) == ("roof", "down", "a;b????AIVDM", "")
    assert parse_status(line.replace(b"roof", b"mast")) is None


def test_a_loss_follows_in_a_second_sentence_and_leaves_the_first_as_it_was():
    status = InputStatus("roof", "receiving", "38400 baud")
    lines = encode_status(status._replace(loss="lost 7"))
    assert lines == encode_status(status) + f"${with_checksum('PAMXL,lost 7')}\r\n".encode()
    assert parse_status(lines) == status._replace(loss="lost 7")
