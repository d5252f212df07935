"""docs/reference/python-api.md tells the truth."""

import re
import sys
from pathlib import Path

import pytest

from aismixer import core, egress, mixer, routing
from tests.support.ais import sentence
from tests.support.net import free_port
from tests.support.process import Process

PAGE = Path(__file__).parent.parent / "docs/reference/python-api.md"


def examples():
    return re.findall(r"```(?:python|text)\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)


def test_the_mixer_runs_the_pages_own_processor(write, sink, sender, cleanup, tmp_path):
    port, tagged, bare = free_port(), sink(), sink()
    config = write(f"""
        udp_inputs: [{{id: roof, listen_ip: 127.0.0.1, listen_port: {port}}}]
        forwarders:
          - {{host: 127.0.0.1, port: {tagged.port}}}
          - {{host: 127.0.0.1, port: {bare.port}, tags: false}}
    """)
    argv = [sys.executable, write(examples()[2], "own.py"), config]
    process = cleanup.enter_context(Process(argv, tmp_path / "log"))
    cleanup.callback(process.kill)
    process.wait_for_log("is running")
    wanted = [sentence(f"2,{n},1,A,5{n},0") + b"\r\n" for n in (1, 2)]
    receiver = sender()
    for line in (sentence("1,1,,B,1abc,0"), *wanted):
        receiver.sendto(line, ("127.0.0.1", port))
    assert bare.wait(2) == wanted
    assert b",s:roof,g:1-2-" in tagged.wait(2)[0]
    assert process.stop() == 0


def test_run_gives_the_status_of_a_bad_config(write, capsys):
    assert mixer.run(write("debgu: true")) == 78
    assert "did you mean 'debug'?" in capsys.readouterr().err


def test_the_example_prints_what_the_page_says(capsys):
    code, printed, _ = examples()
    exec(code, {"__name__": "example"})
    assert capsys.readouterr().out == printed


@pytest.mark.parametrize("module", [core, routing, egress, mixer])
def test_the_page_lists_exactly_the_public_names(module):
    section = PAGE.read_text("utf-8").split(f"## `{module.__name__}`\n")[1].split("\n## ")[0]
    assert sorted(re.findall(r"^\| `(\w+)", section, re.MULTILINE)) == sorted(module.__all__)
    assert all(hasattr(module, name) for name in module.__all__)
