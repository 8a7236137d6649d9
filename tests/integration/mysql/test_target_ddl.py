"""These servers commit DDL by themselves. Rows still arrive once."""

import itertools
from contextlib import closing

import pytest

import mysql_dialect
from flow import MAP_ALL, Flow
from harness.mysql import MAKES
from support import KILLED

ALL = "DDL AUTOSCHEMA INCLUDE ALL INCLUDE OPTYPE DROP\n"

# Without a key, a repeated insert is not refused but shows as a second row.
TABLES = """CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TABLE marks (n int);
    CREATE TABLE t (id int PRIMARY KEY, a varchar(9), b varchar(9), m mood, body text, gone int,
        twice int GENERATED ALWAYS AS (id * 2) STORED);
    CREATE INDEX by_a ON t (a); CREATE TABLE u (id int PRIMARY KEY); CREATE TABLE x (id int)"""
ROWS = "INSERT INTO t VALUES (1, 'a1', 'b1', 'sad', 'x'); INSERT INTO u VALUES (7)"
CHANGES = [
    "ALTER TABLE t ADD c int NOT NULL DEFAULT 5, ALTER a TYPE text, DROP gone;"
    "CREATE TABLE w (id int PRIMARY KEY, v int UNIQUE); CREATE UNIQUE INDEX by_body ON t (body)",
    "ALTER TABLE t RENAME a TO z; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME z TO b;"
    "ALTER TABLE t RENAME id TO k; ALTER INDEX by_a RENAME TO by_b;"
    "ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'",
    "DROP TABLE x; ALTER TABLE u RENAME TO x; ALTER TABLE t ALTER twice DROP EXPRESSION",
]


@pytest.fixture(params=MAKES)
def pair(make_pair, request):
    return make_pair(f"postgres15-{request.param}")


@pytest.mark.slow
@pytest.mark.parametrize("point", ["before-step:2", "after-ddl"])
def test_a_crash_at_each_step_of_transactions_with_rows_and_ddl(pair, point):
    flow = Flow(pair, TABLES, maps=ALL + MAP_ALL)
    flow.apply(ROWS, "INSERT INTO x VALUES (0)")
    flow.capture(
        *(
            f"INSERT INTO marks VALUES ({i}); {change}; INSERT INTO t VALUES ({i}, 'p', 'q');"
            f"INSERT INTO marks VALUES (-{i})"
            for i, change in enumerate(CHANGES, 2)
        )
    )
    journals = []
    for crashes in itertools.count():
        # A statement that leaves no trace in the table's definition is run again.
        journals.append(pair.target.database.run("SELECT * FROM tailrace_table"))
        repeats = point == "after-ddl" and journals[-2:-1] == journals[-1:]
        replicat = pair.start("run", "r", "--once", TAILRACE_CRASH_AT=point + ":2" * repeats)
        if replicat.wait() != KILLED:
            break
        assert crashes < 40, f"it never gets past the crash:\n{replicat.output}"
    replicat.finish()
    assert crashes >= 12
    pair.assert_equal()
    names = [column[0] for column in mysql_dialect.columns(pair.target, "t")]
    assert names == ["k", "b", "a", "m", "body", "twice", "c"]
    assert mysql_dialect.indexes(pair.target, "t") == {
        "PRIMARY": (True, True, ["k"]),
        "by_b": (False, False, ["b"]),
        "by_body": (False, True, ["body"]),
    }


def test_an_altered_column_keeps_what_its_owner_gave_it_and_waits_for_no_lock(pair):
    flow = Flow(pair, "CREATE TABLE t (id int PRIMARY KEY, v varchar(5))", maps=ALL + MAP_ALL)
    database = pair.target.database
    database.run(
        "CREATE TABLE t (id int PRIMARY KEY, v varchar(5) COLLATE latin1_general_cs"
        " DEFAULT 'a\\\\''b' COMMENT 'NOT NULL, \\n\"x')"
    )
    flow.apply("INSERT INTO t VALUES (1, 'é')")
    flow.capture("ALTER TABLE t ALTER v TYPE varchar(9), ALTER v SET NOT NULL")
    with closing(database.connect(autocommit=False)) as reader:
        reader.cursor().execute("SELECT * FROM t")
        replicat = pair.start("run", "r")
        replicat.until_it_says("gave way to another session's lock")
    replicat.until(lambda: mysql_dialect.columns(pair.target, "t")[1][1], "it is NOT NULL")
    replicat.stop()
    assert database.run(
        "SELECT column_type, collation_name, column_comment FROM information_schema.COLUMNS"
        " WHERE table_schema = DATABASE() AND table_name = 't' AND column_name = 'v'"
    ) == [("varchar(9)", "latin1_general_cs", 'NOT NULL, \n"x')]
    assert database.value("SELECT DEFAULT(v) FROM t") == "a\\'b"


@pytest.mark.parametrize("make", ["mariadb", "mysql"])
def test_quotes_and_backslashes_in_a_tables_expressions_stay_as_they_are(make_pair, make):
    pair = make_pair(f"{make}-{make}")
    target = pair.target.database
    table = r"""CREATE TABLE t (id int PRIMARY KEY, n int, v varchar(9) DEFAULT (concat('a\\', id)),
                CHECK (v <> 'it''s'))"""
    for database in (pair.source, target):
        database.run(table, "FLUSH TABLES t")
    pair.sync_and_compare()
    pair.source.run("ALTER TABLE t MODIFY n bigint", "INSERT INTO t (id) VALUES (1)")
    pair.sync_and_compare()
    target.run("INSERT INTO t (id) VALUES (2)")
    assert target.run("SELECT v FROM t ORDER BY id") == [("a\\1",), ("a\\2",)]


def test_an_altered_column_keeps_a_default_with_a_nul(pair):
    flow = Flow(pair, "CREATE TABLE t (id int PRIMARY KEY, v bytea)", maps=ALL + MAP_ALL)
    database = pair.target.database
    database.run(r"CREATE TABLE t (id int PRIMARY KEY, v varbinary(8) NOT NULL DEFAULT 'a''\0')")
    flow.apply("ALTER TABLE t ALTER v SET NOT NULL", "INSERT INTO t VALUES (1, 'x')")
    flow.apply("ALTER TABLE t ALTER v DROP NOT NULL", "INSERT INTO t VALUES (2, NULL)")
    assert database.value("SELECT DEFAULT(v) FROM t LIMIT 1") == b"a'\0"
