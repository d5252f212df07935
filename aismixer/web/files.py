"""The page's own files, and Leaflet's, which come from a package of their own."""

from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from importlib.util import find_spec
from pathlib import Path

from aismixer.web.answers import Answer

_TYPES = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
_DEBIAN_LEAFLET = Path("/usr/share/javascript/leaflet")


def front_page() -> bytes:
    return (files(__package__) / "static" / "index.html").read_bytes()


def static_files() -> Iterator[tuple[str, Answer]]:
    """Each file's path on the server, and its content."""
    for file in (files(__package__) / "static").iterdir():
        if _ending_of(file) in _TYPES:
            yield f"/{file.name}", _answer(file)
    if leaflet := leaflet_folder():
        small = leaflet / "leaflet.min.js"
        yield "/leaflet/leaflet.js", _answer(small if small.exists() else leaflet / "leaflet.js")
        yield "/leaflet/leaflet.css", _answer(leaflet / "leaflet.css")


def leaflet_folder() -> Path | None:
    """Debian's libjs-leaflet, or else XStatic-Leaflet. Without either, only the map is missing."""
    xstatic = find_spec("xstatic")
    roots = (xstatic.submodule_search_locations if xstatic else None) or []
    folders = [_DEBIAN_LEAFLET, *(Path(root, "pkg/leaflet/data") for root in roots)]
    return next((folder for folder in folders if (folder / "leaflet.js").is_file()), None)


def _ending_of(file: Traversable) -> str:
    return file.name.rpartition(".")[2]


def _answer(file: Traversable) -> Answer:
    return Answer(file.read_bytes(), _TYPES[_ending_of(file)])
