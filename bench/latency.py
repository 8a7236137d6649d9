"""From a commit in the source until the row is visible in the target, under a steady load."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from bench.ours import Tailrace
from bench.peers import Subscription
from bench.workloads import digest, new_source, pgbench, settle
from harness.postgres import Database, Server

RATE = 1000
CLIENTS = 4
TRANSACTIONS = 10_000
GOAL_MS = 20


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
        deadline = time.monotonic() + 10 * TRANSACTIONS / RATE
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


def _delays(source: Database, target: Database) -> tuple[float, float]:
    """The median and the 99th percentile, in milliseconds."""
    script = source.server.home / "tick.sql"
    script.write_text("INSERT INTO ticks (at) VALUES (clock_timestamp())")
    settle(source.server, target.server)
    with ThreadPoolExecutor() as pool:
        watched = pool.submit(_watch, target)
        load = f"--rate={RATE}", f"--client={CLIENTS}", f"--transactions={TRANSACTIONS // CLIENTS}"
        pgbench(source, "--no-vacuum", "--protocol=prepared", f"--file={script}", *load)
    percentiles = statistics.quantiles(watched.result(), n=100)
    if digest(target) != digest(source):
        raise SystemExit("latency: the target differs from the source")
    return percentiles[49], percentiles[98]


def _run(servers: tuple[Server, Server], is_ours: bool) -> tuple[float, float]:
    source = new_source(servers[0])
    source.run(
        f"ALTER DATABASE {source.name} RESET synchronous_commit",
        "CREATE TABLE ticks (id bigserial PRIMARY KEY, at timestamptz)",
    )
    contender = Tailrace(source, servers[1]) if is_ours else Subscription(source, servers[1])
    contender.load()
    with contender.running():
        delays = _delays(source, contender.target)
    contender.remove()
    source.drop()
    return delays


def latency(servers: tuple[Server, Server], runs: int) -> tuple[str, bool]:
    results = [(_run(servers, is_ours=True), _run(servers, is_ours=False)) for _ in range(runs)]
    ours, native = (
        [statistics.median(run[who][which] for run in results) for which in (0, 1)]
        for who in (0, 1)
    )
    return (
        f"| commit to visible, at {RATE:,} transactions/s"
        f" | median {ours[0]:.1f} ms, p99 {ours[1]:.1f} ms"
        f" | p99 {GOAL_MS} ms | a subscription: {native[0]:.1f} ms and {native[1]:.1f} ms |"
    ), ours[1] < GOAL_MS


LATENCY_BENCHMARKS = {"latency": latency}
