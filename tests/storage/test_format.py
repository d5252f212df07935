"""docs/reference/archive-format.md and docs/reference/spool-format.md against the files."""

import json
import re
import sqlite3
import zlib
from contextlib import closing

from aismixer.core.engine import Sender
from aismixer.storage import archive_file, history_file, spool_file
from aismixer.storage.archive_writer import Relayed
from aismixer.uplink.packing import Cursor
from aismixer.uplink.records import unpack_records
from aismixer.uplink.spans import Span
from tests.storage.spooling import batch
from tests.storage.support import HOUR, START, execute, reception
from tests.support.process import ROOT

PAGE = (ROOT / "docs/reference/archive-format.md").read_text()
SPOOL_PAGE = (ROOT / "docs/reference/spool-format.md").read_text()


def read_as_the_page_says(folder, mmsi=None):
    """This uses nothing of aismixer's. Given an MMSI, it reads only the blocks that may hold it."""
    found = []
    for path in folder.iterdir():
        if not re.fullmatch(r"\d{8,}\.sqlite", path.name):
            continue
        with closing(sqlite3.connect(path)) as file:
            assert file.execute("PRAGMA application_id").fetchone() == (0x41495361,)
            assert file.execute("PRAGMA user_version").fetchone() == (1,)
            file.execute("BEGIN")
            shift, is_certain = file.execute("SELECT shift, is_certain FROM info").fetchone()
            blocks = file.execute(
                "SELECT data FROM journal UNION ALL SELECT data FROM blocks"
                " WHERE ?1 IS NULL OR ?1 BETWEEN first_mmsi AND last_mmsi",
                (mmsi,),
            )
            for (data,) in blocks:
                senders, *columns = json.loads(zlib.decompress(data))
                time = shift
                for step, rank, sender, text in zip(*columns, strict=True):
                    time += step
                    source, origin, is_uncertain = [*senders[sender], False][:3]
                    is_right = bool(is_certain) and not is_uncertain
                    found.append((time, rank, (source, origin, is_uncertain), text, is_right))
    return sorted(found, key=lambda reception: reception[:2])


def test_a_reader_written_from_the_page_gets_the_same_receptions(mixer, small_segments):
    mixer.set_clock(-HOUR)
    mixer.fill_files(1)
    mixer.set_clock(-START)
    mixer.hear(120)
    mixer.set_clock(0, is_synchronised=True)
    mixer.hear(120, ago=5 * HOUR)
    mixer.hear(19)
    doubted = reception(0, sender=Sender("udpsec:north", "north", is_time_uncertain=True))
    mixer.store.write([(mixer.uptime - 9, [doubted])], mixer.clock, mixer.limits)
    found = read_as_the_page_says(mixer.folder)
    assert len(found) == 310
    assert found == mixer.read()
    one_vessel = set(mixer.read(mmsis=[200_000_003]))
    assert set() < one_vessel <= set(read_as_the_page_says(mixer.folder, 200_000_003)) < set(found)


def names_in(*paths):
    columns = (
        "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c"
        " WHERE m.type = 'table'"
    )
    return {name for path in paths for row in execute(path, columns) for name in row}


def test_the_page_names_every_table_and_column(mixer):
    relayed = Relayed(0, [reception(0)], [0], ("north", Span(1, 0, 1)))
    mixer.store.write([relayed], mixer.clock, mixer.limits)
    mixer.store.add_history([], [], START)
    names = names_in(mixer.files[0], mixer.state_dir / history_file.FILE_NAME)
    assert {"info", "seen_age", "outages", "receipts"} <= names <= set(re.findall(r"`(\w+)`", PAGE))


def test_a_spool_is_as_its_page_says(station):
    station.write(written := batch(300, 340, stream=77, heard=5000))
    assert {"chunks"} <= names_in(station.path) <= set(re.findall(r"`(\w+)`", SPOOL_PAGE))
    assert execute(station.path, "SELECT * FROM streams") == [(1, 77, 40, 8900, *station.clock)]
    ((*row, data),) = execute(station.path, "SELECT * FROM chunks")
    cursor = Cursor(zlib.decompress(data))
    assert row == [2**40 + 300, 40, 5000]
    assert (cursor.unsigned(), cursor.unsigned(), unpack_records(cursor)) == written


def test_the_pages_give_the_present_versions():
    for module, page in (archive_file, PAGE), (history_file, PAGE), (spool_file, SPOOL_PAGE):
        name, version, _ = module.FORMAT
        assert f"| `0x{name.hex().upper()}` (`{name.decode()}`) | {version} |" in page
