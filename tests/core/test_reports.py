import json

import pytest

from aismixer.core.nmea import with_checksum
from aismixer.core.reports import Report, as_status, parse_sentence, parse_status


def test_a_report_is_one_sentence_whatever_it_says():
    line = Report("roof", "down", "a,b*\r\n!AIVDM").as_sentence()
    assert line == f"${with_checksum('PAMXS,roof,down,a;b????AIVDM')}\r\n".encode()
    assert parse_sentence(line) == ("roof", "down", "a;b????AIVDM")
    assert parse_sentence(line.replace(b"roof", b"mast")) is None


@pytest.mark.parametrize("reason", ["", "x" * 500, "ж" * 100], ids=["none", "long", "cyrillic"])
def test_a_status_fits_a_packet_and_leads_with_what_is_down(reason):
    reports = [Report("n" * 99, "quiet", reason)] * 20 + [Report("roof", "down", reason)]
    status = as_status(reports)
    assert status[0]["name"] == "roof" and len(status) <= 6 and len(json.dumps(status)) <= 1000


def test_an_input_that_is_starting_is_not_reported():
    assert as_status([Report("roof", "starting", "")]) == []


def test_only_what_is_well_formed_is_taken_from_a_status():
    status = [3, {"name": 1}, {"name": "a\ud800", "state": "down", "more": 1}]
    assert parse_status(status) == [("a\\ud800", "down", "")]
    assert parse_status({"name": "a"}) == []
