import re

import pytest

from aismixer.cli import demo
from tests.support.process import aismixer


def test_it_shows_valid_messages_once_each_and_what_was_merged(start):
    stream = pytest.importorskip("pyais.stream")
    process = start("demo", ready="merged from")
    process.wait_for_log("VDM,2,2,")
    assert process.stop() == 0
    lines = [line.encode() for line in re.findall(r"!AIVDM.*", process.log)]
    assert len(set(lines)) == len(lines)
    messages = list(stream.IterMessages(lines))
    assert all(message.is_valid and message.decode().mmsi for message in messages)
    assert 5 in {message.ais_id for message in messages}
    summary = re.search(r"(\d+) messages in, (\d+) out: (\d+) duplicates merged", process.log)
    heard, sent, merged = map(int, summary.groups())
    assert heard - merged == sent >= len(messages)
    assert merged > 0


def test_it_ends_by_itself():
    result = aismixer("demo", "--seconds", "0.2")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.endswith("duplicates merged.\n")


def test_it_stays_on_loopback():
    addresses = {end.address.rpartition(":")[0] for end in demo._config(4001).endpoints}
    assert addresses == {"127.0.0.1"}
