"""Each file call and each allocation fails in turn, and the power goes at each file call.

A run takes a seeded sample of them, and with TAILRACE_TEST_SWEEP=N every N-th.
"""

import itertools
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from faults.disk import Disk
from harness.tailrace import ROOT
from harness.waiting import wait_until
from support import KILLED

SEED = int(os.environ.get("TAILRACE_TEST_SEED", "1"))
STEP = int(os.environ.get("TAILRACE_TEST_SWEEP", "0"))
KINDS = {"io": 1, "halt": 1, "memory": 60, "site": 4}  # and how much sparser their samples are
STRUCK = "the fault strikes"

# Without a key, a repeated insert shows as a second row.
TABLES = """CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE journal (id int);
            INSERT INTO t SELECT g, 0 FROM generate_series(1, 200) g;
            INSERT INTO journal VALUES (0)"""
WORK = [
    "UPDATE t SET n = n + 1 WHERE id % 2 = 0",
    "INSERT INTO journal SELECT generate_series(1, 9)",
]


def numbers(chance, kind, usual_step):
    step = STEP or usual_step * KINDS[kind]
    return itertools.count(chance.randint(1, step), step)


def strike(pair, kind, number, word, *arguments):
    """Returns whether the run was long enough to be struck."""
    process = pair.start(*arguments, TAILRACE_FAULT=f"{kind} {number} {word}")
    status, output = process.wait(), process.output
    if status != 0:
        assert STRUCK in output, output
        assert (kind, status) == ("halt", KILLED) or status in (1, 2) and "ERROR   TR-" in output, (
            output
        )
    wait_until(lambda: not is_running(pair), "its groups are gone")
    return STRUCK in output


def is_running(pair):
    held = re.findall(r":(\d+) ", Path("/proc/locks").read_text())
    return any(str(lock.stat().st_ino) in held for lock in pair.directory.glob("dirpcs/*.lock"))


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("group", ["extract", "replicat"])
def test_while_changes_flow(lite, group, kind):
    chance = random.Random(SEED)
    lite.source.run(TABLES)
    lite.write_groups("EXTTRAIL dirdat/aa, KILOBYTES 1")
    lite.run_groups_once()
    disk = Disk(lite, lite.directory)
    strikes = 0
    for number in numbers(chance, kind, 7):
        lite.source.run(*WORK)
        if group == "replicat":
            lite.run("run", "extract", "--once")
        if not strike(lite, kind, number, group, "run", group, "--once"):
            break
        strikes += 1

        # What a failed run has left in the cache may be built on, and be lost only afterwards.
        if kind == "halt" and chance.random() < 0.7:
            disk.lose_power(chance)
        lite.run_groups_once()
        if kind in ("io", "halt"):
            disk.lose_power(chance)
        else:  # a start allocates for each file, so the run would grow faster than the sweep goes
            for applied in lite.trail_files()[:-20]:
                applied.unlink()
    lite.run_groups_once()
    lite.assert_equal()
    assert strikes > 2
    print(f"{strikes} strikes")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("process", ["sync", "extract", "replicat"])
def test_at_the_first_start(lite, process, kind):
    chance = random.Random(SEED)
    lite.source.run(TABLES)
    strikes = 0
    for number in numbers(chance, kind, 23):
        disk = Disk(lite, lite.directory)
        command = ["sync", lite.source_url, lite.target_url, "--once", "--prepare-source"]
        if not strike(lite, kind, number, process, *command):
            break
        strikes += 1
        lite.source.run(*WORK)
        if kind in ("io", "halt"):
            disk.lose_power(chance)
        lite.sync_and_compare()
        lite.run("drop")
        assert lite.slot is None
        shutil.rmtree(lite.directory)
        for path in lite.work.glob("target.db*"):
            path.unlink()
    assert strikes > 0
    print(f"{strikes} strikes")


def test_a_program_whose_syncs_did_nothing_would_be_found_out(lite):
    """Were the model too kind, the others would prove nothing."""

    class LyingDisk(Disk):
        def follow(self, what, *rest):
            if what != "S":
                super().follow(what, *rest)

    lite.source.run(TABLES)
    lite.write_groups()
    lite.run_groups_once()
    disk = LyingDisk(lite, lite.directory)
    (trail,) = lite.trail_files()
    before = trail.read_bytes()
    lite.source.run(*WORK)
    lite.run("run", "extract", "--once")
    disk.lose_power(random.Random(SEED), share=0)
    assert trail.read_bytes() == before
    assert "gap in the log" in lite.run("run", "extract", "--once", expect=1)


def test_each_crash_point_has_a_test():
    def words(pattern, folder, files):
        texts = (path.read_text() for path in (ROOT / folder).rglob(files))
        return {word for text in texts for word in re.findall(pattern, text)}

    points = words(r'crash_point\("([a-z-]+)"', "src", "*.c")
    assert len(points) > 50
    assert points - words(r'"([a-z-]+)[":]', "tests/integration", "*.py") == set()
