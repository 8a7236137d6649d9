"""What only these servers have: kept between them, and elsewhere changed only as the user says."""

import itertools
import json
import random
import re

import pytest

import mysql_dialect

pytestmark = pytest.mark.verified

LAX = "SET sql_mode = 'ALLOW_INVALID_DATES'"
ODD = """CREATE TABLE t (id int PRIMARY KEY, d date NOT NULL, s timestamp(1) NULL, v varchar(9));
    CREATE TABLE bare (d datetime, v text, n int)"""
ROWS = """INSERT INTO t VALUES ({0}, '0000-00-00', 0, 'a\\0b'), ({0} + 1, '2024-02-30', NULL, '');
    INSERT INTO bare VALUES ('2024-05-00 01:02:03', '\\0c\\0', {0})"""

# By column: its type, and a value.
TYPES = {
    "u": ("bigint unsigned", "18446744073709551615"),
    "z": ("int(5) unsigned zerofill", "7"),
    "o": ("tinyint(1)", "7"),
    "f": ("float", "0.1"),
    "r": ("float(7,3)", "1.235"),
    "bi": ("bit(10)", "b'0000100001'"),
    "y": ("year", "0"),
    "ti": ("time(3)", "'-838:59:58.999'"),
    "c": ("char(5)", "'é'"),
    "b": ("binary(3)", "'a'"),
    "e": ("enum('2','1','a\\\\b','it''s')", "'a\\\\b'"),
    "se": ("set('x','y')", "'y,x'"),
    "tt": ("tinytext", "'a '"),
    "g": ("point", "POINT(1, 2)"),
}
COLUMNS = ", ".join(f"{name} {of[0]}" for name, of in TYPES.items())
ROW = ", ".join(of[1] for of in TYPES.values())


@pytest.mark.slow
@pytest.mark.parametrize("engines", ["mariadb-mysql", "mysql-mariadb", "mysql-mysql"])
def test_types_zero_dates_and_nuls_are_kept(make_pair, engines):
    pair = make_pair(engines)
    insert = f"""INSERT INTO kinds VALUES ({ROW}, '{{"a": [1.5, "é"]}}', -0e0)"""
    pair.source.run(
        LAX,
        f"{ODD}; {ROWS.format(1)}; CREATE TABLE kinds ({COLUMNS}, j json, d double); {insert}",
        "CREATE TABLE k (k varchar(9) COLLATE latin1_swedish_ci PRIMARY KEY, n int)",
        "INSERT INTO k VALUES ('a', 0), ('b', 0), ('c', 0)",
    )
    assert "TR-0211" not in pair.plan()
    pair.sync_and_compare()
    pair.source.run(
        LAX,
        f"{ROWS.format(3)}; UPDATE bare SET n = 9; UPDATE kinds SET o = 8; {insert}",
        "UPDATE k SET n = 1; UPDATE k SET k = 'A' WHERE k = 'a'",
        "ALTER TABLE kinds MODIFY se set('x','y','z'); ALTER TABLE t ADD later date NOT NULL",
        "UPDATE kinds SET se = 'z'",
    )
    pair.sync_and_compare()
    copied = mysql_dialect.columns(pair.target, "kinds")[: len(TYPES)]
    wanted = {name: of[0] for name, of in TYPES.items()} | {"se": "set('x','y','z')"}
    assert {column[0]: column[3] for column in copied} == wanted


@pytest.mark.parametrize("target", ["postgres15", "sqlite", "oracle"])
def test_other_engines_take_the_types(make_pair, target):
    pair = make_pair(f"mariadb-{target}")
    pair.provide_schemas(pair.source.name)
    pair.replicates(
        f"CREATE TABLE kinds ({COLUMNS}); INSERT INTO kinds VALUES ({ROW})",
        f"UPDATE kinds SET ti = '100:00:00.001'; INSERT INTO kinds VALUES ({ROW})",
    )


def test_sqlite_keeps_zero_dates_and_nuls(make_pair):
    pair = make_pair("mariadb-sqlite")
    pair.source.run(LAX, f"{ODD}; {ROWS.format(1)}")
    pair.sync_and_compare()
    pair.source.run(LAX, f"{ROWS.format(3)}; UPDATE bare SET n = 9")
    pair.sync_and_compare()


def rows(pair, table):
    query = f"SELECT t::text FROM {pair.source.name}.{table} t ORDER BY 1"
    return [row for (row,) in pair.target.run(query)]


def test_by_default_it_stops_and_names_the_row_and_the_way_on(make_pair):
    pair = make_pair("mariadb-postgres15")
    pair.source.run(LAX, f"{ODD}; DROP TABLE bare; {ROWS.format(1).partition(';')[0]}")
    plan = pair.plan()
    assert "without --zero-dates, one stops" in plan and "without --nul-chars, one stops" in plan
    stop = r"TR-02110 .*\(id\)=\(1\).*column d .*0000-00-00(?s:.*)--zero-dates"
    assert re.search(stop, pair.sync_once(expect=1))
    date = ["--zero-dates", "1900-01-01"]
    assert re.search(r"TR-02111 .*\(id\)=\(1\).*column v", pair.sync_once(*date, expect=1))
    assert "TR-02114" in pair.sync_once(*date, "--nul-chars", "␀")
    assert rows(pair, "t") == ['(1,1900-01-01,"1900-01-01 00:00:00+00",a␀b)', '(2,1900-01-01,,"")']
    assert re.search(r"replaced: +4\n", (pair.directory / "dirrpt" / "replicat.rpt").read_text())

    pair.source.run(LAX, "UPDATE t SET v = 'x'")
    assert "TR-02112" in pair.sync_once("--zero-dates", "null", expect=1)
    assert "--zero-dates" in pair.sync_once("--zero-dates", "2023-02-29", expect=2)


def test_a_discarded_text_keeps_what_follows_its_nul(make_pair):
    pair = make_pair("mariadb-postgres15")
    pair.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a\\0b')"
    )
    pair.write_groups(replicat="REPERROR (DEFAULT, DISCARD)")
    pair.run_groups_once()
    line = json.loads((pair.directory / "dirrpt" / "replicat.dsc").read_text())
    assert line["after"] == {"id": "1", "v": "a\0b"}


def test_null_and_removal_are_the_same_in_a_load_the_stream_and_a_reload(make_pair):
    pair = make_pair("mariadb-postgres15")
    options = ["--zero-dates", "null", "--nul-chars", "remove"]
    options += ["--type-map", f"{pair.source.name}.t.s=text"]
    pair.source.run(LAX, f"{ODD}; {ROWS.format(1)}; CREATE TABLE k (k varbinary(1), v varchar(9))")
    pair.source.run("ALTER TABLE k MODIFY v varchar(9) COLLATE utf8mb4_bin PRIMARY KEY")
    pair.sync_once(*options)
    pair.source.run(
        LAX,
        f"{ROWS.format(3)}; UPDATE bare SET n = 9 WHERE n = 1; DELETE FROM t WHERE id IN (2, 4)",
        "ALTER TABLE t ADD later date NOT NULL",
    )
    for _ in range(2):
        pair.sync_once(*options)
        assert rows(pair, "t") == [f'({i},,"0000-00-00 00:00:00+00",ab,)' for i in (1, 3)]
        assert rows(pair, "bare") == ["(,c,3)", "(,c,9)"]
        pair.run("resync", f"{pair.source.name}.t")

    pair.source.run("INSERT INTO k (v) VALUES ('ab'), ('a\\0b')")
    assert re.search(r"\(v\)=\(a\\x00b\).*duplicate key", pair.sync_once(*options, expect=1))


def test_oracle_lacks_zero_dates_and_keeps_nuls(make_pair):
    pair = make_pair("mariadb-oracle")
    pair.provide_schemas(pair.source.name)
    pair.source.run(LAX, f"{ODD}; {ROWS.format(1)}")
    assert "TR-02110" in pair.sync_once(expect=1)
    pair.sync_once("--zero-dates", "1900-01-01")
    found = pair.target.run(
        f"SELECT TO_CHAR(d, 'YYYY-MM-DD'), v FROM {pair.source.name}.t WHERE id = 1"
    )
    assert found == [("1900-01-01", "a\0b")]


def test_another_database_of_the_same_server(make_pair):
    pair = make_pair("mariadb-sqlite")
    pair.source.run("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pair.target_url = pair.source_url
    assert "TR-00702" in pair.plan(expect=1)
    other = pair.source.server.new_database()
    pair.target, pair.target_url = mysql_dialect.PortableMysqlTarget(other), other.url
    pair.replicates("INSERT INTO t VALUES (2)", "DELETE FROM t WHERE id = 1")
    other.drop()


@pytest.mark.slow
def test_the_doubles_of_a_document_keep_their_last_bit(make_pair):
    chance = random.Random(1)
    numbers = (f"{chance.random() * 10 ** chance.randint(-30, 30):.16e}" for _ in itertools.count())
    shapes = [
        "CAST({} AS JSON)",
        "JSON_ARRAY('1e5, [', true, JSON_ARRAY(), {}, JSON_ARRAY(1.5e0, {}))",
        """JSON_OBJECT('a', 'b', 'it''s \\\\ "é"', {}, '', JSON_OBJECT('k.*', JSON_ARRAY({})))""",
    ]
    rows = ", ".join(f"({shape.format(next(numbers), next(numbers))})" for shape in shapes * 20)
    make_pair("mysql-mysql").replicates(
        f"CREATE TABLE t (j json); INSERT INTO t VALUES {rows}",
        f"INSERT INTO t VALUES {rows}",
        "DELETE FROM t LIMIT 60",
    )
