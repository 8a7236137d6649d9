"""Several redo threads give one order of commits, and one definition of each table."""

import signal

import pytest

from oracle.sources import JOURNAL, TABLE, catch_up, committed, extract_once, start, transactions
from support import KILLED


@pytest.fixture
def rac(make_pair):
    return make_pair("oracle-postgres15", nodes=2)


def test_commits_come_in_the_order_of_their_scns(rac):
    start(rac, TABLE, "INSERT INTO t (id, n) VALUES (1, 0)")
    for n in range(1, 21):
        rac.source.run(f"UPDATE t SET n = {n}", node=1 + n % 2)
        if n % 3 == 0:
            rac.source.server.switch_log(2)
    catch_up(rac)
    found = [
        (records[0]["thread"], record["after"]["N"])
        for records in committed(rac)
        for record in records
        if record["record"] == "update"
    ]
    assert found == [(1 + n % 2, str(n)) for n in range(1, 21)]


@pytest.mark.slow
def test_a_commit_waits_until_every_open_thread_has_passed_it(rac):
    start(rac)
    server = rac.source.server
    rac.source.run("INSERT INTO journal VALUES (1)")
    server.fail_next("SET TOUCHED", 1031, times=10**6)
    extract = rac.start("run", "extract")
    extract.until_it_says("capture waits for thread")
    rac.source.run("INSERT INTO journal VALUES (2)")
    asked = len(server.statements("V.THREAD")) + 5
    extract.until(lambda: len(server.statements("V.THREAD")) > asked, "it has looked again")
    assert committed(rac) == []
    rac.source.run("INSERT INTO journal VALUES (3)", node=2)
    extract.until(lambda: committed(rac), "the first is released")
    extract.stop()
    server.clear_rules()
    catch_up(rac)


def test_threads_close_open_and_are_added(rac):
    start(rac)
    server = rac.source.server
    for change, nodes in [
        (lambda: server.close_node(2), [1]),
        (lambda: server.open_node(2), [1, 2]),
        (server.add_node, [1, 2, 3]),
        (lambda: server.disable_node(2), [1, 3]),
        (lambda: server.open_node(2), [1, 2, 3]),
    ]:
        change()
        for node in nodes:
            rac.source.run(f"INSERT INTO journal VALUES ({node})", node=node)
            server.switch_log(node)
        catch_up(rac)


def test_a_backlog_across_threads_that_came_and_went(rac):
    start(rac)
    server = rac.source.server
    for change, node in [
        (lambda: server.disable_node(2), 1),
        (server.add_node, 3),
        (lambda: server.open_node(2), 2),
        (lambda: server.close_node(3), 2),
    ]:
        change()
        for _ in range(5):
            rac.source.run(f"INSERT INTO journal VALUES ({node})", node=node)
            server.switch_log(node)
    assert "20 transactions" in catch_up(rac)


def node_b_commits_first(a, b, table):
    a.run(f"INSERT INTO {table} VALUES (1)")
    b.run("INSERT INTO journal VALUES (1)", "COMMIT", f"INSERT INTO {table} VALUES (2)", "COMMIT")
    a.run("COMMIT")


def both_meet_it_at_once(a, b, table):
    for key, session in enumerate([a, b]):
        session.run(f"INSERT INTO {table} VALUES ({key})")
    for session in a, b:
        session.run("COMMIT")


def node_a_rolls_back(a, b, table):
    a.run(f"INSERT INTO {table} VALUES (1)")
    b.run(f"INSERT INTO {table} VALUES (2)", f"INSERT INTO {table} VALUES (3)")
    a.run("ROLLBACK")
    b.run("COMMIT")


STEPS = [
    "window-mined",
    "definition-written",
    "definition-committed",
    "change-captured",
    "change-captured:2",
    "trail-synced",
    "before-checkpoint:2",
    "after-checkpoint:2",
]


def assert_one_definition_ahead_of_the_rows(pair, names):
    defined = []
    for record in (record for records in transactions(pair) for record in records):
        name = record.get("table", "").rpartition(".")[2]
        if name in names and record["record"] == "define":
            defined.append(name)
        elif name in names and record["record"] == "insert":
            assert name in defined, f"a row of {name} is ahead of its definition"
    assert defined == names


@pytest.mark.slow
@pytest.mark.parametrize(
    "scenario", [node_b_commits_first, both_meet_it_at_once, node_a_rolls_back]
)
def test_a_new_table_is_defined_once_whatever_the_crash(make_pair, scenario):
    rac = start(make_pair("oracle-postgres15", nodes=2, traps=("shared_scn",)), JOURNAL)
    a, b = rac.source.session(1), rac.source.session(2)
    names = []
    for step in [None, *STEPS]:
        names.append(f"FRESH{len(names)}")
        a.run(f"CREATE TABLE {names[-1]} (id NUMBER(9) PRIMARY KEY)")
        scenario(a, b, names[-1])
        if step:
            extract_once(rac, expect=KILLED, TAILRACE_CRASH_AT=step)
        catch_up(rac)
    assert_one_definition_ahead_of_the_rows(rac, names)


@pytest.mark.parametrize("scenario", [node_b_commits_first, both_meet_it_at_once])
@pytest.mark.parametrize("step", [None, "tables-captured", "after-checkpoint", "change-captured"])
def test_a_table_that_is_added_to_the_selection_is_defined_once(rac, scenario, step):
    """It was there before, and the log has no DDL for it: Debezium's in-flight schema change."""
    rac.source.run(JOURNAL, "CREATE TABLE fresh (id NUMBER(9) PRIMARY KEY)")
    rac.write_groups(f"TABLEEXCLUDE {rac.source.name}.fresh", load="NONE")
    rac.run_groups_once()
    rac.write_groups(load="NONE")
    if step in ("tables-captured", "after-checkpoint"):
        extract_once(rac, expect=KILLED, TAILRACE_CRASH_AT=step)
    crash = {"TAILRACE_CRASH_AT": step} if step == "change-captured" else {}
    extract = rac.start("run", "extract", TAILRACE_PAUSE_AT="tables-captured", **crash)
    extract.until_paused()
    scenario(rac.source.session(1), rac.source.session(2), "fresh")
    extract.send(signal.SIGCONT)
    if crash:
        extract.finish(KILLED)
    else:
        extract.until(lambda: len(committed(rac)) >= 2, "both nodes' rows are captured")
        extract.stop()
    catch_up(rac)
    assert_one_definition_ahead_of_the_rows(rac, ["FRESH"])
