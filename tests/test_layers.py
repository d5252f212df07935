"""Imports point inward, in the order that docs/architecture.md gives."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TABLE = (ROOT / "docs/architecture.md").read_text().split("## Packages")[1].split("##")[0]
RANK = {
    package: rank
    for rank, cell in enumerate(re.findall(r"^\| (`.*?`) \|", TABLE, re.MULTILINE))
    for package in re.findall(r"\w+", cell)
}
FILES = {package: sorted(ROOT.glob(f"aismixer/{package}/*.py")) for package in RANK}


def imported_by(package):
    for file in FILES[package] or [ROOT / f"aismixer/{package}.py"]:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_every_package_has_its_place():
    assert {file.parent.name for file in ROOT.glob("aismixer/*/__init__.py")} <= RANK.keys()


@pytest.mark.parametrize("package", RANK)
def test_imports_point_inward(package):
    ours = {name.split(".")[1] for name in imported_by(package) if name.startswith("aismixer.")}
    assert [other for other in ours - {package} if RANK.get(other, -1) >= RANK[package]] == []


@pytest.mark.parametrize("package", ["core", "routing", "udpsec"])
def test_protocol_logic_does_no_io(package):
    modules = {name.split(".")[0] for name in imported_by(package)}
    assert not modules & {"asyncio", "socket", "pathlib", "logging", "threading", "subprocess"}
