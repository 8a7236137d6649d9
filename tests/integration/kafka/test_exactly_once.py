"""Whatever is killed, a read_committed consumer sees each row and each table version once."""

import itertools
import os
import random
import shutil
import signal
import time
from collections import Counter

import pytest

from harness.waiting import wait_until
from kafka_streams import replayed
from oracle.sources import JOURNAL
from support import KILLED, writing

TABLES = """CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE journal (x int);
            INSERT INTO t SELECT g, 0 FROM generate_series(1, 3000) g;
            INSERT INTO journal SELECT generate_series(-3000, -1)"""


def assert_visible_is_consistent(stream):
    """With its writer dead. No row is seen before its version, nor part of a transaction."""
    topics = stream.read(stream.topic("t"), stream.topic("journal"), settled=False)
    announced = wait_until(lambda: stream.announcements(settled=False), "tables are announced")
    known = {tuple(columns) for _, table, columns in announced if table == "t"}
    shapes = {tuple(event["after"]) for event in topics[stream.topic("t")] if event["after"]}
    if not shapes <= known:  # a commit's markers reach the topics one by one
        assert shapes <= {tuple(columns) for _, _, columns in stream.announcements()}
    sizes = Counter(e["source"]["txId"] for e in topics[stream.topic("t")] if e["op"] == "u")
    assert set(sizes.values()) <= {100}


@pytest.mark.slow
def test_a_crash_at_each_point_around_a_schema_change(stream):
    stream.source.run(TABLES)
    stream.write_groups("EXTTRAIL dirdat/aa, KILOBYTES 4")
    stream.run_groups_once()
    crashes = [
        ("extract", "change-captured:150"),
        ("extract", "definition-committed"),
        ("extract", "trail-file-ended:2"),
        ("replicat", "schema-published"),
        ("replicat", "change-applied:150"),
        ("replicat", "stream-flushed"),
        ("replicat", "after-target-commit"),
    ]
    for number, (group, point) in enumerate(crashes):
        update = "UPDATE t SET n = n + 1 WHERE id <= 100; INSERT INTO journal VALUES (0)"
        stream.source.run(update, f"ALTER TABLE t ADD c{number} int; {update}", update)
        if group == "replicat":
            stream.run("run", "extract", "--once")
        stream.run("run", group, "--once", expect=KILLED, TAILRACE_CRASH_AT=point)
        assert_visible_is_consistent(stream)
        stream.run_groups_once()

    stream.assert_mirrors("t", "journal")
    assert Counter(stream.operations("t")) == {"r": 3000, "u": 300 * len(crashes)}
    widths = [len(columns) for _, table, columns in stream.announcements() if table == "t"]
    assert widths == list(range(2, 3 + len(crashes)))
    everything = stream.broker.messages(stream.prefix, committed=False)
    assert len(everything) > len(stream.announcements())  # so some were sent twice


def test_a_table_that_two_oracle_nodes_meet_in_flight_is_announced_once(make_stream, broker):
    """It was there before it was selected, so the log has no DDL for it. Oracle is the stand-in."""
    stream = make_stream(broker, "oracle", nodes=2)
    stream.source.run(JOURNAL, "CREATE TABLE fresh (id NUMBER(9) PRIMARY KEY)")
    stream.write_groups(f"TABLEEXCLUDE {stream.source.name}.fresh", load="NONE")
    stream.run_groups_once()
    stream.write_groups(load="NONE")
    crash = {"TAILRACE_PAUSE_AT": "tables-captured", "TAILRACE_CRASH_AT": "change-captured"}
    extract = stream.start("run", "extract", **crash)
    extract.until_paused()
    a, b = stream.source.session(1), stream.source.session(2)
    a.run("INSERT INTO fresh VALUES (1)")
    b.run("INSERT INTO journal VALUES (1)", "COMMIT", "INSERT INTO fresh VALUES (2)", "COMMIT")
    a.run("COMMIT")
    extract.send(signal.SIGCONT)
    extract.finish(KILLED)
    stream.run("run", "extract", "--once")
    for point in ("schema-published", "stream-flushed", "after-target-commit"):
        stream.run("run", "replicat", "--once", expect=KILLED, TAILRACE_CRASH_AT=point)
    stream.run_groups_once()

    assert stream.announcements() == [("CREATE", "JOURNAL", ["N"]), ("CREATE", "FRESH", ["ID"])]
    events = stream.events(f"{stream.source.schema}.FRESH")
    assert [event["after"]["ID"] for event in events] == [2, 1]


@pytest.mark.slow
def test_a_load_that_is_cut_off_repeats_no_row(stream):
    stream.source.run(TABLES, "CREATE TABLE chosen (id int PRIMARY KEY)")
    stream.source.run("INSERT INTO chosen SELECT generate_series(1, 3000)")
    # More than nine chunks, so that its load is cut off whichever table's chunks come first.
    stream.source.run("INSERT INTO journal SELECT generate_series(-6000, -3001)")
    stream.write_groups(
        "EXTTRAIL dirdat/aa, KILOBYTES 16\nPURGEOLDEXTRACTS\nLOADOPTIONS CHUNKKILOBYTES 16\n"
        "TABLE public.chosen, FILTER (id > 0);"
    )
    numbers = itertools.count()
    for chunks in (3, 3, 5, 9):
        point = f"load-chunk-synced:{chunks}"
        stream.run("run", "extract", "--once", expect=KILLED, TAILRACE_CRASH_AT=point)
        stream.source.run(f"INSERT INTO journal VALUES ({next(numbers)})")
        stream.run("run", "replicat", "--once", expect=KILLED, TAILRACE_CRASH_AT="stream-flushed")
        stream.run("run", "replicat", "--once")
    stream.run_groups_once()

    stream.assert_mirrors("t", "journal", "chosen")
    assert stream.operations("t") == stream.operations("chosen") == "r" * 3000
    assert stream.operations("journal") == "r" * 6004
    assert len(stream.announcements()) == 3


@pytest.mark.slow
def test_a_large_staged_load_and_catch_up_go_out_in_parts(stream):
    stream.source.run("CREATE TABLE journal AS SELECT generate_series(-3000, -1) AS x")
    stream.write_groups("LOADOPTIONS CHUNKKILOBYTES 16, ROWSPERSECOND 1000")
    stream.run("run", "extract", expect=KILLED, TAILRACE_CRASH_AT="source-established")
    numbers = itertools.count()
    with writing(stream.source, lambda: f"INSERT INTO journal VALUES ({next(numbers)})"):
        stream.run("run", "extract", expect=KILLED, TAILRACE_CRASH_AT="load-catching-up")
    stream.run("run", "extract", "--once")

    for paused, crash in [
        ("loaded-row-published", "staged-part-published"),
        ("change-applied", "catch-up-part-published"),
    ]:
        replicat = stream.start(
            "run", "replicat", "--once",
            TAILRACE_PAUSE_AT=paused, TAILRACE_CRASH_AT=crash,
        )  # fmt: skip
        replicat.until_paused()
        outlast(1.1)
        replicat.send(signal.SIGCONT)
        replicat.finish(KILLED)
        assert 0 < len(stream.events("journal")) < sum(stream.source_rows("journal").values())
    stream.run("run", "replicat", "--once")
    stream.assert_mirrors("journal")
    assert "t" not in stream.operations("journal")


def outlast(seconds):
    """Where a timeout of the program's is itself what is tested."""
    end = time.monotonic() + seconds
    wait_until(lambda: time.monotonic() > end, "the time has passed")


@pytest.mark.slow
def test_kills_of_each_process_and_of_the_broker_under_writes(make_stream, own_broker):
    broker = own_broker()
    stream = make_stream(broker)
    stream.source.run(TABLES)
    stream.write_groups("LOADOPTIONS CHUNKKILOBYTES 16, ROWSPERSECOND 2000")
    chance = random.Random(int(os.environ.get("TAILRACE_TEST_SEED", "1")))
    numbers = itertools.count()
    added = []

    def work():
        number = next(numbers)
        if number % 400 == 399 and stream.status("extract")["state"] == "running":
            added.append(f"c{number}")
            return f"ALTER TABLE t ADD c{number} int"
        return (
            f"UPDATE t SET n = n + 1 WHERE id = {number * 7 % 3000 + 1};"
            f"INSERT INTO journal VALUES ({number})"
        )

    stream.run("run", "extract", expect=KILLED, TAILRACE_CRASH_AT="load-chunk-synced")
    stream.run("run", "replicat", "--once")
    groups = {name: stream.start("run", name) for name in ("extract", "replicat")}
    victims = ["extract", "replicat"] * 5 + ["broker"] * 2
    chance.shuffle(victims)
    with writing(stream.source, work):
        for victim in victims:
            seen = stream.status("replicat").get("trail")
            groups["replicat"].until(
                lambda seen=seen: stream.status("replicat").get("trail") != seen, "it has got on"
            )
            if victim == "broker":
                broker.restart(kill=True)
            else:
                groups[victim].kill()
                groups[victim] = stream.start("run", victim)
    for process in groups.values():
        process.until(lambda: "TR-" in process.output, "it has started")  # noqa: B023
        process.stop()
    wait_until(
        lambda: stream.start("run", "extract", "--once").wait() == 0, "the old session has gone"
    )
    stream.run("run", "replicat", "--once")

    stream.assert_mirrors("t", "journal")
    loaded = [event["after"]["id"] for event in stream.events("t") if event["op"] == "r"]
    assert sorted(loaded) == list(range(1, 3001))
    assert "t" not in stream.operations("journal")
    widths = [len(columns) for _, table, columns in stream.announcements() if table == "t"]
    assert widths == list(range(2, 3 + len(added)))


def copy_of(stream, name):
    other = stream.elsewhere(name)
    shutil.copytree(stream.directory, other.directory)
    return other


@pytest.mark.slow
def test_a_second_instance_fences_the_first_for_good(stream):
    stream.source.run(TABLES)
    stream.write_groups()
    stream.run_groups_once()
    stream.source.run("INSERT INTO journal VALUES (1)", "INSERT INTO journal VALUES (2)")
    stream.run("run", "extract", "--once")
    other = copy_of(stream, "other")

    # In the midst of a transaction.
    first = stream.start("run", "replicat", TAILRACE_PAUSE_AT="stream-flushed")
    first.until_paused()
    other.run("run", "replicat", "--once")
    first.send(signal.SIGCONT)
    assert f"in {other.directory}" in first.finish(1).partition("TR-01900")[2]
    assert stream.operations("journal") == "r" * 3000 + "cc"

    # A manager leaves it down; and so it does one that was replaced while it was dead.
    manager_file = stream.directory / "dirprm/mgr.prm"
    manager_file.write_text("AUTOSTART REPLICAT *\nAUTORESTART REPLICAT *, WAITSECONDS 1\n")
    fenced = stream.status("replicat")["started"]
    manager = stream.start("manager")
    manager.until_it_says("TR-01900")
    outlast(2)
    assert stream.status("replicat")["started"] == fenced
    manager.stop()

    stream.source.run("INSERT INTO journal VALUES (3)")
    stream.run("run", "extract", "--once")
    shutil.copytree(stream.directory / "dirdat", other.directory / "dirdat", dirs_exist_ok=True)
    stream.run("run", "replicat", expect=KILLED, TAILRACE_CRASH_AT="stream-flushed")
    second = other.start("run", "replicat")
    second.until(lambda: stream.mirrors("journal"), "it has taken over")
    manager = stream.start("manager")
    manager.until_it_says("TR-01900")
    manager.stop()
    assert second.running
    assert "WARNING" not in second.output
    second.stop()

    # While idle, and by hand.
    extract = stream.start("run", "extract")
    first = stream.start("run", "replicat")
    first.until(lambda: stream.status("replicat")["state"] == "running", "it has taken over")
    other.run("run", "replicat", "--once")
    assert "TR-01900" in first.finish(1)
    extract.stop()
    assert stream.operations("journal") == "r" * 3000 + "ccc"


def test_one_that_wakes_up_overdue_does_not_fence_its_successor(stream):
    stream.source.run("CREATE TABLE journal (x int)")
    stream.write_groups()
    stream.run_groups_once()
    stream.source.run("INSERT INTO journal VALUES (1), (2)")
    stream.run("run", "extract", "--once")
    other = copy_of(stream, "other")
    stream.configure(**{"transaction.timeout.ms": 2000, "fetch.wait.max.ms": 0})
    stream.write_groups()
    first = stream.start("run", "replicat", TAILRACE_PAUSE_AT="change-applied")
    first.until_paused()
    outlast(2)
    second = other.start("run", "replicat", "--once", TAILRACE_PAUSE_AT="stream-flushed")
    second.until_paused()
    first.send(signal.SIGCONT)
    assert "TR-01900" in first.finish(1)
    second.send(signal.SIGCONT)
    assert "aborted our transaction" not in second.finish(), first.output
    assert stream.operations("journal") == "cc"


def test_the_tables_of_a_load_trail_go_out_once_through_a_kill(stream):
    stream.source.run(TABLES)
    stream.write_groups()
    (stream.directory / "dirprm/extract.prm").write_text(
        f"EXTRACT extract\nSOURCEISTABLE\nSOURCEDB '{stream.source_url}'\nEXTTRAIL dirdat/aa\n"
        "LOADOPTIONS CHUNKKILOBYTES 8\nTABLE public.*;\n"
    )
    stream.run("run", "extract")
    replicat = stream.start(
        "run", "replicat", "--once",
        TAILRACE_PAUSE_AT="loaded-row-published:3002", TAILRACE_CRASH_AT="staged-part-published",
    )  # fmt: skip
    replicat.until_paused()
    outlast(1.1)
    replicat.send(signal.SIGCONT)
    replicat.finish(KILLED)
    assert "WARNING" not in stream.run("run", "replicat", "--once")
    assert stream.operations("t") == stream.operations("journal") == "r" * 3000


@pytest.mark.slow
def test_transactions_that_outlast_the_timeout(make_stream, own_broker):
    settings = {"transaction.abort.timed.out.transaction.cleanup.interval.ms": 100}
    broker = own_broker({**settings, "transaction.max.timeout.ms": 600_000})
    stream = make_stream(broker)
    stream.source.run("CREATE TABLE t (id int PRIMARY KEY, body text)")
    assert "TR-01811" in stream.sync_once(expect=1)
    stream.configure(**{"transaction.timeout.ms": 600_000})
    stream.write_groups()
    stream.source.run("INSERT INTO t VALUES (0, '')")
    stream.run_groups_once()

    # The broker aborts one that has stalled, which is no fencing: it is simply sent again.
    stream.configure(**{"transaction.timeout.ms": 3000})
    stream.write_groups()
    for key, stalled in enumerate(["replicat", "broker"], 1):
        stream.source.run(f"INSERT INTO t VALUES ({key}, '')")
        stream.run("run", "extract", "--once")
        replicat = stream.start("run", "replicat", "--once", TAILRACE_PAUSE_AT="stream-flushed")
        replicat.until_paused()
        if stalled == "replicat":
            broker.settle(stream.topic("t"))
        else:
            broker.pause()
        replicat.send(signal.SIGCONT)
        replicat.until_it_says("trying again")
        broker.resume()
        replicat.finish()
        assert stream.operations("t") == "r" + "c" * key

    # One that is too large by itself stops the group, and nothing of it is seen.
    slow = {"linger.ms": 50, "queue.buffering.max.messages": 20}
    stream.configure(**{"transaction.timeout.ms": 3000}, **slow)
    stream.write_groups()
    stream.source.run(
        "INSERT INTO t VALUES (3, '')",
        "INSERT INTO t SELECT g, md5(g::text) FROM generate_series(10, 5000) g",
    )
    stream.run("run", "extract", "--once")
    output = stream.run("run", "replicat", "--once", expect=1)
    assert "TR-01901 replicat: source transaction" in output
    assert stream.operations("t") == "rccc"
    stream.configure(**{"transaction.timeout.ms": 600_000})
    stream.write_groups()
    stream.run("run", "replicat", "--once")
    assert replayed(stream.events("t")) == stream.source_rows("t")
