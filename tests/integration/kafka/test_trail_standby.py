"""Copies of an extract and a replicat on several hosts."""

import ctypes
import os
import random
import re
import signal
from pathlib import Path

import pytest

from kafka.trail_hosts import Cluster, transfers
from paths.namespaces import Namespace
from support import KILLED, writing

SERVERS = "10.9.0.1"
STANDS_BY = "stands by"


def journal_rows(database):
    return database.value("SELECT count(*) FROM journal")


def until_more_arrives(pair, process):
    goal = journal_rows(pair.source) + 5
    process.until(lambda: journal_rows(pair.target) > goal, "new changes arrive")


@pytest.mark.slow
def test_standbys_wait_and_take_over_and_heed_no_position_of_their_own(pg, broker):
    cluster = Cluster(pg, broker)
    first = cluster.host("first").with_extract().with_replicat()
    elsewhere = broker.url(cluster.topic, **{"client.id": "second"})
    second = cluster.host("second").with_extract(url=elsewhere).with_replicat(url=elsewhere)
    first.once("e")
    first.once("r")
    running = [first.start("e"), first.start("r")]
    with writing(pg.source, transfers(cluster.rows)):
        until_more_arrives(pg, running[0])
        second.admin(
            "ADD EXTRACT e, TRANLOG, SCN 99999999999",
            f"ADD EXTTRAIL '{elsewhere}', EXTRACT e",
            f"ADD REPLICAT r, EXTTRAIL '{elsewhere}', EXTSEQNO 0",
        )
        third = cluster.host("third").with_extract().with_replicat()
        waiting, idle = [second.start("e"), second.start("r")], [third.start("e"), third.start("r")]
        for each in waiting + idle:
            each.until_it_says(STANDS_BY)
        assert [second.status(group)["state"] for group in "er"] == ["standby"] * 2
        assert second.admin("INFO ALL").count("STANDBY") == 2
        for each in idle:
            each.stop()
        third.admin("DELETE REPLICAT r", "DELETE EXTRACT e")
        until_more_arrives(pg, running[0])
        assert "aborted our transaction" not in running[0].output

        pg.source.run("ALTER TABLE accounts ADD rank int DEFAULT 3")
        for each in running:
            each.kill()
        until_more_arrives(pg, waiting[1])
        assert all("is not heeded" in each.output for each in waiting)
        pg.source.run("CREATE TABLE later AS SELECT 1 AS n", "ALTER TABLE accounts DROP rank")
        until_more_arrives(pg, waiting[1])

        # The first host comes back with a checkpoint of long ago.
        running = [first.start("e"), first.start("r")]
        for each in waiting:
            each.stop()
        until_more_arrives(pg, running[1])
    cluster.until_equal(*running)
    assert len(first.consumers()) == 1
    second.admin("DELETE REPLICAT r", "DELETE EXTRACT e")
    cluster.fill(1)
    cluster.until_equal(*running)
    kinds = first.run("trail", "dump", cluster.url)
    assert kinds.count(" load_row ") == cluster.rows


@pytest.mark.slow
def test_a_load_resumes_on_one_empty_host_after_another(pg, broker):
    cluster = Cluster(pg, broker, rows=30000)
    options = "LOADOPTIONS CONNECTIONS 1, CHUNKKILOBYTES 32, ROWSPERSECOND 600"
    points = ["source-established", "load-chunk-synced:6", "checkpoint-sent:3", "trail-sent:6"]
    points += ["load-reconciling", "trail-committed:8", "load-chunk-written:3"]
    hosts = [cluster.host(f"host{number}").with_extract(options) for number in range(len(points))]
    replicat = cluster.host("target").with_replicat().start("r")
    with writing(pg.source, transfers(cluster.rows)):
        for host, point in zip(hosts, points, strict=True):
            host.start("e", TAILRACE_CRASH_AT=point).finish(KILLED)
        assert any(re.match(rb"\d+-\d+ ", each.key) for each in broker.messages(cluster.state))
        host = cluster.host("last").with_extract()
        host.start("e", TAILRACE_CRASH_AT="load-catching-up").finish(KILLED)
        extract = hosts[1].with_extract().start("e")  # whose spools are of long ago
        extract.until_it_says("read all of public.accounts")
    cluster.until_equal(extract, replicat)

    dump = host.run("trail", "dump", cluster.url)
    assert len(re.findall(r" load_begin .*accounts", dump)) == 1
    extract.until(
        lambda: all(re.match(b"base|delta", each.key) for each in broker.messages(cluster.state)),
        "the spools are trimmed away",
    )


def test_random_kills_of_all_copies_under_writes(pg, broker):
    cluster = Cluster(pg, broker, rows=2000)
    options = "RELEASELOG ON APPLY\nPURGEOLDEXTRACTS\nLOADOPTIONS CHUNKKILOBYTES 32"
    hosts = [cluster.host(name).with_extract(options).with_replicat() for name in "ab"]
    chance = random.Random(int(os.environ.get("TAILRACE_TEST_SEED", "1")))
    hosts[0].once("r")
    processes = {(host, group): host.start(group) for host in hosts for group in "er"}
    with writing(pg.source, transfers(cluster.rows)) as commits:
        for _ in range(16):
            goal = commits() + chance.randint(5, 120)
            host, group = victim = chance.choice(list(processes))
            processes[victim].until(lambda goal=goal: commits() > goal, "more is written")
            processes[victim].kill()
            processes[victim] = host.start(group)
    cluster.until_equal(*processes.values())
    assert len(hosts[0].consumers()) == 1


@pytest.mark.slow
def test_a_frozen_primary_that_wakes_up_writes_nothing(pg, broker):
    cluster = Cluster(pg, broker)
    first, second = (cluster.host(name).with_extract().with_replicat() for name in "ab")
    first.once("e")
    first.once("r")
    # So that a takeover fails if it waits for the end of a frozen writer's transaction.
    first.with_extract(url=broker.url(cluster.topic, **{"transaction.timeout.ms": 900000}))

    def end_sessions(database):
        database.run(
            "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'"
            " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
            " AND granted"
        )

    with writing(pg.source, transfers(cluster.rows)):
        old_replicat = first.start("r", TAILRACE_PAUSE_AT="before-target-commit:3")
        old_extract = first.start("e", TAILRACE_PAUSE_AT="trail-sent:20")
        old_extract.until_paused()
        old_replicat.until_paused()
        end_sessions(pg.source)
        end_sessions(pg.target.database)
        replicat = second.start("r")
        replicat.until_it_says("taking over")
        extract = second.start("e")
        until_more_arrives(pg, replicat)
        for each in old_extract, old_replicat:
            each.send(signal.SIGCONT)
        old_extract.until_it_says("aborted our transaction")
        for each in old_extract, old_replicat:
            each.until_it_says(STANDS_BY)
        old_extract.stop()

        # One that froze with the lock in hand wakes up to shut the rightful writer out.
        extract.stop()
        late = first.start("e", TAILRACE_PAUSE_AT="source-claimed")
        late.until_paused()
        end_sessions(pg.source)
        extract = second.start("e")
        until_more_arrives(pg, extract)
        late.send(signal.SIGCONT)
        extract.until_it_says("aborted our transaction")
        until_more_arrives(pg, extract)
    cluster.until_equal(extract, replicat, late, old_replicat)


@pytest.fixture
def cabled_host():
    """Moves this test and its servers into a network of their own, with a cable to another."""
    near, far = Namespace(), Namespace()
    near.ip(f"link add near type veth peer name far netns {far.pid}")
    for side, name, address in (near, "near", SERVERS), (far, "far", "10.9.0.2"):
        side.ip(f"address add {address}/30 dev {name}")
        side.ip(f"link set {name} up")
    setns = ctypes.CDLL(None).setns
    with Path("/proc/self/ns/net").open() as home, Path(f"/proc/{near.pid}/ns/net").open() as away:
        assert setns(away.fileno(), 0) == 0
        yield far
        assert setns(home.fileno(), 0) == 0
    near.close()
    far.close()


@pytest.mark.slow
def test_standbys_take_over_from_a_host_that_vanishes(cabled_host, make_pair, own_broker):
    pair = make_pair(own={"fsync": "off", "listen_addresses": "*"})
    for database in pair.source, pair.target.database:
        with (database.server.data / "pg_hba.conf").open("a") as rules:
            rules.write(f"host all all {SERVERS}/30 trust\n")
        database.run("SELECT pg_reload_conf()")
    pair.source_url = pair.source_url.replace("127.0.0.1", SERVERS)
    pair.target_url = pair.target_url.replace("127.0.0.1", SERVERS)
    cluster = Cluster(pair, own_broker(address=SERVERS))
    first, second = (cluster.host(name).with_extract().with_replicat() for name in "ab")
    first.deployment.launcher[:0] = cabled_host.launcher
    first.once("e")
    vanishing = [first.start("e"), first.start("r")]
    vanishing[1].until(cluster.is_equal, "the load is applied")
    vanishing[0].until_it_says("capturing")
    standbys = [second.start("e"), second.start("r")]
    with writing(pair.source, transfers(cluster.rows)):
        for each in standbys:
            each.until_it_says(STANDS_BY)
        cabled_host.ip("link set far down")
        for each in standbys:
            each.until_it_says("taking over")
        until_more_arrives(pair, standbys[1])
        cabled_host.ip("link set far up")
        for each in vanishing:
            each.until_it_says(STANDS_BY)
    cluster.until_equal(*standbys)
