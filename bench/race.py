"""A workload, carried by Tailrace and by each of its peers."""

import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from bench.floors import BacklogFloor, Floor, floor_of_load
from bench.measurement import Measurement, Outcome, cost
from bench.ours import Tailrace
from bench.peers import Dump, Follower, Peer, Pgcopydb, Pglogical, Subscription
from bench.workloads import Workload, digest, end_backlog, new_source, settle, two_servers
from harness.postgres import DEBIAN_VERSION, Server

SPEED_HEAD = ["work", "peers, s", "Tailrace, s", "ratio", "goal", "floor: read, write, s", ""]


@dataclass
class Race:
    workload: Workload
    version: int
    runs: list[dict[str, Measurement]] = field(default_factory=list)
    floor: Floor | None = None

    def _peers(self) -> list[type[Peer]]:
        """Debian's pglogical and pgcopydb work only with its PostgreSQL."""
        is_debians = self.version == DEBIAN_VERSION
        if self.workload.backlog is None:
            return [Subscription, Dump, *([Pgcopydb] if is_debians else [])]
        return [Subscription, *([Pglogical] if is_debians and self.workload.goal else [])]

    def run(self) -> None:
        """On servers of its own: one that has loaded pglogical hangs at DROP DATABASE."""
        library = "pglogical" if Pglogical in self._peers() else ""
        with two_servers(self.version, shared_preload_libraries=library) as servers:
            self._run(servers)

    def _run(self, servers: tuple[Server, Server]) -> None:
        """All replicate the very same data, and take turns at going first."""
        workload, turn = self.workload, len(self.runs)
        source = new_source(servers[0])
        workload.prepare(source)
        wants_floor = self.floor is None and workload.goal is not None
        if wants_floor and workload.backlog is None:
            self.floor = floor_of_load(source, servers[1])
        kinds: list[type[Peer] | type[Tailrace]] = [*self._peers(), Tailrace]
        first = turn % len(kinds)
        results, expected = {}, None
        contenders = [kind(source, servers[1]) for kind in kinds[first:] + kinds[:first]]
        for contender in contenders:
            settle(*servers)
            results[contender.name] = contender.load()
            if workload.backlog is None:  # or pgcopydb would copy what the others put in the source
                expected = expected or digest(source)
                self._compare(contender, expected)
                contender.remove()
        if workload.backlog is not None:
            floor = BacklogFloor(source, servers[1]) if wants_floor else None
            workload.backlog(source)
            end_backlog(source)
            self.floor = floor.measure() if floor else self.floor
            for contender in contenders:
                assert isinstance(contender, Follower | Tailrace)
                settle(*servers)
                results[contender.name] = contender.catch_up()
            expected = digest(source)
            for contender in contenders:
                self._compare(contender, expected)
        self.runs.append(results)
        times = ", ".join(f"{name} {run.seconds:.2f} s" for name, run in results.items())
        print(f"{workload.title}: {times}", file=sys.stderr)

    def _compare(self, contender: Peer | Tailrace, expected: object) -> None:
        if digest(contender.target) != expected:
            sys.exit(
                f"{self.workload.title}: the target of {contender.name} differs from the source"
            )

    def _median(self, name: str, figure: Callable[[Measurement], float]) -> float:
        return statistics.median(figure(run[name]) for run in self.runs)

    def speed(self) -> tuple[str, bool]:
        peers = {
            kind.name: self._median(kind.name, lambda run: run.seconds) for kind in self._peers()
        }
        ours = self._median(Tailrace.name, lambda run: run.seconds)
        ratio, goal, floor = min(peers.values()) / ours, self.workload.goal, self.floor
        cells = [
            self.workload.title,
            ", ".join(f"{name} {seconds:.2f}" for name, seconds in peers.items()),
            f"{ours:.2f}",
            f"{ratio:.2f}x",
            f"{goal}x" if goal else "none",
            f"{floor.read_seconds:.2f}, {floor.write_seconds:.2f}" if floor else "",
        ]
        return f"| {' | '.join(cells)} |", ratio >= (goal or 0)

    def cost(self) -> Outcome:
        return cost(self.workload.title, [run[Tailrace.name] for run in self.runs])
