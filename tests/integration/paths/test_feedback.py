"""What comes back over paths, and the heartbeats that go forth."""

import re
import shutil
import signal

import pytest

from admin.shell import files_holding
from harness.comparison import SqliteTarget
from harness.waiting import wait_until
from paths.sites import TOKEN

PURGING = "PURGEOLDEXTRACTS ./dirdat/*\nCHECKSECONDS 1"


def consumers(site):
    return {each["name"]: each for each in site.deployment.status("ext")["consumers"]}


@pytest.mark.slow
def test_positions_heartbeats_and_purging_over_two_hops(near, far, make_site, lite):
    middle = make_site("middle")
    near.start_manager(PURGING)
    middle.start_manager(f"GRANT * TO ANYONE\n{PURGING}")
    far.start_manager(f"GRANT * TO ANYONE\n{PURGING}")
    near.add_path("p1", middle.port)
    middle.add_path("p2", far.port, source="bb", target="cc")
    near("START ER *")
    middle("START p2")

    near.until(lambda: consumers(near).get("p1/p2", {}).get("position"), "all is delivered")
    assert consumers(near)["p1/p2"]["dead_end"]
    assert "the slowest being p1/p2" in near.field("INFO ext, DETAIL", "All applied")
    assert near.deployment.status("ext")["positions"]["applied_minimum"] is None
    assert near.files("aa")[0].name == "aa000000000"

    far.write_replicat(lite.target.url, trail="EXTTRAIL cc")
    far("ADD REPLICAT rep, EXTTRAIL cc", "START rep")
    lite.source.run("INSERT INTO t VALUES (0)", "SELECT pg_logical_emit_message(true, 'other', '')")
    end = lite.source.value("SELECT pg_current_wal_flush_lsn()")

    def all_is_applied():
        minimum = near.deployment.status("ext")["positions"]["applied_minimum"]
        return lite.source.value(f"SELECT '{minimum or '0/0'}'::pg_lsn >= '{end}'")

    near.until(all_is_applied, "the source knows that all is applied")
    lite.assert_equal()
    for site, trail in (near, "aa"), (middle, "bb"), (far, "cc"):
        wait_until(lambda site=site, trail=trail: len(site.files(trail)) == 1, f"{trail} is purged")

    far.until(lambda: far.deployment.status("rep")["activity"] == "idle", "the replicat is idle")
    assert re.search(
        r": ext [\d.]+, p1 [\d.]+, p2 [\d.]+, rep [\d.]+$", far.field("LAG rep", "Heartbeat")
    )
    hops = consumers(near)["p1/p2/rep"]["heartbeat"]["hops"]
    assert [hop["name"] for hop in hops] == ["ext", "p1", "p2", "rep"]

    # What is beyond a path that is down keeps its place, and each end can tell.
    middle("STOP p2")
    lite.source.run("INSERT INTO t SELECT i, md5(i::text) FROM generate_series(5001, 9000) i")
    far.until(lambda: far.deployment.status("rep")["activity"] == "waiting", "the far end waits")
    near("RESTART p1")
    near.until(lambda: consumers(near)["p1/p2/rep"]["activity"] == "unheard", "it is unheard")
    report = near.deployment.status("ext")
    assert report["trails"][0]["held_by"] == "p1/p2"
    assert report["positions"]["applied_minimum"] != report["positions"]["captured"]
    assert near.files("aa")[0].name.removeprefix("aa") == far.files("cc")[0].name.removeprefix("cc")
    assert near.contents("aa") == middle.contents("bb")


@pytest.mark.slow
def test_a_lost_receivers_consumers_keep_their_places(near, far, lite, tmp_path):
    targets = {"rep": lite.target, "late": SqliteTarget(tmp_path / "late.db")}
    targets["gone"] = SqliteTarget(tmp_path / "gone.db")

    def apply(*names):
        for name in names:
            far.write_replicat(targets[name].url, name)
        near.once("dp")
        for name in names:
            far.once(name)
            far.until_equal(lite.source, targets[name])
        near.once("dp")

    def states():
        return {name: each["state"] for name, each in consumers(near).items() if name != "dp"}

    near.add_path("dp", far.port)
    far.start_manager()
    apply(*targets)
    needed = near.files("aa")[-1]
    far.manager.stop()
    shutil.rmtree(far.directory)
    lite.source.run("UPDATE t SET v = 'later'")
    near.once("ext")

    far.start_manager()
    apply("rep")
    purger = near.start_manager(PURGING)
    purger.until(lambda: near.files("aa")[0] >= needed, "what all have applied is purged")
    purger.stop()
    assert near.files("aa")[0] == needed
    assert states() == {"dp/rep": "stopped", "dp/late": "lost", "dp/gone": "lost"}
    assert near.report("dp").count("TR-01621") == 2

    # Once it is back, it can be deleted as always.
    apply("late")
    assert states() == {"dp/rep": "stopped", "dp/late": "stopped", "dp/gone": "lost"}
    far("DELETE REPLICAT late")
    (far.directory / "dirprm" / "late.prm").unlink()
    near.once("dp")
    assert list(states()) == ["dp/rep", "dp/gone"]
    near("DELETE DISTPATH dp")
    near.add_path("dp", far.port)
    near.deployment.start("run", "dp").until(lambda: list(states()) == ["dp/rep"], "it is given up")


def test_a_trail_that_is_made_anew_under_a_purge_stays_whole(near, lite):
    near.write_extract(
        lite.source, name="load", trail="EXTFILE ld, KILOBYTES 64, PURGE", more="SOURCEISTABLE"
    )
    near.write_replicat(lite.target_url, trail="EXTFILE ld\nSPECIALRUN")
    near.once("load")
    near.once("rep")
    near.params("mgr", "PURGEOLDEXTRACTS ./dirdat/ld\n")
    manager = near.deployment.start("manager", TAILRACE_PAUSE_AT="purge-planned")
    manager.until_paused()
    lite.source.run("UPDATE t SET v = v || 'later'")
    near.once("load")
    files = near.files("ld")
    manager.send(signal.SIGCONT)
    manager.stop()
    assert len(files) > 3 and near.files("ld") == files
    near.once("rep")
    lite.assert_equal()


def test_a_paths_trace_shows_what_it_sends_and_hears_but_no_token(near, far, lite):
    for site in near, far:
        site.add_token("key")
    far.start_manager("GRANT bb TO USERIDALIAS key")
    far.write_replicat(lite.target.url)
    far("ADD REPLICAT rep, EXTTRAIL bb", "START rep")
    near.add_path("p1", far.port, more="AUTHENTICATION USERIDALIAS key")
    near("START ER *")
    far.until_equal(lite.source, lite.target)
    trace = near.directory / "dirrpt" / "p1.trc"

    near("SEND DISTPATH p1, TRACE LEVEL 2")
    lite.source.run("INSERT INTO t VALUES (0, 'hidden')")
    near.until(lambda: "insert public.t after (id=***, v=***)" in trace.read_text(), "it is traced")
    near.until(lambda: "feedback rep is at" in trace.read_text(), "the feedback is traced")
    near("SEND DISTPATH p1, TRACE LEVEL 3")
    lite.source.run("INSERT INTO t VALUES (-1, 'shown')")
    near.until(lambda: "v='shown'" in trace.read_text(), "values are traced")
    assert "hidden" not in trace.read_text()
    assert files_holding(near.directory / "dirrpt", TOKEN) == []
