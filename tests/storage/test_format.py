"""docs/archive-format.md against the files."""

import json
import re
import sqlite3
import zlib
from contextlib import closing

from aismixer.storage import archive_file, history_file
from tests.storage.support import HOUR, START, execute
from tests.support.process import ROOT

PAGE = (ROOT / "docs/archive-format.md").read_text()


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
    mixer.hear(20)
    found = read_as_the_page_says(mixer.folder)
    assert len(found) == 310
    assert found == mixer.read()
    one_vessel = set(mixer.read(mmsis=[200_000_003]))
    assert set() < one_vessel <= set(read_as_the_page_says(mixer.folder, 200_000_003)) < set(found)


def test_the_page_names_every_table_and_column(mixer):
    mixer.fill_files(1)
    mixer.store.add_history([], [], START)
    columns = (
        "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c"
        " WHERE m.type = 'table'"
    )
    paths = mixer.files[0], mixer.state_dir / history_file.FILE_NAME
    names = {name for path in paths for row in execute(path, columns) for name in row}
    assert {"info", "seen_age", "outages"} <= names <= set(re.findall(r"`(\w+)`", PAGE))


def test_the_page_gives_the_present_versions():
    for form in archive_file.FORMAT, history_file.FORMAT:
        name = form.application_id
        assert f"| `0x{name.hex().upper()}` (`{name.decode()}`) | {form.version} |" in PAGE
