from unittest.mock import Mock

import pytest

from aismixer.egress import Forwarder

LINE = b" any \xff bytes\n"


@pytest.fixture
def senders():
    return Mock()


@pytest.fixture
def forwarder(senders):
    entries = [("udp:a", senders.a), (None, senders.unnamed), ("udp:c", senders.c)]
    forwarder = Forwarder(entries)
    entries.clear()
    return forwarder


def served(senders):
    assert all(call.args[0] is LINE for call in senders.mock_calls)
    return [name.removesuffix(".send") for name, _, _ in senders.mock_calls]


def test_ids_are_positions_and_unnamed_destinations_have_them_too(forwarder, senders):
    assert (forwarder.all_target_ids, Forwarder().all_target_ids) == ((0, 1, 2), ())
    forwarder.send(LINE)
    assert served(senders) == ["a", "unnamed", "c"]


@pytest.mark.parametrize(("ids", "names"), [((2, 0), ["c", "a"]), ((1,), ["unnamed"]), ((), [])])
def test_the_same_bytes_go_to_each_id_in_order(forwarder, senders, ids, names):
    forwarder.send_to_ids(ids, LINE)
    assert served(senders) == names


def test_names_are_served_in_order_and_once(forwarder, senders):
    forwarder.send_to(["udp:c", "udp:a", "udp:c"], LINE)
    assert served(senders) == ["c", "a"]


@pytest.mark.parametrize("name", ["udp:b", None])
def test_an_unknown_name_sends_nothing(forwarder, senders, name):
    with pytest.raises(KeyError):
        forwarder.send_to(["udp:a", name], LINE)
    assert served(senders) == []


def test_a_bug_in_a_destination_stops_the_dispatch(forwarder, senders):
    senders.unnamed.send.side_effect = RuntimeError
    with pytest.raises(RuntimeError):
        forwarder.send(LINE)
    assert served(senders) == ["a", "unnamed"]
