"""Random schemas, DDL and DML, in SQL that the dialect of every source can say."""

import itertools
from dataclasses import dataclass, field

# Of the number {}.
VALUES = {
    "int": "{} % 1000",
    "bigint": "{} * 10000000007",
    "numeric(12,2)": "{} * 0.25",
    "varchar(20)": "'é''s' || ({} % 97)::text",
    "varchar(40)": "'a longer text than twenty ' || ({})::text",
}
DEFAULTS = {"int": "7", "bigint": "-7", "numeric(12,2)": "7.25", "varchar(20)": "'seven'"}
MOST_TABLES = 4


@dataclass
class Table:
    columns: dict = field(default_factory=dict)  # but for `id`: the type of each
    indexed: set = field(default_factory=set)


class Application:
    """`journal` has no key and only grows, so a transaction that comes twice stays in sight."""

    def __init__(self, source, chance):
        self.source = source
        self.chance = chance
        self.tables = {}
        self.numbers = itertools.count(1)
        self.next_id = 1
        self.done = []
        self.run("CREATE TABLE journal (id int)")
        while len(self.tables) < MOST_TABLES - 1:
            self.run(self._create())
            self.run(self._insert(list(self.tables)[-1], 300))

    def run(self, script):
        self.done.append(script)
        self.source.run(script)

    def _free_name(self):
        names = [f"t{number}" for number in range(MOST_TABLES + 2)]
        return self.chance.choice([name for name in names if name not in self.tables])

    def _create(self):
        name, table = self._free_name(), Table()
        for _ in range(self.chance.randint(1, 4)):
            table.columns[f"c{next(self.numbers)}"] = self.chance.choice(list(VALUES))
        self.tables[name] = table
        has_key = self.chance.random() < 0.75
        columns = ", ".join(f"{column} {kind}" for column, kind in table.columns.items())
        key = f", CONSTRAINT k{next(self.numbers)} PRIMARY KEY (id)" if has_key else ""
        identity = "" if has_key else f"; ALTER TABLE {name} REPLICA IDENTITY FULL"
        return f"CREATE TABLE {name} (id int NOT NULL, {columns}{key}){identity}"

    def _insert(self, name, count):
        columns = self.tables[name].columns
        first, self.next_id = self.next_id, self.next_id + count
        values = ", ".join(VALUES[kind].format("g") for kind in columns.values())
        return (
            f"INSERT INTO {name} (id, {', '.join(columns)}) SELECT g, {values}"
            f" FROM generate_series({first}, {first + count - 1}) g"
        )

    def _change_rows(self):
        name = self.chance.choice(list(self.tables))
        column, kind = self.chance.choice(list(self.tables[name].columns.items()))
        some = f"id % 11 = {self.chance.randrange(11)}"
        value = VALUES[kind].format(f"(id + {next(self.numbers)})")
        return self.chance.choice(
            [
                self._insert(name, self.chance.choice([1, 5, 20, 150])),
                f"UPDATE {name} SET {column} = {value} WHERE {some}",
                f"UPDATE {name} SET {column} = NULL WHERE {some}",
                f"UPDATE {name} SET id = -id WHERE {some}",
                f"DELETE FROM {name} WHERE {some} OR id < 0",
            ]
        )

    def _change_column(self, name, table):
        column, kind = self.chance.choice(list(table.columns.items()))
        new, way = (
            f"c{next(self.numbers)}",
            self.chance.choice(["drop", "rename", "widen", "index"]),
        )
        if way == "drop" and len(table.columns) > 1:
            del table.columns[column]
            return f"ALTER TABLE {name} DROP {column}"
        if way == "rename" and column not in table.indexed:
            table.columns[new] = table.columns.pop(column)
            return f"ALTER TABLE {name} RENAME {column} TO {new}"
        if way == "widen" and kind == "varchar(20)":
            table.columns[column] = "varchar(40)"
            return f"ALTER TABLE {name} ALTER {column} TYPE varchar(40)"
        if way == "index" and column not in table.indexed:
            table.indexed.add(column)
            return f"CREATE INDEX i{new} ON {name} ({column})"
        kind = table.columns[new] = self.chance.choice(list(DEFAULTS))
        default = self.chance.choice(["", f" DEFAULT {DEFAULTS[kind]}"])
        return f"ALTER TABLE {name} ADD {new} {kind}{default}"

    def _change_schema(self):
        name = self.chance.choice(list(self.tables))
        way = self.chance.choice(
            ["column"] * 6 + ["create", "create", "rename", "truncate", "drop"]
        )
        if way == "create" and len(self.tables) < MOST_TABLES:
            return self._create()
        if way == "rename":
            new = self._free_name()
            self.tables[new] = self.tables.pop(name)
            return f"ALTER TABLE {name} RENAME TO {new}"
        if way == "drop" and len(self.tables) > 1:
            del self.tables[name]
            return f"DROP TABLE {name}"
        return (
            f"TRUNCATE {name}"
            if way == "truncate"
            else self._change_column(name, self.tables[name])
        )

    def note(self):
        self.run(f"INSERT INTO journal VALUES ({next(self.numbers)})")

    def work(self):
        for _ in range(self.chance.randint(1, 4)):
            if self.chance.random() < 0.25:
                self.run(self._change_schema())
            changes = [self._change_rows() for _ in range(self.chance.randint(1, 4))]
            self.run("; ".join([*changes, f"INSERT INTO journal VALUES ({next(self.numbers)})"]))
