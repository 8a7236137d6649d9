"""Real Debezium, reading PostgreSQL or MySQL into a broker. See maven/DebeziumRunner.java."""

import json
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any, TypeVar

from harness import kafka, mysql
from harness.cache import cache_directory
from harness.postgres import Database, Settings
from harness.waiting import wait_until

T = TypeVar("T")

STREAMING = re.compile("Processing messages|Keepalive thread is running")


def is_installed() -> bool:
    return kafka.is_installed("debezium")


def _connector_for(source: Database | mysql.Database, home: Path) -> dict[str, object]:
    if isinstance(source, Database):
        return {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "plugin.name": "pgoutput",
            "database.dbname": source.name,
        }
    return {
        "connector.class": "io.debezium.connector.mysql.MySqlConnector",
        "database.server.id": 1,
        "database.include.list": source.name,
        "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
        "schema.history.internal.file.filename": home / "history",
    }


class Debezium:
    """`settings` are the connector's; with "producer." or "converter." before them, those parts'.
    Without any, all is as Debezium and Kafka Connect ship. `home` holds its log and its offsets, so
    that another with the same `home` resumes."""

    def __init__(
        self,
        home: Path,
        source: Database | mysql.Database,
        broker: kafka.Broker,
        prefix: str,
        settings: Settings | None = None,
        *,
        jvm_options: list[str] | None = None,
    ) -> None:
        home.mkdir(exist_ok=True)
        self.home = home
        self.jvm_options = kafka.FRUGAL_JVM if jvm_options is None else jvm_options
        self.settings = {
            "name": prefix,
            "topic.prefix": prefix,
            **_connector_for(source, home),
            "database.hostname": "127.0.0.1",
            "database.port": source.server.port,
            "database.user": source.user,
            "offset.storage": "org.apache.kafka.connect.storage.FileOffsetBackingStore",
            "offset.storage.file.filename": home / "offsets",
            "producer.bootstrap.servers": broker.servers,
            **(settings or {}),
        }
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> "Debezium":
        path = self.home / "debezium.properties"
        lines = (f"{name}={value}\n" for name, value in self.settings.items())
        path.write_text("".join(lines).replace("\\", "\\\\"))
        classes = f"{kafka.class_path('debezium')}:{cache_directory()}/debezium/classes"
        options = ["-XX:-UsePerfData", "-Duser.timezone=UTC", f"-Djava.io.tmpdir={self.home}"]
        command = ["java", *options, *self.jvm_options, "-cp", classes, "DebeziumRunner", str(path)]
        with (self.home / "log").open("wb") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)
        return self

    def log(self) -> str:
        return (self.home / "log").read_text(errors="replace")

    def until(self, condition: Callable[[], T], what: str) -> T:
        """Waits for something that needs it to keep running."""

        def check() -> T:
            if self.process is None or self.process.poll() is not None:
                raise AssertionError(f"Debezium ended before {what}:\n{self.log()[-4000:]}")
            return condition()

        return wait_until(check, what, timeout=2 * kafka.PATIENCE, pause=0.1)

    def until_streaming(self) -> None:
        """Its snapshot has been read by then, but may not all be sent."""
        self.until(lambda: STREAMING.search(self.log()), "it reads the log")

    def stored_offset(self) -> dict[str, Any]:
        """As Kafka Connect would show it. The file is Java's serialisation around its JSON."""
        (offset,) = re.findall(rb'\{[^{}]*"lsn":[^{}]*\}', (self.home / "offsets").read_bytes())
        return dict(json.loads(offset))

    def stop(self) -> None:
        assert self.process and self.process.stdin
        self.process.stdin.close()
        if self.process.wait(5 * kafka.PATIENCE) != 0:
            raise AssertionError(f"Debezium did not stop cleanly:\n{self.log()[-4000:]}")

    def kill(self) -> None:
        if self.process and self.process.stdin:
            self.process.kill()
            self.process.wait()
            self.process.stdin.close()

    def __enter__(self) -> "Debezium":
        return self.start()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        fault: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.kill()
