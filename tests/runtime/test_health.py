import signal
from types import SimpleNamespace

from aismixer.core import IngressFrame
from aismixer.health.condition import InputStatus
from aismixer.ingress.fan_in import InputQueue
from aismixer.ingress.feeders import SILENT_AFTER
from aismixer.nmea.status_sentence import encode_status
from tests.support.ais import numbered, sentence
from tests.support.clock import run_in_fake_time
from tests.support.mixer import forwarders, routed
from tests.support.net import free_port, wait_for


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
    wait_for(lambda: mixer.stats()["uptime"] > before["uptime"])
    after = wait_for(lambda: (r := mixer.stats())["destinations"][0]["age"] > 0 and r)
    (heard,), (sent,) = after["inputs"], after["destinations"]
    assert (heard["state"], sent["state"]) == ("receiving", "sending")
    size = 5 * len(numbered(1))
    assert heard["totals"] == {"datagrams": 2, "bytes": size, "messages": 5, "other_nmea": 0}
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
    assert row["reason"].startswith("6 arrived damaged in the last minute: ")

    sender("127.0.0.2").sendto(numbered(1), ("127.0.0.1", mixer.port))
    row = mixer.wait("udp:roof", lambda row: "denied" in row["drops"])
    assert row["drops"]["denied"] == 1 and row["reason"] in mixer.stats()["summary"]

    mixer.send(numbered(1), b"noise\n", b"noise\n")
    row = mixer.wait("udp:roof", state="receiving")
    assert row["drops"]["no_route"] == 1 and "no route" in mixer.stats()["summary"]


def test_the_kernels_drops_are_counted(mixer):
    mixer.configure().start().process.send_signal(signal.SIGSTOP)
    mixer.send(numbered(1), *[b"x" * 60_000 + b"\n"] * 400)
    mixer.process.send_signal(signal.SIGCONT)
    mixer.wait("udp:roof", code="kernel")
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
    assert mixer.process.times_logged(problem) == 1


def test_queues_history_and_a_feeder_that_never_starts(mixer, clock):
    output = f"{{type: udp, host: 127.0.0.1, port: {mixer.port}}}"
    mixer.configure(f"feeder: {{input: {{type: serial, port: /dev/null}}, output: {output}}}")

    async def scene():
        async with mixer.in_process(clock).running() as service:
            (roof,) = service.components.inputs
            frame = IngressFrame(numbered(1), "udp:roof", "peer", "127.0.0.1")
            service.context.fan_in.put(InputQueue(roof.counters), [frame] * 3)
            mixer.send(numbered(2))
            assert wait_for(lambda: service.report().inputs[0].kernel_queued_bytes)
            assert service.report().inputs[0].queued == 3
            service.context.fan_in.drain()
            clock.advance(SILENT_AFTER)
            assert service.report().problems == [
                "feeder is down: it is configured, but has never reported"
            ]
            clock.advance(60 - SILENT_AFTER)
            row = service.report().inputs[0]
            assert (row.queued, row.history) == (0, [3])
            mixer.configure()
            await service.reload()
            assert service.report().ok

    run_in_fake_time(scene(), clock)


def test_a_feeders_word_reaches_the_report(mixer):
    mixer.configure().start().send(encode_status(InputStatus("usb", "quiet", "attached")))
    mixer.wait("udp:roof", reason="its receiver hears no ships")
    mixer.send(encode_status(InputStatus("usb", "down", "its port is missing")))
    mixer.wait("udp:roof", reason="its feeder is down")
    assert mixer.stats()["problems"] == ["feeder:usb is down: its port is missing"]
    mixer.send(encode_status(InputStatus("usb", "retired", "")))
    wait_for(lambda: mixer.stats()["ok"])
