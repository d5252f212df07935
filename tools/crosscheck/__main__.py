"""Compare the AIS decoder with gpsdecode and pyais. Fails on a difference that is not known."""

import argparse
import sys
import time
from pathlib import Path

from aismixer.ais.decoder import decode
from tools.crosscheck import gpsd_reference, pyais_reference
from tools.crosscheck.comparison import Comparison
from tools.crosscheck.messages import generate, read_capture

REFERENCES = (gpsd_reference, pyais_reference)
GENERATED_OF_EACH_SHAPE = 1000
MAX_DIFFERENCES_SHOWN = 10


def main():
    parser = argparse.ArgumentParser(prog="scripts/crosscheck", description=__doc__)
    parser.add_argument(
        "captures",
        nargs="*",
        type=Path,
        metavar="CAPTURE",
        help="a file of NMEA; with none, generated messages of every type are checked",
    )
    captures = parser.parse_args().captures
    for reference in REFERENCES:
        if not reference.is_installed():
            parser.error(f"{reference.NAME} is not installed")
    try:
        samples = {str(path): list(read_capture(path.read_bytes())) for path in captures}
    except OSError as error:
        parser.error(str(error))
    samples = samples or {"generated": list(generate(GENERATED_OF_EACH_SHAPE))}
    passed = [check(name, messages) for name, messages in samples.items()]
    return 0 if all(passed) else 1


def check(name, messages):
    if not messages:
        print(f"{name}: no AIS messages")
        return False
    print(f"{name}: {len(messages):,} messages, decoded at {rate(messages):,.0f} a second")
    comparisons = {reference.NAME: Comparison(reference, messages) for reference in REFERENCES}
    for reference_name, comparison in comparisons.items():
        report(reference_name, comparison)
    return not any(comparison.unexplained for comparison in comparisons.values())


def rate(messages):
    """Messages for each second of CPU time."""
    started = time.process_time()
    for payload, fill_bits in messages:
        decode(payload, fill_bits)
    return len(messages) / (time.process_time() - started)


def report(name, comparison):
    print(
        f"  {name}: {comparison.agreed:,} values agree, {len(comparison.unexplained):,} differ for"
        f" no known reason, {comparison.refused:,} messages refused"
    )
    for description, count in comparison.explained.most_common():
        print(f"    {count:>7,}  {name} {description}")
    for message, field, ours, theirs in comparison.unexplained[:MAX_DIFFERENCES_SHOWN]:
        print(f"    {field} is {ours!r} here and {theirs!r} there, in {message}")


if __name__ == "__main__":
    sys.exit(main())
