"""The deployment's directory is deleted, and everything is started again."""

import itertools
import os
import random
import shutil
from contextlib import closing, suppress

import pytest

from harness.comparison import differences
from harness.postgres import free_port
from harness.waiting import wait_until
from retention.fleet import TABLES, WORK, Fleet, is_released, log_end, reloaded, take_offer
from support import KILLED, writing

APPLY = ("--release-log", "apply")


@pytest.mark.parametrize(
    "engines", ["postgres15-postgres15", "postgres15-sqlite", "postgres18-postgres18"]
)
def test_the_same_sync_goes_on_without_a_reload(pair):
    pair.source.run(TABLES)
    pair.sync_and_compare(*APPLY)
    pair.source.run(WORK, WORK)
    pair.run_groups_once()  # applied, and not released
    pair.source.run(WORK)
    pair.run("run", "extract", "--once")  # in the trail alone
    shutil.rmtree(pair.directory)
    pair.source.run(WORK)
    output = pair.sync_and_compare(*APPLY)
    assert "is rebuilt" in output and reloaded(output) == []
    assert pair.status("extract")["counts"]["transactions"] == 2


def test_it_waits_for_each_consumer_and_resumes_at_their_minimum(pg, lite):
    pg.source.run(TABLES)
    fleet = Fleet(pg, slow=lite.target)
    fleet.settle()
    pg.source.run(WORK)
    fleet.once("e", "r", "slow")
    least = pg.status("slow")["source_position"]
    fleet.lose()
    pg.source.run(WORK)

    extract = pg.start("run", "e")
    extract.until_it_says("waits to hear from: r, slow")
    pg.start("run", "r")
    extract.until_it_says("waits to hear from: slow")
    extract.until(lambda: "from: slow" in fleet.admin("INFO EXTRACT e"), "INFO says so")
    assert pg.status("e")["state"] == "waiting" and "from: slow" in pg.run("status")
    pg.start("run", "slow")
    fleet.until_equal(extract)
    assert f"goes on after position {least}," in extract.output


def test_each_trail_resumes_where_its_own_consumers_are(pg, lite):
    pg.source.run(TABLES)
    fleet = Fleet(pg)
    fleet.trail = "EXTTRAIL bb\nTABLE public.k;\nEXTTRAIL aa"
    fleet.write()
    fleet.write_replicat("b", lite.target_url, "bb")
    fleet.once("e", "r", "b", "e")
    pg.source.run(WORK)
    fleet.once("e", "b")
    fleet.lose()
    fleet.write_replicat("b", lite.target_url, "bb")
    pg.source.run(WORK)
    assert reloaded(fleet.once("b") + fleet.rebuild() + fleet.once("b")) == []
    assert differences(pg.source, lite.target, ["k"]) == []


def test_a_consumer_is_given_up(pg, lite):
    pg.source.run(TABLES)
    fleet = Fleet(pg, gone=lite.target)
    fleet.settle()
    fleet.lose()
    extract = pg.start("run", "e")
    pg.start("run", "r")
    extract.until_it_says("waits to hear from: gone")
    assert "DELETE CONSUMER name, EXTRACT group" in extract.output
    assert "still registered" in fleet.admin("DELETE CONSUMER gone, EXTRACT e", expect=1)
    (pg.directory / "dirprm" / "gone.prm").unlink()
    assert "it lists: gone, r" in fleet.admin("DELETE CONSUMER go, EXTRACT e", expect=1)
    fleet.admin("DELETE CONSUMER gone, EXTRACT e")
    pg.source.run(WORK)
    pg.until_equal(extract)
    assert fleet.listed() == ["r"]


def test_the_same_commands_pass_over_nothing_and_repeat_nothing(pg, lite):
    pg.source.run(TABLES.partition("INSERT")[0])
    fleet = Fleet(pg, load="CREATED", r2=lite.target)
    commands = (
        "REGISTER EXTRACT e DATABASE",
        "ADD EXTRACT e, TRANLOG, BEGIN NOW",
        "ADD EXTTRAIL aa, EXTRACT e",
        "ADD REPLICAT r, EXTTRAIL aa, BEGIN NOW",
        "ADD REPLICAT r2, EXTTRAIL aa, EXTSEQNO 0",
    )
    fleet.admin(*commands)
    fleet.settle()
    pg.source.run(WORK)
    fleet.once("e", "r2")
    fleet.lose()
    pg.source.run(WORK)
    fleet.admin(*commands)
    waiting = pg.start("run", "r2")
    waiting.until_it_says("does not reach yet")
    pg.start("run", "r")
    extract = pg.start("run", "e")
    fleet.until_equal(extract)
    assert reloaded(extract.output) == []


def schema_changes(step):
    """Each kind, on tables of their own, between rows."""
    return [
        f"CREATE TABLE new{step} (id int PRIMARY KEY); INSERT INTO new{step} VALUES (1)",
        f"ALTER TABLE t ADD c{step} int DEFAULT {step}",
        WORK,
        f"ALTER TABLE named{step} RENAME TO renamed{step}",
        f"CREATE TABLE named{step} (id int PRIMARY KEY, w text)",
        f"INSERT INTO named{step} VALUES (7, 'w'); INSERT INTO renamed{step} VALUES (7, 7)",
        f"ALTER TABLE rewritten{step} ALTER v TYPE bigint USING v + 1",
        f"INSERT INTO rewritten{step} VALUES (7, 7)",
        f"DROP TABLE dropped{step}",
        f"ALTER TABLE parted{step} DETACH PARTITION part{step}",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("watched", [True, False])
def test_tables_change_before_during_and_after_the_loss(pg, lite, watched):
    steps = range(4)
    if not watched:
        role = f"plain_{pg.source.name}"
        pg.source.run(
            f"CREATE ROLE {role} LOGIN REPLICATION",
            f"ALTER DATABASE {pg.source.name} OWNER TO {role}",
        )
        pg.source = pg.source.as_user(role)
        pg.source_url = pg.source.url
    pg.source.run(TABLES)
    for step in steps:
        pg.source.run(
            *(
                f"CREATE TABLE {name}{step} (id int PRIMARY KEY, v int);"
                f"INSERT INTO {name}{step} VALUES (1, 1)"
                for name in ("named", "rewritten", "dropped")
            ),
            f"CREATE TABLE parted{step} (id int PRIMARY KEY) PARTITION BY LIST (id);"
            f"CREATE TABLE part{step} PARTITION OF parted{step} DEFAULT;"
            f"INSERT INTO parted{step} VALUES (1)",
        )
    fleet = Fleet(pg, slow=lite.target)
    fleet.settle()
    pg.source.run(*schema_changes(0))
    fleet.once("e", "r")  # one consumer has these
    pg.source.run(*schema_changes(1))
    fleet.once("e")  # and none these
    fleet.lose()
    pg.source.run(*schema_changes(2))
    output = fleet.rebuild()
    assert {"rewritten0", "rewritten1", "rewritten2", "parted2"} <= set(reloaded(output))
    assert {"k", "rewritten3"}.isdisjoint(reloaded(output))
    assert not watched or {"t", "new0", "named0", "renamed1", "parted3"}.isdisjoint(
        reloaded(output)
    )
    pg.source.run(*schema_changes(3))
    fleet.settle()
    assert pg.target.run("SELECT relname FROM pg_class WHERE relname ~ '^dropped'") == []
    assert lite.target.run("SELECT name FROM sqlite_schema WHERE name LIKE 'dropped%'") == []


def test_a_load_and_a_reload_that_are_under_way(pair):
    pair.source.run(TABLES, "INSERT INTO t SELECT n, n FROM generate_series(100, 3000) n")
    pair.source.run("ANALYZE")
    fleet = Fleet(pair, "RELEASELOG ON APPLY\nLOADOPTIONS CHUNKKILOBYTES 16")
    for is_reload in False, True:
        fleet.once("e", expect=KILLED, TAILRACE_CRASH_AT="load-chunk-synced:3")
        fleet.once("r")
        rows = pair.target.value("SELECT count(*) FROM t")
        assert rows == 2951 if is_reload else 0 < rows < 2951
        fleet.lose()
        pair.source.run(WORK)
        assert "t" in reloaded(fleet.rebuild())
        pair.run("resync", "t")


def test_a_load_among_other_rows_does_not_become_a_reload(lite):
    lite.source.run(TABLES, "INSERT INTO t SELECT n, n FROM generate_series(100, 3000) n")
    lite.source.run("DROP TABLE k", "ANALYZE")
    lite.target.run("CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (-1, 0)")
    fleet = Fleet(lite, "RELEASELOG ON APPLY\nLOADOPTIONS CHUNKKILOBYTES 16")
    fleet.once("e", expect=KILLED, TAILRACE_CRASH_AT="load-chunk-synced:2")
    fleet.once("r")
    fleet.lose()
    fleet.once("r", "e")
    assert "must start over" in fleet.once("r", expect=1)
    assert lite.target.value("SELECT min(id) FROM t") == -1


def test_a_stop_leaves_no_table_that_the_source_has_no_note_of(pg):
    pg.source.run(TABLES, "CREATE SCHEMA away; CREATE TABLE away.late (id int PRIMARY KEY)")
    fleet = Fleet(pg)
    fleet.once("e", "r", "e")
    extract = pg.start("run", "e")
    extract.until(lambda: pg.status("e")["state"] == "running", "it runs")
    waiting = (
        f"SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = '{fleet.notes}'::regclass"
    )
    with closing(pg.source.connect(autocommit=False)) as blocker:
        blocker.cursor().execute(f"LOCK TABLE {fleet.notes} IN SHARE MODE")
        pg.source.run("ALTER TABLE away.late SET SCHEMA public")
        extract.until(lambda: pg.source.value(waiting), "it waits to note the table")
        extract.stop()
    fleet.once("e", expect=KILLED, TAILRACE_CRASH_AT="table-doubted")
    fleet.settle()


def test_a_reload_that_only_one_consumer_has_applied(pg, lite):
    pg.source.run(TABLES)
    fleet = Fleet(pg, slow=lite.target)
    fleet.settle()
    pg.source.run(WORK)
    pg.run("resync", "k")
    fleet.once("e", expect=KILLED, TAILRACE_CRASH_AT="load-catching-up")
    fleet.once("r")  # it is past the change to k, which it has not got
    fleet.lose()
    assert reloaded(fleet.rebuild()) == ["k"]


@pytest.mark.parametrize(
    ("group", "point"),
    [
        ("e", "rebuild-begun"),
        ("e", "rebuilt"),
        ("e", "table-doubted"),
        ("e", "before-anchor"),
        ("e", "after-anchor"),
        ("r", "trail-rejoined"),
    ],
)
@pytest.mark.parametrize("loses_again", [False, True])
def test_a_crash_during_the_rebuild(lite, group, point, loses_again):
    lite.source.run(TABLES)
    fleet = Fleet(lite)
    fleet.settle()
    lite.source.run(WORK)
    fleet.once("e", "r")
    fleet.lose()
    lite.source.run(WORK, "ALTER TABLE t ALTER v TYPE bigint USING v * 2", WORK)
    fleet.once("r")
    if group == "r" or "anchor" in point:
        fleet.once("e")
    if "anchor" in point:
        fleet.once("r")
    fleet.once(group, expect=KILLED, TAILRACE_CRASH_AT=point)
    if loses_again:
        fleet.lose()
    lite.source.run(WORK)
    assert "k" not in reloaded(fleet.rebuild())


@pytest.mark.parametrize("point", ["tables-captured", "source-established", "after-anchor"])
def test_a_loss_during_the_first_start(lite, point):
    lite.source.run(TABLES)
    lite.sync_once(*APPLY, expect=1, TAILRACE_CRASH_AT=point)
    shutil.rmtree(lite.directory)
    lite.source.run(WORK)
    lite.sync_and_compare(*APPLY)


def test_one_directory_at_a_time(lite, tmp_path):
    lite.source.run(TABLES)
    options = (*APPLY, "--name", f"one_{lite.source.name}")
    lite.sync_and_compare(*options)
    other = lite.second_deployment()
    other.target_url = f"sqlite:{tmp_path}/other.db"
    assert "this directory does not hold" in other.sync_once(*options, expect=1)
    other.target_url = lite.target_url
    other.sync_and_compare(*options)
    assert "rebuilt in another directory" in lite.run("run", "extract", expect=1)


def test_autoload_none_stops_rather_than_guess(lite):
    lite.source.run(TABLES.partition("INSERT")[0])
    fleet = Fleet(lite, load="NONE")
    fleet.settle()
    lite.run("resync", "k")
    fleet.once("e")
    fleet.lose()
    assert "which AUTOLOAD NONE forbids" in fleet.once("e", expect=1)


class Far:
    """A second deployment, with a receiver and a replicat."""

    def __init__(self, fleet, target):
        self.fleet = fleet
        self.port = free_port()
        self.deployment = fleet.pair.second_deployment("far")
        self.target = target

    def start(self):
        self.fleet.write_file("mgr", f"PORT {self.port}\nGRANT * TO ANYONE\n", self.deployment)
        self.fleet.write_replicat("rep", self.target.url, "bb", self.deployment)
        self.manager = self.deployment.start("manager")
        self.manager.until_it_says("is running as process")
        self.replicat = self.deployment.start("run", "rep")

    def start_path(self):
        self.fleet.admin(
            "ADD DISTPATH p SOURCE trail://localhost:7809/services/v2/sources?trail=aa"
            f" TARGET ws://127.0.0.1:{self.port}/services/v2/targets?trail=bb"
        )
        return self.fleet.pair.start("run", "p")


def incarnation(deployment, trail):
    with suppress(FileNotFoundError):
        return (deployment.directory / "dirdat" / f"{trail}.mark").read_bytes()[17:25]
    return None


@pytest.mark.slow
def test_a_consumer_behind_a_path(pg, lite):
    pg.source.run(TABLES)
    fleet = Fleet(pg)
    far = Far(fleet, lite.target)
    far.start()
    near = [far.start_path(), pg.start("run", "r"), extract := pg.start("run", "e")]
    fleet.until_equal(extract, far.target)
    extract.until(lambda: fleet.listed() == ["p", "p/rep", "r"], "the source lists all")

    # It is down, with more in its trail than it has applied.
    far.replicat.stop()
    pg.source.run(WORK, WORK)
    position = log_end(pg.source)
    pg.until_equal(extract)
    for process in near:
        process.stop()
    assert not is_released(pg.source, position)
    fleet.lose()
    pg.source.run(WORK)
    pg.start("run", "r")
    extract = pg.start("run", "e")
    extract.until_it_says("waits to hear from: p, p/rep\n")
    far.start_path()
    pg.until_equal(extract)
    far.replicat = far.deployment.start("run", "rep")
    fleet.until_equal(far.replicat, far.target)
    extract.until(lambda: is_released(pg.source, position), "the log is released")

    # The receiving directory is lost too.
    far.replicat.kill()
    far.manager.kill()
    shutil.rmtree(far.deployment.directory)
    pg.source.run(WORK)
    far.start()
    fleet.until_equal(far.replicat, far.target)

    # A resync reaches it, though it has not applied its trail.
    far.replicat.stop()
    pg.source.run(WORK)
    pg.until_equal(extract)
    lite.target.run("DELETE FROM k")
    pg.run("resync", "--all")
    extract.until(lambda: extract.output.count("capturing") == 2, "it has started over")
    wait_until(
        lambda: incarnation(pg, "aa") == incarnation(far.deployment, "bb"),
        "the new trail has arrived",
    )
    fleet.until_equal(far.deployment.start("run", "rep"), far.target)


@pytest.mark.slow
def test_losses_at_random_under_load(pg, lite):
    rng = random.Random(int(os.environ.get("TAILRACE_TEST_SEED", "1")))
    pg.source.run(TABLES, "CREATE TABLE w (id serial PRIMARY KEY, v int)")
    fleet = Fleet(pg, "RELEASELOG ON APPLY\nBULKREAD KILOBYTES 64", r2=lite.target)
    numbers = itertools.count()
    choices = random.Random(rng.random())

    def next_transaction():
        number = next(numbers)
        rare = [
            f"ALTER TABLE t ADD c{number} int DEFAULT {number}",
            f"CREATE TABLE n{number} AS SELECT v FROM t WHERE id < 3",
            "ALTER TABLE w ALTER v TYPE int USING v + 1",
            "TRUNCATE w",
        ]
        if choices.random() < 0.005:
            return choices.choice(rare)
        return f"{WORK}; INSERT INTO w (v) VALUES ({number})"

    with writing(pg.source, next_transaction) as commits:
        for _ in range(int(os.environ.get("TAILRACE_TEST_ROUNDS", "8"))):
            running = {group: pg.start("run", group) for group in ("e", "r", "r2")}
            if rng.random() < 0.8:
                running["e"].until_it_says("capturing")
            for victim in rng.sample(sorted(running), 3):
                goal = commits() + rng.randrange(250)
                wait_until(lambda goal=goal: commits() >= goal, "more is committed")
                assert running[victim].running, running[victim].output
                running[victim].kill()
            fleet.lose()
    running = {group: pg.start("run", group) for group in ("e", "r", "r2")}
    fleet.until_equal(running["e"])
    assert all(process.running for process in running.values())


def test_the_directory_goes_while_sync_runs(pair):
    pair.source.run(TABLES)
    with writing(pair.source, lambda: WORK):
        sync = pair.start_sync(*APPLY)
        sync.until(lambda: sync.output.count("TR-00804") == 2, "the load is applied")
        wait_until(
            lambda: (
                shutil.rmtree(pair.directory, ignore_errors=True) or not pair.directory.exists()
            ),
            "it is gone",
        )
        sync.finish(1)
        sync = pair.start_sync(*APPLY)
        sync.until_it_says("capturing")
    pair.until_equal(sync)


def test_on_capture_it_is_a_gap_and_the_offer_keeps_the_tables(pair):
    pair.replicates(TABLES, WORK)
    pair.target.run("CREATE VIEW dependant AS SELECT id FROM t", "CREATE INDEX own ON t (v)")
    pair.source.run(WORK, "DELETE FROM t WHERE id > 40")
    pair.run("run", "extract", "--once")
    shutil.rmtree(pair.directory)
    output = pair.sync_once(expect=1)
    assert "gap in the log" in output and differences(pair.source, pair.target)
    take_offer(pair, output)
    pair.sync_once(expect=1, TAILRACE_CRASH_AT="starting-over")
    pair.sync_once(expect=1, TAILRACE_CRASH_AT="source-established")
    pair.sync_and_compare()
    assert pair.target.value("SELECT count(*) FROM dependant") == 40
    pair.target.run("DROP INDEX own")
    pair.source.run(WORK)
    assert "snapshot" not in pair.sync_and_compare()


def test_on_capture_with_parameter_files_and_after_a_dropped_slot(lite):
    lite.source.run(TABLES)
    fleet = Fleet(lite, "")
    fleet.settle()
    fleet.more = "AUTOLOAD NONE"
    for lose in (
        fleet.lose,
        lambda: lite.source.run(f"SELECT pg_drop_replication_slot('{lite.slot}')"),
    ):
        lose()
        lite.source.run(WORK)
        output = fleet.once("e", expect=1)
        assert "gap in the log" in output
        take_offer(lite, output)
        fleet.settle()


@pytest.mark.slow
def test_a_rebuild_succeeds_after_many_attempts(lite):
    lite.source.run(TABLES)
    fleet = Fleet(lite)
    fleet.settle()
    fleet.lose()
    lite.source.run(WORK)
    for _ in range(70):
        fleet.once("e", expect=KILLED, TAILRACE_CRASH_AT="rebuild-begun")
    assert reloaded(fleet.rebuild()) == []
    fleet.assert_equal()
