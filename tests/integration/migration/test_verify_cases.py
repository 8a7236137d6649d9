"""`verify` in the cases that do not depend on the engines."""

import json
import signal

import pytest

from flow import Flow
from harness.tailrace import Deployment
from harness.waiting import wait_until
from support import KILLED, writing

TABLE = """CREATE TABLE t (id int PRIMARY KEY, n int, v text);
           INSERT INTO t SELECT g, g, 'v' || g FROM generate_series(1, 1000) g"""


def keys(report, kind):
    found = [item for item in report["differences"] if item["kind"] == kind]
    return sorted(tuple(item["key"].values()) for item in found)


def running(pair, setup=TABLE, *options):
    pair.source.run(setup)
    sync = pair.start_sync("--prepare-source", *options)
    pair.until_equal(sync)
    return sync


def test_two_databases_that_were_never_replicated(make_pair):
    """Neither the login nor the server is fit for replication."""
    pair = make_pair(own={"wal_level": "replica"})
    for side in (pair.source, pair.target):
        side.run(TABLE, "CREATE ROLE reader LOGIN", "GRANT SELECT ON t TO reader")
    urls = [side.as_user("reader").url for side in (pair.source, pair.target.database)]
    assert "1 table: 1000 rows compared" in pair.run("verify", *urls)
    pair.target.run(
        "UPDATE t SET v = E'\\033[2J', n = NULL WHERE id = 5", "DELETE FROM t WHERE id = 6"
    )
    assert pair.run("verify", *urls, expect=3).splitlines() == [
        "different public.t (id)=(5): n is '5' in the source, NULL in the target;"
        " v is 'v5' in the source, '\\x1b[2J' in the target",
        "missing   public.t (id)=(6)",
        "public.t: 1000 rows compared, 1 missing, 0 extra, 1 different",
        "1 table: 1000 rows compared, 1 missing, 0 extra, 1 different",
        "The target differs from the source.",
    ]
    assert "reader may not write to" in pair.run("verify", *urls, "--repair", expect=1)
    assert pair.verify("--repair")["repaired"] == 2
    pair.assert_equal()
    assert not pair.directory.exists()


def test_tables_and_schemas_are_chosen_without_a_deployment(pg):
    pg.source.run(TABLE, "CREATE TABLE other (id int)")
    pg.target.run(f"CREATE SCHEMA copy; SET search_path = copy; {TABLE}")
    report = pg.verify("--schema-map", "public=copy", expect=3)
    assert report["differences"] == [{"kind": "missing_table", "table": "copy.other"}]
    assert pg.verify("--schema-map", "public=copy", "--tables", "public.t")["rows"] == 1000
    pg.target.run("ALTER TABLE copy.t DROP v")
    report = pg.verify("--schema-map", "public=copy", "--tables", "public.t", "--repair", expect=3)
    assert report["differences"] == [{"kind": "missing_column", "table": "copy.t", "column": "v"}]


@pytest.mark.parametrize(
    ("declared", "right", "wrong"),
    [
        ("numeric", "1.0", "1.00"),
        ("float8", "0", "-0"),
        ("float8", "0.1", "0.10000000000000002"),
        ("text", "a", "a "),
        ("text", "", None),
        ("json", '{"a": 1}', '{"a":1}'),
        ("timestamptz", "2024-01-01 00:00:00.000001", "2024-01-01"),
        ("text", "x" * 9000 + "a", "x" * 9000 + "b"),
    ],
    ids=range(8),
)
def test_like_engines_are_compared_exactly(pg, declared, right, wrong):
    for side, value in ((pg.source, right), (pg.target, wrong)):
        constant = "NULL" if value is None else f"'{value}'"
        side.run(f"CREATE TABLE t (id int PRIMARY KEY, v {declared})")
        side.run(f"INSERT INTO t VALUES (1, {constant})")
    assert pg.verify(expect=3)["different"] == 1
    pg.verify("--repair")
    pg.assert_equal()


@pytest.mark.slow
def test_many_chunks_and_many_differences(pg):
    sync = running(
        pg,
        """CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY HASH (id);
           CREATE TABLE a PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
           CREATE TABLE b PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
           INSERT INTO t SELECT g, repeat(md5(g::text), 20) FROM generate_series(1, 60000) g""",
    )
    assert pg.verify()["rows"] == 60000
    pg.target.run("DELETE FROM t WHERE id % 3 = 0", "UPDATE t SET v = 'x' WHERE id % 15 = 1")
    report = pg.verify("--repair")
    assert keys(report, "missing") == sorted((str(key),) for key in range(3, 60001, 3))
    assert (report["different"], report["repaired"]) == (4000, 24000)
    pg.assert_equal()
    sync.stop()


def test_a_repair_of_repeated_keys_and_traded_unique_values(pg):
    sync = running(pg, f"{TABLE}; CREATE UNIQUE INDEX ON t (v)")
    pg.target.run(
        "ALTER TABLE t DROP CONSTRAINT t_pkey",
        "INSERT INTO t VALUES (1, 1, 'twin')",
        "UPDATE t SET v = NULL WHERE id = 2; UPDATE t SET v = 'v2' WHERE id = 3",
        "UPDATE t SET v = 'v3' WHERE id = 2",
    )
    report = pg.verify("--repair")
    assert (keys(report, "extra"), keys(report, "different")) == ([("1",)], [("2",), ("3",)])
    pg.assert_equal()
    sync.stop()


def test_a_wrong_value_is_found_in_a_row_that_never_rests(pg):
    sync = running(
        pg,
        """CREATE TABLE t (id int PRIMARY KEY, n int, big text);
           ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
           INSERT INTO t VALUES (1, 0, repeat('x', 9000))""",
    )
    pg.target.run("UPDATE t SET big = 'wrong'")
    with writing(pg.source, lambda: "UPDATE t SET n = n + 1") as commits:
        sync.until(commits, "the source is being written")
        (found,) = pg.verify("--repair")["differences"]
    assert [column["name"] for column in found["columns"]] == ["big"]
    pg.until_equal(sync)
    sync.stop()


@pytest.mark.parametrize("point", ["verify-snapshot-taken", "verify-met", "verify-comparing"])
def test_changes_flow_while_it_is_stuck(pg, point):
    sync = running(pg)
    verify = pg.start("verify", TAILRACE_PAUSE_AT=point)
    verify.until_paused()
    for step in range(2):
        pg.source.run(f"UPDATE t SET n = {step}")
        pg.until_equal(sync)
    verify.send(signal.SIGCONT)
    assert "The target equals the source" in verify.finish()
    sync.stop()


def test_a_killed_repair_changes_nothing_and_holds_nothing_up(pg):
    sync = running(pg)
    pg.target.run("DELETE FROM t WHERE id = 1")
    pg.run("verify", "--repair", expect=KILLED, TAILRACE_CRASH_AT="repair-written")
    pg.source.run("INSERT INTO t VALUES (0, 0, '')")
    sync.until(lambda: pg.target.value("SELECT min(id) FROM t") == 0, "changes flow")
    assert keys(pg.verify("--repair"), "missing") == [("1",)]
    pg.assert_equal()
    sync.stop()


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE t RENAME v TO w",
        "ALTER TABLE t ALTER n TYPE text USING n || '!'",
        "TRUNCATE t; INSERT INTO t VALUES (1, 1, 'only')",
    ],
)
def test_ddl_after_the_snapshots_raises_no_alarm(pg, change):
    sync = running(pg)
    verify = pg.start("verify", TAILRACE_PAUSE_AT="verify-comparing")
    verify.until_paused()
    pg.source.run(change)
    pg.until_equal(sync)
    verify.send(signal.SIGCONT)
    assert "1 table: " in verify.finish()
    sync.stop()


def test_it_waits_for_a_load(pg):
    pg.source.run(TABLE)
    sync = pg.start_sync("--load-rate", 400)
    sync.until_it_says("TR-00610")
    assert pg.verify()["rows"] == 1000
    sync.stop()


def test_a_repair_gets_a_stopped_replicat_going(pg):
    pg.replicates(TABLE)
    pg.target.run("DELETE FROM t WHERE id < 3")
    pg.source.run("UPDATE t SET n = 0")
    pg.sync_once(expect=1)
    assert "TR-02203" in pg.run("verify", expect=3)
    assert keys(pg.verify("--repair"), "missing") == [("1",), ("2",)]
    assert pg.status("replicat")["state"] == "stopped"
    pg.sync_and_compare()

    # Its tolerance has ended with it.
    pg.target.run("DELETE FROM t WHERE id = 1")
    pg.source.run("UPDATE t SET n = 1")
    pg.sync_once(expect=1)


def test_no_repair_behind_the_back_of_a_replicat(pg, tmp_path):
    pg.replicates(TABLE)
    pg.target.run("DELETE FROM t WHERE id = 1")
    elsewhere = Deployment(tmp_path / "elsewhere")
    arguments = ["verify", pg.source_url, pg.target_url]
    assert "TR-02213" in elsewhere.run(*arguments, "--repair", expect=2)
    assert "1 missing" in elsewhere.run(*arguments, expect=3)
    assert "1 repaired" in elsewhere.run(*arguments, "--repair", "--dir", pg.directory)


def test_other_spellings_of_the_urls_are_recognised(pg):
    sync = running(pg, TABLE, "--schema-map", "public=public")
    urls = [f"{url}?application_name=other" for url in (pg.source_url, pg.target_url)]
    with writing(pg.source, lambda: "UPDATE t SET n = n + 1 WHERE id < 5"):
        assert "equals" in pg.run("verify", *urls, "--dir", pg.directory)
    output = pg.run("verify", pg.target_url, pg.target_url, "--dir", pg.directory, expect=2)
    assert "TR-02200" in output
    sync.stop()


def started(flow, *groups):
    processes = [flow.pair.start("run", group) for group in groups]
    for group in groups:
        wait_until(lambda group=group: flow.pair.status(group)["state"] == "running", "it runs")
    return processes


def test_it_follows_the_mappings(pg):
    flow = Flow(
        pg,
        """CREATE TABLE t (id int PRIMARY KEY, name text, secret text, size int);
           CREATE TABLE east (id int PRIMARY KEY, n int);
           CREATE TABLE west (LIKE east INCLUDING ALL)""",
        """CREATE TABLE people (code int PRIMARY KEY, shout text, seen text,
               own text DEFAULT 'own');
           CREATE TABLE sales (region text, id int, n int, PRIMARY KEY (region, id));
           CREATE TABLE history (id int, n int)""",
        tables="TABLE public.t, COLSEXCEPT (secret); TABLE public.east; TABLE public.west;",
        maps="""MAP public.t, TARGET public.people, FILTER (size > 10),
                  COLMAP (code = id, shout = @STRUP(name),
                          seen = @GETENV('GGHEADER', 'COMMITTIMESTAMP'));
                MAP public.east, TARGET public.sales, COLMAP (USEDEFAULTS, region = 'east');
                MAP public.west, TARGET public.sales, COLMAP (USEDEFAULTS, region = 'west');
                MAP public.west, TARGET public.history, INSERTALLRECORDS;""",
    )
    flow.apply(
        "INSERT INTO t SELECT g, 'n' || g, 's', g FROM generate_series(1, 20) g",
        "INSERT INTO east VALUES (1, 1), (2, 2); INSERT INTO west VALUES (1, 3)",
    )
    started(flow, "e", "r")
    output = pg.run("verify")
    assert "column seen of public.people is not compared" in output
    assert "public.history is not compared" in output
    assert "2 tables: 13 rows compared" in output and "1 could not be compared" in output

    pg.target.run(
        "UPDATE people SET shout = 'quiet', own = 'kept', seen = 'kept' WHERE code = 12",
        "INSERT INTO people VALUES (3, 'N3')",
        "DELETE FROM sales WHERE region = 'west'",
    )
    report = pg.verify("--repair")
    assert [keys(report, kind) for kind in ("extra", "different", "missing")] == [
        [("3",)],
        [("12",)],
        [("1", "west")],
    ]
    assert flow.rows("SELECT * FROM people WHERE code < 13 AND code <> 11") == ["12 N12 kept kept"]
    assert flow.rows("SELECT * FROM sales ORDER BY 1, 2") == ["east 1 1", "east 2 2", "west 1 3"]
    assert pg.verify("--tables", "public.east")["rows"] == 3


def test_replicats_that_share_a_table_by_ranges(pg):
    flow = Flow(
        pg,
        "CREATE TABLE t (id int PRIMARY KEY, n int)",
        "CREATE TABLE t (id int PRIMARY KEY, n int)",
    )
    for number, group in enumerate(("r", "s"), 1):
        flow.write_replicat(f"MAP public.t, TARGET public.t, FILTER (@RANGE({number}, 2));", group)
    flow.apply("INSERT INTO t SELECT g, 0 FROM generate_series(1, 100) g")
    flow.run("s")
    extract, *_ = started(flow, "e", "r", "s")
    pg.target.run("DELETE FROM t WHERE id > 96", "INSERT INTO t VALUES (200, 0)")
    with writing(pg.source, lambda: "UPDATE t SET n = n + 1 WHERE id < 10"):
        report = pg.verify("--repair")
    assert (report["missing"], report["extra"], report["different"]) == (4, 1, 0)
    pg.until_equal(extract)


def test_rows_of_another_deployment_are_not_taken_for_extra(pg, make_pair):
    shape = "CREATE TABLE t (id int PRIMARY KEY, n int)"
    other = make_pair()
    other.target, other.target_url = pg.target, pg.target_url
    Flow(pg, shape, shape).apply("INSERT INTO t VALUES (1, 1), (2, 2)")
    second = Flow(other, shape)
    second.write_replicat("REPLICATION other\nMAP public.t, TARGET public.t;")
    second.apply("INSERT INTO t VALUES (3, 3)")
    pg.target.run("DELETE FROM t WHERE id = 2")
    assert "also fed by the replicat other" in pg.run("verify", "--repair")
    assert pg.target.run("SELECT id FROM t ORDER BY id") == [(1,), (2,), (3,)]


def test_replaced_values_are_expected(make_pair):
    pair = make_pair("mariadb-postgres15")
    pair.source.run(
        "SET sql_mode = ''",
        "CREATE TABLE t (id int PRIMARY KEY, d date, v text)",
        "INSERT INTO t VALUES (1, '0000-00-00', CONCAT('a', CHAR(0), 'b'))",
    )
    pair.sync_once("--zero-dates", "null", "--nul-chars", "?")
    assert pair.verify()["rows"] == 1
    pair.target.run(f"UPDATE {pair.source.name}.t SET d = now(), v = 'ab'")
    pair.verify("--repair")
    assert pair.target.run(f"SELECT d, v FROM {pair.source.name}.t") == [(None, "a?b")]


def test_progress_is_shown(pg):
    pg.replicates(f"{TABLE}; CREATE TABLE u (LIKE t INCLUDING ALL); ANALYZE")
    verify = pg.start("verify", TAILRACE_PAUSE_AT="verify-comparing:2")
    verify.until_paused()
    wait_until(lambda: pg.source.value("SELECT true FROM pg_sleep(1.1)"), "a line is due")
    verify.send(signal.SIGCONT)
    assert "comparing: 100%, 1000/1000 rows" in verify.finish()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "has no replicat into a database"),
        (["postgresql://127.0.0.1:1/x"], "[SOURCE TARGET]"),
        (["postgresql://127.0.0.1:1/x", "kafka://127.0.0.1:1"], "has no tables for verify"),
        (["postgresql://127.0.0.1:1/x", "sqlite:x", "--connections", "33"], "--connections"),
        (["postgresql://127.0.0.1:1/x", "sqlite:x", "--dir", "none"], "has no replicat from"),
    ],
)
def test_wrong_usage(tmp_path, arguments, said):
    assert said in Deployment(tmp_path).run("verify", *arguments, expect=2)


def test_a_failure_is_whole_json_without_the_password(tmp_path):
    source = "postgresql://user:hunter2@127.0.0.1:1/x"
    output = Deployment(tmp_path).run("verify", source, "sqlite:x", "--json", expect=1)
    report = json.JSONDecoder().raw_decode(output, output.index('{"differences"'))[0]
    assert (report["equal"], report["error"]["code"]) == (False, "TR-00400")
    assert "hunter2" not in output


def test_it_does_not_call_a_target_equal_of_which_nothing_was_compared(pg):
    flow = Flow(
        pg,
        "CREATE TABLE t (id int PRIMARY KEY)",
        "CREATE TABLE t (id int)",
        maps="MAP public.t, TARGET public.t, INSERTALLRECORDS;",
    )
    flow.apply("INSERT INTO t VALUES (1)")
    assert "none of the tables could be compared" in pg.run("verify", expect=1)
