"""What a hub makes of each code, and what it keeps."""

import pytest

from aismixer.config.faults import ConfigError
from aismixer.joining import invitations
from aismixer.joining.hub import WRONG_A_MINUTE, WrongCodes
from aismixer.joining.invitations import DEFAULT_LIFE, KEPT_FOR, CannotInvite, Invitations
from aismixer.joining.wire import JoinRequest, Refusal
from aismixer.system import authorized_keys, owned_files
from tests.support.uplink import point_of

NOW = 1_800_000_000


@pytest.fixture
def stations(write):
    return write("# Our stations.\nauthorized_clients:\n", "authorized_keys.yaml")


@pytest.fixture
def hub(stations):
    return Invitations(stations)


def invite(hub, name="pier_4", now=NOW, key="pier_4"):
    code = hub.invite(name, ("hub.example.net", 19999), point_of("hub"), now)
    return JoinRequest(code.secret, point_of(key))


def test_a_code_authorises_one_key_and_only_its_hash_is_kept(hub, stations):
    request = invite(hub)
    assert [each.name for each in hub.open_ones(NOW)] == ["pier_4"]
    assert request.secret.hex() not in hub.path.read_text()
    assert hub.path.stat().st_mode & 0o777 == 0o640

    assert hub.claim(request, NOW) == "pier_4"
    assert authorized_keys.read(stations) == {"pier_4": request.key}
    assert stations.read_text().startswith("# Our stations.\n")
    assert hub.open_ones(NOW) == []
    assert hub.claim(request._replace(key=point_of("other")), NOW) is Refusal.USED
    assert hub.claim(request, NOW + 2 * DEFAULT_LIFE) == "pier_4"


def test_each_kind_of_bad_code_has_its_own_refusal(hub, stations):
    expired, cancelled, replaced = invite(hub, "a"), invite(hub, "b"), invite(hub, "c")
    taken = invite(hub, "c")
    authorized_keys.add(stations, "c", point_of("other"))
    assert hub.cancel("b", NOW) and not hub.cancel("b", NOW)

    assert hub.claim(expired, NOW + DEFAULT_LIFE) is Refusal.EXPIRED
    assert hub.claim(cancelled, NOW) is hub.claim(replaced, NOW) is Refusal.UNKNOWN
    assert hub.claim(taken, NOW) is Refusal.NAME_TAKEN
    assert list(authorized_keys.read(stations)) == ["c"]
    with pytest.raises(CannotInvite, match="already authorised"):
        invite(hub, "c")


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_station_that_was_shut_out_cannot_come_back_by_its_code(hub, stations, by_hand):
    request = invite(hub)
    hub.claim(request, NOW)
    if by_hand:
        stations.write_text("")
    else:
        assert hub.revoke("pier_4")
    assert hub.claim(request, NOW) is Refusal.USED
    assert authorized_keys.read(stations) == {}
    assert hub.claim(invite(hub), NOW) == "pier_4"


@pytest.mark.parametrize("writes", [0, 1, 2])
def test_a_claim_that_is_cut_at_any_write_can_be_made_again(hub, stations, writes, monkeypatch):
    request, rewrite, done = invite(hub), owned_files.rewrite, []

    def rewrite_until_cut(*arguments):
        if len(done) == writes:
            raise OSError("the power has failed")
        done.append(rewrite(*arguments))

    with monkeypatch.context() as patch, pytest.raises(OSError, match="power"):
        patch.setattr(owned_files, "rewrite", rewrite_until_cut)
        hub.claim(request, NOW)
    assert hub.claim(request, NOW) == "pier_4"
    assert authorized_keys.read(stations) == {"pier_4": request.key}


def test_the_file_is_bounded(hub, monkeypatch):
    monkeypatch.setattr(invitations, "MAX_INVITATIONS", 2)
    old = invite(hub, "old", NOW - DEFAULT_LIFE - KEPT_FOR)
    invite(hub, "a")
    assert hub.judge(old, NOW) is Refusal.UNKNOWN
    invite(hub, "b")
    with pytest.raises(CannotInvite, match="2 invitations are open"):
        invite(hub, "c")
    invite(hub, "c", NOW + DEFAULT_LIFE)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "damaged"),
        ('{"version": 1, "invitations": [{"name": 1}]}', "damaged"),
        ('{"version": 2}', "later version"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_left_alone(hub, stations, text, words):
    hub.path.write_text(text)
    with pytest.raises(ConfigError, match=f"invitations.json: it is .*{words}"):
        invite(hub)
    assert hub.path.read_text() == text

    authorized_keys.add(stations, "pier_4", point_of("pier_4"))
    assert hub.revoke("pier_4") and authorized_keys.read(stations) == {}


def test_wrong_codes_hold_back_only_their_own_address_and_only_for_a_minute():
    wrong = WrongCodes()
    for _ in range(WRONG_A_MINUTE):
        assert wrong.may_try("192.0.2.1", 100)
        wrong.note("192.0.2.1")
    assert not wrong.may_try("192.0.2.1", 159) and wrong.may_try("192.0.2.2", 159)
    assert wrong.may_try("192.0.2.1", 160)
