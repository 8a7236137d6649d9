"""Oracle as a target: values, names and types, and what its checks ask for."""

import re

import pytest

import oracle_catalog
from flow import MAP_ALL, Flow
from oracle_comparison import OracleTarget

pytestmark = pytest.mark.verified

ALL = "DDL AUTOSCHEMA INCLUDE ALL\n"
T = "CREATE TABLE t (id int PRIMARY KEY, v varchar(20))"
LONG_TEXT = "(SELECT string_agg('é' || md5(n::text), '') FROM generate_series(1, {}) n)"


@pytest.fixture
def pair(make_pair):
    return make_pair("postgres15-oracle")


def types(pair, table="t"):
    return {column[0]: column[3] for column in oracle_catalog.columns(pair.target, table)}


# PostgreSQL's type, Oracle's for it, and values.
TYPES = [
    ("bool", "number(1)", "true", "false"),
    ("smallint", "number(5)", "-32768", "32767"),
    ("bigint", "number(19)", "-9223372036854775808", "9223372036854775807"),
    ("numeric(10,2)", "number(10,2)", "-0.01", "99999999.99"),
    ("numeric", "number", "1e125", "-1.2345678901234567890123456789012345678e-90"),
    ("real", "binary_float", "NaN", "1.1754944e-38"),
    ("float8", "binary_double", "-Infinity", "1.7976931348623157e308"),
    ("char(3)", "char(3 char)", "é", ""),
    ("varchar(4)", "varchar2(4 char)", "😀''\\ ", ""),
    ("text", "clob", "a\nb", ""),
    ("bytea", "blob", "\\x00ff", ""),
    ("date", "date", "4712-01-01 BC", "9999-12-31"),
    ("timestamp(3)", "timestamp(3)", "2024-02-29 23:59:59.999", "0001-01-01"),
    ("timestamptz", "timestamp(6) with time zone", "2024-03-04 05:06:07.000001+05:30", "epoch"),
    ("timetz", "varchar2(32)", "23:59:59.999999-15:59:59", "00:00+00"),
    ("interval", "varchar2(100)", "1 year -3 days 04:05:06", "0"),
    ("uuid", "varchar2(36)", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "0" * 32),
    ("jsonb", "clob", '{"a": [1]}', "null"),
    ("int[]", "clob", "{1,NULL}", "{}"),
]


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""], ids=["keyed", "keyless"])
def test_each_type_by_load_and_by_log(pair, key):
    columns = ", ".join(f"c{i} {row[0]}" for i, row in enumerate(TYPES))
    rows = [", ".join(f"'{row[n]}'" for row in TYPES) for n in (2, 3)]
    nulls = ", NULL" * len(TYPES)
    insert = f"INSERT INTO t VALUES (%d, {rows[0]}), (%d, {rows[1]}), (%d{nulls})"
    pair.replicates(
        f"CREATE TABLE t (id int {key}, {columns}); {insert % (1, 2, 3)}", insert % (4, 5, 6)
    )
    pair.source.run("UPDATE t SET id = -id, c1 = 7 WHERE id < 4", "DELETE FROM t WHERE id > 3")
    assert "row by row" not in pair.sync_and_compare()
    assert list(types(pair).values())[1:] == [row[1] for row in TYPES]


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""], ids=["keyed", "keyless"])
def test_lobs_of_any_size_and_unchanged_ones(pair, key):
    insert = "INSERT INTO t SELECT {1}, body, convert_to(body, 'UTF8'), 0 FROM {0} b(body)"
    sizes = [1, 58, 59, 117, 118, 1000, 60000]
    pair.replicates(
        f"CREATE TABLE t (id int {key}, body text, bytes bytea, n int);"
        + insert.format(LONG_TEXT.format(2000), 0),
        *(insert.format(LONG_TEXT.format(size), size) for size in sizes),
        "INSERT INTO t SELECT id, body || '.', bytes, n FROM t WHERE id = 1000"
        if not key
        else "TABLE t",
    )
    pair.source.run("UPDATE t SET n = 1", "UPDATE t SET id = -id - 1 WHERE id > 100")
    pair.sync_and_compare()
    pair.source.run("DELETE FROM t WHERE length(body) % 33 = 0 AND id < 59")
    pair.sync_and_compare()


REFUSALS = [
    ("numeric", "number", "NaN", "never NaN"),
    ("numeric", "number", "0." + "1" * 41, "significant digits"),
    ("numeric", "number(5,1)", "1.55", "beyond the column's scale"),
    ("numeric", "number(3)", "1000", "ORA-01438"),
    ("text", "varchar2(3)", "éé", "ORA-12899"),
    ("text", "varchar2(4000 char)", "é" * 2001, "ORA-(01461|12899)"),
    ("date", "date", "infinity", "never infinite"),
    ("date", "date", "1582-10-10", "October 1582"),
    ("timestamp", "date", "2020-01-01 00:00:00.5", "after the seconds"),
    ("interval", "interval day(2) to second(6)", "1 mon 1 day", "only days"),
]


def test_a_value_that_does_not_fit_stops_at_its_row_or_goes_by_reperror(pair):
    columns = ", ".join(f"c{i} {row[0]}" for i, row in enumerate(REFUSALS))
    maps = "".join(
        f"AUTOSCHEMAOPTIONS TYPEMAP c{i} = '{row[1]}'\n" for i, row in enumerate(REFUSALS)
    )
    flow = Flow(pair, f"CREATE TABLE t (id int PRIMARY KEY, {columns})", maps=ALL + maps + MAP_ALL)
    inserts = [
        f"INSERT INTO t (id, c{i}) VALUES ({i}, '{row[2]}')" for i, row in enumerate(REFUSALS)
    ]
    output = flow.apply(
        "INSERT INTO t VALUES (-1)", *inserts, "INSERT INTO t VALUES (99)", expect=1
    )
    assert re.search(r'insert of public.t \(id\)=\(0\): column "C0" .* never NaN', output)
    assert flow.rows("SELECT id FROM t") == ["-1"]

    flow.write_replicat(
        f"REPERROR (1438, DISCARD)\nREPERROR (12899, DISCARD)\nREPERROR (1461, DISCARD)\n{MAP_ALL}"
    )
    flow.run("r")
    assert flow.rows("SELECT id FROM t ORDER BY 1") == ["-1", "99"]
    for discarded, row in zip(flow.discards(), REFUSALS, strict=True):
        assert re.search(row[3], discarded["reason"])


def test_an_empty_string_becomes_null(pair):
    pair.source.run(
        "CREATE TABLE t (v varchar(5) NOT NULL, w varchar(5), body text NOT NULL);"
        "CREATE TABLE k (v text PRIMARY KEY);"
        "INSERT INTO t VALUES ('', '', ''), ('', NULL, ''), ('', 'x', '')"
    )
    plan = pair.plan("--prepare-source")
    assert re.search(r'an empty string becomes NULL in V, W of "\w+"."T"', plan)
    assert "NOT NULL of column V" in plan and '"BODY" CLOB NOT NULL' in plan
    pair.sync_and_compare()
    pair.source.run("DELETE FROM t WHERE w = ''", "UPDATE t SET v = 'y' WHERE w IS NULL")
    pair.sync_and_compare()

    pair.source.run("INSERT INTO k VALUES ('')")
    assert "it is empty, which is NULL in Oracle" in pair.sync_once(expect=1)
    pair.target.run("ALTER TABLE k DROP PRIMARY KEY", "CREATE UNIQUE INDEX k_v ON k (v)")
    pair.sync_and_compare()
    pair.source.run("UPDATE k SET v = 'a'")
    pair.sync_and_compare()


def test_indexes_come_and_go_under_names_that_are_free(pair):
    pair.target.run("CREATE TABLE other (n int)", "CREATE INDEX by_a ON other (n)")
    pair.replicates(
        "CREATE TABLE t (id timestamptz PRIMARY KEY, a text, b int, c int, long text,"
        " UNIQUE (b, c));"
        "CREATE UNIQUE INDEX by_a ON t (a); CREATE INDEX by_b ON t (b DESC);"
        "CREATE INDEX twin ON t (a); CREATE INDEX gone ON t (c DESC);"
        "INSERT INTO t VALUES (now(), 'a', 1, NULL, repeat('x', 3000))",
        "INSERT INTO t VALUES (now(), 'b', 1, NULL)",
    )
    pair.target.run("CREATE INDEX mine ON t (c, b)")
    pair.source.run("DROP INDEX gone; ALTER INDEX by_b RENAME TO by_bee; CREATE INDEX ON t (long)")
    assert "does not get the index T_LONG_IDX" in pair.sync_and_compare()
    found = oracle_catalog.indexes(pair.target, "t")
    assert {name: index[1] for name, index in found.items()} == {
        "t_pkey": True,
        "by_a_": True,
        "by_bee": False,
        "t_b_c_key": False,
        "mine": False,
    }
    assert types(pair)["a"] == "varchar2(2000)" and "local" in types(pair)["id"]


def test_a_name_that_oracle_does_not_take_is_named(pair):
    pair.source.run('CREATE TABLE t (id int PRIMARY KEY, "a""b" int, rowid int, "Id" int)')
    plan = pair.plan(expect=1)
    assert 'A"B has a double quote' in plan and "ROWID is reserved" in plan
    assert '"id" NUMBER(10) NOT NULL' in plan and '"Id" NUMBER(10)' in plan


def run_mends(login, output, start):
    statements = set(re.findall(rf"\b((?:{start}) [^;\n]+);", output))
    assert statements, output
    login.run(*sorted(statements))


def test_the_statements_that_the_checks_print_mend_the_target(pair):
    database = pair.target.database
    schema = f"{database.name}_shop"
    admin = database.server.admin_of(database.container)
    pair.source.run(f"{T}; CREATE SCHEMA {schema}; CREATE TABLE {schema}.u AS SELECT 1 AS n")
    pair.target_url = database.new_user("EXECUTE ON SYS.DBMS_LOCK").url
    output = pair.sync_once("--prepare-source", expect=1)
    assert all(code in output for code in ("TR-00408", "TR-01782", "TR-01783"))
    run_mends(admin, output, "GRANT|CREATE USER|ALTER USER")
    database.server.users.append((database.container, schema))
    pair.sync_once("--prepare-source")
    pair.assert_equal("u")


def test_triggers_and_cascades_must_be_disabled(pair):
    child = "CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES t ON DELETE CASCADE)"
    pair.source.run(T, child, "INSERT INTO t VALUES (1); INSERT INTO child VALUES (1, 1)")
    pair.target.run(
        T,
        child,
        "CREATE TRIGGER stamp BEFORE INSERT ON t FOR EACH ROW BEGIN :NEW.v := 'mine'; END;",
    )
    output = pair.sync_once(expect=1)
    assert output.count("TR-01785") == 2
    run_mends(pair.target.database, output, "ALTER TRIGGER|ALTER TABLE")
    pair.sync_and_compare()
    pair.source.run("DELETE FROM t")
    pair.sync_and_compare()


@pytest.mark.parametrize("timing", ["", "DEFERRABLE"])
def test_a_plain_foreign_key_sees_the_changes_in_order_or_at_the_commit(pair, timing):
    child = f"CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES t {timing})"
    flow = Flow(pair, f"{T}; {child}", [T, child])
    output = flow.apply(
        "INSERT INTO child VALUES (1, NULL); INSERT INTO t VALUES (1);"
        "INSERT INTO child VALUES (2, 1)"
    )
    pair.assert_equal()
    assert "row by row" not in output and ("TR-01786" in output) == (not timing)


def test_a_character_that_the_database_lacks_stops_unless_the_column_is_national(pair):
    pair.target.database.server.report_character_set("WE8MSWIN1252")
    pair.source.run(T, "INSERT INTO t VALUES (1, 'é€')")
    assert "character set is WE8MSWIN1252" in pair.sync_and_compare()
    pair.source.run("INSERT INTO t VALUES (2, 'ő')")
    assert re.search(r"\(id\)=\(2\).*character set lacks", pair.sync_once(expect=1))
    pair.target.run("ALTER TABLE t MODIFY (v NVARCHAR2(20))")
    pair.sync_and_compare()


def test_changes_go_as_arrays_and_are_traced(pair):
    flow = Flow(pair, T, maps=ALL + MAP_ALL)
    flow.apply("INSERT INTO t SELECT n, 'secret' FROM generate_series(1, 300) n")
    replicat = pair.start("run", "r")
    replicat.until_it_says("applying from")
    pair.run("admin", "-c", "SEND REPLICAT r, TRACE LEVEL 1")
    flow.capture("UPDATE t SET v = 'hush'; DELETE FROM t WHERE id > 100")
    pair.until_equal(replicat)
    replicat.stop()
    sent = pair.target.database.server.statements(r'^(INSERT INTO|UPDATE|DELETE FROM) \S+"T" ')
    assert [statement.split()[0] for statement in sent] == ["INSERT", "DELETE", "UPDATE"]
    trace = (pair.directory / "dirrpt" / "r.trc").read_text()
    assert re.search(r"DELETE FROM .* -- 200 row", trace) and "hush" not in trace


def test_a_commit_whose_answer_is_lost_is_not_repeated(pair):
    flow = Flow(pair, "CREATE TABLE t (n int)", maps=ALL + MAP_ALL)
    flow.apply("INSERT INTO t VALUES (1)")
    flow.capture("INSERT INTO t VALUES (2)")
    pair.target.database.server.cut_next("^COMMIT", after=True, skip=1)
    assert "lost the connection" in flow.run("r")
    assert flow.rows("t") == ["1", "2"]


# Each of Oracle's types, and a value.
OWN_TYPES = {
    "NUMBER": "1 / 3",
    "NUMBER(4)": "-9999",
    "NUMBER(5,-2)": "1234500",
    "NUMBER(2,5)": "0.00099",
    "INTEGER": "1E37",
    "FLOAT(20)": "1.234567",
    "BINARY_FLOAT": "TO_BINARY_FLOAT('INF')",
    "BINARY_DOUBLE": "TO_BINARY_DOUBLE('1E-300')",
    "CHAR(4 BYTE)": "'é'",
    "CHAR(4 CHAR)": "'é'",
    "NCHAR(4)": "UNISTR('\\D83D\\DE00')",
    "VARCHAR2(9 BYTE)": "'it''s '",
    "NVARCHAR2(9)": "UNISTR('\\0151\\005C')",
    "DATE": "TO_DATE('-0044-03-15 01:02:03', 'SYYYY-MM-DD HH24:MI:SS')",
    "TIMESTAMP(9)": "TIMESTAMP '2024-02-29 01:02:03.123456789'",
    "TIMESTAMP(2) WITH TIME ZONE": "TIMESTAMP '2024-02-29 01:02:03.12 +05:30'",
    "TIMESTAMP(0) WITH LOCAL TIME ZONE": "TIMESTAMP '2024-02-29 01:02:03.0 -08:00'",
    "INTERVAL YEAR(4) TO MONTH": "TO_YMINTERVAL('-1234-11')",
    "INTERVAL DAY(3) TO SECOND(9)": "TO_DSINTERVAL('-123 04:05:06.000000007')",
    "RAW(3)": "HEXTORAW('00FF00')",
    "CLOB": "'text'",
    "NCLOB": "EMPTY_CLOB()",
    "BLOB": "HEXTORAW('00')",
}
DECLARATIONS = (
    "SELECT TABLE_NAME, COLUMN_NAME, DATA_TYPE, DATA_LENGTH, DATA_PRECISION, DATA_SCALE, CHAR_USED,"
    " NULLABLE FROM USER_TAB_COLUMNS WHERE TABLE_NAME NOT LIKE 'TAILRACE%' ORDER BY 1, 2"
)


@pytest.fixture
def alike(make_pair):
    """Two schemas of one database."""
    pair = make_pair("oracle-sqlite")
    source = pair.source
    pair.target = OracleTarget(source.server.new_database())
    pair.target_url = pair.target.url
    schemas = f"{source.schema}={pair.target.database.schema}"
    pair.options = ["--tables", f"{source.schema}.*", "--schema-map", schemas]
    return pair


@pytest.mark.slow
def test_from_oracle_each_type_and_name_stays_as_it_is(alike):
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(OWN_TYPES))
    values = ", ".join(OWN_TYPES.values())
    tables = {"t": "PRIMARY KEY", '"Keyless"': "NOT NULL"}
    for table, key in tables.items():
        alike.source.run(
            f'CREATE TABLE {table} ("id" NUMBER {key}, {columns})',
            f"INSERT INTO {table} VALUES (1, {values})",
        )
    assert "TR-01781" not in alike.sync_and_compare(*alike.options)
    for table in tables:
        alike.source.run(
            f"INSERT INTO {table} VALUES (2, {values})",
            f'INSERT INTO {table} ("id") VALUES (3)',
            f'UPDATE {table} SET "id" = "id" + 10, c1 = 5',
        )
    alike.sync_and_compare(*alike.options)
    alike.source.run(*(f'DELETE FROM {table} WHERE "id" = 11' for table in tables))
    alike.sync_and_compare(*alike.options)
    assert alike.target.run(DECLARATIONS) == alike.source.run(DECLARATIONS)


def test_from_oracle_tables_follow_its_ddl(alike):
    alike.source.run(
        "CREATE TABLE t (id NUMBER(10) PRIMARY KEY, a VARCHAR2(5), d DATE)",
        "INSERT INTO t VALUES (1, 'a', DATE '2020-01-02')",
    )
    alike.sync_and_compare(*alike.options)
    alike.source.run(
        "ALTER TABLE t MODIFY (id NUMBER(12), a VARCHAR2(9 CHAR) NOT NULL, d TIMESTAMP(3))",
        "ALTER TABLE t ADD (n NUMBER(3) DEFAULT 7 NOT NULL)",
        "INSERT INTO t VALUES (123456789012, 'ééééééééé', NULL, 8)",
        "ALTER TABLE t RENAME COLUMN a TO b",
        "ALTER TABLE t RENAME TO u",
        "CREATE TABLE t (k RAW(16) PRIMARY KEY)",
        "INSERT INTO t VALUES (HEXTORAW('01'))",
        "UPDATE u SET b = 'b' WHERE id = 1",
    )
    alike.sync_and_compare(*alike.options)
    assert alike.target.run(DECLARATIONS) == alike.source.run(DECLARATIONS)


def test_rows_that_differ_only_in_a_lob_that_was_not_logged_are_never_mixed_up(alike):
    alike.source.run("CREATE TABLE t (n NUMBER, body CLOB)", "INSERT INTO t VALUES (1, 'old')")
    alike.sync_and_compare(*alike.options)
    alike.source.run("INSERT INTO t VALUES (1, 'new')", "DELETE FROM t WHERE body LIKE 'new'")
    alike.sync_and_compare(*alike.options)
    assert alike.target.run("SELECT body FROM t") == [("old",)]
