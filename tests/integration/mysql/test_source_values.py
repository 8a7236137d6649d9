"""Every type has one value, by load and by stream."""

import random
import struct
from contextlib import closing

import pytest

from harness.mysql import MAKES

pytestmark = pytest.mark.verified

RELOAD = "TR-00628"
LATER = 100000  # is added to the id of a row that comes by the log

MANY_LABELS = ",".join(f"'l{n}'" for n in range(300))
FULL_SET = [f"s{n}" for n in range(64)]
COMMON = {
    "tinyint": ["-128", "127"],
    "tinyint(1)": ["7"],
    "tinyint unsigned": ["255"],
    "smallint": ["-32768"],
    "smallint unsigned": ["65535"],
    "year": ["1901", "2155", "0"],
    "mediumint": ["-8388608", "-1"],
    "mediumint unsigned": ["16777215"],
    "int": ["-2147483648", "0"],
    "int unsigned": ["4294967295"],
    "int(6) zerofill": ["42", "0"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "bigint unsigned": ["18446744073709551615"],
    "decimal(65,30)": ["-" + "9" * 35 + "." + "9" * 30, "0." + "0" * 29 + "1", "0"],
    "decimal(9,9)": ["-0.5", "0.000000001"],
    "decimal(18)": ["-1000000000", "7"],
    "decimal(7,2) zerofill": ["1.5", "0.05"],
    "float": ["1.2345678", "16777216", "-3.4028234e38", "1e-45", "100000", "0.0001", "-0e0"],
    "float(7,3)": ["1234.567"],
    "double": ["0.1", "1.7976931348623157e308", "5e-324", "1e15", "123456789012345", "-0e0"],
    "double(10,2)": ["12345678.91"],
    "bit": ["1", "0"],
    "bit(13)": ["b'1000000000101'"],
    "bit(64)": ["18446744073709551615", "1"],
    "date": ["'0001-01-01'", "'9999-12-31'"],
    "time": ["'-838:59:59'", "'838:59:59'", "'00:00:00'"],
    "time(1)": ["'-00:00:00.1'", "'-01:00:01.5'"],
    "time(4)": ["'-12:34:56.7891'", "'100:00:00.01'"],
    "time(6)": ["'-00:00:00.000001'", "'-838:59:58.999999'", "'23:59:59.5'"],
    "datetime": ["'1000-01-01 00:00:00'", "'9999-12-31 23:59:59'"],
    "datetime(3)": ["'2024-02-29 01:02:03.04'", "'2024-03-10 02:30:00'"],
    "timestamp(6) NULL": ["'1970-01-01 00:00:01'", "'2038-01-19 03:14:07.999999'"],
    "timestamp NULL": ["'2000-02-29 12:00:00'", "'2024-11-03 06:30:10'"],
    "point": ["ST_GeomFromText('POINT(1 2)')"],
    "geometry": ["ST_GeomFromText('LINESTRING(0 0,1 1)', 3857)"],
    "char(5)": ["'a  '", "''", "' é😀'"],
    "char(255)": ["REPEAT('😀', 255)"],
    "char(4) CHARSET utf16": ["'😀 '"],
    "varchar(9) CHARSET latin1": ["'é€ '"],
    "varchar(300)": [r"'a\\b\t\n'' '"],
    "tinytext": ["''"],
    "mediumtext CHARSET cp1251": ["REPEAT('я', 70000)"],
    "binary(4)": ["x'0100'", "''", "'a   '"],
    "varbinary(300)": ["x'00ff00'"],
    "longblob": ["x'00'", "''"],
    "enum('lo','hi','é''\\\\') CHARSET latin1": ["'hi'", "3"],
    "enum('a😀','b😎')": ["2"],
    f"enum({MANY_LABELS})": ["'l299'"],
    "set('a','б','c') CHARSET koi8r": ["'c,б'", "''"],
    "set('" + "','".join(FULL_SET) + "')": ["'" + ",".join(FULL_SET) + "'", "'s63'"],
    "json": ["""'{"bb": [1, 2.5, null, true], "a": {"é": "\\\\"\\\\n\\\\u001f"}}'""", "'\"\"'"],
    "bigint AS (c0 * 2) VIRTUAL": [],
    "varchar(9) AS (CONCAT(c0, 'x')) STORED": [],
    "int INVISIBLE": ["5"],
}
OWN = {
    "mariadb": {
        "uuid": [
            "'123e4567-e89b-12d3-a456-426655440000'",
            "'00000001-0002-4003-8004-0000000000ab'",
        ],
        "inet4": ["'10.0.0.0'"],
        "inet6": ["'::'", "'::1'", "'1::'", "'::ffff:1.2.3.4'", "'::1.2.3.4'", "'1:0:2:3:4:5:6:7'"],
        "text UNIQUE": [],
    },
    "mysql": {
        "json NULL": [
            "JSON_OBJECT('n', CAST(3000000000 AS UNSIGNED), 'm', 18446744073709551615)",
            "JSON_ARRAY(-32768, 65535, -2147483648, 2147483648, -9223372036854775808)",
            "JSON_ARRAY(1.50, -0.001, 1e0, 1e15, 1e16, 1e-15, 1e-16, 1234567890123456.7e0)",
            "JSON_ARRAY(DATE'2024-01-02', TIME'-838:00:01.5', TIMESTAMP'2024-01-02 03:04:05')",
            "JSON_ARRAY(x'00ff', b'1', CAST(REPEAT('z', 130) AS BINARY), JSON_ARRAY())",
            "JSON_OBJECT('large', JSON_ARRAY(REPEAT('x', 70000), 70000, -1), '', JSON_OBJECT())",
        ],
        "int, INDEX ((c0 + 1))": ["1"],
    },
}


def rows_in_trail(pair, table):
    """By id: those that were loaded, and the latest of those that the log has brought."""
    records = [r for r in pair.trail_records() if r.get("table", "").endswith("." + table)]
    rows = [row for r in records if (row := r.get("row") or r.get("after"))]
    return {int(row.pop("id")): row for row in rows}


def by_both_paths(pair, table, columns, rows, session="SELECT 1"):
    """Returns the canonical rows, once they are seen to be the same."""

    def insert(offset):
        values = ", ".join(f"({n + offset}, {', '.join(row)})" for n, row in enumerate(rows))
        pair.source.run(session, f"INSERT INTO {table} (id, {', '.join(columns)}) VALUES {values}")

    insert(0)
    pair.sync_once()
    insert(LATER)
    assert RELOAD not in pair.sync_once()
    found = rows_in_trail(pair, table)
    for n in range(len(rows)):
        assert found[n + LATER] == found[n]
    return [found[n] for n in range(len(rows))]


@pytest.mark.slow
@pytest.mark.parametrize("make", MAKES)
def test_all_types_on_a_server_in_another_time_zone(make_pair, make):
    pair = make_pair(f"{make}-postgres15")
    types = {**COMMON, **OWN[make]}
    names = {kind: f"c{n}" for n, kind in enumerate(types)}
    declared = ", ".join(f"{names[kind]} {kind}" for kind in types)
    pair.source.run(f"CREATE TABLE t (id int PRIMARY KEY, {declared})")
    given = [kind for kind in types if types[kind]]
    rows = [[(types[kind][n:] or ["NULL"])[0] for kind in given] for n in range(8)]
    pair.source.run("SET GLOBAL time_zone = '-05:00'")
    try:
        found = by_both_paths(pair, "t", [names[kind] for kind in given], rows)
        pair.assert_equal()
        pair.source.run("UPDATE t SET c0 = 1", "DELETE FROM t WHERE id = 1")
        assert RELOAD not in pair.sync_and_compare()
    finally:
        pair.source.run("SET GLOBAL time_zone = DEFAULT")

    def canonical(kind):
        return [row[names[kind]] for row in found[: len(types[kind])]]

    assert canonical("tinyint(1)") == ["7"]
    assert canonical("time(6)") == ["-00:00:00.000001", "-838:59:58.999999", "23:59:59.5"]
    assert canonical("timestamp NULL") == ["2000-02-29 12:00:00+00", "2024-11-03 06:30:10+00"]
    assert canonical("char(5)") == ["a", "", " é😀"]
    schema = pair.source.name
    assert pair.target.run(
        f"SELECT DISTINCT {names['bigint AS (c0 * 2) VIRTUAL']} FROM {schema}.t"
    ) == [(2,)]


@pytest.mark.slow
def test_floats_have_the_digits_that_postgresql_prints(make_pair):
    pair = make_pair("mysql-postgres15")
    chance = random.Random(8)
    singles = [
        struct.unpack("f", struct.pack("I", chance.randrange(0x7F800000)))[0] for _ in range(300)
    ]
    singles += [2.0**n for n in range(-149, 128)] + [n / 100 for n in range(1, 9000, 37)]
    doubles = [chance.uniform(-1, 1) * 10 ** chance.randint(-20, 20) for _ in range(300)]
    doubles += [2.0**n for n in range(-1074, 1024, 7)] + [n / 1000 for n in range(1, 90000, 371)]
    rows = [
        [f"{f:.17e}", f"{d:.17e}", f"JSON_ARRAY({d:.17e})"]
        for f, d in zip(singles, doubles, strict=False)
    ]
    pair.source.run("CREATE TABLE t (id int PRIMARY KEY, f float, d double, j json)")
    found = by_both_paths(pair, "t", "fdj", rows)
    pair.assert_equal()
    printed = pair.target.run(
        f"SELECT f::text, d::text FROM {pair.source.name}.t WHERE id < {LATER} ORDER BY id"
    )
    for row, texts in zip(found, printed, strict=True):
        # PostgreSQL never takes a text that lies just between two numbers.
        for ours, theirs in zip((row["f"], row["d"]), texts, strict=True):
            assert ours == theirs or len(ours) < len(theirs)


@pytest.mark.slow
@pytest.mark.parametrize("make", MAKES)
def test_every_character_set_reads_as_the_server_shows_it(make_pair, make):
    pair = make_pair(f"{make}-postgres15")
    sets = [name for name, *_ in pair.source.run("SHOW CHARACTER SET") if name != "binary"]
    blocks = [(0x20, 0x180), (0x391, 0x460), (0x531, 0x680), (0xE01, 0xE30), (0x10D0, 0x10F0)]
    blocks += [(0x20AC, 0x20AD), (0x3041, 0x3060), (0x4E00, 0x4F00), (0xAC00, 0xAC20)]
    blocks += [(0xFF61, 0xFF80), (0x1F600, 0x1F604)]
    text = "".join(chr(code) for block in blocks for code in range(*block)).encode().hex()
    columns = [f"in_{name}" for name in sets]
    declared = ", ".join(f"in_{name} text CHARSET {name}" for name in sets)
    pair.source.run(f"CREATE TABLE t (id int PRIMARY KEY, {declared})")
    row = [f"CONVERT(_utf8mb4 x'{text}' USING {name})" for name in sets]
    (found,) = by_both_paths(pair, "t", columns, [row], "SET sql_mode = ''")
    pair.assert_equal()
    assert "丂" in found["in_ujis"] and "я" in found["in_koi8r"] and "😀" in found["in_utf16le"]


@pytest.mark.slow
@pytest.mark.parametrize("make", MAKES)
def test_a_byte_that_is_no_character_stops_both_paths_and_names_the_row(make_pair, make):
    pair = make_pair(f"{make}-postgres15")
    spoil = "SET sql_mode = ''; INSERT INTO t VALUES ({}, x'6181')"
    pair.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v varchar(9) CHARSET cp1250)", spoil.format(41)
    )
    output = pair.sync_once(expect=1)
    assert "TR-02061" in output and "(id)=(41)" in output
    pair.source.run("UPDATE t SET v = 'a'", "DELETE FROM t")
    pair.run("resync", f"{pair.source.name}.t")
    pair.sync_and_compare()

    pair.source.run(spoil.format(42), "UPDATE t SET v = 'b'")
    output = pair.sync_once(expect=1)
    assert "TR-02061" in output and "(id)=(42)" in output
    pair.run("resync", f"{pair.source.name}.t")
    pair.sync_and_compare()


@pytest.mark.parametrize("make", MAKES)
def test_zero_dates_and_nuls_reach_the_trail_as_they_are(make_pair, make):
    pair = make_pair(f"{make}-sqlite")
    pair.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, d date, m datetime(2), s timestamp NULL, v text,"
        " e enum('a'))"
    )
    rows = [["0", "0", "0", "CONCAT('a', CHAR(0), 'b')", "'wrong'"]]
    rows += [["'2024-05-00'", "'2024-00-01 01:02:03.5'", "NULL", "''", "'a'"]]
    zero, partly = by_both_paths(pair, "t", "dmsve", rows, "SET sql_mode = ''")
    assert pair.target.run("SELECT d, m, s, hex(v), e FROM t WHERE id = 0") == [
        ("0000-00-00", "0000-00-00 00:00:00", "0000-00-00 00:00:00+00", "610062", "")
    ]
    assert (zero["d"], partly["d"], partly["m"]) == (
        "0000-00-00",
        "2024-05-00",
        "2024-00-01 01:02:03.5",
    )


@pytest.mark.slow
def test_partial_updates_of_json_give_what_the_server_has(make_pair):
    pair = make_pair("mysql-postgres15")
    filler = "x" * 200
    document = (
        f'{{"a": [1, "{filler}", [2, 3]], "k\\\\"y": {{"é": "{filler}", "zz": 1}}, "m": "a, ]"}}'
    )
    pair.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, other json, j json, n int)",
        f"INSERT INTO t VALUES (1, '[]', '{document}', 0)",
    )
    pair.sync_once()
    edits = [
        "JSON_SET(j, '$.a[0]', 2, '$.m', 'b')",
        "JSON_REMOVE(j, '$.a[0]', '$.a[last][1]')",
        "JSON_SET(j, '$.a[9]', true)",
        "JSON_REPLACE(j, '$.a[last - 2]', JSON_OBJECT('in', 1.5))",
        'JSON_REMOVE(j, \'$."k\\\\"y"."é"\')',
        'JSON_SET(j, \'$."k\\\\"y".b\', 1, \'$."k\\\\"y"."c d"\', 2, \'$.b\', 3)',
        "JSON_REMOVE(j, '$.a[1][0]', '$.nothing')",
        "JSON_SET(j, '$.a[1][0]', 'only')",
        "JSON_REMOVE(j, '$.nothing')",
    ]
    pair.source.run("FLUSH BINARY LOGS")  # which leaves other tests' events behind
    expected = []
    for edit in edits:
        pair.source.run(
            "SET binlog_row_value_options = PARTIAL_JSON", f"UPDATE t SET j = {edit}, n = n + 1"
        )
        expected.append(pair.source.value("SELECT j FROM t"))
    assert RELOAD not in pair.sync_and_compare()
    assert [r["after"]["j"] for r in pair.trail_records() if r["record"] == "update"] == expected
    newest = pair.source.run("SHOW BINARY LOGS")[-1][0]
    kinds = [event[2] for event in pair.source.run(f"SHOW BINLOG EVENTS IN '{newest}'")]
    assert kinds.count("Update_rows_partial") >= len(edits) - 1


def test_times_in_the_old_format_are_read_or_refused_by_name(make_pair):
    pair = make_pair("mariadb-postgres15")
    with closing(pair.source.connect()) as connection, connection.cursor() as cursor:
        cursor.execute("SET GLOBAL mysql56_temporal_format = OFF")
        try:
            cursor.execute(
                "CREATE TABLE t (id int PRIMARY KEY, t time, d datetime, s timestamp NULL)"
            )
            cursor.execute("CREATE TABLE fine (id int PRIMARY KEY, d datetime(3))")
        finally:
            cursor.execute("SET GLOBAL mysql56_temporal_format = ON")
    by_both_paths(
        pair, "t", "tds", [["'-838:59:58'", "'9999-12-31 23:59:58'", "'2024-01-02 03:04:05'"]]
    )
    pair.assert_equal()
    pair.source.run("INSERT INTO fine VALUES (1, NOW(3))")
    assert "TR-02062" in pair.sync_once(expect=1)
