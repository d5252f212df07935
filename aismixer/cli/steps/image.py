"""The steps of the units that only the Pi image has."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

from aismixer.cli.common import CommandError
from aismixer.system.clock import SYSTEM_CLOCK, SYSTEM_SLEEP
from aismixer.system.logs import start_logging


@contextmanager
def _logging_failure(to: str) -> Iterator[None]:
    start_logging(SYSTEM_CLOCK)
    try:
        yield
    except OSError as error:
        raise CommandError(f"cannot {to}: {error}") from None


def join(args: argparse.Namespace) -> None:
    """On the image: join a hub with the card's code, once the hub can be reached."""
    from aismixer.actions.card_join import join_from_card
    from aismixer.actions.local import LocalActions
    from aismixer.appliance import folder, host, store

    with _logging_failure("use the join code"):
        actions = LocalActions(args.config, SYSTEM_CLOCK)
        join_from_card(actions, folder.SOURCE, store.STORE, host.Host(), SYSTEM_SLEEP)


def network_trial(_: argparse.Namespace) -> None:
    """On the image: apply the page's network settings, and undo them unless they are confirmed."""
    from aismixer.appliance import host, store, trial

    with _logging_failure("change the network, and will try again"):
        trial.supervise(store.STORE, host.Host(), SYSTEM_CLOCK, SYSTEM_SLEEP)


def tunnel(_: argparse.Namespace) -> None:
    """On the image: keep the WireGuard tunnel up."""
    from aismixer.appliance import host, store, wireguard
    from aismixer.appliance.tunnel import bring_up, keep_up

    with _logging_failure("keep the tunnel up, and will try again"):
        if wanted := wireguard.load(store.STORE.current):
            bring_up(wanted, host.Host())
            keep_up(wanted, host.Host(), SYSTEM_CLOCK, SYSTEM_SLEEP)


def prove(_: argparse.Namespace) -> None:
    """On the image: keep a slot that is on trial if its mixer works, or else go back."""
    from aismixer.updates import proof, slots

    with _logging_failure("decide whether to keep this slot"):
        proof.prove(slots.of_this_machine(SYSTEM_CLOCK), SYSTEM_SLEEP)


def survey(_: argparse.Namespace) -> None:
    """On the image: tell health and report.txt what has become of the last update."""
    from aismixer.updates import slots
    from aismixer.updates.survey import review_last_update

    with _logging_failure("find out about the last update"):
        review_last_update(slots.of_this_machine(SYSTEM_CLOCK))


def update(args: argparse.Namespace) -> None:
    """On the image: take an update from the card, the page or the URL, or go back, and reboot."""
    from aismixer.updates import installer, rauc, slots, sources

    if args.instance not in sources.BY_INSTANCE:
        raise CommandError(f"the instance must be one of: {', '.join(sources.BY_INSTANCE)}")
    with _logging_failure("update"):
        updater = installer.Installer(slots.of_this_machine(SYSTEM_CLOCK), rauc.Rauc())
        sources.update_from(args.instance, updater)
