"""Runs the workloads, compares the data, and prints a table of medians."""

import argparse
import os
import sys

from bench.kafka import DEBEZIUM_BENCHMARKS, FULL, KAFKA_BENCHMARKS, TINY
from bench.latency import LATENCY_BENCHMARKS
from bench.logminer import LOGMINER_BENCHMARKS
from bench.measurement import COST_HEAD, Outcome
from bench.mysql import MYSQL_BENCHMARKS
from bench.paths import BENCHMARKS
from bench.race import SPEED_HEAD, Race
from bench.scale import SCALE_BENCHMARKS
from bench.verify import VERIFY_BENCHMARKS
from bench.workloads import WORKLOADS, two_servers
from harness.postgres import DEBIAN_VERSION, Server

Rows = list[Outcome]

VERSIONS = [DEBIAN_VERSION, 18]
OTHER_HEAD = ["work", "result", "goal", "beside it", ""]


def print_table(head: list[str], rows: Rows) -> None:
    if rows:
        print(f"\n| {' | '.join(head)} |\n|{'---|' * len(head)}")
        print("\n".join(f"{row} {'met' if met else 'MISSED'} |" for row, met in rows), flush=True)


def run_the_rest(servers: tuple[Server, Server], arguments: argparse.Namespace) -> Rows:
    """Those that are run with one version of PostgreSQL only."""
    only, runs = arguments.only, arguments.runs
    plain = BENCHMARKS | VERIFY_BENCHMARKS
    return [
        *(measure(servers, runs) for key, measure in plain.items() if key in only),
        *(
            compare(servers[1], runs, 100 if arguments.tiny else 1)
            for key, compare in MYSQL_BENCHMARKS.items()
            if key in only
        ),
        *(measure(runs) for key, measure in LOGMINER_BENCHMARKS.items() if key in only),
    ]


def run_on(version: int, arguments: argparse.Namespace) -> Rows:
    only, runs = arguments.only, arguments.runs
    races = [Race(workload, version) for workload in WORKLOADS if workload.key in only]
    for race in races:
        for _ in range(runs if race.workload.goal else 1):
            race.run()
    size = TINY if arguments.tiny else FULL
    with two_servers(version) as servers:
        with_costs = [
            *(measure(servers, runs) for key, measure in LATENCY_BENCHMARKS.items() if key in only),
            *(
                measure(servers, runs, size)
                for key, measure in DEBEZIUM_BENCHMARKS.items()
                if key in only
            ),
        ]
        others = [
            *(outcome for outcome, _ in with_costs),
            *(
                measure(servers, runs, size)
                for key, measure in KAFKA_BENCHMARKS.items()
                if key in only
            ),
            *(measure(servers, runs) for key, measure in SCALE_BENCHMARKS.items() if key in only),
        ]
        if version == arguments.postgres[0]:
            others += run_the_rest(servers, arguments)
        name = servers[0].database().value("SHOW server_version")

    speeds = [race.speed() for race in races]
    costs = [race.cost() for race in races] + [cost for _, cost in with_costs]
    print(f"\nPostgreSQL {name}, {os.cpu_count()} cores, medians of {runs}.")
    print("Every target was equal to its source.")
    for head, rows in (SPEED_HEAD, speeds), (COST_HEAD, costs), (OTHER_HEAD, others):
        print_table(head, rows)
    return speeds + costs + others


def main() -> int:
    keys = [workload.key for workload in WORKLOADS]
    keys += [
        *LATENCY_BENCHMARKS,
        *SCALE_BENCHMARKS,
        *BENCHMARKS,
        *VERIFY_BENCHMARKS,
        *DEBEZIUM_BENCHMARKS,
        *KAFKA_BENCHMARKS,
        *MYSQL_BENCHMARKS,
        *LOGMINER_BENCHMARKS,
    ]
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=keys, default=keys)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--postgres", type=int, nargs="+", default=VERSIONS, metavar="VERSION")
    parser.add_argument(
        "--tiny", action="store_true", help="only see that those of Kafka and MariaDB run"
    )
    arguments = parser.parse_args()

    rows = [row for version in arguments.postgres for row in run_on(version, arguments)]
    return 0 if all(met for _, met in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
