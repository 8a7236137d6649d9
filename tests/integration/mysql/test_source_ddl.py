"""DDL is followed as of its place in the log. The extract is stopped while it happens."""

import re

import pytest

from harness.mysql import MAKES
from support import differences

RELOAD = "TR-00628"


@pytest.fixture(params=MAKES)
def my(make_pair, request):
    return make_pair(f"{request.param}-postgres15")


def reloaded(output):
    return set(re.findall(RELOAD + r".*?db\d+\.(\w+) is to be loaded again", output))


def in_target(pair, query):
    return pair.target.run(query.replace("S.", f"{pair.source.name}."))


def target_tables(pair):
    query = f"SELECT tablename FROM pg_tables WHERE schemaname = '{pair.source.name}'"
    return {name for (name,) in pair.target.run(query)}


def test_each_row_is_read_with_the_definition_of_its_time(my):
    my.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, a varchar(5), e enum('lo','hi'), gone int)",
        "INSERT INTO t VALUES (1, 'one', 'hi', 0)",
        "CREATE TABLE x (id int PRIMARY KEY); CREATE TABLE y (id int PRIMARY KEY, v int)",
        "INSERT INTO x VALUES (1); INSERT INTO y VALUES (2, 2)",
    )
    my.sync_and_compare("--drop-columns")
    my.source.run(
        "ALTER TABLE t RENAME COLUMN a TO b",
        "INSERT INTO t VALUES (2, 'two', 'lo', 0)",
        "ALTER TABLE t MODIFY e enum('new','lo','hi'), DROP gone,"
        " ADD n decimal(5,2) NOT NULL DEFAULT 1.5 FIRST",
        "INSERT INTO t VALUES (7, 3, 'three', 'hi')",
        "ALTER TABLE t CHANGE b e varchar(9), CHANGE e b enum('new','lo','hi'), MODIFY id bigint",
        "SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'",
        """/* why */ ALTER TABLE "t" /*!50100 ADD "q""x" char(3) DEFAULT 'a\\' */ /*!99999 ,"""
        """ ADD no int */ -- end""",
        "SET sql_mode = DEFAULT",
        "ALTER TABLE t ADD (bytes binary(3) DEFAULT 'a', bits bit(4) DEFAULT 5,"
        " f float DEFAULT 0.1,"
        " at datetime(3) DEFAULT '2024-01-02', s set('a','b') DEFAULT 'a,b', z time NOT NULL)",
        "INSERT INTO t (id, z) VALUES (5000000000, 1)",
        "CREATE UNIQUE INDEX by_e ON t (e DESC); CREATE INDEX brief ON t (n);"
        " DROP INDEX brief ON t",
        "CREATE TABLE twin LIKE t; INSERT INTO twin SELECT * FROM t",
        "CREATE TABLE picked AS SELECT id, e FROM t",
        "TRUNCATE twin; INSERT INTO twin (id, z) VALUES (9, 9)",
        "RENAME TABLE x TO tmp, y TO x, tmp TO y; INSERT INTO x VALUES (3, 3);"
        " INSERT INTO y VALUES (4)",
        "CREATE TABLE brief (id int); INSERT INTO brief VALUES (1); DROP TABLE brief",
        "ALTER TABLE picked ADD PRIMARY KEY (id), RENAME TO chosen;"
        " DELETE FROM chosen WHERE id = 2",
        "CREATE TABLE IF NOT EXISTS t (other int)",
        "CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION p VALUES LESS"
        " THAN (5))",
        "ALTER TABLE parts ADD PARTITION (PARTITION q VALUES LESS THAN (9));"
        " INSERT INTO parts VALUES (7)",
        "CREATE VIEW v AS SELECT id FROM t; ALTER VIEW v AS SELECT 1 FROM t; RENAME TABLE v TO w;"
        " DROP VIEW w",
        "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.n = 3; ANALYZE TABLE t;"
        " OPTIMIZE TABLE t",
        "CREATE PROCEDURE p() BEGIN TRUNCATE t; DROP TABLE t; END",
        "CREATE TEMPORARY TABLE t (id int); TRUNCATE t; DROP TABLE t",
        "ALTER DATABASE CHARACTER SET latin1; CREATE TABLE latin (v varchar(3));"
        " INSERT INTO latin VALUES ('€')",
    )
    with my.source.connect(charset="latin1") as connection, connection.cursor() as cursor:
        cursor.execute("ALTER TABLE t ADD été enum('à','ü'); UPDATE t SET été = 'ü' WHERE id = 1")
    assert reloaded(my.sync_and_compare("--drop-columns")) == set()
    assert in_target(my, "SELECT e, b, n::text FROM S.t WHERE id = 1") == [("one", "hi", "1.50")]
    assert not [r for r in my.trail_records() if r["record"] == "load_begin"][3:]
    indexes = my.target.run(
        f"SELECT indexdef FROM pg_indexes WHERE schemaname = '{my.source.name}'"
    )
    assert [text for (text,) in indexes if "UNIQUE" in text and "(e DESC)" in text]


@pytest.mark.slow
def test_what_changes_rows_unlogged_has_the_table_reloaded(my):
    changes = {
        "rounded": "MODIFY d decimal(5,1)",
        "retyped": "MODIFY n varchar(9)",
        "converted": "CONVERT TO CHARACTER SET ascii",
        "cut": "MODIFY v varchar(1)",
        "stamped": "ADD at datetime(6) DEFAULT CURRENT_TIMESTAMP(6)",
        "computed": "ADD g int AS (id * 2) STORED",
        "numbered": "ADD serial_number int AUTO_INCREMENT UNIQUE",
        "filled": "MODIFY n int NOT NULL",
        "relabelled": "MODIFY e enum('a','c')",
    }
    body = "(id int PRIMARY KEY, d decimal(5,2), n int, v varchar(9), e enum('a','b'))"
    ranges = (
        "PARTITION BY RANGE (id) (PARTITION p VALUES LESS THAN (2),"
        " PARTITION q VALUES LESS THAN (9))"
    )
    parted = ["dropped", "emptied", "exchanged"]
    for name in [*changes, *parted, "other", "unlogged", "untouched"]:
        my.source.run(
            f"CREATE TABLE {name} {body} {ranges if name in parted else ''}",
            f"INSERT INTO {name} VALUES (2, 1.26, NULL, 'éé', 'b')",
        )
    my.sync_and_compare()
    my.source.run(
        "SET sql_mode = ''",
        *[f"ALTER TABLE {name} {change}" for name, change in changes.items()],
        "ALTER TABLE dropped DROP PARTITION q; ALTER TABLE emptied TRUNCATE PARTITION q",
        "UPDATE other SET n = 8; ALTER TABLE exchanged EXCHANGE PARTITION q WITH TABLE other",
        "SET sql_log_bin = 0; ALTER TABLE unlogged MODIFY n int unsigned; SET sql_log_bin = 1",
        "UPDATE unlogged SET n = 4294967295",
        "ALTER TABLE rounded RENAME COLUMN v TO w, RENAME TO renamed",
    )
    assert reloaded(my.sync_and_compare()) == {*changes, *parted, "other", "unlogged"}
    my.source.run("UPDATE unlogged SET n = 4294967294", "INSERT INTO renamed (id) VALUES (3)")
    assert reloaded(my.sync_and_compare()) == set()
    assert "rounded" not in target_tables(my)


def test_what_a_sessions_mode_makes_of_padding_and_labels(my):
    my.source.run(
        "CREATE TABLE padded (id int PRIMARY KEY, c char(5)); INSERT INTO padded VALUES (1, 'a')",
        "CREATE TABLE merged (id int PRIMARY KEY, e enum('a','A') COLLATE utf8mb4_bin)",
        "INSERT INTO merged VALUES (1, 'A')",
    )
    my.sync_and_compare()
    my.source.run(
        "SET sql_mode = PAD_CHAR_TO_FULL_LENGTH",
        "ALTER TABLE padded MODIFY c varchar(9)",
        "ALTER TABLE merged MODIFY e enum('q','a','A') COLLATE utf8mb4_general_ci",
    )
    assert reloaded(my.sync_and_compare()) == {"padded", "merged"}


@pytest.mark.slow
def test_a_table_that_is_renamed_into_the_selection_joins(my):
    only = ("--tables", f"{my.source.name}.t*")
    my.source.run("CREATE TABLE t0 (id int PRIMARY KEY)")
    my.sync_once(*only)
    my.source.run("CREATE TABLE u (id int PRIMARY KEY, v int); INSERT INTO u VALUES (1, 1)")
    my.sync_once(*only)
    my.source.run(
        "RENAME TABLE u TO t; INSERT INTO t VALUES (2, 2); ALTER TABLE t ADD w int DEFAULT 3"
    )
    my.sync_once(*only)
    my.assert_equal("t")
    my.source.run("UPDATE t SET v = 9; RENAME TABLE t0 TO away; INSERT INTO away VALUES (1)")
    assert reloaded(my.sync_once(*only)) == set()
    my.assert_equal("t")


def change_online(source, shadow, old, change, meanwhile):
    """As pt-online-schema-change and gh-ost do."""
    source.run(
        f"CREATE TABLE {shadow} LIKE t; ALTER TABLE {shadow} {change}",
        f"INSERT INTO {shadow} (id, v) SELECT id, v FROM t",
    )
    meanwhile()
    source.run(
        *[f"UPDATE {name} SET v = v + 1" for name in ("t", shadow)],
        f"RENAME TABLE t TO {old}, {shadow} TO t",
        f"INSERT INTO t (id, v) SELECT max(id) + 1, 0 FROM {old}",
        f"DROP TABLE {old}",
    )


@pytest.mark.slow
@pytest.mark.parametrize("tables", ["t", "*"])
def test_an_online_schema_change_keeps_the_targets_rows(my, tables):
    only = ("--tables", f"{my.source.name}.{tables}")
    my.source.run("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 2)")
    my.sync_once(*only)
    change_online(my.source, "_t_new", "_t_old", "ADD w int DEFAULT 4", lambda: None)
    sync = my.start_sync(*only)

    def has_caught_up():
        assert len(in_target(my, "SELECT id FROM S.t")) >= 2
        return not differences(my.source, my.target, ["t"])

    sync.until(has_caught_up, "the first change has arrived")
    change_online(my.source, "_t_gho", "_t_del", "MODIFY v decimal(9,1)", lambda: None)
    sync.until(has_caught_up, "the second has")
    sync.stop()
    change_online(my.source, "_t_new", "_t_old", "ADD INDEX (v)", lambda: my.sync_once(*only))
    my.sync_once(*only)
    my.assert_equal("t")

    # gh-ost can also swap in two steps, and pt-online-schema-change by a drop.
    for step in ("RENAME TABLE t TO _t_del", "DROP TABLE t"):
        my.source.run(
            "CREATE TABLE _t_gho LIKE t; INSERT INTO _t_gho SELECT * FROM t",
            f"{step}; RENAME TABLE _t_gho TO t; DROP TABLE IF EXISTS _t_del;"
            " UPDATE t SET w = w + 1",
        )
        my.sync_once(*only)
        my.assert_equal("t")


def test_foreign_keys_follow_their_parent_and_a_dropped_database_takes_its_tables(my):
    my.source.run("CREATE TABLE p (id int PRIMARY KEY)")
    my.sync_once()
    name = my.source.name
    my.source.run(
        "CREATE TABLE c (id int PRIMARY KEY, p int,"
        " FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE)",
        "RENAME TABLE p TO parent; ALTER TABLE parent RENAME COLUMN id TO number",
        f"DROP DATABASE {name}; CREATE DATABASE {name}; USE {name}",
        "CREATE TABLE c (v text); INSERT INTO c VALUES ('new')",
    )
    assert reloaded(my.sync_and_compare()) == set()
    records = my.trail_records()
    keys = [key for r in records for key in r.get("definition", {}).get("foreign_keys", [])]
    assert (keys[-1]["referenced_table"], keys[-1]["on_delete"]) == ("parent", "cascade")
    assert keys[-1]["parts"] == [{"column": 1, "referenced": "number"}]
    assert len([r for r in records if r["record"] == "drop"]) == 2


def test_what_only_mariadb_has(make_pair):
    my = make_pair("mariadb-postgres15")
    my.source.run("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 1)")
    my.sync_and_compare()
    my.source.run(
        "CREATE SEQUENCE s; SELECT NEXTVAL(s)",
        "SET binlog_alter_two_phase = ON; ALTER TABLE t ADD a int DEFAULT 2, ALGORITHM = COPY",
        "SET STATEMENT lock_wait_timeout = 9 FOR ALTER TABLE t NOWAIT ADD IF NOT EXISTS a int,"
        " ADD COLUMN IF NOT EXISTS j json, DROP IF EXISTS nothing, ADD long_key text UNIQUE",
        "INSERT INTO t VALUES (3, 3, 3, '[1]', 'key')",
        "CREATE OR REPLACE TABLE u (id int); CREATE OR REPLACE TABLE u SELECT id, j FROM t",
    )
    with pytest.raises(Exception, match="Duplicate"):
        my.source.run(
            "SET binlog_alter_two_phase = ON; ALTER TABLE t ADD never int, ADD UNIQUE (v)"
        )
    assert reloaded(my.sync_and_compare()) == set()
    assert in_target(my, "SELECT DISTINCT pg_typeof(j)::text FROM S.t") == [("json",)]
    my.source.run("ALTER IGNORE TABLE t ADD UNIQUE (v)")
    assert reloaded(my.sync_and_compare()) == {"t"}

    my.source.run("ALTER TABLE u ADD SYSTEM VERSIONING", "CREATE TABLE z (v text COMPRESSED)")
    output = my.sync_once(expect=1)
    assert "u cannot be captured: it has system versioning" in output
    assert "z cannot be captured: its column v is COMPRESSED" in output


def test_a_table_that_was_there_is_not_taken_for_new_by_if_not_exists(my):
    my.source.run("CREATE TABLE first (id int PRIMARY KEY)")
    my.sync_and_compare()
    my.source.run(
        "SET sql_log_bin = 0; CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)",
        "SET sql_log_bin = 1; CREATE TABLE IF NOT EXISTS t (id int PRIMARY KEY)",
        "INSERT INTO t VALUES (2)",
    )
    my.sync_and_compare()
    assert in_target(my, "SELECT id FROM S.t ORDER BY id") == [(1,), (2,)]
