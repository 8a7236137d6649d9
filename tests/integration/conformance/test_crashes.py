"""Whatever is killed, and wherever, nothing is lost or repeated."""

import os
import random
import shutil
import signal
import sqlite3
import threading

import psycopg2
import pymysql
import pytest

from harness.tailrace import process_state
from harness.waiting import wait_until
from standin.errors import OraError
from support import KILLED, writing

pytestmark = pytest.mark.any_source

# Without a key, a repeated insert is not refused but shows as a second row.
TABLES = """CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE journal (id int);
            INSERT INTO t SELECT g, 0 FROM generate_series(1, 1000) g"""
WORK = [
    "INSERT INTO journal SELECT generate_series(1, 1000)",
    *(
        f"UPDATE t SET n = n + 1 WHERE id % 5 = {i}; INSERT INTO journal VALUES (0)"
        for i in range(5)
    ),
]
CRASHES = [
    ("extract", "change-captured:1500"),
    ("extract", "trail-file-ended:2"),
    ("extract", "trail-synced:2"),
    ("extract", "before-checkpoint:2"),
    ("extract", "after-checkpoint:2"),
    ("replicat", "change-applied:1500"),
    ("replicat", "before-target-commit"),
    ("replicat", "after-target-commit"),
]


@pytest.mark.slow
def test_a_crash_at_each_point_of_the_stream(pair):
    pair.source.run(TABLES)
    pair.write_groups("EXTTRAIL dirdat/aa, KILOBYTES 4")
    pair.run_groups_once()
    for group, point in CRASHES:
        pair.source.run(*WORK)
        if group == "replicat":
            pair.run("run", "extract", "--once")
        pair.run("run", group, "--once", expect=KILLED, TAILRACE_CRASH_AT=point)
        pair.run("run", "replicat", "--once")
        pair.source.run("INSERT INTO journal VALUES (-1)")
        pair.run_groups_once()
        pair.assert_equal()
    assert "abort" in {record["record"] for record in pair.trail_records()}


def test_a_crash_at_each_point_of_the_first_start(pair):
    pair.source.run(TABLES)
    pair.write_groups()
    for point in ["before-checkpoint", "after-checkpoint", "tables-captured", "source-established"]:
        pair.run("run", "extract", expect=KILLED, TAILRACE_CRASH_AT=point)
        pair.source.run(*WORK)
    pair.run_groups_once()
    pair.assert_equal()


def test_a_killed_sync_leaves_no_group_running(pair):
    pair.source.run(TABLES)
    sync = pair.start_sync("--prepare-source")
    pair.until_equal(sync)
    groups = [pair.status(name)["pid"] for name in ("extract", "replicat")]
    assert all(process_state(pid) for pid in groups)
    sync.kill()
    wait_until(lambda: not any(process_state(pid) for pid in groups), "both groups are gone")
    assert pair.status("extract")["state"] == "abended"
    pair.source.run(*WORK)
    pair.sync_and_compare()


@pytest.mark.slow
def test_a_second_copy_of_a_group_is_refused_or_fenced_off(pair):
    pair.source.run(TABLES)
    pair.sync_and_compare()
    pair.source.run(*WORK)
    pair.run("run", "extract", "--once")
    elsewhere = pair.second_deployment()
    shutil.copytree(pair.directory, elsewhere.directory)

    copy = elsewhere.start("run", "replicat", TAILRACE_PAUSE_AT="replicat-started")
    copy.until_paused()
    assert "already running as process" in elsewhere.run("run", "replicat", expect=1)
    if pair.target.engine == "sqlite":
        pair.run("run", "replicat", "--once")
        copy.send(signal.SIGCONT)
        assert "moved by another process" in copy.finish(1)
    else:
        assert "already running against this target" in pair.run("run", "replicat", expect=1)
        copy.send(signal.SIGCONT)
        pair.until_equal(copy)
    pair.assert_equal()


ACCOUNTS = 3000
BANK = f"""
    CREATE TABLE checking (id int PRIMARY KEY, balance int NOT NULL);
    CREATE TABLE savings (id int PRIMARY KEY, balance int NOT NULL, note text);
    ALTER TABLE savings ALTER note SET STORAGE EXTERNAL;
    INSERT INTO checking SELECT g, 100 FROM generate_series(1, {ACCOUNTS}) g;
    INSERT INTO savings SELECT g, 100, repeat('n', 3000 * (g % 50 = 0)::int)
        FROM generate_series(1, {ACCOUNTS}) g;
    CREATE TABLE journal (amount int); ALTER TABLE journal REPLICA IDENTITY FULL;
    CREATE TABLE things (id int PRIMARY KEY, tag int UNIQUE, big text);
    ALTER TABLE things ALTER big SET STORAGE EXTERNAL;
    CREATE SEQUENCE fresh START 1000"""
TOTAL = "SELECT (SELECT sum(balance) FROM checking) + (SELECT sum(balance) FROM savings)"


def bank_workload(chance):
    transfer = (
        "UPDATE checking SET balance = balance - {amount} WHERE id {accounts};"
        "INSERT INTO journal VALUES ({amount});"
        "UPDATE savings SET balance = balance + {amount} WHERE id {accounts}"
    )
    others = [
        "INSERT INTO things VALUES ({thing}, nextval('fresh'), repeat(md5('{amount}'), 99))"
        " ON CONFLICT DO NOTHING",
        "UPDATE things SET tag = nextval('fresh') WHERE id = {thing}",
        "UPDATE things SET id = nextval('fresh') WHERE id = {thing}",
        "DELETE FROM things WHERE id = {thing}",
        "DELETE FROM journal WHERE ctid = (SELECT min(ctid) FROM journal WHERE amount = {amount})",
    ]

    def next_transaction():
        first = chance.randint(1, ACCOUNTS)
        accounts = f"BETWEEN {first} AND {first + (400 if chance.random() < 0.01 else 0)}"
        statement = transfer if chance.random() < 0.6 else chance.choice(others)
        return statement.format(
            amount=chance.randint(1, 9), accounts=accounts, thing=chance.randint(1, 60)
        )

    return next_transaction


class Auditor(threading.Thread):
    """Adds up the target's money, from when the loads are done."""

    def __init__(self, target):
        super().__init__()
        self.target = target
        self.done = threading.Event()
        self.totals = []

    def run(self):
        while not self.done.wait(0.005):
            try:
                self.totals.append(self.target.value(TOTAL))
            except (psycopg2.Error, sqlite3.OperationalError, pymysql.Error, OraError, OSError):
                continue  # the server is restarting


@pytest.mark.slow
def test_random_kills_and_restarts_under_load(make_pair, engines):
    seed = int(os.environ.get("TAILRACE_TEST_SEED", "1"))
    chance = random.Random(seed)
    pair = make_pair(engines, own={})
    pair.source.run(BANK)
    servers = [pair.source.server]
    if pair.target.engine in ("postgres", "mysql"):
        servers.append(pair.target.database.server)
    faults = ["sync", "extract", "replicat"] * 3
    faults += [(server, mode) for server in servers for mode in ("fast", "immediate")]
    chance.shuffle(faults)

    def start():
        sync = pair.start_sync("--load-rate", 3000)
        sync.until(lambda: "capturing" in sync.output and "applying from" in sync.output, "it runs")
        return sync

    def strike(sync, fault):
        written = commits() + chance.randint(10, 150)
        sync.until(lambda: commits() >= written, "more is written")
        if fault == "sync":
            sync.kill()
        elif isinstance(fault, str):
            os.kill(pair.status(fault)["pid"], signal.SIGKILL)
            sync.finish(1)
        else:
            fault[0].restart(fault[1])
            return sync
        return start()

    auditor = Auditor(pair.target)
    with writing(pair.source, bank_workload(random.Random(seed))) as commits:
        sync = start()
        for fault in ["extract", "sync", "replicat"]:  # while it loads
            sync = strike(sync, fault)
        loaded = "SELECT count(*) FROM {}tailrace_table WHERE load = 'none' AND state = 'fed'"
        loaded = loaded.format("tailrace." if pair.target.engine == "postgres" else "")
        sync.until(lambda: pair.target.value(loaded) == 4, "the loads are done")
        auditor.start()
        try:
            for fault in faults:
                sync = strike(sync, fault)
        finally:
            auditor.done.set()
            auditor.join()

    pair.until_equal(sync)
    sync.stop()
    assert len(auditor.totals) > 50
    assert set(auditor.totals) == {200 * ACCOUNTS}
