from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aismixer.routing import RouteDefinition as Route
from aismixer.routing import RoutingError, RoutingTable
from aismixer.routing import ZoneDefinition as Zone

TARGETS = {"udp:x": 0, "udp:y": 2, "tcp:z": 3}
SOURCES = ["udp:a", "udp:b", "udp:new", "udpsec:a", "udpsec:new", "tcp:new", "other:new"]
BASE = {
    "a": Zone("include", ("udp:a",)),
    "ab": Zone("include", ("udp:a", "udp:b")),
    "station": Zone("include", ("udpsec:a",)),
    "udp": Zone("include", ("udp:*",)),
    "all": Zone("include", ("*",)),
}


def members(zones, name):
    table = RoutingTable(zones, [Route("r", name, ("udp:x",))], TARGETS)
    return [source for source in SOURCES if table.match_target_ids(source)]


@pytest.mark.parametrize(
    ("operation", "names", "expected"),
    [
        ("include", "udp:a", "udp:a"),
        ("include", "*", " ".join(SOURCES)),
        ("include", "udp:*", "udp:a udp:b udp:new"),
        ("include", "udpsec:* tcp:*", "udpsec:a udpsec:new tcp:new"),
        ("include", "udp:n*", ""),
        ("union", "a station", "udp:a udpsec:a"),
        ("intersection", "udp ab a", "udp:a"),
        ("intersection", "all udp", "udp:a udp:b udp:new"),
        ("difference", "udp a", "udp:b udp:new"),
        ("difference", "all udp station", "udpsec:new tcp:new other:new"),
        *((operation, "", "") for operation in ("include", "union", "intersection", "difference")),
    ],
)
def test_zone_members(operation, names, expected):
    assert members({"z": Zone(operation, tuple(names.split())), **BASE}, "z") == expected.split()


@given(st.data())
def test_nested_zones_mean_what_their_definitions_say(data):
    zones = dict(BASE)
    for name in "pqrs":
        operation = data.draw(st.sampled_from(["union", "intersection", "difference"]))
        others = data.draw(st.lists(st.sampled_from(list(zones)), min_size=1, max_size=3))
        zones[name] = Zone(operation, tuple(others))

    def contains(name, source):
        operation, listed = zones[name]
        if operation == "include":
            return bool({source, "*", source.split(":")[0] + ":*"} & set(listed))
        inside = [contains(other, source) for other in listed]
        if operation == "difference":
            return inside[0] and not any(inside[1:])
        return any(inside) if operation == "union" else all(inside)

    assert members(zones, "s") == [source for source in SOURCES if contains("s", source)]


def test_zones_nest_to_any_depth():
    chain = {str(n): Zone("union", (str(n + 1),)) for n in range(3000)}
    assert members({**chain, "3000": BASE["a"]}, "0") == ["udp:a"]


def test_targets_come_in_order_of_declaration_and_once():
    routes = [Route("r2", "a", ("tcp:z", "udp:x", "tcp:z")), Route("r1", "ab", ("udp:y", "udp:x"))]
    table = RoutingTable(BASE, routes, TARGETS)
    assert [table.match_target_ids(source) for source in SOURCES[:3]] == [(3, 0, 2), (2, 0), ()]
    assert table.zone_names == ("a", "ab", "all", "station", "udp")
    assert table.route_names == ("r2", "r1")
    assert table.target_names == ("tcp:z", "udp:x", "udp:y")
    assert (table.reached_from(), table.reached_from("udp:b")) == ({0, 2, 3}, {0, 2})


def test_a_table_does_not_follow_what_it_was_made_from():
    zones, routes, targets = dict(BASE), [Route("r", "a", ("udp:y",))], dict(TARGETS)
    table = RoutingTable(zones, routes, targets)
    for collection in (zones, routes, targets):
        collection.clear()
    assert table.match_target_ids("udp:a") == (2,)


@pytest.mark.parametrize(
    ("zones", "route", "words", "place", "known"),
    [
        ({"z": ("a", "b")}, ("a", ()), "unknown zone 'b'", ("z", None, "b"), "ab"),
        ({}, ("b", ()), "unknown zone 'b'", (None, 1, "b"), "ab"),
        ({}, ("a", ("udp:q",)), "unknown target 'udp:q'", (None, 1, "udp:q"), "udp:x"),
        ({"z": ("z",)}, ("a", ()), "z -> z", ("z", None, None), None),
        ({"p": "q", "q": "r", "r": "p"}, ("a", ()), "p -> q -> r -> p", ("p", None, None), None),
    ],
)
def test_a_fault_says_what_and_where_even_in_an_unused_zone(zones, route, words, place, known):
    zones = BASE | {name: Zone("union", tuple(others)) for name, others in zones.items()}
    with pytest.raises(RoutingError, match=words) as caught:
        RoutingTable(zones, [Route("good", "a", ()), Route("r", *route)], TARGETS)
    error = caught.value
    assert (error.zone, error.route, error.unknown) == place
    assert known in error.known if known else not error.known


def by_plain_sets(zones, routes, sources):
    """Each source's targets, worked out in the obvious way. A zone may use only earlier ones."""
    resolved = {}
    for name, (operation, listed) in zones.items():
        if operation == "include":
            resolved[name] = {s for s in sources if {s, "*", s.split(":")[0] + ":*"} & set(listed)}
        else:
            first, *rest = [resolved[other] for other in listed] or [set()]
            resolved[name] = getattr(first, operation)(*rest)
    return {
        source: tuple(
            dict.fromkeys(
                TARGETS[target]
                for route in routes
                if source in resolved[route.from_zone]
                for target in route.to
            )
        )
        for source in sources
    }


@pytest.mark.parametrize("seed", range(20))
def test_random_zones_and_routes_match_a_model_made_of_plain_sets(seed):
    random = Random(seed)
    named = [f"{kind}:{number}" for kind in ("udp", "udpsec", "tcp") for number in range(30)]
    zones = {}
    for number in range(30):
        if number < 10:
            wildcards = random.sample(["*", "udp:*", "udpsec:*", "tcp:*"], random.random() < 0.3)
            zone = Zone("include", (*random.choices(named, k=random.randrange(40)), *wildcards))
        else:
            operation = random.choice(["union", "intersection", "difference"])
            zone = Zone(operation, tuple(random.choices(list(zones), k=random.randrange(4))))
        zones[f"z{number}"] = zone
    routes = [
        Route(name, name, tuple(random.choices(list(TARGETS), k=random.randrange(3))))
        for name in random.sample(list(zones), 8)
    ]
    table, sources = RoutingTable(zones, routes, TARGETS), named + SOURCES
    expected = by_plain_sets(zones, routes, sources)
    assert {source: table.match_target_ids(source) for source in sources} == expected
