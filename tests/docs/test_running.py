"""Follows the tutorial and the guides, in a temporary folder and on loopback.

A command is run as the page gives it, except that it gets this test's ports, config and control
socket in place of the installed ones. Commands that need root, systemd or hardware are not run.
"""

import gzip
import json
import pty
import re
import shlex
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

from aismixer.cli import ctl, main
from aismixer.udpsec import keys
from tests.docs import commands
from tests.docs.manual import PAGES, Page, made_up
from tests.support.net import PATIENCE, free_port
from tests.support.process import ROOT, Process, command, environment
from tests.support.udpsec import HUB_KEY, OTHER

TUTORIAL = Page.read("docs/tutorial.md")
(SHIP,) = [block.text for block in TUTORIAL.blocks if block.text.startswith("!AIVDM")]
PROGRAMS = {"aismixer": main.main, "aismixerctl": ctl.main}
MODULES = {"aismixer": "aismixer", "aismixerctl": "aismixer.cli.ctl"}

# Prose names many commands only to describe them. These are complete as they stand, and end.
RUN_FROM_PROSE = re.compile(
    r"aismixer (--version|check|doctor|firewall( --[\w-]+)?|keys (show( --pem)?|list|invitations))"
    r"|aismixerctl( --json)?( (stats|status|history|reload|disable))?"
)


class Terminal:
    """Runs the tutorial's blocks in a shell, and keeps what the last one printed."""

    def __init__(self, folder, cleanup):
        self.folder, self._cleanup, self.job, self.printed = folder, cleanup, None, ""
        self._functions = "".join(
            f'{name}() {{ {shlex.join(command(module=module))} "$@"; }}\n'
            for name, module in MODULES.items()
        )

    def follow(self, block):
        if saved := re.search(r"Save [^.]* as `([\w.]+)`\.\s*$", block.introduction):
            (self.folder / saved[1]).write_text(block.text)
        elif block.language == "text":
            assert block.text in self.printed
        elif block.text.endswith(" &\n"):
            self._start(shlex.split(block.text)[1:-1])
        elif block.text == "kill %1\n":
            assert self.job.stop() == 0
        else:
            self._run(block.text)

    def _start(self, words):
        self.job = self._cleanup.enter_context(Process(command(*words), self.folder / "log"))
        self._cleanup.callback(self.job.kill)
        self.job.wait_for_log("is running")

    def _run(self, script):
        """The output goes to a pseudo-terminal, since `aismixerctl` prints tables only there."""
        ours, theirs = pty.openpty()
        with open(ours, "rb", buffering=0) as screen:  # noqa: PTH123
            with open(theirs, "wb") as terminal:  # noqa: PTH123
                argv = ["sh", "-ec", self._functions + script]
                options = {"env": environment(), "timeout": 2 * PATIENCE}
                subprocess.run(argv, stdout=terminal, check=True, **options)
            printed = b""
            with suppress(OSError):
                while more := screen.read(4096):
                    printed += more
        self.printed = printed.decode().replace("\r\n", "\n")


def test_the_tutorial_leads_to_a_first_ship(tmp_path, cleanup, monkeypatch):
    pytest.importorskip("aiohttp")
    pytest.importorskip("prometheus_client")
    monkeypatch.chdir(tmp_path)
    ports = {written: free_port() for written in ("17778", "10110", "8080")}
    text = re.sub("|".join(ports), lambda match: str(ports[match[0]]), TUTORIAL.text)
    installing, *steps, stopping = made_up(text).blocks
    assert installing.text.startswith("scripts/run")  # The tests already run in an installation.

    terminal, plotter = Terminal(tmp_path, cleanup), None
    for step in steps:
        terminal.follow(step)
        if terminal.job and not plotter:
            address = "127.0.0.1", ports["10110"]
            plotter = cleanup.enter_context(socket.create_connection(address, PATIENCE))

    with plotter.makefile(newline=None) as lines:
        assert "".join(lines.readline() for _ in range(3)) == SHIP
    page = HTTPConnection("127.0.0.1", ports["8080"], timeout=PATIENCE)
    cleanup.callback(page.close)
    page.request("GET", "/api/vessel?mmsi=211000001")
    ship = json.load(page.getresponse())
    assert (ship["name"], ship["position"]) == ("FIRST SHIP", pytest.approx([54.37, 10.17]))
    terminal.follow(stopping)


def test_a_tutorial_that_promises_other_output_fails(tmp_path, cleanup):
    running, promise = made_up("```sh\necho one\n```\n```text\ntwo\n```").blocks
    terminal = Terminal(tmp_path, cleanup)
    terminal.follow(running)
    with pytest.raises(AssertionError):
        terminal.follow(promise)


class Site:
    """A running hub with an archive, a station's config, and two captures."""

    def __init__(self, folder, write, start, plotter, capfd):
        self._capfd, self.plotter, port = capfd, plotter, free_port()
        shutil.copytree(ROOT / "tests/compat/stored/format_1/state", folder / "hub2/aismixer")
        shutil.copytree(folder / "hub2/aismixer", folder / "hub/state")
        write(keys.private_pem(HUB_KEY), "hub/keys/aismixer_private.pem").chmod(0o600)
        write(SHIP, "roof.nmea")
        write(gzip.compress(SHIP.encode()), "pier.nmea.gz")
        self.station = write("forwarders: []", "station/config.yaml")
        self.hub = write(
            f"""
            uplink_inputs: [{{listen_ip: 127.0.0.1, listen_port: {port}}}]
            archive: {{keep: 36500d}}
            state_dir: state
            control: {{unix: {{enabled: true, socket_path: control.sock}}}}
            """,
            "hub/config.yaml",
        )
        self._values = {
            "hub.example.net:19999": f"127.0.0.1:{port}",
            "127.0.0.1:10110": f"127.0.0.1:{plotter.port}",
            "/var/lib/aismixer": "hub/state",
            "STATION_KEY": keys.as_text(OTHER),
        }
        start("run", "--config", self.hub)

    def run(self, each):
        """Run one command in this process, which is far quicker, and give its exit status."""
        program, *words = [self._values.get(word, word) for word in each.words]
        assert not [word for word in words if "example" in word], "it must stay on loopback"
        if program == "aismixerctl":
            words += ["--socket", "hub/control.sock"]
        elif words[0] == "join":
            words += ["--config", self.station]
        elif words[0] not in ("--version", "mix") and "--config" not in words:
            words += ["--config", self.hub]
        if words[:2] == ["keys", "authorize"]:  # The page offers this in place of joining.
            main.main(["keys", "revoke", words[2], "--config", str(self.hub)])
        try:
            status = PROGRAMS[program](list(map(str, words)))
        except SystemExit as ending:
            status = ending.code
        printed = self._capfd.readouterr().out
        if each.output:
            Path(each.output).write_text(printed)
        if words[:2] == ["keys", "invite"]:
            self._values["CODE"] = re.search(r"AIS1\S+", printed)[0]
        if words[0] == "doctor" and "is valid" in printed:
            return 0  # It also judges this machine, which may have faults of its own.
        return status


def runnable_on(page):
    return [
        each
        for each in commands.on_page(page)
        if each.words[0] in PROGRAMS
        and (not each.is_inline or RUN_FROM_PROSE.fullmatch(" ".join(each.words)))
    ]


@pytest.fixture
def site(tmp_path, write, start, sink, monkeypatch, cleanup, capfd):
    monkeypatch.chdir(tmp_path)
    cleanup.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
    return Site(tmp_path, write, start, sink(), capfd)


def test_the_commands_of_every_other_page_succeed(site, write):
    pages = [page for page in PAGES if page != TUTORIAL]
    for block in (block for page in pages for block in page.blocks):
        if block.text.startswith("# harbour.yaml"):
            write(block.text, "harbour.yaml")
    everything = dict.fromkeys(each for page in pages for each in runnable_on(page))
    assert [shlex.join(each.words) for each in everything if site.run(each) != 0] == []

    assert "type: uplink" in site.station.read_text()
    assert "FIRST SHIP" in Path("messages.csv").read_text()
    assert len(site.plotter.wait(3)) == 3
    (failing,) = runnable_on(made_up("```sh\naismixer mix absent.nmea\n```"))
    assert site.run(failing) == 1


@pytest.mark.skipif(not shutil.which("openssl"), reason="it needs openssl")
def test_the_signing_key_can_be_made(tmp_path):
    page = Page.read("docs/howto/update-the-image.md")
    (making,) = [each for each in commands.on_page(page) if each.words[0] == "openssl"]
    subprocess.run(making.words, cwd=tmp_path, check=True, capture_output=True)
    assert {"update_key.pem", "update_certificate.pem"} == {p.name for p in tmp_path.iterdir()}
