"""Runs the commands of a page of the manual, so that it cannot drift from the program.

A page's `sh` blocks are commands, and its `text` blocks are what they print, where … stands for
anything. A block that only sets variables goes before every other, as in the reader's shell.
"""

import os
import re
import signal
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from harness.tailrace import ROOT, Process

PARTS = re.compile(r"^#+ (?P<heading>[^\n]+)|^```(?P<kind>\w*)\n(?P<block>.*?)^```$", re.M | re.S)
SETTINGS = re.compile(r"((export )?[A-Z_]+=\S+( +#.*)?\n)+")
URL_HOST = re.compile(r"\w://(?:[^@/\s]*@)?([\w.-]+)")


def read_sections(page):
    """The blocks under each heading, by their language."""
    sections = {}
    for part in PARTS.finditer((ROOT / "docs" / page).read_text()):
        if part["heading"]:
            blocks = sections[part["heading"]] = defaultdict(list)
        else:
            blocks[part["kind"]].append(part["block"])
    return sections


class Shell(Process):
    """Signals reach all that it runs, as those of a terminal do."""

    def __init__(self, script, log, launcher):
        *wrappers, program = launcher
        bash = ["bash", "-euo", "pipefail", "-c", f"trap : INT TERM\n{script}"]
        path = f"{Path(program).parent}:{os.environ['PATH']}"
        super().__init__(["setsid", *wrappers, *bash], log, {"PATH": path})

    def send(self, number):
        os.killpg(self.pid, number)

    def kill(self):
        if self.running:
            with suppress(ProcessLookupError):
                self.send(signal.SIGKILL)
        super().kill()


class Guide:
    """`page` is a path under docs/. Its commands run in the work directory of `deployment`, which
    also ends them. `examples` maps the page's texts, such as URLs, to the test's."""

    def __init__(self, page, deployment, examples):
        self.deployment = deployment
        self.examples = examples
        self.sections = read_sections(page)
        self.settings = ""
        self.unrun = defaultdict(list)
        for heading, blocks in self.sections.items():
            for block in blocks["sh"]:
                if SETTINGS.fullmatch(block):
                    self.settings += block
                else:
                    self.unrun[heading].append(block)
        self.unseen = {heading: list(blocks["text"]) for heading, blocks in self.sections.items()}

    def localised(self, text):
        for example, ours in self.examples.items():
            text = text.replace(example, ours)
        return text

    def start(self, heading):
        """Starts the next block of commands under that heading."""
        script = self.localised(self.settings + self.unrun[heading].pop(0))
        assert set(URL_HOST.findall(script)) <= {"127.0.0.1"}, f"an example is left in:\n{script}"
        processes = self.deployment.processes
        log = self.deployment.work / f"process-guide-{len(processes)}.log"
        processes.append(Shell(script, log, self.deployment.launcher))
        return processes[-1]

    def run(self, heading, expect=0):
        return self.start(heading).finish(expect)

    def assert_quotes(self, heading, output):
        """The next `text` block under that heading is in the output, whatever its blanks."""
        quoted = self.localised(self.unseen[heading].pop(0))
        pattern = ".*?".join(re.escape(" ".join(part.split())) for part in quoted.split("…"))
        assert re.search(pattern, " ".join(output.split())), f"{quoted}\nis not in:\n{output}"

    def assert_followed(self, *headings):
        """Each block under those headings, or of the whole page, was run or seen."""
        for heading in headings or self.sections:
            assert self.unrun[heading] + self.unseen[heading] == [], heading
