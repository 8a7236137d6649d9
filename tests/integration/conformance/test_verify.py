"""`verify` finds each difference and no other, and `--repair` mends them."""

import itertools
import random

import pytest

from support import writing

pytestmark = pytest.mark.any_source

TABLES = """
CREATE TABLE t (id int PRIMARY KEY, n int, v varchar(20));
INSERT INTO t SELECT g, g, 'v' || g FROM generate_series(1, 300) g;
CREATE TABLE bag (a int, b varchar(20));
INSERT INTO bag SELECT g % 5, 'b' FROM generate_series(1, 20) g"""

DAMAGE = [
    "DELETE FROM t WHERE id = 7",
    "INSERT INTO t VALUES (1000, 1, 'extra')",
    "UPDATE t SET v = 'wrong' WHERE id = 9",
    "UPDATE t SET n = NULL WHERE id = 11",
    "DELETE FROM bag WHERE a = 1",
    "INSERT INTO bag VALUES (2, 'b')",
]

FOUND = [
    ("bag", "extra", ["2", "b"], 1, []),
    ("bag", "missing", ["1", "b"], 4, []),
    ("t", "different", ["11"], 1, [("n", "11", None)]),
    ("t", "different", ["9"], 1, [("v", "v9", "wrong")]),
    ("t", "extra", ["1000"], 1, []),
    ("t", "missing", ["7"], 1, []),
]


def listed(report):
    return sorted(
        (
            item["table"].rpartition(".")[2].lower(),
            item["kind"],
            list(item["key"].values()),
            item["copies"],
            [(each["name"].lower(), each["source"], each["target"]) for each in item["columns"]],
        )
        for item in report["differences"]
    )


@pytest.mark.slow
def test_rows_are_listed_and_repaired_while_the_groups_are_stopped(pair):
    pair.source.run(TABLES)
    pair.sync_and_compare()
    assert pair.verify()["rows"] == 320
    for statement in DAMAGE:
        pair.target.run(statement)
    report = pair.verify(expect=3)
    assert listed(report) == FOUND
    assert (report["missing"], report["extra"], report["different"]) == (5, 2, 2)

    # The replicat could not apply these by itself.
    pair.source.run("UPDATE t SET n = 0 WHERE id < 9", "INSERT INTO t VALUES (1000, 2, 'new')")
    assert pair.verify("--repair")["equal"]
    pair.assert_equal()
    pair.source.run("UPDATE t SET n = n + 1")
    pair.sync_and_compare()


def test_writes_raise_no_alarm_and_hide_no_damage(pair):
    pair.source.run(TABLES)
    sync = pair.start_sync("--prepare-source")
    pair.until_equal(sync)
    chance, numbers = random.Random(1), itertools.count(2000)

    def transaction():
        new = next(numbers)
        return (
            f"UPDATE t SET n = n + 1 WHERE id IN (9, {chance.randint(20, 300)});"
            f"INSERT INTO t VALUES ({new}, 0, 'new'); DELETE FROM t WHERE id = {new - 5};"
            f"INSERT INTO bag VALUES ({new}, 'new')"
        )

    with writing(pair.source, transaction) as commits:
        sync.until(lambda: commits() > 20, "the source is being written")
        assert pair.verify()["differences"] == []
        for statement in DAMAGE:
            if "id = 9" not in statement:
                pair.target.run(statement)
        before = commits()
        report = pair.verify("--repair")
        assert listed(report) == [each for each in FOUND if each[2] != ["9"]]
        assert report["repaired"] == 8 and commits() > before
    pair.until_equal(sync)
    sync.stop()
