"""Runs the program as a user would."""

import itertools
import json
import os
import re
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from harness.waiting import wait_until

T = TypeVar("T")

ROOT = Path(__file__).resolve().parent.parent
OPTIMISED_PROGRAM = ROOT / "build" / "tailrace"
SANITIZED_BUILD = ROOT / "build-sanitized"
PROGRAM = Path(os.environ.get("TAILRACE_PROGRAM", OPTIMISED_PROGRAM))


def process_state(pid: int) -> str:
    """The kernel's letter for it, or "" once it has ended."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return ""
    return "" if state in "ZX" else state


class Process:
    def __init__(self, command: Sequence[str], log: Path, environment: Mapping[str, str]) -> None:
        self._log = log
        with log.open("wb") as output:
            self._popen = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=log.parent,
                env={**os.environ, **environment},
            )
        self.pid = self._popen.pid

    @property
    def output(self) -> str:
        return self._log.read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self._popen.poll() is None

    def until(self, condition: Callable[[], T], what: str) -> T:
        """Waits for something that needs this process to keep running."""

        def check() -> T:
            alive = self.running
            value = condition()
            if not value and not alive:
                raise AssertionError(f"it ended before {what}:\n{self.output}")
            return value

        return wait_until(check, what)

    def until_it_says(self, text: str) -> None:
        self.until(lambda: text in self.output, f"it says {text!r}")

    def until_paused(self) -> None:
        self.until(lambda: process_state(self.pid) == "T", "it reaches its pause point")

    def wait(self, timeout: float = 180) -> int:
        return self._popen.wait(timeout)

    def finish(self, expect: int = 0, timeout: float = 180) -> str:
        status = self.wait(timeout)
        if status != expect:
            raise AssertionError(f"exit status {status}, not {expect}:\n{self.output}")
        return self.output

    def send(self, number: int) -> None:
        self._popen.send_signal(number)

    def stop(self, expect: int = 0) -> str:
        self.send(signal.SIGTERM)
        return self.finish(expect)

    def kill(self) -> None:
        self._popen.kill()
        self._popen.wait()


class Deployment:
    """A directory, and the processes that were started for it."""

    def __init__(self, work: Path, source_url: str = "", target_url: str = "") -> None:
        work.mkdir(exist_ok=True)
        self.work = work
        self.directory = work / "tailrace"
        self.source_url = source_url
        self.target_url = target_url
        self.launcher = [str(PROGRAM)]
        self.processes: list[Process] = []
        self._numbers = itertools.count()

    def start(self, *arguments: object, **environment: str) -> Process:
        log = self.work / f"process-{next(self._numbers)}.log"
        self.processes.append(Process([*self.launcher, *map(str, arguments)], log, environment))
        return self.processes[-1]

    def run(self, *arguments: object, expect: int = 0, **environment: str) -> str:
        return self.start(*arguments, **environment).finish(expect)

    def start_sync(self, *options: object, **environment: str) -> Process:
        return self.start("sync", self.source_url, self.target_url, *options, **environment)

    def sync_once(self, *options: object, expect: int = 0, **environment: str) -> str:
        return self.start_sync("--once", *options, **environment).finish(expect)

    def plan(self, *options: object, expect: int = 0) -> str:
        return self.run("plan", self.source_url, self.target_url, *options, expect=expect)

    def report_of(self, *arguments: object, expect: int = 0) -> dict[str, Any]:
        """What a command prints with --json, apart from its messages."""
        output = self.run(*arguments, "--json", expect=expect)
        message = r"\d{4}-\d\d-\d\dT[\d:.]+Z [A-Z]+ +TR-.*\n(    hint: .*\n)?"
        report: dict[str, Any] = json.loads(re.sub(message, "", output))
        return report

    def verify(self, *options: object, expect: int = 0) -> dict[str, Any]:
        return self.report_of("verify", self.source_url, self.target_url, *options, expect=expect)

    def cutover(self, *options: object, expect: int = 0) -> dict[str, Any]:
        return self.report_of("cutover", self.source_url, self.target_url, *options, expect=expect)

    def status(self, group: str) -> dict[str, Any]:
        groups: list[dict[str, Any]] = json.loads(self.run("status", "--json"))["groups"]
        return next(report for report in groups if report["name"] == group)

    def write_groups(self, extract: str = "", replicat: str = "", load: str = "ALL") -> None:
        """Parameter files as a user would write them, with further lines."""
        folder = self.directory / "dirprm"
        folder.mkdir(parents=True, exist_ok=True)
        name = "own_" + re.sub(r"\W", "_", self.source_url.rpartition("/")[2].lower())
        common = f"REPLICATION {name}\nEXTTRAIL dirdat/aa\nGETTRUNCATES\n"
        (folder / "extract.prm").write_text(
            f"EXTRACT extract\nSOURCEDB '{self.source_url}'\n{common}AUTOLOAD {load}\n"
            f"PREPARESOURCE\n{extract}\nTABLE *.*;\n"
        )
        (folder / "replicat.prm").write_text(
            f"REPLICAT replicat\nTARGETDB '{self.target_url}'\n{common}"
            f"DDL AUTOSCHEMA INCLUDE ALL\n{replicat}\nMAP *.*, TARGET *.*;\n"
        )

    def run_groups_once(self) -> str:
        return self.run("run", "extract", "--once") + self.run("run", "replicat", "--once")

    def trail_files(self) -> list[Path]:
        return sorted((self.directory / "dirdat").glob("aa0*"))

    def trail_records(self) -> list[dict[str, Any]]:
        dump = self.run("trail", "dump", "--json", *self.trail_files())
        return [json.loads(line) for line in dump.split("\n") if line.startswith("{")]

    def close(self) -> None:
        for process in self.processes:
            process.kill()
