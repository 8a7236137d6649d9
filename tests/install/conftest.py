"""These tests change the system, so scripts/test-install runs them on a throwaway one."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness.comparison import PostgresTarget
from harness.postgres import running_server
from install.system import PACKAGE, STATE, as_user, dpkg, run
from support import Pair


def pytest_sessionstart():
    first_process = Path("/proc/1/cmdline").read_bytes()
    if b"throwaway-system" not in first_process:
        pytest.exit("these tests install and purge a package: run scripts/test-install")


@pytest.fixture(scope="session", autouse=True)
def fresh_system():
    """As if the machine had never had a Tailrace, and with an ordinary user."""
    dpkg("--purge", "tailrace")
    run("rm", "-rf", STATE)
    run("useradd", "--no-log-init", "tailrace-tester")


@pytest.fixture
def package():
    """Installs it, unless an earlier test has. Gives its prefix."""
    if not Path("/usr/bin/tailrace").exists():
        dpkg("--install", "--path-include=*", PACKAGE)
    yield Path("/usr")
    for deployment in STATE.glob("*"):
        shutil.rmtree(deployment)


@pytest.fixture
def clone():
    return Path(os.environ["TAILRACE_TEST_PREFIX"])


@pytest.fixture(params=["package", "clone"])
def prefix(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def server():
    with running_server(settings={"fsync": "off"}) as started:
        yield started


@pytest.fixture
def make_pair(server):
    """Two databases, and a directory in which that user runs the program of that prefix."""
    pairs = []

    def make(prefix, user):
        work = Path(tempfile.mkdtemp())
        shutil.chown(work, user)
        pair = Pair(work, server.new_database(), PostgresTarget(server.new_database()))
        pair.launcher = [*as_user(user), str(prefix / "bin/tailrace")]
        pair.source.run(
            "CREATE TABLE orders (id int PRIMARY KEY, state text)",
            "INSERT INTO orders SELECT n, 'new' FROM generate_series(1, 1000) n",
        )
        pairs.append(pair)
        return pair

    yield make
    for pair in pairs:
        pair.close()
