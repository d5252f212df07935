"""The set-up page's form, as far as the text that it would save."""

from types import SimpleNamespace

import pytest

from aismixer.config.load import load

pytest.importorskip("ruamel.yaml")
from aismixer.admin.presets import RECEIVERS
from aismixer.admin.submission import FormFaults, Target
from aismixer.config.editing import ConfigText


def saved(text, **changes):
    target = Target(RECEIVERS["sdr"], ConfigText(text))
    typed = {**target.shown(), **{f"sdr.{key}": value for key, value in changes.items()}}
    actions = SimpleNamespace(save=lambda text, *_: text, check=lambda *_: None)
    return target.save(actions, SimpleNamespace(digest="d"), {**typed, "digest": "d"})


def test_it_turns_the_dongle_on_and_off_and_keeps_its_tuning(write):
    text = saved("debug: false\n", use="always", gain="38,6", ppm="-12", serial="00000001")
    for use in ("always", "never", "if_plugged_in"):
        text = saved(text, use=use)
        sdr = load(write(text)).config.sdr
        assert (sdr.use, sdr.gain, sdr.ppm, sdr.serial) == (use, 38.6, -12, "00000001")


def test_a_gain_alone_does_not_turn_it_on():
    with pytest.raises(FormFaults):
        saved("debug: false\n", gain="20")
