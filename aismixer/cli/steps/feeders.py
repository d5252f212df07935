"""The steps that run a feeder, for a serial receiver or for an RTL-SDR dongle."""

import argparse

from aismixer.cli.common import EXIT_NOT_WANTED
from aismixer.config.sdr import SDR_FEEDER
from aismixer.system.clock import SYSTEM_CLOCK
from aismixer.system.units import feeders, sdr


def feed(args: argparse.Namespace) -> int:
    """Run the feeder of this name, for as long as it has an input of its own."""
    name = feeders.name_of(args.instance)
    why_off = "it has no input, or a mixer or feeder has that port"
    return _serve_feeder(name, feeders.FeederLoader(args.config, name), why_off)


def feed_from_sdr(args: argparse.Namespace) -> int:
    """Run the feeder of an RTL-SDR dongle, for as long as the config wants one."""
    why_off = "the config has no sdr section that asks for it now"
    return _serve_feeder(SDR_FEEDER, sdr.SdrLoader(args.config), why_off)


def _serve_feeder(name: str, loader: feeders.FeederLoader | sdr.SdrLoader, why_off: str) -> int:
    from aismixer.runtime.feeder import Feeder
    from aismixer.runtime.process import serve
    from aismixer.system.logs import start_logging
    from aismixer.system.notify import Notifier

    first = loader.load()
    if loader.is_wanted:
        start_logging(SYSTEM_CLOCK)
        serve(lambda: Feeder(name, first, SYSTEM_CLOCK, loader.load))
    else:
        print(f"feeder {name} stays off: {why_off}")
        Notifier().send("READY=1")  # Or else systemd takes the exit for a failure to start.
    return 0 if loader.is_wanted else EXIT_NOT_WANTED
