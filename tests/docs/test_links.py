"""Links lead somewhere, and so do the paths by which the manual and the source name each other."""

import os
import re
from pathlib import Path

import pytest

from tests.docs.manual import PAGES, Page, made_up
from tests.support.process import ROOT

BY_PATH = {page.path: page for page in PAGES}
NOT_SOURCE = {".git", ".venv", "__pycache__", "dist", "docs"}


def target_of(page, link):
    return Path(os.path.normpath(page.path.parent / link)) if link else page.path


def broken_links(page):
    broken = []
    for link in page.links:
        name, _, anchor = link.partition("#")
        if name.startswith(("http:", "https:")):
            continue
        path = target_of(page, name)
        target = BY_PATH.get(path) if name else page
        if not path.exists() or (anchor and not (target and anchor in target.anchors)):
            broken.append(link)
    return broken


def missing_files(page):
    """Paths in inline code are relative to the top of the tree, or to the Python package."""
    module = r"[\w./*-]*/[\w*]+\.(py|rs)"
    in_the_tree = r"(tests|tools|scripts|image|native|debian|systemd)/[\w./*-]*"
    paths = [span for _, span in page.spans if re.fullmatch(f"{module}|{in_the_tree}", span)]
    return [path for path in paths if not [*ROOT.glob(path), *ROOT.glob(f"aismixer/{path}")]]


def missing_pages(text):
    named = re.findall(r"(?<![\w.])(docs/[\w/-]+\.md)(#[\w-]+)?", text)
    top = Page(ROOT / "README.md", "".join(f"[]({path}{anchor})" for path, anchor in named))
    return broken_links(top)


def source_files():
    for folder, folders, names in os.walk(ROOT):
        folders[:] = [
            name
            for name in folders
            if name not in NOT_SOURCE and (name == ".ci" or not name.startswith("."))
        ]
        paths = (Path(folder, name) for name in names)
        yield from (path for path in paths if path.is_file() and path.stat().st_size < 1 << 20)


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_and_paths_lead_somewhere(page):
    assert broken_links(page) + missing_files(page) == []


def test_the_contents_list_every_page():
    contents = BY_PATH[ROOT / "docs/README.md"]
    listed = {target_of(contents, link.partition("#")[0]) for link in contents.links}
    assert set(ROOT.glob("docs/**/*.md")) - listed == {contents.path}


def test_every_page_that_the_source_names_exists():
    found = {path: missing_pages(path.read_text("utf-8", "replace")) for path in source_files()}
    assert ROOT / "aismixer/__init__.py" in found
    assert {path: missing for path, missing in found.items() if missing} == {}


@pytest.mark.parametrize("link", ["nowhere.md", "tutorial.md#nowhere", "#nowhere"])
def test_a_broken_link_is_found(link):
    assert broken_links(made_up(f"[sound](tutorial.md#next-steps), [broken]({link})")) == [link]


def test_a_path_that_has_moved_is_found():
    assert missing_files(made_up("`core/engine.py`, `core/gone.py`")) == ["core/gone.py"]
    assert missing_pages("See docs/tutorial.md and docs/gone.md.") == ["docs/gone.md"]
