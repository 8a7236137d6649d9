"""However a session has its transactions logged, they arrive whole, or the extract stops."""

import signal
import uuid
from contextlib import closing

import pytest

from harness.mysql import MAKES

RELOAD = "TR-00628"
NAMES_THE_TABLE = "TR-02025"
MAY_TOUCH = "TR-02026"
AS_STATEMENT = "SET binlog_format = STATEMENT"


@pytest.fixture(params=MAKES)
def pair(make_pair, request):
    return make_pair(f"{request.param}-sqlite")


def follows(pair, *statements):
    """By the log alone."""
    pair.source.run(*statements)
    assert RELOAD not in pair.sync_and_compare()


def event_types(source, since):
    names = [row[0] for row in source.run("SHOW BINARY LOGS") if row[0] >= since]
    return {row[2] for name in names for row in source.run(f"SHOW BINLOG EVENTS IN '{name}'")}


def new_log_file(source):
    return source.run("FLUSH BINARY LOGS", "SHOW BINARY LOGS")[-1][0]


@pytest.mark.slow
def test_compressed_and_very_large_events_across_files_with_and_without_checksums(pair):
    source = pair.source
    source.run("CREATE TABLE t (id int PRIMARY KEY, v longtext)")
    pair.sync_and_compare()
    first_file = new_log_file(source)
    is_mariadb = source.make == "mariadb"
    compress = "SET GLOBAL log_bin_compress" if is_mariadb else "SET binlog_transaction_compression"
    try:
        source.run(
            "INSERT INTO t VALUES (1, REPEAT('abc', 6000000))",
            f"{compress} = ON",
            "BEGIN",
            *(f"INSERT INTO t VALUES ({n}, REPEAT('é{n}', 9000))" for n in range(2, 200)),
            "UPDATE t SET v = CONCAT(v, '!') WHERE id BETWEEN 2 AND 9",
            "DELETE FROM t WHERE id > 190",
            "COMMIT",
            "SET GLOBAL binlog_checksum = NONE",
            f"ALTER TABLE t ADD n int /* {'long enough ' * 50} */",
            "INSERT INTO t VALUES (500, REPEAT('x', 500), 1)",
        )
    finally:
        source.run("SET GLOBAL binlog_checksum = CRC32", f"{compress} = OFF")
    follows(pair, "UPDATE t SET n = 2 WHERE id = 500")
    expected = {"Transaction_payload"}
    if is_mariadb:
        expected = {f"{kind}_rows_compressed_v1" for kind in ("Write", "Update", "Delete")}
        expected.add("Query_compressed")
    assert expected <= event_types(source, first_file)
    follows(pair, "TRUNCATE t", "INSERT INTO t VALUES (1, 'after', 1)")


@pytest.mark.parametrize("make", MAKES)
def test_minimal_images_keep_what_they_leave_out(make_pair, make):
    pair = make_pair(f"{make}-postgres15")
    pair.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, n int DEFAULT 7, s varchar(9) DEFAULT 'usual',"
        " b text, d date DEFAULT '2020-02-03')",
        "CREATE TABLE keyless (a int, b text)",
        "INSERT INTO t VALUES (1, 1, 'one', 'long', NULL), (2, 2, 'two', 'longer', NULL)",
    )
    pair.sync_and_compare()
    statements = []
    for image, key in (("MINIMAL", 10), ("NOBLOB", 20)):
        statements += [
            f"SET binlog_row_image = {image}",
            f"INSERT INTO t (id) VALUES ({key}), ({key + 1})",
            f"INSERT INTO t (id, n, b) VALUES ({key + 2}, NULL, 'kept')",
            "UPDATE t SET n = n + 1",
            f"UPDATE t SET id = id + 100 WHERE id IN ({key + 2}, {key // 10})",
            f"UPDATE t SET s = NULL WHERE id = {key + 102}",
            f"DELETE FROM t WHERE id = {key + 1}",
            f"INSERT INTO keyless (a) VALUES ({key}), ({key})",
            "UPDATE keyless SET b = 'b' WHERE b IS NULL LIMIT 1",
            "UPDATE keyless SET a = a + 1",
        ]
    follows(pair, *statements)

    # The log has nothing of a row that is all defaults. MySQL refuses to write one.
    if make == "mariadb":
        pair.source.run("SET binlog_row_image = MINIMAL", "INSERT INTO keyless VALUES (), ()")
        pair.sync_and_compare()


@pytest.mark.slow
@pytest.mark.parametrize("image", ["MINIMAL", "NOBLOB"])
def test_a_replaced_row_loses_what_its_image_leaves_out(pair, image):
    pair.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, n int DEFAULT 3, b text)",
        "INSERT INTO t VALUES (1, 1, 'b'), (2, 2, 'b'); CREATE TABLE fires LIKE t",
        "INSERT INTO fires SELECT * FROM t",
        "CREATE TRIGGER g BEFORE UPDATE ON fires FOR EACH ROW"
        " BEGIN SET NEW.n = OLD.n + 1; IF NEW.b = 'c' THEN REPLACE t (id) VALUES (2); END IF; END",
    )
    pair.sync_and_compare()
    for statement in (
        "REPLACE INTO t (id) VALUES (1)",
        "INSERT INTO fires (id) VALUES (1) ON DUPLICATE KEY UPDATE b = 'z'",
        "UPDATE fires SET b = 'c' WHERE id = 2",
    ):
        pair.source.run(f"SET binlog_row_image = {image}", statement)
        pair.sync_and_compare()


def test_a_savepoints_name_is_compared_as_the_server_does(make_pair):
    pair = make_pair("mariadb-sqlite")
    pair.source.run("CREATE TABLE t (id int); CREATE TABLE m (id int) ENGINE = MyISAM")
    pair.sync_and_compare()

    def rolls_back(first, second):
        return (
            f"BEGIN; INSERT INTO t VALUES (1); SAVEPOINT {first}; INSERT INTO t VALUES (2);"
            f" SAVEPOINT {second}; INSERT INTO t VALUES (3); INSERT INTO m VALUES (1);"
            f" ROLLBACK TO {first}; COMMIT"
        )

    follows(pair, rolls_back("e", "É"), rolls_back("жук1", "жук2"))
    pair.source.run(rolls_back("жук", "ЖУК"))
    assert RELOAD in pair.sync_and_compare()


@pytest.mark.slow
def test_partial_json_updates(make_pair):
    pair = make_pair("mysql-postgres15")
    pair.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, j json, n int)",
        "INSERT INTO t VALUES (1, JSON_OBJECT('a', 1, 'l', JSON_ARRAY(1, 2, 3),"
        " 'pad', REPEAT('x', 500)), 0)",
    )
    pair.sync_and_compare()
    first_file = new_log_file(pair.source)
    partial = "SET binlog_row_value_options = PARTIAL_JSON"
    follows(
        pair,
        partial,
        "UPDATE t SET j = JSON_SET(j, '$.a', 2), n = 1",
        "UPDATE t SET j = JSON_REMOVE(j, '$.l[1]')",
    )
    assert "Update_rows_partial" in event_types(pair.source, first_file)

    pair.source.run(
        partial, "SET binlog_row_image = MINIMAL", "UPDATE t SET j = JSON_SET(j, '$.a', 3)"
    )
    assert RELOAD in pair.sync_and_compare()


def test_what_is_rolled_back_in_the_log_does_not_arrive(make_pair):
    """With GTIDs, MySQL refuses the transactions that would put a rollback there."""
    pair = make_pair("mariadb-sqlite")
    source = pair.source
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY)", "CREATE TABLE m (id int PRIMARY KEY) ENGINE = MyISAM"
    )
    pair.sync_and_compare()
    first_file = new_log_file(source)
    follows(
        pair,
        "BEGIN; INSERT INTO t VALUES (1); SAVEPOINT `a b`; INSERT INTO t VALUES (2); SAVEPOINT c",
        "INSERT INTO m VALUES (1); INSERT INTO t VALUES (3); ROLLBACK TO `A B`",
        "INSERT INTO t VALUES (4); COMMIT",
        "BEGIN; SAVEPOINT s; INSERT INTO t VALUES (5); INSERT INTO m VALUES (2); ROLLBACK TO s",
        "INSERT INTO t VALUES (6); COMMIT",
        "BEGIN; INSERT INTO t VALUES (7); CREATE TEMPORARY TABLE gone (a int)",
        "INSERT INTO m VALUES (3); ROLLBACK",
    )
    assert pair.target.run("SELECT id FROM t ORDER BY 1") == [(1,), (4,), (6,)]
    logged = [row[5] for row in source.run(f"SHOW BINLOG EVENTS IN '{first_file}'")]
    assert any(text.startswith("ROLLBACK TO") for text in logged)


def test_xa_arrives_only_at_its_commit(pair):
    source = pair.source
    source.run("CREATE TABLE t (id int PRIMARY KEY, v mediumtext)")

    def prepare(xid, key, size=1):
        insert = f"INSERT INTO t VALUES ({key}, REPEAT('x', {size}))"
        source.run(f"XA START {xid}", insert, f"XA END {xid}", f"XA PREPARE {xid}")

    def keys():
        return [key for (key,) in pair.target.run("SELECT id FROM t ORDER BY 1")]

    early, large, undone = "'early'", "'Large', 'é', 7", "'undone'"
    try:
        prepare(early, 1)
        pair.sync_and_compare()
        prepare(large, 2, 100_000)
        prepare(undone, 3)
        follows(
            pair,
            "XA START 'one'; INSERT INTO t VALUES (4, ''); XA END 'one'; XA COMMIT 'one' ONE PHASE",
        )
        assert keys() == [4]

        # Each run is a restart. Only the one from before the first needs a search.
        source.run("FLUSH BINARY LOGS", f"XA ROLLBACK {undone}", f"XA COMMIT {large}")
        assert "TR-02017" not in pair.sync_and_compare()
        source.run(f"XA COMMIT {early}")
        sync = pair.start_sync()
        pair.until_equal(sync)
        prepare(undone, 5)
        source.run("INSERT INTO t VALUES (6, '')")
        sync.until(lambda: 6 in keys(), "the later transaction arrives")
        assert keys() == [1, 2, 4, 6]
        source.run(f"XA COMMIT {undone}")
        pair.until_equal(sync)
        assert RELOAD not in sync.stop()
    finally:
        for format_id, size, _, data in source.run("XA RECOVER"):
            xid = data if isinstance(data, bytes) else data.encode()
            source.run(f"XA ROLLBACK X'{xid[:size].hex()}', X'{xid[size:].hex()}', {format_id}")


def test_a_connection_that_is_cut_within_a_transaction_loses_none_of_it(pair):
    source = pair.source
    source.run("CREATE TABLE t (id int PRIMARY KEY, v mediumtext)")
    pair.write_groups()
    pair.run_groups_once()
    rows = ", ".join(f"({n}, REPEAT('x', 100000))" for n in range(200))
    extract = pair.start("run", "extract", TAILRACE_PAUSE_AT="log-event-gathered:20")
    source.run(f"INSERT INTO t VALUES {rows}")
    extract.until_paused()
    source.server.cut_connections("command LIKE 'Binlog Dump%'")
    extract.send(signal.SIGCONT)
    extract.until_it_says("lost the connection")
    replicat = pair.start("run", "replicat")
    pair.until_equal(replicat)


@pytest.mark.slow
def test_gtids_are_kept_exactly(pair):
    """With gaps and tags, or in several domains."""
    source = pair.source
    source.run("CREATE TABLE t (id int PRIMARY KEY)")
    pair.sync_and_compare()
    other = uuid.uuid4()

    def insert(key, tag=""):
        origin = f"gtid_domain_id = {key % 3}"
        if source.make == "mysql":
            origin = f"gtid_next = '{other}:{tag}{key % 1000}'"
        source.run(f"SET {origin}", f"INSERT INTO t VALUES ({key})")

    for key in (1, 2, 3, 4, 6, 7):
        insert(key)
    insert(1300, "a_tag:")
    pair.sync_and_compare()
    start = source.server.position()
    assert source.make == "mariadb" or f"{other}:1-4:6-7:a_tag:300" in start
    assert pair.status("extract")["positions"]["captured"] == start
    insert(5)
    insert(2299, "a_tag:")
    assert RELOAD not in pair.sync_and_compare()

    pair.run("drop")
    later = pair.second_deployment()
    pair.target.run("DELETE FROM t")
    later.sync_once("--no-load", "--name", "later", "--start-at", start.upper())
    assert pair.target.run("SELECT id FROM t ORDER BY 1") == [(5,), (2299,)]


@pytest.mark.slow
def test_statements_that_may_change_a_captured_table_stop_the_extract(pair, tmp_path):
    source = pair.source
    other = source.server.new_database()
    t = f"{source.name}.t"
    source.run("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    other.run(
        "CREATE TABLE plain (id int)",
        "CREATE TABLE fires (id int)",
        f"CREATE TRIGGER fire AFTER INSERT ON fires FOR EACH ROW INSERT INTO {t} VALUES (NEW.id)",
        f"CREATE VIEW window_on AS SELECT * FROM {t}",
        "CREATE FUNCTION adds(n int) RETURNS int DETERMINISTIC"
        f" BEGIN INSERT INTO {t} VALUES (n); RETURN n; END",
    )
    (tmp_path / "rows").write_text("20\n21\n")
    load = f"LOAD DATA LOCAL INFILE '{tmp_path / 'rows'}' INTO TABLE"

    def as_statements(*statements):
        other.run("SET GLOBAL local_infile = ON")
        with closing(other.connect(local_infile=True)) as session, session.cursor() as cursor:
            for statement in (AS_STATEMENT, *statements):
                cursor.execute(statement)

    pair.sync_and_compare()
    as_statements(
        f"REPLACE /* a checksum */ INTO `plain` SELECT count(*) FROM {t}",
        f"UPDATE {other.name}.plain SET id = @unset",
        "DELETE FROM plain",
        f"{load} plain",
    )
    follows(pair, "INSERT INTO t VALUES (2)")

    source.run("SET binlog_format = MIXED", "INSERT INTO t VALUES (3)")
    output = pair.sync_once(expect=1)
    assert NAMES_THE_TABLE in output and t in output
    assert pair.target.value("SELECT max(id) FROM t") == 2
    pair.run("resync", t)
    pair.sync_and_compare()

    fills = ("CREATE TABLE made SELECT adds(9)", "CREATE TEMPORARY TABLE brief VALUES (adds(10))")
    for message, *statements in (
        *((MAY_TOUCH, each) for each in fills if source.make == "mariadb"),  # MySQL refuses them
        (NAMES_THE_TABLE, f"{load} {t}"),
        (MAY_TOUCH, "INSERT INTO window_on VALUES (4)"),
        (MAY_TOUCH, "INSERT INTO fires VALUES (5)"),
        (MAY_TOUCH, "INSERT INTO plain VALUES (adds(6))"),
        (MAY_TOUCH, "DO adds(7)"),
        ("TR-02028", "INSERT INTO fires VALUES (8)", "DROP TRIGGER fire"),
    ):
        as_statements(*statements)
        assert message in pair.sync_once(expect=1), statements
        pair.run("resync", "--all")
        pair.sync_and_compare()
    other.drop()
