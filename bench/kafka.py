"""PostgreSQL to Kafka beside Debezium, and a trail in Kafka beside one in files."""

import json
import resource
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from confluent_kafka import TopicPartition

from bench.floors import Floor, hold_log, read_log, read_tables
from bench.kafka_floor import rewrite
from bench.measurement import PATIENCE, Measurement, Outcome, cost, measuring, peaks_in_megabytes
from bench.paths import write
from bench.workloads import digest, empty_source, pgbench, pgbench_tables, settle
from harness.debezium import Debezium
from harness.kafka import Broker, running_broker
from harness.postgres import Database, Server
from harness.tailrace import OPTIMISED_PROGRAM, Deployment, Process
from harness.waiting import wait_until

GOAL_RATE = 5
GOAL_MEMORY = 10
GOAL_TAKEOVER_SECONDS = 10
TABLES = ["pgbench_accounts", "pgbench_branches", "pgbench_history", "pgbench_tellers"]

# What Kafka Connect's own start script gives it.
CONNECT_JVM = ["-Xms256M", "-Xmx2G", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20"]
CONNECT_JVM += ["-XX:InitiatingHeapOccupancyPercent=35", "-XX:MaxInlineLevel=15"]
LIKE_OURS = {
    "producer.acks": "all",
    "producer.compression.type": "lz4",
    "producer.batch.size": 1_000_000,
}

Servers = tuple[Server, Server]


@dataclass(frozen=True)
class Size:
    backlog_scale: int
    transactions: int
    load_scale: int


FULL = Size(10, 100_000, 30)
TINY = Size(1, 2_000, 1)


@dataclass
class Result:
    seconds: float
    megabytes: float
    start_seconds: float = 0  # before those
    cost: Measurement = field(default_factory=Measurement)


def watch(process: Process) -> Result:
    """Until it exits. The memory is the sum of its own peak and of each child's."""
    started, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    peaks: dict[int, float] = {}
    while process.running:
        with suppress(OSError, IndexError):  # one has just ended
            peaks |= peaks_in_megabytes(process.pid)
        time.sleep(0.02)
    seconds = time.monotonic() - started
    process.finish()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    used = Measurement(seconds, cpu_seconds, max(peaks.values(), default=0))
    return Result(seconds, sum(peaks.values()), cost=used)


def deployment(work: Path, source_url: str = "", target_url: str = "") -> Deployment:
    made = Deployment(work, source_url, target_url)
    made.launcher = [str(OPTIMISED_PROGRAM)]
    return made


def topics_of(prefix: str) -> list[str]:
    return [f"{prefix}.public.{table}" for table in TABLES]


class Ours:
    name = "tailrace"

    def __init__(self, work: Path, source: Database, broker: Broker) -> None:
        self.prefix = f"{self.name}_{source.name}"
        self._site = deployment(work / self.name, source.url, broker.url(prefix=self.prefix))
        self._servers = source.server, broker

    def begin_without_load(self) -> None:
        self._site.sync_once("--no-load")

    def publish(self, count: int, is_load: bool) -> Result:
        with measuring(*self._servers) as used:
            result = watch(self._site.start_sync("--once", *([] if is_load else ["--no-load"])))
        used.cpu_seconds, used.peak_megabytes = result.cost.cpu_seconds, result.cost.peak_megabytes
        return Result(result.seconds, result.megabytes, cost=used)

    def remove(self) -> None:
        self._site.run("drop")


class Theirs:
    name = "debezium"

    def __init__(self, work: Path, source: Database, broker: Broker) -> None:
        self.prefix = f"{self.name}_{source.name}"
        self._home, self._source, self._broker = work / self.name, source, broker

    def _debezium(self, is_load: bool) -> Debezium:
        settings = {
            **LIKE_OURS,
            "schema.include.list": "public",
            "snapshot.mode": "initial" if is_load else "no_data",
        }
        return Debezium(
            self._home, self._source, self._broker, self.prefix, settings, jvm_options=CONNECT_JVM
        )

    def begin_without_load(self) -> None:
        with self._debezium(is_load=False) as debezium:
            debezium.until_streaming()
            debezium.stop()

    def publish(self, count: int, is_load: bool) -> Result:
        """From its first message, so that neither the JVM's start nor the connector's counts."""
        topics = topics_of(self.prefix)
        started = time.time()
        with closing(self._broker.consumer()) as consumer, self._debezium(is_load) as debezium:
            process = debezium.process
            assert process

            def has_sent_all() -> bool:
                if process.poll() is not None:
                    sys.exit(f"Debezium has ended:\n{debezium.log()[-4000:]}")
                places = (TopicPartition(topic, 0) for topic in topics)
                return sum(consumer.get_watermark_offsets(each)[1] for each in places) >= count

            wait_until(has_sent_all, "Debezium has sent all", PATIENCE, pause=0.1)
            ended = time.time()
            megabytes = peaks_in_megabytes(process.pid)[process.pid]
        firsts = (next(self._broker.each_message(topic), None) for topic in topics)
        first = min(each.timestamp for each in firsts if each) / 1000
        return Result(ended - first, megabytes, first - started)

    def remove(self) -> None:
        busy = "SELECT active FROM pg_replication_slots WHERE slot_name = 'debezium'"
        wait_until(lambda: not self._source.value(busy), "Debezium's slot is free")
        self._source.run("SELECT pg_drop_replication_slot('debezium')")


def summarise(broker: Broker, prefix: str, in_order: bool) -> tuple[Counter[str], Counter[str]]:
    """For each table, how many messages it has, and a sum over their schemas, keys and rows."""

    @cache
    def hash_of_schema(text: bytes) -> int:
        schema = json.loads(text.replace(prefix.encode(), b"prefix") + b"}")
        return hash(json.dumps(schema, sort_keys=True))

    def parts(data: bytes | None) -> tuple[int, dict[str, object]]:
        schema, _, payload = (data or b"").partition(b',"payload":')
        return (hash_of_schema(schema), json.loads(payload[:-1])) if data else (0, {})

    counts: Counter[str] = Counter()
    sums: Counter[str] = Counter()
    broker.settle(*topics_of(prefix))
    for message in broker.each_message(*topics_of(prefix)):
        table = message.topic.rpartition(".")[2]
        schema, value = parts(message.value)
        content = [parts(message.key), schema, value["op"], value["before"], value["after"]]
        counts[table] += 1
        sums[table] += hash((repr(content), len(message.headers), in_order and counts[table]))
    return counts, sums


def write_backlog(source: Database, size: Size) -> None:
    each = f"--transactions={size.transactions // 4}"
    pgbench(source, "--no-vacuum", "--protocol=prepared", "--client=4", each)
    source.run("CHECKPOINT")  # so that all of it is flushed


def pgbench_source(server: Server, scale: int) -> Database:
    source = empty_source(server)
    pgbench_tables(scale)(source)
    return source


def race(
    server: Server, broker: Broker, size: Size, is_load: bool, turn: int
) -> tuple[dict[str, Result], Floor]:
    source = pgbench_source(server, size.load_scale if is_load else size.backlog_scale)
    with tempfile.TemporaryDirectory(prefix="tailrace-bench-") as work:
        both: list[Ours | Theirs] = [kind(Path(work), source, broker) for kind in (Ours, Theirs)]
        for contender in both:
            for topic in topics_of(contender.prefix):
                broker.create_topic(topic)
            if not is_load:
                contender.begin_without_load()
        if is_load:
            expected = Counter({t: source.value(f"SELECT count(*) FROM {t}") for t in TABLES})
            read = read_tables(source)
        else:
            hold_log(source)
            write_backlog(source, size)
            read = read_log(source)
            expected = Counter(dict.fromkeys(TABLES, size.transactions))

        results = {}
        for contender in reversed(both) if turn % 2 else both:
            settle(server)
            results[contender.name] = contender.publish(expected.total(), is_load)
        ours, theirs = (summarise(broker, each.prefix, not is_load) for each in both)
        if ours != theirs or ours[0] != expected:
            sys.exit(f"the messages differ: expected {expected}, ours {ours}, Debezium's {theirs}")
        floor = Floor(read, rewrite(broker, topics_of(both[0].prefix), expected.total()))
        for contender in both:
            contender.remove()
            for topic in topics_of(contender.prefix):
                broker.delete_topic(topic)
    source.drop()
    print(f"{expected.total():,} messages: {results}", file=sys.stderr)
    return results, floor


def beside_debezium(
    is_load: bool, servers: Servers, runs: int, size: Size
) -> tuple[Outcome, Outcome]:
    """The speed, and the cost."""
    with running_broker({"log.segment.delete.delay.ms": 0}, full_speed=True) as broker:
        if size != TINY:
            race(servers[0], broker, TINY, is_load, 0)  # the broker's JVM warms up
        races, floors = zip(
            *(race(servers[0], broker, size, is_load, turn) for turn in range(runs)), strict=True
        )

    def median(figure: Callable[[Result, Result], float]) -> float:
        return statistics.median(figure(each["tailrace"], each["debezium"]) for each in races)

    rate = median(lambda ours, theirs: theirs.seconds / ours.seconds)
    memory = median(lambda ours, theirs: theirs.megabytes / ours.megabytes)
    load = f"load of {size.load_scale * 100_000:,} pgbench rows"
    title = f"to Kafka: {load if is_load else f'{size.transactions:,} pgbench transactions'}"
    return (
        f"| {title}"
        f" | {rate:.1f}x Debezium's rate, in 1/{memory:.1f} of its memory"
        f" | {GOAL_RATE}x, 1/{GOAL_MEMORY}"
        f" | ours {median(lambda ours, _: ours.seconds):.2f} s"
        f" and {median(lambda ours, _: ours.megabytes):.0f} MB;"
        f" Debezium {median(lambda _, theirs: theirs.seconds):.2f} s"
        f" and {median(lambda _, theirs: theirs.megabytes):.0f} MB,"
        f" after a start of {median(lambda _, theirs: theirs.start_seconds):.1f} s;"
        f" floor: read {statistics.median(each.read_seconds for each in floors):.2f} s,"
        f" write {statistics.median(each.write_seconds for each in floors):.2f} s |",
        rate >= GOAL_RATE and memory >= GOAL_MEMORY,
    ), cost(title, [each["tailrace"].cost for each in races])


def through_trails(servers: Servers, broker: Broker, size: Size, turn: int) -> dict[str, float]:
    """The extract runs to the end and then the replicat, so that each has the machine."""
    source = pgbench_source(servers[0], size.backlog_scale)
    trails = {"files": "aa", "kafka": broker.url(f"trail_{source.name}")}
    targets = {kind: servers[1].new_database() for kind in trails}
    figures = {}
    with tempfile.TemporaryDirectory(prefix="tailrace-bench-") as work:
        sites = {kind: deployment(Path(work, kind)) for kind in trails}
        for kind, site in sites.items():
            common = f"REPLICATION {kind}\nEXTTRAIL '{trails[kind]}'"
            tables = "AUTOLOAD ALL\nTABLE public.*;"
            maps = "DDL AUTOSCHEMA INCLUDE ALL\nMAP public.*, TARGET public.*;"
            write(site, "e", f"EXTRACT e\nSOURCEDB '{source.url}'\n{common}\n{tables}\n")
            write(site, "r", f"REPLICAT r\nTARGETDB '{targets[kind].url}'\n{common}\n{maps}\n")
            for group in "er":
                watch(site.start("run", group, "--once"))
        write_backlog(source, size)
        for kind in reversed(trails) if turn % 2 else trails:
            for group in "er":
                settle(*servers)
                seconds = watch(sites[kind].start("run", group, "--once")).seconds
                figures[f"{kind} {group}"] = size.transactions * len(TABLES) / seconds
        for kind, site in sites.items():
            if digest(targets[kind]) != digest(source):
                sys.exit(f"the target behind the trail in {kind} differs from the source")
            site.run("drop")
            targets[kind].drop()
    source.drop()
    return figures


def beside_files(servers: Servers, runs: int, size: Size) -> Outcome:
    with running_broker(full_speed=True) as broker:
        results = [through_trails(servers, broker, size, turn) for turn in range(runs)]
    rate = {name: statistics.median(each[name] for each in results) for name in results[0]}
    return (
        f"| a trail in Kafka: {size.transactions:,} pgbench transactions"
        f" | changes a second: extract {rate['kafka e']:,.0f}, replicat {rate['kafka r']:,.0f}"
        f" | none | in files: extract {rate['files e']:,.0f}, replicat {rate['files r']:,.0f} |",
        True,
    )


def take_over(servers: Servers, broker: Broker, victim: str) -> float:
    """From the kill of a group until a row that is written after it is in the target."""
    source, target = (server.new_database() for server in servers)
    source.run("CREATE TABLE t (n int PRIMARY KEY)")
    trail = f"EXTTRAIL '{broker.url(f'trail_{source.name}')}'"
    maps = "DDL AUTOSCHEMA INCLUDE ALL\nMAP public.*, TARGET public.*;"

    def carry(row: int, process: Process) -> None:
        source.run(f"INSERT INTO t VALUES ({row})")
        process.until(lambda: target.value("SELECT to_regclass('t')"), "the table is there")
        process.until(lambda: target.value("SELECT max(n) FROM t") == row, "the row is there")

    with tempfile.TemporaryDirectory(prefix="tailrace-bench-") as work:
        first, second = (deployment(Path(work, name)) for name in ("first", "second"))
        for site in first, second:
            tables = "AUTOLOAD ALL\nTABLE public.*;"
            write(site, "e", f"EXTRACT e\nSOURCEDB '{source.url}'\n{trail}\n{tables}\n")
            write(site, "r", f"REPLICAT r\nTARGETDB '{target.url}'\n{trail}\n{maps}\n")
        running = {group: first.start("run", group) for group in "er"}
        carry(1, running["r"])
        standby = second.start("run", victim)
        standby.until_it_says("stands by")
        carry(2, standby)
        killed = time.monotonic()
        running.pop(victim).kill()
        carry(3, standby)
        seconds = time.monotonic() - killed
        for process in (standby, *running.values()):
            process.stop()
        if digest(target) != digest(source):
            sys.exit("the target differs from the source after a takeover")
        for site in second, first:
            site.run("drop")
    return seconds


def takeovers(servers: Servers, runs: int, _: Size) -> Outcome:
    with running_broker(full_speed=True) as broker:
        worst = [max(take_over(servers, broker, group) for _ in range(runs)) for group in "er"]
    return (
        f"| a standby takes over after a kill | extract {worst[0]:.1f} s, replicat {worst[1]:.1f} s"
        f" at most | {GOAL_TAKEOVER_SECONDS} s | |",
        max(worst) <= GOAL_TAKEOVER_SECONDS,
    )


DEBEZIUM_BENCHMARKS = {
    "kafka-backlog": partial(beside_debezium, False),
    "kafka-load": partial(beside_debezium, True),
}
KAFKA_BENCHMARKS: dict[str, Callable[[Servers, int, Size], Outcome]] = {
    "kafka-trail": beside_files,
    "kafka-takeover": takeovers,
}
