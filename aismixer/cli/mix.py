"""Merge captures by their own clock, assemble, deduplicate and filter them, to standard output."""

import argparse
import resource
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from aismixer.captures.mixing import ROUTES, Mix
from aismixer.captures.reader import STANDARD_INPUT, CaptureError, CaptureFile
from aismixer.captures.settings import ForwarderChoiceError, read_settings
from aismixer.captures.summary import has_ais, summary
from aismixer.captures.writers import WRITERS
from aismixer.cli.common import EXIT_FAILURE, EXIT_USAGE, CommandError
from aismixer.cli.output import STANDARD_OUTPUT, require_output, write_output
from aismixer.clock import Clock
from aismixer.config.mixer import Config
from aismixer.runtime.planning import make_filter, make_plan
from aismixer.system.clock import SYSTEM_CLOCK
from aismixer.text import counted, printable

DEFAULT_CONFIG: Path | None = None
CONFIG_HELP = "take the processing keys and the filter from this config (the packaged settings)"

_PROGRESS_INTERVAL = 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="a capture, plain or gzip, or - for standard input"
    )
    parser.add_argument(
        "--format", type=str.lower, choices=WRITERS, default="nmea", help="(%(default)s)"
    )
    parser.add_argument(
        "--forwarder",
        metavar="ID",
        help="use this forwarder's filter, own_ship and tags (the config's only forwarder)",
    )


def run(args: argparse.Namespace) -> int:
    config = _settings(args.config, args.forwarder)
    output = config.forwarders[0]
    plan, message_filter = make_plan(config, ROUTES), make_filter(output, config)
    try:
        with ExitStack() as stack:
            files = _open_all(args.files, stack)
            drops_own_ship, is_native = output.own_ship == "drop", config.uses_native_engine()
            mix = Mix(files, plan, message_filter, drops_own_ship, is_native)
            progress = stack.enter_context(closing(_Progress(files, SYSTEM_CLOCK)))
            if args.format == "nmea":
                write_output(mix.nmea(output.form, progress.show))
            else:
                write_output(WRITERS[args.format](mix.messages(progress.show), output.form))
    except CaptureError as error:
        raise CommandError(str(error)) from None
    for line in summary(mix, config.dedup.ttl):
        print(printable(line), file=sys.stderr)
    is_sound = any(map(has_ais, files)) and not any(file.damage for file in files)
    return 0 if is_sound else EXIT_FAILURE


def _settings(path: Path | None, forwarder_id: str | None) -> Config:
    if forwarder_id is not None and path is None:
        raise CommandError("--forwarder names a forwarder of a config; add --config", EXIT_USAGE)
    try:
        return read_settings(path, forwarder_id)
    except ForwarderChoiceError as error:
        raise CommandError(f"{path}: {error}", EXIT_USAGE) from None


def _open_all(paths: Sequence[str], stack: ExitStack) -> list[CaptureFile]:
    if paths.count(STANDARD_INPUT) > 1:
        raise CommandError("standard input can be read only once; give one -", EXIT_USAGE)
    require_output()
    # A few months of hourly files are more than a process may usually have open.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    files = [stack.enter_context(closing(CaptureFile(path))) for path in paths]
    for file in files:
        if file.is_open_as(STANDARD_OUTPUT):
            raise CommandError(f"{file.name} is also the output; write to another file")
    return files


class _Progress:
    """One line that rewrites itself, on a terminal that the output is not also going to."""

    def __init__(self, files: Sequence[CaptureFile], clock: Clock) -> None:
        self._files, self._clock = files, clock
        self._is_wanted = sys.stderr.isatty() and not sys.stdout.isatty()
        self._shown_at: float | None = None

    def show(self) -> None:
        now = self._clock.monotonic()
        is_due = self._shown_at is None or now - self._shown_at >= _PROGRESS_INTERVAL
        if self._is_wanted and is_due:
            self._shown_at = now
            self._rewrite(self._text())

    def close(self) -> None:
        if self._shown_at is not None:
            self._rewrite("")

    def _text(self) -> str:
        lines = sum(file.counters.totals["lines"] for file in self._files)
        text = f"read {counted(lines, 'line')}"
        sizes = [file.size for file in self._files]
        if None in sizes or not (total := sum(filter(None, sizes))):
            return text
        return f"{text}, {min(1, sum(file.bytes_read for file in self._files) / total):.0%}"

    def _rewrite(self, text: str) -> None:
        print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)
