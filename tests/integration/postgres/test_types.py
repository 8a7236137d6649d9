"""Every type gives the same value by load and by stream, in keyed and in keyless tables."""

import pytest

from harness.comparison import differences
from support import EXACT_PAIRS

pytestmark = pytest.mark.verified

VALUES = {
    "boolean": ["t", "f"],
    "smallint": ["-32768", "32767"],
    "integer": ["-2147483648", "0"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "numeric": ["0.00000000000000000123", "NaN", "-Infinity", "1.50", "9" * 200],
    "numeric(12,4)": ["12345678.9012", "0"],
    "numeric(3,-2)": ["12300"],
    "real": ["1.1", "NaN", "-Infinity", "1e-45", "3.4028235e38"],
    "double precision": ["3.141592653589793", "1e-300", "-0", "NaN", "Infinity", "5e-324"],
    "money": ["-92233720368547758.08", "12.34"],
    "char(12)": ["a", "", " é b "],
    "bpchar": ["kept  "],
    "varchar(5)": ["ab  ", "ééééé"],
    "text": ["", "tab\t line\n cr\r back\\slash \\N \\. 'q' \"d\" \x01\x08\x0b\x0c 😀", "NULL"],
    '"char"': ["x", "\\351", ""],
    "name": ["some name"],
    "bytea": ["\\x", "\\x005c0a09ff27"],
    "bit(3)": ["101"],
    "bit varying": ["", "0101"],
    "date": ["2024-02-29", "infinity", "4713-01-01 BC", "5874897-12-31"],
    "time": ["24:00:00", "01:02:03.000004"],
    "time(2) with time zone": ["01:02:03.45-15:59"],
    "timestamp": ["-infinity", "2024-03-04 05:06:07.000008", "0001-01-01 00:00 BC"],
    "timestamp(0) with time zone": ["infinity", "1883-11-18 12:00:00-07:52:58"],
    "interval": ["-1 year 2 mons -3 days 04:05:06.789", "-1 day -02:03:04", "178000000 years"],
    "interval day to second(1)": ["3 days 01:02:03.4"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "json": ['{"a": 1,  "a": 2.50}', '"\\u0000"'],
    "jsonb": ['{"n": 9007199254740993, "s": "\\n"}', "null"],
    "jsonpath": ["$.a[*] ? (@ > 2)"],
    "xml": ["<a b='c'>d</a>", "just <b>content</b>"],
    "inet": ["10.1.2.3", "::1/64"],
    "cidr": ["10.0.0.0/8"],
    "macaddr": ["08:00:2b:01:02:03"],
    "macaddr8": ["08:00:2b:01:02:03:04:05"],
    "point": ["(0.1,1e300)"],
    "line": ["{1,2,3}"],
    "lseg": ["[(1,2),(3,4)]"],
    "box": ["(3,4),(1,2)"],
    "path": ["[(1,2),(3,4)]"],
    "polygon": ["((1,2),(3,4),(5,0))"],
    "circle": ["<(1,2),3>"],
    "tsvector": ["'a b':1A 'c'"],
    "tsquery": ["a & !b"],
    "pg_lsn": ["16/B374D848"],
    "pg_snapshot": ["10:20:10,14"],
    "txid_snapshot": ["10:20:10,14"],
    "oid": ["4294967295"],
    "tid": ["(1,2)"],
    "xid": ["7"],
    "xid8": ["18446744073709551615"],
    "cid": ["3"],
    "refcursor": ["a cursor"],
    "int2vector": ["1 2"],
    "oidvector": ["1 2"],
    "aclitem": ["postgres=r/postgres"],
    "regclass": ["pg_class", "-", "4000000000"],
    "regcollation": ['"C"'],
    "regconfig": ["english"],
    "regdictionary": ["simple"],
    "regnamespace": ["public"],
    "regoper": ["||/"],
    "regoperator": ["+(integer,integer)"],
    "regproc": ["now"],
    "regprocedure": ["abs(integer)"],
    "regrole": ["postgres"],
    "regtype": ["integer[]"],
    "int4range": ["empty", "[1,5)"],
    "int8range": ["(,5)"],
    "numrange": ["[1.10,2.2]"],
    "daterange": ["[2024-01-02,infinity)"],
    "tsrange": ['["2024-01-02 03:04",)'],
    "tstzrange": ['["2024-01-02 03:04+05",)'],
    "int4multirange": ["{}", "{[1,2),[5,9)}"],
    "int8multirange": ["{[1,2)}"],
    "nummultirange": ["{[1.5,2)}"],
    "datemultirange": ["{[2024-01-02,)}"],
    "tsmultirange": ["{[2024-01-02,)}"],
    "tstzmultirange": ["{[2024-01-02,)}"],
    "integer[]": ["{}", "{{1,NULL},{3,4}}", "[0:1]={7,8}"],
    "varchar(9)[]": ['{"a,b","NULL",NULL,"\\\\ \\""}'],
    "char(3)[]": ["{a}"],
    "bytea[]": ['{"\\\\x00ff"}'],
    "box[]": ["{(3,4),(1,2);(1,1),(0,0)}"],
    "mood": ["it's ok", ""],
    "mood[]": ["{sad}"],
    "positive": ["1.25"],
    "positive[]": ["{1.25}"],
    "blob": ["\\x00"],
    "feeling": ["sad"],
    "other.address": ['("a ""b""",{sad},1.5)', "(,,)"],
    "other.address[]": ['{"(x,,)"}'],
    "span": ["[1.5,2.5)"],
    "spans": ["{[1.5,2.5)}"],
    "shape": ["(1)"],
}

USER_TYPES = """
    CREATE SCHEMA other;
    CREATE TYPE mood AS ENUM ('sad', 'it''s ok'); ALTER TYPE mood ADD VALUE '' BEFORE 'sad';
    CREATE DOMAIN positive AS numeric(5,2) CHECK (VALUE > 0);
    CREATE DOMAIN blob AS bytea;
    CREATE DOMAIN feeling AS mood;
    CREATE TYPE other.address AS (street varchar(20), moods mood[], size positive);
    CREATE TYPE span AS RANGE (subtype = float8, multirange_type_name = spans);
    CREATE TABLE shape (id int PRIMARY KEY)"""

# Under each of these, some value would print or parse differently.
HOSTILE_DEFAULTS = {
    "datestyle": "'SQL, DMY'",
    "timezone": "'Asia/Kathmandu'",
    "intervalstyle": "sql_standard",
    "extra_float_digits": "-10",
    "bytea_output": "escape",
    "xmloption": "document",
    "array_nulls": "off",
    "standard_conforming_strings": "off",
    "quote_all_identifiers": "on",
    "client_encoding": "LATIN1",
    "search_path": "other",
    "default_transaction_isolation": "serializable",
}

ROW_COUNT = 8
COLUMNS = ", ".join(f"c{number} {name}" for number, name in enumerate(VALUES))


def literal(values, row):
    return "'" + values[row].replace("'", "''") + "'" if row < len(values) else "NULL"


def insert(table, first):
    rows = (
        f"({first + row}, {', '.join(literal(values, row) for values in VALUES.values())})"
        for row in range(ROW_COUNT)
    )
    return f"INSERT INTO {table} VALUES {', '.join(rows)}"


def give_hostile_defaults(database):
    """Returns the URL of a user who has them."""
    user = f"hostile_{database.name}"
    settings = (f"ALTER ROLE {user} SET {name} = {v}" for name, v in HOSTILE_DEFAULTS.items())
    database.run(f"CREATE ROLE {user} LOGIN SUPERUSER", *settings)
    return database.as_user(user).url


@pytest.mark.slow
@pytest.mark.parametrize(
    "engines",
    [
        "postgres15-postgres15",
        "postgres15-sqlite",
        "postgres16-postgres17",
        "postgres17-postgres16",
        "postgres18-postgres15",
        "postgres18-sqlite",
        "postgres15-postgres18",
    ],
)
def test_every_type(make_pair, engines):
    pair = make_pair(engines)
    pair.source_url = give_hostile_defaults(pair.source)
    if pair.target.engine == "postgres":
        pair.target_url = give_hostile_defaults(pair.target.database)
    pair.source.run(USER_TYPES)
    both = ["keyed", "keyless"]
    pair.replicates(
        f"CREATE TABLE keyed (id int PRIMARY KEY, {COLUMNS}); CREATE TABLE keyless (LIKE keyed);"
        + ";".join(insert(table, 0) for table in both),
        *(insert(table, 100) for table in both),
    )

    # As sets, and then one by one, since those are different statements.
    pair.source.run("UPDATE keyed SET c0 = NOT c0", "UPDATE keyless SET id = -id")
    assert "row by row" not in pair.sync_and_compare()
    for row in range(3):
        pair.source.run(
            f"UPDATE keyed SET c0 = NOT c0 WHERE id = {row}",
            f"INSERT INTO keyed SELECT (t).* FROM keyless t WHERE id = -{101 + row}",
            f"DELETE FROM keyless WHERE id = -{row}",
        )
        assert "row by row" not in pair.sync_and_compare()


def test_the_list_has_every_built_in_type(make_pair):
    source = make_pair("postgres18-sqlite").source
    source.run(USER_TYPES, f"CREATE TABLE t ({COLUMNS})")
    untested = source.run(
        "SELECT typname FROM pg_type WHERE typnamespace = 'pg_catalog'::regnamespace"
        " AND typtype IN ('b', 'r', 'm') AND typarray <> 0"
        " AND oid NOT IN (SELECT atttypid FROM pg_attribute WHERE attrelid = 't'::regclass)"
    )
    assert untested == [("gtsvector",)]  # it exists only inside indexes


def test_created_columns_and_types_are_exact(pg):
    pg.source.run(USER_TYPES, f"CREATE TABLE t (id int PRIMARY KEY, {COLUMNS})")
    pg.sync_once()
    for query in [
        "SELECT attname, format_type(atttypid, atttypmod), attnotnull FROM pg_attribute"
        " WHERE attrelid IN ('t'::regclass, 'other.address'::regclass) AND attnum > 0"
        " AND atttypid::regtype::text NOT LIKE 'shape%' ORDER BY 1",
        "SELECT enum_range(NULL::mood)::text",
        "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contypid = 'positive'::regtype",
    ]:
        assert pg.target.run(query) == pg.source.run(query)


def test_sqlite_keeps_every_digit(lite):
    lite.replicates(
        "CREATE TABLE t (id int PRIMARY KEY, d numeric, j jsonb, f float8)",
        """INSERT INTO t VALUES (1, 0.00000000000000000123, '{"n": 9007199254740993}', pi())""",
    )
    assert lite.target.run("SELECT d, j, f FROM t") == [
        ("0.00000000000000000123", '{"n": 9007199254740993}', 3.141592653589793)
    ]


@pytest.mark.parametrize("engines", EXACT_PAIRS)
def test_the_comparison_can_fail(pair):
    pair.replicates("CREATE TABLE t (v numeric)", "INSERT INTO t VALUES (1.50), (1.50)")
    pair.target.run("UPDATE t SET v = '1.5'")
    assert "1 rows are missing" in differences(pair.source, pair.target)[0]


def test_an_extensions_type_as_the_key(pg):
    pg.source.run(
        "CREATE EXTENSION citext; CREATE TABLE t (k citext PRIMARY KEY, n int);"
        "INSERT INTO t SELECT CASE WHEN g % 2 = 0 THEN upper(md5(g::text)) ELSE md5(g::text) END"
        " FROM generate_series(1, 4000) g"
    )
    assert 'CREATE EXTENSION "citext";' in pg.sync_once(expect=1)
    pg.target.run("CREATE EXTENSION citext")
    pg.write_groups("LOADOPTIONS CHUNKKILOBYTES 16")
    pg.run_groups_once()
    pg.source.run("UPDATE t SET n = 1", "UPDATE t SET k = upper(k) WHERE k < '1'")
    pg.run_groups_once()
    pg.assert_equal()


@pytest.mark.parametrize(
    ("encoding", "text"), [("LATIN1", "déjà"), ("EUC_JP", "日本語"), ("WIN1251", "данные")]
)
@pytest.mark.parametrize("engines", ["postgres15-postgres15", "postgres15-sqlite"])
def test_any_encoding_arrives_as_the_same_text(make_pair, engines, encoding, text):
    pair = make_pair(engines, source_options=f"ENCODING {encoding} LOCALE 'C'")
    pair.source.run(
        f"CREATE TABLE {text} ({text} text PRIMARY KEY); INSERT INTO {text} VALUES ('{text}')"
    )
    for number, reading in enumerate(["OFF", "OFF", "KILOBYTES 1"]):
        pair.source.run(f"INSERT INTO {text} SELECT '{text}{number}' || generate_series(1, 99)")
        pair.write_groups(f"BULKREAD {reading}")
        pair.run_groups_once()
        pair.assert_equal()


def test_an_undeclared_encoding_is_copied_byte_for_byte(make_pair):
    options = "ENCODING SQL_ASCII LOCALE 'C'"
    like = make_pair(source_options=options, target_options=options)
    unlike = make_pair(source_options=options)
    for pair in like, unlike:
        pair.source.run(
            "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'é')"
        )
        assert "declares no encoding" in pair.sync_and_compare()
        pair.source.run("INSERT INTO t VALUES (2, E'\\xe9')")
    like.sync_once()
    assert like.target.value("SELECT encode(textsend(v), 'hex') FROM t WHERE id = 1") == "c3a9"
    assert like.target.value("SELECT ascii(v) FROM t WHERE id = 2") == 0xE9
    assert "insert of public.t (id)=(2)" in unlike.sync_once(expect=1)
