"""Ten times the work may take ten times as long, and no more memory than the goal. One run each."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bench.floors import BacklogFloor, Floor, floor_of_load
from bench.measurement import MEMORY_GOAL_MEGABYTES, Measurement, Outcome
from bench.ours import Tailrace
from bench.workloads import (
    digest,
    end_backlog,
    events_table,
    large_update,
    new_source,
    pgbench_tables,
    settle,
)
from harness.postgres import Database, Server

Servers = tuple[Server, Server]
Step = Callable[[Database], None]


@dataclass
class Carried:
    runs: list[Measurement]  # the load, and the backlog if there is one
    floor: Floor | None = None  # of the last of them


def _carry(servers: Servers, prepare: Step, backlog: Step | None, floor: bool = False) -> Carried:
    source = new_source(servers[0])
    prepare(source)
    result = Carried([], floor_of_load(source, servers[1]) if floor and not backlog else None)
    tailrace = Tailrace(source, servers[1])
    settle(*servers)
    result.runs.append(tailrace.load())
    if backlog is not None:
        backlog_floor = BacklogFloor(source, servers[1]) if floor else None
        backlog(source)
        end_backlog(source)
        result.floor = backlog_floor.measure() if backlog_floor else None
        settle(*servers)
        result.runs.append(tailrace.catch_up())
    print(result, file=sys.stderr)
    if digest(tailrace.target) != digest(source):
        sys.exit("scale: the target differs from the source")
    tailrace.remove()
    source.drop()
    return result


def _compare(title: str, small: Carried, large: Carried, first_run: int = 0) -> Outcome:
    counted = small.runs[first_run:], large.runs[first_run:]
    before, after = (sum(each.seconds for each in runs) for runs in counted)
    peaks = [max(each.peak_megabytes for each in runs) for runs in counted]
    beside = f"{before:.1f} s and {after:.1f} s; the smaller in {peaks[0]:.0f} MB"
    if small.floor and large.floor:
        beside += (
            f"; floor: read {small.floor.read_seconds:.1f} s and {large.floor.read_seconds:.1f} s,"
            f" write {small.floor.write_seconds:.1f} s and {large.floor.write_seconds:.1f} s"
        )
    return (
        f"| {title} | {after / before:.1f} times as long, in {peaks[1]:.0f} MB"
        f" | 10 times, {MEMORY_GOAL_MEGABYTES} MB | {beside} |"
    ), after <= 10 * before and peaks[1] < MEMORY_GOAL_MEGABYTES


def rows(servers: Servers, _runs: int) -> Outcome:
    small, large = (_carry(servers, pgbench_tables(scale), None, floor=True) for scale in (30, 300))
    return _compare("load of 30,000,000 rows, beside 3,000,000", small, large)


def transaction(servers: Servers, _runs: int) -> Outcome:
    small, large = (
        _carry(servers, pgbench_tables(scale), large_update, floor=True) for scale in (10, 100)
    )
    return _compare("one UPDATE of 10,000,000 rows, beside 1,000,000", small, large, first_run=1)


def _for_each_table(statement: str, count: int, source: Database) -> None:
    source.run(*(statement.format(f"t{number}") for number in range(count)))


def tables(servers: Servers, _runs: int) -> Outcome:
    create = (
        "CREATE TABLE {0} (id int PRIMARY KEY, at timestamptz, amount numeric(9,2), note text);"
        "INSERT INTO {0} SELECT i, now(), i, md5(i::text) FROM generate_series(1, 20) i"
    )
    change = "UPDATE {0} SET amount = 0 WHERE id < 4; INSERT INTO {0} VALUES (0)"
    small, large = (
        _carry(
            servers,
            partial(_for_each_table, create, count),
            partial(_for_each_table, change, count),
        )
        for count in (1000, 10_000)
    )
    return _compare("10,000 tables, loaded and each changed, beside 1,000", small, large)


def value(servers: Servers, _runs: int) -> Outcome:
    def insert(number: int, source: Database) -> None:
        source.run(f"INSERT INTO events VALUES ({number}, now(), repeat(md5('a'), 500 * 32768))")

    def prepare(source: Database) -> None:
        events_table(source)
        insert(1, source)

    load, log = _carry(servers, prepare, partial(insert, 2)).runs
    return (
        f"| one value of 500 MB | arrives by load in {load.seconds:.1f} s,"
        f" and by the log in {log.seconds:.1f} s"
        f" | arrives | in {load.peak_megabytes:.0f} MB and {log.peak_megabytes:.0f} MB |"
    ), True


SCALE_BENCHMARKS = {
    "scale-rows": rows,
    "scale-transaction": transaction,
    "scale-tables": tables,
    "scale-value": value,
}
