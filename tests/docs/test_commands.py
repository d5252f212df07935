"""Every command in the manual is one that exists, with arguments that it takes."""

import subprocess

import pytest

from tests.docs import commands
from tests.docs.manual import PAGES, made_up

LANGUAGES = {"sh", "yaml", "json", "ini", "python", "text"}


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_the_commands_are_right(page):
    assert commands.mistakes(page) == []


def test_no_block_escapes_the_checks_by_its_language():
    assert {block.language for page in PAGES for block in page.blocks} <= LANGUAGES


def test_the_shell_can_parse_every_block():
    script = "".join(b.text for page in PAGES for b in page.blocks if b.language == "sh")
    subprocess.run(["sh", "-n"], input=script.encode(), check=True)


@pytest.mark.parametrize(
    "command",
    [
        "aismixer chek",
        "sudo aismixer check && sudo aismixer export --since 1h",
        "aismixer mix a.nmea --format xml > a.xml",
        "aismixer keys grant pier_4",
        "aismixerctl --sock-path x",
        "scripts/run demo --minutes 1",
        "scripts/nothing",
        "scripts/install --compiled",
        "scripts/bench uplink-nothing",
        "scripts/test tests/nothing",
        "scripts/test -m slow test/docs",
        "image/build --model pi5",
        ".venv/bin/python -m tests.nothing",
        "sudo systemctl reload aismixer-nothing",
        "systemctl refresh aismixer",
        "journalctl -u aismixer-nothing",
        "sudo apt install aismixer-nothing",
        "echo x | frobnicate",
        "frobnicate everything",
    ],
)
@pytest.mark.parametrize("form", ["```sh\n{}\n```", "Run `{}`."])
def test_a_wrong_command_is_found(form, command):
    assert len(commands.mistakes(made_up(form.format(command)))) == 1


@pytest.mark.parametrize(
    "text",
    [
        "```sh\naismixer replay ship.nmea\n```",
        "`aismixer demo [--seconds N] [--minutes N]`",
        "`keys grant`",
        "`frobnicate --all`",
        "`--frobnicate`",
        "`aismixer-nothing.service`",
    ],
)
def test_a_wrong_mention_is_found(text):
    assert len(commands.mistakes(made_up(text))) == 1
