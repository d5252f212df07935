"""The `alerts` section, and the file of URLs that it names.

The URLs hold passwords and tokens. So no message quotes any part of a line except its scheme.
"""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

from aismixer.config.document import Node, may_exist, read_file
from aismixer.config.endpoints import Endpoint
from aismixer.config.extras import require
from aismixer.config.faults import ConfigError, Fault, Faults, Place
from aismixer.config.secrets import MAX_SECRET
from aismixer.config.section import DERIVED
from aismixer.config.values import duration

MAX_URLS = 20
ALERTS_ON_OR_OFF = "write 'alerts: {}' to use the defaults, or remove the line to send none"
_EXAMPLE = "such as ntfys://ntfy.example.net/TOPIC"
_SCHEME = r"[A-Za-z0-9]{1,20}://"
# A `#` inside a URL can name a channel, so a comment after a URL has a space on both sides.
_COMMENT = re.compile(r"^#.*|\s#(\s.*)?$")
_QUOTED = re.compile(r"""["'“‘„](.*)["'”’“]""")


@dataclass(frozen=True)
class AlertUrl:
    """One line of the file. Show it only by its `label`."""

    line: int
    secret: str = field(repr=False)

    @property
    def scheme(self) -> str:
        return self.secret.partition("://")[0].lower()

    @property
    def label(self) -> str:
        return f"line {self.line} ({self.scheme})"


@dataclass(frozen=True, kw_only=True)
class AlertSettings(Endpoint):
    """The `alerts` section, which turns alerts on. The loader fills in `state_dir`."""

    kind = "alerts"
    role = "alerts"

    id: str | None = field(default=None, metadata=DERIVED)
    state_dir: Path = field(default=Path(), metadata=DERIVED)
    urls: tuple[AlertUrl, ...] = field(default=(), metadata=DERIVED)
    urls_file: Path = Path("keys/alert-urls")
    after: Annotated[float, duration(0, 86_400)] = 60.0

    @classmethod
    def read(cls, node: Node) -> Self:
        """A URL that has been put in the config itself must not be quoted in the refusal."""
        if _holds_url(node):
            node.refuse("the URLs are secrets; put them in a file, and name it as alerts.urls_file")
        if isinstance(node.value, str) and ":" not in node.value:
            node.expected(f"a section; {ALERTS_ON_OR_OFF}")
        return super().read(node)

    @classmethod
    def from_values(cls, node: Node, found: dict[str, Any]) -> Self:
        settings = cls(node=node, **found)
        return replace(settings, urls=read_urls(settings.urls_file, settings.place("urls_file")))

    @property
    def name(self) -> str:
        return self.kind

    @property
    def address(self) -> str:
        return str(self.urls_file)

    @property
    def identity(self) -> tuple[object, ...]:
        """A reload never replaces the running component, so it remembers what it has sent."""
        return (type(self),)

    def check(self, faults: Faults) -> None:
        require("alerts", "alerts", self.place(), faults)


def read_urls(path: Path, named_at: Place) -> tuple[AlertUrl, ...]:
    """The file's URLs, each only once. Raises ConfigError with every faulty line."""
    if not may_exist(path):
        message = f"alerts needs the file {path}; put one Apprise URL a line in it, {_EXAMPLE}"
        raise ConfigError(Fault(named_at, message))
    text = read_file(path, named_at).decode("utf-8-sig", "replace")
    if "\0" in text:
        raise ConfigError(Fault(Place(str(path), 1), "this is not UTF-8 text; save it as UTF-8"))
    urls: dict[str, AlertUrl] = {}
    faults = Faults()
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if typed := _COMMENT.sub("", line.strip()).strip():
            with faults.collecting():
                url = _url(typed, Place(str(path), number))
                urls.setdefault(url, AlertUrl(number, url))
    faults.raise_any()
    if not urls:
        raise ConfigError(Fault(named_at, f"{path} holds no URL; add one, {_EXAMPLE}"))
    if len(urls) > MAX_URLS:
        raise ConfigError(Fault(named_at, f"{path} holds too many URLs; keep at most {MAX_URLS}"))
    return tuple(urls.values())


def _url(typed: str, place: Place) -> str:
    """Check that a line holds one URL, and return it without any quotes.

    Whether a service accepts the URL is for Apprise to say, which is too heavy to load here.
    """
    url = quoted[1].strip() if (quoted := _QUOTED.fullmatch(typed)) else typed
    if not url.replace("\t", " ").isprintable() or "\ufffd" in url:
        problem = "this line has an invisible or damaged character; retype it, and save as UTF-8"
    elif not re.match(_SCHEME + ".", url):
        problem = f"this line is not a URL; write one alone on its line, {_EXAMPLE}"
    elif re.search(rf"""[\s,;]["']?{_SCHEME}""", url):
        problem = "this line has more than one URL; give each a line of its own"
    elif re.search(r"\s", url):
        problem = "this URL has a space in it; write a space as %20, and begin a comment with ' # '"
    elif url[-1] in "\"'”’,;":
        problem = "this URL ends with a stray quote, comma or semicolon; remove it"
    elif len(url) > MAX_SECRET:
        problem = f"this URL is over {MAX_SECRET} characters long; check that it is only one"
    else:
        return url
    raise ConfigError(Fault(place, problem))


def _holds_url(node: Node) -> bool:
    if isinstance(node.value, dict):
        return any("://" in key or _holds_url(each) for key, each in node.value.items())
    if isinstance(node.value, list):
        return any(map(_holds_url, node.value))
    return "://" in (node.value or "")
