"""Replicats that split tables among them, each in a directory of its own."""

import itertools
import json
import os
import random
import shutil
import signal

import pytest

from harness.tailrace import Deployment
from harness.waiting import wait_until
from support import KILLED, writing

TABLE = """CREATE TABLE t (id int PRIMARY KEY, n int, big text);
           ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
           INSERT INTO t SELECT i, i, NULL FROM generate_series(1, 300) i"""
LARGE = "UPDATE t SET big = repeat(md5(id::text), 200) WHERE id <= 20"
CREATING = "GETTRUNCATES\nDDL AUTOSCHEMA INCLUDE ALL INCLUDE OPTYPE DROP"
WAITING = "waiting for the replicat"


class Site:
    """An extract, and the replicats r1, r2 and so on."""

    def __init__(self, pair, trail, setup, count=2, extract=""):
        self.pair, self.trail = pair, trail
        self.source, self.target = pair.source, pair.target
        self.hosts = {}
        self.numbers = range(1, count + 1)
        pair.source.run(setup)
        self._write(
            pair,
            "e",
            f"EXTRACT e\nSOURCEDB '{pair.source_url}'\nREPLICATION split_{pair.source.name}\n"
            f"PREPARESOURCE\nEXTTRAIL '{trail}'\nAUTOLOAD ALL\nGETTRUNCATES\n{extract}\nTABLE *.*;",
        )
        for number in self.numbers:
            self.take_range(number, f"{number}, {count}")

    @staticmethod
    def _write(deployment, group, text):
        folder = deployment.directory / "dirprm"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{group}.prm").write_text(text + "\n")

    def write(self, number, maps):
        if number not in self.hosts:
            self.hosts[number] = Deployment(self.pair.work / f"host{number}")
            self.hosts[number].processes = self.pair.processes
        self._write(
            self.hosts[number],
            f"r{number}",
            f"REPLICAT r{number}\nTARGETDB '{self.pair.target_url}'\nEXTTRAIL '{self.trail}'\n"
            f"{CREATING}\n{maps}",
        )

    def take_range(self, number, arguments):
        self.write(number, f"MAP public.*, TARGET public.*, FILTER (@RANGE({arguments}));")

    def capture(self, *transactions, **options):
        self.source.run("SELECT 1", *transactions)
        return self.pair.run("run", "e", "--once", **options)

    def start(self, number, *options, **environment):
        return self.hosts[number].start("run", f"r{number}", *options, **environment)

    def apply(self, *numbers, expect=0):
        """One after the other, each to the trail's end."""
        return "".join(self.start(each, "--once").finish(expect) for each in numbers)

    def apply_together(self):
        return "".join([each.finish() for each in [self.start(n, "--once") for n in self.numbers]])

    def resync(self, table="public.t"):
        self.pair.run("resync", table)
        self.capture()

    def ids(self, table="t"):
        return {row[0] for row in self.target.run(f"SELECT id FROM {table}")}


@pytest.fixture
def make_site(make_pair, request):
    def make(setup=TABLE, target="postgres15", trail="files", source="postgres15", **options):
        pair = make_pair(f"{source}-{target}")
        if trail == "files":
            return Site(pair, pair.directory / "dirdat/aa", setup, **options)
        topic = f"split-{pair.source.server.port}-{pair.source.name}"
        return Site(pair, request.getfixturevalue("broker").url(topic), setup, **options)

    return make


WAYS = [("postgres15", "files"), ("sqlite", "files"), ("postgres15", "kafka")]
each_way = pytest.mark.parametrize(("target", "trail"), WAYS)


@pytest.mark.slow
@each_way
def test_none_waits_for_loads_truncates_moved_keys_or_empty_columns(make_site, target, trail):
    site = make_site(TABLE, target, trail, count=3)
    site.capture()
    shares = []
    for number in (2, 3, 1):
        site.apply(number)
        shares.append(len(site.ids()) - sum(shares))
    assert min(shares) > 60
    site.pair.assert_equal()

    rounds = [
        [
            "UPDATE t SET id = id + 1000 WHERE id < 100",
            "UPDATE t SET id = 1100 - id WHERE id > 999",
        ],
        [
            "UPDATE t SET n = 0",
            "DELETE FROM t WHERE id < 9; TRUNCATE t; INSERT INTO t SELECT generate_series(5, 50)",
            "UPDATE t SET n = id",
        ],
        [
            "DELETE FROM t WHERE id < 9; ALTER TABLE t ADD c text;"
            " UPDATE t SET c = 'c' WHERE id < 20"
        ],
        ["UPDATE t SET n = 1", "ALTER TABLE t ALTER n TYPE text USING n || 'x'"],
        ["CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u SELECT generate_series(1, 30)"],
    ]
    for transactions, order in zip(rounds, itertools.permutations(site.numbers), strict=False):
        site.capture(*transactions)
        assert WAITING not in site.apply(*order)
        site.pair.assert_equal()
    assert site.target.run("SELECT count(*) FROM t") == [(42,)]
    with pytest.raises(Exception, match="(?i)unique"):
        site.target.run("INSERT INTO t (id) VALUES (20)")


def test_a_load_that_starts_over_leaves_no_row_of_the_first_attempt(make_site):
    site = make_site(
        "CREATE TABLE t (id int, n int); INSERT INTO t SELECT i, i FROM generate_series(1, 9000) i",
        extract="LOADOPTIONS CHUNKKILOBYTES 8",
    )
    for number in site.numbers:
        site.take_range(number, f"{number}, 2, id")
    site.capture(expect=KILLED, TAILRACE_CRASH_AT="load-chunk-written:4")
    site.apply(1)
    assert 0 < len(site.ids()) < 4000
    site.capture("DELETE FROM t WHERE id < 100")
    site.capture("UPDATE t SET id = -id WHERE id < 200")
    site.apply(2, 1)
    site.pair.assert_equal()


@pytest.mark.slow
@each_way
def test_they_meet_where_the_table_changes_under_their_rows(make_site, target, trail):
    site = make_site(f"{TABLE}; {LARGE}", target, trail)
    site.capture()
    site.apply(1, 2)
    changes = [
        "UPDATE t SET id = id + 1000 WHERE id <= 20; UPDATE t SET n = n + 1",
        """INSERT INTO t SELECT generate_series(401, 420); ALTER TABLE t ADD c int DEFAULT 7;
           INSERT INTO t (id, c) SELECT generate_series(421, 440), NULL""",
        """UPDATE t SET n = 2; ALTER TABLE t RENAME n TO x; ALTER TABLE t RENAME c TO n;
           UPDATE t SET n = 3 WHERE id < 50""",
        """DELETE FROM t WHERE id < 30; ALTER TABLE t RENAME TO u; DELETE FROM u WHERE id < 40;
           CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 30)""",
    ]
    site.capture("UPDATE t SET n = -n", changes[0])
    ahead = site.start(1, "--once")
    ahead.until_it_says(f"{WAITING} r2, since all that split public.t must reach")
    site.apply(2)
    ahead.finish()
    site.pair.assert_equal()

    site.capture(*changes[1:])
    site.apply_together()
    site.pair.assert_equal()
    site.capture("DELETE FROM u WHERE id < 99", "DROP TABLE u")
    assert site.apply_together().count("dropping") == 1


def test_one_that_comes_too_late_stops_and_a_reload_mends_it(make_site):
    site = make_site()
    site.capture()
    site.capture("ALTER TABLE t ADD c int DEFAULT 7", "UPDATE t SET n = 0")
    site.apply(1)
    first = site.ids()
    assert "have gone on without this one, and have altered the table" in site.apply(2, expect=1)
    assert site.ids() == first
    site.resync()
    site.apply(1, 2)
    site.pair.assert_equal()


def test_a_deleted_replicat_is_not_waited_for(make_site):
    site = make_site()
    site.capture()
    site.apply(1, 2)
    site.capture("UPDATE t SET n = 0", "ALTER TABLE t RENAME n TO m")
    ahead = site.start(1, "--once")
    ahead.until_it_says(WAITING)
    site.hosts[2].run("admin", "-c", "DELETE REPLICAT r2")
    ahead.finish()
    assert site.target.run("SELECT count(m) FROM t") == [(300,)]
    site.hosts[1].run("admin", "-c", "DELETE REPLICAT r1")
    assert site.target.run("SELECT name FROM tailrace.tailrace_table") == []


def test_a_table_is_split_anew_only_where_all_stand_together(make_site):
    site = make_site()
    site.write(1, "MAP public.*, TARGET public.*;")
    site.write(2, "MAP public.none, TARGET public.none;")
    site.capture()
    site.apply(1, 2)
    for step, count in enumerate((2, 5)):
        site.take_range(1, f"1, {count}")
        site.write(
            2,
            "ALLOWDUPTARGETMAP\n"
            + "".join(
                f"MAP public.*, TARGET public.*, FILTER (@RANGE({n}, {count}) AND id <> 0);\n"
                for n in range(2, count + 1)
            ),
        )
        site.capture(
            "TRUNCATE t; INSERT INTO t SELECT generate_series(1, 50)" if step else "SELECT"
        )
        site.capture("UPDATE t SET id = id + 1000")
        site.apply(1, 2)
        site.pair.assert_equal()

    site.capture("DELETE FROM t WHERE id % 2 = 0")
    site.apply(1)
    site.capture("UPDATE t SET n = 5")
    site.take_range(1, "2, 5")
    refusal = "the replicat r2 splits public.t in a way that does not fit"
    assert refusal in site.apply(1, expect=1)
    site.write(1, "MAP public.*, TARGET public.*;")
    assert refusal in site.apply(1, expect=1)
    site.take_range(1, "1, 5")
    site.apply(1, 2)
    site.write(1, "MAP public.*, TARGET public.*;")
    site.capture("TRUNCATE t; INSERT INTO t VALUES (1); ALTER TABLE t RENAME n TO m")
    site.apply(1)
    site.pair.assert_equal()


def test_a_unique_value_passes_between_ranges(make_site):
    site = make_site(
        f"{TABLE}; CREATE UNIQUE INDEX by_n ON t (n); CREATE UNIQUE INDEX ON t (id, n)"
    )
    site.capture()
    assert "the unique key by_n of public.t spans its ranges" in site.apply(1, 2)
    unique = "SELECT indexrelid::regclass::text FROM pg_index WHERE indrelid = 't'::regclass"
    assert sorted(site.target.run(f"{unique} AND indisunique")) == [("t_id_n_idx",), ("t_pkey",)]
    site.target.run("CREATE UNIQUE INDEX mine ON t (n)")
    site.capture("UPDATE t SET n = -n", "UPDATE t SET n = 301 + n")
    assert "make that index a plain one" in site.apply(2, expect=1)
    site.target.run("DROP INDEX mine")
    site.apply(2, 1)
    site.pair.assert_equal()


def test_a_range_by_other_columns_needs_them_logged(make_site):
    site = make_site()
    for number in site.numbers:
        site.take_range(number, f"{number}, 2, n")
    site.capture()
    site.apply(1, 2)
    site.capture("ALTER TABLE t REPLICA IDENTITY FULL", "UPDATE t SET n = n + 1")
    site.apply_together()
    site.pair.assert_equal()
    site.capture("ALTER TABLE t REPLICA IDENTITY DEFAULT", "DELETE FROM t WHERE id < 9")
    assert site.apply(1, 2, expect=1).count("did not log what column n held") >= 2
    for number in site.numbers:
        site.take_range(number, f"{number}, 2")
    site.apply(1, 2)
    site.pair.assert_equal()


def test_those_that_are_no_team_stop_where_one_would_harm_the_other(make_site):
    site = make_site()
    site.write(2, "MAP public.t, TARGET public.t, FILTER (@RANGE(2, 2) = 1);")
    site.write(
        1, "MAP public.t, TARGET public.t, FILTER (@RANGE(1, 2));\nMAP public.t, TARGET public.c;"
    )
    site.capture()
    site.apply(1, 2)
    site.capture("TRUNCATE t")
    assert "which the replicat r1 feeds too" in site.apply(2, expect=1)
    assert len(site.ids()) == 300
    site.hosts[1].run("admin", "-c", "START REPLICAT r1 SKIPTRANSACTION")
    site.hosts[1].run("admin", "-c", "STOP REPLICAT r1")
    site.capture("ALTER TABLE t ADD c int DEFAULT 7")
    assert "the two cannot wait for each other" in site.apply(1, expect=1)


def test_ranges_that_go_to_tables_of_their_own(make_site):
    site = make_site(f"{TABLE}; {LARGE}")
    for n in site.numbers:
        site.write(n, f"MAP public.t, TARGET public.t{n}, FILTER (@RANGE({n}, 2));")
    site.capture()
    site.capture("UPDATE t SET id = -id WHERE id > 20", "ALTER TABLE t ADD c int DEFAULT 7")
    site.apply(1, 2)
    both = site.target.run("TABLE t1 UNION ALL TABLE t2 ORDER BY 1")
    assert both == site.source.run("TABLE t ORDER BY 1")
    site.capture("UPDATE t SET id = id + 1000 WHERE id > 0")
    assert "needs a value of column big" in site.apply(1, expect=1)


def test_tables_that_share_a_new_schema_and_type_are_split_among_them(make_site):
    site = make_site(
        """CREATE SCHEMA s; CREATE TYPE s.mood AS ENUM ('ok');
           CREATE TABLE s.t1 (id int PRIMARY KEY, m s.mood); INSERT INTO s.t1 VALUES (1, 'ok');
           CREATE TABLE s.t2 (id int PRIMARY KEY, m s.mood); INSERT INTO s.t2 VALUES (2, 'ok')"""
    )
    for number in site.numbers:
        site.write(number, f"MAP s.t{number}, TARGET s.t{number};")
    site.capture()
    first = site.start(1, "--once", TAILRACE_PAUSE_AT="before-target-commit")
    first.until_paused()
    second = site.start(2, "--once")
    blocked = (
        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
        " AND wait_event_type = 'Lock'"
    )
    second.until(lambda: site.target.run(blocked), "it waits for the first")
    first.send(signal.SIGCONT)
    first.finish()
    second.finish()
    site.pair.assert_equal()


def test_they_go_on_in_a_rebuilt_trail_unless_one_has_missed_what_the_other_did(make_site):
    site = make_site(extract="RELEASELOG ON APPLY")
    for number in site.numbers:
        site.hosts[number] = site.pair
        site.take_range(number, f"{number}, 2")

    def lose_directory():
        for folder in ("dirdat", "dirchk"):
            shutil.rmtree(site.pair.directory / folder)
        extract = site.pair.start("run", "e")
        return extract, [site.start(number) for number in site.numbers]

    site.capture()
    site.apply(1, 2)
    site.capture("TRUNCATE t; INSERT INTO t SELECT generate_series(1, 50)")
    site.apply(1, 2)
    site.capture()
    extract, replicats = lose_directory()
    site.source.run("UPDATE t SET id = -id", "ALTER TABLE t ADD c int DEFAULT 7")
    site.pair.until_equal(replicats[0])
    for process in (extract, *replicats):
        process.stop()

    site.capture("TRUNCATE t; INSERT INTO t SELECT generate_series(1, 50)")
    site.apply(1)
    first = site.ids()
    extract, replicats = lose_directory()
    assert "the trail has been rebuilt" in replicats[1].finish(expect=1)
    assert site.ids() == first
    site.pair.run("resync", "public.t")
    site.source.run("INSERT INTO t SELECT generate_series(51, 99)")
    replicats[0].until(lambda: site.ids() > first, "it goes on")
    replicats[0].until_it_says('loaded "public"')
    site.pair.until_equal(site.start(2))


FAMILY = """CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p SELECT seq FROM seq_1_to_20;
            CREATE TABLE c (id int PRIMARY KEY, p int,
                            CONSTRAINT up FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE);
            INSERT INTO c SELECT seq, seq % 2 + 1 FROM seq_1_to_40"""
REFILLS = (
    "DELETE FROM p WHERE id = 1; INSERT INTO p VALUES (1);"
    " INSERT INTO c (id, p) SELECT seq, 1 FROM seq_50_to_70"
)


def split_maps(site, *tables):
    """Takes a table's MAP, with {range} for the filter, and who has it."""
    for n in site.numbers:
        maps = [each for each, *owners in tables if n in owners]
        site.write(n, "\n".join(maps).format(range=f"FILTER (@RANGE({n}, 2))"))


WHOLE_P, WHOLE_C = "MAP *.p, TARGET *.p;", "MAP *.c, TARGET *.c;"
SPLIT_P, SPLIT_C = "MAP *.p, TARGET *.p, {range};", "MAP *.c, TARGET *.c, {range};"


@pytest.mark.parametrize(
    "tables",
    [
        [("MAP *.*, TARGET *.*, {range};", 1, 2)],
        [(WHOLE_P, 1), (SPLIT_C, 1, 2)],
        [(SPLIT_P, 1, 2), (WHOLE_C, 1)],
    ],
    ids=["both", "child", "parent"],
)
def test_an_unlogged_cascade_stops_at_a_split_table_until_one_has_it_all(make_site, tables):
    site = make_site(FAMILY, "sqlite", source="mariadb")
    split_maps(site, *tables)
    site.capture()
    splits_child = (WHOLE_C, 1) not in tables
    assert ("TR-01413" in site.apply(1, 2)) == splits_child
    site.capture(REFILLS)
    output = site.apply(1, expect=1)
    assert "TR-01412" in output
    assert ".p (id)=(1)" in output
    assert site.ids("c") == set(range(1, 41))
    site.write(1, "MAP *.*, TARGET *.*;")
    site.apply(1)
    site.pair.assert_equal()


def test_a_split_parent_whose_children_are_elsewhere_or_ignore_its_cascades(make_site):
    site = make_site(FAMILY, "sqlite", source="mariadb", count=3)
    ignoring = "IGNORECASCADES\nMAP *.c, TARGET *.kept, {range};"
    split_maps(site, (SPLIT_P, 1, 2), (ignoring, 1, 2), (WHOLE_C, 3))
    site.capture()
    site.apply(1, 2, 3)
    site.capture(REFILLS)
    site.apply(1, 3, 2)
    site.pair.assert_equal("p", "c")
    assert site.ids("kept") == {*range(1, 41), *range(50, 71)}


def test_ranges_in_a_target_where_they_cannot_work_together(make_site):
    site = make_site(FAMILY, "mariadb", source="mariadb")
    split_maps(site, (f"MAP *.*, TARGET {site.target.database.name}.*, {{range}};", 1, 2))
    site.capture()
    site.capture("UPDATE c SET id = id + 100", "ALTER TABLE c ADD note text")
    site.apply(1, 2)
    site.pair.assert_equal()
    site.capture(REFILLS)
    assert site.apply(1, 2, expect=1).count("TR-02091") == 2
    assert site.ids("c") == set(range(101, 141))


def workload(seed):
    chance = random.Random(seed)
    numbers = itertools.count(1000)

    def transaction():
        n, some = next(numbers), f"(SELECT min(id) FROM t WHERE id > {chance.randrange(300)})"
        rows = f"""INSERT INTO t (id, n) VALUES ({n}, {n});
                   UPDATE t SET n = n + 1 WHERE id = {some};
                   UPDATE t SET id = -{n} WHERE id = {some} AND big IS NULL"""
        if n % 20:
            return rows
        event = [
            f"ALTER TABLE t ADD c{n} int DEFAULT {n}",
            f"""INSERT INTO t (id, big) VALUES (1000000 + {n}, repeat(md5('{n}'), 200));
                UPDATE t SET id = id + 1000000 WHERE id = 1000000 + {n}""",
            f"ALTER TABLE t ADD e{n} int",
            f"CREATE TABLE IF NOT EXISTS u (id int PRIMARY KEY); INSERT INTO u VALUES ({n})",
            "TRUNCATE u; INSERT INTO u SELECT generate_series(1, 9)",
        ][n // 20 % 5]
        return f"{rows}; {event}; UPDATE t SET n = n + 1 WHERE id > {n - 9}" if n < 1600 else rows

    return transaction


@pytest.mark.slow
@each_way
def test_the_target_ends_right_through_kills(make_site, target, trail):
    seed = int(os.environ.get("TAILRACE_TEST_SEED", 1))
    chance = random.Random(seed)
    site = make_site(f"{TABLE}; CREATE TABLE u (id int PRIMARY KEY)", target, trail, count=3)
    site.capture()
    site.apply_together()
    points = ["before-target-commit", "after-target-commit", "taken-for-team", "change-applied"]

    def start(number):
        if number == 0:  # the extract, whose unfinished transactions are aborted in the trail
            return site.pair.start(
                "run", "e", TAILRACE_CRASH_AT=f"change-captured:{chance.randint(300, 600)}"
            )
        return site.start(
            number, TAILRACE_CRASH_AT=f"{chance.choice(points)}:{chance.randint(1, 9)}"
        )

    running = {number: start(number) for number in (0, *site.numbers)}
    kills = []

    def restart_the_dead():
        for number, process in running.items():
            if not process.running:
                kills.append(process.finish(KILLED))
                running[number] = start(number)

    with writing(site.source, workload(seed)) as commits:
        wait_until(lambda: restart_the_dead() or (commits() > 600 and len(kills) > 15), "enough")
    for process in running.values():
        process.kill()
    site.capture()
    site.apply_together()
    site.pair.assert_equal()


def test_each_key_of_a_topic_has_its_messages_from_one_replicat(make_site, broker):
    site = make_site()
    prefix = f"split{site.source.server.port}{site.source.name}"
    site.pair.target_url = broker.url(prefix=prefix, schemas="false")
    for number in site.numbers:
        site.take_range(number, f"{number}, 2")
    site.capture()
    site.capture("UPDATE t SET n = 0", "UPDATE t SET id = id + 1000 WHERE id < 100")
    site.apply(2, 1)
    broker.settle(f"{prefix}.public.t")
    latest = {each.key: each.value for each in broker.messages(f"{prefix}.public.t")}
    rows = [json.loads(value)["after"] for value in latest.values() if value]
    assert sorted(tuple(row.values()) for row in rows) == site.source.run("TABLE t ORDER BY 1")
    site.capture("ALTER TABLE t REPLICA IDENTITY FULL", "UPDATE t SET n = id")
    for way in ("FILTER (@RANGE(1, 2, n))", "FILTER (@RANGE(1, 2, id)), KEYCOLS (n)"):
        site.write(1, f"MAP public.t, TARGET public.t, {way};")
        assert "TR-01414" in site.apply(1, expect=1)
    site.take_range(1, "1, 2")
    site.capture("TRUNCATE t")
    assert "from a replicat that has only one range of it" in site.apply(1, expect=1)
