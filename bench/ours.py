"""Tailrace between two PostgreSQL servers, with a target database of its own."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench.measurement import PATIENCE, Measurement, cpu_seconds, measuring, peaks_in_megabytes
from harness.postgres import Database, Server
from harness.tailrace import OPTIMISED_PROGRAM, Deployment

OPTIONS = ("--tables", "public.*")  # and not those of the peers


class Tailrace:
    """Timed from the start of `tailrace sync --once` to its exit, checks and all."""

    name = "Tailrace"

    def __init__(self, source: Database, server: Server) -> None:
        self.source = source
        self.target = server.new_database()
        self._work = tempfile.TemporaryDirectory(prefix="tailrace-bench-")
        self._usage = Path(self._work.name, "usage")
        self._deployment = Deployment(Path(self._work.name), source.url, self.target.url)
        self._deployment.launcher = [
            *("/usr/bin/time", "--format=%e %U %S %M", f"--output={self._usage}"),
            str(OPTIMISED_PROGRAM),
        ]

    def timed(self, *arguments: object, expect: int = 0) -> tuple[Measurement, str]:
        with measuring(self.source.server, self.target.server) as result:
            output = self._deployment.start(*arguments).finish(expect, PATIENCE)
        usage = self._usage.read_text().splitlines()[-1]
        result.seconds, user, system, kilobytes = map(float, usage.split())
        result.cpu_seconds, result.peak_megabytes = user + system, kilobytes / 1024
        return result, output

    def catch_up(self) -> Measurement:
        return self.timed("sync", self.source.url, self.target.url, "--once", *OPTIONS)[0]

    @contextmanager
    def running(self) -> Iterator[Measurement]:
        timer, self._deployment.launcher = self._deployment.launcher, [str(OPTIMISED_PROGRAM)]
        sync = self._deployment.start_sync(*OPTIONS)
        self._deployment.launcher = timer
        try:
            for group in ("extract", "replicat"):
                sync.until(partial(self._runs, group), f"the {group} runs")
            before = cpu_seconds(sync.pid)
            with measuring(self.source.server, self.target.server) as result:
                yield result
            result.cpu_seconds = cpu_seconds(sync.pid) - before
            result.peak_megabytes = max(peaks_in_megabytes(sync.pid).values())
        finally:
            sync.stop()

    def _runs(self, group: str) -> bool:
        return bool(self._deployment.status(group)["state"] == "running")

    load = catch_up

    def remove(self) -> None:
        self._deployment.run("drop")
        self.target.drop()
        self._work.cleanup()
