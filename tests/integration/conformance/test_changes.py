"""Each kind of change arrives once, whole and in order."""

import pytest

pytestmark = pytest.mark.any_source

TABLE = "CREATE TABLE t (id int PRIMARY KEY, n int, v text NOT NULL DEFAULT 'x')"


def fill(count, table="t"):
    return f"INSERT INTO {table} (id, n) SELECT g, g FROM generate_series(1, {count}) g"


def test_inserts_updates_and_deletes(pair):
    output = pair.replicates(
        f"{TABLE}; {fill(100)}",
        "INSERT INTO t SELECT g, g FROM generate_series(101, 150) g",
        "UPDATE t SET n = n + 1 WHERE id % 2 = 0",
        "DELETE FROM t WHERE id % 3 = 0",
        "BEGIN; INSERT INTO t VALUES (999); ROLLBACK",
        "BEGIN; INSERT INTO t VALUES (1000); SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; COMMIT",
    )
    assert "4 transactions: 51 inserts, 75 updates, 50 deletes" in output
    assert "row by row" not in output


def test_every_sequence_of_changes_to_one_key_folds(pair):
    insert, delete = "INSERT INTO t VALUES ({0}, {1})", "DELETE FROM t WHERE id = {0}"
    update = "UPDATE t SET n = {1} WHERE id = {0}"
    histories = [[update], [delete]], [[insert]]
    for _ in range(3):
        for family in histories:
            family += [
                [*history, step]
                for history in family
                for step in ([insert] if history[-1] == delete else [update, delete])
            ]
    keyed = [*enumerate(histories[0], 1), *enumerate(histories[1], 1001)]
    output = pair.replicates(
        f"{TABLE}; {fill(1000)}",
        *(step.format(key, n) for key, history in keyed for n, step in enumerate(history)),
    )
    assert "row by row" not in output


@pytest.mark.postgres_source("in Oracle an empty text is NULL")
def test_null_and_empty_stay_distinct(pair):
    pair.replicates(
        "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, NULL), (2, '')",
        "INSERT INTO t VALUES (3, NULL), (4, ''), (5, 'NULL'), (6, '\\N')",
    )
    assert pair.target.run("SELECT v FROM t WHERE id < 5 ORDER BY id") == [(None,), ("",)] * 2


def test_a_key_update_leaves_only_the_new_key(pair):
    pair.replicates(TABLE, "INSERT INTO t (id) VALUES (1)", "UPDATE t SET id = 2")
    assert pair.target.run("SELECT id FROM t") == [(2,)]


def test_a_chain_of_key_updates(pair):
    pair.replicates(
        f"{TABLE}; {fill(2)}", "UPDATE t SET id = 3 WHERE id = 2; UPDATE t SET id = 2 WHERE id = 1"
    )
    assert pair.target.run("SELECT id, n FROM t ORDER BY id") == [(2, 1), (3, 2)]


def test_a_delete_needs_only_the_key(pair):
    pair.replicates(f"{TABLE}; {fill(20)}", "DELETE FROM t")
    assert pair.target.value("SELECT count(*) FROM t") == 0


def test_a_table_of_nothing_but_its_key(pair):
    pair.replicates(
        "CREATE TABLE t (a int, b text, PRIMARY KEY (b, a));"
        "INSERT INTO t SELECT g, 'k' FROM generate_series(1, 30) g",
        "UPDATE t SET a = a",
        "UPDATE t SET b = 'm' WHERE a > 20",
    )


def test_a_unique_value_is_used_again_in_one_batch(pair):
    pair.replicates(
        "CREATE TABLE t (id int PRIMARY KEY, u text UNIQUE); INSERT INTO t VALUES (1, 'a')",
        "DELETE FROM t WHERE id = 1",
        "INSERT INTO t VALUES (2, 'a')",
    )
    assert pair.target.run("SELECT * FROM t") == [(2, "a")]


@pytest.mark.slow
def test_unique_values_are_swapped_by_thousands_of_statements(pair):
    swap = "UPDATE t SET u = -1 WHERE id = {0}; UPDATE t SET u = {0} WHERE id = {0} + 1;"
    swap += "UPDATE t SET u = {0} + 1 WHERE id = {0};"
    output = pair.replicates(
        "CREATE TABLE t (id int PRIMARY KEY, u int UNIQUE);"
        "INSERT INTO t SELECT g, g FROM generate_series(1, 4000) g",
        "".join(swap.format(key) for key in range(1, 4000, 2)),
    )
    assert "row by row" not in output


@pytest.mark.parametrize("copies", [1, 70])
def test_keyless_duplicates_change_one_at_a_time(pair, copies):
    some = "ctid IN (SELECT ctid FROM t WHERE {} LIMIT " + str(copies) + ")"
    pair.replicates(
        "CREATE TABLE t (a int, b text, c numeric);"
        "INSERT INTO t SELECT v.* FROM generate_series(1, 200),"
        " (VALUES (1, 'x', 1.0), (1, 'x', 1.00), (NULL, NULL, NULL), (2, '', NULL)) v",
        "DELETE FROM t WHERE " + some.format("c::text = '1.00'"),
        "UPDATE t SET b = 'y' WHERE " + some.format("a IS NULL"),
        "INSERT INTO t VALUES (2, '', NULL), (2, '', NULL)",
    )


def test_truncate_comes_in_its_turn(pair):
    pair.replicates(
        f"{TABLE}; CREATE TABLE child (id int PRIMARY KEY REFERENCES t, n int);"
        f"{fill(9)}; {fill(9, 'child')}",
        "INSERT INTO t VALUES (11)",
        "SET session_replication_role = replica; TRUNCATE t CASCADE; INSERT INTO t VALUES (2)",
    )
    assert pair.target.run("SELECT id FROM t") == [(2,)]


def test_names_and_values_stay_data(pair):
    quote = "'" if pair.target.engine == "oracle" else '""'  # which no name can have in Oracle
    table = f'"t{quote}; DROP TABLE x; -- é\n%s $1"'
    rowid = "rownum" if pair.target.engine == "oracle" else "rowid"  # nor can a column be ROWID
    pair.provide_schemas("Odd.Schema")
    pair.replicates(
        f'CREATE SCHEMA "Odd.Schema"; CREATE TABLE "Odd.Schema".{table}'
        ' ("select" text PRIMARY KEY, "a b\\" text UNIQUE, "?1" text, "v" int, "t" int);'
        f'CREATE TABLE "Order" ({rowid} int, "c0" text, image int, "t" int);'
        f"INSERT INTO \"Odd.Schema\".{table} VALUES ('it''s', '\\.', E'\\t\\r\\n');"
        'INSERT INTO "Order" SELECT g, \'"{,}\' FROM generate_series(1, 9) g',
        f"INSERT INTO \"Odd.Schema\".{table} SELECT g || ''');--' FROM generate_series(1, 9) g",
        f'UPDATE "Odd.Schema".{table} SET "?1" = \'\\x "{{NULL}}\', t = 1',
        f'UPDATE "Order" SET {rowid} = -{rowid}',
    )


def test_a_table_created_later_joins(pair):
    pair.source.run(TABLE)
    sync = pair.start_sync()
    pair.until_equal(sync)
    pair.source.run(
        f"CREATE TABLE later (LIKE t INCLUDING ALL); {fill(50, 'later')}",
        "UPDATE later SET n = 0 WHERE id < 9",
    )
    pair.until_equal(sync)
    pair.source.run("DELETE FROM later WHERE id > 40")
    pair.until_equal(sync)
    assert "public.later joins" in sync.stop()


def test_a_transaction_larger_than_a_trail_file_spans_files(pair):
    pair.source.run(TABLE)
    pair.write_groups(extract="EXTTRAIL dirdat/aa, KILOBYTES 16")
    pair.run_groups_once()
    pair.source.run(fill(9000))
    pair.run_groups_once()
    pair.assert_equal()
    assert len(pair.trail_files()) > 5

    # Each file must be readable by itself.
    assert '"table":"public.t"' in pair.run("trail", "dump", pair.trail_files()[3])
