"""Tables. A row is a tuple of its slot and its values, and each slot has a chain of versions."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from standin.data import types
from standin.errors import OraError

ROWS_IN_A_BLOCK = 64
FIRST_BLOCK = 128
FILE_NUMBER = 12


@dataclass(frozen=True)
class Column:
    name: str
    type: types.Type
    default: tuple | None = None  # the expression and its text
    is_virtual: bool = False  # then `default` computes it
    hidden: str | None = None  # INVISIBLE, UNUSED or SYSTEM
    identity: str | None = None  # ALWAYS or BY DEFAULT
    default_on_null: bool = False


@dataclass(eq=False)
class Constraint:
    kind: str  # P, U, R, C, or N for NOT NULL
    columns: list
    name: str | None = None
    condition: tuple | None = None  # the expression and its text
    parent: Any = None  # a table and its constraint
    on_delete: str = "NO ACTION"
    enabled: bool = True
    validated: bool = True
    deferrable: bool = False
    deferred: bool = False


@dataclass(eq=False)
class Index:
    name: str
    columns: list  # names, or expressions
    is_unique: bool
    object_id: int
    constraint: Constraint | None = None  # that made it
    texts: list | None = None  # of its columns, as they were written


@dataclass(eq=False)
class Segment:
    """A table that has no partitions, or a partition."""

    name: str | None
    object_id: int
    data_object_id: int
    bound: Any = None
    bound_text: str | None = None


class Version(NamedTuple):
    row: tuple | None
    transaction: Any
    older: Any


@lru_cache(maxsize=10_000)
def base64(number, width):
    return "".join(types.ROWID_DIGITS[number >> 6 * i & 63] for i in reversed(range(width)))


@dataclass(eq=False)
class Table:
    container: Any
    owner: str
    name: str
    object_id: int
    created: int
    last_ddl_time: int = 0
    definition_scn: int = 0  # nothing older can be read
    version: int = 1
    columns: list = field(default_factory=list)
    constraints: list = field(default_factory=list)
    indexes: list = field(default_factory=list)
    triggers: dict = field(default_factory=dict)
    log_groups: dict = field(default_factory=dict)  # by name: the type, the columns, ALWAYS
    segments: list = field(default_factory=list)
    partitioning: tuple | None = None  # RANGE, LIST or HASH, and the columns
    options: dict = field(default_factory=dict)
    original_name: str | None = None  # while it is in the recycle bin
    is_purged: bool = False
    last_identity: int = 0
    statistics: dict = field(default_factory=dict)  # by the columns of DBA_TABLES
    slots: list = field(default_factory=list)
    free_slots: list = field(default_factory=list)
    lookups: dict = field(default_factory=dict)

    def position(self, name):
        for position, column in enumerate(self.columns, 1):
            if column.name == name and column.hidden != "UNUSED":
                return position
        raise OraError(904, f'"{name}"')

    def positions(self, names):
        return tuple(map(self.position, names))

    def column(self, name):
        return self.columns[self.position(name) - 1]

    def label(self, column):
        return f'"{self.owner}"."{self.name}"."{column}"'

    def constraints_of(self, kinds):
        return [each for each in self.constraints if each.kind in kinds and each.enabled]

    def required_columns(self, validated=False):
        found = [each for each in self.constraints_of("NP") if each.validated or not validated]
        return {name for each in found if not each.deferrable for name in each.columns}

    def segment_of(self, row):
        if self.partitioning is None:
            return self.segments[0]
        method, names = self.partitioning
        key = [row[position] for position in self.positions(names)]
        if method == "HASH":
            return self.segments[sum(repr(key).encode()) % len(self.segments)]
        rank = [(1, 0) if value is None else (0, value) for value in key]
        for segment in self.segments:
            if method == "LIST" and (segment.bound is None or key[0] in segment.bound):
                return segment
            if method == "RANGE" and rank < segment.bound:
                return segment
        raise OraError(14400)

    def rowid(self, row):
        block, place = divmod(row[0], ROWS_IN_A_BLOCK)
        start = base64(self.segment_of(row).data_object_id, 6) + base64(FILE_NUMBER, 3)
        return start + base64(FIRST_BLOCK + block, 6) + base64(place, 3)

    def slot_of(self, rowid):
        digits = types.rowid_order(rowid)
        block = sum(digit << 6 * i for i, digit in enumerate(reversed(digits[9:15])))
        slot = (block - FIRST_BLOCK) * ROWS_IN_A_BLOCK + digits[17]
        return [slot] if 0 <= slot < len(self.slots) else []

    def slots_between(self, low, high):
        """At least those whose addresses are."""
        segment = types.rowid_order(self.rowid((0,)))[:9]

        def place(rowid, otherwise):
            is_ours = rowid and types.rowid_order(rowid)[:9] == segment
            return next(iter(self.slot_of(rowid)), otherwise) if is_ours else otherwise

        return range(place(low, 0), place(high, len(self.slots) - 1) + 1)

    def read(self, transaction, scn=None, slots=None):
        """What is committed, by `scn` if there is one, and what the transaction has done."""
        found = []
        for version in self.slots if slots is None else [self.slots[slot] for slot in slots]:
            while version is not None:
                row, writer, version = version
                committed = writer.commit_scn
                if writer is transaction or committed and (scn is None or committed <= scn):
                    if row is not None:
                        found.append(row)
                    break
        return found

    def key_function(self, positions):
        orders = [(each, types.ordering(self.columns[each - 1].type)) for each in positions]
        return lambda row: tuple([None if row[i] is None else key(row[i]) for i, key in orders])

    def lookup(self, positions):
        """The function that makes keys, and for each key the slots that have ever held it."""
        if positions not in self.lookups:
            key, slots = self.lookups[positions] = self.key_function(positions), {}
            for version in self.slots:
                while version is not None:
                    if version.row is not None:
                        slots.setdefault(key(version.row), set()).add(version.row[0])
                    version = version.older
        return self.lookups[positions]

    def take_slot(self):
        if self.free_slots:
            return self.free_slots.pop()
        self.slots.append(None)
        return len(self.slots) - 1

    def put(self, slot, row, transaction):
        self.slots[slot] = Version(row, transaction, self.slots[slot])
        if row is not None:
            for key, slots in self.lookups.values():
                slots.setdefault(key(row), set()).add(slot)

    def rewrite(self, change):
        """For DDL, which has the table to itself. A row that is changed to None is gone."""
        self.slots = [
            Version(change(each.row), each.transaction, None) if each and each.row else None
            for each in self.slots
        ]
        self.lookups = {}
