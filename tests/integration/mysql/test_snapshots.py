"""The load: its one position, its locks, and keys that only the server can put in order."""

import random
import signal
import threading
from contextlib import ExitStack, closing

import pytest

from harness.mysql import MAKES
from harness.waiting import wait_until
from support import KILLED, writing

pytestmark = pytest.mark.parametrize("make", MAKES)

SMALL_CHUNKS = "LOADOPTIONS CHUNKKILOBYTES 8, CONNECTIONS 3"
FILLER = f"filler varchar(60) DEFAULT '{'x' * 60}' INVISIBLE"  # for several chunks
LETTERS = "aBcDéFgH"
LABELS = ["z", "m", "a", "it''s"]

# Each key's order on the server is not that of its canonical text.
KEYS = {
    "varchar(9) COLLATE utf8mb4_general_ci": lambda n: f"'{LETTERS[n % 8]}{n}{' ' * (n % 3)}'",
    "varchar(9) CHARSET latin1": lambda n: f"'{'åZä€'[n % 4]}{n}'",
    "bigint unsigned": lambda n: 2**64 - 1 - n * 7**19,
    "decimal(9,2)": lambda n: (n - 300) / 4,
    "float": lambda n: (n - 300) / 10,
    "time(3)": lambda n: f"'{n - 300}:00:01.5'",
    "varbinary(4)": lambda n: f"X'{n * 97 % 65536:04x}{'00' * (n % 2)}'",
    "timestamp(2)": lambda n: f"FROM_UNIXTIME({n / 2 + 1})",
}


@pytest.mark.slow
def test_only_the_server_compares_keys_when_a_load_resumes(make_pair, make):
    pair = make_pair(f"{make}-sqlite")
    labels = ", ".join(f"'{label}'" for label in LABELS)
    tables = {
        f"t{i}": (f"k {declared} NOT NULL", "k", lambda n, spell=spell: f"{spell(n)}")
        for i, (declared, spell) in enumerate(KEYS.items())
    }
    tables["u"] = (
        f"e enum({labels}), s set({labels}), k char(9)",
        "e, s, k",
        lambda n: f"'{LABELS[n % 4]}', {n % 7}, '{LETTERS[n % 8]}{n}'",
    )
    for name, (columns, key, spell) in tables.items():
        rows = ", ".join(f"({spell(n)}, {n})" for n in range(0, 600, 2))
        pair.source.run(
            f"CREATE TABLE {name} ({columns}, v int, {FILLER}, PRIMARY KEY ({key}))",
            f"INSERT INTO {name} VALUES {rows}",
            f"ANALYZE TABLE {name}",
        )
    pair.write_groups("LOADOPTIONS CHUNKKILOBYTES 8, CONNECTIONS 1")
    chance = random.Random(1)
    fresh = iter(range(1, 600, 2))
    output = ""
    while True:
        extract = pair.start("run", "extract", "--once", TAILRACE_CRASH_AT="load-chunk-synced:2")
        is_done = extract.wait() != KILLED
        output += extract.output
        if is_done:
            break
        numbers = [next(fresh) for _ in range(6)]
        chance.shuffle(numbers)
        pair.source.run(
            *(
                f"DELETE FROM {name} WHERE v % 97 = {chance.randrange(97)};"
                f"UPDATE {name} SET v = v + 1000 WHERE v % 11 = {chance.randrange(11)};"
                f"INSERT INTO {name} VALUES "
                + ", ".join(f"({spell(n * 91 % 600)}, {n})" for n in numbers)
                for name, (_, _, spell) in tables.items()
            ),
            "UPDATE t0 SET k = UPPER(k) WHERE v % 5 = 0",
        )
    pair.run_groups_once()
    pair.assert_equal()
    assert all(f"resuming the load of {pair.source.name}.{name}" in output for name in tables), (
        output
    )


def test_all_connections_see_one_position_while_commits_never_pause(make_pair, make):
    """Without keys, a row that is both loaded and streamed shows twice."""
    pair = make_pair(f"{make}-sqlite")
    names = ["a", "b", "c", "plain"]
    pair.source.run(
        *(f"CREATE TABLE {name} (n int)" for name in names), "ALTER TABLE plain ENGINE=MyISAM"
    )
    with ExitStack() as stack:
        writers = [
            stack.enter_context(writing(pair.source, lambda t=name: f"INSERT INTO {t} VALUES (1)"))
            for name in names * 2
        ]
        wait_until(lambda: all(commits() > 5 for commits in writers), "all write")
        pair.sync_once()
    pair.sync_and_compare()
    assert {
        r["table"].split(".")[1] for r in pair.trail_records() if r["record"] == "load_row"
    } == {*names}


def test_it_waits_for_no_long_query_and_no_prepared_transaction(make_pair, make):
    pair = make_pair(f"{make}-sqlite")
    pair.source.run("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pair.sync_and_compare()
    gate = f"'{pair.source.name}'"
    with closing(pair.source.connect()) as holder, closing(pair.source.connect()) as branch:
        holder.cursor().execute(f"SELECT GET_LOCK({gate}, 0)")
        query = f"SELECT GET_LOCK({gate}, 1000) FROM t"
        reader = threading.Thread(target=pair.source.run, args=[query])
        reader.start()
        waiting = "SELECT count(*) FROM information_schema.PROCESSLIST WHERE state = 'User lock'"
        wait_until(lambda: pair.source.value(waiting), "the query is under way")
        for step in ["XA START {}", "INSERT INTO t VALUES (2)", "XA END {}", "XA PREPARE {}"]:
            branch.cursor().execute(step.format(gate))

        sync = pair.start_sync()
        pair.run("resync", f"{pair.source.name}.t")
        sync.until_it_says("replicat: loaded")
        assert pair.target.run("SELECT id FROM t") == [(1,)]
        branch.cursor().execute(f"XA COMMIT {gate}")
    reader.join()
    pair.until_equal(sync)
    sync.stop()


def test_ddl_under_the_snapshot_starts_those_loads_again(make_pair, make):
    pair = make_pair(f"{make}-sqlite")
    names = ["emptied", "rebuilt", "altered", "one", "other", "gone", "quiet"]
    for number, name in enumerate(names):
        pair.source.run(
            f"CREATE TABLE {name} (id int PRIMARY KEY, a int, b varchar(9))",
            f"INSERT INTO {name} VALUES (1, {number}, 'x'), (2, {number}, 'y')",
        )
    pair.write_groups(SMALL_CHUNKS)
    extract = pair.start("run", "extract", TAILRACE_PAUSE_AT="load-snapshot-taken")
    extract.until_paused()
    pair.source.run(
        "UPDATE emptied SET a = 9; TRUNCATE emptied; INSERT INTO emptied VALUES (3, 3, 'z')",
        "UPDATE rebuilt SET a = 9; ALTER TABLE rebuilt FORCE, ALGORITHM=COPY",
        "ALTER TABLE altered RENAME COLUMN a TO b, RENAME COLUMN b TO a",
        "RENAME TABLE one TO aside, other TO one, aside TO other",
        "DROP TABLE gone",
    )
    extract.send(signal.SIGCONT)
    replicat = pair.start("run", "replicat")
    pair.until_equal(replicat)
    extract.stop()


def test_a_large_table_without_snapshots_is_loaded_only_while_it_is_quiet(make_pair, make):
    pair = make_pair(f"{make}-sqlite")
    pair.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v mediumblob) ENGINE=MyISAM",
        *(f"INSERT INTO t VALUES ({n}, REPEAT('x', 1 << 20))" for n in range(17)),
    )
    pair.write_groups()
    extract = pair.start("run", "extract", "--once", TAILRACE_PAUSE_AT="load-snapshot-taken")
    extract.until_paused()
    pair.source.run("INSERT INTO t VALUES (-1, '')")
    extract.send(signal.SIGCONT)
    assert "TR-02082" in extract.finish()
    pair.run_groups_once()
    pair.assert_equal()
