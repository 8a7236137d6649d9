"""Checks come first, name everything at once, and change nothing."""

import os
import pty
import re
import select
import subprocess

import pytest

from harness.tailrace import PROGRAM

TABLE = "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)"


@pytest.mark.slow
def test_names_every_problem_at_once_and_its_statements_mend_them(make_pair):
    pair = make_pair(own={"wal_level": "replica", "max_replication_slots": 0, "max_wal_senders": 0})
    pair.source.run(
        "CREATE ROLE ann LOGIN; CREATE SCHEMA s; CREATE TABLE s.keyless (v int);"
        "CREATE TABLE s.secret (id int PRIMARY KEY); INSERT INTO s.secret VALUES (1);"
        "ALTER TABLE s.secret ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"
    )
    pair.target.run("CREATE ROLE bob LOGIN")
    pair.source_url = pair.source.as_user("ann").url
    pair.target_url = pair.target.database.as_user("bob").url

    output = pair.sync_once(expect=1)
    statements = re.findall(r"(?:ALTER|GRANT) [^;:]*;", output)
    on_target = [statement for statement in statements if "bob" in statement]
    on_source = [
        s for s in statements if "bob" not in s and "rds_" not in s and "postgres TO" not in s
    ]
    for expected in [
        "SET wal_level = logical",
        "SET max_replication_slots",
        "SET max_wal_senders",
        "ann REPLICATION",
        "GRANT CREATE ON DATABASE",
        "GRANT USAGE ON SCHEMA s",
        "GRANT SELECT ON s.secret",
        "ann BYPASSRLS",
        "s.secret OWNER TO ann",
        "s.keyless REPLICA IDENTITY FULL",
    ]:
        assert any(expected in statement for statement in on_source), expected

    pair.source.run(*on_source)
    pair.target.run(*on_target)
    pair.source.server.restart()
    assert "WARNING" not in pair.sync_once()
    pair.assert_equal()


def test_warns_of_what_is_not_copied_and_of_an_unlimited_log(pg):
    pg.source.run(
        TABLE,
        "CREATE UNLOGGED TABLE scratch (v int); SELECT lo_create(0);"
        "CREATE MATERIALIZED VIEW summary AS SELECT 1",
    )
    output = pg.sync_once()
    assert "public.scratch is not copied: it is an unlogged table" in output
    assert "public.summary is not copied: it is a materialized view" in output
    assert "large objects are not copied" in output
    assert "max_slot_wal_keep_size is unlimited" in output
    pg.assert_equal()


def test_a_table_without_identity_is_never_published_as_it_is(pg):
    pg.source.run(TABLE, "CREATE TABLE keyless (v int); INSERT INTO keyless VALUES (1)")
    assert "public.keyless has no usable replica identity" in pg.sync_once(expect=1)
    assert pg.source.value("SELECT count(*) FROM pg_publication") == 0

    pg.source.run("DROP TABLE keyless")
    sync = pg.start_sync()
    pg.until_equal(sync)
    pg.source.run("CREATE TABLE later (v int); INSERT INTO later VALUES (1)")
    assert "ALTER TABLE public.later REPLICA IDENTITY FULL;" in sync.finish(1)
    pg.source.run("UPDATE later SET v = 2")
    pg.sync_and_compare()


def on_a_terminal(pair, *options, answer=""):
    ours, theirs = pty.openpty()
    command = [PROGRAM, "sync", pair.source_url, pair.target_url, "--once", *options]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=pair.work)
    os.close(theirs)
    os.write(ours, answer.encode())
    screen = b""
    try:
        while select.select([ours], [], [], 90)[0]:
            screen += os.read(ours, 65536)
    except OSError:
        pass  # the terminal's last user has gone
    os.close(ours)
    return process.wait(timeout=10), screen.decode()


def test_a_yes_at_the_terminal_prepares_the_source(pg):
    pg.source.run("CREATE TABLE keyless AS SELECT 1 AS v")
    identity = "SELECT relreplident FROM pg_class WHERE relname = 'keyless'"
    assert on_a_terminal(pg, answer="n\n")[0] == 1
    assert pg.source.value(identity) == "d"
    assert on_a_terminal(pg, answer="y\n")[0] == 0
    assert pg.source.value(identity) == "f"
    pg.assert_equal()


SLOW_LOAD = """CREATE TABLE t (id int PRIMARY KEY, v text);
               INSERT INTO t SELECT g, repeat('x', 200) FROM generate_series(1, 6000) g;
               ANALYZE t"""
PROGRESS = r"\d+%, [1-9]\d*/6000 rows, [1-9]\d* rows/s, \d+s left"


def test_progress_is_a_bar_on_a_terminal(lite):
    lite.source.run(SLOW_LOAD)
    status, screen = on_a_terminal(lite, "--load-rate=2000", "--load-connections=1")
    assert status == 0
    assert re.search(r"\r\x1b\[K\[#+ *\] " + PROGRESS, screen)


def test_progress_is_plain_lines_elsewhere_and_the_load_keeps_its_limits(lite):
    lite.source.run(SLOW_LOAD)
    sync = lite.start_sync("--load-rate", 500, "--load-connections", 2)
    readers = (
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
        " AND application_name = 'tailrace' AND query ~ 'COPY \\(SELECT t|unlocked|LOCK TABLE'"
    )
    sync.until(lambda: re.search("loading: " + PROGRESS, sync.output), "it shows progress")
    assert lite.source.value(readers) == 2
    load = lite.status("extract")["load"]
    assert 0 < load["rows"] < load["expected_rows"] == 6000
    assert "\x1b" not in sync.stop()


@pytest.mark.slow
def test_an_owner_who_is_no_superuser_on_both_ends(make_pair):
    for engines in ["postgres15-postgres15", "postgres18-postgres18"]:
        pair = make_pair(engines)
        user = f"owner_{pair.source.name}_{pair.target.database.name}"
        for database, right in [(pair.source, "REPLICATION"), (pair.target.database, "")]:
            database.run(
                f"CREATE ROLE {user} LOGIN {right}",
                f"GRANT CREATE ON DATABASE {database.name} TO {user}",
                f"GRANT CREATE ON SCHEMA public TO {user}",
            )
        source, target = pair.source.as_user(user), pair.target.database.as_user(user)
        pair.source_url, pair.target_url = source.url, target.url
        related = (
            "CREATE TABLE parent (id int PRIMARY KEY);"
            "CREATE TABLE child (id int PRIMARY KEY REFERENCES parent ON DELETE CASCADE)"
        )
        source.run(
            related,
            "CREATE TYPE e AS ENUM ('a'); CREATE TABLE keyless (v e, u int UNIQUE DEFERRABLE);"
            "INSERT INTO keyless VALUES ('a', 1), ('a', 2); INSERT INTO parent VALUES (1), (2);"
            "INSERT INTO child VALUES (1), (2)",
        )
        pair.sync_and_compare()
        source.run("UPDATE keyless SET u = 3 - u", "DELETE FROM parent WHERE id = 1")
        pair.sync_and_compare()
        assert "held_bytes" in pair.status("extract")["source_log"]
        pair.run("drop")

        # Existing foreign keys need one more privilege, which a managed service can grant.
        target.run("DROP TABLE parent, child, keyless", related)
        grant = f"GRANT SET ON PARAMETER session_replication_role TO {user};"
        assert grant in pair.sync_once("--prepare-source", expect=1)
        pair.target.run(grant)
        pair.replicates("SELECT", "DELETE FROM parent")


def test_source_and_target_in_one_database(pg):
    pg.source.run(TABLE)
    pg.target_url = pg.source_url
    assert "would be captured too" in pg.sync_once("--recreate", expect=1)
    pg.sync_once("--tables", "public.*", "--schema-map", "public=copy")
    assert pg.source.run("SELECT * FROM t, copy.t c") == [(1, 1)]


def test_publishing_gives_way_to_the_applications_locks(pg):
    pg.source.run("CREATE TABLE keyless AS SELECT 1 AS v")
    report = pg.source.connect(autocommit=False)
    report.cursor().execute("SELECT * FROM keyless")
    sync = pg.start_sync("--prepare-source", "--once")
    sync.until_it_says("gave way to another session's lock")
    pg.source.run("UPDATE keyless SET v = 2")
    report.close()
    sync.finish()
    pg.assert_equal()


def test_a_locked_new_table_holds_up_no_other(pg):
    pg.without_privilege().replicates(TABLE, "CREATE TABLE other (id int PRIMARY KEY)")
    pg.source.run("CREATE TABLE busy (id int PRIMARY KEY); INSERT INTO busy VALUES (1)")
    builder = pg.source.connect(autocommit=False)
    builder.cursor().execute("LOCK busy IN SHARE MODE")
    sync = pg.start_sync()
    sync.until_it_says("public.busy is locked")
    pg.source.run("INSERT INTO t VALUES (2)")
    pg.until_equal(sync, "t")
    builder.close()
    pg.until_equal(sync)


def test_the_application_is_never_made_to_wait_for_us(make_pair):
    settings = {"synchronous_standby_names": "ANY 1 (a, *)", "synchronous_commit": "local"}
    pair = make_pair("postgres15-sqlite", own=settings)
    pair.source.run(TABLE)
    assert "take Tailrace for a synchronous standby" in pair.sync_once(expect=1)

    # Nor do we wait for a standby that is away.
    pair.source.server.settings.update(synchronous_standby_names="a", synchronous_commit="on")
    pair.source.server.restart()
    pair.sync_and_compare()
