"""No message is spliced, hidden by a worse copy, or sent twice, on the whole way through."""

import asyncio

import pytest

from tests.core.test_guarded_assembler import SPLICED_GROUPS, bare, lose, messages, number_of
from tests.runtime.bench import SETTINGS, Bench, local
from tests.support.mixer import routing
from tests.support.net import received

# All of these vessels are made up.
POSITION = b"!AIVDM,1,1,,A,14M9QTgP000f>w0O4Q`00001P000,0*51\r\n"
HEAD = b"!AIVDM,2,1,1,A,54M9QTP00001ac;70010u9B0Pu10E8000000000000000000003Smj1D,0*7F\r\n"
TAIL = b"!AIVDM,2,2,1,A,Q@0000000000000,2*34\r\n"
WRONG_FILL = b"!AIVDM,1,1,,A,14M9PrwP000eid0NqRP00001P10?,5*5D\r\n"
RIGHT_FILL = b"!AIVDM,1,1,,A,14M9PrwP000eid0NqRP00001P10?,0*58\r\n"
WRONG_SUM = RIGHT_FILL.replace(b"*58", b"*00")
VDO = b"!AIVDO,1,1,,A,B4M9S60000;Sgh7i8J0000000000,0*08\r\n"
VDM = b"!AIVDM,1,1,,A,B4M9S60000;Sgh7i8J0000000000,0*0A\r\n"
COARSE = b"!AIVDM,1,1,,A,K4M9Rj3hGfSvUP00,0*4F\r\n"
PRECISE = b"!AIVDM,1,1,,A,14M9Rj?P000fEndO4vS00001P000,0*16\r\n"

AS_VDM, THINNED = {"own_ship": "as_vdm"}, {"filter": {"min_interval": 60}}
routed_or_not = pytest.mark.parametrize("is_routed", [False, True], ids=["unrouted", "routed"])


@pytest.fixture
def bench(write, sender, clock):
    return Bench(write, sender, clock)


def datagrams(lines):
    return [f"{line}\r\n".encode() for line in lines]


async def pairs_relayed(bench, lines):
    """The numbers in the head and the tail of each message that comes out, at 150 a second."""
    out = []
    for datagram in datagrams(lines):
        bench.send(datagram)
        await asyncio.sleep(1 / 300)
        out += received(bench.out)
    numbers = [number_of(line.decode()) for line in out + await bench.relay()]
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def test_the_packaged_config_is_guarded():
    assert SETTINGS["assembly"] == "guarded"


@pytest.mark.parametrize(("assembly", "spliced"), [("contract", 29), ("guarded", 0)])
def test_the_config_chooses_whether_one_lost_datagram_splices(bench, assembly, spliced):
    bench.configure(assembly=assembly)
    pairs = bench.run(lambda: pairs_relayed(bench, messages(range(300))[1:]))
    assert (len(pairs), sum(head != tail for head, tail in pairs)) == (299, spliced)


def test_at_5_percent_loss_every_whole_message_comes_out_and_the_verdict_is_check(bench):
    arrived = lose(messages(range(300)), 0.05, seed=1)
    numbers = list(map(number_of, arrived))

    async def story():
        pairs = await pairs_relayed(bench, arrived)
        assert pairs == [(n, n) for n in range(300) if numbers.count(n) == 2]
        await asyncio.sleep(2)
        assert (bench.report().verdict, bench.row("udp:").code) == ("check", "damaged_input")

    bench.run(story)


def test_a_reload_changes_the_assembly_and_otherwise_keeps_what_waits(bench):
    orphan, head, tail = (f"{bare(line)}\r\n".encode() for line in SPLICED_GROUPS)

    async def story():
        assert await bench.relay(*datagrams(SPLICED_GROUPS)) == [head, orphan]
        bench.configure()
        await bench.service.reload()
        assert await bench.relay(*datagrams(SPLICED_GROUPS)) == [head, tail]
        assert bench.row("udp:").drops == {"incomplete_group": 1}

        await bench.relay(HEAD)
        await bench.service.reload()
        assert await bench.relay(TAIL) == [HEAD, TAIL]

    bench.configure(assembly="contract").run(story)


def test_a_sender_with_a_socket_for_each_line_is_told_the_key_that_helps(bench):
    async def shell_loop():
        lines = POSITION, HEAD, TAIL
        return [out for line in lines for out in await bench.relay(line, sock=bench.sender())]

    async def story():
        assert await shell_loop() == [POSITION]
        row = bench.row("udp:")
        assert (bench.report().verdict, row.code) == ("check", "port_hopping")
        assert "peers: by_address" in row.fix

        await asyncio.sleep(31)
        bench.configure({"peers": "by_address"})
        await bench.service.reload()
        assert await shell_loop() == [POSITION, HEAD, TAIL]
        assert bench.report().verdict == "ok"

    bench.run(story)


def test_by_address_keeps_hosts_apart(bench):
    async def story():
        await bench.relay(HEAD, sock=bench.sender("127.0.0.2"))
        assert await bench.relay(TAIL, sock=bench.sender("127.0.0.3")) == []

    bench.configure({"peers": "by_address"}).run(story)


def test_two_senders_on_one_host_are_not_taken_for_a_shell_loop(bench):
    async def story():
        socks = [bench.sender(), bench.sender()]
        for line in (HEAD, TAIL, POSITION):
            for sock in socks:
                await bench.relay(line, sock=sock)
        assert bench.report().verdict == "ok"

    bench.run(story)


@routed_or_not
@pytest.mark.parametrize(
    ("out", "sent", "expected"),
    [
        ({}, [WRONG_FILL, RIGHT_FILL, RIGHT_FILL], [WRONG_FILL, RIGHT_FILL]),
        ({}, [WRONG_SUM, RIGHT_FILL, WRONG_SUM], [WRONG_SUM, RIGHT_FILL]),
        (AS_VDM, [VDO, VDM, VDO], [VDM]),
        (AS_VDM, [VDM, VDO, VDM], [VDM]),
        ({"own_ship": "drop"}, [VDO, VDM], [VDM]),
        (THINNED, [COARSE, PRECISE], [COARSE, PRECISE]),
        (THINNED, [PRECISE, COARSE], [PRECISE]),
    ],
    ids=["fill", "checksum", "vdo first", "vdm first", "vdo dropped", "coarse", "precise"],
)
def test_a_message_is_held_back_only_by_one_as_good(bench, is_routed, out, sent, expected):
    bench.configure(out=out, verify_checksums=False, routing=routing("out") if is_routed else None)
    assert bench.run(lambda: bench.relay(*sent)) == expected


@routed_or_not
@pytest.mark.parametrize("key", ["payload", "sentence"])
@pytest.mark.parametrize("sent", [[VDO, VDM], [VDM, VDO]], ids=["vdo first", "vdm first"])
def test_as_vdm_at_one_forwarder_takes_nothing_from_another(bench, is_routed, key, sent):
    plain = bench.sender()
    bench.configure(
        out=AS_VDM,
        forwarders=[{"id": "plain", **local(plain.getsockname()[1]), "tags": False}],
        dedup={"key": key},
        routing=routing("out", "plain") if is_routed else None,
    )

    async def story():
        for _ in range(2):
            assert (await bench.relay(*sent), received(plain)) == ([VDM], sent)
            await asyncio.sleep(31)

    bench.run(story)
