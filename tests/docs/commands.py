"""Finds the shell commands on a page, and checks each against what the project ships."""

import fnmatch
import os
import re
import shlex
import subprocess
import sys
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from tests.docs import parsers
from tests.support.process import ROOT, environment

# Words in capitals stand for themselves, unless a parser needs a real value in their place.
PLACEHOLDERS = {"N": "1", "TIME": "1h", "FORMAT": "json", "HOST:PORT": "127.0.0.1:9"}

# Programs of other projects. Only their names are checked.
OUTSIDE_PROGRAMS = {
    *(".", "cd", "echo", "kill", "ls", "mkdir", "df", "dd", "grep", "tee", "tar", "xzcat"),
    *("install", "nano", "sha256sum", "curl", "ssh", "openssl", "git", "sqlite3", "adduser"),
    *("sync", "dpkg", "reboot", "sysctl", "udevadm", "nft", "timedatectl", "networkctl"),
    *("systemd-analyze", "podman", "gpg", "pip"),
    *("AIS-catcher", "gpspipe", "mosquitto_sub", "rpi-imager", "rtl_eeprom", "rtl_test"),
}
OUTSIDE_UNITS = {"valkey-server.service"}
OUTSIDE_PACKAGES = {"valkey-server", "mosquitto-clients", "openssh-client", "qemu-system-arm"}

_SYSTEMCTL_VERBS = {"status", "reload", "restart", "start", "stop", "edit"}
_APT_VERBS = {"update", "upgrade", "install", "remove", "purge"}
_SCRIPT = re.compile(r"(scripts|image|native|\.ci)/[\w-]+")
_ASSIGNMENT = re.compile(r"[A-Z_]+=.*")
_IMAGE = ROOT / "image/overlay"


class Command(NamedTuple):
    """One simple command, without `sudo`, variables or redirections."""

    words: tuple[str, ...]
    output: str | None = None
    is_inline: bool = False


def in_script(text, is_inline=False):
    """Split shell text at its line ends and operators."""
    for line in text.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        tokens, words, output = iter([*lexer, ";"]), [], None
        for token in tokens:
            if token in (">", ">>"):
                output = next(tokens)
            elif token in ("&&", "||", "|", ";", "&"):
                if words:
                    yield Command(tuple(words), output, is_inline)
                words, output = [], None
            elif words or not (token == "sudo" or _ASSIGNMENT.fullmatch(token)):
                words.append(token)


def on_page(page):
    for block in page.blocks:
        if block.language == "sh":
            yield from in_script(block.text)
    for word_before, span in page.spans:
        if " " in span and span.split()[0] in parsers.VERBS:
            span = f"aismixer {span}"
        if _is_command(span, word_before):
            for variant in _variants(span):
                yield from in_script(variant, is_inline=True)


def _is_command(span, word_before):
    """Inline code also holds keys and quoted messages, so this goes by its form and its context."""
    first, _, rest = re.sub(r"^([A-Z_]+=\S+ )+", "", span).partition(" ")
    if _SCRIPT.fullmatch(first):
        return not (ROOT / first).is_dir() and (bool(rest) or not first.startswith("image/"))
    if not rest:
        return first == "aismixerctl"
    is_known = first in {"sudo", *_CHECKS, *OUTSIDE_PROGRAMS}
    has_a_flag = re.fullmatch(r"[\w.-]+", first) and re.match(r"--?[a-z]", rest)
    return bool(is_known or has_a_flag or word_before.lower() == "run") and first[0] != "-"


def _variants(synopsis):
    """A synopsis with none of its [optional parts], and with each of them in turn."""
    optional = re.compile(r" \[([^]]*)\]")
    bare = optional.sub("", synopsis)
    return [bare, *(f"{bare} {part}" for part in optional.findall(synopsis))]


def mistakes(page):
    found = [f"{shlex.join(c.words)}: {why}" for c in on_page(page) if (why := _mistake(c))]
    flags = {span.split()[0] for _, span in page.spans if re.match(r"--[a-z]", span)}
    found += [f"{flag}: no command has this flag" for flag in flags - _all_flags()]
    units = {span for _, span in page.spans if re.fullmatch(r"aismixer\S*\.(service|timer)", span)}
    return found + [why for unit in units if (why := _unit_mistake(unit))]


def _mistake(command):
    program = command.words[0]
    if _SCRIPT.fullmatch(program):
        return _script(command)
    if program in _CHECKS:
        return _CHECKS[program](command)
    if program in OUTSIDE_PROGRAMS or any(_IMAGE.glob(f"usr/local/*bin/{program}")):
        return None
    return "this program is not known"


def _product(command):
    words = [PLACEHOLDERS.get(word, word) for word in command.words]
    return parsers.refusal(words, lenient=command.is_inline)


def _systemctl(command):
    verb, *units = [word for word in command.words[1:] if word[0] != "-"] or ["status"]
    if verb not in _SYSTEMCTL_VERBS:
        return f"{verb} is not a known verb"
    return next(filter(None, map(_unit_mistake, units)), None)


def _journalctl(command):
    words = command.words
    return _unit_mistake(words[words.index("-u") + 1]) if "-u" in words else None


def _unit_mistake(name):
    pattern = re.sub(r"@\w+", "@", name if "." in name else f"{name}.service")
    shipped = [*ROOT.glob("systemd/*"), *_IMAGE.glob("etc/systemd/system/*")]
    if pattern in OUTSIDE_UNITS or fnmatch.filter([path.name for path in shipped], pattern):
        return None
    return f"there is no unit {name}"


def _apt(command):
    _, verb, *packages = command.words
    if verb not in _APT_VERBS:
        return f"{verb} is not a known verb"
    unknown = {name for name in packages if not name.endswith(".deb")} - _known_packages()
    return f"nothing in the project uses {sorted(unknown)}" if unknown else None


@cache
def _known_packages():
    """Every word of the files that install or ask for Debian packages."""
    patterns = "debian/control", ".ci/run", "scripts/*", "image/*", "tests/package/*"
    return OUTSIDE_PACKAGES | set(re.findall(r"[\w.+-]+", _text_of(*patterns)))


def _python(command):
    _, first, *rest = command.words
    if first != "-m":
        return _script(command._replace(words=(first, *rest)))
    return None if (ROOT / f"{rest[0].replace('.', '/')}.py").exists() else "no such module"


def _script(command):
    name, *arguments = command.words
    if not os.access(ROOT / name, os.X_OK):
        return "there is no such script"
    if name == "scripts/run" and arguments:
        return _product(command._replace(words=("aismixer", *arguments)))
    if name == "scripts/test":
        pairs = pairwise(command.words)
        paths = (word for before, word in pairs if word[0] != "-" and before != "-m")
        missing = [each for each in paths if not (ROOT / each).exists()]
        return f"there is no {missing[0]}" if missing else None
    for word in arguments:
        is_flag = word.startswith("--")
        if (is_flag or re.fullmatch(r"[a-z][a-z\d-]*", word)) and not _takes(name, word):
            return f"the script does not know {word}"
    return None


def _takes(script, word):
    """Whether a script's source, or failing that the help of its Python tool, has this word."""
    source = _text_of(script)
    tool = re.search(r"-m (tools[\w.]+)", source)
    if tool:
        folder = tool[1].replace(".", "/")
        source += _text_of(f"{folder}.py", f"{folder}/**/*.py")
    spellings = [word] if word.startswith("--") else [word, word.replace("-", "_")]
    pattern = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, spellings))})(?![\w-])")
    return bool(pattern.search(source) or (tool and pattern.search(_help_of(tool[1]))))


@cache
def _help_of(module):
    argv = [sys.executable, "-m", module, "--help"]
    return subprocess.run(argv, capture_output=True, text=True, env=environment()).stdout


@cache
def _all_flags():
    scripts = _text_of("scripts/*", "image/*", "tools/**/*.py")
    return set(re.findall(r"--[a-z-]+", scripts)).union(*parsers.public_commands().values())


@cache
def _text_of(*patterns):
    paths = [path for pattern in patterns for path in ROOT.glob(pattern) if path.is_file()]
    return "\n".join(path.read_text("utf-8", "replace") for path in paths)


_CHECKS = {
    "aismixer": _product,
    "aismixerctl": _product,
    "systemctl": _systemctl,
    "journalctl": _journalctl,
    "apt": _apt,
    ".venv/bin/python": _python,
}
