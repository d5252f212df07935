"""A boot is ended before each of its changes to a file in turn, with no chance to clean up."""

import itertools
import os
import sys
from pathlib import Path

import pytest

CUT = 9
CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.symlink"}


def is_cut_short(host, step):
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, CUT)
        return status == CUT
    steps = itertools.count()

    def count(*_):
        if next(steps) == step:
            os._exit(CUT)

    def audit(event, args):
        if event in CHANGES or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)):
            count()

    try:
        os.fsync = count
        sys.addaudithook(audit)
        host.boot()
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("first_boot", [True, False])
def test_a_cut_leaves_old_or_new_and_the_next_boot_finishes(
    host, everything, tmp_path, monkeypatch, first_boot
):
    monkeypatch.setattr(os, "fsync", lambda _: None)  # For speed. The test below covers it.
    if not first_boot:
        host.boot(everything("old"))
    host.drop(everything("new"))
    whole = host.clone(tmp_path / "whole")
    whole.boot()
    old, new, outcomes = host.in_force(), whole.in_force(), []

    for step in itertools.count():
        card = host.clone(tmp_path / str(step))
        if not is_cut_short(card, step):
            break
        left = card.in_force()
        if first_boot and left != new:  # It may have made a key of its own by now.
            left.pop("aismixer/keys/aismixer_private.pem", None)
        assert left in (old, new), step
        outcomes.append(left == new)

        assert card.boot().startswith("Result: OK"), step
        assert card.in_force() == new, step
        assert (card.root / "etc/shadow").read_text() == (whole.root / "etc/shadow").read_text()
        names = {path.name for path in card.folder.iterdir()}
        assert names == {path.name for path in whole.folder.iterdir()}, step
        assert "secret" not in (card.folder / "settings.txt").read_text(), step
        assert len(list(card.data.glob("settings.*"))) == 1, step

    assert outcomes == sorted(outcomes)
    assert outcomes.count(False) > 30 and outcomes.count(True) > 30


def test_nothing_counts_on_a_write_that_may_not_have_reached_the_card(
    host, everything, monkeypatch
):
    """A real cut also loses whatever was not synced, which ending a process does not."""
    host.boot(everything("old"))
    in_old, in_new, key_left = set(), set(), []
    old = host.current.resolve()

    def record(descriptor):
        path = Path(f"/proc/self/fd/{descriptor}").readlink()
        (in_old if host.current.resolve() == old else in_new).add(path)
        if path == host.data.resolve() and path in in_new:
            key_left.append((host.folder / "aismixer_private.pem").exists() and old.exists())

    monkeypatch.setattr(os, "fsync", record)
    host.boot(everything("new"))
    new = host.current.resolve()
    assert {new, *new.rglob("*")} <= in_old
    assert key_left == [True]
