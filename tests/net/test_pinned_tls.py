"""The contexts by which a hub and its stations prove their keys."""

import ssl
from contextlib import suppress

import pytest

from aismixer.net.pinned_tls import HubTls, station_context
from aismixer.udpsec import keys
from tests.support.uplink import key_of, point_of


def pem_of(name):
    return keys.private_pem(key_of(name))


def hub_that_knows(*names):
    hub = HubTls()
    hub.update(pem_of("hub"), map(point_of, names))
    return hub


def shake_hands(hub, name):
    """The hub's end of a connection from this station."""
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    station = station_context(pem_of(name)).wrap_bio(down, up)
    server = hub.context.wrap_bio(up, down, server_side=True)
    for end in (station, server, station):
        with suppress(ssl.SSLWantReadError):
            end.do_handshake()
    server.do_handshake()
    return server


def test_only_an_authorised_key_gets_through_the_handshake():
    hub = hub_that_knows("pier_4", "hub")
    assert shake_hands(hub, "pier_4").version() == shake_hands(hub, "hub").version() == "TLSv1.3"
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(hub, "other")


def test_stations_that_are_authorised_one_by_one_share_one_context():
    hub, names = hub_that_knows(), ["pier_4", "pier_5", "pier_6"]
    context = hub.context
    for count, name in enumerate(names, 1):
        with pytest.raises(ssl.SSLCertVerificationError):
            shake_hands(hub, name)
        hub.update(pem_of("hub"), map(point_of, names[:count]))
        assert shake_hands(hub, name).context is context


def test_revoked_keys_do_not_pile_up():
    hub = hub_that_knows()
    for number in range(10):
        hub.update(pem_of("hub"), [point_of(f"station{number}")])
        assert hub.context.cert_store_stats()["x509"] <= 2
        shake_hands(hub, f"station{number}")
