"""The slot lets the source free its log, and any break in that log is a gap error."""

import shutil
import signal
import subprocess

import pytest

from harness.postgres import free_port
from harness.tailrace import OPTIMISED_PROGRAM
from harness.waiting import wait_until
from support import KILLED, writing

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (0)"
GAP = "gap in the log"


def many_commits(first, last):
    return f"""DO $$ BEGIN FOR i IN {first}..{last} LOOP
                   INSERT INTO t VALUES (i, md5(i::text)); COMMIT; END LOOP; END $$"""


def started(pair):
    pair.source.run(TABLE)
    pair.sync_once()
    return pair


def test_the_slot_advances_while_only_another_database_is_written(pg, make_pair):
    busy = make_pair().source
    busy.run("CREATE TABLE noise (v text)")
    pg.source.run(TABLE)
    with writing(busy, lambda: "INSERT INTO noise VALUES (repeat('x', 500))"):
        pg.sync_once()  # which must not wait for a commit that never comes
        sync = pg.start_sync()
        sync.until_it_says("capturing")
    written = pg.source.value("SELECT pg_current_wal_lsn()")

    def is_freed():
        busy.run("CHECKPOINT")  # logs what lets the restart position move
        return pg.source.value(
            f"SELECT restart_lsn >= '{written}' FROM pg_replication_slots"
            f" WHERE slot_name = '{pg.slot}'"
        )

    sync.until(is_freed, "the slot has let go of the log")


def test_stopping_says_that_the_slot_remains_and_status_shows_what_it_holds(pg):
    pg.source.run(TABLE)
    sync = pg.start_sync()
    pg.until_equal(sync)
    sync.send(signal.SIGINT)
    assert f"replication slot {pg.slot} remains" in sync.finish()

    pg.source.run("INSERT INTO t SELECT g, repeat('x', 1000) FROM generate_series(1, 3000) g")
    held = pg.status("extract")["source_log"]
    assert held["holder"] == f"replication slot {pg.slot}" and held["held_bytes"] > 3_000_000
    assert f"MB, by replication slot {pg.slot}" in pg.run("status")


def test_once_confirms_what_it_has_captured(pg):
    started(pg).source.run("INSERT INTO t VALUES (1)")
    pg.sync_once()
    confirmed = (
        f"SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = '{pg.slot}'"
    )
    assert pg.source.value(confirmed) == pg.status("extract")["source_position"]


def test_once_includes_an_asynchronous_commit(make_pair):
    pair = started(make_pair("postgres15-sqlite", own={"wal_writer_delay": "10s"}))
    pair.source.run("SET synchronous_commit = off", "INSERT INTO t VALUES (1)")
    pair.sync_and_compare()


DROP = "SELECT pg_drop_replication_slot('{slot}')"


@pytest.mark.parametrize(
    ("tampering", "said"),
    [
        ([DROP], "does not exist"),
        ([DROP, "SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')"], "made again"),
        (["SELECT pg_replication_slot_advance('{slot}', pg_current_wal_lsn())"], "is ahead"),
        (["DROP PUBLICATION {slot}"], "it was dropped"),
        (["ALTER PUBLICATION {slot} SET (publish = 'insert')"], "does not publish every change"),
        (
            ["ALTER PUBLICATION {slot} DROP TABLE t", "ALTER PUBLICATION {slot} ADD TABLE t"],
            "a table was taken out",
        ),
        (
            [
                "ALTER PUBLICATION {slot} SET (publish = 'insert')",
                "ALTER PUBLICATION {slot} SET (publish = 'insert, update, delete, truncate')",
            ],
            "its options were changed",
        ),
    ],
    ids=[
        "dropped",
        "recreated",
        "advanced",
        "no-publication",
        "inserts-only",
        "unpublished",
        "undone",
    ],
)
def test_tampering_is_a_gap(pg, tampering, said):
    slot = started(pg).slot
    pg.source.run("INSERT INTO t VALUES (1)")
    busy = f"SELECT active FROM pg_replication_slots WHERE slot_name = '{slot}'"
    wait_until(lambda: not pg.source.value(busy), "the slot is free")
    pg.source.run(*(statement.format(slot=slot) for statement in tampering))
    pg.source.run("INSERT INTO t VALUES (2)")

    output = pg.sync_once(expect=1)
    assert GAP in output and said in output
    assert pg.target.run("SELECT id FROM t") == [(0,)]
    pg.run("drop")
    pg.sync_and_compare("--recreate")


def test_an_invalidated_slot_is_a_gap(make_pair):
    settings = {"max_slot_wal_keep_size": "16MB", "max_wal_size": "32MB", "min_wal_size": "32MB"}
    pair = started(make_pair("postgres15-sqlite", own=settings))
    for row in range(1, 6):
        pair.source.run(f"INSERT INTO t VALUES ({row})", "SELECT pg_switch_wal()", "CHECKPOINT")
    output = pair.sync_once(expect=1)
    assert GAP in output and "was invalidated" in output


@pytest.mark.slow
def test_another_server_behind_the_same_address_is_a_gap(make_pair):
    pair = started(make_pair("postgres15-sqlite", own={}))
    sync = pair.start_sync()
    sync.until_it_says("capturing")
    server, slot = pair.source.server, pair.slot
    server.stop()
    shutil.rmtree(server.data)
    port, server.port = server.port, free_port()
    server.create().database().run(f"CREATE DATABASE {pair.source.name}")
    pair.source.run(TABLE, f"SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')")
    server.port = port
    server.restart()
    assert f"{GAP}: the source is now" in sync.finish(1)


@pytest.mark.slow
@pytest.mark.parametrize("overtakes", [False, True])
def test_a_server_restored_from_a_copy_is_a_gap(make_pair, overtakes):
    pair = started(make_pair("postgres15-sqlite", own={}))
    server = pair.source.server
    server.stop()
    subprocess.check_call(["cp", "-a", server.data, server.home / "copy"])
    server.start()
    pair.source.run(many_commits(1, 500))
    pair.sync_once()

    server.stop()
    shutil.rmtree(server.data)
    (server.home / "copy").rename(server.data)
    server.start()
    if overtakes:
        pair.source.run(many_commits(1001, 3000))
    output = pair.sync_once(expect=1)
    assert GAP in output and "restored" in output
    assert pair.target.value("SELECT max(id) FROM t") == 500


def make_standby(primary, own_server):
    standby = own_server(primary.version, create=False, hot_standby_feedback="on")
    if primary.version >= 17:
        standby.settings["sync_replication_slots"] = "on"
    options = ["--write-recovery-conf", "--create-slot", "--slot=standby", "--checkpoint=fast"]
    standby.program("pg_basebackup", "-D", standby.data, "-d", primary.database().url, *options)
    return standby.start()


def fail_over(pair, standby):
    pair.source.server.stop()
    standby.program("pg_ctl", "promote", "-D", standby.data, "-w")
    pair.source = standby.database(pair.source.name)
    pair.source_url = pair.source.url


@pytest.mark.slow
def test_a_failover_without_the_slot_is_a_gap(make_pair, own_server):
    pair = started(make_pair("postgres15-sqlite", own={}))
    slot, standby = pair.slot, make_standby(pair.source.server, own_server)
    pair.source.run("INSERT INTO t VALUES (1)")
    fail_over(pair, standby)
    pair.source.run(f"SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')")
    assert GAP in pair.sync_once(expect=1)


@pytest.mark.slow
@pytest.mark.parametrize("standby_lags", [False, True])
def test_a_failover_slot_carries_on_where_the_histories_agree(make_pair, own_server, standby_lags):
    pair = make_pair("postgres18-sqlite", own={})
    standby = make_standby(pair.source.server, own_server)
    started(pair)
    assert pair.source.value("SELECT failover FROM pg_replication_slots WHERE plugin IS NOT NULL")

    def slot_is_copied():
        pair.source.run("SELECT pg_log_standby_snapshot()")
        pair.sync_once()
        copied = "SELECT bool_or(synced AND NOT temporary) FROM pg_replication_slots"
        return standby.database().value(copied)

    wait_until(slot_is_copied, "the standby has the slot")
    if standby_lags:
        standby.stop()
    pair.source.run("INSERT INTO t VALUES (1)")
    if standby_lags:
        pair.sync_once()
        pair.source.server.stop()
        standby.start()
        standby.program("pg_ctl", "promote", "-D", standby.data, "-w")
        pair.source_url = standby.database(pair.source.name).url
        standby.database(pair.source.name).run(many_commits(2, 999))
        assert GAP in pair.sync_once(expect=1)
    else:
        fail_over(pair, standby)
        pair.source.run("INSERT INTO t VALUES (2)")
        pair.sync_and_compare()


def test_start_at_takes_up_a_slot_that_the_user_made(pg):
    pg.source.run(TABLE, "CREATE PUBLICATION tailrace_mine FOR TABLE t")
    pg.target.run(TABLE)
    too_early = pg.source.value("SELECT pg_current_wal_lsn()")
    assert "can be read only from" in pg.sync_once("--start-at", too_early, expect=1)
    assert pg.slot is None

    pg.source.run("SELECT pg_create_logical_replication_slot('tailrace_mine', 'pgoutput')")
    for database in pg.source, pg.target:  # as a backup would have it
        database.run("INSERT INTO t VALUES (1)")
    position = pg.source.value("SELECT pg_current_wal_lsn()")
    pg.source.run("INSERT INTO t VALUES (2)", "UPDATE t SET v = 'x'")
    assert "can be read only from" in pg.sync_once("--name=mine", "--start-at", too_early, expect=1)
    assert "is no position" in pg.sync_once("--name=mine", "--start-at", "soon", expect=2)
    pg.sync_once("--name=mine", "--start-at", position)
    pg.assert_equal()


def test_a_slot_of_another_deployment_is_not_taken(pg):
    started(pg)
    pg.source.run("INSERT INTO t VALUES (1)")
    other = pg.second_deployment()
    for option in "--recreate", "--no-load":
        assert "that this directory does not hold" in other.sync_once(option, expect=1)
    pg.sync_and_compare()


def test_a_second_extract_on_another_host_is_refused(pg):
    started(pg)
    elsewhere = pg.second_deployment()
    shutil.copytree(pg.directory, elsewhere.directory)
    pg.start("run", "extract").until_it_says("capturing")
    assert "already running against this source" in elsewhere.run("run", "extract", expect=1)


@pytest.mark.parametrize("engines", ["postgres15-sqlite", "postgres18-sqlite"])
def test_a_backlog_is_read_in_bulk_and_then_streamed(make_pair, engines):
    pair = make_pair(engines, own={"log_statement": "all", "fsync": "off"})
    pair.source.run(TABLE)
    pair.write_groups("BULKREAD KILOBYTES 64")
    pair.run_groups_once()
    pair.source.run(many_commits(1, 6000))
    pair.run("run", "extract", expect=KILLED, TAILRACE_CRASH_AT="change-captured:5000")
    extract, replicat = pair.start("run", "extract"), pair.start("run", "replicat")
    pair.until_equal(extract)
    for function in "pg_logical_slot_peek_binary_changes", "pg_copy_logical_replication_slot":
        assert function in pair.source.server.log()

    streaming = "SELECT count(*) = 1 FROM pg_stat_replication WHERE state = 'streaming'"
    extract.until(lambda: pair.source.value(streaming), "it streams")
    assert pair.source.value("SELECT count(*) FROM pg_replication_slots") == 1
    pair.source.run("UPDATE t SET v = 'streamed' WHERE id < 9")
    pair.until_equal(replicat)


def test_a_peek_that_fails_falls_back_on_the_stream(make_pair):
    pair = make_pair("postgres15-sqlite", own={"temp_file_limit": "300kB", "work_mem": "64kB"})
    pair.source.run(TABLE)
    pair.write_groups("BULKREAD KILOBYTES 64")
    pair.run_groups_once()
    pair.source.run("SET synchronous_commit = off", many_commits(1, 4000))
    assert "reading in bulk failed" in pair.run_groups_once()
    pair.assert_equal()


def test_an_extract_that_is_held_up_keeps_its_connection(make_pair):
    pair = make_pair("postgres15-sqlite", own={"wal_sender_timeout": "200ms"})
    pair.source.run(TABLE)
    pair.write_groups("BULKREAD OFF")
    pair.run_groups_once()
    pair.source.run("INSERT INTO t SELECT generate_series(1, 1000)")
    extract = pair.start("run", "extract", "--once", TAILRACE_PAUSE_AT="change-captured:500")
    extract.until_paused()
    overdue = "SELECT now() - backend_start > '1 s' FROM pg_stat_replication"
    wait_until(lambda: pair.source.value(overdue), "the server's timeout is well past")
    extract.send(signal.SIGCONT)
    assert "trying again" not in extract.finish()


@pytest.mark.slow
@pytest.mark.parametrize("engines", ["postgres15-postgres15", "postgres15-sqlite"])
def test_a_transaction_larger_than_memory(make_pair, engines):
    # Not the sanitised program, which needs terabytes of address space.
    pair = started(make_pair(engines))
    limit = 64 << 20
    pair.launcher = ["prlimit", f"--data={limit}", str(OPTIMISED_PROGRAM)]
    pair.source.run(
        "INSERT INTO t SELECT g, repeat(md5(g::text), 50) FROM generate_series(1, 120000) g"
    )
    pair.sync_once()
    totals = "SELECT count(*), sum(length(v)), min(v), max(v) FROM t"
    assert pair.target.run(totals) == pair.source.run(totals)
    assert pair.source.run(totals)[0][1] > 2 * limit


def test_drop_removes_and_restores_everything(pg):
    pg.source.run(
        "CREATE TABLE keyless (v int); CREATE TABLE indexed (v int NOT NULL UNIQUE);"
        "CREATE TABLE silenced (id int PRIMARY KEY); ALTER TABLE silenced REPLICA IDENTITY NOTHING"
    )
    dump = ["pg_dump", "--schema-only", "--restrict-key=fixed", pg.source.url]
    before = pg.source.server.program(*dump)
    sync = pg.start_sync("--prepare-source")
    pg.until_equal(sync)
    assert pg.source.server.program(*dump) != before
    assert "already running" in pg.run("drop", expect=1)
    sync.stop()

    # It needs no directory.
    shutil.rmtree(pg.directory)
    pg.run("drop", pg.source_url)
    assert pg.slot is None
    assert pg.source.server.program(*dump) == before
    pg.run("drop", pg.source_url)


def test_drop_spares_another_replication(pg, tmp_path):
    pg.source.run("CREATE TABLE keyless AS SELECT 1 AS v")
    pg.sync_once("--prepare-source", "--name", "first")
    other = pg.second_deployment()
    other.target_url = f"sqlite:{tmp_path}/other.db"
    other.sync_once("--name", "second")

    assert "first second" in pg.run("drop", pg.source_url, "--dir", "nowhere", expect=2)
    assert "publication tailrace_second needs one" in pg.run("drop")
    pg.source.run("UPDATE keyless SET v = 2")
    assert "1 updates" in other.sync_once()


def test_drop_spares_a_deployment_of_the_same_name_on_another_source(make_pair):
    ours, theirs = make_pair("postgres15-sqlite"), make_pair("postgres18-sqlite")
    for pair in ours, theirs:
        pair.source.run("CREATE TABLE t AS SELECT 1 AS v")
        pair.sync_once("--prepare-source", "--name", "namesake")
    ours.run("drop", theirs.source_url)
    assert theirs.slot is None
    ours.source.run("UPDATE t SET v = 2")
    assert "1 updates" in ours.sync_once()
    ours.run("drop")
