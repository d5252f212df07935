"""Plain UDP that is sent to a multicast group."""

import socket

from aismixer.config.inputs import UdpInputSettings
from aismixer.health import reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.ingress.input import InputContext
from aismixer.ingress.udp_input import UdpInput
from aismixer.net.multicast import Membership, links_for
from aismixer.net.sockets import BindError, bind, describe, interface_of


class MulticastInput(UdpInput):
    """A UDP input that stays in its group. It looks at the machine's links once a second."""

    def __init__(
        self, settings: UdpInputSettings, context: InputContext, listener: socket.socket
    ) -> None:
        super().__init__(settings, context, listener)
        self._port = settings.listener
        self._membership = Membership(listener, self._port.ip)
        self._problem: Reason | None = None
        self._is_closing = False

    async def run(self) -> None:
        self._stay_in_group()
        await super().run()

    def tick(self, now: float) -> None:
        super().tick(now)
        if not self._is_closing:
            self._stay_in_group()

    def assess(self, now: float) -> Condition:
        return Condition(State.DOWN, self._problem) if self._problem else super().assess(now)

    def why_quiet(self) -> Reason:
        names = ", ".join(link.name for link in self._membership.links)
        return reasons.nothing_heard_in_group(names) if names else super().why_quiet()

    def stop_arrivals(self) -> None:
        self._is_closing = True
        self._membership.leave()

    def close(self) -> None:
        self._membership.close()
        super().close()

    def _stay_in_group(self) -> None:
        try:
            links = links_for(self._port.interface)
            if self._port.interface and interface_of(self.listener) != links[0].number:
                self._reopen()
            self._membership.follow(links)
            self._problem = None
        except BindError as error:
            self._problem = error.reason
        except OSError as error:
            self._membership.leave()
            self._problem = reasons.cannot_join(
                self._port.ip, self._port.interface, describe(error)
            )

    def _reopen(self) -> None:
        """Only root may move a socket to another interface, so a new adapter needs a new one."""
        self.replace_listener(bind(self._port))
        self._membership.close()
        self._membership = Membership(self.listener, self._port.ip)
