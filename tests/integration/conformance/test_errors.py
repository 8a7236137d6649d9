"""HANDLECOLLISIONS, REPERROR, and the parameters that shape a replicat's batches."""

import json
import random

import pytest

from flow import MAP_ALL, Flow
from support import KILLED

T = "CREATE TABLE t (id int PRIMARY KEY, v text)"
CHECKED = "CREATE TABLE t (id int PRIMARY KEY, v text CHECK (v <> 'bad'))"
FAULTS = """CREATE TABLE faults (id int, v text, op text, number int, message text, source text,
                                 kind text, rba bigint)"""
FAULT_COLUMNS = """COLMAP (USEDEFAULTS, op = @GETENV('LASTERR', 'OPTYPE'),
    number = @GETENV('LASTERR', 'DBERRNUM'), message = @GETENV('LASTERR', 'DBERRMSG'),
    source = @GETENV('GGHEADER', 'TABLENAME'), kind = @GETENV('LASTERR', 'ERRTYPE'),
    rba = @GETENV('GGHEADER', 'LOGRBA'))"""
ROW_BY_ROW = "TR-01004"


@pytest.mark.parametrize("batches", ["BATCHSQL", "NOBATCHSQL"])
def test_each_kind_of_collision(pair, batches):
    rows = "INSERT INTO t SELECT n, '{}' FROM (VALUES {}) v(n)"
    flow = Flow(
        pair,
        T + ";" + rows.format("s", "(2), (3), (4), (5)"),
        [T, "INSERT INTO t VALUES (1, 't'), (5, 't'), (6, 't'), (7, 't')"],
        f"{batches}\nHANDLECOLLISIONS\n{MAP_ALL}",
    )
    output = flow.apply(
        "INSERT INTO t VALUES (1, 'overwrites')",
        "UPDATE t SET v = 'missing' WHERE id = 2",
        "DELETE FROM t WHERE id = 3",
        "UPDATE t SET id = 40 WHERE id = 4",
        "UPDATE t SET id = 6 WHERE id = 5",
        "INSERT INTO t VALUES (7, 'brief'); DELETE FROM t WHERE id = 7",
    )
    assert flow.rows("t") == ["1 overwrites", "6 s", "40 s"]
    assert flow.counts() == {"t to t": {"deletes": 1, "upserts": 4, "ignored": 2}}
    assert ROW_BY_ROW not in output


@pytest.mark.parametrize("seed", range(3))
def test_collisions_converge_from_a_copy_taken_at_any_moment(pair, seed):
    """Sets and single rows must agree on the rows, and on the counts."""
    chance = random.Random(seed)
    flow = Flow(pair, T, [T, T.replace(" t ", " single ")], f"HANDLECOLLISIONS\n{MAP_ALL}")
    flow.write_replicat("NOBATCHSQL\nHANDLECOLLISIONS\nMAP public.t, TARGET public.single;", "one")
    flow.capture()

    def change():
        key, other = chance.randrange(40), chance.randrange(40)
        return chance.choice(
            [f"INSERT INTO t VALUES ({key}, '{chance.random()}') ON CONFLICT DO NOTHING"] * 9
            + [f"UPDATE t SET v = '{chance.random()}' WHERE id = {key}"] * 6
            + [f"DELETE FROM t WHERE id = {key}"] * 5
            + [f"UPDATE t SET id = {other} WHERE id = {key} AND {other} NOT IN (SELECT id FROM t)"]
        )

    pair.source.run(*(change() for _ in range(200)))
    copy = ", ".join(f"({key}, '{value}')" for key, value in pair.source.run("SELECT * FROM t"))
    pair.target.run(f"INSERT INTO t VALUES {copy}", f"INSERT INTO single VALUES {copy}")
    assert ROW_BY_ROW not in flow.apply(*(change() for _ in range(200))) + flow.run("one")
    pair.assert_equal()
    assert flow.rows("single") == flow.rows("t")
    assert flow.counts()["t to t"] == flow.counts("one")["t to single"]
    assert flow.counts()["t to t"]["upserts"] > 0


def test_a_maps_own_setting_beats_the_files(pair):
    flow = Flow(
        pair,
        T,
        [T, "INSERT INTO t VALUES (1, 'own')"],
        "HANDLECOLLISIONS\nMAP public.t, TARGET public.t, NOHANDLECOLLISIONS;",
    )
    assert "insert of public.t (id)=(1)" in flow.apply("INSERT INTO t VALUES (1, 'a')", expect=1)


def test_a_duplicate_is_not_hidden_by_a_delete_in_the_same_batch(pair):
    flow = Flow(pair, T, [T, "INSERT INTO t VALUES (1, 'own')"])
    output = flow.apply("INSERT INTO t VALUES (1, 'a')", "DELETE FROM t", expect=1)
    assert "insert of public.t (id)=(1)" in output


def test_collisions_of_rows_without_a_key(pair):
    keyless = "CREATE TABLE t (id int, v text)"
    flow = Flow(
        pair,
        keyless + "; INSERT INTO t VALUES (1, 'a'), (2, 'b')",
        [keyless, T.replace(" t ", " keyed "), "INSERT INTO keyed VALUES (3, 'own')"],
        "HANDLECOLLISIONS\nMAP public.t, TARGET public.t;\nMAP public.t, TARGET public.keyed;",
    )
    flow.apply(
        "UPDATE t SET v = 'x'", "DELETE FROM t WHERE id = 2", "INSERT INTO t VALUES (3, 'c')"
    )
    assert flow.rows("t") == flow.rows("keyed") == ["3 c"]


def test_insertmissingupdates(pair):
    flow = Flow(
        pair,
        T + "; INSERT INTO t SELECT n, 'old' FROM generate_series(1, 20) n",
        [T, "INSERT INTO t VALUES (1, 'old')"],
        f"INSERTMISSINGUPDATES\n{MAP_ALL}",
    )
    flow.apply("UPDATE t SET v = 'new' WHERE id < 19", "UPDATE t SET id = 50 WHERE id = 19")
    assert flow.counts() == {"t to t": {"updates": 1, "upserts": 18}}
    assert "delete of public.t (id)=(20)" in flow.apply("DELETE FROM t WHERE id = 20", expect=1)
    pair.assert_equal()


HISTORY = [
    "INSERT INTO t VALUES (2, 'a')",
    "INSERT INTO t VALUES (3, 'a'), (1, 'duplicate'), (4, 'a')",
    "INSERT INTO t VALUES (5, 'bad'); UPDATE t SET v = 'mended' WHERE id = 5",
    "INSERT INTO t VALUES (6, 'a')",
]


def with_history(pair, maps, more_tables=()):
    flow = Flow(pair, T, [CHECKED, "INSERT INTO t VALUES (1, 'own')", *more_tables], maps)
    flow.capture(*HISTORY)
    return flow


def test_discard_sets_aside_each_failed_row_and_no_other(pair):
    flow = with_history(pair, f"REPERROR (DEFAULT, DISCARD)\n{MAP_ALL}")
    assert "are discarded, and counted" in flow.run("r")
    assert flow.rows("t") == ["1 own", "2 a", "3 a", "4 a", "6 a"]
    assert [(d["operation"], d["after"]["v"], d["code"]) for d in flow.discards()] == [
        ("insert", "duplicate", "TR-00850"),
        ("insert", "bad", "TR-00850"),
        ("update", "mended", "TR-00851"),
    ]
    assert flow.counts() == {"t to t": {"inserts": 4, "discards": 3}}


def test_errors_go_by_the_targets_numbers_and_by_oracles(pair):
    check = {"postgres": "23514", "sqlite": "275", "oracle": "2290"}.get(pair.target.engine)
    check = check or {"mariadb": "4025", "mysql": "3819"}[pair.target.database.make]
    flow = with_history(pair, f"REPERROR (-1, IGNORE)\nREPERROR {check}, DISCARD\n{MAP_ALL}")
    assert "update of public.t (id)=(5)" in flow.run("r", expect=1)
    assert flow.rows("t") == ["1 own", "2 a", "3 a", "4 a"]
    assert flow.counts() == {"t to t": {"inserts": 3, "ignored": 1}}
    assert flow.discards() == []

    flow.write_replicat(
        "REPERROR (DEFAULT, IGNORE)\nREPERROR RESET\n"
        f"MAP public.t, TARGET public.t, REPERROR (1403, IGNORE), REPERROR ({check}, DISCARD);"
    )
    flow.run("r")
    assert flow.rows("t")[-1] == "6 a" and len(flow.discards()) == 1


def test_transdiscard_sets_aside_whole_transactions(pair):
    flow = with_history(pair, f"REPERROR (DEFAULT, TRANSDISCARD)\n{MAP_ALL}")
    flow.run("r")
    assert flow.rows("t") == ["1 own", "2 a", "6 a"]
    assert [d["after"]["id"] for d in flow.discards()] == ["3", "1", "4", "5", "5"]
    assert flow.counts() == {"t to t": {"inserts": 2, "discards": 5}}


@pytest.mark.parametrize(
    "maps",
    [
        f"""MAP public.t, TARGET public.t;
            MAP public.t, TARGET public.faults, EXCEPTIONSONLY, INSERTALLRECORDS,
                {FAULT_COLUMNS};""",
        f"""MAP public.*, TARGET public.*,
                MAPEXCEPTION (TARGET public.faults, INSERTALLRECORDS, {FAULT_COLUMNS});""",
    ],
    ids=["EXCEPTIONSONLY", "MAPEXCEPTION"],
)
def test_exception_tables(pair, maps):
    flow = with_history(pair, f"REPERROR (DEFAULT, EXCEPTION)\n{maps}", [FAULTS])
    flow.run("r")
    numbers = {"postgres": (23505, 23514), "sqlite": (1555, 275), "oracle": (1, 2290)}
    if pair.target.engine == "mysql":
        numbers["mysql"] = 1062, {"mariadb": 4025, "mysql": 3819}[pair.target.database.make]
    duplicate, check = numbers[pair.target.engine]
    assert flow.rows("SELECT id, v, op, number, source FROM faults ORDER BY 1, 2") == [
        f"1 duplicate INSERT {duplicate} public.t",
        f"5 bad INSERT {check} public.t",
        "5 mended SQL COMPUPDATE 1403 public.t",
    ]
    assert flow.rows("SELECT DISTINCT kind FROM faults WHERE rba > 0") == ["DB"]
    refusal = "duplicate entry" if pair.target.engine == "mysql" else "unique"
    assert refusal in flow.rows("SELECT message FROM faults WHERE id = 1")[0].lower()
    assert flow.rows("t") == ["1 own", "2 a", "3 a", "4 a", "6 a"]


def test_transexception_and_default2(pair):
    flow = with_history(pair, f"REPERROR (DEFAULT, TRANSEXCEPTION)\n{MAP_ALL}", [FAULTS])
    flow.run("r", expect=1)
    flow.write_replicat(
        "REPERROR (DEFAULT, TRANSEXCEPTION)\nMAP public.t, TARGET public.t,"
        f" MAPEXCEPTION (TARGET public.faults, INSERTALLRECORDS, {FAULT_COLUMNS});"
    )
    flow.run("r")
    assert flow.rows("SELECT id FROM faults ORDER BY 1") == ["1", "3", "4", "5", "5"]

    flow.write_replicat(f"REPERROR (DEFAULT, EXCEPTION)\nREPERROR (DEFAULT2, DISCARD)\n{MAP_ALL}")
    flow.apply("DELETE FROM t WHERE id = 3")
    assert [d["operation"] for d in flow.discards()] == ["delete"]


def test_raiseerror_and_faults_of_the_mapping_need_no_replay(pair):
    flow = Flow(
        pair,
        T,
        "CREATE TABLE t (id int PRIMARY KEY, v int)",
        """REPERROR (21000, DISCARD)
           REPERROR (1722, IGNORE)
           MAP public.t, TARGET public.t, COLMAP (id = id, v = @NUMSTR(v)),
               FILTER (RAISEERROR 21000, id < 10);""",
    )
    assert ROW_BY_ROW not in flow.apply("INSERT INTO t VALUES (1, '1'), (2, 'x'), (10, '3')")
    assert flow.rows("t") == ["1 1"]
    assert flow.counts() == {"t to t": {"inserts": 1, "discards": 1, "ignored": 1}}


@pytest.mark.parametrize("response", ["RETRYOP MAXRETRIES", "TRANSABORT, MAXRETRIES"])
def test_retries_end_in_success_or_a_stop(pg, response):
    maps = f"REPERROR (1, {response} {{}}, DELAYCSECS 2)\nREPERROR (DEFAULT, IGNORE)\n{MAP_ALL}"
    flow = with_history(pg, maps.format(3))
    assert flow.run("r", expect=1).count("trying again") == 3
    assert flow.rows("t") == ["1 own", "2 a"]

    flow.write_replicat(maps.format(100000))
    replicat = pg.start("run", "r", "--once")
    replicat.until_it_says("trying again")
    pg.target.run("DELETE FROM t WHERE id = 1")
    replicat.finish()
    assert flow.rows("t") == ["1 duplicate", "2 a", "3 a", "4 a", "6 a"]


def test_a_fault_at_the_commit_is_its_transactions(pg):
    flow = Flow(
        pg,
        T,
        T + "; CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END';"
        "CREATE CONSTRAINT TRIGGER late AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW"
        " WHEN (NEW.v = 'bad') EXECUTE FUNCTION no(); ALTER TABLE t ENABLE ALWAYS TRIGGER late",
        f"REPERROR (P0001, TRANSDISCARD)\n{MAP_ALL}",
    )
    flow.apply(*(f"INSERT INTO t VALUES ({n}, '{v}')" for n, v in enumerate(["a", "bad", "c"])))
    assert flow.rows("t") == ["0 a", "2 c"] and len(flow.discards()) == 1

    flow.write_replicat(f"{MAP_ALL}\nREPERROR (P0001, TRANSDISCARD)\nMAP a.b, TARGET a.b;")
    flow.apply("INSERT INTO t VALUES (3, 'bad')", expect=1)


def test_a_full_discard_file_stops_the_replicat_and_loses_nothing(pair):
    maps = "DISCARDFILE ./dirrpt/own.dsc, {}\nREPERROR (DEFAULT, DISCARD)\n" + MAP_ALL
    flow = with_history(pair, maps.format("APPEND, MAXBYTES 600"))
    assert "would pass its limit of 600 bytes" in flow.run("r", expect=1)
    flow.write_replicat(maps.format("APPEND, MEGABYTES 1"))
    flow.run("r")
    assert [d["after"]["v"] for d in flow.discards("own.dsc")] == ["duplicate", "bad", "mended"]
    flow.write_replicat(maps.format("PURGE"))
    flow.run("r")
    assert flow.discards("own.dsc") == []


def test_a_discarded_text_that_is_no_utf8_is_kept_whole(make_pair):
    pair = make_pair(source_options="ENCODING SQL_ASCII LOCALE 'C'")
    pair.source.run("CREATE TABLE t AS SELECT 1 AS id, E'\\xff' || repeat('a', 9000) AS v")
    pair.write_groups(replicat="REPERROR (DEFAULT, DISCARD)")
    pair.run_groups_once()
    line = json.loads((pair.directory / "dirrpt" / "replicat.dsc").read_text())
    assert line["after"] == {"id": "1", "v": "\\xff" + "a" * 9000}


def test_a_discard_is_on_disk_before_its_checkpoint(pair):
    flow = with_history(pair, f"REPERROR (DEFAULT, DISCARD)\n{MAP_ALL}")
    flow.run("r", expect=KILLED, TAILRACE_CRASH_AT="after-target-commit")
    flow.run("r")
    assert [d["after"]["v"] for d in flow.discards()] == ["duplicate", "bad", "mended"]


@pytest.mark.parametrize(
    ("parameter", "sizes"),
    [
        ("GROUPTRANSOPS 1", [2] * 6),
        ("GROUPTRANSOPS 3", [4] * 3),
        ("BATCHSQL BATCHTRANSOPS 7", [8, 4]),
    ],
)
def test_grouptransops_is_a_floor_that_splits_no_transaction(pg, parameter, sizes):
    flow = Flow(pg, T, T, f"{parameter}\nREPORTCOUNT EVERY 4 RECORDS, RATE\n{MAP_ALL}")
    output = flow.apply(*(f"INSERT INTO t VALUES ({n}), ({n + 1})" for n in range(0, 12, 2)))
    batches = pg.target.run("SELECT count(*) FROM t GROUP BY xmin::text ORDER BY min(id)")
    assert [size for (size,) in batches] == sizes
    assert "8 records so far; rate" in output and "12 records so far" in output


def test_reportcount_by_time(lite):
    flow = Flow(lite, T, T, f"REPORTCOUNT EVERY 1 SECOND\n{MAP_ALL}")
    flow.capture("INSERT INTO t VALUES (1)")
    replicat = lite.start("run", "r")
    replicat.until(lambda: replicat.output.count("1 records so far\n") >= 2, "it reports twice")
    replicat.stop()


@pytest.mark.parametrize(("parameter", "statements"), [("BATCHSQL", 1), ("NOBATCHSQL", 20)])
def test_a_mapped_table_is_applied_in_sets_unless_told_otherwise(pg, parameter, statements):
    flow = Flow(
        pg,
        T,
        T,
        f"{parameter}\nMAP public.t, TARGET public.t, COLMAP (id = id + 1, v = @STRUP(v));",
    )
    flow.apply("INSERT INTO t SELECT n, 'a' FROM generate_series(1, 20) n")
    flow.apply("UPDATE t SET v = 'b'")
    assert flow.rows("SELECT count(DISTINCT cmin::text), min(v) FROM t") == [f"{statements} B"]


def test_a_null_in_keycols_finds_its_row(pair):
    table = "CREATE TABLE t (k text, v int)"
    flow = Flow(pair, table, table, "HANDLECOLLISIONS\nMAP public.t, TARGET public.t, KEYCOLS (k);")
    flow.apply("INSERT INTO t SELECT nullif(n, 1), 0 FROM generate_series(1, 9) n")
    flow.apply("UPDATE t SET v = 1")
    pair.assert_equal()
    flow.apply("DELETE FROM t")
    pair.assert_equal()


def test_a_key_that_two_rows_have_does_not_hide_one_that_none_has(pair):
    flow = Flow(pair, T, "CREATE TABLE t (id int, v text)")
    flow.apply("INSERT INTO t SELECT generate_series(1, 9)")
    pair.target.run("UPDATE t SET id = 2 WHERE id = 1")
    assert "update of public.t (id)=(1)" in flow.apply("UPDATE t SET v = 'a'", expect=1)


def test_a_missing_keyless_row_is_not_hidden_by_its_return(pair):
    table = "CREATE TABLE t (n int)"
    flow = Flow(pair, table + "; INSERT INTO t VALUES (1)", table)
    assert "delete of public.t" in flow.apply("DELETE FROM t", "INSERT INTO t VALUES (1)", expect=1)


def test_collisions_never_guess_a_value_or_a_key(pair):
    big = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) n)"
    stamped = "CREATE TABLE stamped (id int, at text, PRIMARY KEY (id, at))"
    roomy = T.replace(
        "text", {"oracle": "CLOB", "mysql": "longtext"}.get(pair.target.engine, "text")
    )
    flow = Flow(pair, T, [roomy, stamped], f"HANDLECOLLISIONS\n{MAP_ALL}")
    output = flow.apply(f"INSERT INTO t VALUES (1, {big})", "UPDATE t SET id = 2", expect=1)
    assert "column v that the source did not log" in output
    flow.write_replicat(
        "HANDLECOLLISIONS\nMAP public.t, TARGET public.stamped, COLMAP (id = id, at = @DATENOW());"
    )
    assert "say by KEYCOLS" in flow.run("r", expect=2)


@pytest.mark.parametrize("batches", ["BATCHSQL", "NOBATCHSQL"])
def test_what_is_discarded_does_not_depend_on_batches(pair, batches):
    flow = Flow(
        pair,
        T + "; INSERT INTO t VALUES (1, '1'); ALTER TABLE t REPLICA IDENTITY FULL",
        [
            T.replace("text", "text UNIQUE"),
            "INSERT INTO t VALUES (1, '1')",
            "CREATE TABLE log (v int)",
        ],
        f"""{batches}\nREPERROR (DEFAULT, DISCARD)\n{MAP_ALL}\nGETUPDATEBEFORES\nIGNOREINSERTS
            IGNOREDELETES\nMAP public.t, TARGET public.log, INSERTALLRECORDS,
                COLMAP (v = @NUMSTR(v));""",
    )
    flow.apply("INSERT INTO t VALUES (2, '1')", "DELETE FROM t WHERE id = 1")
    flow.apply("UPDATE t SET v = 'no number'")
    assert flow.rows("t") == flow.rows("log") == []


def test_a_truncate_does_not_empty_a_table_that_others_feed(pair):
    flow = Flow(
        pair,
        "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)",
        "CREATE TABLE u (id int PRIMARY KEY)",
        "GETTRUNCATES\nMAP public.*, TARGET public.u;",
        "GETTRUNCATES\nTABLE public.*;",
    )
    assert "public.b feeds too" in flow.apply("INSERT INTO b VALUES (1)", "TRUNCATE a", expect=1)
    assert flow.rows("u") == ["1"]
