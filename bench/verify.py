"""Times `verify` and the last step of `cutover`, between two PostgreSQL servers."""

import statistics
import time

from bench.ours import Tailrace
from bench.workloads import digest, pgbench, pgbench_tables, settle
from harness.postgres import Server

SCALE = 30
GOAL_ROWS_A_SECOND = 500_000
GOAL_CUTOVER_SECONDS = 60


def measure_verify(servers: tuple[Server, Server], runs: int) -> tuple[str, bool]:
    source = servers[0].new_database()
    pgbench_tables(SCALE)(source)
    tailrace = Tailrace(source, servers[1])
    tailrace.load()
    tailrace.target.run("VACUUM ANALYZE")
    settle(*servers)

    ours, peers, peak = [], [], 0.0
    rows = SCALE * 100_011
    with tailrace.running():
        for _ in range(runs):
            measurement, output = tailrace.timed("verify")
            if f"{rows} rows compared" not in output:
                raise AssertionError(output)
            ours.append(measurement.seconds)
            peak = max(peak, measurement.peak_megabytes)
            started = time.monotonic()
            if digest(source) != digest(tailrace.target):
                raise AssertionError("verify has missed a difference")
            peers.append(time.monotonic() - started)
        tailrace.target.run("UPDATE pgbench_accounts SET abalance = 1 WHERE aid = 1234567")
        if "(aid)=(1234567)" not in tailrace.timed("verify", expect=3)[1]:
            raise AssertionError("verify has missed a difference")
    tailrace.remove()
    source.drop()

    seconds = statistics.median(ours)
    return (
        f"| verify of {rows:,} pgbench rows | {rows / seconds:,.0f} rows/s, in {peak:.0f} MB"
        f" | {GOAL_ROWS_A_SECOND:,} | {statistics.median(peers) / seconds:.2f} times as fast as a"
        " sum of hashes in each server |"
    ), rows / seconds >= GOAL_ROWS_A_SECOND


def time_cutover(servers: tuple[Server, Server], scale: int) -> tuple[float, float]:
    source = servers[0].new_database()
    pgbench(source, "--initialize", "--foreign-keys", "--scale", scale)
    source.run("ALTER TABLE pgbench_history REPLICA IDENTITY FULL")
    tailrace = Tailrace(source, servers[1])
    tailrace.load()
    with tailrace.running():
        preparing = tailrace.timed("cutover", "--prepare")[0].seconds
        pgbench(source, "--no-vacuum", "--client=4", "--transactions=5000")
        finishing = tailrace.timed("cutover")[0].seconds
    if digest(source) != digest(tailrace.target):
        raise AssertionError("the target differs after the cutover")
    tailrace.remove()
    source.drop()
    return preparing, finishing


def measure_cutover(servers: tuple[Server, Server], _runs: int) -> tuple[str, bool]:
    small, large = time_cutover(servers, 5), time_cutover(servers, 50)
    return (
        f"| the last step of a cutover, with 500,000 and 5,000,000 rows | {small[1]:.1f} s and"
        f" {large[1]:.1f} s | {GOAL_CUTOVER_SECONDS} s | preparing took {small[0]:.1f} s and"
        f" {large[0]:.1f} s |"
    ), max(small[1], large[1]) < GOAL_CUTOVER_SECONDS


VERIFY_BENCHMARKS = {"verify": measure_verify, "cutover": measure_cutover}
