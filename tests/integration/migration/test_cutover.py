"""`cutover` between two PostgreSQL servers. An application runs on the target afterwards."""

import re
import signal
import subprocess
from contextlib import closing

import psycopg2
import pytest

from harness.tailrace import Deployment
from support import KILLED, writing

SHOP = """
CREATE EXTENSION btree_gist;
CREATE TYPE state AS ENUM ('new', 'paid');
CREATE SEQUENCE tickets START 100 INCREMENT 10;
CREATE SEQUENCE countdown INCREMENT -1;
CREATE TABLE customers (
    id serial PRIMARY KEY, email text NOT NULL CHECK (email LIKE '%@%' AND trim(email) <> ''),
    token uuid DEFAULT gen_random_uuid(), tags text[] DEFAULT '{}', gone boolean DEFAULT false,
    since timestamp DEFAULT (now() AT TIME ZONE 'utc'), kind varchar(9) CHECK (kind IN ('a', 'b')));
CREATE UNIQUE INDEX one_email ON customers (lower(email) DESC) INCLUDE (kind) WHERE NOT gone;
CREATE INDEX by_pattern ON customers (email text_pattern_ops, kind COLLATE "C");
CREATE TABLE orders (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, ticket int DEFAULT nextval('tickets'),
    customer int NOT NULL REFERENCES customers ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    state state NOT NULL DEFAULT 'new' CHECK (state IN ('new', 'paid')),
    at timestamptz DEFAULT now(),
    total numeric(10, 2) DEFAULT -1.5 CHECK (total BETWEEN -2 AND 1000), slot int4range,
    EXCLUDE USING gist (customer WITH =, slot WITH &&));
CREATE TABLE "audit ""log" ("it's" bigserial PRIMARY KEY, what text,
    ticket int DEFAULT nextval('tickets'));
INSERT INTO customers (email) SELECT g || '@x' FROM generate_series(1, 100) g;
ALTER TABLE customers ADD CONSTRAINT later CHECK (id <> 1) NOT VALID"""

BY_HAND = """
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN INSERT INTO public."audit ""log" (what) VALUES (TG_OP); RETURN NULL; END $$;
CREATE TRIGGER noted AFTER INSERT OR DELETE ON orders FOR EACH ROW EXECUTE FUNCTION note();
CREATE VIEW paid AS SELECT id FROM orders WHERE state = 'paid';
GRANT SELECT ON orders TO pg_monitor"""

ORDER = """WITH c AS (INSERT INTO customers (email) VALUES (gen_random_uuid() || '@x') RETURNING id)
           INSERT INTO orders (customer) SELECT id FROM c RETURNING customer, id, ticket"""

TABLE = """CREATE TABLE t (id serial PRIMARY KEY, n int DEFAULT 1 CHECK (n > 0));
           INSERT INTO t (n) SELECT 1 FROM generate_series(1, 1000)"""


def schema_of(database):
    options = ["--schema-only", "--no-publications", "--exclude-schema=tailrace*"]
    dump = database.server.program("pg_dump", *options, database.url)
    return [line for line in dump.splitlines() if line and not line.startswith(("--", "\\"))]


def restore_schema(pair):
    lines = schema_of(pair.source)
    pair.target.run("\n".join(lines))


def left(report):
    return [(item["kind"], item["name"]) for item in report["left"]]


def prepared(pair, setup=TABLE):
    pair.source.run(setup)
    sync = pair.start_sync("--prepare-source")
    pair.until_equal(sync)
    assert not pair.cutover("--prepare")["finished"]
    return sync


@pytest.mark.slow
@pytest.mark.parametrize("is_dumped", [False, True], ids=["our tables", "pg_dump's"])
def test_pgbench_runs_on_the_target(pg, is_dumped):
    server = pg.source.server
    server.program("pgbench", "--initialize", "--foreign-keys", pg.source_url)
    if is_dumped:
        restore_schema(pg)
    sync = pg.start_sync("--prepare-source")
    sync.until_it_says("TR-00610")
    command = [
        server.programs / "pgbench",
        "--no-vacuum",
        "--rate=200",
        "--time=600",
        pg.source_url,
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as pgbench:
        try:
            assert pg.cutover("--prepare")["rows"] > 100000
        finally:
            pgbench.terminate()
    sessions = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'"
    sync.until(
        lambda: pg.source.value(f"{sessions} AND datname = current_database()") == 0, "it ends"
    )
    report = pg.cutover()
    assert report["finished"] and report["left"] == [] and 0 < report["rows"] < 20000
    sync.stop()
    pg.assert_equal()
    pg.run("drop")

    server.program("pgbench", "--no-vacuum", "--transactions=200", pg.target_url)
    balance = (
        "SELECT sum(abalance) - (SELECT sum(delta) FROM pgbench_history) FROM pgbench_accounts"
    )
    assert pg.target.value(balance) == 0
    keys = "SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND convalidated"
    assert pg.target.value(keys) == 5
    assert (
        pg.target.value("SELECT count(*) FROM pg_stats WHERE tablename = 'pgbench_accounts'") == 4
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engines", "is_dumped"),
    [
        ("postgres15-postgres15", False),
        ("postgres15-postgres15", True),
        ("postgres18-postgres18", False),
    ],
)
def test_an_application_runs_on_the_target(make_pair, engines, is_dumped):
    pair = make_pair(engines)
    pair.source.run(SHOP, BY_HAND, "SELECT nextval('countdown')")
    if is_dumped:
        restore_schema(pair)
        pair.target.run("ALTER TABLE customers DROP CONSTRAINT later")  # which a row breaks
    else:
        pair.target.run("CREATE EXTENSION btree_gist")
    sync = pair.start_sync("--prepare-source")
    pair.until_equal(sync)
    with writing(pair.source, lambda: ORDER) as commits:
        sync.until(commits, "the source is being written")
        report = pair.cutover("--prepare")
    for_a_person = [
        ("function", "public.note"),
        ("grant", "public.orders"),
        ("trigger", "public.orders"),
        ("view", "public.paid"),
    ]
    assert left(report) == ([] if is_dumped else for_a_person)
    if not is_dumped:
        pair.target.run(BY_HAND)
    pair.source.run(ORDER, "DELETE FROM customers WHERE id = 101")
    assert left(pair.cutover()) == []
    sync.stop()
    pair.assert_equal()
    pair.run("drop")

    # The server prints a list of varchars in one way, and after reading that again in another.
    ours, theirs = (
        [
            re.sub(r"::text(\[\])?|[()]", "", line) if "kind_check" in line else line
            for line in lines
        ]
        for lines in map(schema_of, (pair.target.database, pair.source))
    )
    assert ours == theirs
    for statement in (
        ORDER,
        "SELECT nextval('countdown')",
        "DELETE FROM customers WHERE id = 102",
        'SELECT * FROM "audit ""log" ORDER BY 1 DESC LIMIT 2',
    ):
        assert pair.target.run(statement) == pair.source.run(statement)


@pytest.mark.slow
def test_alone_it_prepares_first_and_can_be_run_again(pg):
    """The groups are stopped, and have a backlog."""
    pg.replicates(TABLE)
    pg.source.run("INSERT INTO t DEFAULT VALUES")
    output = pg.run("cutover")
    assert "comparing all rows" in output and "Nothing is left for a person" in output
    assert pg.status("replicat")["state"] == "stopped"
    assert pg.target.run("INSERT INTO t DEFAULT VALUES RETURNING *") == [(1002, 1)]

    output = pg.run("cutover")
    assert "comparing all rows" not in output and "ran in the target" not in output
    assert pg.target.value("INSERT INTO t DEFAULT VALUES RETURNING id") == 1003
    assert "already written to the target" in pg.run("cutover", "--prepare", expect=3)
    assert pg.target.value("SELECT count(*) FROM t") == 1003


@pytest.mark.slow
def test_it_can_be_killed_at_each_step(pg):
    pg.source.run(TABLE)
    sync = pg.start_sync()
    pg.until_equal(sync)
    for point in ("cutover-fitted:2", "cutover-compared", "cutover-counters-set"):
        pg.run("cutover", expect=KILLED, TAILRACE_CRASH_AT=point)
        pg.source.run("INSERT INTO t DEFAULT VALUES")
        pg.until_equal(sync)
    assert pg.cutover()["left"] == []
    assert pg.target.run("INSERT INTO t DEFAULT VALUES RETURNING *") == [(1004, 1)]
    assert pg.target.value("SELECT count(*) FROM pg_constraint WHERE conname LIKE 't_n%'") == 1
    sync.stop()


@pytest.mark.slow
def test_it_fails_while_the_source_is_written(pg):
    sync = prepared(pg)
    with writing(pg.source, lambda: "UPDATE t SET n = n + 1 WHERE id = 1"):
        assert "TR-02252" in pg.run("cutover", expect=1)
    with writing(pg.source, lambda: "SELECT nextval('t_id_seq')"):
        assert "the counter t_id_seq has moved" in pg.run("cutover", expect=1)
    with closing(pg.source.connect(autocommit=False)) as connection:
        connection.cursor().execute("DELETE FROM t WHERE id = 2")
        assert "changes that are not committed" in pg.run("cutover", expect=1)
        connection.commit()
    assert pg.cutover()["finished"]
    pg.assert_equal()
    sync.stop()


@pytest.mark.slow
def test_a_last_moment_write_takes_back_what_would_stop_the_replicat(pg):
    """Its login cannot turn foreign keys off."""
    user = f"plain_{pg.target.database.name}"
    pg.target.run(
        f"CREATE ROLE {user} LOGIN; ALTER DATABASE {pg.target.database.name} OWNER TO {user}"
    )
    pg.target_url = pg.target.database.as_user(user).url
    sync = prepared(pg, f"{TABLE}; CREATE TABLE child (id int PRIMARY KEY REFERENCES t)")
    keys = "SELECT count(*) FROM pg_constraint WHERE contype = 'f'"
    assert pg.target.value(keys) == 0
    cutover = pg.start("cutover", TAILRACE_PAUSE_AT="cutover-counters-set")
    cutover.until_paused()
    assert pg.target.value(keys) == 1
    pg.source.run("INSERT INTO child VALUES (1)")
    cutover.send(signal.SIGCONT)
    assert "TR-02252" in cutover.finish(1)
    assert pg.target.value(keys) == 0
    sync.kill()

    details = {item["kind"]: item["detail"] for item in pg.cutover()["left"]}
    pg.assert_equal()
    with pytest.raises(psycopg2.errors.ForeignKeyViolation):
        pg.target.run("DELETE FROM t WHERE id = 1")
    pg.target.run(details["foreign key"].partition(": ")[2])
    assert pg.target.value(f"{keys} AND convalidated") == 1


@pytest.mark.slow
def test_the_last_step_compares_what_has_changed_and_no_more(pg):
    sync = prepared(pg, f"{TABLE}; CREATE TABLE bag AS SELECT 1 a; CREATE TABLE still AS TABLE bag")
    pg.source.run(
        "UPDATE t SET n = 2 WHERE id < 3; UPDATE t SET id = 2000 WHERE id = 3",
        "INSERT INTO bag VALUES (2); CREATE TABLE late (id serial PRIMARY KEY)",
        "INSERT INTO late DEFAULT VALUES",
    )
    pg.until_equal(sync)
    pg.target.run("UPDATE t SET n = 9 WHERE id = 1; INSERT INTO t VALUES (3); DELETE FROM bag")
    report = pg.cutover(expect=3)
    rows = {table["table"]: table["rows"] for table in report["tables"]}
    assert rows == {"public.t": 3, "public.bag": 2, "public.still": 0, "public.late": 1}
    assert (report["different"], report["extra"], report["missing"]) == (1, 1, 2)
    assert not report["finished"]
    pg.verify("--repair")
    assert pg.cutover()["finished"]
    assert pg.target.value("INSERT INTO late DEFAULT VALUES RETURNING id") == 2
    sync.stop()


@pytest.mark.slow
def test_rules_that_change_after_preparing_are_added_or_named(pg):
    sync = prepared(pg)
    pg.source.run(
        "ALTER TABLE t ALTER n SET DEFAULT 2, DROP CONSTRAINT t_n_check, ADD m int DEFAULT 3"
    )
    assert left(pg.cutover()) == [("default", "public.t.n"), ("check", "public.t.t_n_check")]
    assert pg.target.value("INSERT INTO t DEFAULT VALUES RETURNING m") == 3
    sync.stop()


@pytest.mark.slow
def test_what_cannot_be_carried_is_listed_and_never_run(pg):
    trap = "CREATE FUNCTION trap(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT {}'"
    pg.target.run(trap.format("$1 / 0"))
    pg.replicates(
        f"""{trap.format("$1")}; CREATE UNLOGGED TABLE scratch (a int); SELECT lo_create(0);
            CREATE TABLE t (id int PRIMARY KEY, a int DEFAULT trap(1) CHECK (trap(a) > 0),
                b text DEFAULT 'x''); DROP TABLE t; --', c int) PARTITION BY HASH (id);
            CREATE TABLE part PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0);
            CREATE INDEX trapped ON t (trap(a)); CREATE POLICY own ON t USING (true);
            CREATE EXTENSION pg_trgm; CREATE INDEX alike ON t USING gin (b gin_trgm_ops);
            INSERT INTO t VALUES (1)"""
    )
    output = pg.run("cutover")
    listed = output.partition("Left for a person:\n")[2].partition("\n2")[0].splitlines()
    assert listed == [
        "  default public.t.a: it does not translate: public.trap(1)",
        "  index public.t.trapped: it does not translate: public.trap(a)",
        "  index public.t.alike: the target lacks the operator class gin_trgm_ops",
        "  check public.t.t_a_check: it does not translate: (public.trap(a) > 0)",
        "  extension pg_trgm",
        "  large objects",
        "  partitioning public.t",
        "  policy public.t: own",
        "  unlogged table public.scratch",
    ]
    assert pg.target.value("INSERT INTO t VALUES (2) RETURNING b") == "x'); DROP TABLE t; --"


def test_it_follows_the_mappings_and_completes_a_bare_table(pg):
    pg.source.run(
        f"CREATE SCHEMA app; SET search_path = app; {TABLE}; CREATE INDEX ON t (n);"
        "CREATE TABLE other (id serial PRIMARY KEY);"
        "CREATE TABLE u (id int PRIMARY KEY REFERENCES other)"
    )
    pg.target.run("CREATE SCHEMA copy; CREATE TABLE copy.t (id int NOT NULL, n int)")
    pg.sync_once("--schema-map", "app=copy", "--tables", "app.t,app.u")
    assert left(pg.cutover()) == [("foreign key", "copy.u.u_id_fkey")]
    assert pg.target.run("INSERT INTO copy.t DEFAULT VALUES RETURNING *") == [(1001, 1)]
    relations = "SELECT relname FROM pg_class WHERE relnamespace = 'copy'::regnamespace ORDER BY 1"
    names = ["t", "t_id_seq", "t_n_idx", "t_pkey", "u", "u_pkey"]
    assert [name for (name,) in pg.target.run(relations)] == names


@pytest.mark.slow
def test_the_trail_is_kept_from_the_bookmark_on(pg):
    pg.source.run(f"{TABLE}; CREATE TABLE wide (id int PRIMARY KEY, v text)")
    pg.write_groups()
    path = pg.directory / "dirprm" / "extract.prm"
    path.write_text(path.read_text().replace("dirdat/aa", "dirdat/aa, MEGABYTES 1"))
    pg.run_groups_once()
    pg.cutover("--prepare")
    for first in (0, 3000):
        pg.source.run(
            f"INSERT INTO wide SELECT {first} + g, repeat('x', 900) FROM generate_series(1, 3000) g"
        )
        pg.run_groups_once()
    pg.run_groups_once()
    assert len(pg.trail_files()) > 4
    output = pg.run("cutover")
    assert "comparing all rows" not in output and "6000 rows compared" in output


def test_a_sequence_that_may_not_be_read_is_named_with_its_grant(pg):
    pg.source.run("CREATE SEQUENCE secret")
    pg.without_privilege().replicates(TABLE)
    assert "GRANT SELECT ON ALL SEQUENCES IN SCHEMA public" in pg.run(
        "cutover", "--prepare", expect=1
    )


def test_it_needs_a_deployment(tmp_path):
    assert "has no replicat into a database" in Deployment(tmp_path).run("cutover", expect=2)
