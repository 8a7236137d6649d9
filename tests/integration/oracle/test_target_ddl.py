"""Oracle commits DDL by itself. Rows still arrive once, as whole transactions where they can."""

import signal

import pytest

import oracle_catalog
from flow import MAP_ALL, Flow
from support import KILLED

ALL = "DDLOPTIONS REPORT\nDDL AUTOSCHEMA INCLUDE ALL\n"
DROPS = "DDL AUTOSCHEMA INCLUDE ALL INCLUDE OPTYPE DROP\n"

# Without a key, a repeated insert is not refused but shows as a second row.
TABLES = """CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TABLE marks (n int);
    CREATE TABLE t (id int PRIMARY KEY, a varchar(9), b varchar(9), m mood, body text);
    CREATE TABLE u (id int PRIMARY KEY)"""
ROWS = "INSERT INTO t VALUES (1, 'a1', 'b1', 'sad', 'x'); INSERT INTO u VALUES (7)"
FIRST = "INSERT INTO marks VALUES (1); INSERT INTO t VALUES (2, 'a2', 'b2', 'glad', 'y');"
LAST = "; INSERT INTO marks VALUES (2)"
COLUMNS = "id a b m body"


@pytest.fixture
def pair(make_pair):
    return make_pair("postgres15-oracle")


def started(pair, maps=ALL + MAP_ALL):
    flow = Flow(pair, TABLES, maps=maps)
    flow.apply(ROWS)
    return flow


def names(pair, table="t"):
    return " ".join(column[0] for column in oracle_catalog.columns(pair.target, table))


def crash_at_each(flow, point, look=lambda: None):
    """Each run gets one statement, or one series of them, further. Returns the count of crashes."""
    for crashes in range(30):
        replicat = flow.pair.start("run", "r", "--once", TAILRACE_CRASH_AT=point)
        outcome = replicat.wait()
        look()
        if outcome != KILLED:
            assert outcome == 0, replicat.output
            assert flow.rows("SELECT name FROM tailrace_table WHERE state = 'journal'") == []
            return crashes
    raise AssertionError("it never gets past the crash")


POINTS = ["before-step:2", "after-ddl", "steps-done"]

# The statements, the table's columns after them, its indexes, and whether the rows come together.
CHANGES = {
    "compatible": (
        "ALTER TABLE t ADD c int NOT NULL DEFAULT 5, ALTER a TYPE text;"
        "CREATE TABLE w (id int PRIMARY KEY, v int UNIQUE); INSERT INTO w VALUES (1, 1);"
        "CREATE UNIQUE INDEX by_b ON t (b); INSERT INTO t (id, a) VALUES (3, repeat('a', 5000))",
        "id b m body a c",
        ["by_b", "t_pkey"],
        True,
    ),
    "columns trade names": (
        "ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME x TO b;"
        "ALTER TABLE t DROP body, ADD body int DEFAULT 4; INSERT INTO t (id, a) VALUES (3, 'new')",
        "id b a m body_old body",
        ["t_pkey"],
        False,
    ),
    "tables trade names": (
        "ALTER TABLE t RENAME TO x; ALTER TABLE u RENAME TO t; ALTER TABLE x RENAME TO u;"
        "INSERT INTO t VALUES (8); INSERT INTO u VALUES (3)",
        "id",
        ["u_pkey"],
        False,
    ),
    "a name comes back": (
        "DROP TABLE t; CREATE TABLE t (n int CONSTRAINT t_pkey PRIMARY KEY);"
        "INSERT INTO t VALUES (9)",
        "n",
        ["t_pkey_"],
        False,
    ),
    "a LOB gets an index": (
        "CREATE INDEX by_body ON t (body); INSERT INTO t (id, body) VALUES (3, 'z')",
        COLUMNS,
        ["by_body", "t_pkey"],
        False,
    ),
}


@pytest.mark.parametrize("point", POINTS)
@pytest.mark.parametrize("change", CHANGES)
def test_a_crash_at_each_step_of_a_transaction_with_rows_and_ddl(pair, change, point):
    statements, columns, indexes, is_atomic = CHANGES[change]
    flow = started(pair)
    flow.capture("INSERT INTO marks VALUES (0)", FIRST + statements + LAST)
    seen = set()
    assert crash_at_each(flow, point, lambda: seen.add(" ".join(flow.rows("marks")))) > 0
    pair.assert_equal()
    assert names(pair) == columns and sorted(oracle_catalog.indexes(pair.target, "t")) == indexes
    assert seen - {"0", "0 1 2"} == (set() if is_atomic else {"0 1"})


@pytest.mark.parametrize("point", POINTS)
def test_a_crash_at_each_step_of_dropping_and_adding(pair, point):
    flow = started(pair, DROPS + MAP_ALL)
    change = "ALTER TABLE t DROP a, ADD a int DEFAULT 3, ADD z int; DROP TABLE u"
    flow.capture(FIRST + change + LAST)
    assert crash_at_each(flow, point) > 1
    pair.assert_equal()
    assert names(pair) == "id b m body a z" and names(pair, "u") == ""


@pytest.mark.parametrize("point", POINTS)
def test_a_crash_at_each_step_of_a_move_to_another_schema(pair, point):
    database = pair.target.database
    other = database.new_user("UNLIMITED TABLESPACE").user.lower()
    flow = Flow(
        pair, f"{TABLES}; CREATE SCHEMA {other}; CREATE INDEX by_a ON t (a)", tables="TABLE *.*;"
    )
    flow.write_replicat(ALL + "MAP *.*, TARGET *.*;")
    flow.apply(ROWS)
    flow.capture(
        f"{FIRST} ALTER TABLE t SET SCHEMA {other}; INSERT INTO {other}.t VALUES (3){LAST}"
    )
    assert crash_at_each(flow, point) > 0
    pair.assert_equal()
    moved = (
        "SELECT INDEX_NAME FROM ALL_INDEXES WHERE OWNER = :name AND INDEX_TYPE <> 'LOB' ORDER BY 1"
    )
    assert names(pair) == "" and database.run(moved, name=other.upper()) == [("BY_A",), ("T_PKEY",)]


@pytest.mark.parametrize("point", POINTS)
def test_a_crash_at_each_step_of_a_load_that_recreates(pair, point):
    """One MAP's table has rows of its own, and is begun before the DDL of the other's."""
    indexed = "; CREATE INDEX by_a ON t (a); CREATE UNIQUE INDEX by_b ON t (b);"
    flow = Flow(
        pair,
        TABLES + indexed + ROWS,
        [
            "CREATE TABLE kept (id int PRIMARY KEY)",
            "INSERT INTO kept VALUES (99)",
            "CREATE TABLE t (stray int)",
        ],
        tables="AUTOLOAD ALL\nTABLE public.*;",
    )
    flow.write_replicat(
        "DDL AUTOSCHEMA INCLUDE ALL INCLUDE OPTYPE RECREATE OBJNAME *.t\n"
        f"MAP public.t, TARGET public.kept, COLMAP (id = id);\n{MAP_ALL}"
    )
    flow.capture()
    assert crash_at_each(flow, point) >= 5
    pair.assert_equal()
    assert flow.rows("kept") == ["1", "99"]
    assert sorted(oracle_catalog.indexes(pair.target, "t")) == ["by_a", "by_b", "t_pkey"]


@pytest.mark.parametrize("point", POINTS)
@pytest.mark.parametrize(
    ("change", "states"),
    [
        ("ADD r int NOT NULL DEFAULT random() * 9, ALTER id TYPE bigint USING -id", ["1", "-1"]),
        ("ALTER body TYPE int USING 5, ALTER id TYPE int USING -id", ["1", "", "-1"]),
    ],
    ids=["compatible", "another type"],
)
def test_a_crash_at_each_step_of_a_reload(pair, change, states, point):
    flow = started(pair)
    flow.capture(f"ALTER TABLE t {change}")
    seen = ["1"]
    crash_at_each(flow, point, lambda: seen.append(" ".join(flow.rows("SELECT id FROM t"))))
    pair.assert_equal()
    assert list(dict.fromkeys(seen)) == states
    assert oracle_catalog.tables(pair.target, "tailrace_reload%") == []


def test_a_crash_as_a_reload_without_rows_ends(pair):
    flow = started(pair)
    flow.capture("DELETE FROM t; ALTER TABLE t ALTER body TYPE int USING 5")
    flow.run("r", KILLED, TAILRACE_CRASH_AT="reload-swapped")
    flow.run("r")
    pair.assert_equal()
    assert oracle_catalog.tables(pair.target, "tailrace_reload%") == []


@pytest.mark.parametrize("after", [False, True])
def test_a_connection_that_is_lost_around_each_statement(pair, after):
    flow = started(pair)
    statements, columns, *_ = CHANGES["columns trade names"]
    flow.capture(FIRST + statements + LAST)
    server = pair.target.database.server
    for name in ('"A" TO', '"B" TO', "ADD"):
        server.cut_next(f"^ALTER TABLE.*{name}", after=after)
    flow.run("r")
    assert server.rules_left() == 0
    pair.assert_equal()
    assert names(pair) == columns


def test_nothing_is_committed_of_a_transaction_that_the_trail_aborts(pair):
    flow = started(pair)
    flow.write_extract("TABLE public.*;", trail="EXTTRAIL aa, KILOBYTES 4")
    pair.source.run(
        FIRST + "ALTER TABLE t RENAME a TO c; INSERT INTO t (id) SELECT generate_series(3, 2000)"
    )
    flow.run("e", KILLED, TAILRACE_CRASH_AT="change-captured:1500")
    kinds = [record["record"] for record in pair.trail_records()]
    assert [kind for kind in kinds if kind in ("define", "commit")][-1] == "define"
    flow.run("r")
    assert names(pair) == COLUMNS and flow.rows("marks") == []
    flow.apply()
    assert "abort" in {record["record"] for record in pair.trail_records()}
    pair.assert_equal()


@pytest.mark.slow
def test_more_steps_than_go_ahead_are_taken_in_their_place(pair):
    flow = started(pair)
    creation = "CREATE TABLE w{0} (n int); INSERT INTO marks VALUES ({0});"
    flow.apply(FIRST + "".join(creation.format(n) for n in range(23)))
    pair.assert_equal()


def test_a_statement_that_fails_is_planned_again_and_one_that_is_owed_is_kept(pair):
    flow = started(pair)
    server = pair.target.database.server
    server.fail_next("^ALTER TABLE.*ADD", 1031)
    flow.apply(FIRST + "ALTER TABLE t ADD c int", expect=1)
    assert flow.rows("marks") == []
    flow.write_replicat(f"{ALL}AUTOSCHEMAOPTIONS TYPEMAP c = 'number(3)'\n{MAP_ALL}")
    flow.run("r")
    assert oracle_catalog.columns(pair.target, "t")[-1] == ("c", False, False, "number(3)")

    pair.target.run("INSERT INTO t (id, a) VALUES (99, 'a1')")
    output = flow.apply("INSERT INTO marks VALUES (2); CREATE UNIQUE INDEX by_a ON t (a)", expect=1)
    assert "ORA-01452" in output and "To go without it" in output
    pair.target.run("DELETE FROM t WHERE id = 99")
    flow.run("r")
    pair.assert_equal()
    assert "by_a" in oracle_catalog.indexes(pair.target, "t")


def test_a_copy_that_fails_is_not_taken_for_done_when_the_table_is_altered_by_hand(pair):
    flow = started(pair)
    pair.target.database.server.fail_next('^UPDATE.*"TAILRACE_NEW"', 1031)
    flow.apply("ALTER TABLE t ALTER a TYPE text", expect=1)
    pair.target.run("CREATE INDEX mine ON t (b)")
    flow.run("r")
    pair.assert_equal()


def test_a_row_that_stops_a_half_committed_transaction_repeats_nothing(pair):
    flow = started(pair)
    pair.target.run("INSERT INTO u VALUES (8)")
    change = FIRST + "ALTER TABLE t RENAME a TO c; INSERT INTO u VALUES (8)" + LAST
    assert "insert of public.u (id)=(8)" in flow.apply(change, expect=1)
    assert flow.rows("marks") == ["1"]
    pair.target.run("DELETE FROM u WHERE id = 8")
    flow.run("r")
    pair.assert_equal()


def test_a_replicat_whose_checkpoint_has_moved_runs_no_ddl(pair):
    flow = started(pair)
    flow.capture("ALTER TABLE t RENAME a TO c")
    replicat = pair.start("run", "r", "--once", TAILRACE_PAUSE_AT="replicat-started")
    replicat.until_paused()
    pair.target.run("UPDATE tailrace_checkpoint SET trail_offset = trail_offset + 1")
    replicat.send(signal.SIGCONT)
    assert "moved by another process" in replicat.finish(1)
    assert names(pair) == COLUMNS


def test_a_column_that_goes_ahead_is_filled_in_a_history_too(pair):
    flow = started(pair, ALL + "MAP public.u, TARGET public.u, INSERTALLRECORDS;")
    flow.apply("INSERT INTO u VALUES (8); ALTER TABLE u ADD c int DEFAULT 5")
    assert flow.rows("u") == ["7 5", "8 5"]
