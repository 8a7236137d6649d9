"""LogMiner's traps, on the stand-in: each change arrives once, whole and in order."""

import os
import signal
from pathlib import Path

import pytest

from oracle.sources import (
    JOURNAL,
    LONG_CLOB,
    TABLE,
    Crowd,
    catch_up,
    committed,
    current_scn,
    edit_lob,
    extract_once,
    fill,
    rewrite,
    start,
)
from oracle_comparison import differences
from standin.errors import OraError
from support import KILLED

SEED = int(os.environ.get("TAILRACE_TEST_SEED", "1"))


@pytest.fixture
def make(make_pair):
    return lambda **oracle: make_pair("oracle-postgres15", **oracle)


def position(pair, name):
    return int(pair.status("extract")["positions"][name].partition(".")[0])


@pytest.mark.parametrize("traps", [(), ("late_redo", "zero_start_scn")])
def test_a_transaction_that_is_open_at_the_load_comes_from_the_log(make, traps):
    pair = make(traps=traps)
    pair.source.run(TABLE, JOURNAL, fill(3000))
    early = pair.source.session()
    early.run("UPDATE t SET n = 1 WHERE id < 9", "INSERT INTO journal VALUES (1)")
    pair.write_groups("LOADOPTIONS CONNECTIONS 3, CHUNKKILOBYTES 16")
    pair.run_groups_once()
    assert sum(record["record"] == "load_chunk" for record in pair.trail_records()) > 5
    assert pair.target.value(f"SELECT sum(n) FROM {pair.source.name}.t") == 0
    early.run("INSERT INTO journal VALUES (2)", "COMMIT")
    assert "1 transactions: 2 inserts, 8 updates" in catch_up(pair)


def test_a_load_by_a_key_of_several_types_resumes(make):
    pair = make()
    key = "c CHAR(3), d DATE, r RAW(2), n NUMBER, PRIMARY KEY (c, d, r, n)"
    pair.source.run(
        f"CREATE TABLE t (v NUMBER, {key})",
        "INSERT INTO t SELECT 0, CHR(97 + MOD(LEVEL, 3)), DATE '2020-01-01' + MOD(LEVEL, 5) / 3,"
        " HEXTORAW('0' || MOD(LEVEL, 7)), -LEVEL / 8 FROM dual CONNECT BY LEVEL <= 1000",
    )
    pair.write_groups("LOADOPTIONS CHUNKKILOBYTES 8")
    for turn in range(3):
        extract_once(pair, expect=KILLED, TAILRACE_CRASH_AT="load-chunk-synced:2")
        pair.source.run(
            f"UPDATE t SET v = v + 1 WHERE MOD(n * 8, 9) = -{turn}",
            f"UPDATE t SET c = 'a', n = n - 1000 WHERE MOD(n * 8, 50) = -{turn}",
        )
    assert "resuming the load" in catch_up(pair)


def test_a_table_that_joins_gets_the_transactions_that_were_open(make):
    pair = make()
    pair.source.run(TABLE, JOURNAL)
    pair.sync_once("--tables", f"{pair.source.name}.t")
    early = pair.source.session()
    early.run("INSERT INTO journal VALUES (1)")
    for _ in range(2):
        pair.source.server.switch_log(times=3)
        pair.sync_once("--tables", f"{pair.source.name}.t")
    pair.sync_once()
    early.run("COMMIT")
    pair.sync_and_compare()


@pytest.mark.parametrize("running", [False, True])
def test_redo_that_is_written_late_is_not_passed_over(make, running):
    pair = start(make(traps=("late_redo", "zero_start_scn")))
    late = pair.source.session()
    extract = pair.start("run", "extract") if running else None
    for n in range(4):
        late.run(f"INSERT INTO journal VALUES ({n})")
        pair.source.run(f"INSERT INTO t (id) VALUES ({n})")
        if running:
            extract.until(lambda n=n: len(committed(pair)) > n, "a later commit is captured")
        else:
            extract_once(pair)
        if n == 1:
            pair.source.server.switch_log()
    late.run("COMMIT")
    if running:
        extract.until(lambda: len(committed(pair)) == 5, "the late one is captured")
        extract.stop()
    catch_up(pair)


def test_commits_that_share_an_scn_survive_a_crash_between_them(make):
    pair = start(make(traps=("shared_scn", "lower_scn", "empty_commits")))
    sessions = [pair.source.session() for _ in range(4)]
    for turn in range(10):
        for n, session in enumerate(sessions):
            session.run(f"INSERT INTO t VALUES ({turn * 10 + n}, 0, RPAD('x', 1500))")
        for session in sessions:
            session.run("COMMIT")

    # Each transaction fills a file, so that a crash leaves some of an SCN in the trail.
    pair.write_groups("EXTTRAIL dirdat/aa, KILOBYTES 1")
    cuts = []
    for _ in range(6):
        extract_once(pair, expect=KILLED, TAILRACE_CRASH_AT="trail-file-ended:5")
        cuts += [records[-1]["position"] for records in committed(pair)[-1:]]
    assert any("." in cut for cut in cuts)
    catch_up(pair)
    positions = [records[-1]["position"] for records in committed(pair)]
    scns = [int(each.partition(".")[0]) for each in positions]
    assert len(positions) == len(set(positions)) == 40 > len(set(scns))
    assert scns == sorted(scns)


def test_a_restart_mines_from_the_oldest_open_transaction(make):
    pair = start(make())
    long = pair.source.session()
    long.run("INSERT INTO journal VALUES (0)")
    began = current_scn(pair)
    for n in range(1, 4):
        pair.source.server.switch_log(times=3)
        pair.source.run(f"INSERT INTO journal VALUES ({n})")
        long.run(f"INSERT INTO journal VALUES (-{n})")
        catch_up(pair)
        assert position(pair, "restart") < began < position(pair, "captured")
    long.run("COMMIT")
    assert "1 transactions: 4 inserts" in catch_up(pair)
    assert position(pair, "restart") > began


def test_a_marker_that_never_commits_holds_no_log(make):
    pair = start(make(traps=("markers",)))
    pair.source.run(*(f"INSERT INTO journal VALUES ({n})" for n in range(40)))
    assert pair.source.server.struck()["markers"]
    now = current_scn(pair)
    pair.start("run", "extract").until(lambda: position(pair, "restart") > now, "the log is free")


def test_savepoints_and_failed_statements_are_undone(make):
    pair = start(make(traps=("undo_xid", "zero_rs_id")), TABLE, fill(5))
    session = pair.source.session()
    session.run("UPDATE t SET n = 1", "SAVEPOINT s", "DELETE FROM t WHERE id < 3", fill(3, 10))
    extract_once(pair)
    session.run("ROLLBACK TO s", "UPDATE t SET n = n + 1 WHERE id = 1")
    with pytest.raises(OraError, match="ORA-00001"):
        session.run("INSERT INTO t (id) SELECT 8 - LEVEL FROM dual CONNECT BY LEVEL <= 3")
    session.run("COMMIT", "DELETE FROM t", "ROLLBACK")
    output = catch_up(pair)
    assert "1 transactions: 0 inserts, 6 updates, 0 deletes" in output
    assert "loaded again" not in output


def test_statements_in_pieces_and_a_transaction_that_spills(make):
    pair = start(make())
    rows = "SELECT LEVEL, 0, :text FROM dual CONNECT BY LEVEL <= 3500"
    pair.source.run(f"INSERT INTO t {rows}", text="'é" * 1300)
    extract = pair.start("run", "extract", "--once", TAILRACE_PAUSE_AT="window-mined")
    extract.until_paused()
    files = [path.readlink() for path in Path(f"/proc/{extract.pid}/fd").iterdir()]
    assert any(path.parent.name == "dirtmp" for path in files)
    extract.send(signal.SIGCONT)
    extract.finish()
    catch_up(pair)


@pytest.mark.parametrize("traps", [("cut_lobs",), ("cut_lobs", "lob_blocks")])
def test_lobs_are_written_whole_and_in_part(make, traps):
    table = "CREATE TABLE t (id NUMBER(9) PRIMARY KEY, n NUMBER, c CLOB, nc NCLOB, b BLOB)"
    pair = start(make(traps=traps), table)
    pair.source.run(
        f"INSERT INTO t VALUES (1, 0, TO_CLOB('é') || {LONG_CLOB}, 'ñ', NULL)",
        "INSERT INTO t VALUES (2, 0, 'small', EMPTY_CLOB(), HEXTORAW('00ff'))",
        "UPDATE t SET n = 1",
    )
    assert "loaded again" not in catch_up(pair)
    pair.source.run(
        edit_lob("t", "WRITEAPPEND(l, 4, 'more')"), "UPDATE t SET c = NULL, nc = c WHERE id = 2"
    )
    assert "loaded again" not in catch_up(pair)


def test_a_lob_that_can_no_longer_be_read_whole_reloads_its_table(make):
    pair = start(make(), "CREATE TABLE t (id NUMBER(9) PRIMARY KEY, c CLOB)")
    pair.source.run(f"INSERT INTO t VALUES (1, {LONG_CLOB})", edit_lob("t", "TRIM(l, 5000)"))
    pair.source.server.expire_undo()
    assert "its whole value can no longer be read" in catch_up(pair)


def test_an_unsupported_change_stops_the_extract_until_a_resync(make):
    pair = start(make())
    pair.source.run("INSERT INTO journal VALUES (1)", fill(1), "INSERT INTO journal VALUES (2)")
    pair.source.server.make_last_change_unsupported("T")
    for _ in range(2):
        assert f"cannot read a change of {pair.source.schema}.T" in extract_once(pair, expect=1)
    pair.run("run", "replicat", "--once")
    assert pair.target.run(f"SELECT * FROM {pair.source.name}.journal") == [(1,)]
    pair.run("resync", f"{pair.source.name}.t")
    catch_up(pair)


def test_two_pdbs_with_the_same_xids_and_names(make):
    pair = make(pdbs=("PDB1", "PDB2"), traps=("same_xid",))
    one = pair.source
    two = one.server.new_database("PDB2", one.schema)
    for database in one, two:
        database.run(TABLE, fill(3))
    pair.source_url = one.server.root_url
    assert "would both" in pair.plan(expect=1)

    pair.write_groups()
    tables = f"TABLE pdb1.{one.name}.*;\nSOURCECATALOG pdb2\nTABLE *.t;"
    rewrite(pair, "extract", "TABLE *.*;", tables)
    rewrite(
        pair, "replicat", "*.*, TARGET *.*;", "pdb1.*.*, TARGET a.*;\nMAP pdb2.*.*, TARGET b.*;"
    )
    pair.run_groups_once()
    sessions = one.session(), two.session()
    xids = "SELECT XIDUSN, XIDSLOT, XIDSQN FROM GV$TRANSACTION"
    for turn in range(6):
        for n, session in enumerate(sessions):
            session.run(f"INSERT INTO t (id, n) VALUES ({10 + turn}, {n})")
        first, second = one.server.admin.run(xids)
        assert first == second
        sessions[turn % 2].run("ROLLBACK")
        sessions[1 - turn % 2].run("COMMIT")
    pair.run_groups_once()
    assert differences(one, pair.target, schema="a") == []
    assert differences(two, pair.target, schema="b") == []


def test_a_database_without_containers(make):
    pair = make(pdbs=())
    pair.source.run(TABLE, fill(9))
    pair.sync_and_compare()
    pair.source.run("UPDATE t SET n = id", "DELETE FROM t WHERE id = 3")
    pair.sync_and_compare()


def test_a_start_in_the_past_has_the_transactions_that_were_open_then(make):
    pair = make()
    server, early = pair.source.server, pair.source.session()
    pair.source.run(JOURNAL, "INSERT INTO journal VALUES (1)")
    early.run("INSERT INTO journal VALUES (2)")
    server.switch_log(times=4)
    scn = current_scn(pair)
    early.run("INSERT INTO journal VALUES (3)", "COMMIT")
    pair.source.run("INSERT INTO journal VALUES (4)")
    pair.sync_once("--start-at", scn)
    rows = pair.target.run(f"SELECT n FROM {pair.source.name}.journal ORDER BY 1")
    assert rows == [(2,), (3,), (4,)]

    other = pair.second_deployment()
    other.target_url = f"sqlite:{other.work}/other.db"
    assert "can be read only from" in other.sync_once("--start-at", 1, expect=1)


def test_a_start_in_the_past_stops_at_a_transaction_whose_beginning_is_gone(make):
    pair = make()
    server, early = pair.source.server, pair.source.session()
    pair.source.run(JOURNAL)
    early.run("INSERT INTO journal VALUES (1)")
    server.switch_log(times=4)
    server.remove_archive()
    scn = current_scn(pair)
    early.run("INSERT INTO journal VALUES (2)", "COMMIT")
    for _ in range(2):
        assert "began before the oldest log" in pair.sync_once("--start-at", scn, expect=1)


def test_a_lost_directory_is_rebuilt_with_its_open_transactions(make):
    pair = make()
    pair.source.run(TABLE, JOURNAL, fill(9))
    pair.sync_and_compare("--release-log", "apply")
    early = pair.source.session()
    early.run("INSERT INTO journal VALUES (1)")
    pair.source.run("INSERT INTO journal VALUES (2)", "ALTER TABLE t RENAME COLUMN n TO m")
    pair.sync_and_compare("--release-log", "apply")
    pair.source.run("UPDATE t SET m = 5", "ALTER TABLE t DROP COLUMN v")
    pair.directory.rename(pair.work / "lost")
    early.run("COMMIT")
    assert "loaded again" not in pair.sync_and_compare("--release-log", "apply")

    pair.sync_and_compare()
    pair.directory.rename(pair.work / "lost-too")
    assert "resync --all" in pair.sync_once(expect=1)


@pytest.mark.slow
@pytest.mark.parametrize(("nodes", "seed"), [(1, SEED), (2, SEED + 1), (3, SEED + 2)])
def test_all_traps_at_once_with_kills(make, nodes, seed):
    pair = make(nodes=nodes, traps="all", seed=seed)
    pair.source.run(*Crowd.SETUP, fill(500, 100000))
    crowd = Crowd([pair.source.session(1 + n % nodes) for n in range(5)], seed)
    crowd.work(40)
    for _ in range(5):
        sync = pair.start_sync("--load-rate", 400)
        sync.until_it_says("capturing")
        for _ in range(crowd.chance.randint(2, 5)):
            crowd.work(40)
            now = current_scn(pair)
            sync.until(lambda now=now: position(pair, "captured") > now, "that much is mined")
        sync.kill()
    crowd.finish()
    pair.sync_and_compare()
    assert len(pair.source.server.struck()) > 10
