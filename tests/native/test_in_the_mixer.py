"""Choosing an engine, and what a real mixer does with each."""

import random
import subprocess

import pytest

from aismixer import native
from aismixer.captures.settings import read_settings
from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from aismixer.runtime.engines import choose_data_plane
from tests.captures.support import T, rmc
from tests.native.scenarios import Traffic
from tests.support.ais import number_of, numbered
from tests.support.mixer import forwarders
from tests.support.process import command, environment
from tests.support.twins import ENGINES, WHY_NO_NATIVE, needs_native


@pytest.mark.parametrize("engine", ENGINES)
def test_a_mixer_relays_in_order_and_names_its_engine(mixer, sink, engine):
    one, two = sink(), sink()
    mixer.configure(f"engine: {engine}\n{forwarders(one=one, two=two)}").start()
    lines = [numbered(number) for number in range(120)]
    split = [lines[60][:20], lines[60][20:]]
    mixer.deliver(*lines[:60], *lines[:10], b"$GPGGA,1*00\r\n", *split, *lines[61:])
    for each in (one, two):
        assert list(map(number_of, each.wait(120))) == list(range(120))
    assert mixer.stats()["engine"] == engine
    assert mixer.row("udp:roof")["totals"]["messages"] == 130
    assert mixer.row("udp:one")["totals"]["sent"] == 120


def test_auto_takes_the_compiled_engine_if_it_can_and_a_change_needs_a_restart(mixer):
    chosen = mixer.configure().start().stats()["engine"]
    assert chosen == ("python" if WHY_NO_NATIVE else "native")
    assert "a change of 'engine' needs a restart" in str(mixer.reload("engine: python"))
    assert mixer.stats()["engine"] == chosen


@pytest.mark.parametrize("content", [None, b"not a library"])
def test_without_a_sound_library_auto_runs_on_python(content, write, monkeypatch, clock, caplog):
    from aismixer.native import library

    path = write("", "libaismixer.so")
    path.write_bytes(content) if content else path.unlink()
    monkeypatch.setattr(native, "LIBRARY", path)
    monkeypatch.setattr(library, "LIBRARY", path)
    monkeypatch.setattr(library, "load", library.load.__wrapped__)
    assert choose_data_plane(load(write("engine: auto")).config, clock).engine.name == "python"
    assert ("the compiled engine is not used" in caplog.text) == bool(content)
    with pytest.raises(ConfigError, match=r"config.yaml:1.*sudo apt install aismixer-native"):
        load(write("engine: native"))
    assert not read_settings(write("engine: native")).uses_native_engine()


@needs_native
def test_a_library_of_another_version_is_not_used(monkeypatch):
    from aismixer.native import library

    monkeypatch.setattr(library, "INTERFACE", 0)
    monkeypatch.setattr(library, "load", library.load.__wrapped__)
    assert "another version" in native.why_unusable()


@needs_native
@pytest.mark.parametrize("form", ["nmea", "json"])
def test_mix_writes_the_same_with_each_engine(write, form):
    files = []
    for seed in range(12):
        traffic, lines = Traffic(random.Random(seed)), []
        for second in range(200):
            lines += [rmc(T + second) + b"\n"] * (seed % 2) + traffic.payloads()
        files.append(write(b"".join(lines), f"{seed}/capture.nmea"))

    def mixed(engine):
        argv = command("mix", "--config", write(f"engine: {engine}"), "--format", form, *files)
        done = subprocess.run(argv, env=environment(), capture_output=True, check=True)
        return done.stdout.splitlines(), done.stderr

    lines, summary = mixed("native")
    assert len(lines) > 500
    assert (lines, summary) == mixed("python")
