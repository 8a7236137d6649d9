"""The other ways from one PostgreSQL to another. Each has a target database of its own."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bench.measurement import PATIENCE, Measurement, measuring
from harness.postgres import Database, Server
from harness.waiting import wait_until


def wait_for(database: Database, query: str) -> None:
    with closing(database.connect()) as connection, connection.cursor() as cursor:

        def holds() -> bool:
            cursor.execute(query)
            return bool(cursor.fetchone()[0])

        wait_until(holds, query, PATIENCE, pause=0.01)


def shell(server: Server, command: str, *arguments: object) -> None:
    """With the server's own programs first on the path. Each {} stands for an argument."""
    line = command.format(*(shlex.quote(str(each)) for each in arguments))
    environment = {**os.environ, "PATH": f"{server.programs}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", line], env=environment, capture_output=True, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"{line} failed: {done.stderr.decode()[-2000:]}")


DUMP = "pg_dump --table='public.*' --no-publications"
RESTORE = "psql --no-psqlrc --set=ON_ERROR_STOP=1"


def copy_tables(source: Database, target: Database, option: str = "") -> None:
    shell(source.server, f"{DUMP} {option} {{}} | {RESTORE} {{}}", source.url, target.url)


class Peer:
    name = ""

    def __init__(self, source: Database, server: Server) -> None:
        self.source = source
        self.target = server.new_database()

    def load(self) -> Measurement:
        with measuring(self.source.server, self.target.server) as result:
            self._copy()
        return result

    def _copy(self) -> None:
        raise NotImplementedError

    def remove(self) -> None:
        self.target.drop()


class Dump(Peer):
    name = "pg_dump"

    def _copy(self) -> None:
        copy_tables(self.source, self.target)


class Pgcopydb(Peer):
    name = "pgcopydb"

    def _copy(self) -> None:
        with tempfile.TemporaryDirectory(prefix="tailrace-bench-") as work:
            command = "pgcopydb clone --dir {} --source {} --target {}"
            shell(
                self.source.server, command, Path(work, "state"), self.source.url, self.target.url
            )


class Follower(Peer):
    """Its tables and keys must be there first; that is not timed."""

    def load(self) -> Measurement:
        copy_tables(self.source, self.target, "--schema-only")
        self._publish()
        result = super().load()
        self._wait_until_following()
        self.pause()
        return result

    def catch_up(self) -> Measurement:
        """The last transaction of every backlog moves a marker."""
        marker = self.source.value("SELECT n FROM marker")
        with measuring(self.source.server, self.target.server) as result:
            self.resume()
            wait_for(self.target, f"SELECT n = {marker} FROM marker")
        self.pause()
        return result

    @contextmanager
    def running(self) -> Iterator[None]:
        self.resume()
        wait_for(self.source, "SELECT bool_or(state = 'streaming') FROM pg_stat_replication")
        yield
        self.pause()

    def pause(self) -> None:
        self._disable()
        wait_for(self.source, "SELECT NOT bool_or(active) FROM pg_replication_slots")

    def resume(self) -> None:
        raise NotImplementedError

    def _publish(self) -> None:
        raise NotImplementedError

    def _wait_until_following(self) -> None:
        raise NotImplementedError

    def _disable(self) -> None:
        raise NotImplementedError


class Subscription(Follower):
    name = "subscription"

    def _publish(self) -> None:
        self.source.run("CREATE PUBLICATION native FOR TABLES IN SCHEMA public")

    def _copy(self) -> None:
        self.target.run(
            f"CREATE SUBSCRIPTION native CONNECTION '{self.source.url}' PUBLICATION native"
        )
        wait_for(self.target, "SELECT bool_and(srsubstate IN ('s', 'r')) FROM pg_subscription_rel")

    def _wait_until_following(self) -> None:
        wait_for(self.target, "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")

    def resume(self) -> None:
        self.target.run("ALTER SUBSCRIPTION native ENABLE")

    def _disable(self) -> None:
        self.target.run("ALTER SUBSCRIPTION native DISABLE")

    def remove(self) -> None:
        self.target.run("DROP SUBSCRIPTION native")
        self.source.run("DROP PUBLICATION native")
        super().remove()


class Pglogical(Follower):
    name = "pglogical"

    def _publish(self) -> None:
        for name, database in ("provider", self.source), ("subscriber", self.target):
            database.run(
                "CREATE EXTENSION pglogical",
                f"SELECT pglogical.create_node('{name}', '{database.url}')",
            )
        self.source.run(
            """SELECT pglogical.replication_set_add_table(
                   CASE WHEN relhasindex THEN 'default' ELSE 'default_insert_only' END, oid)
               FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace"""
        )

    def _copy(self) -> None:
        self.target.run(f"SELECT pglogical.create_subscription('peer', '{self.source.url}')")

    def _wait_until_following(self) -> None:
        status = "SELECT status = 'replicating' FROM pglogical.show_subscription_status()"
        wait_for(self.target, status)

    def resume(self) -> None:
        self.target.run("SELECT pglogical.alter_subscription_enable('peer', true)")

    def _disable(self) -> None:
        self.target.run("SELECT pglogical.alter_subscription_disable('peer', true)")
