"""What each server needs by itself: the source only read, and the target only written."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bench.peers import DUMP, RESTORE, copy_tables, shell
from bench.workloads import digest, settle
from harness.postgres import Database, Server


@dataclass
class Floor:
    read_seconds: float
    write_seconds: float


def _timed(server: Server, command: str, *arguments: object) -> float:
    settle(server)
    started = time.monotonic()
    shell(server, command, *arguments)
    return time.monotonic() - started


def _finish(source: Database, target: Database, floor: Floor) -> Floor:
    if digest(target) != digest(source):
        raise SystemExit("the floor's target differs from the source")
    return floor


def read_tables(source: Database) -> float:
    return _timed(source.server, f"{DUMP} {{}} >/dev/null", source.url)


def hold_log(source: Database) -> None:
    source.run(
        "CREATE PUBLICATION floor FOR TABLES IN SCHEMA public",
        "SELECT pg_create_logical_replication_slot('floor', 'pgoutput')",
    )


def read_log(source: Database) -> float:
    """What has come since `hold_log`, decoded and thrown away inside the server."""
    query = (
        "SET logical_decoding_work_mem = '256MB'; SET work_mem = '1GB';"
        "SELECT count(*) FROM pg_logical_slot_get_binary_changes("
        "'floor', NULL, NULL, 'proto_version', '1', 'publication_names', 'floor')"
    )
    seconds = _timed(source.server, f"{RESTORE} --command={{}} {{}}", query, source.url)
    source.run("SELECT pg_drop_replication_slot('floor')")
    return seconds


def floor_of_load(source: Database, server: Server) -> Floor:
    target = server.new_database()
    read = read_tables(source)
    with tempfile.TemporaryDirectory(prefix="tailrace-bench-") as work:
        script = Path(work, "dump.sql")
        shell(source.server, f"{DUMP} --file={{}} {{}}", script, source.url)
        write = _timed(server, f"{RESTORE} --file={{}} {{}}", script, target.url)
    return _finish(source, target, Floor(read, write))


class BacklogFloor:
    """Made before the backlog is written. The backlog deletes no row, and changes no key."""

    def __init__(self, source: Database, server: Server) -> None:
        self.source = source
        self.target = server.new_database()
        copy_tables(source, self.target)
        hold_log(source)

    def _stage(self, table: str) -> str:
        """Puts the rows that are to change beside the table, and returns what changes them."""
        self.target.run(f"CREATE UNLOGGED TABLE staged.later (LIKE {table})")
        shell(
            self.source.server,
            f"{RESTORE} --command={{}} {{}} | {RESTORE} --command={{}} {{}}",
            *(f"COPY {table} TO STDOUT", self.source.url),
            *("COPY staged.later FROM STDIN", self.target.url),
        )
        columns = [name for (name,) in self.target.run(
            f"SELECT attname FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attnum > 0"
            " ORDER BY attnum"
        )]  # fmt: skip
        key, names = columns[0], ", ".join(columns)
        self.target.run(
            f"""CREATE UNLOGGED TABLE staged.new_{table} AS SELECT * FROM staged.later l
                    WHERE NOT EXISTS (SELECT FROM {table} WHERE {key} = l.{key});
                CREATE UNLOGGED TABLE staged.changed_{table} AS SELECT l.* FROM staged.later l
                    JOIN {table} t USING ({key}) WHERE l::text <> t::text ORDER BY {key};
                DROP TABLE staged.later; ANALYZE {table}, staged.changed_{table};"""
        )
        return (
            f"UPDATE {table} t SET ({names}) = ROW(c.*) FROM staged.changed_{table} c"
            f" WHERE t.{key} = c.{key}; INSERT INTO {table} TABLE staged.new_{table};"
        )

    def measure(self) -> Floor:
        read = read_log(self.source)
        self.target.run("CREATE SCHEMA staged")
        tables = self.source.run("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        # A hash join would visit the rows in no order, which is slower.
        script = "SET session_replication_role = replica; SET enable_hashjoin = off;"
        script += "SET work_mem = '256MB';"
        script += "".join(self._stage(table) for (table,) in tables)
        write = _timed(
            self.target.server, f"{RESTORE} --command={{}} {{}}", script, self.target.url
        )
        return _finish(self.source, self.target, Floor(read, write))
