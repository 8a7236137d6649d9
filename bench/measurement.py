"""A stretch of time, and whose processor time went into it."""

import os
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.kafka import Broker
from harness.postgres import Server

PATIENCE = 1800
MEMORY_GOAL_MEGABYTES = 128
CPU_SHARE_GOAL = 0.15
COST_HEAD = ["work", "our CPU, s", "source's", "target's", "our share", "largest process, MB", ""]

Outcome = tuple[str, bool]  # a table's row but for its last cell, and whether the goal is met


@dataclass
class Measurement:
    seconds: float = 0
    cpu_seconds: float = 0  # these two are of Tailrace's own processes
    peak_megabytes: float = 0
    source_cpu_seconds: float = 0
    target_cpu_seconds: float = 0


def _ticks(pid: int) -> int:
    """Its own, and those of the children that have ended."""
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:15]))


def _children(pid: int) -> list[int]:
    return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def cpu_seconds(pid: int) -> float:
    """Of a process and its children."""
    while True:
        living = _children(pid)
        with suppress(FileNotFoundError, ProcessLookupError):
            ticks = sum(map(_ticks, [pid, *living]))
            if _children(pid) == living:
                return ticks / os.sysconf("SC_CLK_TCK")


def peaks_in_megabytes(pid: int) -> dict[int, float]:
    """Of a process and its children."""
    statuses = {each: Path(f"/proc/{each}/status").read_text() for each in (pid, *_children(pid))}
    return {
        each: int(status.partition("VmHWM:")[2].split()[0]) / 1024
        for each, status in statuses.items()
    }


def _server_cpu_seconds(server: Server | Broker) -> float:
    if isinstance(server, Server):
        return cpu_seconds(int((server.data / "postmaster.pid").read_text().split()[0]))
    assert server.process
    return cpu_seconds(server.process.pid)


@contextmanager
def measuring(source: Server, target: Server | Broker) -> Iterator[Measurement]:
    result = Measurement()
    before = _server_cpu_seconds(source), _server_cpu_seconds(target)
    started = time.monotonic()
    yield result
    result.seconds = time.monotonic() - started
    result.source_cpu_seconds = _server_cpu_seconds(source) - before[0]
    result.target_cpu_seconds = _server_cpu_seconds(target) - before[1]


def cost(title: str, runs: list[Measurement]) -> Outcome:
    ours = statistics.median(run.cpu_seconds for run in runs)
    source = statistics.median(run.source_cpu_seconds for run in runs)
    target = statistics.median(run.target_cpu_seconds for run in runs)
    share = ours / (ours + source + target)
    peak = max(run.peak_megabytes for run in runs)
    return (
        f"| {title} | {ours:.2f} | {source:.2f} | {target:.2f} | {share:.0%} | {peak:.0f} |",
        share < CPU_SHARE_GOAL and peak < MEMORY_GOAL_MEGABYTES,
    )
