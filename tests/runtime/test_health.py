import asyncio
import signal
import time
from types import SimpleNamespace

import pytest

from aismixer.config.load import load
from aismixer.core import IngressFrame
from aismixer.core.meter import Meter
from aismixer.core.reports import Report
from aismixer.core.tally import Tally
from aismixer.ingress.fan_in import Lane
from aismixer.ingress.feeders import MAX_FEEDERS, SILENT_AFTER, Feeders
from aismixer.runtime import health
from aismixer.runtime.mixer import Mixer
from aismixer.runtime.sources import MAX_SOURCES, OTHERS, Source, Sources
from tests.support.ais import numbered, sentence
from tests.support.net import free_port, wait_for
from tests.support.operated import Operated, forwarders, routed


@pytest.fixture
def mixer(write, start, sender):
    return Operated(write, start, sender)


def test_totals_rates_and_shares_move(mixer, sink, sender):
    out = sink()
    inputs = f"udp_inputs: [{{listen_ip: 127.0.0.1, listen_port: {mixer.port}}}]"
    rest = mixer.configure(forwarders(out=out)).path.read_text().partition("\n")[2]
    mixer.path.write_text(f"{inputs}\n{rest}")
    before = mixer.start().stats()
    (heard,), (sent,) = before["inputs"], before["destinations"]
    assert (heard["state"], sent["state"], before["ok"]) == ("quiet", "idle", True)
    assert (heard["total"], heard["per_minute"], heard["last_active"]) == (0, 0, None)

    mixer.send(numbered(1))
    out.wait(1)
    sender("127.0.0.2").sendto(b"".join(map(numbered, (1, 2, 3, 4))), ("127.0.0.1", mixer.port))
    out.wait(4)
    after = wait_for(lambda: (r := mixer.stats())["destinations"][0]["age"] > 0 and r)
    (heard,), (sent,) = after["inputs"], after["destinations"]
    assert (heard["state"], sent["state"]) == ("receiving", "sending")
    assert heard["totals"] == {"datagrams": 2, "bytes": 5 * len(numbered(1)), "messages": 5}
    assert (heard["total"], sent["total"], sent["totals"]) == (5, 4, {"sent": 4})
    for row in (heard, sent, *after["sources"]):
        assert 0 < row["per_minute"] <= 30 and row["last_active"] >= 0
    shares = {s["name"]: (s["first_share"], s["totals"]["first"]) for s in after["sources"]}
    assert shares == {"udp:127.0.0.1": (1, 1), "udp:127.0.0.2": (0.75, 3)}
    assert after["sources"][1]["totals"]["duplicates"] == after["deduplicator"]["duplicates"] == 1
    assert after["assembler"]["single"] == 5 and after["uptime"] > before["uptime"]


def test_each_drop_of_a_udp_input_is_counted_and_none_passes_for_quiet(mixer, sink, sender):
    config = "verify_checksums: true\n" + forwarders(out=sink()) + routed()
    mixer.configure(config, "listen_ip: 127.0.0.1, allow_from: [127.0.0.1]").start()
    bad = [sentence(fields) for fields in ("1,2,,A,1,0", "99,1,1,A,1,0")] + [b"noise"]
    mixer.send(*(line + b"\n" for line in bad), numbered(1).replace(b",A,", b",B,"), b"!AIVDM,1,")
    fragments = (sentence(f"2,1,1,A,{payload},0") + b"\n" for payload in "556")
    mixer.send(b"".join(fragments))
    reasons = ["malformed", "too_many_fragments", "not_ais", "bad_checksum", "unfinished"]
    reasons += ["repeated_fragment", "conflicting_fragment", "incomplete_group"]
    row = mixer.wait("udp:roof", drops=dict.fromkeys(reasons, 1))
    assert row["reason"].startswith("data arrives, but all is dropped: bad_checksum")

    sender("127.0.0.2").sendto(numbered(1), ("127.0.0.1", mixer.port))
    row = mixer.wait("udp:roof", reason="127.0.0.2 sends, but is not in allow_from")
    assert row["drops"]["denied"] == 1 and row["reason"] in mixer.stats()["summary"]

    mixer.send(numbered(1), b"noise\n", b"noise\n")
    row = mixer.wait("udp:roof", state="receiving")
    assert row["drops"]["no_route"] == 1 and "no route" in mixer.stats()["summary"]


def test_the_kernels_drops_are_counted(mixer):
    mixer.configure().start().process.send_signal(signal.SIGSTOP)
    mixer.send(numbered(1), *[b"x" * 60_000 + b"\n"] * 400)
    mixer.process.send_signal(signal.SIGCONT)
    mixer.wait("udp:roof", reason="overloaded: the kernel is dropping datagrams")
    wait_for(
        lambda: (r := mixer.row("udp:roof"))["drops"]["kernel"] + r["totals"]["datagrams"] == 401
    )


def test_a_destination_goes_down_with_its_reason_and_drops(mixer):
    port = free_port()
    mixer.configure(forwarders(out=SimpleNamespace(port=port))).start().send(numbered(1))
    mixer.wait("udp:out", state="down", drops={"refused": 1})
    problem = f"forwarder udp:out is down: nothing listens at 127.0.0.1:{port}"
    report = mixer.stats()
    assert (report["ok"], report["problems"], report["summary"]) == (False, [problem], problem)
    assert mixer.process.log.count(problem) == 1


def test_queues_history_and_a_feeder_that_never_starts(mixer):
    output = f"{{type: udp, host: 127.0.0.1, port: {mixer.port}}}"
    mixer.configure(f"feeder: {{input: {{type: serial, port: /dev/null}}, output: {output}}}")

    async def scene():
        async with Mixer(load(mixer.path), lambda: load(mixer.path)).running() as service:
            (part,) = service.roster.inputs
            frame = IngressFrame(numbered(1), "udp:roof", "peer", "127.0.0.1")
            service.intake.fan_in.put(Lane(part.tally), [frame] * 3)
            mixer.send(numbered(2))
            assert wait_for(lambda: health.report(service)["inputs"][0]["kernel_queued_bytes"])
            assert health.report(service)["inputs"][0]["queued"] == 3
            service.intake.fan_in.drain()
            part.meter.sample(time.monotonic() + 60)
            service.intake.feeders.refresh(time.monotonic() + SILENT_AFTER)
            report = health.report(service)
            assert (report["inputs"][0]["queued"], report["inputs"][0]["history"]) == (0, [3])
            assert report["problems"] == [
                "feeder is down: it is configured, but has never reported"
            ]
            mixer.configure()
            await service.reload()
            assert health.report(service)["ok"]

    asyncio.run(scene())


def test_a_feeders_word_reaches_the_report(mixer):
    mixer.configure().start().send(Report("usb", "quiet", "attached").as_sentence())
    mixer.wait("udp:roof", reason="its receiver hears no ships")
    mixer.send(Report("usb", "down", "its port is missing").as_sentence())
    mixer.wait("udp:roof", reason="its feeder is down")
    assert mixer.stats()["problems"] == ["feeder:usb is down: its port is missing"]
    mixer.send(Report("usb", "retired", "").as_sentence())
    wait_for(lambda: mixer.stats()["ok"])


@pytest.mark.parametrize(
    ("state", "clue"), [("receiving", ""), ("down", "; it last said: its word")]
)
def test_a_report_that_stops_is_a_fault(state, clue):
    feeders = Feeders()
    feeders.hear(Report("feeder", state, "its word"), Tally(), 0)
    feeders.refresh(SILENT_AFTER - 1)
    assert feeders["feeder"].status.condition == (state, "its word")
    for now in (SILENT_AFTER, 999):
        feeders.refresh(now)
        assert feeders["feeder"].status.condition == ("down", "it has stopped reporting" + clue)


def test_the_feeder_table_forgets_the_longest_silent():
    feeders = Feeders()
    for number in range(MAX_FEEDERS + 2):
        feeders.hear(Report(str(number), "quiet", ""), Tally(), number)
    assert list(feeders) == [f"feeder:{number}" for number in range(2, MAX_FEEDERS + 2)]


def test_the_source_table_is_bounded_and_makes_room():
    sources, now = Sources(), time.monotonic()
    sources.pin(["udpsec:pier_4"])
    for number in range(MAX_SOURCES + 10):
        sources[f"udp:{number}"].tally.totals["messages"] += 1
    assert len(sources) == MAX_SOURCES + 2 and sources[OTHERS].tally.totals["messages"] == 10
    sources.sample(now)
    sources["udp:0"].tally.totals["messages"] += 1
    sources.sample(now + 61)
    sources.forget_idle(now + 61)
    assert set(sources) == {"udpsec:pier_4", "udp:0", OTHERS}


def test_a_first_burst_is_not_taken_for_a_rate():
    source, tally = Source("udp:new", time.monotonic() - 3600), Tally()
    meter = Meter(tally, "messages", 0)
    source.tally.totals["messages"] = tally.totals["messages"] = 5
    source.meter.sample(now := time.monotonic())
    meter.sample(1)
    assert (source.meter.per_minute(now), meter.per_minute(1)) == (5, 30)
