"""Positions, heartbeats and warnings within one deployment."""

import os
import re
import signal
from contextlib import closing

import pytest

from admin.shell import PairShell
from harness.comparison import SqliteTarget
from harness.tailrace import ROOT
from harness.waiting import wait_until


def lsn(text):
    high, low = text.split("/")
    return int(high, 16) << 32 | int(low, 16)


def start(shell):
    shell.start_extract()
    shell("ADD REPLICAT rep, EXTTRAIL aa", "START rep")
    shell.insert(1)
    shell.until_applied(1)


def until_report(shell, group, condition, what):
    def check():
        report = shell.deployment.status(group)
        return condition(report) and report

    return shell.until(check, what)


def until_activity(shell, group, wanted):
    return until_report(shell, group, lambda it: it["activity"] == wanted, f"{group} is {wanted}")


def until_all_applied(shell):
    """Also what the source has logged of tables that are not captured."""
    shell.source.run("SELECT pg_logical_emit_message(true, 'other', '')")
    end = lsn(shell.source.value("SELECT pg_current_wal_flush_lsn()"))
    return until_report(
        shell,
        shell.extract,
        lambda it: lsn(it["positions"]["applied_minimum"] or "0/0") >= end,
        "the minimum has reached the source's end",
    )


def test_each_consumers_position_and_what_is_held_for_it(make_shell):
    shell = make_shell(own={})
    start(shell)
    report = until_all_applied(shell)
    positions = report["positions"]
    assert positions["applied_minimum"] == positions["captured"]
    assert [(it["name"], it["position"]) for it in report["consumers"]] == [
        ("rep", positions["captured"])
    ]

    shell("STOP rep")
    shell.insert(2)
    shell.until_captured(2)
    shell.source.run("SELECT pg_switch_wal()")
    shell(f"STOP {shell.extract}")
    positions = shell.deployment.status(shell.extract)["positions"]
    [(restart, oldest)] = shell.source.run(
        "SELECT confirmed_flush_lsn, pg_walfile_name(restart_lsn) FROM pg_replication_slots"
    )
    assert lsn(positions["applied_minimum"]) < lsn(positions["captured"])
    assert (positions["restart"], positions["oldest_log"]) == (restart, oldest)
    info = shell(f"INFO EXTRACT {shell.extract}, DETAIL")
    for line in (
        f"Captured +{positions['captured']}",
        f"Consumer +replicat rep, stopped: applied {positions['applied_minimum']}, .* behind",
        f"All applied +{positions['applied_minimum']}, the slowest being rep",
        f"Restart at +{restart}",
        f"Oldest log +{oldest}, held by {shell.extract}",
        "Oldest file +.*aa, seqno 0, held by rep",
    ):
        assert re.search(line, info), info

    shell.source.server.stop()
    assert shell.field(f"INFO {shell.extract}, DETAIL", "Oldest log").endswith("as last reported")


def test_a_consumer_holds_its_place_until_it_is_deleted(admin):
    admin.source.run("CREATE TABLE t (id int PRIMARY KEY, v text)")
    admin.target.run("CREATE TABLE t (id int PRIMARY KEY, v text)")
    admin.write_extract(trail="EXTTRAIL aa, KILOBYTES 4", more="PURGEOLDEXTRACTS")
    admin.write_replicat()
    other = SqliteTarget(admin.work / "other.db")
    other.run("CREATE TABLE t (id int PRIMARY KEY, v text)")
    broken = admin.params(
        "broken", f"REPLICAT broken\nTARGETDB '{other.url}'\nEXTTRAIL aa\nMAP public.t, TARGET t;\n"
    )
    admin(f"ADD EXTRACT {admin.extract}, TRANLOG, BEGIN NOW", f"START {admin.extract}")
    admin("ADD REPLICAT rep, EXTTRAIL aa", "START rep", "ADD REPLICAT unborn, EXTTRAIL aa")

    def grow(first):
        admin.insert(*range(first, first + 200))
        wait_until(lambda: first + 199 in admin.target_ids(), "the rows are applied")

    def oldest_file():
        return int(admin.deployment.trail_files()[0].name.removeprefix("aa"))

    grow(0)
    admin.deployment.run("run", "broken", "--once")
    stopped_at = admin.deployment.status("broken")["trail"]["sequence"]
    broken.write_text("NONSENSE\n")
    admin.deployment.run("run", "broken", "--once", expect=2)
    broken.unlink()
    grow(200)
    wait_until(
        lambda: admin.deployment.status("rep")["trail"]["sequence"] > stopped_at,
        "it has reported its progress",
    )
    report = admin.deployment.status(admin.extract)
    places = {it["name"]: it["trail"]["sequence"] for it in report["consumers"]}
    assert 0 == places["unborn"] < places["broken"] < places["rep"]
    assert report["positions"]["applied_minimum"] is None
    assert report["trails"][0]["held_by"] == "unborn"
    assert oldest_file() == 0

    admin("DELETE REPLICAT unborn !")
    wait_until(lambda: oldest_file() >= places["broken"], "the first files are purged")
    assert oldest_file() == places["broken"]
    admin("DELETE REPLICAT broken !")
    wait_until(lambda: oldest_file() >= places["rep"], "the rest are purged")


@pytest.mark.slow
def test_idle_waiting_and_stuck_look_different(admin):
    start(admin)
    until_activity(admin, admin.extract, "idle")
    report = until_activity(admin, "rep", "idle")
    checkpoint = admin.target.run("SELECT xmin, * FROM tailrace.tailrace_checkpoint")
    trail = [path.read_bytes() for path in admin.deployment.trail_files()]
    until_report(admin, "rep", lambda it: it["heartbeat"]["age_ms"] > 500, "a heartbeat ages")
    report = until_report(admin, "rep", lambda it: it["heartbeat"]["age_ms"] < 500, "another")
    assert [hop["name"] for hop in report["heartbeat"]["hops"]] == [admin.extract, "rep"]
    assert re.search(rf"s old; lag .* s: {admin.extract} [\d.]+, rep [\d.]+", admin("LAG rep"))
    assert admin.target.run("SELECT xmin, * FROM tailrace.tailrace_checkpoint") == checkpoint
    assert [path.read_bytes() for path in admin.deployment.trail_files()] == trail
    assert report["counts"]["transactions"] == 1

    with closing(admin.target.database.connect()) as blocker:
        blocker.cursor().execute("BEGIN; LOCK t")
        admin.insert(2)
        until_activity(admin, "rep", "stuck")
        assert admin.field("INFO rep", "Activity").startswith("stuck")
        report = until_activity(admin, admin.extract, "idle")
        assert report["consumers"][0]["activity"] == "stuck"

    sender = admin.source.value(
        "SELECT active_pid FROM pg_replication_slots WHERE database = current_database()"
    )
    admin.until_applied(2)
    os.kill(sender, signal.SIGSTOP)
    try:
        admin.insert(3)
        until_activity(admin, admin.extract, "stuck")
        assert until_activity(admin, "rep", "waiting")["heartbeat"]["age_ms"] >= 5000
    finally:
        os.kill(sender, signal.SIGCONT)
    until_activity(admin, "rep", "idle")


@pytest.mark.slow
@pytest.mark.parametrize("is_loaded", [True, False])
def test_a_long_index_build_is_not_stuck(pg, is_loaded):
    index = "CREATE INDEX ON t (v)"
    pg.source.run("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1)")
    if is_loaded:
        pg.source.run(index)
    pg.target.run(
        "CREATE FUNCTION slow() RETURNS event_trigger LANGUAGE plpgsql AS"
        " 'BEGIN PERFORM pg_advisory_xact_lock(1); END';"
        "CREATE EVENT TRIGGER slow ON ddl_command_end WHEN TAG IN ('CREATE INDEX')"
        " EXECUTE FUNCTION slow(); ALTER EVENT TRIGGER slow ENABLE ALWAYS"
    )
    has_lasted = (
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
        " AND wait_event = 'advisory' AND query_start < now() - interval '6 s'"
    )
    with closing(pg.target.database.connect()) as blocker:
        blocker.cursor().execute("SELECT pg_advisory_lock(1)")
        sync = pg.start_sync()
        if not is_loaded:
            pg.until_equal(sync)
            pg.source.run(index)
        sync.until(lambda: pg.target.value(has_lasted), "the build has lasted")
        assert pg.status("replicat")["activity"] == "indexing"
    sync.until(lambda: pg.status("replicat")["activity"] == "idle", "it is done")


def test_the_manuals_queries_on_the_checkpoint_table(admin):
    manual = (ROOT / "docs" / "monitoring.md").read_text()
    freshness, arrival = re.findall("```sql\n(.*?)```", manual, re.DOTALL)
    start(admin)
    [(name, position, committed, _)] = admin.target.run(freshness)
    assert name == "rep"
    assert committed is not None
    assert admin.target.value(arrival.replace("0/1A2B3C8", position))

    admin.source.run("SELECT pg_logical_emit_message(true, 'other', '')")
    later = arrival.replace("0/1A2B3C8", admin.source.value("SELECT pg_current_wal_lsn()"))
    assert not admin.target.value(later)
    admin("ADD HEARTBEATTABLE, FREQUENCY 1, RETENTION_TIME 30")
    admin.until(lambda: admin.target.value(later), "a heartbeat has renewed the row")
    assert re.search("every 1 second.*REP: .*s old", admin("INFO HEARTBEATTABLE"), re.DOTALL)
    admin.insert(2)
    assert admin.until_applied(2) == [1, 2]
    assert "writes nothing to its target." in admin("DELETE HEARTBEATTABLE", "INFO HEARTBEATTABLE")


def test_a_filling_disk_is_warned_of_once_a_step(pg, small_disk):
    path, enlarge = small_disk
    pg.directory.symlink_to(path)
    with closing(PairShell(pg)) as shell:
        start(shell)
        shell("STOP rep")
        shell.source.run("INSERT INTO t VALUES (2, repeat('x', 1100000))")

        def said():
            return shell(f"VIEW REPORT {shell.extract}")

        shell.until(lambda: "TR-01250" in said(), "it warns")
        assert "for replicat rep (stopped)" in said()
        assert "TR-01250" in shell.field(f"INFO {shell.extract}, DETAIL", "Warning")
        shell.source.run("INSERT INTO t VALUES (3, repeat('x', 500000))")
        shell.until(lambda: said().count("TR-01250") > 1, "it warns again")

        shell(f"STOP {shell.extract}", "START MANAGER")
        shell.until(lambda: "rep (stopped)" in shell("VIEW REPORT MGR"), "the manager warns")
        shell(f"START {shell.extract}")
        shell.until(lambda: said().count("TR-01250") > 2, "a new process warns")
        enlarge()
        shell.until(lambda: "enough room again" in said(), "it is over")
        assert said().count("TR-01250") == 3
        assert shell.deployment.status(shell.extract)["warnings"] == []


def test_the_manager_warns_before_the_source_gives_up_its_log(make_shell):
    shell = make_shell(own={"max_slot_wal_keep_size": "64MB"})
    start(shell)
    assert shell.deployment.status(shell.extract)["warnings"] == []
    shell(f"STOP {shell.extract}")
    for each in range(2, 5):
        shell.insert(each)
        shell.source.run("SELECT pg_switch_wal()")
    [warning] = shell.deployment.status(shell.extract)["warnings"]
    assert f"of log for extract {shell.extract} (stopped)" in warning["message"]
    shell("START MANAGER")
    shell.until(lambda: "TR-01251" in shell("VIEW REPORT MGR"), "the manager warns")
    shell.source.run("CHECKPOINT")
    shell(f"START {shell.extract}")
    assert shell.until_applied(4) == [1, 2, 3, 4]


@pytest.mark.slow
def test_under_release_on_apply_the_warning_names_the_consumer_that_holds_the_log(make_shell):
    shell = make_shell(own={"max_slot_wal_keep_size": "64MB"})
    start(shell)
    shell.write_extract(more="RELEASELOG ON APPLY")
    shell(f"RESTART {shell.extract}", "STOP rep")
    for each in range(2, 5):
        shell.insert(each)
        shell.source.run("SELECT pg_switch_wal()")
    shell.until_captured(3)
    warning = "of log for replicat rep (stopped)"
    shell.until(lambda: warning in shell(f"VIEW REPORT {shell.extract}"), "the extract warns")
    assert shell.field(f"INFO {shell.extract}, DETAIL", "Oldest log").endswith("held by rep")
    shell("START rep")
    assert until_all_applied(shell)["positions"]["log_held_by"] == shell.extract
