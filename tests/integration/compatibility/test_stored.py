"""What a release has stored opens in every later one.

Each folder in `stored` is a deployment that was stopped with a backlog in its trail, and is never
changed. When a format changes, add one: run this with TAILRACE_TEST_STORE=NAME.
"""

import json
import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from harness.comparison import PostgresTarget, SqliteTarget
from support import KILLED, Pair, differences

STORED = Path(__file__).parent / "stored"
PASSWORD = "only a test's"
COMMON = "REPLICATION stored\nEXTTRAIL dirdat/aa\nGETTRUNCATES\n"

SCHEMA = r"""
    CREATE TYPE mood AS ENUM ('low', 'high');
    CREATE TABLE kinds (
        id int PRIMARY KEY, small smallint, big bigint, exact numeric(12,3), rough float8,
        flag bool, word varchar(20) UNIQUE, padded char(4), body text, raw bytea, day date,
        clock time, moment timestamp, instant timestamptz, span interval, key uuid,
        doc jsonb, list int[], how mood);
    CREATE TABLE journal (n int, note text);
    CREATE TABLE emptied (id int PRIMARY KEY);
    INSERT INTO kinds VALUES (
        1, -2, 9007199254740993, 12.500, 1.5e-7, true, 'Zoë', 'ab', repeat('long ', 900), '\x00ff',
        '2024-02-29', '23:59:58.25', '2024-03-04 05:06:07.5', '2024-03-04 05:06:07+02',
        '1 day 02:00', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
        '{"a": [1, null]}', '{1,NULL}', 'low');
    INSERT INTO kinds (id) VALUES (2), (3);
    INSERT INTO journal VALUES (1, 'loaded'), (1, 'loaded');
    INSERT INTO emptied VALUES (1)"""
APPLIED = "INSERT INTO journal VALUES (2, 'applied')"
BACKLOG = [
    "UPDATE kinds SET id = 10, how = 'high' WHERE id = 1; DELETE FROM kinds WHERE id = 2",
    "INSERT INTO journal SELECT g, 'waiting' FROM generate_series(3, 150) g",
    "ALTER TABLE journal ADD added int DEFAULT 7; UPDATE journal SET note = NULL WHERE n = 2",
    "TRUNCATE emptied; ALTER TABLE emptied RENAME TO renamed; INSERT INTO renamed VALUES (2)",
    "CREATE TABLE born (id int PRIMARY KEY); INSERT INTO born VALUES (1)",
]


@pytest.fixture
def make_deployment(own_server, tmp_path):
    """Its replicat `main` logs in with the stored password."""
    server = own_server()
    quoted = PASSWORD.replace("'", "''")
    server.database().run(f"CREATE ROLE keeper LOGIN SUPERUSER PASSWORD '{quoted}'")
    rules = server.data / "pg_hba.conf"
    rules.write_text("host all keeper 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
    server.restart()
    made = []

    def make():
        target = PostgresTarget(server.new_database())
        made.append(Pair(tmp_path / f"work{len(made)}", server.new_database(), target))
        return made[-1]

    yield make
    for pair in made:
        pair.close()


def write_replicats(pair):
    """The server's port differs from run to run."""
    url = pair.target_url.replace("postgres@", "")
    copy = SqliteTarget(pair.work / "copy.db")
    for name, target in ("main", f"'{url}' USERIDALIAS keeper"), ("copy", f"'{copy.url}'"):
        (pair.directory / "dirprm" / f"{name}.prm").write_text(
            f"REPLICAT {name}\nTARGETDB {target}\n{COMMON}DDL AUTOSCHEMA INCLUDE ALL\n"
            "MAP *.*, TARGET *.*;\n"
        )


def apply(pair):
    return pair.run("run", "main", "--once") + pair.run("run", "copy", "--once")


def dump(database, *options):
    script = database.server.program(
        "pg_dump", "--no-owner", "--no-publications", *options, database.url
    )
    return re.sub(r"(?m)^(--.*|\\(un)?restrict .*|)\n", "", script)


def store(pair, folder):
    pair.source.run(SCHEMA)
    (pair.directory / "dirprm").mkdir(parents=True)
    (pair.directory / "dirprm" / "extract.prm").write_text(
        f"EXTRACT extract\nSOURCEDB '{pair.source_url}'\n{COMMON}AUTOLOAD ALL\nPREPARESOURCE\n"
        "TABLE *.*;\n".replace("dirdat/aa", "dirdat/aa, KILOBYTES 8")
    )
    write_replicats(pair)
    pair.run(
        "admin", "-c", f'ALTER CREDENTIALSTORE ADD USER keeper PASSWORD "{PASSWORD}" ALIAS keeper'
    )
    pair.run("run", "extract", "--once")
    pair.source.run(APPLIED)
    pair.run("run", "extract", "--once")
    apply(pair)
    pair.source.run(*BACKLOG)
    pair.run("run", "extract", expect=KILLED, TAILRACE_CRASH_AT="change-captured:100")
    pair.run("run", "extract", "--once")

    passing = shutil.ignore_patterns("dirrpt", "dirpcs", "dirtmp", "main.prm", "copy.prm")
    shutil.copytree(pair.directory, folder / "deployment", ignore=passing)
    for status in (folder / "deployment" / "dirchk").glob("*.status"):
        status.write_text(status.read_text().replace(str(pair.work), "/srv"))
    (folder / "source.sql").write_text(
        dump(
            pair.source,
            "--inserts",
            "--exclude-schema=tailrace*",
            "--section=pre-data",
            "--section=data",
        )
    )
    (folder / "main.sql").write_text(dump(pair.target.database, "--inserts"))
    with closing(sqlite3.connect(pair.work / "copy.db")) as copy:
        (folder / "copy.sql").write_text("\n".join(copy.iterdump()) + "\n")
    (folder / "extract.json").write_text(json.dumps(positions(pair), indent=1) + "\n")


def positions(pair):
    status = pair.status("extract")
    return {name: status[name] for name in ("source_position", "trail")}


def assert_opens(pair, folder):
    shutil.copytree(folder / "deployment", pair.directory)
    for secret in (pair.directory / "dircrd").iterdir():
        secret.chmod(0o600)  # git keeps no such mode
    pair.source.run((folder / "source.sql").read_text())
    pair.target.database.run((folder / "main.sql").read_text())
    with closing(sqlite3.connect(pair.work / "copy.db")) as copy:
        copy.executescript((folder / "copy.sql").read_text())
    write_replicats(pair)

    assert positions(pair) == json.loads((folder / "extract.json").read_text())
    assert differences(pair.source, pair.target) != []
    assert "WARNING" not in apply(pair)
    pair.assert_equal()
    assert differences(pair.source, SqliteTarget(pair.work / "copy.db")) == []

    # No server can be stored with it, so the extract gets as far as to see that this is another.
    settings = pair.directory / "dirprm" / "extract.prm"
    settings.write_text(re.sub("postgresql://[^']+", pair.source_url, settings.read_text()))
    assert "the source is now postgresql system" in pair.run("run", "extract", "--once", expect=1)


@pytest.mark.parametrize("name", sorted(folder.name for folder in STORED.glob("*")))
def test_an_earlier_deployment_goes_on(make_deployment, name):
    assert_opens(make_deployment(), STORED / name)


def test_todays_can_be_stored(make_deployment, tmp_path):
    name = os.environ.get("TAILRACE_TEST_STORE")
    folder = STORED / name if name else tmp_path / "stored"
    store(make_deployment(), folder)
    assert_opens(make_deployment(), folder)
