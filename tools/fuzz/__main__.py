"""Fuzz one target with atheris. An input that breaks it is saved as crash-* in this folder."""

import argparse
import logging
import sys
import tempfile
from pathlib import Path

import atheris

from tools.fuzz.native import use_sanitized_library


def main():
    if "native" in sys.argv:
        use_sanitized_library(atheris.path())
    with atheris.instrument_imports(include=["aismixer"]):
        from tools.fuzz.targets import TARGETS, seeds

    parser = argparse.ArgumentParser(prog="scripts/fuzz", description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=180)
    args = parser.parse_args()
    logging.disable()
    target, corpus = TARGETS[args.target], Path(tempfile.mkdtemp(prefix="aismixer-corpus-"))
    for number, seed in enumerate(seeds(target)):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup([parser.prog, str(corpus), f"-max_total_time={args.seconds}"], target)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
