"""A trail in a topic: what gets through it, what feeds back, and what is refused."""

import json
import re
import signal
import socket

import pytest

from harness.waiting import wait_until
from kafka.trail_hosts import Cluster, transfers
from support import writing

GAP = "gap in the trail"
FILLER = ("filler", None)


@pytest.mark.slow
def test_any_row_reaches_replicats_on_hosts_without_a_trail(make_pair, broker):
    pair, other = make_pair(), make_pair("postgres15-sqlite")
    cluster = Cluster(pair, broker, **{"topic.max.message.bytes": 100000})
    source = cluster.host("source").with_extract()
    first = cluster.host("first").with_replicat()
    second = cluster.host("second").with_replicat(other.target_url)

    replicat = first.start("r")
    replicat.until_it_says("created the topic")
    source.once("e")
    cluster.fill(200)
    pair.source.run(
        "UPDATE accounts SET note = (SELECT string_agg(md5(n::text), '')"
        " FROM generate_series(1, 100000) n) WHERE id = 1",
        "ALTER TABLE accounts ADD rank int DEFAULT 7",
        "DELETE FROM accounts WHERE id = 2",
    )
    source.once("e")
    cluster.until_equal(replicat)
    replicat.stop()
    second.once("r")
    assert cluster.is_equal(other.target)

    second.lose_state()
    pair.source.run("INSERT INTO journal VALUES (1, 1)")
    source.once("e")
    second.once("r")
    assert cluster.is_equal(other.target)

    assert not list(pair.work.glob("*/tailrace/dirdat/*"))
    assert len(source.consumers()) == 2  # of one name, but for two targets
    assert broker.topic_settings(cluster.topic)["retention.ms"] == "-1"
    assert broker.topic_settings(cluster.board)["cleanup.policy"] == "compact"
    dump = source.run("trail", "dump", "--json", cluster.url)
    kinds = [json.loads(line)["record"] for line in dump.splitlines()]
    assert kinds.count("load_row") == 200
    assert kinds.count("header") == cluster.notes()["mark"]["durable"]["sequence"] + 1 > 3


@pytest.mark.slow
def test_positions_feed_back_and_a_consumer_that_is_down_holds_its_place(make_pair, broker):
    pair, other = make_pair(), make_pair()
    cluster = Cluster(pair, broker)
    source = cluster.host("source").with_extract("RELEASELOG ON APPLY\nPURGEOLDEXTRACTS")
    quick = cluster.host("quick").with_replicat()
    slow = cluster.host("slow").with_replicat(other.target_url)
    slow.once("r")
    slow_name = slow.status("r")["consumer"]
    replicat = quick.start("r")
    replicat.until(lambda: len(cluster.notes()) == 2, "both have reported")
    quick_name = quick.status("r")["consumer"]
    extract = source.start("e")
    cluster.until_equal(extract, replicat)

    def fill():
        before = pair.source.value("SELECT pg_current_wal_lsn()")
        cluster.fill(200)
        cluster.until_equal(extract, replicat)
        extract.until(
            lambda: source.consumers()[quick_name]["trail_backlog_bytes"] == 0, "it has reported"
        )
        return lambda: pair.source.value(
            f"SELECT confirmed_flush_lsn > '{before}' FROM pg_replication_slots"
            f" WHERE slot_name = '{pair.slot}'"
        )

    is_released = fill()
    extract.until(lambda: source.consumers()[quick_name]["heartbeat"], "a heartbeat is back")
    assert source.status("e")["positions"]["log_held_by"] == slow_name
    shown = re.compile(f"{slow_name}, stopped.* behind; on ")
    extract.until(lambda: shown.search(source.admin("INFO EXTRACT e, DETAIL")), "INFO shows it")
    assert not is_released()
    assert cluster.first_offset() == 0
    assert "just reported" in source.admin(f"DELETE CONSUMER {quick_name}, EXTRACT e", expect=1)

    slow.once("r")
    assert cluster.is_equal(other.target)
    extract.until(is_released, "the log is released")
    extract.until(cluster.first_offset, "the topic is trimmed")

    is_released = fill()
    needed = cluster.notes()[f"consumer {slow_name}"]["needed"]["sequence"]
    held = cluster.notes()[f"file {needed}"]["first_offset"]
    assert cluster.first_offset() <= held
    source.admin(f"DELETE CONSUMER {slow_name}, EXTRACT e")
    extract.until(is_released, "the log is released")
    extract.until(lambda: cluster.first_offset() > held, "the topic is trimmed")
    assert GAP in slow.once("r", expect=1)

    assert len(source.consumers()) == 2
    replicat.stop()
    quick.admin("DELETE REPLICAT r")
    slow.admin("DELETE REPLICAT r")
    wait_until(lambda: not source.consumers(), "no consumer is left")
    extract.stop()
    source.admin("DELETE EXTRACT e")
    assert pair.slot is None
    assert "writer" not in cluster.notes()


def test_a_load_waits_for_a_replicat_on_another_host(pg, broker):
    cluster = Cluster(pg, broker, rows=20000)
    options = "LOADOPTIONS CHUNKKILOBYTES 200, BACKLOGMEGABYTES 1"
    source, target = cluster.host("a").with_extract(options), cluster.host("b").with_replicat()
    target.once("r")
    extract = source.start("e")
    extract.until_it_says("the load waits")
    assert source.status("e")["state"] == "loading"
    cluster.until_equal(extract, target.start("r"))


@pytest.mark.slow
def test_what_a_topic_has_lost_is_a_gap_which_a_resync_mends(pg, broker):
    cluster = Cluster(pg, broker)
    source, target = cluster.host("a").with_extract(), cluster.host("b").with_replicat()

    def resync():
        source.run("resync", "--all", "e")
        source.once("e")
        target.once("r")
        pg.assert_equal()

    source.once("e")
    target.once("r")
    cluster.fill(200)
    source.once("e")
    last = cluster.notes()["mark"]["durable"]["sequence"]
    broker.delete_records(cluster.topic, cluster.notes()[f"file {last}"]["first_offset"])
    assert re.search(f"{GAP}.*retention", target.once("r", expect=1))
    assert pg.target.value("SELECT count(*) FROM journal") == 0
    broker.delete_records(cluster.topic)
    assert GAP in source.once("e", expect=1)
    resync()

    producer = broker.producer()
    producer.produce(cluster.topic, b"hello", b"stranger")
    producer.flush()
    cluster.fill(1)
    source.once("e")
    assert re.search(f"{GAP}.*another writer", target.once("r", expect=1))
    resync()

    cluster.fill(1)
    source.once("e")
    broker.delete_topic(cluster.topic)
    assert re.search(f"{GAP}.*deleted", target.once("r", expect=1))
    assert GAP in source.once("e", expect=1)  # which has made it anew
    assert GAP in target.once("r", expect=1)
    resync()

    broker.delete_topic(cluster.board)
    assert re.search(f"{GAP}.*{cluster.board}", source.once("e", expect=1))
    broker.delete_topic(cluster.state)
    assert "gap in the log" in source.once("e", expect=1)
    resync()


def post(broker, topic, notes):
    producer = broker.producer()
    for name, note in notes:
        producer.produce(topic, key=name, value=note)
    assert producer.flush(60) == 0


@pytest.mark.parametrize("loss", ["seen", "unseen", "unseen until all is written"])
def test_under_release_on_apply_even_the_loss_of_all_topics_loses_nothing(pg, broker, loss):
    """Unseen, the new board has grown past the replicat's offset in the old one."""
    cluster = Cluster(pg, broker)
    first, second = (cluster.host(name).with_extract("RELEASELOG ON APPLY") for name in "ab")
    target = cluster.host("c").with_replicat()
    target.once("r")
    extract, replicat = first.start("e"), target.start("r")
    cluster.until_equal(extract, replicat)
    post(broker, cluster.board, [FILLER] * 500)
    cluster.fill(1)
    cluster.until_equal(extract, replicat)
    extract.stop()
    first.once("e")
    if loss != "seen":
        replicat.send(signal.SIGSTOP)
    cluster.fill(50)
    reports = {name: note for name, note in cluster.notes().items() if "r-" in name}
    assert reports
    for topic in cluster.topic, cluster.board, cluster.state:
        broker.delete_topic(topic)
    extract = second.start("e")
    extract.until_it_says("is rebuilt" if loss == "seen" else "waits to hear from")
    if loss == "unseen until all is written":
        post(broker, cluster.board, [(name, json.dumps(note)) for name, note in reports.items()])
        extract.until_it_says("capturing")
        extract.stop()
        second.once("e")
    if loss != "seen":
        post(broker, cluster.board, [FILLER] * 2000)
        replicat.send(signal.SIGCONT)
    cluster.until_equal(replicat)


def test_a_replication_moves_from_files_to_a_topic_by_a_resync(pg, broker):
    cluster = Cluster(pg, broker)
    host = cluster.host("a").with_extract(url="aa").with_replicat(url="aa")
    host.once("e")
    host.once("r")
    cluster.fill(1)
    assert "gap in the log" in host.with_extract().once("e", expect=1)
    host.with_extract(url="aa").once("e")  # whose checkpoint has come to no harm
    host.with_extract().with_replicat().run("resync", "--all", "e")
    host.once("e")
    host.once("r")
    pg.assert_equal()
    assert [each["host"] for each in host.consumers().values()] == [socket.gethostname()]


@pytest.mark.slow
def test_a_replicat_for_kafka_goes_on_from_any_host(pg, broker):
    cluster = Cluster(pg, broker)
    source = cluster.host("source").with_extract()
    prefix = f"events_{cluster.topic}"
    hosts = [cluster.host(name).with_replicat(broker.url(prefix=prefix)) for name in "ab"]
    source.once("e")
    for amount, host in enumerate(hosts * 2):
        pg.source.run(f"INSERT INTO journal VALUES (1, {amount})")
        source.once("e")
        host.once("r")
    journal, accounts = f"{prefix}.public.journal", f"{prefix}.public.accounts"
    broker.settle(journal, accounts)
    rows = [json.loads(each.value)["payload"]["after"] for each in broker.messages(journal)]
    assert [row["amount"] for row in rows] == [0, 1, 2, 3]
    assert len(broker.messages(accounts)) == cluster.rows
    assert len(source.consumers()) == 1


@pytest.mark.slow
def test_an_idle_trail_moves_on_before_its_last_file_expires(pg, broker):
    cluster = Cluster(pg, broker)
    source, target = cluster.host("a").with_extract(), cluster.host("b").with_replicat()
    source.once("e")
    target.once("r")
    old_end = broker.offsets(cluster.topic)[1]
    last = cluster.notes()["mark"]["durable"]["sequence"]

    # The broker looks for what has expired only every five minutes, so this test does it.
    broker.set_topic_settings(cluster.topic, {"retention.ms": 4000})
    extract = source.start("e")
    extract.until_it_says("capturing")
    broker.set_topic_settings(cluster.topic, {"retention.ms": -1})
    extract.until(lambda: f"file {last + 1}" in cluster.notes(), "a new file begins")
    extract.stop()
    source.once("e")
    target.once("r")
    broker.delete_records(cluster.topic, old_end)
    cluster.fill(1)
    source.once("e")
    target.once("r")
    pg.assert_equal()


@pytest.mark.slow
def test_what_cannot_work_is_refused_by_name(pg, broker):
    cluster = Cluster(pg, broker)
    host = cluster.host("a")

    def refusal(expect, more="", **options):
        return host.with_extract(more, **options).once("e", expect=expect)

    for name, partitions, settings, words in [
        ("wide", 2, {}, "partitions=2"),
        ("compacted", 1, {"cleanup.policy": "compact"}, "cleanup.policy=compact"),
        ("foreign", 1, {}, "not of a trail"),
    ]:
        topic = f"{cluster.topic}_{name}"
        broker.create_topic(topic, partitions, settings)
        if name == "foreign":
            producer = broker.producer()
            producer.produce(topic, b"hello", b"stranger")
            producer.flush()
        assert words in refusal(1, url=broker.url(topic))
    assert len(broker.messages(topic)) == 1
    assert pg.slot is None

    assert "names no topic" in refusal(2, url=broker.url())
    assert "amqp://" in refusal(2, url="amqp://127.0.0.1/aa")
    assert "share its extract" in refusal(2, "TABLE other.*;\nEXTTRAIL bb")
    assert "be an EXTFILE" in refusal(2, f"EXTFILE '{cluster.url}'")
    assert "on a path" in host.admin(f"ADD EXTRACT p, EXTTRAILSOURCE '{cluster.url}'", expect=2)
    host.write("mgr", f"PURGEOLDEXTRACTS '{cluster.url}'\n")
    assert "in its extract" in host.run("check", host.directory / "dirprm/mgr.prm", expect=2)
    (host.directory / "dirprm/mgr.prm").unlink()

    for url in [cluster.url.replace("//", "//me:hush@"), f"{cluster.url}?sasl.password=hush"]:
        said = refusal(2, url=url) + host.admin(f"ADD REPLICAT x, EXTTRAIL '{url}'", expect=2)
        assert said.count("config=FILE") == 2
        assert "hush" not in said + host.run("status", "--json")
    stored = [path for path in host.directory.glob("dir[cr]*/*") if path.is_file()]
    assert not any(b"hush" in path.read_bytes() for path in stored)

    extract = host.with_extract().start("e")
    extract.until(lambda: host.status("e")["state"] == "running", "it runs")
    rival = cluster.host("b").with_extract(name="rival")
    assert f"written by the replication {cluster.topic}" in rival.once("e", expect=1)
    cluster.fill(1)
    cluster.until_equal(extract, cluster.host("c").with_replicat().start("r"))
    assert "aborted our transaction" not in extract.stop()


@pytest.mark.slow
def test_a_broker_that_is_killed_or_paused_loses_and_repeats_nothing(pg, own_broker):
    broker = own_broker()
    cluster = Cluster(pg, broker)
    source, target = cluster.host("a").with_extract(), cluster.host("b").with_replicat()
    source.once("e")
    target.once("r")
    extract, replicat = source.start("e"), target.start("r")

    def until_more_arrives():
        goal = pg.source.value("SELECT count(*) + 10 FROM journal")
        replicat.until(lambda: pg.target.value("SELECT count(*) FROM journal") > goal, "it flows")

    with writing(pg.source, transfers(cluster.rows)):
        until_more_arrives()
        broker.kill()
        assert "does not answer" in json.dumps(source.deployment.status("e")["warnings"])
        broker.start()
        until_more_arrives()
        broker.pause()
        assert "does not answer" in json.dumps(source.deployment.status("e")["warnings"])
        assert "REPLICAT" in target.admin("INFO REPLICAT r, DETAIL", "LAG REPLICAT r")
        extract.until_it_says("does not answer")
        broker.resume()
        until_more_arrives()
    cluster.until_equal(extract, replicat)
    extract.until(
        lambda: [each["trail_backlog_bytes"] for each in source.consumers().values()] == [0],
        "its reports come again",
    )
    broker.pause()
    extract.stop()
    replicat.stop()
