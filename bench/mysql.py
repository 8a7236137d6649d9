"""MariaDB as a source: a load beside pgloader, and a backlog beside a native replica."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bench.measurement import PATIENCE, Outcome
from harness import mysql, postgres
from harness.tailrace import OPTIMISED_PROGRAM, Deployment

GOAL = 3.0
LOADED_ROWS = 3_000_000
ACCOUNTS = 1_000_000
TRANSACTIONS = 100_000

SETTINGS = {"innodb_buffer_pool_size": "1G", "innodb_log_file_size": "1G"}
SOURCE_SETTINGS = {**SETTINGS, "innodb_flush_log_at_trx_commit": 2}  # only to write it sooner
TARGET_SETTINGS = {**SETTINGS, "innodb_flush_log_at_trx_commit": 1, "log_bin": None}
PARALLEL = {"slave_parallel_threads": 4, "slave_parallel_mode": "optimistic"}

COLUMNS = {"accounts": "id, branch, balance, name, opened", "history": "id, account, amount, at"}
TABLES = """
    CREATE TABLE accounts (id int PRIMARY KEY, branch int NOT NULL, balance decimal(12,2) NOT NULL,
                           name varchar(80) NOT NULL, opened datetime NOT NULL);
    CREATE TABLE history (id bigint PRIMARY KEY, account int, amount int, at datetime);
    INSERT INTO accounts SELECT seq, seq % 100, seq % 9973 / 4, REPEAT(MD5(seq), 2),
        '2020-01-01' + INTERVAL seq SECOND FROM seq_1_to_{rows};
    ANALYZE TABLE accounts"""
BACKLOG = """
    BEGIN NOT ATOMIC FOR i IN 1..{transactions} DO
        START TRANSACTION;
        UPDATE accounts SET balance = balance - 1 WHERE id = 1 + i * 7919 MOD {rows};
        UPDATE accounts SET balance = balance + 1 WHERE id = 1 + i * 104729 MOD {rows};
        INSERT INTO history VALUES (i, 1 + i * 7919 MOD {rows}, 1, NOW());
        COMMIT;
    END FOR; END"""


def digest(database: mysql.Database | postgres.Database, schema: str) -> list[tuple[int, ...]]:
    """Each table's row count, and a sum over its rows' hashes, as the server computes them."""
    number = "CAST(CONV({}, 16, 10) AS UNSIGNED)"
    if database.engine == "postgres":
        number = "('x' || {})::bit(32)::bigint"
    found = []
    for table, columns in COLUMNS.items():
        # pgloader gives a datetime the session's zone, which is UTC here.
        text = f"replace(concat_ws('|', {columns}), '+00', '')"
        each = number.format(f"substr(md5({text}), 1, 8)")
        (row,) = database.run(f"SELECT count(*), coalesce(sum({each}), 0) FROM {schema}.{table}")
        found.append(tuple(map(int, row)))
    return found


def check(who: str, source: mysql.Database, target: mysql.Database | postgres.Database) -> None:
    if digest(target, source.name) != digest(source, source.name):
        sys.exit(f"the target of {who} differs from the source")


def timed(work: Callable[[], object]) -> float:
    os.sync()
    started = time.monotonic()
    work()
    return time.monotonic() - started


def sync_once(stack: ExitStack, source_url: str, target_url: str) -> Callable[[], object]:
    work = stack.enter_context(tempfile.TemporaryDirectory(prefix="tailrace-bench-"))
    deployment = Deployment(Path(work), source_url, target_url)
    deployment.launcher = [os.environ.get("TAILRACE_PROGRAM", str(OPTIMISED_PROGRAM))]
    return lambda: deployment.start_sync("--once").finish(timeout=PATIENCE)


def pgloader(stack: ExitStack, source_url: str, target_url: str) -> Callable[[], object]:
    work = stack.enter_context(tempfile.TemporaryDirectory(prefix="tailrace-bench-"))
    command = ["pgloader", "--quiet", "--root-dir", work, source_url, target_url]
    return partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)


def load(server: postgres.Server, runs: int, shrink: int) -> Outcome:
    rows = LOADED_ROWS // shrink
    contenders = [("pgloader", pgloader), ("tailrace", sync_once)]
    times: dict[str, list[float]] = {name: [] for name, _ in contenders}
    with mysql.running_server("mariadb", SOURCE_SETTINGS, full_speed=True) as mariadb:
        source = mariadb.new_database()
        source.run(TABLES.format(rows=rows))
        for turn in range(runs):
            for name, prepare in contenders[:: -1 if turn % 2 else 1]:
                target = server.new_database()
                target.run(f"ALTER DATABASE {target.name} SET timezone = 'UTC'", "CHECKPOINT")
                with ExitStack() as stack:
                    times[name].append(timed(prepare(stack, source.url, target.url)))
                check(name, source, target)
                target.drop()
    theirs, ours = (statistics.median(times[name]) for name, _ in contenders)
    return (
        f"| load of {rows:,} rows, MariaDB into PostgreSQL | {theirs / ours:.2f}x ({ours:.2f} s)"
        f" | {GOAL}x | pgloader took {theirs:.2f} s |"
    ), theirs / ours >= GOAL


def run_replica(replica: mysql.Server, primary: mysql.Server) -> None:
    replica.database().run("START REPLICA")
    replica.catch_up_with(primary, PATIENCE)


def catch_up_once(turn: int, shrink: int) -> dict[str, float]:
    sizes = {"rows": ACCOUNTS // shrink, "transactions": TRANSACTIONS // shrink}
    with ExitStack() as stack:

        def start(settings: postgres.Settings) -> mysql.Server:
            return stack.enter_context(mysql.running_server("mariadb", settings, full_speed=True))

        primary = start(SOURCE_SETTINGS)
        source = primary.new_database()
        source.run(TABLES.format(**sizes))
        target = start(TARGET_SETTINGS).new_database(name=source.name)
        contenders = [("tailrace", target, sync_once(stack, source.url, target.url))]
        contenders[0][2]()
        for name, more in [("native", {}), ("parallel", PARALLEL)]:
            replica = start({**TARGET_SETTINGS, **more}).follow(primary)
            replica.catch_up_with(primary, PATIENCE)
            replica.database().run("STOP REPLICA")
            work = partial(run_replica, replica, primary)
            contenders.append((name, replica.database(source.name), work))

        source.run(BACKLOG.format(**sizes))
        times = {}
        for name, database, catch_up in contenders[:: -1 if turn % 2 else 1]:
            times[name] = timed(catch_up)
            check(name, source, database)
        return times


def catch_up(_: postgres.Server, runs: int, shrink: int) -> Outcome:
    results = [catch_up_once(turn, shrink) for turn in range(runs)]
    ours, native, parallel = (
        statistics.median(result[name] for result in results)
        for name in ("tailrace", "native", "parallel")
    )
    return (
        f"| {TRANSACTIONS // shrink:,} transactions, MariaDB to MariaDB"
        f" | {native / ours:.2f}x ({ours:.2f} s) | {GOAL}x"
        f" | a replica took {native:.2f} s, and {parallel:.2f} s with 4 threads |"
    ), native / ours >= GOAL


MYSQL_BENCHMARKS = {"mariadb-load": load, "mariadb-catch-up": catch_up}
