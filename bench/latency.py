"""From a commit in the source until the row is visible in the target, under a steady load."""

import re
import select
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime
from functools import partial
from typing import Any

import psycopg2
from psycopg2.extras import LogicalReplicationConnection

from bench.floors import hold_log
from bench.measurement import Measurement, Outcome, cost
from bench.ours import Tailrace
from bench.peers import Subscription, wait_for
from bench.workloads import digest, new_source, pgbench, settle
from harness.postgres import Database, Server

RATE = 1000
CLIENTS = 4
TRANSACTIONS = 10_000
GOAL_MS = 20
PATIENCE = 10 * TRANSACTIONS / RATE

Delays = tuple[float, float]  # the median and the 99th percentile, in milliseconds


def _watch(target: Database) -> list[float]:
    """Looks every millisecond. Rows need not arrive in the order of their ids."""
    delays: dict[int, float] = {}
    first = 1
    with closing(target.connect()) as connection, connection.cursor() as cursor:
        cursor.execute("SET enable_seqscan = off")
        cursor.execute(
            "PREPARE look AS SELECT id, extract(epoch FROM clock_timestamp() - at)::float8 * 1000"
            " FROM ticks WHERE id >= $1"
        )
        deadline = time.monotonic() + PATIENCE
        while len(delays) < TRANSACTIONS:
            if time.monotonic() > deadline:
                raise SystemExit("latency: the rows did not arrive")
            time.sleep(0.001)
            cursor.execute(f"EXECUTE look({first})")
            for number, delay in cursor.fetchall():
                delays.setdefault(number, delay)
            while first in delays:
                first += 1
    return list(delays.values())


def _listen(stream: Any) -> list[float]:
    """Each row counts when the source's log brings it."""
    delays: list[float] = []
    while len(delays) < TRANSACTIONS:
        message = stream.read_message()
        if message is None:
            if not select.select([stream], [], [], PATIENCE)[0]:
                raise SystemExit("latency: the log did not bring the rows")
        elif message.payload.startswith(b"I"):
            (at,) = re.findall(rb"\d{4}-\d\d-\d\d .*", message.payload)
            delays.append((time.time() - datetime.fromisoformat(at.decode()).timestamp()) * 1000)
    return delays


def _delays(written: Database, watch: Callable[[], list[float]]) -> Delays:
    script = written.server.home / "tick.sql"
    script.write_text("INSERT INTO ticks (at) VALUES (clock_timestamp())")
    with ThreadPoolExecutor() as pool:
        watched = pool.submit(watch)
        load = f"--rate={RATE}", f"--client={CLIENTS}", f"--transactions={TRANSACTIONS // CLIENTS}"
        pgbench(written, "--no-vacuum", "--protocol=prepared", f"--file={script}", *load)
    percentiles = statistics.quantiles(watched.result(), n=100)
    return percentiles[49], percentiles[98]


def _with_ticks(server: Server) -> Database:
    database = new_source(server)
    database.run(
        f"ALTER DATABASE {database.name} RESET synchronous_commit",
        "CREATE TABLE ticks (id bigserial PRIMARY KEY, at timestamptz)",
    )
    return database


def _replicated(contender: Tailrace | Subscription) -> tuple[Delays, Measurement | None]:
    source, target = contender.source, contender.target
    contender.load()
    settle(source.server, target.server)
    with contender.running() as used:
        delays = _delays(source, partial(_watch, target))
    if digest(target) != digest(source):
        raise SystemExit("latency: the target differs from the source")
    contender.remove()
    source.drop()
    return delays, used


def _only_read(server: Server) -> Delays:
    source = _with_ticks(server)
    hold_log(source)
    settle(server)
    connection = psycopg2.connect(source.url, connection_factory=LogicalReplicationConnection)
    with closing(connection), connection.cursor() as stream:
        stream.start_replication(
            "floor", options={"proto_version": 1, "publication_names": "floor"}
        )
        delays = _delays(source, partial(_listen, stream))
    wait_for(source, "SELECT NOT active FROM pg_replication_slots WHERE slot_name = 'floor'")
    source.run("SELECT pg_drop_replication_slot('floor')")
    source.drop()
    return delays


def _only_written(server: Server) -> Delays:
    target = _with_ticks(server)
    settle(server)
    delays = _delays(target, partial(_watch, target))
    target.drop()
    return delays


def latency(servers: tuple[Server, Server], runs: int) -> tuple[Outcome, Outcome]:
    """The delays, and the cost."""
    results, costs = [], []
    for _ in range(runs):
        delays, used = _replicated(Tailrace(_with_ticks(servers[0]), servers[1]))
        theirs, _ = _replicated(Subscription(_with_ticks(servers[0]), servers[1]))
        results.append((delays, theirs, _only_read(servers[0]), _only_written(servers[1])))
        assert used
        costs.append(used)
    ours, native, read, written = (
        [statistics.median(run[who][which] for run in results) for which in (0, 1)]
        for who in range(4)
    )
    title = f"commit to visible, at {RATE:,} transactions/s"
    return (
        f"| {title} | median {ours[0]:.1f} ms, p99 {ours[1]:.1f} ms"
        f" | p99 {GOAL_MS} ms | a subscription: {native[0]:.1f} ms and {native[1]:.1f} ms;"
        f" floor: read {read[0]:.1f} ms and {read[1]:.1f} ms,"
        f" write {written[0]:.1f} ms and {written[1]:.1f} ms |",
        ours[1] < GOAL_MS,
    ), cost(title, costs)


LATENCY_BENCHMARKS = {"latency": latency}
