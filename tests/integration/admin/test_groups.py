"""Starting, moving, watching and stopping groups."""

import os
import re
import signal

import pytest

from harness.tailrace import process_state
from harness.waiting import wait_until
from support import KILLED


def counts(output, name="inserts"):
    return [int(count) for count in re.findall(rf"{name}: +(\d+)", output)]


@pytest.mark.slow
def test_start_stop_kill_and_restart_need_no_manager(admin):
    admin.start_extract()
    output = admin("ADD REPLICAT rep, EXTTRAIL ./dirdat/aa", "START REPLICAT rep")
    assert re.findall(r"TR-\d+", output) == ["TR-08100", "TR-00975", "TR-15426"]
    assert [line.split()[:3] for line in admin("INFO ALL").splitlines()[1:]] == [
        ["MANAGER", "STOPPED"],
        ["EXTRACT", "RUNNING", admin.extract.upper()],
        ["REPLICAT", "RUNNING", "REP"],
    ]
    assert "running already" in admin("START rep")
    for command in "DELETE REPLICAT rep", "ALTER REPLICAT rep EXTSEQNO 0", "START rep ATCSN 0/1":
        assert "is running" in admin(command, expect=1)

    def pids():
        return {admin.deployment.status(name)["pid"] for name in (admin.extract, "rep")}

    for number, command in enumerate(["STOP ER *", "KILL r?p", "KILL EXTRACT e*", "RESTART rep"]):
        before = pids()
        admin(command)
        assert len(before - pids()) == (2 if number == 0 else 1)
        assert "ABENDED" not in admin("STATUS ER *")
        admin.insert(number)
        admin("START *")
        admin.until_equal()

    os.kill(int(admin.field("INFO rep", "Process")), signal.SIGKILL)
    admin.until_state("rep", "ABENDED")
    assert "is not running" in admin("STOP rep")


def test_wrong_parameters_start_nothing_and_stop_nothing(admin):
    admin.start_extract()
    admin.write_replicat("good")
    admin.write_replicat("bad", more="NONSENSE")
    admin("ADD REPLICAT bad, EXTTRAIL aa", "ADD REPLICAT good, EXTTRAIL aa")
    assert "NONSENSE is no parameter" in admin("START bad", expect=2)
    assert "START failed for 1 of 2 groups" in admin("START REPLICAT *", expect=1)
    assert (admin.state("bad"), admin.state("good")) == ("STOPPED", "RUNNING")
    admin.write_replicat("good", more="NONSENSE")
    admin("RESTART good", expect=2)
    assert admin.state("good") == "RUNNING"


@pytest.mark.parametrize(("option", "applied"), [("ATCSN", [2, 3]), ("AFTERCSN", [3])])
def test_atcsn_takes_the_transaction_that_aftercsn_leaves(admin, option, applied):
    admin.start_extract()
    admin.insert(1, 2, 3)
    admin.until_captured(3)
    admin(f"STOP {admin.extract}")
    records = admin.deployment.trail_records()
    positions = [record["position"] for record in records if "commit_time" in record]
    admin("ADD REPLICAT rep, EXTTRAIL aa", f"START REPLICAT rep, {option} {positions[-2]}")
    assert admin.until_applied(3) == applied


def test_skiptransaction_skips_exactly_one(admin):
    admin.start_extract()
    admin.target.run("INSERT INTO t VALUES (2, 'own'), (5, 'own')")
    admin("ADD REPLICAT rep, EXTTRAIL aa", "START rep")
    admin.source.run(*(f"INSERT INTO t VALUES {rows}" for rows in ["(1)", "(2), (3)", "(4)"]))
    admin.until_state("rep", "ABENDED")
    assert "duplicate key" in admin.field("INFO rep", "Error")
    assert "duplicate key" in admin("VIEW REPORT rep")
    assert admin.target_ids() == [1, 2, 5]

    admin("START REPLICAT rep, SKIPTRANSACTION")
    assert admin.until_applied(4) == [1, 2, 4, 5]
    admin("STOP rep")
    admin.insert(6)
    admin("START rep")
    assert admin.until_applied(6) == [1, 2, 4, 5, 6]
    admin.insert(5)
    admin.until_state("rep", "ABENDED")


def test_extseqno_and_extrba(admin):
    admin.start_extract()
    name = admin.extract
    admin(f"STOP {name}", f"ADD EXTTRAIL aa, EXTRACT {name}, MEGABYTES 1", f"START {name}")
    admin.source.run(*(f"INSERT INTO t VALUES ({n}, repeat('x', 300000))" for n in range(1, 11)))
    admin.until_captured(10)
    admin("ADD REPLICAT rep, EXTTRAIL aa, EXTSEQNO 1", "START rep")
    ids = admin.until_applied(10)
    assert ids[0] > 1 and ids == list(range(ids[0], 11))

    place = admin.field("INFO rep", "Trail")
    sequence, offset = re.search(r"seqno (\d+), RBA (\d+)", place).groups()
    admin.insert(11)
    admin.until_applied(11)
    admin("STOP rep")
    admin.target.run("DELETE FROM t")
    admin(f"ALTER REPLICAT rep, EXTSEQNO {sequence}, EXTRBA {offset}", "START rep")
    assert admin.until_applied(11) == [11]
    admin("RESTART rep")  # the move is made once
    admin.insert(12)
    assert admin.until_applied(12) == [11, 12]


def test_a_move_outlives_a_crash(admin):
    admin.start_extract()
    admin.insert(1)
    admin("ADD REPLICAT rep, EXTTRAIL aa", "START rep")
    admin.until_applied(1)
    admin("STOP rep")
    admin.target.run("DELETE FROM t")
    admin("ALTER REPLICAT rep, EXTSEQNO 0")
    admin.deployment.run("run", "rep", expect=KILLED, TAILRACE_CRASH_AT="replicat-moved")
    admin("START rep")
    admin.insert(2)
    assert admin.until_applied(2) == [1, 2]


def test_a_replicat_begins_now_and_a_special_run_ends(admin):
    admin.start_extract()
    admin.insert(1)
    admin("ADD REPLICAT rep, SPECIALRUN, BEGIN NOW, EXTTRAIL aa")
    admin.insert(2)
    admin.until_captured(2)
    admin(f"STOP {admin.extract}")
    assert "started only by its name" in admin("START REPLICAT *")
    admin("START rep")
    admin.until_state("rep", "STOPPED")
    assert admin.target_ids() == [2]
    assert re.findall("EXTRACT|REPLICAT", admin("INFO ER *, TASKS")) == ["REPLICAT"]


def test_a_deleted_replicat_starts_afresh(admin):
    admin.start_extract()
    admin.insert(1)
    for _ in range(2):
        admin("ADD REPLICAT rep, EXTTRAIL aa", "START rep")
        assert admin.until_applied(1) == [1]
        admin("STOP rep", "DELETE REPLICAT r*")
        admin.target.run("DELETE FROM t")


def test_stats_lag_and_reports(admin):
    for database in admin.source, admin.target:
        database.run("CREATE TABLE u (id int PRIMARY KEY)")
    admin.start_extract()
    admin("ADD REPLICAT rep, EXTTRAIL aa")
    assert "has counted no changes" in admin("STATS rep")
    assert "unknown" in admin("LAG rep")
    admin("START rep")
    admin.source.run("INSERT INTO u VALUES (1), (2), (3)", "DELETE FROM u WHERE id = 1")
    admin.insert(1, 2)
    admin.until_applied(2)

    assert sorted(counts(admin("STATS REPLICAT rep, TOTAL"))) == [2, 3]
    of_u = admin("STATS ER *, LATEST, TABLE PUBLIC.U")
    assert (counts(of_u), counts(of_u, "deletes")) == ([3, 3], [1, 1])
    summed = admin("STATS rep, TOTALSONLY *.*, REPORTRATE MIN")
    assert counts(summed) == [5]
    assert float(re.search(r"Rate: (\S+) changes a minute", summed)[1]) > 0
    assert len(re.findall(r"lag \d+\.\d+ seconds", admin("LAG ER *"))) == 2
    assert admin.field("INFO rep, DETAIL", "Transactions") == "4 since its start"
    assert sorted(counts(admin("VIEW REPORT rep"))) == [2, 3]
    assert sorted(counts(admin("STOP rep", "VIEW REPORT rep"))) == [2, 3]


def test_the_manager(offline):
    assert "MANAGER: STOPPED" in offline("STATUS MANAGER")
    assert "MANAGER: RUNNING" in offline("START MGR", "INFO MGR")
    pid = int(offline.field("INFO MANAGER", "Process"))
    assert "running already" in offline("START MANAGER")
    assert re.search("MANAGER +RUNNING", offline("INFO ALL"))
    assert "TR-" in offline("VIEW REPORT MGR")
    assert "MANAGER: STOPPED" in offline("STOP MANAGER !", "INFO MGR")
    wait_until(lambda: not process_state(pid), "the manager has ended")
