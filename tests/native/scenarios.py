"""Random plans and traffic, which lean towards the edges of every rule."""

from aismixer.clock import Instant
from aismixer.core import AIVDMAssembler, DeduplicationMode, Deduplicator, IngressFrame
from aismixer.core.encoder import Form
from aismixer.core.engine import Batch
from aismixer.core.plan import Plan, ProcessorOptions, Routes, TableSettings
from tests.support.ais import other_nmea, sentence
from tests.support.clock import FakeClock
from tests.support.twins import Twins

SOURCES = ["udp:a", "udp:b", "udpsec:pier", 'tcp:"quoted" \\ Варна']
OWN_MMSI, FROM_OWN_SHIP = 4, "1000010"
_SPOILERS = [b"!", b"$", b"*", b"\\", b",", b'"', b"\r\n", b"\xff", b"\xc3", b"\0", b" ", b"0", b""]


class Scenario:
    """Both engines, on one clock and one plan."""

    def __init__(self, rng):
        self.rng, self.clock = rng, FakeClock(rng.choice([0.0, -3.0, 1e6]))
        now = self.clock.monotonic
        self.engine = Twins(AIVDMAssembler(clock=now), Deduplicator(clock=now))
        self.plan = random_plan(rng)

    def process(self, payloads, peers=2):
        rng = self.rng
        frames = []
        for payload in payloads:
            peer = rng.randrange(peers)
            alias = (None, None, "", "al ias")[peer % 4]
            frames.append(IngressFrame(payload, SOURCES[peer % 4], f"p{peer}", "::1", alias))
        batch = Batch(frames, Instant(self.clock.now, rng.choice([0, self.clock.time()])))
        return self.engine.process(batch, self.plan, rng.random() < 0.5)


def random_plan(rng):
    def flip(chance=0.5):
        return rng.random() < chance

    def some_targets():
        return tuple(rng.sample(range(4), rng.randrange(5)))

    options = ProcessorOptions(
        station_id=rng.choice([None, None, "", "mix 1"]),
        c_preserve_ingress_c=flip(0.8),
        g_preserve_ingress_gid=flip(0.8),
        g_always_tag_single=flip(0.2),
        g_id_digits=rng.choice([1, 9, 32]),
        verify_checksums=flip(),
        dedup_key=rng.choice(["sentence", "payload"]),
    )
    tables = TableSettings(
        assembly=rng.choice(["contract", "guarded", "guarded"]),
        dedup_ttl=rng.choice([0.5, 2, 30.0]),
        max_entries=rng.choice([1, 5, 1000]),
        max_pending_groups=rng.choice([1, 3, 1000, 1000]),
        max_fragments_per_group=rng.choice([1, 2, 9, 9, 99]),
        max_pending_bytes=rng.choice([70, 300, 1 << 20, 1 << 20]),
    )
    keys = [*rng.sample([*SOURCES, "udp:*"], rng.randrange(3)), "*"]
    wishes = [{"*"}, {"RMC"}, {"GPHDT", "PGRME"}, {"PGHP", "ABK"}]
    return Plan(
        options,
        Routes(0, rng.choice(list(DeduplicationMode)), {key: some_targets() for key in keys}),
        tables,
        scopes={target: rng.randrange(6) for target in some_targets()},
        as_vdm_targets=frozenset(some_targets() if flip() else ()),
        pass_through={t: frozenset(rng.choice(wishes)) for t in some_targets() if flip()},
        own_mmsi=OWN_MMSI if flip() else None,
        keeps_receptions=flip(),
        outlets={t: Form(flip(), flip(), False, flip()) for t in some_targets()},
    )


class Traffic:
    """Lines that are lost, repeated, swapped and spoilt, each as often as one seed has it."""

    def __init__(self, rng):
        self._rng, self._serial, self._recent = rng, 0, []
        self._multipart, self._tagged, self._upset, self._spoilt = (
            rng.choice([0, 0.1, 0.3, 1]) for _ in range(4)
        )
        self._sequence_ids = rng.choice(["0123456789", "0123", "1", [""]])
        self._group_ids = rng.choice([1, 3, 99, 10**6])

    def payloads(self):
        rng = self._rng
        lines = [line for _ in range(rng.randrange(1, 6)) for line in self._lines()]
        for at in range(len(lines)):
            if rng.random() < self._upset / 2:
                other = rng.randrange(len(lines))
                lines[at], lines[other] = rng.choice(
                    [(lines[other], lines[at]), (b"", lines[other]), (self._old(), lines[other])]
                )
        self._recent = (self._recent + lines)[-12:]
        ended = [self._spoil(line) + rng.choice([b"\r\n", b"\r\n", b"\n", b""]) for line in lines]
        return [b"".join(ended)] if rng.random() < 0.2 else ended

    def _old(self):
        return self._rng.choice(self._recent or [b""])

    def _lines(self):
        rng = self._rng
        if rng.random() < 0.1:
            return [self._tag(1, 1) + self._other()]
        self._serial += 1
        address = rng.choice(["AIVDM"] * 5 + ["AIVDO", "AIVDO", "=IVDM"])
        channel = rng.choice("AAB")
        if rng.random() >= self._multipart:
            payload = rng.choice([FROM_OWN_SHIP, "13u?etP", "1x00010", ""]) + rng.choice("0123")
            fields = f"1,1,,{channel},{payload},{rng.choice(['0', '0', '2', '0,x', ''])}"
            return [self._tag(1, 1) + sentence(fields, address) + self._trailer()]
        total, length = rng.choice([(2, 71), (2, 71), (2, 70), (2, 73), (3, 71), (3, 150)])
        payload = f"{rng.choice('558z')}{self._serial % rng.choice([3, 999])}".ljust(length, "0")
        size, ids = -(-length // total), self._sequence_ids
        fill = rng.choice("2245")
        header = f"{ids[self._serial % len(ids)]},{channel}"
        return [
            self._tag(n + 1, total)
            + sentence(f"{total},{n + 1},{header},{payload[n * size :][:size]},{fill}", address)
            for n in range(total)
        ]

    def _other(self):
        rng = self._rng
        date = rng.choice(
            ["2024,2,29", "2023,2,29", "2100,2,29", "2000,12,31", "1970,1,1", "0000,1,1"]
        )
        time = rng.choice(["0,0,0", "23,59,59", "24,0,0", "1,2,60", "01,002,3"])
        pghp = f"PGHP,1,{date},{time},{'x' * rng.choice([0, 80, 81])}"
        usual = ["GPRMC,1", "GPHDT,2", "PGRME,3", "PGRMC,4", "PAMXS,5", "GPABK", "GP,1", "a\\b,1"]
        return other_nmea(rng.choice([pghp, rng.choice(usual)]))

    def _time(self):
        seconds = str(1_700_000_000 + self._rng.randrange(3))
        odd = ["0", "7", "0" + seconds[1:], "9" * 20, "9" * 21, "", "x", seconds + "12"]
        exact = [seconds, seconds + "123", seconds + ".5", seconds + ".", seconds + ".0123456789"]
        return self._rng.choice([seconds, *self._rng.choice([odd, exact])])

    def _trailer(self):
        rng = self._rng
        if rng.random() >= self._tagged / 3:
            return b""
        fields = [rng.choice(["r1", "", "y" * 64, "y" * 65])] * rng.choice([0, 1, 16, 17])
        return ",".join(["", *fields, self._time() + rng.choice(["", "  "])]).encode()

    def _tag(self, ordinal, total):
        rng = self._rng
        if rng.random() >= self._tagged:
            return b""
        name = rng.choice(
            ["rx"] * 6 + ["", " ", "\x1c a\xa0", "Варна 1", "n" * 64 + rng.choice("ab")]
        )
        group_id = rng.choice([self._serial % self._group_ids] * 8 + [9999, "x", "9" * 20])
        fields = [f"s:{name}", f"c:{self._time()}", f"g:{ordinal}-{total}-{group_id}"]
        chosen = [field for field in fields if rng.random() < 0.7]
        apart = chosen + ["d:x"] * rng.choice([0, 6, 7])
        blocks = [",".join(chosen)] if rng.random() < 0.8 else apart
        opening = rng.choice([""] * 8 + ["UdPbC\0", " \v"])
        return (opening + "".join(f"\\{block}*00\\" for block in blocks)).encode()

    def _spoil(self, line):
        rng = self._rng
        if rng.random() >= self._spoilt / 2:
            return line
        at = rng.randrange(len(line) + 1)
        return line[:at] + rng.choice(_SPOILERS) + line[at + rng.randrange(3) :]
