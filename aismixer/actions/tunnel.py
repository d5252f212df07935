"""The Pi image's WireGuard tunnel, as the set-up page reads and changes it."""

from aismixer.actions.protocol import Problem, Rejected, TunnelState
from aismixer.appliance import system_files, wireguard
from aismixer.appliance.host import TUNNEL_UNIT, Host
from aismixer.appliance.store import Store
from aismixer.appliance.tunnel import last_handshake
from aismixer.clock import Clock
from aismixer.config.faults import ConfigError


class ImageTunnel:
    """Stores the tunnel's config. aismixer-tunnel.service then brings the tunnel up."""

    def __init__(self, store: Store, host: Host, clock: Clock) -> None:
        self._store, self._host, self._clock = store, host, clock

    def state(self) -> TunnelState | None:
        if (tunnel := wireguard.load(self._store.current)) is None:
            return None
        heard = last_handshake(self._host)
        return TunnelState(tunnel.in_words(), heard and max(0.0, self._clock.time() - heard))

    def change(self, text: str) -> None:
        try:
            tunnel = wireguard.read(text.encode(errors="replace"), "text")
        except ConfigError as error:
            raise Rejected([Problem(*f.place, f.message) for f in error.faults]) from None
        stored = tunnel.as_text() if tunnel else ""
        system_files.write(self._store.current, {wireguard.STORED_AS: stored})
        self._host.restart(TUNNEL_UNIT)
