"""A path on loopback: how fast it carries a trail, and how soon the source hears of an apply."""

import json
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from filecmp import cmp
from functools import partial
from pathlib import Path
from typing import Any

from bench.measurement import PATIENCE, Outcome
from bench.workloads import events_table
from harness.comparison import PostgresTarget, differences
from harness.postgres import Database, Server, free_port
from harness.tailrace import Deployment
from harness.waiting import wait_until

GOAL_MEGABYTES = 200
GOAL_DELAY_SECONDS = 1
TRAIL_ROWS = 5_000_000
COMMITS = 100_000


def write(deployment: Deployment, group: str, text: str) -> None:
    folder = deployment.directory / "dirprm"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{group}.prm").write_text(text)


@contextmanager
def two_deployments(
    source: Database, extract: str, options: str = ""
) -> Iterator[tuple[Deployment, Deployment]]:
    """The first has the groups ext and dp, and the second receives their trail as bb."""
    with (
        tempfile.TemporaryDirectory(prefix="tailrace-bench-") as work,
        closing(Deployment(Path(work, "near"))) as near,
        closing(Deployment(Path(work, "far"))) as far,
    ):
        port = free_port()
        write(far, "mgr", f"PORT {port}\nGRANT bb TO ANYONE\n")
        far.start("manager").until_it_says("is running as process")
        write(near, "ext", f"EXTRACT ext\nSOURCEDB '{source.url}'\n{extract}\nTABLE public.*;\n")
        target = f"ws://127.0.0.1:{port}/services/v2/targets?trail=bb"
        near.run("admin", "-c", f"ADD DISTPATH dp SOURCE aa TARGET {target} {options}")
        yield near, far


def timed(work: Callable[[], object]) -> float:
    os.sync()
    started = time.monotonic()
    work()
    return time.monotonic() - started


def copy_synced(files: list[Path], folder: Path) -> None:
    for file in files:
        with Path(shutil.copyfile(file, folder / file.name)).open("rb") as copy:
            os.fdatasync(copy.fileno())


def throughput(servers: tuple[Server, Server], runs: int, options: str = "") -> Outcome:
    source = servers[0].new_database()
    events_table(source)
    source.run(
        "INSERT INTO events SELECT i, clock_timestamp(), md5(i::text)"
        f" FROM generate_series(1, {TRAIL_ROWS}) i"
    )
    ours, plain = [], []
    with two_deployments(source, "SOURCEISTABLE\nEXTFILE aa", options) as (near, far):
        near.start("run", "ext").finish(timeout=PATIENCE)
        source.drop()
        files = near.trail_files()
        megabytes = sum(file.stat().st_size for file in files) / 1e6
        received = far.directory / "dirdat"
        for _ in range(runs):
            ours.append(megabytes / timed(lambda: near.run("run", "dp", "--once")))
            if not all(cmp(file, received / f"bb{file.name[2:]}", False) for file in files):
                raise SystemExit("the received trail differs from the one that was sent")
            plain.append(megabytes / timed(lambda: copy_synced(files, received)))
            for file in received.iterdir():
                file.unlink()
    rate = statistics.median(ours)
    how, goal = (f" with {options}", "none") if options else ("", f"{GOAL_MEGABYTES} MB/s")
    return (
        f"| a path{how} carries {megabytes:.0f} MB of trail | {rate:.0f} MB/s | {goal}"
        f" | a synced copy of the files: {statistics.median(plain):.0f} MB/s |",
        bool(options) or rate >= GOAL_MEGABYTES,
    )


def commit_and_hear(source: Database, target: Database, near: Deployment) -> tuple[float, ...]:
    """Seconds until the source has committed, then until the target has, then until it is known."""
    last = source.value("SELECT coalesce(max(id), 0) FROM t1") + COMMITS
    with closing(target.connect()) as connection, connection.cursor() as cursor:

        def position_of_last() -> Any:
            cursor.execute(
                "SELECT source_position FROM tailrace.tailrace_checkpoint"
                f" WHERE EXISTS (SELECT FROM t1 WHERE id = {last})"
            )
            return cursor.fetchone()

        started = time.monotonic()
        source.run(
            f"""DO $$ BEGIN FOR i IN {last - COMMITS + 1}..{last} LOOP
                    INSERT INTO t1 VALUES (i, 'Text ' || i); COMMIT;
                END LOOP; END $$"""
        )
        committed = time.monotonic()
        position = wait_until(position_of_last, "the last row is applied", PATIENCE, pause=0.005)
        applied = time.monotonic()

    def is_known() -> bool:
        groups = json.loads(near.run("status", "--json"))["groups"]
        known = groups[0]["positions"]["applied_minimum"]
        return bool(source.value(f"SELECT '{known or '0/0'}'::pg_lsn >= '{position[0]}'"))

    wait_until(is_known, "the source knows", PATIENCE, pause=0.005)
    return committed - started, applied - committed, time.monotonic() - applied


def feedback(servers: tuple[Server, Server], runs: int) -> Outcome:
    source, target = servers[0].new_database(), servers[1].new_database()
    source.run(
        f"ALTER DATABASE {source.name} SET synchronous_commit = off",
        "CREATE TABLE t1 (id int PRIMARY KEY, text varchar(100))",
    )
    with two_deployments(source, "EXTTRAIL aa\nAUTOLOAD ALL") as (near, far):
        rules = "EXTTRAIL bb\nDDL AUTOSCHEMA INCLUDE ALL\nMAP public.*, TARGET public.*;"
        write(far, "rep", f"REPLICAT rep\nTARGETDB '{target.url}'\n{rules}\n")
        groups = [near.start("run", "ext"), near.start("run", "dp"), far.start("run", "rep")]
        groups[-1].until(lambda: target.value("SELECT to_regclass('t1')"), "the table is there")
        results = [commit_and_hear(source, target, near) for _ in range(runs)]
        for group in groups:
            group.stop()
        near.run("drop")
    if differences(source, PostgresTarget(target)):
        raise SystemExit("the target behind the path differs from the source")
    source.drop()
    target.drop()
    writing, applying, _ = map(statistics.median, zip(*results, strict=True))
    delay = max(result[2] for result in results)
    return (
        f"| after {COMMITS:,} one-row commits, the source knows of the apply"
        f" | {delay:.2f} s at most | {GOAL_DELAY_SECONDS} s"
        f" | written in {writing:.2f} s, applied {applying:.2f} s later |",
        delay < GOAL_DELAY_SECONDS,
    )


BENCHMARKS: dict[str, Callable[[tuple[Server, Server], int], Outcome]] = {
    "feedback": feedback,
    "path": throughput,
    "compressed": partial(throughput, options="COMPRESS"),
}
