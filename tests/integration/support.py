"""What the tests share."""

import os
import shutil
import signal
import threading
from contextlib import closing, contextmanager

import psycopg2
import pymysql
import pytest

import mysql_comparison
import mysql_dialect
import oracle_catalog
import oracle_comparison
from harness import comparison, mysql
from harness.postgres import find_programs
from harness.tailrace import Deployment
from standin.errors import OraError

KILLED = -signal.SIGKILL
SERVICE_IS_DOWN = 12514
CUT_OFF = (1053, 1317, 1927, 2003, 2006, 2013)  # MySQL's errors for a server that has gone

# Targets that keep PostgreSQL's names, long keys and expressions as they are.
EXACT_PAIRS = ["postgres15-postgres15", "postgres15-sqlite", "postgres18-postgres18"]


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require_postgres(version):
    if find_programs(version) is None:
        cause = "run scripts/test" if shutil.which("micromamba") else "micromamba is absent"
        unavailable(f"PostgreSQL {version} comes from conda-forge, and is not installed: {cause}")


def require_mysql(make):
    if mysql.find_program(make) is None:
        is_conda_missing = make == "mysql" and not shutil.which("micromamba")
        cause = "it comes from conda-forge, and micromamba is absent"
        unavailable(f"{make} is not installed: {cause if is_conda_missing else 'run scripts/test'}")


def differences(source, target, only=None):
    engines = (source.engine, target.engine)
    if "mysql" in engines:
        return mysql_comparison.differences(source, target, only)
    return (oracle_comparison if "oracle" in engines else comparison).differences(
        source, target, only
    )


class Pair(Deployment):
    """A source, a target, and a deployment between them."""

    def __init__(self, work, source, target):
        super().__init__(work, source.url, target.url)
        self.source = source
        self.target = target
        self.is_verified = False

    def assert_equal(self, *only):
        found = differences(self.source, self.target, list(only) or None)
        assert found == [], found
        if self.is_verified and not only:
            assert self.verify()["differences"] == []

    def until_equal(self, process, *only):
        process.until(
            lambda: not differences(self.source, self.target, list(only) or None),
            "the target equals the source",
        )

    def sync_and_compare(self, *options):
        output = self.sync_once("--prepare-source", *options)
        self.assert_equal()
        return output

    def replicates(self, setup, *transactions):
        """The setup arrives by load, and the transactions by the log, in one batch."""
        self.source.run(setup)
        self.sync_and_compare()
        self.source.run(*transactions)
        return self.sync_and_compare()

    @property
    def catalog(self):
        """The module that reads the target's catalog, if its engine has one."""
        return {"oracle": oracle_catalog, "mysql": mysql_dialect}.get(self.target.engine)

    def provide_schemas(self, *names):
        """Oracle's are users, which the program does not make."""
        for name in names if self.target.engine == "oracle" else ():
            database = self.target.database
            user = f'"{name.upper()}"'
            database.server.new_user(database.container, "UNLIMITED TABLESPACE", name=user)

    def without_privilege(self):
        """From here on the source is used by a role that may make no event trigger."""
        user = f"plain_{self.source.name}"
        self.source.run(
            f"CREATE ROLE {user} LOGIN REPLICATION",
            f"GRANT CREATE ON DATABASE {self.source.name} TO {user}",
            f"GRANT CREATE ON SCHEMA public TO {user}",
        )
        self.source = self.source.as_user(user)
        self.source_url = self.source.url
        return self

    @property
    def slot(self):
        if self.source.engine != "postgres":
            return None
        return self.source.value(
            "SELECT slot_name FROM pg_replication_slots"
            " WHERE database = current_database() AND NOT temporary"
        )

    def second_deployment(self, name="second"):
        other = Pair(self.work / name, self.source, self.target)
        other.processes = self.processes
        return other


@contextmanager
def writing(database, next_transaction):
    """Runs transactions in the background, and outlives the server's restarts. Yields a function
    that tells how many have committed."""
    stop = threading.Event()
    outcome = {"commits": 0, "error": None}

    def write():
        while not stop.is_set():
            try:
                with closing(database.connect()) as connection, connection.cursor() as cursor:
                    while not stop.wait(0.001):
                        cursor.execute(next_transaction())
                        outcome["commits"] += 1
            except (psycopg2.OperationalError, psycopg2.InterfaceError, ConnectionError):
                stop.wait(0.02)
            except pymysql.MySQLError as error:
                if not isinstance(error, pymysql.InterfaceError) and error.args[0] not in CUT_OFF:
                    outcome["error"] = error
                    return
                stop.wait(0.02)
            except OraError as error:
                if error.code != SERVICE_IS_DOWN:
                    outcome["error"] = error
                    return
            except psycopg2.Error as error:
                if error.pgcode is not None:  # without one, the connection was cut
                    outcome["error"] = error
                    return

    def commits():
        assert outcome["error"] is None
        return outcome["commits"]

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield commits
    finally:
        stop.set()
        thread.join()
    assert commits() > 0
