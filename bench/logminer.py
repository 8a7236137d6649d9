"""Oracle's rows from LogMiner's text to changes, on one core. No database takes part."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial

from bench.measurement import Outcome
from harness.tailrace import OPTIMISED_PROGRAM

GOAL_ROWS = 500_000
CHANGES = 4_000_000


def cpu_seconds(each: int) -> float:
    build = OPTIMISED_PROGRAM.parent
    subprocess.run(
        ["ninja", "-C", build, "--quiet", "bench/logminer-rows"], check=True, stdout=sys.stderr
    )
    with tempfile.TemporaryDirectory() as spills:
        command = [str(build / "bench/logminer-rows"), str(CHANGES), str(each), spills]
        delivered, seconds = subprocess.check_output(command, text=True).split()
    if int(delivered) != CHANGES:
        sys.exit(f"{delivered} changes came out of {CHANGES}")
    return float(seconds)


def parse_and_assemble(title: str, each: int, runs: int) -> Outcome:
    rate = CHANGES / statistics.median(cpu_seconds(each) for _ in range(runs))
    return (
        f"| LogMiner's rows, {title} | {rate:,.0f} rows a CPU second | {GOAL_ROWS:,} | no peer |",
        rate >= GOAL_ROWS,
    )


LOGMINER_BENCHMARKS: dict[str, Callable[[int], Outcome]] = {
    "logminer-small": partial(parse_and_assemble, "one in each transaction", 1),
    "logminer-large": partial(parse_and_assemble, "250,000 in each transaction", 250_000),
}
