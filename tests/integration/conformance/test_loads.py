"""Loads: beside a running application, killed, and into what is already there."""

import random
import signal
from collections import Counter

import pytest

from support import KILLED, writing

pytestmark = pytest.mark.any_source

SMALL_CHUNKS = "LOADOPTIONS CHUNKKILOBYTES 32, CONNECTIONS 3"
ROWS = 6000

TABLES = f"""
    CREATE TABLE a_small (id int PRIMARY KEY); INSERT INTO a_small VALUES (1), (2);
    CREATE TABLE keyed (id int PRIMARY KEY, u int UNIQUE, v text);
    INSERT INTO keyed SELECT g, g, md5(g::text) FROM generate_series(1, {ROWS}) g;
    CREATE SEQUENCE fresh START {ROWS + 1}"""
KEYLESS = f"""
    CREATE TABLE keyless AS SELECT g % 1000 AS n, md5((g % 7)::text) AS v
    FROM generate_series(1, {ROWS}) g"""


def churn(seed):
    """Changes all over the key space, with keys that move from one end of it to the other."""
    chance = random.Random(seed)
    choices = [
        "UPDATE keyed SET v = clock_timestamp(), u = nextval('fresh') WHERE id = {key}",
        "UPDATE keyed SET id = nextval('fresh') * {sign} WHERE id = {key}",
        "DELETE FROM keyed WHERE id = {key}",
        "INSERT INTO keyed VALUES ({key}, nextval('fresh'), 'new') ON CONFLICT DO NOTHING",
    ]
    return lambda: chance.choice(choices).format(
        key=chance.randint(1, ROWS), sign=chance.choice([1, -1])
    )


def crash_extract(pair, point):
    pair.run("run", "extract", "--once", expect=KILLED, TAILRACE_CRASH_AT=point)


def load_some_chunks(pair, chunks):
    crash_extract(pair, f"load-chunk-synced:{chunks}")


def loaded_keys(pair, table):
    records = pair.trail_records()
    rows = (r for r in records if r["record"] == "load_row" and r["table"] == f"public.{table}")
    return Counter(row["after"]["id"] for row in rows)


@pytest.mark.slow
def test_hands_over_to_the_log_while_the_application_writes(pair):
    pair.source.run(TABLES, KEYLESS)
    pair.source.run("ALTER TABLE keyless REPLICA IDENTITY FULL")
    with (
        writing(pair.source, churn(1)) as commits,
        writing(
            pair.source, lambda: "UPDATE keyless SET n = n + 1 WHERE n = (random() * 999)::int"
        ),
    ):
        sync = pair.start_sync("--load-rate", 8000)
        sync.until(lambda: sync.output.count("replicat: loaded") == 3, "all is loaded")
        during_load = commits()
        sync.until(lambda: commits() > during_load + 50, "more is written")
    assert during_load > 20
    pair.until_equal(sync)
    sync.stop()


def test_writes_just_after_the_snapshot_arrive(pair):
    pair.source.run(TABLES)
    pair.write_groups(SMALL_CHUNKS)
    extract = pair.start("run", "extract", TAILRACE_PAUSE_AT="load-snapshot-taken")
    extract.until_paused()
    pair.source.run("INSERT INTO keyed VALUES (0, 0, 'first')", "UPDATE keyed SET v = 'later'")
    extract.send(signal.SIGCONT)
    replicat = pair.start("run", "replicat")
    pair.until_equal(replicat)


def test_a_transaction_open_at_the_start_is_not_lost(pair):
    pair.source.run(TABLES)
    application = pair.source.connect(autocommit=False)
    application.cursor().execute("INSERT INTO keyed VALUES (0, 0, 'open')")
    sync = pair.start_sync("--once")
    if pair.source.engine == "postgres":
        sync.until_it_says("waits for the transactions now open")
        application.commit()
        sync.finish()
    else:
        sync.finish()
        application.commit()
        pair.sync_once()
    pair.assert_equal()


def test_resumes_without_reading_finished_chunks_again(pair):
    pair.source.run(TABLES)
    pair.write_groups(SMALL_CHUNKS)
    load_some_chunks(pair, 6)
    pair.run("run", "replicat", "--once")
    assert 0 < pair.target.value("SELECT count(*) FROM keyed") < ROWS

    assert "resuming the load of public.keyed" in pair.run_groups_once()
    pair.assert_equal()
    assert loaded_keys(pair, "keyed") == Counter(str(key) for key in range(1, ROWS + 1))
    assert loaded_keys(pair, "a_small") == Counter(["1", "2"])


@pytest.mark.parametrize(
    "second_crash",
    ["load-snapshot-taken", "load-reconciling", "load-chunk-written:2", "load-catching-up"],
)
def test_resumes_with_changes_on_both_sides_of_the_cut(pair, second_crash):
    pair.source.run(TABLES, "DROP TABLE a_small")
    pair.write_groups(SMALL_CHUNKS)
    change = churn(2)
    load_some_chunks(pair, 6)
    pair.source.run(*(change() for _ in range(1500)))
    with writing(pair.source, change):
        crash_extract(pair, second_crash)
        pair.run("run", "replicat", "--once")
        pair.run_groups_once()
    pair.run_groups_once()
    pair.assert_equal()


def cut_off_and_change(pair, toggles, options=""):
    """Rows 1 and 3 go, and 2 and 4 change, after they were loaded and before the load resumes."""
    pair.write_groups(SMALL_CHUNKS)
    parameters = pair.directory / "dirprm" / "replicat.prm"
    text = parameters.read_text().replace("TARGET *.*", f"TARGET *.*{options}")
    parameters.write_text(text.replace("\nMAP ", f"\n{toggles}\nMAP "))
    load_some_chunks(pair, 6)
    pair.source.run(
        "DELETE FROM keyed WHERE id IN (1, 3)", "UPDATE keyed SET v = 'new' WHERE id < 5"
    )
    assert "resuming the load of public.keyed" in pair.run("run", "extract", "--once")


@pytest.mark.parametrize("identity", ["FULL", "DEFAULT"])
@pytest.mark.parametrize("choice", ["WHERE (u > 2)", "FILTER (ON INSERT, u > 2)"])
def test_resumes_under_a_filter_on_a_column_outside_the_key(pair, identity, choice):
    pair.source.run(TABLES, "DROP TABLE a_small", f"ALTER TABLE keyed REPLICA IDENTITY {identity}")
    cut_off_and_change(pair, "", f", {choice}")
    pair.run_groups_once()
    assert pair.target.run("SELECT id, v FROM keyed WHERE id < 5") == [(4, "new")]


@pytest.mark.parametrize(
    ("toggles", "rows"),
    [
        ("IGNOREDELETES", [(2, "new"), (4, "new")]),
        ("UPDATEDELETES", [(2, "new"), (4, "new")]),
        ("IGNOREINSERTS", []),
    ],
)
def test_a_resumed_load_doubles_no_row_whatever_becomes_of_deletes(pg, toggles, rows):
    pg.source.run(TABLES, "DROP TABLE a_small")
    pg.target.run("CREATE TABLE keyed (id int, u int, v text)")
    cut_off_and_change(pg, toggles)
    pg.run_groups_once()
    assert pg.target.run("SELECT id, v FROM keyed WHERE id < 5 ORDER BY id") == rows


def test_a_resumed_load_takes_back_no_row_that_it_only_updated(pg):
    pg.source.run(TABLES, "DROP TABLE a_small")
    pg.target.run(f"CREATE TABLE keyed AS SELECT generate_series(1, {ROWS}) id, 0 u, 'own' v")
    pg.target.run("ALTER TABLE keyed ADD PRIMARY KEY (id)")
    cut_off_and_change(pg, "UPDATEINSERTS")
    pg.run_groups_once()
    assert pg.target.value("SELECT count(*) FROM keyed WHERE u = id") == ROWS
    assert pg.target.run("SELECT id FROM keyed WHERE v = 'new' ORDER BY id") == [(2,), (4,)]


def test_a_resumed_load_takes_back_no_row_that_may_be_anothers(pg):
    pg.source.run(TABLES, "DROP TABLE a_small")
    pg.target.run("CREATE TABLE keyed AS SELECT 1 AS id, 0 AS u, 'own' AS v")
    cut_off_and_change(pg, "", ", WHERE (u > 2)")
    assert "TR-00867" in pg.run("run", "replicat", "--once", expect=1)
    assert pg.target.run("SELECT v FROM keyed WHERE id = 1") == [("own",)]


def test_a_keyless_load_starts_over(pair):
    if pair.source.engine == "mysql":
        pytest.skip("its rows have no place by which to cut the table into chunks")
    pair.source.run(KEYLESS)
    pair.write_groups(SMALL_CHUNKS)
    load_some_chunks(pair, 4)
    pair.run("run", "replicat", "--once")
    assert pair.target.value("SELECT count(*) FROM keyless") > 0
    pair.source.run("DELETE FROM keyless WHERE n < 100")
    assert "starting the load of public.keyless over" in pair.run_groups_once()
    pair.assert_equal()


def test_a_truncate_between_two_attempts_restarts_the_load(pair):
    pair.source.run(TABLES)
    pair.write_groups(SMALL_CHUNKS)
    load_some_chunks(pair, 6)
    pair.source.run("TRUNCATE keyed", "INSERT INTO keyed VALUES (1, 1, 'only')")
    assert "starting the load of public.keyed over" in pair.run_groups_once()
    pair.assert_equal()


def test_refuses_a_table_with_rows_unless_told_to_recreate(pair):
    pair.source.run(TABLES)
    pair.target.run("CREATE TABLE a_small (id int PRIMARY KEY)", "INSERT INTO a_small VALUES (7)")
    output = pair.sync_once(expect=1)
    assert '"a_small" has rows' in output.lower() and "--recreate" in output
    assert pair.target.run("SELECT * FROM a_small") == [(7,)]
    assert pair.slot is None and not pair.directory.exists()

    pair.sync_and_compare("--recreate")
    assert "dropping" not in pair.sync_and_compare("--recreate")


@pytest.mark.no_oracle_target("it cannot turn cascades off, so such tables are refused")
def test_existing_tables_keep_their_constraints(pair):
    schema = [
        "CREATE TABLE parent (id int PRIMARY KEY, name text UNIQUE)",
        "CREATE TABLE child (id int PRIMARY KEY,"
        " parent int NOT NULL REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE)",
    ]
    pair.target.run(*schema)
    pair.replicates(
        ";".join(schema) + "; INSERT INTO parent SELECT g, g FROM generate_series(1, 20) g;"
        "INSERT INTO child SELECT g, g % 20 + 1 FROM generate_series(1, 100) g",
        "INSERT INTO parent VALUES (21, 'p'); INSERT INTO child VALUES (101, 21)",
        "UPDATE parent SET name = 'n' WHERE id = 1",
        "UPDATE parent SET id = 22 WHERE id = 2",
        "DELETE FROM parent WHERE id = 3",
    )
    assert pair.target.value("SELECT count(*) FROM child") == 96


def test_a_column_of_the_target_alone_survives_a_key_update(pair):
    pair.source.run("CREATE TABLE t (id int PRIMARY KEY, gone int); INSERT INTO t VALUES (1, 1)")
    pair.target.run("CREATE TABLE t (id int PRIMARY KEY, own text)")
    assert "lacks the column gone" in pair.sync_once()
    pair.target.run("UPDATE t SET own = 'mine'")
    pair.source.run("UPDATE t SET id = 2")
    pair.sync_once()
    assert pair.target.run("SELECT * FROM t") == [(2, "mine")]


def test_no_load_begins_from_the_log(pair):
    pair.source.run(TABLES)
    pair.target.run(
        "CREATE TABLE a_small (id int PRIMARY KEY)", "INSERT INTO a_small VALUES (1), (2)"
    )
    pair.sync_once("--no-load")
    assert pair.target.value("SELECT count(*) FROM keyed") == 0
    pair.source.run("DELETE FROM a_small WHERE id = 1", "INSERT INTO keyed VALUES (0, 0, 'new')")
    pair.sync_once("--no-load")
    pair.assert_equal("a_small")
    assert pair.target.run("SELECT * FROM keyed") == [(0, 0, "new")]
