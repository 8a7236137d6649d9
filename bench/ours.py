"""The two ways of replicating that are compared. Each has a target database of its own."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.postgres import Database, Server
from harness.tailrace import OPTIMISED_PROGRAM, Deployment
from harness.waiting import wait_until

PATIENCE = 1800


@dataclass
class Measurement:
    seconds: float
    cpu_seconds: float = 0  # these two are of Tailrace's own processes
    peak_megabytes: float = 0


class Subscription:
    name = "native"

    def __init__(self, source: Database, server: Server) -> None:
        self.source = source
        self.target = server.new_database()
        self.slot = f"native_{self.target.name}"

    def _wait_for(self, query: str) -> None:
        with closing(self.target.connect()) as connection, connection.cursor() as cursor:

            def holds() -> bool:
                cursor.execute(query)
                return bool(cursor.fetchone()[0])

            wait_until(holds, query, PATIENCE, pause=0.01)

    def load(self) -> Measurement:
        """Its tables and keys must be there first; that is not timed."""
        schema = self.source.server.program(
            "pg_dump", "--schema-only", "--no-publications", self.source.url
        )
        script = self.target.server.home / "schema.sql"
        script.write_text(schema)
        self.target.server.program("psql", "-v", "ON_ERROR_STOP=1", "-f", script, self.target.url)
        self.source.run(f"CREATE PUBLICATION {self.slot} FOR ALL TABLES")

        started = time.monotonic()
        self.target.run(
            f"CREATE SUBSCRIPTION {self.slot} CONNECTION '{self.source.url}'"
            f" PUBLICATION {self.slot}"
        )
        self._wait_for("SELECT bool_and(srsubstate IN ('s', 'r')) FROM pg_subscription_rel")
        seconds = time.monotonic() - started
        self._wait_for("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")
        self._pause()
        return Measurement(seconds)

    def catch_up(self) -> Measurement:
        """The last transaction of every backlog moves a marker."""
        marker = self.source.value("SELECT n FROM marker")
        started = time.monotonic()
        self.target.run(f"ALTER SUBSCRIPTION {self.slot} ENABLE")
        self._wait_for(f"SELECT n = {marker} FROM marker")
        seconds = time.monotonic() - started
        self._pause()
        return Measurement(seconds)

    def _pause(self) -> None:
        self.target.run(f"ALTER SUBSCRIPTION {self.slot} DISABLE")
        query = f"SELECT NOT active FROM pg_replication_slots WHERE slot_name = '{self.slot}'"
        wait_until(lambda: self.source.value(query), "the subscription has stopped")

    def remove(self) -> None:
        self.target.run(f"DROP SUBSCRIPTION {self.slot}")
        self.target.drop()


class Tailrace:
    """Timed from the start of `tailrace sync --once` to its exit, checks and all."""

    name = "tailrace"

    def __init__(self, source: Database, server: Server) -> None:
        self.target = server.new_database()
        self._work = tempfile.TemporaryDirectory(prefix="tailrace-bench-")
        self._usage = Path(self._work.name, "usage")
        self._deployment = Deployment(Path(self._work.name), source.url, self.target.url)
        self._deployment.launcher = [
            *("/usr/bin/time", "--format=%e %U %S %M", f"--output={self._usage}"),
            str(OPTIMISED_PROGRAM),
        ]

    def timed(self, *arguments: object, expect: int = 0) -> tuple[Measurement, str]:
        output = self._deployment.start(*arguments).finish(expect, PATIENCE)
        usage = self._usage.read_text().splitlines()[-1]
        seconds, user, system, kilobytes = map(float, usage.split())
        return Measurement(seconds, user + system, kilobytes / 1024), output

    def catch_up(self) -> Measurement:
        return self.timed("sync", self._deployment.source_url, self.target.url, "--once")[0]

    @contextmanager
    def running(self) -> Iterator[None]:
        timer, self._deployment.launcher = self._deployment.launcher, [str(OPTIMISED_PROGRAM)]
        sync = self._deployment.start_sync()
        self._deployment.launcher = timer
        try:
            for group in ("extract", "replicat"):
                sync.until(partial(self._runs, group), f"the {group} runs")
            yield
        finally:
            sync.stop()

    def _runs(self, group: str) -> bool:
        return bool(self._deployment.status(group)["state"] == "running")

    load = catch_up

    def remove(self) -> None:
        self._deployment.run("drop")
        self.target.drop()
        self._work.cleanup()
