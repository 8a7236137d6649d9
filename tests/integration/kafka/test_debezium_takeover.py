"""Carrying on from a stopped connector's slot, in its topics."""

import itertools
import json
from collections import Counter
from contextlib import closing

import pytest

from harness.waiting import wait_until
from support import writing

TABLE = "CREATE TABLE t (id int PRIMARY KEY)"
ROWS_A_TRANSACTION = 3


def slots(source):
    query = "SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"
    return [name for (name,) in source.run(query)]


def make_slot(stream):
    stream.source.run(f"SELECT pg_create_logical_replication_slot('{stream.prefix}', 'pgoutput')")


def ids(stream, table="t", settled=True):
    return [event["after"]["id"] for event in stream.events(table, settled=settled)]


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["killed", "stopped"])
def test_the_handover_under_writes_leaves_no_gap(stream, start_debezium, ending):
    source, broker = stream.source, stream.broker
    source.run(TABLE, "INSERT INTO t VALUES (0)")
    settings = {"slot.name": stream.prefix, "converter.schemas.enable": "false"}
    if ending == "stopped":
        settings |= {"publication.autocreate.mode": "filtered", "table.include.list": "public.t"}
    debezium = start_debezium(source, stream.prefix, settings)
    debezium.until_streaming()

    firsts = itertools.count(1, ROWS_A_TRANSACTION)
    rows = f"INSERT INTO t SELECT {{}} + generate_series(0, {ROWS_A_TRANSACTION - 1})"
    with writing(source, lambda: rows.format(next(firsts))) as commits:
        debezium.until(lambda: len(ids(stream)) > 100, "it has sent some changes")
        options = ["--no-load", "--take-over", stream.prefix]
        assert "its reader is still running" in stream.sync_once(*options, expect=1)
        if ending == "killed":
            debezium.kill()
        else:
            debezium.stop()
            offset = debezium.stored_offset()
            start = source.value(f"SELECT '0/0'::pg_lsn + {offset['lsn_commit']}")
            options += ["--start-at", start]
        is_free = f"SELECT NOT active FROM pg_replication_slots WHERE slot_name = '{stream.prefix}'"
        backlog = commits() + 50
        wait_until(lambda: commits() > backlog and source.value(is_free), "there is a backlog")
        sync = stream.start_sync(*options)
        sync.until_it_says("is left for you to drop")
        source.run("DROP PUBLICATION dbz_publication")
        later = (commits() + 50) * ROWS_A_TRANSACTION
        sync.until(lambda: later in ids(stream, settled=False), "it has passed the handover")
        sync.stop()
    stream.sync_once(*options)

    events = [json.loads(message.value) for message in broker.messages(stream.topic("t"))]
    writers = [event["source"]["version"] for event in events]
    assert [name for name, _ in itertools.groupby(writers)] == ["3.7.1.Final", "3.7.1.Tailrace"]
    counts = Counter(event["after"]["id"] for event in events)
    assert list(counts) == [id for (id,) in source.run("SELECT id FROM t ORDER BY id")]
    assert len({(event["after"]["id"], event["source"]["lsn"]) for event in events}) == len(counts)
    repeated = {event["source"]["txId"] for event in events if counts[event["after"]["id"]] > 1}
    assert max(counts.values()) <= 2
    assert ending == "killed" or repeated <= {offset["txId"]}
    assert [name.startswith("tailrace_") for name in slots(source)] == [True]


@pytest.mark.parametrize(("version", "crash"), [(15, "slot-copied"), (18, "source-established")])
def test_a_takeover_keeps_open_transactions_and_survives_a_kill(
    make_stream, broker, version, crash
):
    stream = make_stream(broker, f"postgres{version}")
    source = stream.source
    source.run(TABLE, "CREATE PUBLICATION \"Their, 'own'\" FOR TABLE t")
    make_slot(stream)
    source.run("INSERT INTO t VALUES (1)")
    options = ["--no-load", "--take-over", stream.prefix]

    # This one is older than our publication, through which its row can therefore never be read.
    with closing(source.connect(autocommit=False)) as connection:
        connection.cursor().execute("INSERT INTO t VALUES (3)")
        sync = stream.start_sync(*options, TAILRACE_CRASH_AT=crash)
        sync.until_it_says("waits for the transactions now open")
        source.run("INSERT INTO t VALUES (2)")
        connection.commit()
    assert sync.wait() != 0
    source.run("INSERT INTO t VALUES (4)")
    stream.sync_once(*options)
    source.run("CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)")
    source.run("INSERT INTO t VALUES (5)")
    stream.sync_once(*options)

    assert (ids(stream), ids(stream, "later")) == ([1, 2, 3, 4, 5], [1])
    assert stream.prefix not in slots(source)


def test_a_takeover_that_could_leave_a_gap_is_refused(stream):
    source, slot = stream.source, stream.prefix

    def refusal(name, *more):
        return stream.sync_once("--no-load", "--take-over", name, *more, expect=1)

    source.run(TABLE, "CREATE TABLE u (id int PRIMARY KEY)")
    assert "needs --no-load" in stream.sync_once("--take-over", slot, expect=2)
    assert "it does not exist" in refusal(slot)
    source.run(
        "CREATE PUBLICATION part FOR TABLE t, u WHERE (id > 0)",
        "CREATE PUBLICATION inserts FOR ALL TABLES WITH (publish = 'insert')",
        "CREATE PUBLICATION rows FOR ALL TABLES WITH (publish = 'insert, update, delete')",
    )
    make_slot(stream)
    assert "several publications" in refusal(slot)
    assert "its publication does not exist" in refusal(f"{slot},other")
    assert "lacks inserts, updates or deletes" in refusal(f"{slot},inserts")
    assert "lacks truncates" in refusal(f"{slot},rows")
    assert "lacks all or part of public.u" in refusal(f"{slot},part")
    assert "TR-00510" in refusal(f"{slot},part", "--tables", "public.t", "--start-at", "0/1")
    assert f"idle replication slot {slot}" in stream.plan("--no-load")
    assert slots(source) == [slot]
    assert source.value("SELECT count(*) FROM pg_publication") == 3
