import json
import re
import time
from urllib.request import urlopen

import pytest

from aismixer.demo import setups
from tests.support.net import free_port, wait_for
from tests.support.process import aismixer


def test_it_shows_valid_messages_once_each_and_what_was_merged(start):
    stream = pytest.importorskip("pyais.stream")
    process = start("demo", ready="merged from")
    process.wait_for_log("VDM,2,2,")
    assert process.stop() == 0
    lines = [line.encode() for line in re.findall(r"!AIVDM.*", process.log)]
    whole = [line for line in lines if b"VDM,2,2," not in line]  # Last parts may well be alike.
    assert len(set(whole)) == len(whole)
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


def test_it_stays_on_loopback(tmp_path):
    keys = setups.new_keys()
    hub, station = (
        setups.hub_setup(tmp_path, keys, 1, 2),
        setups.station_setup("island", tmp_path, keys, 3),
    )
    ends = [
        end for each in (hub, station) for end in each.config.endpoints if end.kind != "archive"
    ]
    assert {end.address.rpartition(":")[0] for end in ends} == {"127.0.0.1"}


def test_its_page_has_the_fleet_the_map_and_the_past_and_it_leaves_nothing(start, tmp_path):
    pytest.importorskip("aiohttp")
    port, scratch = free_port(), tmp_path / "scratch"
    scratch.mkdir()
    process = start(
        "demo", "--port", port, ready=f"http://127.0.0.1:{port}/\n", TMPDIR=str(scratch)
    )

    def ask(path):
        with urlopen(f"http://127.0.0.1:{port}/api/{path}", timeout=30) as answer:
            return json.load(answer)

    def stations_with_a_range():
        rows = ask("fleet")["rows"]
        return {row["name"] for row in rows if row["link"] == "uplink" and row["best_range"]}

    wait_for(lambda: "udpsec:island" in stations_with_a_range())
    assert any(row[5] for row in ask("map")["vessels"])
    wait_for(lambda: ask(f"past?from={time.time() - 600}&to={time.time()}")["vessels"])

    second = aismixer("demo", "--port", port, "--seconds", "0.1")
    assert f"as port {port} is taken" in second.stdout
    assert process.stop() == 0 and list(scratch.iterdir()) == []
