"""InnoDB does not log the rows that a foreign key cascades to. The target gets them anyway."""

import random
import signal

import pytest

from support import KILLED, writing

FOLLOWS = "ON DELETE CASCADE ON UPDATE CASCADE"
NULLS = "ON DELETE SET NULL ON UPDATE SET NULL"
FAMILY = f"""
    CREATE TABLE p (id int PRIMARY KEY, code int UNIQUE, note varchar(9));
    CREATE TABLE c (p int, n int, PRIMARY KEY (p, n), FOREIGN KEY (p) REFERENCES p (id) {FOLLOWS});
    CREATE TABLE g (id int PRIMARY KEY, p int, n int,
                    FOREIGN KEY (p, n) REFERENCES c (p, n) {FOLLOWS});
    CREATE TABLE keyless (code int, v int, FOREIGN KEY (code) REFERENCES p (code) {FOLLOWS});
    CREATE TABLE nulled (id int PRIMARY KEY, g int, FOREIGN KEY (g) REFERENCES g (id) {NULLS});
    CREATE TABLE tree (id int PRIMARY KEY, up int,
                       FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE)"""
SMALL = f"""
    CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1), (2), (3);
    CREATE TABLE c (id int PRIMARY KEY, p int, FOREIGN KEY (p) REFERENCES p (id) {FOLLOWS});
    INSERT INTO c VALUES (10, 1), (20, 2), (30, 3);
    CREATE TABLE g (id int PRIMARY KEY, c int, FOREIGN KEY (c) REFERENCES c (id) {FOLLOWS});
    INSERT INTO g VALUES (100, 10), (200, 20), (300, 30)"""


def insert(table, rows):
    return f"INSERT INTO {table} VALUES " + ", ".join(map(str, rows)).replace("None", "NULL")


def fill(count):
    parents = range(1, count + 1)
    return [
        insert("p", ((i, 1000 + i, "old") for i in parents)),
        insert("c", ((i, n) for i in parents for n in (1, 2))),
        insert("g", ((10 * i + n, i, n) for i in parents for n in (1, 2))),
        insert("keyless", ((1000 + i, 0) for i in parents for _ in (1, 2))),
        insert("nulled", ((i, 10 * i + 1) for i in parents)),
        insert("tree", ((i, i // 2 or 1) for i in parents)),
    ]


@pytest.fixture
def to(make_pair):
    def make(engines):
        pair = make_pair(engines)
        pair.provide_schemas(pair.source.name)
        return pair

    return make


TO_EVERY_TARGET = [
    "mariadb-postgres15",
    "mysql-sqlite",
    "mariadb-oracle",
    "mysql-mariadb",
    "mariadb-mysql",
]


@pytest.mark.slow
@pytest.mark.parametrize("engines", TO_EVERY_TARGET)
def test_each_action_reaches_tables_that_the_replicat_has_not_met_since_its_start(to, engines):
    pair = to(engines)
    pair.source.run(FAMILY, *fill(20))
    pair.sync_and_compare()
    pair.source.run(
        "DELETE FROM p WHERE id IN (1, 2)",
        "UPDATE p SET id = 103 WHERE id = 3",
        "UPDATE p SET code = 7 WHERE id = 4",
        "UPDATE p SET code = NULL WHERE id = 5",
        "UPDATE p SET note = 'new'",
        "UPDATE c SET n = 9 WHERE p = 6 AND n = 1",
        "UPDATE g SET id = -id WHERE p = 7",
        "DELETE FROM tree WHERE id = 2",
        # In order with the children's own changes.
        "BEGIN; INSERT INTO c VALUES (8, 3); DELETE FROM p WHERE id = 8;"
        "INSERT INTO p (id) VALUES (8); INSERT INTO c VALUES (8, 1); COMMIT",
        "REPLACE INTO p (id) VALUES (9)",
        # The log then lacks the old code.
        "SET binlog_row_image = MINIMAL; UPDATE p SET code = 8 WHERE id = 10;"
        "DELETE FROM p WHERE id = 11; SET binlog_row_image = FULL",
        "SET foreign_key_checks = 0; DELETE FROM p WHERE id = 12; SET foreign_key_checks = 1",
    )
    assert "row by row" not in pair.sync_and_compare()
    assert pair.source.run("SELECT p FROM c WHERE p IN (1, 12)") == [(12,), (12,)]

    pair.source.run(
        "DELETE FROM tree WHERE id = 1",  # it is its own parent
        "RENAME TABLE p TO parent; ALTER TABLE parent RENAME COLUMN id TO pid",
        "DELETE FROM parent WHERE pid = 13",
        "ALTER TABLE keyless DROP FOREIGN KEY keyless_ibfk_1; DELETE FROM parent WHERE pid = 14",
        f"CREATE TABLE late (p int, FOREIGN KEY (p) REFERENCES parent (pid) {NULLS})",
        "INSERT INTO late VALUES (15), (16); DELETE FROM parent WHERE pid = 15",
    )
    assert "TR-00628" not in pair.sync_and_compare()


SPELLED = f"""
    CREATE TABLE p (k varchar(9), n int, PRIMARY KEY (k, n)) COLLATE utf8mb4_general_ci;
    CREATE TABLE c (id int PRIMARY KEY, k varchar(9), n int,
                    FOREIGN KEY (k, n) REFERENCES p (k, n) {FOLLOWS}) COLLATE utf8mb4_general_ci;
    INSERT INTO p VALUES ('abc', 1), ('abc', 2), ('café', 1), ('東京', 1), ('大阪', 1), ('жук', 1),
                         ('old', 1), ('later', 1);
    INSERT INTO c VALUES (1, 'abc', 1), (2, 'ABC ', 1), (3, 'ABC', 2), (4, 'CAFE', 1),
                         (5, '東京', 1), (6, '大阪', 1), (7, 'Old', 1)"""


@pytest.mark.parametrize("engines", TO_EVERY_TARGET[:4])
def test_the_sources_collation_decides_which_children_match(to, engines):
    pair = to(engines)
    pair.replicates(
        SPELLED,
        "DELETE FROM p WHERE k = 'abc' AND n = 1",
        "UPDATE p SET n = 5 WHERE k = 'abc'",
        "UPDATE p SET k = 'new' WHERE k = 'old'",
        "INSERT INTO c VALUES (8, 'LATER', 1), (9, 'NEW', 1)",
        "DELETE FROM p WHERE k IN ('cafe', '東京', 'later', 'new')",
    )
    assert pair.source.run("SELECT * FROM c ORDER BY id") == [(3, "ABC", 5), (6, "大阪", 1)]


def test_a_spelling_that_only_the_source_can_judge_stops_until_it_is_mended(to):
    pair = to("mariadb-sqlite")
    pair.replicates(
        SPELLED, "DELETE FROM c WHERE id IN (2, 3, 4, 7); INSERT INTO c VALUES (8, 'ЖУК', 1)"
    )
    pair.source.run("DELETE FROM p WHERE k = 'жук'")
    output = pair.sync_once(expect=1)
    assert "TR-02092" in output and "(k, n)=(ЖУК, 1)" in output, output
    pair.target.run("DELETE FROM c WHERE id = 8")
    pair.sync_and_compare()


def churn(seed, count):
    chance = random.Random(seed)
    choices = [
        "DELETE FROM p WHERE id = {key}",
        "UPDATE p SET id = {other} WHERE id = {key}"
        " AND NOT EXISTS (SELECT 1 FROM (SELECT id FROM p WHERE id = {other} LIMIT 1) taken)",
        "UPDATE IGNORE p SET code = 1000 + {other} WHERE id = {key}",
        "INSERT IGNORE INTO p VALUES ({key}, 1000 + {key}, 'new')",
        "INSERT IGNORE INTO c VALUES ({key}, 1), ({key}, 3)",
        "INSERT IGNORE INTO g VALUES (10 * {other} + 3, {key}, 1)",
        "INSERT IGNORE INTO keyless VALUES (1000 + {key}, 1)",
        "UPDATE IGNORE nulled SET g = 10 * {other} + 2 WHERE id = {key}",
    ]
    return lambda: chance.choice(choices).format(
        key=chance.randint(1, count), other=chance.randint(1, count + count // 2)
    )


@pytest.mark.slow
@pytest.mark.parametrize("engines", ["mariadb-postgres15", "mysql-mariadb"])
def test_cascades_during_a_load_that_is_killed_and_during_a_reload(to, engines):
    pair = to(engines)
    pair.source.run(FAMILY, *fill(600))
    pair.write_groups("LOADOPTIONS CHUNKKILOBYTES 8, CONNECTIONS 2")
    change = churn(1, 600)
    for point in ["load-chunk-synced:3", "load-chunk-synced:6"]:
        pair.run("run", "extract", "--once", expect=KILLED, TAILRACE_CRASH_AT=point)
        pair.source.run(*(change() for _ in range(40)))
        pair.run("run", "replicat", "--once")

    points = {"TAILRACE_PAUSE_AT": "load-snapshot-taken", "TAILRACE_CRASH_AT": "load-catching-up"}
    extract = pair.start("run", "extract", "--once", **points)
    extract.until_paused()
    pair.source.run(*(change() for _ in range(200)))
    extract.send(signal.SIGCONT)
    assert "TR-02094" in extract.finish(KILLED)
    pair.source.run(*(change() for _ in range(40)))
    pair.run_groups_once()
    pair.assert_equal()

    with writing(pair.source, change) as commits:
        extract, replicat = pair.start("run", "extract"), pair.start("run", "replicat")
        pair.run("resync", f"{pair.source.name}.g")
        replicat.until(lambda: replicat.output.count(" loaded ") >= 5, "the family is reloaded")
        written = commits()
        replicat.until(lambda: commits() > written + 20, "more is written")
    pair.until_equal(replicat)
    output = extract.stop()
    assert "cascading foreign keys tie it to" in output and ".tree" not in output


def test_what_cannot_be_made_up_for_is_refused_by_name_unless_it_is_to_be_ignored(to):
    pair = to("mariadb-sqlite")
    name = pair.source.name
    pair.source.run(SMALL)
    output = pair.sync_once("--tables", f"{name}.c,{name}.g", expect=1)
    assert "TR-02090" in output and f"{name}.p is not captured" in output

    def write(maps):
        pair.write_groups()
        path = pair.directory / "dirprm" / "replicat.prm"
        path.write_text(path.read_text().replace("MAP *.*, TARGET *.*;", maps))

    write("MAP *.*, TARGET *.*;")
    pair.run_groups_once()
    pair.source.run("DELETE FROM p WHERE id = 1")
    pair.run("run", "extract", "--once")
    for maps, reason in [
        ("MAP *.p, TARGET *.p;\nMAP *.g, TARGET *.g;", "no MAP keeps all rows"),
        ("MAP *.c, TARGET *.c;\nUPDATEDELETES\nMAP *.g, TARGET *.g;", "turns changes into others"),
    ]:
        write(maps)
        output = pair.run("run", "replicat", "--once", expect=1)
        assert "TR-02091" in output and reason in output

    write("MAP *.c, TARGET *.c;\nIGNORECASCADES\nMAP *.g, TARGET *.g;")
    pair.run("run", "replicat", "--once")
    pair.assert_equal("c")
    assert pair.target.value("SELECT count(*) FROM g") == 3
    marked = [r for r in pair.trail_records() if r.get("cascades")]
    assert [(r["record"], r["table"]) for r in marked] == [("delete", f"{name}.p")]


@pytest.mark.parametrize("then", ["DO 0", "ALTER TABLE c ENGINE = InnoDB"])
def test_a_key_that_the_default_engine_has_dropped_does_not_act(to, then):
    pair = to("mariadb-sqlite")
    pair.source.run("CREATE TABLE first (id int)")
    pair.sync_and_compare()
    pair.source.run("SET default_storage_engine = MyISAM", SMALL, "DELETE FROM p", then)
    pair.sync_and_compare()
    assert pair.target.value("SELECT count(*) FROM c") == 3


@pytest.mark.parametrize(
    ("parent", "child", "reason"),
    [
        ("char(5)", "varchar(5)", "padded otherwise"),
        ("enum('a','b')", "enum('b','a')", "other labels"),
        ("char(3)", "char(5)", None),
        ("enum('a','b')", "enum('a','b')", None),
    ],
)
def test_columns_that_keep_a_key_in_different_ways(to, parent, child, reason):
    pair = to("mariadb-sqlite")
    pair.source.run(
        f"CREATE TABLE p (k {parent} PRIMARY KEY); INSERT INTO p VALUES ('a')",
        f"CREATE TABLE c (id int PRIMARY KEY, k {child},"
        f" FOREIGN KEY (k) REFERENCES p (k) {FOLLOWS})",
        f"INSERT INTO c VALUES (1, {1 if 'enum' in child else repr('a')})",
    )
    pair.sync_and_compare()
    pair.source.run("UPDATE p SET k = 'b'")
    if reason is None:
        pair.sync_and_compare()
    else:
        assert reason in pair.sync_once(expect=1)


def test_a_cascade_leaves_the_childs_clock_alone(make_pair):
    pair = make_pair("mariadb-mariadb")
    tables = f"""CREATE TABLE p (id int PRIMARY KEY);
        CREATE TABLE c (id int PRIMARY KEY, p int, at datetime ON UPDATE CURRENT_TIMESTAMP,
                        FOREIGN KEY (p) REFERENCES p (id) {FOLLOWS})"""
    pair.target.database.run(tables)
    pair.replicates(
        f"{tables}; INSERT INTO p VALUES (1); INSERT INTO c VALUES (1, 1, '2001-01-01')",
        "UPDATE p SET id = 2",
    )
