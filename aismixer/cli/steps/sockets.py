"""The steps that a socket unit starts, to do as root what another process may not."""

import argparse
import socket
from collections.abc import Callable

from aismixer.cli.common import CommandError
from aismixer.system.clock import SYSTEM_CLOCK

_ACTIONS_IDLE_TIME, _ENROL_IDLE_TIME = 30.0, 5.0


def actions(args: argparse.Namespace) -> None:
    """Carry out what the set-up page asks for, until it stops asking."""
    from aismixer.actions.remote import answer_one
    from aismixer.actions.this_machine import actions_for

    offered = actions_for(args.config, SYSTEM_CLOCK)
    _answer_socket(lambda client: answer_one(client, offered), _ACTIONS_IDLE_TIME)


def enrol(args: argparse.Namespace) -> None:
    """Authorise the invited stations that the mixer passes on."""
    from aismixer.actions.enrolment import enrol_one

    _answer_socket(lambda client: enrol_one(client, args.config, SYSTEM_CLOCK), _ENROL_IDLE_TIME)


def _answer_socket(answer: Callable[[socket.socket], None], idle_time: float) -> None:
    from aismixer.system.logs import start_logging
    from aismixer.system.units import activation

    if (listener := activation.handed_socket()) is None:
        raise CommandError("only its socket unit can start this step")
    start_logging(SYSTEM_CLOCK)
    with listener:
        activation.serve_until_idle(listener, answer, idle_time)
