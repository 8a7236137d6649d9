"""The command line, the deployment's files, and secrets."""

import json
import signal
from pathlib import Path

import pytest

from harness.postgres import free_port
from harness.tailrace import ROOT, Deployment

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v bytea); INSERT INTO t VALUES (1, '\\x00ff')"
SOURCE = "postgresql://127.0.0.1:1/none"  # never reached: the usage is checked first


@pytest.fixture
def offline(tmp_path):
    return Deployment(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "usage"),
        (["sink"], "usage"),
        (["sync", SOURCE], "usage: tailrace sync SOURCE TARGET"),
        (["sync", SOURCE, "sqlite:x", "--wrong"], "--wrong is not an option"),
        (["sync", SOURCE, "sqlite:x", "--dir"], "--dir needs a value"),
        (["sync", SOURCE, "sqlite:x", "--tables", "t"], "--tables takes schema.table"),
        (["sync", SOURCE, "sqlite:x", "--tables", "a.b;\nPREPARESOURCE"], "--tables takes"),
        (["sync", SOURCE, "sqlite:x", "--schema-map", "a"], "--schema-map takes"),
        (["sync", SOURCE, "sqlite:x", "--name", "a-b"], "--name takes"),
        (["sync", SOURCE, "sqlite:x", "--load-connections", "0"], "a number from 1 to 32"),
        (["sync", SOURCE, "sqlite:x", "--recreate", "--no-load"], "needs a load"),
        (["sync", SOURCE, "sqlite:x", "--release-log", "never"], "takes `capture` or `apply`"),
        (["sync", "sqlite:x", SOURCE], "the source's URL must begin with postgresql://"),
        (["status"], "there is no deployment in tailrace"),
        (["drop"], "there is no deployment"),
        (["run", "../x"], "there is no group"),
        (["trail", "dump", "notes.txt"], "not named like a trail file"),
    ],
)
def test_wrong_usage(offline, arguments, said):
    assert said in offline.run(*arguments, expect=2)
    assert not offline.directory.exists()


def test_an_unreachable_source_fails_the_first_start_at_once(offline):
    url = f"postgresql://127.0.0.1:{free_port()}/none"
    assert "cannot reach the source" in offline.run("sync", url, "sqlite:x", expect=1)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://u:hunter2@127.0.0.1:1/d?nonsense=1",
        "postgresql://u:hunter2%zz@127.0.0.1:1/d",
        "postgresql://u:x@hunter2@127.0.0.1:1/d",
        "postgresql://u:hunter2/x@127.0.0.1:1/d",
        "postgresql://127.0.0.1:1/d?password=x@hunter2&oops",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_a_malformed_url_is_not_repeated(offline, url):
    assert "hunter2" not in offline.run("sync", url, "sqlite:x", expect=2)


@pytest.mark.slow
def test_passwords_reach_no_file_message_or_process_listing(make_pair):
    pair = make_pair(own={})
    pair.source.run(TABLE)
    for database in pair.source, pair.target.database:
        database.run("CREATE ROLE ann LOGIN SUPERUSER PASSWORD 'hunter2'")
        rules = "host all ann 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
        (database.server.data / "pg_hba.conf").write_text(rules)
        database.server.restart()
    pair.source_url = pair.source.as_user("ann:wrong").url
    assert "refused the connection" in pair.sync_once(expect=1)

    pair.source_url = pair.source.as_user("ann:hunter2").url
    pair.target_url = pair.target.database.as_user("ann").url + "?password=hunter2"
    sync = pair.start_sync()
    pair.until_equal(sync)
    for pid in sync.pid, pair.status("extract")["pid"], pair.status("replicat")["pid"]:
        assert b"hunter2" not in Path(f"/proc/{pid}/cmdline").read_bytes()
    sync.stop()
    for file in (path for path in pair.work.rglob("*") if path.is_file()):
        assert b"hunter2" not in file.read_bytes(), file

    assert "refused the connection" in pair.run("run", "extract", "--once", expect=1)
    pair.run("run", "extract", "--once", TAILRACE_SOURCE_URL=pair.source_url)
    pair.run("run", "replicat", "--once", PGPASSWORD="hunter2")
    pair.run("drop", pair.source_url)


def test_status_of_a_running_sync(lite):
    lite.source.run(TABLE)
    sync = lite.start_sync()
    lite.until_equal(sync)
    lite.source.run("INSERT INTO t VALUES (2), (3)", "DELETE FROM t WHERE id = 1")
    expected = {"transactions": 2, "inserts": 2, "updates": 0, "deletes": 1, "truncates": 0}
    for group in "extract", "replicat":
        sync.until(
            lambda group=group: lite.status(group)["counts"] == {**expected, "loaded_rows": 1},
            "the counts are shown",
        )
    extract, replicat = lite.status("extract"), lite.status("replicat")
    assert (extract["state"], replicat["state"]) == ("running", "running")
    assert replicat["trail"] == extract["trail"] and replicat["trail_backlog_bytes"] == 0
    assert replicat["source_position"] == lite.target.value(
        "SELECT source_position FROM tailrace_checkpoint"
    )
    sync.until(lambda: lite.status("replicat")["lag_ms"] == 0, "it shows no lag")
    assert "already running" in lite.sync_once(expect=1)
    sync.stop()
    assert "replicat (replicat): stopped" in lite.run("status")
    assert "applying from trail" in (lite.directory / "dirrpt" / "replicat.rpt").read_text()


def test_an_interrupted_once_does_not_claim_success(lite):
    lite.source.run(TABLE, "INSERT INTO t SELECT generate_series(2, 5000)")
    sync = lite.start_sync("--once", "--load-rate", 10)
    sync.until_it_says('creating "t"')
    sync.send(signal.SIGTERM)
    assert "stopped before the work was done" in sync.finish(1)
    lite.sync_and_compare()


def test_tables_can_be_added_to_and_taken_from_the_selection(lite):
    lite.source.run(TABLE, 'CREATE TABLE "Other one" (LIKE t INCLUDING ALL)')
    assert "no table public.tt" in lite.sync_once("--tables", "public.tt", expect=1)
    lite.sync_once("--tables", "PUBLIC.T")
    lite.source.run('INSERT INTO "Other one" VALUES (1)')
    lite.sync_and_compare("--tables", 'public.t,public."Other*"')
    assert "public.t is no longer selected" in lite.sync_once("--tables", 'public."Other one"')
    published = "SELECT tablename FROM pg_publication_tables WHERE schemaname !~ '^tailrace'"
    assert lite.source.run(published) == [("Other one",)]


def test_trail_dump(lite):
    lite.replicates(TABLE, "UPDATE t SET id = 2, v = NULL")
    records = lite.trail_records()
    assert [record["record"] for record in records] == [
        *("header", "begin", "commit"),
        *("begin", "table", "load_begin", "commit"),
        *("begin", "load_row", "load_chunk", "commit"),
        *("begin", "load_catch_up", "load_end", "commit"),
        *("begin", "table", "update", "commit"),
    ]
    assert records[0]["format"] == 1 and records[0]["source"].startswith("postgresql system")
    assert records[4]["definition"]["columns"][1]["type"]["logical"] == "binary"
    assert records[8]["after"] == {"id": "1", "v": {"hex": "00ff"}}
    assert (records[-2]["before"], records[-2]["after"]) == ({"id": "1"}, {"id": "2", "v": None})
    (lite.directory / "dirdat" / "aa.receipt").write_text("{}")  # as at a receiver
    everything = sorted((lite.directory / "dirdat").iterdir())
    assert json.dumps({"id": "1"}, separators=",:") in lite.run("trail", "dump", *everything)
    assert "18 records, all intact" in lite.run("trail", "verify", *everything)


def test_the_trail_is_purged_behind_the_replicat_and_a_load_waits_for_it(lite):
    lite.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v text);"
        "INSERT INTO t SELECT g, repeat('x', 1000) FROM generate_series(1, 8000) g"
    )
    lite.write_groups(
        "EXTTRAIL dirdat/aa, KILOBYTES 256\nPURGEOLDEXTRACTS\n"
        "LOADOPTIONS CHUNKKILOBYTES 256, BACKLOGMEGABYTES 1"
    )
    extract = lite.start("run", "extract")
    extract.until_it_says("the load waits for a replicat")
    assert lite.status("extract")["counts"]["loaded_rows"] < 4000
    assert lite.trail_files()[0].name == "aa000000000"
    lite.start("run", "replicat")
    lite.until_equal(extract)
    extract.until(lambda: len(lite.trail_files()) == 1, "the applied files are gone")


def test_short_runs_purge_the_trail_too(lite):
    lite.source.run("CREATE TABLE t AS SELECT repeat('x', 1000) FROM generate_series(1, 200)")
    lite.source.run("ALTER TABLE t REPLICA IDENTITY FULL")
    lite.write_groups("EXTTRAIL dirdat/aa, KILOBYTES 16\nPURGEOLDEXTRACTS")
    lite.run_groups_once()
    lite.source.run("INSERT INTO t TABLE t")
    lite.run_groups_once()
    before = lite.trail_files()
    lite.run("run", "extract", "--once")
    assert len(before) > 1 and lite.trail_files() == before[-1:]
    lite.assert_equal()


def test_a_damaged_or_lost_checkpoint_is_not_guessed_at(lite):
    lite.replicates(TABLE, "DELETE FROM t")
    checkpoint = lite.directory / "dirchk" / "extract.cpe"
    checkpoint.write_bytes(checkpoint.read_bytes().replace(b'"live"', b'"lime"'))
    assert "extract.cpe is damaged" in lite.sync_once(expect=1)
    checkpoint.unlink()
    assert "extract.cpe is missing" in lite.run("run", "extract", expect=1)
    assert "does not hold" in lite.sync_once(expect=1)


def test_parameter_files_of_a_user(lite):
    lite.source.run(TABLE)
    lite.write_groups()
    assert "was not written by `tailrace sync`" in lite.sync_once(expect=2)
    file = lite.directory / "dirprm" / "replicat.prm"
    text = file.read_text()
    file.write_text(text.replace("DDL AUTOSCHEMA INCLUDE ALL", "  HANDLECOLISIONS"))
    assert "replicat.prm, line 6, column 3" in lite.run("run", "replicat", expect=2)

    file.write_text(text.replace("DDL AUTOSCHEMA INCLUDE ALL", ""))
    lite.run("run", "extract", "--once")
    assert 'has no table "t" for public.t' in lite.run("run", "replicat", "--once", expect=1)
    file.write_text(text + "MAP public.t, TARGET any.Copy_*;")
    lite.run_groups_once()
    assert lite.target.run("SELECT t.id, c.id FROM t, copy_t c") == [(1, 1)]


@pytest.mark.parametrize("topic", ["parameters", "functions", "types", "messages"])
def test_the_reference_pages_are_current(offline, topic):
    page = (ROOT / "docs" / f"{topic}.md").read_text()
    assert page.endswith(offline.run("help", topic)), "run scripts/docs"
