"""docs/api.md tells the truth."""

import re
from pathlib import Path

import pytest

from aismixer import core, egress, routing

PAGE = Path(__file__).parent.parent / "docs/api.md"


def test_the_example_prints_what_the_page_says(capsys):
    code, printed = re.findall(r"```(?:python|text)\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    exec(code, {"__name__": "example"})
    assert capsys.readouterr().out == printed


@pytest.mark.parametrize("module", [core, routing, egress])
def test_the_page_lists_exactly_the_public_names(module):
    section = PAGE.read_text("utf-8").split(f"## `{module.__name__}`\n")[1].split("\n## ")[0]
    assert sorted(re.findall(r"^\| `(\w+)", section, re.MULTILINE)) == sorted(module.__all__)
    assert all(hasattr(module, name) for name in module.__all__)
