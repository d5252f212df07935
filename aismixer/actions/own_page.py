"""What a change would do to the set-up page itself, which may be the only way in to a machine."""

from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from aismixer.config import service_account
from aismixer.config.admin import AdminSettings, read_admin_alone
from aismixer.config.document import read_file
from aismixer.config.faults import ConfigError, Fault
from aismixer.config.interfaces import is_local
from aismixer.config.mixer import Config
from aismixer.net.sockets import BindError, bind

_LOWEST_PORT = 1024


def check_own_page(config: Path, new: Config) -> Iterator[Fault]:
    """Yield a warning if the new config turns the page off or moves it.

    Raises ConfigError if the installed page could not start again on the new settings.
    """
    old = None
    with suppress(ConfigError):
        old = read_admin_alone(read_file(config), config)
    if old and not new.admin:
        message = "with no admin section, the set-up page is turned off"
        yield Fault(new.place(), f"{message}; only an edit of the file turns it on again")
    elif old and new.admin and new.admin != old:
        if service_account(config):
            _refuse_if_unreachable(old, new.admin)
        message = f"the set-up page must restart, and then listens on {new.admin.address}"
        yield Fault(new.place("admin"), f"{message}; sign in again there")


def _refuse_if_unreachable(old: AdminSettings, new: AdminSettings) -> None:
    if not ip_address(new.listen_ip).is_unspecified and not is_local(new.listen_ip):
        message = f"this machine does not have the address {new.listen_ip}; use 0.0.0.0"
        raise ConfigError(Fault(new.place("listen_ip"), message))
    if new.listen_port == old.listen_port:
        return
    if new.listen_port < _LOWEST_PORT:
        message = f"the set-up page may not use a port below {_LOWEST_PORT}; use one such as 8443"
        raise ConfigError(Fault(new.place("listen_port"), message))
    try:
        bind(new.listener).close()
    except BindError:
        message = f"the set-up page cannot listen on {new.address}; use another port"
        raise ConfigError(Fault(new.place("listen_port"), message)) from None
