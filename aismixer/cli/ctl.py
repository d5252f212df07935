"""Ask or steer a running aismixer. Prints tables on a terminal, and the JSON response otherwise."""

import argparse
import io
import json
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from aismixer import __version__
from aismixer.cli import ctl_views, history_view
from aismixer.cli.common import EXIT_USAGE, print_error, silence_stdout
from aismixer.config.control import DEFAULT_SOCKET
from aismixer.config.document import Node, read_document
from aismixer.config.faults import ConfigError
from aismixer.config.mixer import Config
from aismixer.control.client import Unreachable, responses_to, result_as
from aismixer.control.protocol import MAX_REQUEST_ID, Json, Request
from aismixer.health.history import History
from aismixer.health.report import Report, RoutingStatus
from aismixer.jsonform import from_json
from aismixer.operations import Reloaded, SentLine

EXIT_REFUSED = 3
EXIT_UNREACHABLE = 4


class _Verb(NamedTuple):
    method: str
    result: type
    view: Callable[[Any], Iterator[str]]
    summary: str


_VERBS = {
    "stats": _Verb(
        "mixer.stats", Report, ctl_views.stats, "show the health of everything (the default)"
    ),
    "tail": _Verb("mixer.tail", object, ctl_views.watching, "watch the sentences go out"),
    "history": _Verb(
        "mixer.history", History, history_view.history, "show availability and past outages"
    ),
    "reload": _Verb("mixer.reload", Reloaded, ctl_views.reloaded, "read the config again"),
    "forget": _Verb(
        "cluster.forget", Report, ctl_views.hubs, "take a retired hub off the cluster's list"
    ),
    "status": _Verb(
        "routing.status", RoutingStatus, ctl_views.routing, "show the routing in force"
    ),
    "replace": _Verb(
        "routing.replace", RoutingStatus, ctl_views.routing, "replace the routing, until a reload"
    ),
    "disable": _Verb(
        "routing.disable", RoutingStatus, ctl_views.routing, "turn routing off, until a reload"
    ),
}


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    defaults = argparse.Namespace(socket=DEFAULT_SOCKET, json=False, pretty=False, request_id=None)
    args = _parser().parse_args(argv, defaults)
    try:
        return _run(args)
    except ConfigError as error:
        print_error(str(error))
        return EXIT_USAGE
    except Unreachable as error:
        print_error(str(error))
        return EXIT_UNREACHABLE
    except KeyboardInterrupt:
        return 0 if args.verb == "tail" else 1
    except BrokenPipeError:
        silence_stdout()
        return 0


def _run(args: argparse.Namespace) -> int:
    verb = _VERBS[args.verb or "stats"]
    params: Json = {"routing": _routing_in(args.file)} if args.verb == "replace" else {}
    if getattr(args, "name", None):
        params["name"] = args.name
    if getattr(args, "expected_generation", None) is not None:
        params["expected_generation"] = args.expected_generation
    request = Request(args.request_id or uuid.uuid4().hex, verb.method, params)
    as_json = args.json or args.pretty or not sys.stdout.isatty()

    dropped = 0
    for response in responses_to(args.socket, request):
        if as_json:
            print(json.dumps(response, indent=2 if args.pretty else None), flush=True)
        if response.get("ok") is False:
            print_error(response["error"]["message"])
            return EXIT_REFUSED
        if not as_json and (event := response.get("event")):
            if event["dropped"] > dropped:
                print(f"({event['dropped'] - dropped:,} lines skipped, as we read too slowly)")
            dropped = event["dropped"]
            print(ctl_views.sentence(from_json(SentLine, event)))
        elif not as_json:
            print(*verb.view(result_as(verb.result, response)), sep="\n")
        if args.verb != "tail":
            break
    return 0


def _routing_in(path: Path) -> object:
    """The routing in a file, which is a whole config or a bare routing section."""
    root = read_document(path)
    entries = root.entries()
    section = entries.get("routing", root)
    if not section.entries() or (section is root and entries.keys() & Config.keys()):
        root.refuse("this holds no routing; `aismixerctl disable` turns routing off")
    return _plain(section)


def _plain(node: Node) -> object:
    if isinstance(node.value, dict):
        return {key: _plain(child) for key, child in node.value.items()}
    return [_plain(child) for child in node.value] if isinstance(node.value, list) else node.value


def _generation(word: str) -> int:
    if not word.isdecimal():
        raise argparse.ArgumentTypeError("must be a whole number, 0 or more")
    return int(word)


def _request_id(word: str) -> str:
    if not 0 < len(word) <= MAX_REQUEST_ID:
        raise argparse.ArgumentTypeError(f"must be 1 to {MAX_REQUEST_ID} characters")
    return word


def _parser() -> argparse.ArgumentParser:
    # These work both before the verb and after it.
    shared = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    shared.add_argument("--socket", type=Path, metavar="PATH", help=f"({DEFAULT_SOCKET})")
    shared.add_argument("--json", action="store_true", help="print JSON, even on a terminal")
    shared.add_argument("--pretty", action="store_true", help="print indented JSON")
    shared.add_argument("--request-id", type=_request_id, metavar="ID", help="for the response")

    parser = argparse.ArgumentParser(prog="aismixerctl", description=__doc__, parents=[shared])
    parser.add_argument("--version", action="version", version=f"aismixerctl {__version__}")
    verbs = parser.add_subparsers(dest="verb", metavar="VERB")
    for name, verb in _VERBS.items():
        sub = verbs.add_parser(name, help=verb.summary, description=verb.summary, parents=[shared])
        if name == "history":
            sub.add_argument(
                "name", nargs="?", metavar="NAME", help="only this one, with its hours"
            )
        if name == "forget":
            sub.add_argument("name", metavar="HUB", help="a hub that is down")
        if name == "replace":
            sub.add_argument(
                "--file", type=Path, required=True, help="a whole config, or a routing section"
            )
        if name in ("replace", "disable"):
            sub.add_argument(
                "--expected-generation",
                type=_generation,
                metavar="N",
                help="refuse if someone else has changed the routing since",
            )
    return parser


if __name__ == "__main__":
    sys.exit(main())
