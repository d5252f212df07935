"""Keeps the chart of a mixer that has a status page. This module is imported only then.

It tells the chart where each antenna is, points out weak sources, and, if there is an archive,
keeps what the coverage has learned across restarts.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from aismixer.ais.geography import Position
from aismixer.chart.chart import Chart
from aismixer.config.mixer import Config
from aismixer.core.message import origin_of
from aismixer.ingress.input import InputContext
from aismixer.net.threads import in_thread
from aismixer.runtime.pipeline import Pipeline

log = logging.getLogger(__name__)
SAVE_INTERVAL = 3600.0
FINISH_TIME = 2.0


class ChartKeeper:
    """Keep `run` going for as long as the chart is in use."""

    def __init__(
        self, config: Callable[[], Config], context: InputContext, pipeline: Pipeline
    ) -> None:
        self._config, self._context, self._pipeline = config, context, pipeline
        self.chart = Chart(context.clock, token_hex(4), self._antenna_of)
        self._loaded_from: Path | None = None
        self._on_disk = asyncio.Lock()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._store_forever())
            while True:
                self.chart.tick()
                self._share_with_health()
                await asyncio.sleep(1)

    async def finish(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._load_or_save(), FINISH_TIME)

    def _antenna_of(self, name: str) -> tuple[Position | None, bool]:
        config, stations = self._config(), self._context.stations
        if named := config.position_of(name):
            return named, True
        if (station_name := origin_of(name)) is None:
            return config.position.position if config.position else None, False
        station = stations.known.get(station_name) if stations else None
        return station.uplink.position if station and station.uplink else None, False

    def _share_with_health(self) -> None:
        for name, source in self._pipeline.sources.items():
            coverage = self.chart.sources.get(name)
            source.weakness = coverage.weakness if coverage else None
            if coverage and coverage.position is None:  # A station may just have told us.
                coverage.place(*self._antenna_of(name))

    async def _store_forever(self) -> None:
        while True:
            has_folder = self._folder() is not None
            await self._load_or_save()
            await asyncio.sleep(SAVE_INTERVAL if has_folder else 1)

    def _folder(self) -> Path | None:
        """The state folder, if the archive is working. It then holds the lock, so we may write."""
        recorder = self._pipeline.recorder
        return recorder.settings.state_dir if recorder and recorder.is_keeping() else None

    async def _load_or_save(self) -> None:
        """Nothing is saved in a folder until what was there has been read."""
        if (folder := self._folder()) is None:
            return
        from aismixer.storage.coverage_file import load_coverage, save_coverage
        from aismixer.storage.faults import StorageFault

        async with self._on_disk:
            try:
                if folder == self._loaded_from:
                    learned = self.chart.learned()
                    await in_thread(lambda: save_coverage(folder, learned))
                    return
                for name, recalled in (await in_thread(lambda: load_coverage(folder))).items():
                    if coverage := self.chart.source_named(name):
                        coverage.recall(recalled)
                self._loaded_from = folder
            except StorageFault as fault:
                log.warning("the coverage is not being kept on disk: %s", fault.reason.text)
