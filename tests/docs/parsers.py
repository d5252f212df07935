"""The real argument parsers of `aismixer` and `aismixerctl`."""

import argparse
import io
from contextlib import redirect_stderr, redirect_stdout
from functools import cache

from aismixer.cli import ctl, main

VERBS = main.VERBS


@cache
def parser_for(program, verb="", lenient=False):
    """A lenient parser requires no argument, since prose often names a command without them."""
    parser = ctl._parser() if program == "aismixerctl" else main._parser(verb)
    if lenient:
        for _, each in walk(parser, program):
            for action in each._actions:
                action.required = False
    return parser


def walk(parser, name):
    """Yield a parser and every parser below it, each after the words that select it."""
    yield name, parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, below in action.choices.items():
                yield from walk(below, f"{name} {word}")


@cache
def public_commands():
    """The long flags of each command, by its words. The steps of `unit` are not for people."""
    parsers = dict(walk(parser_for("aismixerctl"), "aismixerctl"))
    parsers["aismixer"] = parser_for("aismixer")
    for verb in VERBS:
        for name, parser in walk(parser_for("aismixer", verb), "aismixer"):
            if name.split()[1:2] == [verb] and not name.startswith("aismixer unit "):
                parsers[name] = parser
    return {name: _visible_flags(parser) for name, parser in parsers.items()}


def _visible_flags(parser):
    actions = [action for action in parser._actions if action.help != argparse.SUPPRESS]
    return {flag for action in actions for flag in action.option_strings if flag.startswith("--")}


def refusal(words, lenient=False):
    """Why the program's parser refuses this command line, or None if it accepts it."""
    program, *arguments = words
    verb = arguments[0] if program == "aismixer" and arguments else ""
    parser, errors = parser_for(program, verb, lenient), io.StringIO()
    try:
        with redirect_stderr(errors), redirect_stdout(io.StringIO()):
            parser.parse_args(arguments)
    except SystemExit as ending:
        return errors.getvalue().splitlines()[-1] if ending.code else None
    return None
