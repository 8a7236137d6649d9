"""What a power cut leaves of a directory, worked out from the journal of tests/faults/faults.c.

It grants no more than POSIX does. Each sector that was written since its file's last sync is there
or not, by itself, and so is each change to a directory since that directory's last sync. What was
written before a sync that failed never reaches the disk, though it can still be read.
"""

import os
import shutil
import struct
from pathlib import Path

from harness.tailrace import SANITIZED_BUILD
from support import unavailable

FAULTY_PROGRAM = Path(
    os.environ.get("TAILRACE_FAULTY_PROGRAM", SANITIZED_BUILD / "tests" / "faults" / "tailrace")
)
HEAD = struct.Struct("=4Q")
SECTOR = 512


class File:
    def __init__(self, contents=b""):
        self.durable = bytearray(contents)
        self.pending = []  # each is an offset and bytes, or a size and None

    def resize(self, size):
        self.durable[size:] = b""
        self.durable.extend(bytes(size - len(self.durable)))

    def settle(self, survives):
        for offset, data in self.pending:
            if data is None:
                if survives():
                    self.resize(offset)
                continue
            end = offset + len(data)
            if survives():  # the size may be on disk before the bytes
                self.resize(max(end, len(self.durable)))
            for first in range(offset - offset % SECTOR, end, SECTOR):
                start, stop = max(first, offset), min(first + SECTOR, end)
                if survives():
                    self.resize(max(stop, len(self.durable)))
                    self.durable[start:stop] = data[start - offset : stop - offset]
        self.pending = []

    def fail_sync(self):
        self.pending = [(size, data) for size, data in self.pending if data is None]

    def store(self, path, survives):
        self.settle(survives)
        path.write_bytes(self.durable)
        path.chmod(0o600)


class Folder:
    def __init__(self):
        self.durable = {}
        self.pending = []  # each maps names to what they name from then on, or to None

    def settle(self, survives):
        for change in self.pending:
            if survives():
                self.durable |= change
        self.pending = []

    def store(self, path, survives):
        self.settle(survives)
        path.mkdir(0o700)
        for name, node in self.durable.items():
            if node is not None:
                node.store(path / name, survives)


class Disk:
    """What is in `directory` now counts as durable. It need not exist yet."""

    def __init__(self, deployment, directory):
        if not FAULTY_PROGRAM.exists():
            unavailable("faults need the build with sanitizers, which scripts/test makes")
        self.directory = directory
        self.journal = deployment.work / "disk.journal"
        deployment.launcher = ["env", f"TAILRACE_DISK_JOURNAL={self.journal}", str(FAULTY_PROGRAM)]
        self.take_as_durable()

    def take_as_durable(self):
        self.journal.write_bytes(b"")
        self.root = Folder()
        self.nodes = {self.directory.parent.stat().st_ino: self.root}
        if self.directory.exists():
            self.root.durable[self.directory.name] = self._scan(self.directory)

    def _scan(self, path):
        node = Folder() if path.is_dir() else File(path.read_bytes())
        self.nodes[path.stat().st_ino] = node
        if path.is_dir():
            node.durable = {each.name: self._scan(each) for each in sorted(path.iterdir())}
        return node

    def follow(self, what, node, number, data):
        if what in "CD":
            self.nodes[number] = File() if what == "C" else Folder()
        if node is None:
            return
        if what in "WT":
            node.pending.append((number, data if what == "W" else None))
        elif what == "S":
            node.settle(lambda: True)
        elif what == "X":
            node.fail_sync()
        else:
            name, old_name = data.decode().split("/")
            change = {name: None if what == "U" else self.nodes[number]}
            node.pending.append(change | {old_name: None} if old_name else change)

    def lose_power(self, chance, share=None):
        """No process may be running. `share` of what was not synced survives."""
        entries, at = self.journal.read_bytes(), 0
        while at + HEAD.size <= len(entries):
            what, inode, number, size = HEAD.unpack_from(entries, at)
            at += HEAD.size + size
            if at <= len(entries):
                self.follow(chr(what), self.nodes.get(inode), number, entries[at - size : at])
        if share is None:
            share = chance.choice([0, 0.2, 0.5, 0.8, 0.97])

        def survives():
            return chance.random() < share

        self.root.settle(survives)
        shutil.rmtree(self.directory, ignore_errors=True)
        if self.root.durable.get(self.directory.name):
            self.root.durable[self.directory.name].store(self.directory, survives)
        self.take_as_durable()
