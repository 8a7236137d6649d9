"""Random work under random faults. scripts/torture runs it at length, on every pair of engines."""

import os
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from faults.application import Application
from faults.disk import Disk
from faults.relay import Relay
from harness.comparison import SqliteTarget
from harness.tailrace import process_state
from harness.waiting import wait_until

pytestmark = pytest.mark.any_source

SEED = int(os.environ.get("TAILRACE_TEST_SEED", "1"))
FAULTS = int(os.environ.get("TAILRACE_TORTURE_FAULTS", "0"))
TALLY = os.environ.get("TAILRACE_TORTURE_TALLY")
SOURCES = ["postgres15", "mariadb", "mysql", "oracle"]
EVERY_PAIR = [f"{source}-{target}" for source in SOURCES for target in [*SOURCES, "sqlite"]]
SOME_PAIRS = ["postgres15-postgres15", "mariadb-sqlite"]


class Torture:
    def __init__(self, pair, route, small_disk):
        self.pair = pair
        self.chance = random.Random(f"{SEED} {route}")
        self.folder, grow = small_disk
        grow()
        self.directory = self.folder / "tailrace"
        self.disk = Disk(pair, self.directory)
        self.options = ["--dir", self.directory, "--prepare-source", "--drop-columns"]
        self.servers = {"source": pair.source.server}
        self.relays = {"source": Relay(pair.source_url)}
        if pair.target.engine == "sqlite":
            pair.target = SqliteTarget(self.folder / "target.db")
        else:
            if route == "oracle-oracle":
                pair.target.database.server.clone_pdb_anew("PDB1")  # or two stand-ins are one
                self.options += ["--schema-map", f"public={pair.target.database.schema}"]
            self.servers["target"] = pair.target.database.server
            self.relays["target"] = Relay(pair.target_url)
        pair.source_url = self.relays["source"].url
        pair.target_url = self.relays.get("target", pair.target).url
        self.application = Application(pair.source, random.Random(self.chance.random()))
        self.sync = None
        self.tally = Counter()

    def start(self):
        self.disk.take_as_durable()  # a kill may have come between a call and its journal entry
        self.sync = self.pair.start_sync(*self.options, "--load-rate", 3000)

    def until_working(self):
        self.sync.until_it_says("capturing")
        self.sync.until_it_says("applying from")

    def work(self):
        """The fault that follows falls at some moment of carrying this."""
        self.application.work()
        time.sleep(self.chance.random() ** 3 / 10)

    def groups(self):
        with suppress(FileNotFoundError, ProcessLookupError):
            children = Path(f"/proc/{self.sync.pid}/task/{self.sync.pid}/children").read_text()
            return [int(pid) for pid in children.split()]
        return []

    def assert_running(self):
        assert self.sync.running, self.sync.output

    def kill_all(self):
        self.assert_running()
        self.sync.send(signal.SIGSTOP)
        wait_until(lambda: process_state(self.sync.pid) in ("T", ""), "it starts no other group")
        groups = self.groups()
        for pid in groups:
            os.kill(pid, signal.SIGKILL)
        self.sync.kill()
        wait_until(lambda: not any(map(process_state, groups)), "the groups are gone")

    def kill(self):
        self.work()
        self.kill_all()
        self.start()

    def kill_one_group(self):
        self.until_working()
        self.work()
        self.assert_running()
        os.kill(self.chance.choice(self.groups()), signal.SIGKILL)
        assert "was killed" in self.sync.finish(1)
        self.start()

    def power_cut(self):
        if self.chance.random() < 0.8:
            self.until_working()
        self.work()
        self.kill_all()
        self.disk.lose_power(self.chance)
        self.start()

    def server_restart(self):
        self.until_working()
        self.work()
        server = self.chance.choice(list(self.servers.values()))
        server.restart(self.chance.choice(["fast", "immediate"]))

    def cut_connection(self):
        self.until_working()
        self.work()
        self.chance.choice(list(self.relays.values())).cut()

    def cut_during_commit(self):
        self.until_working()
        relay = self.relays["target"]
        relay.at_commit = self.chance.choice(["before", "after"])
        self.work()
        self.sync.until(lambda: relay.at_commit is None, "a commit is cut")

    def full_disk(self):
        self.until_working()
        self.work()
        with tempfile.TemporaryFile(dir=self.folder) as ballast:

            def fill_and_work():
                for size in 1 << 24, 1 << 18, 1 << 12:
                    with suppress(OSError):
                        while True:
                            os.posix_fallocate(ballast.fileno(), ballast.seek(0, os.SEEK_END), size)
                self.work()
                return not self.sync.running

            wait_until(fill_and_work, "it finds the disk full")
        assert "is full" in self.sync.finish(1), self.sync.output
        self.start()

    def check(self):
        if self.sync is not None:
            self.kill_all()
        self.pair.sync_once(*self.options)
        self.pair.assert_equal()

    def run(self, count):
        faults = [self.kill, self.kill_one_group, self.power_cut, self.cut_connection] * 2
        faults += [self.server_restart, self.full_disk]
        faults += [self.cut_during_commit] * 2 * ("target" in self.relays)
        while self.tally.total() < count:
            self.start()
            for fault in self.chance.sample(faults, len(faults))[: count - self.tally.total()]:
                fault()
                self.tally[fault.__name__.replace("_", " ")] += 1
            self.check()

    def close(self):
        self.pair.close()
        for relay in self.relays.values():
            relay.close()
        (self.pair.work / "statements.sql").write_text(";\n".join(self.application.done))


@pytest.fixture
def make_torture(make_pair, small_disk):
    made = []

    def make(route):
        made.append(Torture(make_pair(route, own={}), route, small_disk))
        return made[-1]

    yield make
    for torture in made:
        torture.close()


@pytest.mark.slow
@pytest.mark.parametrize("route", EVERY_PAIR if FAULTS else SOME_PAIRS)
def test_nothing_is_lost_or_repeated(make_torture, route):
    torture = make_torture(route)
    torture.run(-(-FAULTS // len(EVERY_PAIR)) or 12)
    if TALLY:
        with Path(TALLY).open("a") as tally:
            tally.writelines(f"{name}\n" for name in torture.tally.elements())


def test_it_notices_a_checkpoint_that_does_not_move_with_the_rows(make_torture):
    torture = make_torture("postgres15-postgres15")
    target, table = torture.pair.target, "tailrace.tailrace_checkpoint"
    torture.check()
    target.run(f"CREATE TABLE tailrace.earlier AS TABLE {table}")
    torture.application.note()
    torture.check()
    target.run(f"DELETE FROM {table}; INSERT INTO {table} TABLE tailrace.earlier")
    with pytest.raises(AssertionError, match="journal: 0 rows are missing.* 1 are extra"):
        torture.check()
