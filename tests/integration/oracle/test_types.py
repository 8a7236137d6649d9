"""Oracle's types with their edge values: by load, by SQL_REDO's literals and as stored bytes."""

import re

import pytest

from harness.comparison import as_printed, as_sqlite_stores

pytestmark = pytest.mark.verified

NINES = "9" * 38
LONG_TEXT = "é😀'\n" * 3000
LONG_BYTES = bytes(range(256)) * 100


def same(*texts):
    return {text: text for text in texts}


def quoted(*texts):
    return {"'" + text.replace("'", "''") + "'": text for text in texts}


def day(text):
    return f"TO_DATE('{text}', 'SYYYY-MM-DD HH24:MI:SS')"


TEXTS = quoted(" ", 'it\'s \\ "x"', "a\r\nb\t", "é€😀 ", "NULL", "','") | {"''": None}

# By declared type: what it becomes in PostgreSQL, and what PostgreSQL prints for each constant.
TYPES = {
    "NUMBER(4)": ("smallint", same("0", "9999", "-9999")),
    "NUMBER(9)": ("integer", same("999999999", "-999999999", "100")),
    "NUMBER(18)": ("bigint", same("9" * 18, "-" + "9" * 18)),
    "NUMBER(38)": ("numeric(38,0)", same(NINES, "-" + NINES)),
    "NUMBER(10,2)": ("numeric(10,2)", {"20.5": "20.50", "0": "0.00", "-.01": "-0.01"}),
    "NUMBER(5,-2)": ("numeric(7,0)", {"1234567": "1234600", "-9999900": "-9999900"}),
    "NUMBER(2,5)": ("numeric(5,5)", {".00099": "0.00099", "-.0001": "-0.00010"}),
    "NUMBER(*,2)": ("numeric(128,2)", {"1.005": "1.01", "1e35": f"1{'0' * 35}.00"}),
    "INTEGER": ("numeric(126,0)", same(NINES, "-1")),
    "NUMBER": (
        "numeric",
        same("0", f"0.{NINES}", "-123.456")
        | {"1.50": "1.5", "-9e125": f"-9{'0' * 125}", "1e-130": f"0.{'0' * 129}1"},
    ),
    "FLOAT": ("numeric", same("0.1", "-12345678901234567890.123456789")),
    "FLOAT(10)": ("numeric", {"123456": "123500"}),
    "BINARY_FLOAT": (
        "real",
        {
            "0.1f": "0.1",
            "-3.4028235e38f": "-3.4028235e+38",
            "1.17549435e-38f": "1.1754944e-38",
            "BINARY_FLOAT_NAN": "NaN",
            "BINARY_FLOAT_INFINITY": "Infinity",
        },
    ),
    "BINARY_DOUBLE": (
        "double precision",
        {
            "0d": "0",
            "0.30000000000000004d": "0.30000000000000004",
            "1.7976931348623157e308d": "1.7976931348623157e+308",
            "4.9e-324d": "5e-324",
            "BINARY_DOUBLE_NAN": "NaN",
            "-BINARY_DOUBLE_INFINITY": "-Infinity",
        },
    ),
    "CHAR": ("character(1)", quoted("x", " ")),
    "CHAR(5 BYTE)": ("bpchar", {"'a'": "a    ", "'é'": "é   ", "'😀'": "😀 "}),
    "CHAR(3 CHAR)": ("character(3)", {"'é'": "é  ", "'😀€x'": "😀€x"}),
    "NCHAR(3)": ("bpchar", {"UNISTR('\\00E9')": "é  ", "UNISTR('\\D83D\\DE00')": "😀 "}),
    "VARCHAR2(4000)": ("character varying(4000)", TEXTS | quoted("é" * 2000)),
    "VARCHAR2(2 CHAR)": ("character varying(2)", quoted("😀😀")),
    "NVARCHAR2(20)": ("character varying(20)", TEXTS),
    "DATE": (
        "timestamp(0) without time zone",
        {
            day("2024-02-29 23:59:58"): "2024-02-29 23:59:58",
            day("9999-12-31 23:59:59"): "9999-12-31 23:59:59",
            day("0001-01-01 00:00:00"): "0001-01-01 00:00:00",
            day("-4712-01-01 00:00:00"): "4712-01-01 00:00:00 BC",
        },
    ),
    "TIMESTAMP(0)": (
        "timestamp(0) without time zone",
        {"TIMESTAMP '2024-01-01 00:00:00.6'": "2024-01-01 00:00:01"},
    ),
    "TIMESTAMP(9)": (
        "timestamp without time zone",
        {
            "TIMESTAMP '1969-12-31 23:59:59.999999'": "1969-12-31 23:59:59.999999",
            "TIMESTAMP '2024-01-01 00:00:00.10'": "2024-01-01 00:00:00.1",
        },
    ),
    "TIMESTAMP(3) WITH TIME ZONE": (
        "timestamp(3) with time zone",
        {
            "TIMESTAMP '2024-01-01 00:00:00.5 +05:45'": "2023-12-31 18:15:00.5+00",
            "TIMESTAMP '2024-02-28 23:50:00 -00:30'": "2024-02-29 00:20:00+00",
        },
    ),
    "TIMESTAMP WITH LOCAL TIME ZONE": (
        "timestamp with time zone",
        {"TIMESTAMP '2024-07-01 01:00:00.000001 +02:00'": "2024-06-30 23:00:00.000001+00"},
    ),
    "INTERVAL YEAR(8) TO MONTH": (
        "interval",
        {
            "TO_YMINTERVAL('99999999-11')": "99999999 years 11 mons",
            "TO_YMINTERVAL('-1-1')": "-1 years -1 mons",
            "TO_YMINTERVAL('0-0')": "00:00:00",
        },
    ),
    "INTERVAL DAY(9) TO SECOND(9)": (
        "interval",
        {
            "TO_DSINTERVAL('999999999 23:59:59.999999')": "999999999 days 23:59:59.999999",
            "TO_DSINTERVAL('-1 02:03:04.5')": "-1 days -02:03:04.5",
            "TO_DSINTERVAL('-0 00:00:01')": "-00:00:01",
        },
    ),
    "RAW(2000)": ("bytea", {f"HEXTORAW('{h}')": f"\\x{h}" for h in ("00", "ff275c", "ab" * 2000)}),
    "CLOB": ("character varying", TEXTS | {"EMPTY_CLOB()": "", ":text": LONG_TEXT}),
    "NCLOB": ("character varying", quoted("é😀") | {"EMPTY_CLOB()": "", ":text": LONG_TEXT}),
    "BLOB": (
        "bytea",
        {"HEXTORAW('00ff')": "\\x00ff", "EMPTY_BLOB()": "\\x", ":data": f"\\x{LONG_BYTES.hex()}"},
    ),
}
TABLES = {f"t{number}": declared for number, declared in enumerate(TYPES)}


@pytest.fixture(params=["postgres15", "sqlite"])
def pair(make_pair, request):
    return make_pair(f"oracle-{request.param}")


def constants(declared):
    return TYPES[declared][1] | {"NULL": None}


def insert_all(source, way):
    for table, declared in TABLES.items():
        for number, constant in enumerate(constants(declared)):
            binds = {":text": {"text": LONG_TEXT}, ":data": {"data": LONG_BYTES}}.get(constant, {})
            source.run(f"INSERT INTO {table} (id, v) VALUES ({way + number}, {constant})", **binds)


def check_values(pair, table, ways):
    declared = TABLES[table]
    made, expected = TYPES[declared][0], [*constants(declared).values()] * ways
    if pair.target.engine == "sqlite":
        expected = [as_sqlite_stores(text, made) for text in expected]
        found = pair.target.run(f"SELECT v FROM {table} ORDER BY id")
    else:
        name = f"{pair.source.name}.{table}"
        found = pair.target.run(f"SELECT {as_printed('v')} FROM {name} ORDER BY id")
        assert made == pair.target.value(
            "SELECT format_type(atttypid, atttypmod) FROM pg_attribute"
            f" WHERE attrelid = '{name}'::regclass AND attname = 'v'"
        )
    assert [value for (value,) in found] == expected, declared


@pytest.mark.slow
def test_each_value_is_the_same_by_load_by_stream_and_as_stored_bytes(pair):
    source = pair.source
    source.run(*(f"CREATE TABLE {t} (id NUMBER(3) PRIMARY KEY, v {d})" for t, d in TABLES.items()))
    insert_all(source, 100)
    pair.sync_once()
    insert_all(source, 200)
    assert "TR-00628" not in pair.sync_once()
    insert_all(source, 300)
    source.run(*(f"ALTER TABLE {table} ADD later DATE" for table in TABLES))

    # Stored bytes do not tell an empty LOB from NULL, and the DDL keeps it from being read again.
    reloaded = re.findall(r"\.(T\d+) is to be loaded again", pair.sync_once())
    assert [TABLES[table.lower()] for table in reloaded] == ["CLOB", "NCLOB", "BLOB"]
    for table in TABLES:
        check_values(pair, table, 3)


@pytest.mark.slow
def test_a_row_without_a_key_is_found_by_each_value(pair):
    tables = {table: declared for table, declared in TABLES.items() if "LOB" not in declared}
    for table, declared in tables.items():
        pair.source.run(
            f"CREATE TABLE {table} (id NUMBER(3), v {declared})",
            *(f"INSERT INTO {table} VALUES ({n}, {c})" for n, c in enumerate(constants(declared))),
        )
    pair.sync_once()
    pair.source.run(*(f"UPDATE {table} SET id = id + 100" for table in tables))
    output = pair.sync_once()
    pair.source.run(*(f"UPDATE {table} SET id = id + 100" for table in tables))
    pair.source.run(*(f"ALTER TABLE {table} ADD later DATE" for table in tables))
    assert "TR-00628" not in output + pair.sync_and_compare()
    for table in tables:
        check_values(pair, table, 1)


@pytest.mark.parametrize(
    ("declared", "constant", "kept"),
    [
        ("TIMESTAMP(9)", "TIMESTAMP '2024-01-01 00:00:00.0000001'", "2024-01-01 00:00:00.0000001"),
        ("INTERVAL DAY TO SECOND(9)", "TO_DSINTERVAL('0 00:00:00.0000001')", "00:00:00.0000001"),
        ("VARCHAR2(3)", "'a' || CHR(0)", "a\0"),
    ],
)
def test_what_postgres_cannot_hold_stops_it_and_sqlite_keeps(pair, declared, constant, kept):
    pair.source.run(f"CREATE TABLE t (id NUMBER PRIMARY KEY, v {declared})")
    pair.sync_once()
    pair.source.run(f"INSERT INTO t VALUES (1, {constant})")
    if pair.target.engine == "sqlite":
        pair.sync_once()
        assert pair.target.value("SELECT v FROM t") == kept
    else:
        assert "ERROR" in pair.sync_once(expect=1)
        assert pair.target.value(f"SELECT count(*) FROM {pair.source.name}.t") == 0


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        ("v LONG", "column V has the type LONG"),
        ("v XMLTYPE", "column V has the type SYS.XMLTYPE"),
        (f"{'v' * 31} DATE", "has more than 30 characters"),
    ],
)
def test_a_table_that_logminer_cannot_capture_is_named(make_pair, column, reason):
    pair = make_pair("oracle-sqlite")
    pair.source.run("CREATE TABLE t (id NUMBER PRIMARY KEY)")
    pair.sync_once()
    pair.source.run(f"ALTER TABLE t ADD {column}")
    assert reason in pair.plan(expect=1)
    assert "TR-01714" in pair.sync_once(expect=1)


@pytest.mark.parametrize(
    ("options", "key_type"),
    [((), "numeric"), (("--type-map", "NUMBER=varchar(50)"), "character varying(50)")],
)
def test_a_number_without_a_precision_is_mapped_by_itself(make_pair, options, key_type):
    pair = make_pair("oracle-postgres15")
    pair.source.run(
        "CREATE TABLE t1 (id NUMBER PRIMARY KEY, name VARCHAR2(50), amount NUMBER(10,2),"
        " created DATE DEFAULT SYSDATE)",
        "INSERT INTO t1 (id, name, amount) VALUES (1, 'row 1', 10.25)",
    )
    pair.sync_and_compare(*options)
    pair.source.run("UPDATE t1 SET id = 2.5, amount = 20.5")
    pair.sync_and_compare(*options)
    name = f"'{pair.source.name}.t1'::regclass"
    assert pair.target.run(
        "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
        f" WHERE attrelid = {name} AND attnum > 0 ORDER BY attnum"
    ) == [
        ("id", key_type),
        ("name", "character varying(50)"),
        ("amount", "numeric(10,2)"),
        ("created", "timestamp(0) without time zone"),
    ]
    assert pair.target.run(
        f"SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = {name}"
    ) == [("t1_pkey", "PRIMARY KEY (id)")]


def test_plan_warns_of_nanoseconds_and_refuses_a_date_without_its_time(make_pair):
    pair = make_pair("oracle-postgres15")
    pair.source.run("CREATE TABLE t (id NUMBER PRIMARY KEY, d DATE, fine TIMESTAMP(9))")
    assert "TR-00970 column fine" in pair.plan()
    assert "TR-00971 column d" in pair.plan("--type-map", "DATE=date", expect=1)
