"""Throwaway Kafka brokers (KRaft, one node), and what is in them as another client sees it."""

import base64
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic

from harness import kafka_requests
from harness.cache import cache_directory
from harness.postgres import Settings, free_port
from harness.waiting import wait_until

PATIENCE = 120  # seconds; it only bounds a failure

ONE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
}
FRUGAL = {
    "num.network.threads": 1,
    "num.io.threads": 2,
    "background.threads": 2,
    "log.cleaner.dedupe.buffer.size": 4 << 20,
    "log.index.size.max.bytes": 1 << 20,
}
FRUGAL_JVM = ["-Xms128m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
FULL_SPEED_JVM = ["-Xms1g", "-Xmx1g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20"]  # as Kafka ships


def is_installed(name: str = "kafka") -> bool:
    return (cache_directory() / name / "installed.xml").exists()


def class_path(name: str = "kafka") -> str:
    """In one order, which an archive of classes needs."""
    return ":".join(sorted(map(str, (cache_directory() / name / "jars").glob("*.jar"))))


def new_id() -> str:
    return base64.urlsafe_b64encode(b"\0" + uuid.uuid4().bytes[1:]).decode().rstrip("=")


def _has_reached(consumer: Any, partition: Any, offset: int) -> bool:
    return bool(consumer.get_watermark_offsets(partition, PATIENCE)[1] >= offset)


class Message(NamedTuple):
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]
    timestamp: int


class Broker:
    """`listeners` maps the names of more listeners to their protocols; `ports` has their ports.
    `launcher` goes before the command, as in `ip netns exec NAME`."""

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        address: str = "127.0.0.1",
        listeners: Mapping[str, str] | None = None,
        format_options: Sequence[str] = (),
        launcher: Sequence[str] = (),
        full_speed: bool = False,
    ) -> None:
        self.settings = {**({} if full_speed else FRUGAL), **(settings or {})}
        self.address = address
        self.protocols = {"PLAINTEXT": "PLAINTEXT", **(listeners or {})}
        self.ports: dict[str, int] = {}
        for name in [*self.protocols, "CONTROLLER"]:
            while (port := free_port()) in self.ports.values():
                continue
            self.ports[name] = port
        self.port = self.ports["PLAINTEXT"]
        self.format_options = format_options
        self.launcher = launcher
        shared_classes = f"-XX:SharedArchiveFile={cache_directory()}/kafka/classes.jsa"
        self.jvm_options = FULL_SPEED_JVM if full_speed else [*FRUGAL_JVM, shared_classes]
        self.home = Path(tempfile.mkdtemp(prefix="tailrace-kafka-"))
        self.data = self.home / "data"
        self.process: subprocess.Popen[bytes] | None = None

    @property
    def servers(self) -> str:
        return f"{self.address}:{self.port}"

    def url(self, topic: str = "", **options: object) -> str:
        query = urlencode(options, quote_via=quote, safe="/")
        return f"kafka://{self.servers}{topic and '/' + topic}{query and '?' + query}"

    def log(self) -> str:
        path = self.home / "log"
        return path.read_text(errors="replace") if path.exists() else ""

    def _java(self, *arguments: object) -> list[str]:
        options = ["-XX:-UsePerfData", f"-Djava.io.tmpdir={self.home}", *self.jvm_options]
        options.append("-Dorg.slf4j.simpleLogger.showDateTime=true")
        return ["java", *options, "-cp", class_path(), *map(str, arguments)]

    def _write_settings(self) -> Path:
        controller = f"127.0.0.1:{self.ports['CONTROLLER']}"
        public = ",".join(f"{name}://{self.address}:{self.ports[name]}" for name in self.protocols)
        protocols = {**self.protocols, "CONTROLLER": "PLAINTEXT"}
        settings = {
            **ONE_NODE,
            "log.dirs": self.data,
            "listeners": f"{public},CONTROLLER://{controller}",
            "advertised.listeners": public,
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "controller.quorum.voters": f"1@{controller}",
            **self.settings,
        }
        path = self.home / "server.properties"
        path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        return path

    def format(self) -> None:
        options = ["--cluster-id", new_id(), "--config", self._write_settings()]
        command = self._java("kafka.tools.StorageTool", "format", *options, *self.format_options)
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise RuntimeError(f"formatting failed: {result.stdout}{result.stderr}")

    def create(self) -> "Broker":
        if self.format_options:
            self.format()
            return self.start()
        # This saves the start of a JVM.
        shutil.copytree(cache_directory() / "kafka/formatted", self.data)
        meta = self.data / "meta.properties"
        meta.write_text(re.sub("cluster.id=.*", f"cluster.id={new_id()}", meta.read_text()))
        return self.start()

    def start(self) -> "Broker":
        command = [*self.launcher, *self._java("kafka.Kafka", self._write_settings())]
        earlier = len(self.log())
        with (self.home / "log").open("ab") as log:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self.process = process

        def has_started() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"the broker has exited: {self.log()[-4000:]}")
            return "Kafka Server started" in self.log()[earlier:]

        wait_until(has_started, "the broker has started", timeout=3 * PATIENCE, pause=0.1)
        return self

    def _end(self, how: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(how)
            self.process.send_signal(signal.SIGCONT)
            self.process.wait(PATIENCE)
            self.process = None

    def stop(self) -> None:
        self._end(signal.SIGTERM)

    def kill(self) -> None:
        self._end(signal.SIGKILL)

    def restart(self, kill: bool = False) -> None:
        """On the same ports and data, with `settings` as they are now."""
        self._end(signal.SIGKILL if kill else signal.SIGTERM)
        self.start()

    def pause(self) -> None:
        assert self.process
        self.process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        assert self.process
        self.process.send_signal(signal.SIGCONT)

    def destroy(self) -> None:
        self.kill()
        shutil.rmtree(self.home)

    def client_settings(self, more: Settings | None = None) -> dict[str, object]:
        return {"bootstrap.servers": self.servers, "log_level": 2, **(more or {})}

    def admin(self) -> Any:
        return AdminClient(self.client_settings())

    def producer(self, settings: Settings | None = None) -> Any:
        return Producer(self.client_settings(settings))

    def consumer(self, settings: Settings | None = None) -> Any:
        """To be given its partitions by `assign`. It sees only what is committed."""
        usual = {
            "group.id": "judge",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "isolation.level": "read_committed",
            "auto.offset.reset": "earliest",
            "fetch.wait.max.ms": 20,
            "check.crcs": True,
        }
        return Consumer(self.client_settings({**usual, **(settings or {})}))

    def partition_counts(self) -> dict[str, int]:
        topics = self.admin().list_topics(timeout=PATIENCE).topics
        return {name: len(topic.partitions) for name, topic in topics.items()}

    def topics(self, prefix: str = "") -> list[str]:
        return sorted(name for name in self.partition_counts() if name.startswith(prefix))

    def create_topic(
        self, name: str, partitions: int = 1, settings: Settings | None = None
    ) -> None:
        admin = self.admin()
        config = {setting: str(value) for setting, value in (settings or {}).items()}
        admin.create_topics([NewTopic(name, partitions, 1, config=config)])[name].result(PATIENCE)
        wait_until(lambda: name in self.partition_counts(), f"topic {name} is there")

    def delete_topic(self, name: str) -> None:
        admin = self.admin()
        admin.delete_topics([name])[name].result(PATIENCE)
        wait_until(lambda: name not in self.partition_counts(), f"topic {name} is gone")

    def topic_settings(self, name: str) -> dict[str, str]:
        admin = self.admin()
        (answer,) = admin.describe_configs([ConfigResource("topic", name)]).values()
        return {setting: entry.value for setting, entry in answer.result(PATIENCE).items()}

    def set_topic_settings(self, name: str, settings: Settings) -> None:
        """Those that are not given return to their defaults."""
        admin = self.admin()
        config = {setting: str(value) for setting, value in settings.items()}
        (answer,) = admin.alter_configs([ConfigResource("topic", name, config)]).values()
        answer.result(PATIENCE)
        wait_until(lambda: config.items() <= self.topic_settings(name).items(), "they are in force")

    def offsets(self, topic: str, partition: int = 0) -> tuple[int, int]:
        """The first offset, and the one after the last, be it committed or not."""
        with closing(self.consumer({"isolation.level": "read_uncommitted"})) as consumer:
            first, end = consumer.get_watermark_offsets(TopicPartition(topic, partition), PATIENCE)
        return first, end

    def delete_records(self, topic: str, before: int = -1, partition: int = 0) -> int:
        """As retention would; -1 deletes all. Returns the first offset that is left."""
        return kafka_requests.delete_records((self.address, self.port), topic, partition, before)

    def allow(self, user: str, operations: str, resource: str, *prefixes: str) -> None:
        """Adds ACLs, as in allow("ann", "Read Write", "Topic", "shop.")."""
        for operation, prefix in product(operations.split(), prefixes):
            kafka_requests.allow((self.address, self.port), user, operation, resource, prefix)
        self.create_topic(f"after-{uuid.uuid4()}")  # the broker learns of both in this order

    def each_message(self, *topics: str, committed: bool = True) -> Iterator[Message]:
        """Up to each partition's end, or to its first open transaction. A topic that does not
        exist has none."""
        counts = self.partition_counts()
        unread = {(topic, number) for topic in topics for number in range(counts.get(topic, 0))}
        if not unread:
            return
        isolation = "read_committed" if committed else "read_uncommitted"
        with closing(self.consumer({"isolation.level": isolation})) as consumer:
            consumer.assign([TopicPartition(*each, OFFSET_BEGINNING) for each in unread])
            deadline = time.monotonic() + PATIENCE
            while unread:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"gave up reading {sorted(unread)}")
                for got in consumer.consume(1000, 0.02):
                    deadline = time.monotonic() + PATIENCE
                    place = (got.topic(), got.partition())
                    if got.error() and got.error().code() != KafkaError._PARTITION_EOF:
                        raise KafkaException(got.error())
                    if got.error():
                        unread.discard(place)
                    elif place in unread:
                        headers, moment = got.headers() or [], got.timestamp()[1]
                        yield Message(*place, got.offset(), got.key(), got.value(), headers, moment)

    def settle(self, *topics: str) -> None:
        """Waits until no transaction is open. A commit is acknowledged a moment before readers see
        it, so call this between a writer's exit and `messages`."""
        counts = self.partition_counts()
        places = [(topic, number) for topic in topics for number in range(counts.get(topic, 0))]
        with (
            closing(self.consumer({"isolation.level": "read_uncommitted"})) as everything,
            closing(self.consumer()) as stable,
        ):
            for place in places:
                partition = TopicPartition(*place)
                _, end = everything.get_watermark_offsets(partition, PATIENCE)
                wait_until(
                    partial(_has_reached, stable, partition, end), f"{place} has no transaction"
                )

    def messages(self, *topics: str, committed: bool = True) -> list[Message]:
        """In the order of topic, partition and offset."""
        return sorted(self.each_message(*topics, committed=committed), key=lambda each: each[:3])


@contextmanager
def running_broker(settings: Settings | None = None, **options: Any) -> Iterator[Broker]:
    broker = Broker(settings, **options)
    try:
        yield broker.create()
    finally:
        broker.destroy()


def prepare() -> None:
    """Keeps a formatted directory, and the classes that a broker loads, for quick starts."""
    broker = Broker()
    try:
        broker.jvm_options = FRUGAL_JVM
        broker.format()
        shutil.copytree(broker.data, cache_directory() / "kafka/formatted")
        broker.jvm_options = [
            *FRUGAL_JVM,
            f"-XX:ArchiveClassesAtExit={cache_directory()}/kafka/classes.jsa",
        ]
        broker.start()
        broker.create_topic("first")
        producer = broker.producer({"transactional.id": "first"})
        producer.init_transactions(PATIENCE)
        producer.begin_transaction()
        producer.produce("first", b"message")
        producer.commit_transaction(PATIENCE)
        wait_until(lambda: broker.messages("first"), "the message can be read")
        broker.stop()
    finally:
        broker.destroy()


def serve() -> None:
    endings = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

    def end(*_: object) -> None:
        for each in endings:
            signal.signal(each, signal.SIG_IGN)  # a second one must not cut the removal short
        sys.exit(0)

    for each in endings:
        signal.signal(each, end)
    with running_broker(full_speed=True) as broker:
        print(broker.url(), flush=True)
        assert broker.process
        broker.process.wait()
        sys.exit(f"The broker has exited:\n{broker.log()[-4000:]}")


if __name__ == "__main__":
    {"prepare": prepare, "serve": serve}[sys.argv[1]]()
