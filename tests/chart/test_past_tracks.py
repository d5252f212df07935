from aismixer.chart import past
from aismixer.clock import Instant
from tests.support.harbour import HOME, aid, away, named, ship
from tests.support.messages import message


def tracks_of(timed, span=1000):
    tracks = past.PastTracks(span)
    for time, datagram in timed:
        tracks.add(message(*datagram.split(), heard=Instant(0, time)))
    return tracks


def test_each_vessel_with_a_position_has_its_kind_its_name_and_its_track():
    heard = [named(1, "Skua"), ship(1, HOME), ship(1, (0, 0)), named(2, "Tern"), aid(3, "N", HOME)]
    vessels = tracks_of(enumerate(heard)).vessels()
    assert [(each.mmsi, each.kind, each.name, each.track) for each in vessels] == [
        (1, "ship", "SKUA", [(*HOME, 1)]),
        (3, "aid", "N", [(*HOME, 4)]),
    ]


def test_tracks_are_thinned_to_fit_and_keep_their_ends(monkeypatch):
    monkeypatch.setattr(past, "MAX_POINTS", 50)
    monkeypatch.setattr(past, "MAX_VESSELS", 2)
    tracks = tracks_of((t, ship(n, away(t / 100, 0))) for t in range(400) for n in range(1, 5))
    first, second = (each.track for each in tracks.vessels())
    assert 20 <= len(first) + len(second) <= 50
    assert [(each[0][2], each[-1][2]) for each in (first, second)] == [(0, 399)] * 2
    assert tracks.omitted == 2
