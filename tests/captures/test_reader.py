import gzip
import lzma
from contextlib import closing

import pytest

from aismixer.captures.reader import CaptureError, CaptureFile
from aismixer.health.drops import Drop
from tests.captures.support import T, tagged

LINES = [tagged(T + n, n) for n in range(2000)]
CLEAN = b"\r\n".join(LINES) + b"\r\n"
TEXT, HALF = CLEAN.decode(), CLEAN.index(LINES[1000])

SAVED_AS = {
    "no final newline": CLEAN.strip(),
    "CR": CLEAN.replace(b"\n", b""),
    "CR CR LF": CLEAN.replace(b"\r", b"\r\r"),
    "BOM": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "UTF-16 with no BOM": TEXT.encode("utf-16-be"),
    "UTF-16 appended": CLEAN[:HALF] + TEXT[HALF:].encode("utf-16"),
    "power cut": CLEAN[:HALF] + bytes(100_000) + CLEAN[HALF:],
    "gzip": gzip.compress(CLEAN),
    "two gzips": gzip.compress(CLEAN[:999]) + gzip.compress(CLEAN[999:]),
    "gzip of UTF-16": gzip.compress(TEXT.encode("utf-16")),
}


def read(path):
    with closing(CaptureFile(str(path))) as file:
        return file, list(file.lines())


@pytest.mark.parametrize("form", SAVED_AS)
def test_however_it_was_saved_the_lines_are_the_same(write, form):
    file, lines = read(write(SAVED_AS[form], "capture"))
    assert (lines, file.damage, file.bytes_read) == (LINES, None, file.size)


def test_a_huge_line_is_counted_and_costs_no_other(write):
    file, lines = read(write(CLEAN[:HALF] + b"x" * 3_000_000 + b"\n" + CLEAN[HALF:], "capture"))
    assert (lines, file.counters.drops) == (LINES, {Drop.TOO_LONG: 1})


def test_a_truncated_gzip_gives_what_it_has(write):
    file, lines = read(write(gzip.compress(CLEAN)[:-2000], "capture"))
    assert len(lines) > 1000
    assert lines[:-1] == LINES[: len(lines) - 1]
    assert file.damage == "the gzip data is cut short"


def test_a_damaged_gzip_says_so(write):
    file, _ = read(write(gzip.compress(CLEAN)[:-8] + bytes(8), "capture"))
    assert file.damage == "the gzip data is damaged"


def test_another_packing_is_named(write):
    with pytest.raises(CaptureError, match="packed with xz; unpack it first"):
        read(write(lzma.compress(CLEAN), "capture"))
