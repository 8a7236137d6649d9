"""Runs anonymous blocks and the bodies of triggers."""

import inspect
from dataclasses import dataclass

from standin.data import types
from standin.errors import OraError
from standin.redo.printing import stored
from standin.sql.dml import lock_rows
from standin.sql.expressions import condition, converted, value_of
from standin.sql.queries import compile_query
from standin.sql.scopes import Context, Scope

ROW_HEADER_BYTES = 3
PROCEDURES = {}
CONSTANTS = {"DBMS_LOCK.X_MODE": 6, "TRUE": 1, "FALSE": 0}


@dataclass
class Variable:
    type: types.Type
    value: object = None
    locator: tuple | None = None  # of a LOB that is locked: its table, slot and position


def procedure(name):
    """The function takes the session, then the parameters by Oracle's names, in lower case."""

    def register(function):
        PROCEDURES[name] = function
        return function

    return register


def _edit_lob(session, lob, value, edit):
    if lob.locator is None or session.transaction is None:
        raise OraError(22920)
    table, slot, position = lob.locator
    old = table.slots[slot].row
    lob.value = value
    new = *old[:position], value, *old[position + 1 :]
    session.transaction.write(table, old, new, [position], edit)


@procedure("DBMS_LOB.WRITE")
def _write(session, lob_loc, amount, offset, buffer):
    old, piece = lob_loc.value, buffer[:amount]
    start = old[: offset - 1].ljust(offset - 1, " " if isinstance(old, str) else b"\0")
    _edit_lob(session, lob_loc, start + piece + old[offset - 1 + amount :], (offset, piece))


@procedure("DBMS_LOB.WRITEAPPEND")
def _write_append(session, lob_loc, amount, buffer):
    _write(session, lob_loc, amount, len(lob_loc.value) + 1, buffer)


@procedure("DBMS_LOB.APPEND")
def _append(session, lob_loc, src_lob):
    _write_append(session, lob_loc, len(src_lob), src_lob)


@procedure("DBMS_LOB.TRIM")
def _trim(session, lob_loc, newlen):
    if newlen > len(lob_loc.value):
        raise OraError(22926)
    _edit_lob(session, lob_loc, lob_loc.value[:newlen], (newlen, None))


def _identifier(text):
    return text.strip('"') if text[0] == '"' else text.upper()


@procedure("DBMS_STATS.GATHER_TABLE_STATS")
@procedure("DBMS_STATS.GATHER_SCHEMA_STATS")
def _gather_statistics(session, ownname, tabname=None):
    session.commit()
    for table in session.container.tables.values():
        if table.owner == _identifier(ownname) and (
            not tabname or table.name == _identifier(tabname)
        ):
            rows = table.read(None)
            kinds, sample = [each.type.kind for each in table.columns], rows[:: len(rows) // 99 + 1]
            pairs = [pair for row in sample for pair in zip(kinds, row[1:], strict=True)]
            size = sum(1 + len(stored(*pair) if pair[1] is not None else b"") for pair in pairs)
            average = ROW_HEADER_BYTES + size // len(sample) if rows else 0
            table.statistics = {"NUM_ROWS": len(rows), "AVG_ROW_LEN": average}


@procedure("RAISE_APPLICATION_ERROR")
def _raise(session, num, msg):
    raise OraError(-num, text=f"ORA{num}: {msg}")


class Interpreter:
    def __init__(self, context):
        self.context = context
        self.session = context.session
        self.variables = context.variables

    def compiled(self, node):
        self.context.cache.clear()
        return value_of(Scope(self.context), node)

    def steps(self, steps):
        for kind, *details in steps:
            getattr(self, f"run_{kind}")(*details)

    def run_null(self):
        pass

    def run_raise(self):
        raise self.session.caught

    def run_block(self, variables, steps, handler):
        for name, type_, start in variables:
            self.variables[name] = Variable(type_)
            self.run_assign(name, start)
        try:
            self.steps(steps)
        except OraError as error:
            if handler is None or error.code == 6550:
                raise
            self.session.caught = error
            self.steps(handler)

    def run_assign(self, name, node):
        if name not in self.variables:
            raise OraError(6550, f"PLS-00201: identifier '{name}' must be declared")
        variable = self.variables[name]
        variable.value = converted(self.context, self.compiled(node), variable.type)()

    def run_if(self, test, steps, others):
        self.steps(steps if condition(Scope(self.context), test)() else others)

    def run_for(self, name, low, high, steps):
        for number in range(self.compiled(low).value(), self.compiled(high).value() + 1):
            self.variables[name] = Variable(types.NUMBER, number)
            self.steps(steps)
        self.variables.pop(name, None)

    def run_execute(self, node):
        self.session.run(self.compiled(node).value())

    def run_sql(self, statement):
        self.context.cache.clear()
        if statement[0] != "query":
            self.session.atomically(lambda: self.session.compile(self.context, statement)())
            return
        query = statement[1]
        if not query.first.into:
            raise OraError(6550, "PLS-00428: an INTO clause is expected in this SELECT statement")
        plan = compile_query(Scope(self.context), query)
        locked = query.for_update and self.session.atomically(
            lambda: lock_rows(self.session, plan, query)
        )
        rows = plan.rows()
        if len(rows) != 1:
            raise OraError(1422 if rows else 1403)
        for name, value, (column, _) in zip(query.first.into, rows[0], plan.columns, strict=True):
            variable, table = self.variables[name], plan.scope.sources[0].table
            variable.value = value
            if locked and variable.type.kind in types.LOBS:
                variable.locator = table, locked[0][0], table.position(column)

    def run_procedure(self, name, nodes):
        if name not in PROCEDURES or not self.session.may_execute(name):
            raise OraError(6550, f"PLS-00201: identifier '{name}' must be declared")
        signature = inspect.signature(PROCEDURES[name])
        named = {node[1].lower(): node[2] for node in nodes if node[0] == "named"}
        try:
            given = signature.bind(None, *(n for n in nodes if n[0] != "named"), **named).arguments
        except TypeError:
            raise OraError(
                6550, f"PLS-00306: wrong number or types of arguments in call to '{name}'"
            ) from None
        arguments = {
            key: self.variables[node[1]] if key == "lob_loc" else self.compiled(node).value()
            for key, node in given.items()
            if node is not None
        }
        PROCEDURES[name](self.session, **arguments)


@dataclass
class Trigger:
    """One that fires for each row."""

    timing: str
    events: list
    body: tuple
    enabled: bool = True

    def fire(self, session, table, old, new):
        variables = {
            f":{age}.{column.name}": Variable(column.type, row and row[position])
            for age, row in (("OLD", old), ("NEW", new))
            for position, column in enumerate(table.columns, 1)
        }
        Interpreter(Context(session, variables=variables)).steps([self.body])
        for position, column in enumerate(table.columns, 1) if new else ():
            new[position] = variables[f":NEW.{column.name}"].value
