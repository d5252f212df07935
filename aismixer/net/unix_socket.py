"""Listening on a Unix socket. A stale socket file is replaced, and a live one is left alone."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from aismixer.config.control import UnixControl
from aismixer.net.sockets import BindError, describe, open_socket


@contextmanager
def listening(settings: UnixControl) -> Iterator[socket.socket]:
    path = settings.socket_path
    with open_socket(socket.AF_UNIX, socket.SOCK_STREAM) as listener:
        try:
            _remove_stale_file(settings)
            listener.bind(str(path))
            path.chmod(settings.socket_mode)  # No one can connect before `listen`.
            listener.listen()
            ours = path.stat()
        except OSError as error:
            raise _refusal(settings, f"{describe(error)}; change socket_path") from None
        try:
            yield listener
        finally:
            with suppress(OSError):
                if os.path.samestat(ours, path.stat()):
                    path.unlink()


def _remove_stale_file(settings: UnixControl) -> None:
    path = settings.socket_path
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        return
    if not path.is_socket():
        raise _refusal(settings, "a file that is no socket is there; change socket_path")
    with open_socket(socket.AF_UNIX, socket.SOCK_STREAM) as probe:
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            path.unlink()
            return
        except BlockingIOError:
            pass
    raise _refusal(settings, "another aismixer is using it; stop that, or change socket_path")


def _refusal(settings: UnixControl, why: str) -> BindError:
    place = settings.place("socket_path")
    return BindError(f"{place}: cannot open the control socket {settings.socket_path}: {why}")
