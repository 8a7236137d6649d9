"""Throwaway PostgreSQL servers on loopback."""

import itertools
import os
import random
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import psycopg2

from harness.cache import cache_directory

DEBIAN_VERSION = 15
SERVER_USER = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root

# Whatever a database's own defaults are, our sessions print values in one way.
CANONICAL_SESSION = (
    "-c datestyle=ISO,YMD -c timezone=UTC -c intervalstyle=postgres -c extra_float_digits=3"
    " -c bytea_output=hex -c lc_monetary=C -c search_path=public -c statement_timeout=0"
)

Settings = Mapping[str, object]


def find_programs(version: int) -> Path | None:
    """Where scripts/setup puts this version's programs, if it has."""
    cache = cache_directory()
    places = [f"/usr/lib/postgresql/{version}/bin", f"{cache}/postgresql-{version}/bin"]
    return next((Path(place) for place in places if Path(place, "initdb").exists()), None)


def free_port() -> int:
    # Below the ephemeral range, so that no client takes it while its server restarts.
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


class Server:
    def __init__(self, version: int = DEBIAN_VERSION, settings: Settings | None = None) -> None:
        programs = find_programs(version)
        if programs is None:
            raise FileNotFoundError(f"PostgreSQL {version} is not installed")
        self.version = version
        self.programs = programs
        self.settings = {"wal_level": "logical", **(settings or {})}
        self.port = free_port()
        self.home = Path(tempfile.mkdtemp(prefix="tailrace-postgres-"))
        self.data = self.home / "data"
        self._numbers = itertools.count()
        if SERVER_USER:
            shutil.chown(self.home, SERVER_USER)

    def program(self, name: str, *arguments: object, check: bool = True) -> str:
        result = subprocess.run(
            [str(self.programs / name), *map(str, arguments)],
            user=SERVER_USER,
            cwd=self.home,
            capture_output=True,
            text=True,
            check=False,
        )
        if check and result.returncode != 0:
            raise RuntimeError(f"{name} failed: {result.stderr}{self.log()[-2000:]}")
        return result.stdout

    def log(self) -> str:
        path = self.home / "log"
        return path.read_text(errors="replace") if path.exists() else ""

    def create(self) -> "Server":
        options = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
        self.program("initdb", "-D", self.data, *options)
        return self.start()

    def start(self) -> "Server":
        settings = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            **self.settings,
        }
        lines = (f"{name} = '{value}'\n" for name, value in settings.items())
        (self.data / "postgresql.conf").write_text("".join(lines))
        self.program("pg_ctl", "start", "-D", self.data, "-l", self.home / "log", "-w")
        return self

    def stop(self, mode: str = "fast") -> None:
        """An immediate stop is a crash: the next start recovers from the log."""
        self.program("pg_ctl", "stop", "-D", self.data, "-m", mode, "-w")

    def restart(self, mode: str = "fast") -> None:
        self.stop(mode)
        self.start()

    def destroy(self) -> None:
        self.program("pg_ctl", "stop", "-D", self.data, "-m", "immediate", "-w", check=False)
        shutil.rmtree(self.home)

    def database(self, name: str = "postgres", user: str = "postgres") -> "Database":
        return Database(self, name, user)

    def new_database(self, options: str = "") -> "Database":
        name = f"db{next(self._numbers)}"
        self.database().run(f"CREATE DATABASE {name} TEMPLATE template0 {options}")
        return self.database(name)


@contextmanager
def running_server(
    version: int = DEBIAN_VERSION, settings: Settings | None = None
) -> Iterator[Server]:
    server = Server(version, settings)
    try:
        yield server.create()
    finally:
        server.destroy()


class Database:
    engine = "postgres"

    def __init__(self, server: Server, name: str, user: str) -> None:
        self.server = server
        self.name = name
        self.user = user

    @property
    def url(self) -> str:
        return f"postgresql://{self.user}@127.0.0.1:{self.server.port}/{self.name}"

    def as_user(self, user: str) -> "Database":
        return self.server.database(self.name, user)

    def connect(self, autocommit: bool = True, encoding: str = "UTF8") -> Any:
        connection = psycopg2.connect(self.url, options=CANONICAL_SESSION, client_encoding=encoding)
        connection.autocommit = autocommit
        return connection

    def run(self, *statements: str) -> list[tuple[Any, ...]]:
        """Each argument is a transaction of its own. Returns the last one's rows."""
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description is not None else []

    def value(self, query: str) -> Any:
        rows = self.run(query)
        return rows[0][0] if rows else None

    def drop(self) -> None:
        self.server.database().run(f"DROP DATABASE {self.name} WITH (FORCE)")
