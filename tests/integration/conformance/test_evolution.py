"""The target's tables follow the source's, in order with the rows around each change."""

import pytest

from flow import MAP_ALL, Flow
from support import KILLED

pytestmark = pytest.mark.any_source

T = "CREATE TABLE t (id int PRIMARY KEY, a text, b text); INSERT INTO t VALUES (1, 'a1', 'b1')"
BEFORE = "INSERT INTO t VALUES (2, 'a2', 'b2'); "
ALL = "DDL AUTOSCHEMA INCLUDE ALL\n"
DROPS = "DDL AUTOSCHEMA INCLUDE ALL INCLUDE OPTYPE DROP\n"
SWAP = "ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME x TO b"
MOODS = (
    "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TABLE t (id int PRIMARY KEY, m mood);"
    "CREATE TABLE u (LIKE t); INSERT INTO t VALUES (1, 'sad'), (2, 'glad'); INSERT INTO u TABLE t"
)


def started(pair, maps=ALL + MAP_ALL, target_sql=(), table=T):
    """A flow that has carried the first row."""
    creation, _, rows = table.partition("; INSERT")
    flow = Flow(pair, creation, target_sql, maps)
    flow.apply("INSERT" + rows)
    return flow


def columns(pair, table="t"):
    """Each one's name, with "!" if it is NOT NULL and "=" if it has a default."""
    query = f"SELECT name, \"notnull\", dflt_value IS NOT NULL FROM pragma_table_xinfo('{table}')"
    if pair.target.engine == "postgres":
        query = (
            "SELECT attname, attnotnull, atthasdef AND attgenerated = '' FROM pg_attribute WHERE"
            f" attrelid = to_regclass('{table}') AND attnum > 0 AND NOT attisdropped"
            " ORDER BY attnum"
        )
    found = pair.catalog.columns(pair.target, table) if pair.catalog else pair.target.run(query)
    return " ".join(name + "!" * null + "=" * value for name, null, value, *_ in found)


def indexes(pair):
    """Of t, but for its primary key."""
    if pair.catalog:
        found = pair.catalog.indexes(pair.target, "t")
        return sorted(name for name, (is_primary, *_) in found.items() if not is_primary)
    query = "SELECT name FROM pragma_index_list('t') WHERE origin <> 'pk'"
    if pair.target.engine == "postgres":
        query = (
            "SELECT indexrelid::regclass::text FROM pg_index"
            " WHERE indrelid = 't'::regclass AND NOT indisprimary"
        )
    return sorted(name for (name,) in pair.target.run(query))


CHANGES = {
    "add": ("ALTER TABLE t ADD c int; INSERT INTO t VALUES (3, 'a', 'b', 3)", "id! a b c"),
    "add with values": (
        "ALTER TABLE t ADD c text NOT NULL DEFAULT 'it''s \\', ADD d bytea DEFAULT '\\x00ff',"
        " ADD e float8 DEFAULT 0.1, ADD f bool DEFAULT true, ADD g timestamptz DEFAULT now(),"
        " ADD h int[] DEFAULT '{1,2}', ADD i bytea DEFAULT '';"
        "INSERT INTO t (id, e) VALUES (3, NULL)",
        "id! a b c! d e f g h i",
    ),
    "add of a new type": (
        "CREATE TYPE size AS ENUM ('s', 'm'); ALTER TABLE t ADD c size DEFAULT 'm';"
        "INSERT INTO t (id, c) VALUES (3, 's')",
        "id! a b c",
    ),
    "rename": ('ALTER TABLE t RENAME a TO "A ""b"; UPDATE t SET "A ""b" = id', 'id! A "b b'),
    "swap": (SWAP + "; INSERT INTO t (id, a) VALUES (3, 'new')", "id! b a"),
    "rename and add": (
        "ALTER TABLE t RENAME a TO c; ALTER TABLE t ADD a int DEFAULT 7; INSERT INTO t VALUES (3)",
        "id! c b a",
    ),
    "drop": ("ALTER TABLE t DROP a; INSERT INTO t VALUES (3, 'b3')", "id! a b"),
    "drop and add": (
        "ALTER TABLE t DROP a, ADD a int; INSERT INTO t VALUES (3, 'b3', 3)",
        "id! a_old b a",
    ),
    "not null": ("ALTER TABLE t ALTER a SET NOT NULL; UPDATE t SET a = 'x'", "id! a! b"),
    "another key": (
        "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (a), ALTER id DROP NOT NULL;"
        "INSERT INTO t VALUES (1, 'a3'), (NULL, 'a4'); UPDATE t SET b = 'x' WHERE a = 'a3'",
        "id a! b",
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_amid_the_rows_of_a_transaction(pair, change):
    statements, expected = CHANGES[change]
    if pair.target.engine == "oracle":
        # No name can have a double quote, and a LOB that joins a key is copied to the end.
        statements = statements.replace('""', "'")
        expected = {"rename": "id! a 'b b", "another key": "id b a!"}.get(change, expected)
    if pair.source.engine == "mysql":
        expected = expected.lower()  # from an unlike engine, a name takes the target's case
    pair.replicates(T, BEFORE + statements)
    assert columns(pair) == expected
    assert "altering" not in pair.sync_and_compare()


def test_a_dropped_key_column_needs_a_reload_and_so_consent(pair):
    pair.replicates(T, "SELECT")
    pair.source.run(BEFORE + "ALTER TABLE t DROP id; INSERT INTO t VALUES ('a', 'b'), ('a', 'b')")
    if pair.source.engine == "postgres":  # Oracle has logged whole rows, so nothing is loaded
        assert "in column id" in pair.sync_once("--prepare-source", expect=1).lower()
    pair.sync_and_compare("--drop-columns")
    assert columns(pair) == "a b"


def test_types_widen(pair):
    pair.replicates(
        "CREATE TABLE t (id int PRIMARY KEY, s varchar(2), n numeric(3,1));"
        "INSERT INTO t VALUES (1, 'ab', 1.5)",
        "INSERT INTO t VALUES (2, 'cd', 2.5); ALTER TABLE t ALTER s TYPE varchar(9),"
        " ALTER n TYPE numeric(9,1); INSERT INTO t VALUES (3, 'abcdefghi', 12345678.5)",
    )


@pytest.mark.no_oracle_target("it takes no second index on the same columns")
@pytest.mark.postgres_source("Oracle refuses a second index on the same columns")
def test_indexes_come_and_go_and_the_targets_own_stay(pair):
    pair.replicates(T + "; CREATE UNIQUE INDEX t_a ON t (a); CREATE INDEX t_b ON t (b)", "SELECT")
    pair.target.run("CREATE INDEX mine ON t (a)")
    pair.source.run(
        BEFORE + "DROP INDEX t_a; ALTER INDEX t_b RENAME TO t_c; CREATE INDEX t_d ON t (b, a);"
        "CREATE INDEX t_e ON t (b, a); INSERT INTO t VALUES (3, 'a1')"
    )
    pair.sync_and_compare()
    assert indexes(pair) == ["mine", "t_c", "t_d", "t_e"]


def test_tables_are_renamed_moved_and_swapped(pair):
    pair.provide_schemas("s")
    pair.replicates(
        T + "; CREATE TABLE u AS SELECT 5 AS n; CREATE SCHEMA s",
        BEFORE + "ALTER TABLE t RENAME TO x; ALTER TABLE u RENAME TO t; ALTER TABLE x RENAME TO u;"
        "INSERT INTO t VALUES (6); INSERT INTO u VALUES (3)",
        "ALTER TABLE u SET SCHEMA s; ALTER TABLE s.u RENAME TO v; INSERT INTO s.v VALUES (4)",
    )
    assert columns(pair, "u") == columns(pair, "x") == ""


def test_a_dropped_table_is_kept_and_moved_aside_when_its_name_comes_back(pair):
    assert "is kept" in pair.replicates(T + "; CREATE TABLE u (n int)", BEFORE + "DROP TABLE t")
    pair.source.run("CREATE TABLE t (id text PRIMARY KEY); INSERT INTO t VALUES ('new')")
    assert "is renamed to" in pair.sync_and_compare()
    assert pair.target.run("SELECT id FROM t_old ORDER BY 1") == [(1,), (2,)]


def test_drops_when_asked_to(pair):
    flow = started(pair, DROPS + MAP_ALL)
    flow.apply(BEFORE + "ALTER TABLE t DROP a; INSERT INTO t VALUES (3, 'b3')")
    assert flow.rows("t") == ["1 b1", "2 b2", "3 b3"]
    flow.apply("INSERT INTO t VALUES (4); DROP TABLE t")
    assert columns(pair) == ""


def test_new_labels_are_used_in_the_batch_that_brings_them(pair):
    pair.replicates(
        MOODS,
        "INSERT INTO t VALUES (3, 'sad'); ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad'",
        "INSERT INTO t VALUES (4, 'calm'); ALTER TYPE mood ADD VALUE 'wild'",
        "INSERT INTO u VALUES (5, 'wild')",
    )
    if pair.target.engine == "postgres":
        assert pair.target.value("SELECT enum_range(NULL::mood)::text") == "{sad,calm,glad,wild}"


def test_labels_that_trade_names_do_so_once_for_all_tables(pair):
    renames = [("sad", "x"), ("glad", "sad"), ("x", "glad")]
    pair.replicates(
        MOODS,
        "".join(f"ALTER TYPE mood RENAME VALUE '{old}' TO '{new}';" for old, new in renames)
        + "INSERT INTO t VALUES (3, 'sad'); INSERT INTO u VALUES (3, 'sad')",
    )


@pytest.mark.no_mysql_target("it cannot roll DDL back: see mysql/test_target_ddl.py")
@pytest.mark.no_oracle_target("it cannot roll DDL back: see oracle/test_target_ddl.py")
def test_a_kill_after_the_statements_does_not_repeat_them(pair):
    flow = started(pair)
    flow.capture(BEFORE + SWAP + "; ALTER TABLE t ADD c int DEFAULT 1; INSERT INTO t VALUES (3)")
    flow.run("r", KILLED, TAILRACE_CRASH_AT="table-altered")
    assert columns(pair) == "id! a b" and flow.rows("t") == ["1 a1 b1"]
    flow.run("r", KILLED, TAILRACE_CRASH_AT="after-target-commit")
    flow.run("r")
    pair.assert_equal()
    assert columns(pair) == "id! b a c"


def test_what_was_done_by_hand_is_not_done_again(pair):
    flow = started(pair)
    pair.target.run("ALTER TABLE t RENAME a TO x", "ALTER TABLE t ADD c int")
    flow.apply("ALTER TABLE t RENAME a TO x; ALTER TABLE t ADD c int DEFAULT 4; " + BEFORE)
    pair.assert_equal()
    pair.target.run("ALTER TABLE t RENAME TO u")
    flow.apply("ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (3)")
    pair.assert_equal()


def test_a_column_of_the_targets_own_is_not_taken_over(pair):
    flow = started(pair)
    pair.target.run("ALTER TABLE t ADD c text", "UPDATE t SET c = 'mine'")
    assert "holds other values" in flow.apply("ALTER TABLE t ADD c text; " + BEFORE, expect=1)
    pair.target.run("ALTER TABLE t RENAME c TO own")
    flow.run("r")
    assert flow.rows("t") == ["1 a1 b1 mine -", "2 a2 b2 - -"]


def test_without_ddl_a_new_column_is_warned_of_and_a_reused_name_stops(pair):
    flow = started(pair, MAP_ALL, T.split(";")[0])
    assert "lacks the column c" in flow.apply("ALTER TABLE t ADD c int; " + BEFORE)
    assert "holds other values" in flow.apply("ALTER TABLE t DROP a, ADD a text", expect=1)
    assert flow.rows("t") == ["1 a1 b1", "2 a2 b2"]


def test_a_mapped_column_that_is_gone_stops_until_the_map_is_mended(pair):
    maps = ALL + "MAP public.t, TARGET public.t, COLMAP (USEDEFAULTS, z = {});"
    flow = started(pair, maps.format("a"))
    flow.apply("ALTER TABLE t RENAME a TO c; ALTER TABLE t RENAME b TO d; " + BEFORE, expect=2)
    flow.write_replicat(maps.format("c"))
    flow.run("r")
    assert flow.rows("SELECT id, z, d FROM t ORDER BY 1") == ["1 a1 b1", "2 a2 b2"]


def test_a_history_only_gains_and_renames(pair):
    flow = started(pair, DROPS + "MAP public.t, TARGET public.t, INSERTALLRECORDS;")
    flow.apply(
        "ALTER TABLE t DROP a, ADD c int NOT NULL DEFAULT 0; ALTER TABLE t RENAME b TO d;"
        "UPDATE t SET c = 1",
        "DROP TABLE t",
    )
    assert columns(pair) == "id a d c"
    assert flow.rows("SELECT * FROM t ORDER BY c") == ["1 a1 b1 0", "1 - b1 1"]


def test_a_shared_table_is_neither_dropped_nor_renamed_in(pair):
    both = T.replace("; INSERT", ";CREATE TABLE u (LIKE t); INSERT") + ";INSERT INTO u VALUES (2)"
    flow = started(pair, DROPS + "MAP public.*, TARGET public.everything;", table=both)
    assert "is kept" in flow.apply("DROP TABLE u")
    assert "feeds it too" in flow.apply("ALTER TABLE t RENAME a TO c", expect=1)
    assert flow.rows("everything") == ["1 a1 b1", "2 - -"]


def test_a_table_that_had_changes_while_no_map_took_it_stops_on_its_return(pair):
    flow = started(pair, ALL + "MAP public.t, TARGET public.t;")
    flow.apply("ALTER TABLE t RENAME TO away; UPDATE away SET a = 'missed'")
    assert flow.rows("t") == ["1 a1 b1"]
    assert "no MAP takes" in flow.apply("ALTER TABLE away RENAME TO t", expect=1)


def test_a_rebuild_in_sqlite_keeps_the_counter(lite):
    flow = started(
        lite,
        target_sql=[
            "CREATE TABLE T (id INTEGER PRIMARY KEY AUTOINCREMENT, a TEXT NOT NULL, b TEXT)"
        ],
        table=T.replace("a text", "a text NOT NULL"),
    )
    flow.apply("INSERT INTO t VALUES (70, 'a', 'b')")
    flow.apply("DELETE FROM t WHERE id = 70")
    flow.apply("ALTER TABLE t ALTER a DROP NOT NULL; INSERT INTO t VALUES (2, NULL, 'b2')")
    assert lite.target.run("SELECT lower(name), seq FROM sqlite_sequence") == [("t", 70)]


def test_a_rebuild_in_sqlite_keeps_what_is_the_owners(lite):
    flow = started(
        lite,
        target_sql=[
            "CREATE TABLE t (id INTEGER PRIMARY KEY, -- the key, (sic\n"
            " a TEXT CONSTRAINT n NOT NULL ON CONFLICT FAIL CHECK (a IS NOT 'no,'), [b] TEXT,"
            " own TEXT NOT NULL DEFAULT 'x''y') WITHOUT ROWID",
            "CREATE INDEX mine ON t (lower(own))",
            "CREATE VIEW v AS SELECT id, own FROM t",
            "CREATE TRIGGER g AFTER DELETE ON t BEGIN SELECT RAISE(ABORT, 'guarded'); END",
        ],
        table=T.replace("a text", "a text NOT NULL"),
    )
    flow.apply(
        "ALTER TABLE t ALTER a DROP NOT NULL, DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (b);"
        "INSERT INTO t VALUES (1, NULL, 'b2')"
    )
    assert flow.rows("v") == ["1 x'y", "1 x'y"] and indexes(lite) == ["mine"]
    for statement, complaint in [("DELETE FROM t", "guarded"), ("UPDATE t SET a = 'no,'", "CHECK")]:
        with pytest.raises(Exception, match=complaint):
            lite.target.run(statement)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("RENAME n TO m", "m g"),
        ("ALTER g DROP EXPRESSION; UPDATE t SET g = 5", "n g"),
        ("DROP g", "n g"),
    ],
)
def test_changes_around_a_generated_column(pair, change, expected):
    if pair.source.engine == "mysql" and pair.source.native.make == "mysql" and "RENAME" in change:
        pytest.skip("MySQL does not rename a column from which another is generated")
    pair.replicates(
        "CREATE TABLE t (n int, g int GENERATED ALWAYS AS (n * 2) STORED);INSERT INTO t VALUES (1)",
        f"INSERT INTO t VALUES (2); ALTER TABLE t {change}; INSERT INTO t VALUES (3)",
    )
    assert columns(pair) == expected


def test_an_enum_is_renamed_and_replaced(pair):
    pair.replicates(
        MOODS,
        "ALTER TYPE mood RENAME TO was; INSERT INTO t VALUES (3, 'sad')",
        "CREATE TYPE mood AS ENUM ('glad', 'sad', 'calm');"
        "ALTER TABLE t ALTER m TYPE mood USING m::text::mood; INSERT INTO t VALUES (4, 'calm')",
    )
    if pair.target.engine == "postgres":
        assert pair.target.value("SELECT enum_range(m)::text FROM t") == "{glad,sad,calm}"


def test_a_table_moves_to_the_schema_of_a_dropped_namesake(pair):
    pair.provide_schemas("s")
    pair.replicates(
        T + "; CREATE SCHEMA s; CREATE TABLE s.u (id int CONSTRAINT t_pkey PRIMARY KEY)",
        "DROP TABLE s.u; ALTER TABLE t RENAME TO u; ALTER TABLE u SET SCHEMA s;"
        "INSERT INTO s.u VALUES (2)",
    )


@pytest.mark.postgres_source("in Oracle DDL commits")
def test_names_that_were_swapped_by_hand_are_not_swapped_back(pair):
    flow = started(pair, MAP_ALL, T.split(";")[0])
    assert "holds other values" in flow.apply(SWAP + ";" + BEFORE, expect=1)
    pair.target.run(*SWAP.split(";"))
    flow.run("r")
    pair.assert_equal()


def test_a_composite_type_that_gains_a_field_is_altered_by_hand(pg):
    pg.replicates(
        "CREATE TYPE c AS (x int); CREATE TABLE t (id int PRIMARY KEY, v c)",
        "INSERT INTO t VALUES (1, '(1)')",
    )
    gain = "ALTER TYPE c ADD ATTRIBUTE y int"
    pg.source.run(gain, "INSERT INTO t VALUES (2, '(2,2)')")
    assert "column v of the target's table" in pg.sync_once(expect=1)
    assert pg.target.run("SELECT v::text FROM t") == [("(1)",)]
    pg.target.run(gain)
    pg.sync_and_compare()


@pytest.mark.parametrize(
    "earlier",
    [
        "ALTER TYPE mood RENAME TO f",
        "CREATE TYPE f AS ENUM ('glad'); CREATE TABLE w (id int PRIMARY KEY, v f)",
        "ALTER TYPE mood ADD VALUE 'x'; ALTER TYPE mood RENAME TO f; ALTER TYPE f ADD VALUE 'z'",
    ],
)
def test_a_label_for_a_type_that_the_same_batch_has_made(pair, earlier):
    pair.replicates(
        MOODS,
        earlier,
        "ALTER TYPE f ADD VALUE 'y' BEFORE 'glad'",
        "ALTER TABLE t ADD g f DEFAULT 'y'",
    )


def test_a_kept_column_of_a_domain_takes_nulls(pair):
    pair.replicates(
        "CREATE DOMAIN d AS varchar(5) NOT NULL; CREATE TABLE t (id int PRIMARY KEY, p d);"
        "INSERT INTO t VALUES (1, 'x')",
        "ALTER TABLE t DROP p; INSERT INTO t VALUES (2)",
    )
    assert pair.target.run("SELECT p FROM t ORDER BY id") == [("x",), (None,)]


def test_a_kept_table_that_is_in_the_way_of_an_enum_is_named(pg):
    pg.replicates(T + "; CREATE TABLE status (n int PRIMARY KEY)", "DROP TABLE status")
    pg.source.run("CREATE TYPE status AS ENUM ('x'); ALTER TABLE t ADD s status")
    assert "exists in the target, but is no enum" in pg.sync_once(expect=1)
    pg.target.run("ALTER TABLE status RENAME TO status_old")
    pg.sync_and_compare()
