"""The compiled engine, built with AddressSanitizer and compared with the Python one."""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

_BUILD = Path(__file__).parents[2] / "native/build"
_SANITIZED = "AISMIXER_SANITIZED_LIBRARY"
_OPTIONS = [
    *("-Zsanitizer=address", "-Cdebug-assertions", "-Cstrip=none", "-Clto=no", "-Copt-level=2"),
    *("-Cpasses=sancov-module", "-Cllvm-args=-sanitizer-coverage-level=4"),
    *("-Cllvm-args=-sanitizer-coverage-inline-8bit-counters", "--target=x86_64-unknown-linux-gnu"),
    *("-Cllvm-args=-sanitizer-coverage-pc-table", "-Cllvm-args=-sanitizer-coverage-trace-compares"),
]
_SEPARATOR = b"\1"


def use_sanitized_library(atheris_folder):
    """The sanitizer must be loaded before Python is, so the first call starts this process anew."""
    if _SANITIZED not in os.environ:
        library = Path(tempfile.mkdtemp(prefix="aismixer-fuzz-"), "libaismixer.so")
        building = os.environ | {"RUSTC_BOOTSTRAP": "1"}
        subprocess.run([_BUILD, library, *_OPTIONS], env=building, check=True)
        runtime = {"LD_PRELOAD": f"{atheris_folder}/asan_with_fuzzer.so", _SANITIZED: str(library)}
        runtime["ASAN_OPTIONS"] = "detect_leaks=0"  # Python leaves much unfreed at its exit.
        os.execve(sys.executable, sys.orig_argv, os.environ | runtime)
    import aismixer.native

    aismixer.native.LIBRARY = Path(os.environ[_SANITIZED])


def native(data):
    """The first two bytes pick the plan, the peers and the pauses. A byte of 1 ends a datagram."""
    from tests.native.scenarios import Scenario

    scenario = Scenario(random.Random(data[:2]))
    for datagram in data[2:].split(_SEPARATOR):
        scenario.clock.advance(scenario.rng.choice([0, 0, 0, 0, 0.6]))
        scenario.process([datagram])


def seeds():
    from tests.native.scenarios import Traffic

    return [
        bytes([seed, 0]) + _SEPARATOR.join(Traffic(random.Random(seed)).payloads())
        for seed in range(30)
    ]
