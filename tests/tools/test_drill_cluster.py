"""The audit of a cluster must find each kind of harm, or the drill would pass whatever happened."""

from itertools import islice

import pytest

from tools.drill.cluster.audit import EVERY_HUB, ClusterAudit, Findings, Sent
from tools.drill.cluster.faults import CLUSTER_FAULTS
from tools.load.captures import made_up

(HEAD, TAIL), (SINGLE,), (UNSENT,) = islice(made_up(), 3)
COMMON, PIERS = Sent(EVERY_HUB, 100.0), Sent("pier", 101.0)
CLEAN = Findings(lost=[], repeated=[], corrupted=0)


@pytest.fixture
def audit():
    return ClusterAudit({(HEAD, TAIL): COMMON, (SINGLE,): PIERS})


@pytest.mark.parametrize(
    ("hubs", "lines", "harm"),
    [
        ("aaa", [HEAD, TAIL, SINGLE], {}),
        ("aba", [HEAD, SINGLE, TAIL], {}),
        ("aa", [HEAD, TAIL], {"lost": [PIERS]}),
        ("aaabc", [HEAD, TAIL, SINGLE, SINGLE, SINGLE], {"repeated": [PIERS, PIERS]}),
        ("aaaa", [HEAD, TAIL, SINGLE, UNSENT], {"corrupted": 1}),
        ("aa", [SINGLE, HEAD], {"lost": [COMMON], "corrupted": 1}),
        ("aba", [HEAD, TAIL, SINGLE], {"lost": [COMMON], "corrupted": 2}),
        ("aaa", [HEAD, SINGLE, TAIL], {"lost": [COMMON], "corrupted": 2}),
    ],
)
def test_what_each_hub_delivered_is_compared_with_what_was_sent(audit, hubs, lines, harm):
    for hub, line in zip(hubs, lines, strict=True):
        audit.note_line(hub, line, 102.0)
    assert audit.live() == CLEAN._replace(**harm)


def test_only_a_fresh_message_by_another_hub_shows_that_a_station_has_moved(audit):
    for hub, line in (("b", HEAD), ("b", TAIL), ("a", SINGLE)):
        audit.note_line(hub, line, 102.0)
    assert audit.first_delivery("pier", since=99.0, not_by="a") is None
    audit.note_line("b", SINGLE, 103.0)
    assert audit.first_delivery("pier", since=99.0, not_by="a").time == 103.0
    assert audit.first_delivery("pier", since=101.5, not_by="a") is None


def test_a_delay_ends_with_the_first_copy(audit):
    audit.note_line("a", SINGLE, 101.5)
    audit.note_line("b", SINGLE, 110.0)
    assert (audit.longest_delay("pier"), audit.longest_delay(EVERY_HUB)) == (0.5, 0.0)


def test_a_fault_names_the_program_that_it_lacks(monkeypatch, tmp_path):
    pytest.importorskip("redis")
    monkeypatch.setenv("PATH", str(tmp_path))
    plain, balanced = CLUSTER_FAULTS["cluster-hub-killed"], CLUSTER_FAULTS["balanced-hub-killed"]
    assert plain.what_is_lacking() == "redis-server or valkey-server"
    (tmp_path / "valkey-server").touch(0o755)
    assert (plain.what_is_lacking(), balanced.what_is_lacking()) == (None, "haproxy")
