import json

import pytest

from aismixer.health.condition import InputStatus
from aismixer.health.ping_status import encode_ping_status, parse_ping_status


@pytest.mark.parametrize("reason", ["", "x" * 500, "ж" * 100], ids=["none", "long", "cyrillic"])
def test_a_status_fits_a_packet_and_leads_with_what_is_down(reason):
    reports = [InputStatus("n" * 99, "quiet", reason)] * 20 + [InputStatus("roof", "down", reason)]
    status = encode_ping_status(reports)
    assert status[0]["name"] == "roof" and len(status) <= 6 and len(json.dumps(status)) <= 1000


def test_an_input_that_is_starting_is_not_reported():
    assert encode_ping_status([InputStatus("roof", "starting", "")]) == []


def test_a_loss_is_reported_first_and_only_where_there_is_one():
    well, losing = InputStatus("a", "receiving", ""), InputStatus("b", "receiving", "", "damaged")
    status = encode_ping_status([well, losing])
    assert parse_ping_status(status) == [losing, well] and "loss" not in status[1]


def test_only_what_is_well_formed_is_taken_from_a_status():
    status = [3, {"name": 1}, {"name": "a\ud800", "state": "down", "more": 1}]
    assert parse_ping_status(status) == [InputStatus("a\\ud800", "down", "")]
    assert parse_ping_status({"name": "a"}) == []
