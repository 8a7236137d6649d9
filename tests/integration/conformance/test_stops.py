"""What cannot be applied stops the group, by name, and it resumes there once that is mended."""

import pytest

pytestmark = pytest.mark.any_source

TABLE = """CREATE TABLE t (id int PRIMARY KEY, n int);
           INSERT INTO t SELECT g, 0 FROM generate_series(1, 100) g"""


@pytest.mark.parametrize(
    ("damage", "change", "named", "mend"),
    [
        (
            "DELETE FROM t WHERE id = 42",
            "UPDATE t SET n = 2",
            "update",
            "INSERT INTO t VALUES (42, 0)",
        ),
        ("DELETE FROM t WHERE id = 42", "DELETE FROM t", "delete", "INSERT INTO t VALUES (42, 0)"),
        (
            "INSERT INTO t VALUES (142, 0)",
            "INSERT INTO t SELECT generate_series(101, 200)",
            "insert",
            "DELETE FROM t WHERE id = 142",
        ),
    ],
    ids=["update", "delete", "insert"],
)
def test_a_target_that_differs(pair, damage, change, named, mend):
    pair.source.run(TABLE)
    pair.sync_once()
    pair.target.run(damage)
    pair.source.run("INSERT INTO t VALUES (-1, 0)", change, "INSERT INTO t VALUES (-2, 0)")

    output = pair.sync_once(expect=1)
    assert f"{named} of public.t (id)=({142 if named == 'insert' else 42})" in output
    assert pair.target.run("SELECT * FROM t WHERE id < 0") == [(-1, 0)]
    assert pair.target.value("SELECT max(n) FROM t") == 0
    status = pair.status("replicat")
    assert status["state"] == "abended" and "42)" in status["error"]["message"]

    pair.target.run(mend)
    pair.sync_and_compare()


def test_a_target_table_that_vanished_is_not_made_again_empty(pair):
    pair.source.run(TABLE)
    pair.sync_once()
    pair.target.run("DROP TABLE t")
    pair.source.run("INSERT INTO t VALUES (0, 0)")
    assert '"t" is gone' in pair.sync_once(expect=1).lower()


def test_another_target_is_not_fed_the_rest_of_the_stream(pair, tmp_path):
    pair.source.run(TABLE)
    pair.sync_once()
    pair.target_url = f"sqlite:{tmp_path}/other.db"
    assert "the target has no checkpoint" in pair.sync_once(expect=1)


def test_a_torn_tail_is_repaired(pair):
    pair.source.run(TABLE)
    pair.sync_once()
    pair.source.run("UPDATE t SET n = 1")
    last = pair.trail_files()[-1]
    intact = last.read_bytes()

    # Old records in a new place, as a disk may leave them, and then half of one.
    last.write_bytes(intact + intact[-700:-3])
    assert "torn tail" in pair.run("trail", "verify", last)
    assert f"cut the torn tail off {last}" in pair.sync_and_compare()
    assert "torn tail" not in pair.run("trail", "verify", last)


def test_damage_is_reported_and_never_applied(pair):
    pair.source.run(TABLE)
    pair.sync_once()
    pair.source.run(*(f"UPDATE t SET n = {n}" for n in (1111, 2222, 3333)))
    pair.run("run", "extract", "--once")
    offset = next(
        record["offset"]
        for record in pair.trail_records()
        if record.get("after") == {"id": "50", "n": "2222"}
    )
    last = pair.trail_files()[-1]
    intact = last.read_bytes()
    at = intact.index(b"2222", offset)
    last.write_bytes(intact[:at] + b"9" + intact[at + 1 :])

    where = f"{last.name} is damaged at offset {offset}"
    assert where in pair.run("trail", "verify", last, expect=1)
    assert where in pair.run("run", "replicat", "--once", expect=1)
    assert pair.target.run("SELECT DISTINCT n FROM t") == [(1111,)]

    last.write_bytes(intact)
    pair.sync_and_compare()


BULKY = "INSERT INTO t SELECT g, md5(g::text) FROM generate_series({}, {}) g"


@pytest.mark.slow
@pytest.mark.parametrize("phase", ["load", "stream"])
def test_a_full_disk_stops_the_extract_with_nothing_lost(pair, small_disk, phase):
    path, enlarge = small_disk
    pair.source.run("CREATE TABLE t (id int PRIMARY KEY, v text)")
    if phase == "stream":
        pair.sync_once("--dir", path / "d")
    pair.source.run(*(BULKY.format(start, start + 9999) for start in range(0, 60000, 10000)))

    assert "the disk is full" in pair.sync_once("--dir", path / "d", expect=1)
    enlarge()
    pair.sync_and_compare("--dir", path / "d")


def test_a_full_disk_stops_the_replicat_with_nothing_lost(lite, small_disk):
    path, enlarge = small_disk
    lite.target.path = path / "target.db"
    lite.target_url = f"sqlite:{lite.target.path}"
    lite.source.run("CREATE TABLE t (id int PRIMARY KEY, v text)")
    lite.sync_once()
    lite.source.run(*(BULKY.format(start, start + 9999) for start in range(0, 60000, 10000)))

    assert "the disk is full" in lite.sync_once(expect=1)
    enlarge()
    lite.sync_and_compare()
