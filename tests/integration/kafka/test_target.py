"""What goes to the topics, beyond the contents of a message."""

import json
import shutil
import signal

import pytest

from harness.tailrace import process_state
from harness.waiting import wait_until
from support import KILLED, writing

KEYED = "CREATE TABLE t (id int PRIMARY KEY, n int)"


def marks(stream, table):
    return [event["source"]["snapshot"] for event in stream.events(table)]


@pytest.mark.slow
def test_a_load_and_then_each_change_unfolded(stream):
    stream.source.run(
        f"{KEYED}; CREATE TABLE u (x int); CREATE TABLE v (id int PRIMARY KEY);"
        "CREATE TABLE w (x int); CREATE TABLE z (id int PRIMARY KEY);"
        "INSERT INTO t VALUES (1, 0), (2, 0), (3, 0); INSERT INTO u VALUES (7), (7), (8);"
        "INSERT INTO v VALUES (1), (2)"
    )
    plan = stream.plan("--prepare-source")
    assert f"public.t -> {stream.topic('t')}" in plan
    assert "int32" in plan
    assert stream.broker.topics(stream.prefix) == []

    stream.sync_once("--prepare-source")
    loaded = [marks(stream, table) for table in "tuv"]
    firsts, lasts = (sorted(each[at] for each in loaded) for at in (0, -1))
    assert firsts == ["first", "first_in_data_collection", "first_in_data_collection"]
    assert lasts == ["last", "last_in_data_collection", "last_in_data_collection"]
    assert loaded[0][1] == loaded[1][1] == "true"

    stream.source.run(
        "INSERT INTO t VALUES (4, 0); UPDATE t SET n = 1 WHERE id = 4; DELETE FROM t WHERE id = 4",
        "UPDATE t SET id = 9 WHERE id = 1; DELETE FROM u WHERE x = 8",
        "TRUNCATE v; INSERT INTO v VALUES (5)",
    )
    stream.sync_once("--prepare-source")
    assert [stream.operations(table) for table in "tuv"] == ["rrrcuddc", "rrrd", "rrtc"]
    stream.assert_mirrors(*"tuvwz")
    keyed = stream.broker.messages(stream.topic("t"))
    assert [json.loads(each.key)["id"] for each in keyed if each.value is None] == [4, 1]

    (state,) = stream.broker.topics(f"tailrace-state.{stream.prefix}.")
    assert stream.broker.topic_settings(state)["cleanup.policy"] == "compact"
    assert stream.broker.topic_settings(stream.history_topic)["retention.ms"] == "-1"
    assert stream.status("replicat")["counts"]["deletes"] == 2


def test_each_version_of_a_table_is_announced_once(stream):
    stream.source.run(f"{KEYED}; INSERT INTO t VALUES (1, 0)")
    stream.write_groups("EXTTRAIL dirdat/aa, KILOBYTES 4")
    stream.run_groups_once()
    stream.source.run(
        "ALTER TABLE t ADD note text;"
        " INSERT INTO t SELECT g, 0, 'x' FROM generate_series(2, 900) g",
        "CREATE TABLE empty (id int PRIMARY KEY)",
        "ALTER TABLE t RENAME TO renamed; INSERT INTO renamed VALUES (0, 0, 'y')",
        "DROP TABLE empty",
    )
    stream.run_groups_once()
    stream.run_groups_once()
    assert len(stream.trail_files()) > 2  # each of which repeats the definition
    assert stream.announcements() == [
        ("CREATE", "t", ["id", "n"]),
        ("ALTER", "t", ["id", "n", "note"]),
        ("CREATE", "empty", ["id"]),
        ("ALTER", "renamed", ["id", "n", "note"]),
        ("DROP", "empty", []),
    ]
    assert stream.operations("renamed") == "c"


def test_the_schema_change_topic_can_be_turned_off(stream):
    stream.configure(schema_changes="false")
    stream.source.run(KEYED)
    stream.sync_once()
    assert stream.prefix not in stream.broker.topics(stream.prefix)
    assert len(stream.read(stream.history_topic)[stream.history_topic]) == 1


@pytest.mark.slow
def test_a_reload_is_a_truncate_and_the_rows_again(stream):
    stream.source.run(f"{KEYED}; CREATE TABLE u (x int); INSERT INTO t VALUES (1, 0), (2, 0)")
    stream.source.run("INSERT INTO u VALUES (1)")
    stream.sync_once("--prepare-source")
    stream.source.run("ALTER TABLE t ALTER n TYPE int USING n + 5")
    stream.run("resync", "public.u")
    stream.sync_once("--prepare-source")
    assert [stream.operations(table) for table in "tu"] == ["rrtrr", "rtr"]
    stream.assert_mirrors("t", "u")


def test_topics_with_messages_are_not_loaded_into_unasked(stream):
    stream.source.run(f"{KEYED}; INSERT INTO t VALUES (1, 0), (2, 0)")
    stream.sync_once()
    stream.run("drop", stream.source_url)
    shutil.rmtree(stream.directory)
    stream.source.run("DELETE FROM t WHERE id = 1")
    assert f"TR-01907 the target's {stream.topic('t')} has messages" in stream.sync_once(expect=1)
    stream.sync_once("--recreate")
    assert stream.operations("t") == "rrtr"


def test_two_tables_may_not_share_a_topic_by_accident(stream):
    stream.source.run('CREATE TABLE "a b" (id int PRIMARY KEY); INSERT INTO "a b" VALUES (1)')
    stream.sync_once()
    stream.source.run("CREATE TABLE a_b (id int PRIMARY KEY); INSERT INTO a_b VALUES (2)")
    output = stream.sync_once(expect=1)
    assert "TR-00701" in output
    assert stream.topic("a_b") in output
    assert stream.operations("a_b") == "r"


@pytest.mark.slow
def test_a_topic_that_tables_share_is_not_truncated_for_one_of_them(stream):
    stream.source.run(f"{KEYED}; CREATE TABLE u (LIKE t INCLUDING ALL)")
    stream.source.run("INSERT INTO t VALUES (1, 0); INSERT INTO u VALUES (2, 0)")
    stream.write_groups()

    def write(more):
        (stream.directory / "dirprm/replicat.prm").write_text(
            f"REPLICAT replicat\nTARGETDB '{stream.target_url}'\nEXTTRAIL dirdat/aa\n{more}\n"
            "MAP public.t, TARGET public.t;\nMAP public.u, TARGET public.t;\n"
        )

    def assert_stops():
        stream.run("run", "extract", "--once")
        assert "TR-01908" in stream.run("run", "replicat", "--once", expect=1)
        assert stream.operations("t") == "rr"

    write("GETTRUNCATES")
    stream.run_groups_once()
    stream.source.run("TRUNCATE u")
    assert_stops()
    write("IGNORETRUNCATES")
    stream.run_groups_once()
    stream.run("resync", "public.u")
    stream.run("resync", "public.t")
    assert_stops()
    write("DDL AUTOSCHEMA INCLUDE OPTYPE RECREATE")
    stream.run_groups_once()
    stream.assert_mirrors("t")


def test_maps_shape_filter_and_copy_the_events(stream):
    stream.source.run(f"{KEYED}; ALTER TABLE t ADD secret text; INSERT INTO t VALUES (1, 5, 's')")
    stream.write_groups()
    (stream.directory / "dirprm/replicat.prm").write_text(
        f"REPLICAT replicat\nTARGETDB '{stream.target_url}'\nEXTTRAIL dirdat/aa\n"
        "REPERROR (DEFAULT, DISCARD)\n"
        "MAP public.t, TARGET out.plain, COLMAP (id = id, n = n);\n"
        "IGNOREDELETES\n"
        "MAP public.t, TARGET out.large, FILTER (n > 4), COLMAP (id = id,"
        " twice = @COMPUTE(n * 2));\n"
    )
    stream.run_groups_once()
    stream.source.run("INSERT INTO t VALUES (2, 1, 's'), (3, 6, 's')", "DELETE FROM t WHERE id = 1")
    assert "REPERROR has no effect" in stream.run_groups_once()
    assert [event["after"] for event in stream.events("out.plain")] == [
        *({"id": key, "n": n} for key, n in [(1, 5), (2, 1), (3, 6)]),
        None,
    ]
    large = [event["after"] for event in stream.events("out.large")]
    assert [(row["id"], sorted(row)) for row in large] == [(key, ["id", "twice"]) for key in (1, 3)]
    assert [table for _, table, _ in stream.announcements()] == ["plain", "large"]


def test_changes_during_a_load_follow_it_with_their_own_transactions(stream):
    stream.source.run(f"{KEYED}; INSERT INTO t SELECT g, 0 FROM generate_series(1, 10) g")
    stream.write_groups()
    extract = stream.start("run", "extract", "--once", TAILRACE_PAUSE_AT="load-snapshot-taken")
    extract.until_paused()
    numbers = [
        stream.source.value(f"UPDATE t SET n = 1 WHERE id = {key} RETURNING xmin::text::bigint")
        for key in (1, 2)
    ]
    extract.send(signal.SIGCONT)
    extract.finish()
    stream.run_groups_once()
    assert stream.operations("t") == "r" * 10 + "uu"
    assert [event["source"]["txId"] for event in stream.events("t")[10:]] == numbers


def test_a_table_that_leaves_in_mid_load_holds_no_trail(stream):
    stream.source.run(
        f"{KEYED}; CREATE TABLE u (x int); INSERT INTO u SELECT generate_series(1, 9000)"
    )
    stream.write_groups("LOADOPTIONS CHUNKKILOBYTES 16")
    stream.run("run", "extract", expect=KILLED, TAILRACE_CRASH_AT="load-chunk-synced:4")
    stream.run("run", "replicat", "--once")
    held = stream.status("replicat")
    assert held["needed"]["offset"] < held["trail"]["offset"]

    stream.write_groups("TABLEEXCLUDE public.u")
    stream.run_groups_once()
    stream.source.run("INSERT INTO t VALUES (1, 1)")
    stream.run_groups_once()
    assert "needed" not in stream.status("replicat")
    assert (stream.operations("t"), stream.operations("u")) == ("c", "")


def test_heartbeats_come_while_the_source_is_idle(stream):
    stream.configure(heartbeat_ms=500)
    stream.source.run(KEYED)
    topic = f"__debezium-heartbeat.{stream.prefix}"
    sync = stream.start_sync()
    sync.until(lambda: len(stream.broker.messages(topic)) >= 4, "heartbeats have come")
    sync.stop()


@pytest.mark.parametrize("limit", ["the client's", "the topic's"])
def test_a_message_that_is_too_large_stops_and_names_its_row(stream, limit):
    small = {"max.message.bytes": 100_000} if limit == "the topic's" else {}
    stream.broker.create_topic(stream.topic("t"), settings=small)
    stream.source.run("CREATE TABLE t (id int PRIMARY KEY, body text)")
    stream.sync_once()
    noise = (
        "(SELECT string_agg(md5(g::text), '') FROM generate_series(1,"
        f" {9000 if small else 65000}) g)"
    )
    stream.source.run(
        "INSERT INTO t SELECT g, 'small' FROM generate_series(1, 40) g",
        f"INSERT INTO t VALUES (41, 'with it'), (42, {noise}), (43, 'with it')",
        "INSERT INTO t VALUES (44, 'after it')",
    )
    output = stream.sync_once(expect=1)
    assert "TR-01814" in output
    assert "insert of public.t (id)=(42)" in output
    assert stream.operations("t") == "c" * 40

    stream.broker.set_topic_settings(stream.topic("t"), {"max.message.bytes": 5_000_000})
    stream.configure(**{"message.max.bytes": 5_000_000})
    stream.sync_once()
    assert stream.operations("t") == "c" * 44
    stream.assert_mirrors("t")


def test_a_batch_that_only_its_size_condemns_gets_through(stream):
    stream.broker.create_topic(stream.topic("t"), settings={"max.message.bytes": 3000})
    stream.configure(**{"linger.ms": 500})
    stream.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, body text);"
        "INSERT INTO t SELECT g, md5(g::text) FROM generate_series(1, 300) g"
    )
    assert "TR-01903" in stream.sync_once()
    assert stream.operations("t") == "r" * 300


def test_a_lost_directory_loses_and_repeats_nothing(stream):
    stream.source.run(f"{KEYED}; CREATE TABLE journal (x int); INSERT INTO t VALUES (1, 0)")
    options = ["--prepare-source", "--release-log", "apply"]
    stream.sync_once(*options)
    work = "UPDATE t SET n = n + 1; INSERT INTO journal SELECT n FROM t"
    with writing(stream.source, lambda: work):
        sync = stream.start_sync(*options)
        sync.until(lambda: len(stream.events("journal", settled=False)) > 20, "it has published")
        groups = [stream.status(name)["pid"] for name in ("extract", "replicat")]
        sync.kill()
        wait_until(lambda: not any(map(process_state, groups)), "both groups are gone")
    shutil.rmtree(stream.directory)
    stream.sync_once(*options)
    stream.assert_mirrors("t", "journal")
    counts = [event["after"]["n"] for event in stream.events("t")]
    assert counts == list(range(len(counts)))
    assert len(stream.announcements()) == 2


@pytest.mark.parametrize(
    ("ending", "complaint"),
    [
        ("", "prefix"),
        ("/topic?prefix=p", "names a topic"),
        ("?prefix=p&shemas=false", "unknown option `shemas`"),
        ("?prefix=p&no.such.property=1", "no.such.property"),
        ("?prefix=p&acks=1", "promises rest on that"),
        ("?prefix=p&partitions=0", "`partitions`"),
    ],
)
def test_a_wrong_url_is_refused_by_name(stream, ending, complaint):
    stream.target_url = stream.broker.url() + ending
    assert complaint in stream.sync_once(expect=2)
    assert not stream.directory.exists()
