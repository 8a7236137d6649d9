"""MySQL and MariaDB as targets: values, keys, and tables that are there already."""

import re

import pytest

import mysql_dialect
from flow import MAP_ALL, Flow
from harness.mysql import MAKES

pytestmark = pytest.mark.verified

AUTO = "DDL AUTOSCHEMA INCLUDE ALL\n"
DISCARD = "REPERROR (DEFAULT, DISCARD)\n"


@pytest.fixture(params=MAKES)
def pair(make_pair, request):
    return make_pair(f"postgres15-{request.param}")


def types(pair, table="t"):
    return {column[0]: column[3] for column in mysql_dialect.columns(pair.target, table)}


# By column: its type in PostgreSQL and in the target, and two values.
TYPES = {
    "bo": ("boolean", "tinyint(1)", "true", "false"),
    "i": ("bigint", "bigint", "-9223372036854775808", "9223372036854775807"),
    "n": ("numeric(65,30)", "decimal(65,30)", f"{'9' * 35}.{'9' * 30}", "-1e-30"),
    "nu": ("numeric", "decimal(65,30)", "1.50", f"1.{'0' * 70}"),
    "ne": ("numeric(3,-2)", "decimal(5,0)", "12300", "0"),
    "f": ("real", "float", "3.4028235e38", "0.1"),
    "d": ("float8", "double", "5e-324", "0.30000000000000004"),
    "c": ("char(4)", "char(4)", "a", ""),
    "v": ("varchar(9)", "varchar(9)", "😀 \\''\";? ", "\\"),
    "t": ("text", "longtext", "''); DROP TABLE t; -- ", "\\0\n"),
    "b": ("bytea", "longblob", "\\x00275ce227f0ff", ""),
    "bi": ("varbit(9)", "varchar(9)", "0010", ""),
    "da": ("date", "date", "0001-01-01", "9999-12-31"),
    "ti": ("time", "time(6)", "24:00:00", "00:00:00.000001"),
    "ts": ("timestamptz(3)", "datetime(3)", "1900-01-01 00:00:00.5+02", "2300-01-01"),
    "iv": ("interval", "varchar(100)", "1 year -3 days 04:05:06", "0"),
    "u": ("uuid", "char(36)", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "0" * 32),
    "j": ("jsonb", "longtext", '{"a": 1.00000000000000000000001}', "null"),
    "a": ("text[]", "longtext", '{a,"b c",NULL}', "{}"),
}


def test_each_type_is_loaded_and_found_again_by_its_value(pair):
    columns = ", ".join(f"{name} {of[0]}" for name, of in TYPES.items())
    rows = ", ".join(
        "(" + ", ".join(f"'{of[i]}'" for of in TYPES.values()) + ")" for i in (2, 3, 3)
    )
    pair.replicates(
        f"CREATE TABLE t ({columns}); INSERT INTO t VALUES {rows}; INSERT INTO t DEFAULT VALUES",
        "UPDATE t SET bo = NOT bo, i = 0",
        f"INSERT INTO t VALUES {rows}",
        "DELETE FROM t WHERE ctid = (SELECT min(ctid) FROM t WHERE bo)",
    )
    assert types(pair) == {name: of[1] for name, of in TYPES.items()}


def test_no_value_is_changed_to_fit(pair):
    flow = Flow(
        pair,
        "CREATE TABLE t (id int PRIMARY KEY, n numeric, f float8, d date, s timestamptz, v text,"
        " e text, l text, k int)",
        maps=DISCARD + MAP_ALL,
    )
    pair.target.database.run(
        "CREATE TABLE t (id int PRIMARY KEY, n decimal(5,2), f double, d date, s timestamp(1) NULL,"
        " v tinytext, e enum('a','b'), l varchar(9) CHARSET latin1, k int AUTO_INCREMENT UNIQUE)"
    )
    unfit = {
        "n": ["1.005", "1000", "NaN"],
        "f": ["NaN", "-Infinity"],
        "d": ["infinity", "10000-01-01", "0001-01-01 BC"],
        "s": ["2200-01-01", "1969-01-01", "2020-01-01 00:00:00.25"],
        "v": ["x" * 255 + " "],
        "e": ["A", "1", "a "],
        "l": ["😀"],
    }
    cases = [(column, value) for column, values in unfit.items() for value in values]
    flow.apply(
        *(
            f"INSERT INTO t (id, k, {column}) VALUES ({i}, {i}, '{value}')"
            for i, (column, value) in enumerate(cases, 1)
        ),
        "INSERT INTO t (id) VALUES (98)",
        "INSERT INTO t (id, k, n, e, l) VALUES (99, 0, 1.500, 'b', 'é€')",
    )
    assert flow.rows("t") == ["99 1.50 - - - - b é€ 0"]
    assert len(flow.discards()) == len(cases) + 1


@pytest.mark.slow
def test_keys_that_differ_stay_different_whatever_the_default_collation(pair):
    keys = "('a'), ('A'), ('a '), ('á'), (''), (' '), ('ß'), ('ss'), ('😀'), ('😁')"
    wide = ", ".join(
        [*(f"w{i} varchar(5000)" for i in range(8)), *(f"s{i} varchar(60)" for i in range(60))]
    )
    filled = ", ".join(["repeat('😀', 5000)"] * 8 + ["repeat('😀', 60)"] * 60)
    pair.replicates(
        "CREATE TABLE t (k text PRIMARY KEY, n int); CREATE TABLE bare (k text);"
        "CREATE TABLE two (k text, b bytea, n int, other text, PRIMARY KEY (k, b, n));"
        f"CREATE INDEX ON two (other); CREATE TABLE wide ({wide}); INSERT INTO bare VALUES {keys};"
        "INSERT INTO t SELECT k, 0 FROM bare; INSERT INTO two SELECT k, 'b', 1, k FROM bare",
        "UPDATE t SET n = 1 WHERE k IN ('A', 'a ', ' '); DELETE FROM t WHERE k IN ('á', '😁');"
        "DELETE FROM bare WHERE k IN ('a ', 'ss'); DELETE FROM two WHERE k IN ('A', '');"
        f"UPDATE two SET other = repeat('o', 2000); INSERT INTO wide VALUES ({filled})",
    )
    assert types(pair)["k"] == "varchar(768)"
    assert types(pair, "two")["other"] == "longtext"
    pair.source.run("INSERT INTO t VALUES (repeat('k', 769))")
    assert re.search(r"insert of public.t \(k\)=\(kkk", pair.sync_once(expect=1))


@pytest.mark.parametrize(
    ("target", "lacking"),
    [
        ("(k varchar(9) PRIMARY KEY, n int, u int)", "('A', 0, 1)"),
        ("(k varbinary(9), n int, u int, PRIMARY KEY (k(1)))", "('ax', 0, 1)"),
        ("(k varbinary(9) PRIMARY KEY, n int, u int UNIQUE)", "('c', 0, 1)"),
    ],
)
def test_a_row_that_only_seems_to_be_the_one_is_left_alone(pair, target, lacking):
    flow = Flow(
        pair,
        "CREATE TABLE t (k text PRIMARY KEY, n int, u int);"
        "INSERT INTO t VALUES ('a', 0, 1), ('b', 0, 2)",
    )
    rows = f"INSERT INTO t VALUES {lacking}, ('b', 0, 2)"
    pair.target.database.run(f"CREATE TABLE t {target}", rows)
    assert re.search(
        r"\(k\)=\(a\): the update affected 0", flow.apply("UPDATE t SET n = 1", expect=1)
    )
    assert flow.rows("SELECT n FROM t") == ["0", "0"]


def test_a_set_of_updates_never_makes_up_a_missing_row(pair):
    pair.replicates(
        "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT generate_series(1, 5), 0",
        "UPDATE t SET n = id % 2",
    )
    pair.target.run("DELETE FROM t WHERE id = 3")
    pair.source.run("UPDATE t SET n = 1")
    assert "(id)=(3): the update affected 0" in pair.sync_once(expect=1)


def test_engines_triggers_foreign_keys_and_clocks_of_existing_tables(pair):
    flow = Flow(
        pair,
        "CREATE TABLE p (id int PRIMARY KEY);"
        " CREATE TABLE c (id int PRIMARY KEY, p int, s timestamp)",
    )
    run = pair.target.database.run
    run(
        "CREATE TABLE p (id int PRIMARY KEY) ENGINE=MyISAM; CREATE TABLE log (id int);"
        "CREATE TABLE c (id int PRIMARY KEY, p int, s datetime ON UPDATE CURRENT_TIMESTAMP)",
        "CREATE TRIGGER noting AFTER INSERT ON c FOR EACH ROW INSERT INTO log VALUES (NEW.id)",
    )
    work = [
        "INSERT INTO p VALUES (1); INSERT INTO c VALUES (1, 1, '2001-01-01'), (2, 7, NULL)",
        "ALTER TABLE c ADD added int DEFAULT 5; UPDATE c SET p = 8 WHERE id = 2; DELETE FROM p",
    ]
    flow.write_replicat(AUTO + MAP_ALL)
    assert "trigger noting" in flow.apply(*work, expect=1)
    run(
        "DROP TRIGGER noting",
        "CREATE TRIGGER noting AFTER INSERT ON c FOR EACH ROW"
        " IF @tailrace_replicat IS NULL THEN INSERT INTO log VALUES (NEW.id); END IF",
    )
    assert re.search("TR-02101 .*MyISAM(?s:.*)ENGINE=InnoDB", flow.run("r", expect=1))
    run(
        "ALTER TABLE p ENGINE=InnoDB",
        "ALTER TABLE c ADD FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE",
    )
    flow.run("r")
    pair.assert_equal()
    assert flow.rows("log") == []


@pytest.mark.slow
@pytest.mark.parametrize("make", MAKES)
def test_a_server_with_other_defaults_small_packets_and_a_plain_login(make_pair, own_server, make):
    pair = make_pair("postgres15-sqlite")
    server = own_server(
        make,
        sql_mode="ANSI,PAD_CHAR_TO_FULL_LENGTH,NO_ZERO_DATE",
        character_set_server="gbk",
        collation_server="gbk_chinese_ci",
        default_time_zone="+05:00",
        default_storage_engine="MyISAM",
        autocommit=0,
        max_allowed_packet="1M",
    )
    database = server.new_database()
    database.run("CREATE USER app IDENTIFIED BY 'hu:sh@'", "GRANT SELECT ON `db_`.* TO app")
    pair.target = mysql_dialect.PortableMysqlTarget(database)
    pair.target_url = database.as_user("app", "wrong").url
    pair.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v text, s timestamptz); INSERT INTO t"
        " SELECT g, repeat('縗\\''', g * g * g / 2), now() FROM generate_series(1, 60) g"
    )
    assert "TR-00401" in pair.plan("--prepare-source", expect=1)
    pair.target_url = database.as_user("app", "hu:sh@").url
    output = pair.plan("--prepare-source", expect=1)
    assert "GRANT" in output, output
    database.run(re.search("GRANT .*;", output)[0])
    assert "hu:sh" not in pair.sync_and_compare()

    pair.source.run("UPDATE t SET v = v || 'x'", "INSERT INTO t VALUES (0, repeat('x', 2000000))")
    assert "max_allowed_packet" in pair.sync_once(expect=1)
    database.run("SET GLOBAL max_allowed_packet = 4194304")
    pair.sync_and_compare()


@pytest.mark.parametrize(
    ("rest", "fault"),
    [
        ("/", "names no database"),
        ("/d?sslmode=hush", "unknown option"),
        ("/d?ssl-mode=verify_ca", "needs ssl-ca"),
        ("/d?ssl-mode=required&ssl-ca=ca.pem", "would not use"),
    ],
)
def test_a_wrong_url(make_pair, rest, fault):
    pair = make_pair("postgres15-mariadb")
    pair.source.run("CREATE TABLE t (id int PRIMARY KEY)")
    pair.target_url = pair.target_url.rpartition("/")[0].replace("mysql:", "mariadb:") + rest
    output = pair.plan("--prepare-source", expect=2)
    assert fault in output and "hush" not in output
