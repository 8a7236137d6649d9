import os
import re
import subprocess

import pytest

from harness import mysql
from harness.comparison import PostgresTarget, SqliteTarget
from harness.postgres import Server
from harness.waiting import wait_until
from mysql_dialect import PortableMysqlTarget
from mysql_source_dialect import PortableMysqlSource
from oracle_dialect import PortableOracleTarget
from oracle_servers import REAL_SERVER, build_library, start_oracle
from oracle_source_dialect import PortableOracleSource
from parts import keep_part
from support import EXACT_PAIRS, Pair, require_mysql, require_postgres, unavailable

# The conformance suite runs for each of these. A new driver adds its pairs here.
PAIRS = [*EXACT_PAIRS, "postgres15-oracle", "postgres15-mariadb", "postgres15-mysql"]

# Tests are written in PostgreSQL's SQL, which a dialect translates for the source of each of these.
# They run the tests that are marked `any_source`.
OTHER_SOURCES = ["oracle-postgres15", "mariadb-postgres15", "mysql-postgres15"]

TARGETS = {"oracle": PortableOracleTarget, **dict.fromkeys(mysql.MAKES, PortableMysqlTarget)}

SHARED_SETTINGS = {"fsync": "off", "max_replication_slots": 20, "max_wal_senders": 20}


def new_server(version, settings):
    """`version` is PostgreSQL's, or "mariadb" or "mysql"."""
    if version in mysql.MAKES:
        require_mysql(version)
        return mysql.Server(version, settings)
    require_postgres(version)
    return Server(version, settings)


@pytest.fixture(scope="session")
def shared_server():
    """Servers that tests share, each in databases of its own. A mysql:// URL that names a database
    shows only that one's tables, so a test of a whole server takes its own."""
    started = {}

    def get(version, role):
        if (version, role) not in started:
            settings = {} if version in mysql.MAKES else SHARED_SETTINGS
            started[version, role] = new_server(version, settings)
            started[version, role].create()
        return started[version, role]

    yield get
    for server in started.values():
        server.destroy()


@pytest.fixture
def own_server():
    """Servers for one test, which may stop them or give them other settings."""
    started = []

    def make(version=15, create=True, **settings):
        started.append(new_server(version, settings))
        return started[-1].create() if create else started[-1]

    yield make
    for server in started:
        server.destroy()


@pytest.fixture(scope="session")
def standin_library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("standin"))


@pytest.fixture
def make_oracle(request, monkeypatch):
    """Servers for one test. From then on the program finds the stand-in for libodpic."""
    started = []

    def make(nodes=1, pdbs=("PDB1",), traps=(), seed=1, logging="ALL"):
        if not REAL_SERVER:
            monkeypatch.setenv("LD_LIBRARY_PATH", str(request.getfixturevalue("standin_library")))
        started.append(start_oracle(nodes, pdbs, traps, seed, logging))
        return started[-1]

    yield make
    for server in started:
        server.destroy()


def drop_when_free(database):
    if database.engine == "mysql":
        database.drop()
        return
    admin = database.server.database()
    busy = (
        f"SELECT count(*) FROM pg_replication_slots WHERE active AND database = '{database.name}'"
    )
    admin.run(
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{database.name}'"
    )
    wait_until(lambda: admin.value(busy) == 0, "the slots are free")
    database.drop()


@pytest.fixture
def make_pair(shared_server, own_server, make_oracle, tmp_path, request, monkeypatch):
    """Takes "source-target". `own` starts servers for this test alone, with those settings, and
    other keywords go to make_oracle."""
    pairs, shared_databases = [], []

    def database(engine, role, own, options, oracle):
        is_translated = role == "source" and request.node.get_closest_marker("any_source")
        if engine == "oracle" and is_translated:
            source = PortableOracleSource(make_oracle(**oracle))
            monkeypatch.setenv("TAILRACE_SOURCE_URL", source.url)  # `sync` keeps no password
            return source
        if engine in mysql.MAKES and is_translated:
            if own is not None:
                return PortableMysqlSource(own_server(engine, **own))
            shared_databases.append(PortableMysqlSource(shared_server(engine, "whole source")))
            return shared_databases[-1]
        if engine == "oracle":
            made = make_oracle(**oracle).new_database()
            if role == "target":
                monkeypatch.setenv("TAILRACE_TARGET_URL", made.owner_url)
            return made
        version = engine if engine in mysql.MAKES else int(engine.removeprefix("postgres"))
        if own is not None:
            return own_server(version, **own).new_database(options)
        shared_databases.append(shared_server(version, role).new_database(options))
        return shared_databases[-1]

    def make(
        engines="postgres15-postgres15", own=None, source_options="", target_options="", **oracle
    ):
        source_engine, target_engine = engines.split("-")
        work = tmp_path / f"pair{len(pairs)}"
        source = database(source_engine, "source", own, source_options, oracle)
        if target_engine == "sqlite":
            target = SqliteTarget(work / "target.db")
        else:
            kind = TARGETS.get(target_engine, PostgresTarget)
            target = kind(database(target_engine, "target", own, target_options, oracle))
        pairs.append(Pair(work, source, target))
        pairs[-1].is_verified = request.node.get_closest_marker("verified") is not None
        return pairs[-1]

    yield make
    for pair in pairs:
        pair.close()
    for each in shared_databases:
        drop_when_free(each)
    for log in tmp_path.glob("**/process-*.log"):
        text = log.read_text(errors="replace")
        assert not re.search("Sanitizer|runtime error", text), text


@pytest.fixture(params=PAIRS + OTHER_SOURCES)
def engines(request):
    return request.param


@pytest.fixture
def pair(make_pair, engines):
    return make_pair(engines)


@pytest.fixture
def pg(make_pair):
    return make_pair("postgres15-postgres15")


@pytest.fixture
def lite(make_pair):
    return make_pair("postgres15-sqlite")


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 2 MB, and a function that makes it larger."""
    as_root = [] if os.geteuid() == 0 else ["sudo", "-n"]
    path = tmp_path / "disk"
    path.mkdir()
    if subprocess.run([*as_root, "mount", "-t", "tmpfs", "-o", "size=2m", "none", path]).returncode:
        unavailable("a full disk needs the right to mount a tmpfs")
    yield path, lambda: subprocess.check_call([*as_root, "mount", "-o", "remount,size=200m", path])
    subprocess.check_call([*as_root, "umount", "--lazy", path])


def pytest_collection_modifyitems(config, items):
    def has_other_source(item):
        return hasattr(item, "callspec") and item.callspec.params.get("engines") in OTHER_SOURCES

    items[:] = [
        item
        for item in items
        if item.get_closest_marker("any_source") or not has_other_source(item)
    ]
    for item in filter(has_other_source, items):
        for mark in item.iter_markers("postgres_source"):
            item.add_marker(pytest.mark.skip(*mark.args))
    for item in items:
        for mark in item.iter_markers("no_oracle_target"):
            if item.callspec.params["engines"].endswith("-oracle"):
                item.add_marker(pytest.mark.skip(*mark.args))
        for mark in item.iter_markers("no_mysql_target"):
            if item.callspec.params["engines"].partition("-")[2] in mysql.MAKES:
                item.add_marker(pytest.mark.skip(*mark.args))
    keep_part(config, items)


def pytest_configure():
    # So that a report is never taken for one of the program's own exit statuses.
    os.environ["ASAN_OPTIONS"] = "exitcode=99"
    os.environ["UBSAN_OPTIONS"] = "halt_on_error=1:print_stacktrace=1:exitcode=99"

    # No test trusts the machine's authorities, and OpenSSL would parse them for each connection.
    os.environ["SSL_CERT_FILE"] = os.devnull
