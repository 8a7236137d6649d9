"""Which logs are mined, which may be deleted, and what a missing one does."""

import os
import re
import signal
from pathlib import Path

import pytest

from oracle.sources import catch_up, extract_once, start


@pytest.fixture
def make(make_pair):
    return lambda **oracle: start(make_pair("oracle-postgres15", **oracle))


def write_logs(pair, count, node=1):
    """Each has a row. Returns their sequences."""
    sequences = []
    for n in range(count):
        pair.source.run(f"INSERT INTO journal VALUES ({n})", node=node)
        sequences.append(pair.source.server.switch_log(node))
    return sequences


def test_each_scn_is_in_exactly_one_window(make):
    """A backlog's windows end where a log does, and a commit is the last thing in each."""
    pair = make()
    write_logs(pair, 20)
    before = len(pair.source.server.statements("START_LOGMNR"))
    assert "20 transactions" in catch_up(pair)
    assert len(pair.source.server.statements("START_LOGMNR")) - before >= 5


@pytest.mark.slow
@pytest.mark.parametrize(("by_rm", "node"), [(False, 1), (True, 1), (False, 2)])
def test_a_missing_log_stops_the_extract_until_it_is_restored(make, by_rm, node):
    pair = make(nodes=node)
    sequence = write_logs(pair, 7, node)[1]
    pair.source.server.remove_archive(sequence, node, by_rm)
    output = extract_once(pair, expect=1)
    assert "gap in the log" in output
    assert ("ORA-01284" if by_rm else f"thread {node} with sequence {sequence}") in output
    assert re.search("RESTORE ARCHIVELOG FROM SCN .*resync --all", output)
    pair.source.server.restore_archives()
    catch_up(pair)


def test_a_resync_gets_past_a_missing_log(make):
    pair = make()
    write_logs(pair, 5)
    pair.source.server.remove_archive()
    pair.run("resync", "--all", "extract")
    catch_up(pair)


def test_another_destination_serves_for_a_removed_copy(make):
    pair = make(traps=("duplicate_destinations",))
    write_logs(pair, 6)
    pair.source.server.remove_archive(by_rm=True, destination=1)
    assert "ORA-01284" in catch_up(pair)


def test_missing_redo_that_logminer_reports(make):
    pair = make()
    pair.source.server.emit_missing_scn()
    assert "LogMiner reports missing redo" in extract_once(pair, expect=1)


def test_a_database_that_was_opened_with_resetlogs(make):
    pair = make()
    pair.source.server.resetlogs()
    assert "was restored, flashed back or failed over" in extract_once(pair, expect=1)
    pair.run("resync", "--all", "extract")
    write_logs(pair, 2)
    catch_up(pair)


@pytest.mark.parametrize("in_root", [False, True])
def test_a_pdb_that_was_flashed_back(make_pair, in_root):
    pair = make_pair("oracle-postgres15", pdbs=("PDB1", "PDB2"))
    server = pair.source.server
    if in_root:
        pair.source_url = server.root_url
    start(pair)
    server.flash_back_pdb("PDB2")
    extract_once(pair)
    server.flash_back_pdb("PDB1")
    for _ in range(2):
        assert "PDB1 was restored or flashed back" in extract_once(pair, expect=1)
    pair.run("resync", "--all", "extract")
    catch_up(pair)


def test_a_pdb_that_was_cloned_anew_under_its_name(make):
    pair = make()
    pair.source.server.clone_pdb_anew("PDB1")
    assert "the source is now" in extract_once(pair, expect=1)


def test_a_thread_has_no_log_while_its_instance_is_down(make):
    pair = make(nodes=2)
    server = pair.source.server
    server.close_node(2)
    write_logs(pair, 2)
    catch_up(pair)
    write_logs(pair, 6)
    server.open_node(2, leaves_hole=True)
    write_logs(pair, 1, node=2)
    assert "7 transactions" in catch_up(pair)


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("ADD_LOGFILE", 1289),
        ("START_LOGMNR", 1291),
        ("FROM V.LOGMNR_CONTENTS", 310),
        ("FROM V.LOGMNR_CONTENTS", 4036),
        ("FROM V.LOGMNR_CONTENTS", 16331),
        ("END_LOGMNR", 604),
        ("GV.TRANSACTION", 12850),
        ("GV.TRANSACTION", 1089),
    ],
)
def test_a_passing_error_is_tried_again(make, statement, code):
    pair = make()
    write_logs(pair, 2)
    pair.source.server.fail_next(statement, code, times=2)
    assert f"ORA-{code:05}" in catch_up(pair)


@pytest.mark.slow
def test_an_error_that_stays_ends_the_tries(make):
    pair = make()
    pair.source.server.fail_next("START_LOGMNR", 1343, times=99)
    assert extract_once(pair, expect=1).count("ORA-01343") == 7


def test_an_online_log_that_is_used_again_is_mined_from_its_archive(make):
    pair = make()
    pair.source.run("INSERT INTO journal VALUES (1)")
    server = pair.source.server
    server.pause_next("END_LOGMNR")
    extract = pair.start("run", "extract", "--once")
    extract.until(server.is_paused, "it has mined the online log")
    write_logs(pair, 5)
    server.resume()
    assert "used again while it was being mined" in extract.finish()
    catch_up(pair)


def test_a_restart_of_the_server_and_a_stop_in_mid_call(make):
    pair = make()
    server = pair.source.server
    extract = pair.start("run", "extract")
    extract.until_it_says("capturing")
    server.stop()
    extract.until_it_says("cannot reach the source")
    server.pause_next("FROM V.LOGMNR_CONTENTS")
    server.start()
    write_logs(pair, 1)
    extract.until(server.is_paused, "it mines again")
    # ThreadSanitizer holds back a signal to a thread that is in a call, so the watchdog gets it.
    threads = Path(f"/proc/{extract.pid}/task").iterdir()
    os.kill(max(int(thread.name) for thread in threads), signal.SIGTERM)
    extract.finish()
    catch_up(pair)


def test_info_names_the_logs_that_may_be_deleted(make):
    pair = make(nodes=2)
    server, long = pair.source.server, pair.source.session(2)
    last = [write_logs(pair, 5, node)[-1] for node in (1, 2)]
    long.run("INSERT INTO journal VALUES (-1)")
    write_logs(pair, 4, 1)
    write_logs(pair, 4, 2)
    catch_up(pair)

    info = pair.run("admin", "-c", "INFO EXTRACT extract")
    fields = dict(re.findall(r"^  (\w[\w ]*?)  +(.*)$", info, re.MULTILINE))
    captured, applied, required = (
        int(re.match(r"\d+", fields[label])[0])
        for label in ("Captured", "All applied", "Restart at")
    )
    assert required < applied == captured
    assert required == pair.source.value(
        f"SELECT REQUIRED_SCN FROM {server.capture_user}.TAILRACE_HOLD"
    )
    deletable = f"thread 1 up to sequence {last[0]}, thread 2 up to sequence {last[1]}"
    assert fields["May delete"] == pair.status("extract")["source_log"]["deletable"] == deletable

    for node in 1, 2:
        for sequence in range(1, last[node - 1] + 1):
            server.remove_archive(sequence, node)
    long.run("COMMIT")
    catch_up(pair)


@pytest.mark.slow
def test_an_error_that_stays_ends_the_tries_though_each_begins_far_back(make):
    """The windows that are mined again for an open transaction's sake are no progress."""
    pair = make()
    long = pair.source.session()
    long.run("INSERT INTO journal VALUES (-1)")
    write_logs(pair, 12)
    pair.source.server.damage_log(write_logs(pair, 5)[0])
    assert extract_once(pair, expect=1).count("ORA-00368") == 7
