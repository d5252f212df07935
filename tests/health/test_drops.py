"""Every drop has a class, and the manual gives it the same one."""

import re
from collections import Counter
from fnmatch import filter as matching

import pytest

from aismixer.health import drop_reasons
from aismixer.health.drops import Drop, DropClass
from tests.support.process import ROOT


def test_every_drop_has_a_class_and_none_can_be_made_without():
    assert {drop.drop_class for drop in Drop} == set(DropClass)
    with pytest.raises(TypeError, match="drop_class"):
        Drop.__new_member__(Drop, "unclassed")


@pytest.mark.parametrize("drop", [drop for drop in Drop if drop.drop_class is DropClass.LOST])
def test_a_lost_message_has_a_code_a_count_words_and_a_fix(drop):
    code, text, fix = drop_reasons.losing(Counter({drop: 1234}))
    assert code == drop and fix
    assert re.fullmatch(r"lost 1,234 in the last minute: \w.+", text)


def test_the_manual_lists_each_drop_once_with_its_class():
    tables = (ROOT / "docs/reference/health.md").read_text().partition("## Drop reasons")[2]
    listed = [
        (name, DropClass[drop_class.upper()])
        for names, drop_class in re.findall(r"^\| (`.*?`) \| (\w+) \|", tables, re.MULTILINE)
        for pattern in re.findall(r"`(.*?)`", names)
        for name in matching([drop.value for drop in Drop], pattern) or [pattern]
    ]
    assert sorted(listed, key=lambda each: each[0]) == [(d, d.drop_class) for d in sorted(Drop)]
