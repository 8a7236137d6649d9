"""A stretch of time, and whose processor time went into it."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.postgres import Server

PATIENCE = 1800
MEMORY_GOAL_MEGABYTES = 128


@dataclass
class Measurement:
    seconds: float = 0
    cpu_seconds: float = 0  # these two are of Tailrace's own processes
    peak_megabytes: float = 0
    source_cpu_seconds: float = 0
    target_cpu_seconds: float = 0


def _ticks(pid: str) -> int:
    """Its own, and those of the children that have ended."""
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:15]))


def server_cpu_seconds(server: Server) -> float:
    pid = (server.data / "postmaster.pid").read_text().split()[0]
    children = Path(f"/proc/{pid}/task/{pid}/children")
    while True:
        with suppress(FileNotFoundError, ProcessLookupError):
            living = children.read_text()
            ticks = sum(map(_ticks, [pid, *living.split()]))
            if children.read_text() == living:
                return ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def measuring(source: Server, target: Server) -> Iterator[Measurement]:
    result = Measurement()
    before = server_cpu_seconds(source), server_cpu_seconds(target)
    started = time.monotonic()
    yield result
    result.seconds = time.monotonic() - started
    result.source_cpu_seconds = server_cpu_seconds(source) - before[0]
    result.target_cpu_seconds = server_cpu_seconds(target) - before[1]
