import asyncio
import json

import pytest

from aismixer.config.load import load
from aismixer.runtime.service import Service
from aismixer.system.firewall import kernel
from aismixer.system.units import reload


@pytest.fixture(autouse=True)
def record(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel, "FOLDER", tmp_path)
    return tmp_path / "record.json"


def test_the_unit_learns_the_verdict_and_alone_is_spared_the_note(
    write, tmp_path, record, caplog, clock
):
    config, path = write("{}"), tmp_path / "s"
    record.write_text(json.dumps(kernel.Record(["an old rule"], False, "")))

    async def scenario():
        mixer = Service(load(config), clock, lambda: load(config))
        unit = reload.UnitReloads(path)
        mixer.reload_checks.append(unit.stale_rules)
        async with mixer.running(), unit.answering(mixer):
            write("station_id: new")
            assert await asyncio.to_thread(reload.ask, path)
            assert "firewall" not in caplog.text
            assert "firewall still has the old" in (await mixer.reload()).notes[-1]
            write("debgu: true")
            assert not await asyncio.to_thread(reload.ask, path)
            assert mixer.setup.config.station_id == "new"

    asyncio.run(scenario())
    assert not path.exists()


@pytest.mark.parametrize("text", [None, "", "7", '[[], false, ""]'])
def test_no_note_unless_loaded_rules_differ(write, record, text):
    if text is not None:
        record.write_text(text)
    assert reload.UnitReloads().stale_rules(load(write("{}"))) is None
