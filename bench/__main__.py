"""Runs the workloads, compares the data, and prints a table of medians."""

import argparse
import os
import statistics
import sys

from bench.contenders import Measurement, Subscription, Tailrace
from bench.kafka import FULL, KAFKA_BENCHMARKS, TINY
from bench.logminer import LOGMINER_BENCHMARKS
from bench.mysql import MYSQL_BENCHMARKS
from bench.paths import BENCHMARKS
from bench.verify import VERIFY_BENCHMARKS
from bench.workloads import WORKLOADS, Workload, digest, settle
from harness.postgres import DEBIAN_VERSION, Server, running_server

MEMORY_GOAL_MEGABYTES = 128

# Both servers, for both contenders. fsync and full-page writes are on, as they are by default.
SETTINGS = {
    "shared_buffers": "1GB",
    "max_wal_size": "20GB",
    "checkpoint_timeout": "1h",
    "autovacuum": "off",
    "wal_retrieve_retry_interval": "10ms",  # or a subscription waits up to 5 s to start
    "wal_sender_timeout": 0,
    "wal_receiver_timeout": 0,
}


def run_once(
    workload: Workload, servers: tuple[Server, Server], turn: int
) -> dict[str, Measurement]:
    """Both contenders replicate the very same data, and take turns at going first."""
    source = servers[0].new_database()
    source.run(
        f"ALTER DATABASE {source.name} SET synchronous_commit = off",  # only to write it sooner
        "CREATE TABLE marker (n int PRIMARY KEY); INSERT INTO marker VALUES (0)",
    )
    workload.prepare(source)
    contenders: list[Subscription | Tailrace] = [
        Subscription(source, servers[1]),
        Tailrace(source, servers[1]),
    ]
    if turn % 2:
        contenders.reverse()

    results = {}
    for contender in contenders:
        settle(*servers)
        results[contender.name] = contender.load()
    if workload.backlog is not None:
        workload.backlog(source)
        source.run("SET synchronous_commit = on", "UPDATE marker SET n = n + 1")
        for contender in contenders:
            settle(*servers)
            results[contender.name] = contender.catch_up()

    expected = digest(source)
    for contender in contenders:
        if digest(contender.target) != expected:
            sys.exit(f"{workload.title}: the target of {contender.name} differs from the source")
        contender.remove()
    source.drop()
    return results


def report(workload: Workload, runs: list[dict[str, Measurement]]) -> tuple[str, bool]:
    native = statistics.median(run["native"].seconds for run in runs)
    ours = statistics.median(run["tailrace"].seconds for run in runs)
    cpu = statistics.median(run["tailrace"].cpu_seconds for run in runs)
    peak = max(run["tailrace"].peak_megabytes for run in runs)
    met = native / ours >= (workload.goal or 0) and peak < MEMORY_GOAL_MEGABYTES
    goal = f"{workload.goal}x" if workload.goal else "memory"
    return (
        f"| {workload.title} | {native:.2f} | {ours:.2f} | {native / ours:.2f}x | {goal}"
        f" | {cpu:.2f} | {peak:.0f} | {'met' if met else 'MISSED'} |"
    ), met


def main() -> int:
    keys = [workload.key for workload in WORKLOADS]
    keys += [
        *BENCHMARKS,
        *VERIFY_BENCHMARKS,
        *KAFKA_BENCHMARKS,
        *MYSQL_BENCHMARKS,
        *LOGMINER_BENCHMARKS,
    ]
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=keys, default=keys)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--postgres", type=int, default=DEBIAN_VERSION, metavar="VERSION")
    parser.add_argument(
        "--tiny", action="store_true", help="only see that those of Kafka and MariaDB run"
    )
    arguments = parser.parse_args()

    rows = []
    with (
        running_server(arguments.postgres, SETTINGS) as source,
        running_server(arguments.postgres, SETTINGS) as target,
    ):
        version = source.database().value("SHOW server_version")
        for workload in (each for each in WORKLOADS if each.key in arguments.only):
            runs = []
            for turn in range(arguments.runs if workload.goal else 1):
                runs.append(run_once(workload, (source, target), turn))
                times = ", ".join(f"{name} {run.seconds:.2f} s" for name, run in runs[-1].items())
                print(f"{workload.title}: {times}", file=sys.stderr)
            rows.append(report(workload, runs))
        path_rows = [
            measure((source, target), arguments.runs)
            for key, measure in (BENCHMARKS | VERIFY_BENCHMARKS).items()
            if key in arguments.only
        ]
        path_rows += [
            measure((source, target), arguments.runs, TINY if arguments.tiny else FULL)
            for key, measure in KAFKA_BENCHMARKS.items()
            if key in arguments.only
        ]
        path_rows += [
            compare(target, arguments.runs, 100 if arguments.tiny else 1)
            for key, compare in MYSQL_BENCHMARKS.items()
            if key in arguments.only
        ]
    path_rows += [
        measure(arguments.runs)
        for key, measure in LOGMINER_BENCHMARKS.items()
        if key in arguments.only
    ]

    print(f"\nPostgreSQL {version}, {os.cpu_count()} cores, medians of {arguments.runs}.")
    print("Every target was equal to its source.")
    if rows:
        print("\n| work | native, s | Tailrace, s | ratio | goal | our CPU, s", end=" ")
        print("| largest process, MB | |\n|---|---|---|---|---|---|---|---|")
        print("\n".join(row for row, _ in rows))
    if path_rows:
        print("\n| work | result | goal | beside it | |\n|---|---|---|---|---|")
        print("\n".join(f"{row} {'met' if met else 'MISSED'} |" for row, met in path_rows))
    return 0 if all(met for _, met in rows + path_rows) else 1


if __name__ == "__main__":
    sys.exit(main())
