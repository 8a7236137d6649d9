"""A session: its settings and rights, and how it runs a statement."""

import time

from standin.data import types
from standin.data.transactions import BlockedError, Transaction
from standin.database import NAME, PACKAGES
from standin.errors import CutError, OraError
from standin.redo import logminer  # noqa: F401, for what it registers
from standin.sql import functions, plsql
from standin.sql.administration import run_command
from standin.sql.dml import COMPILERS, compile_dml, lock_rows
from standin.sql.expressions import converted, value_of
from standin.sql.queries import compile_query
from standin.sql.scopes import Compiled, Context, Scope
from standin.sql.statements import parse
from standin.views import accounts, instance  # noqa: F401, for the views that they register
from standin.views.registry import VIEWS

DEFAULT_SETTINGS = {
    "NLS_DATE_FORMAT": "DD-MON-RR",
    "NLS_TIMESTAMP_FORMAT": "DD-MON-RR HH.MI.SSXFF AM",
    "NLS_TIMESTAMP_TZ_FORMAT": "DD-MON-RR HH.MI.SSXFF AM TZR",
    "NLS_NUMERIC_CHARACTERS": ",.",
    "NLS_CALENDAR": "GREGORIAN",
    "NLS_SORT": "BINARY",
    "NLS_COMP": "BINARY",
    "NLS_LANGUAGE": "AMERICAN",
    "NLS_DATE_LANGUAGE": "AMERICAN",
    "NLS_NCHAR_CONV_EXCP": "FALSE",
    "DDL_LOCK_TIMEOUT": "0",
    "NLS_LENGTH_SEMANTICS": "BYTE",
    "RECYCLEBIN": "ON",
    "CONSTRAINTS": "DEFAULT",
    "COMMIT_WAIT": "WAIT",
}


class Session:
    def __init__(self, database, container, node, user, client):
        self.database = database
        self.container = container
        self.node = node
        self.user = user
        self.client = client
        self.id = database.new_session_id()
        self.schema = user.name
        self.settings = dict(DEFAULT_SETTINGS)
        self.zone = 120  # a client's zone is its machine's, and seldom UTC
        self.longest_text = types.LONGEST_TEXT
        self.transaction = None
        self.awaited = None
        self.caught = None
        self.miner = None
        self.is_broken_off = False
        self.is_cut = False
        self.is_of_tests = False
        database.sessions[self.id] = self

    @property
    def point(self):
        return self.settings["NLS_NUMERIC_CHARACTERS"][0]

    @property
    def ddl_patience(self):
        return int(self.settings["DDL_LOCK_TIMEOUT"])

    def format_of(self, kind):
        return self.settings[f"NLS_{kind.replace('_LTZ', '')}_FORMAT"]

    def describe(self, namespace, key):
        facts = {
            "SESSION_USER": self.user.name,
            "CURRENT_USER": self.user.name,
            "CURRENT_SCHEMA": self.schema,
            "CON_NAME": self.container.name,
            "CON_ID": self.container.id,
            "CDB_NAME": NAME if self.container.id else "",
            "DB_NAME": self.container.name if self.container.id > 1 else NAME,
            "DB_UNIQUE_NAME": NAME,
            "DBID": self.container.dbid,
            "SID": self.id,
            "INSTANCE": self.node.number,
            "INSTANCE_NAME": self.node.name,
            "DATABASE_ROLE": "PRIMARY",
            "LANGUAGE": "AMERICAN_AMERICA.AL32UTF8",
        }
        if namespace.upper() != "USERENV" or key.upper() not in facts:
            raise OraError(2003)
        return str(facts[key.upper()])

    def enter(self, name):
        if not self.container.id:
            raise OraError(65090)
        if name not in self.database.containers:
            raise OraError(65011, name)
        container = self.database.containers[name]
        user = container.users.get(self.user.name)
        if user is None or not user.has("SET CONTAINER"):
            raise OraError(1031)
        self.container, self.user, self.schema = container, user, user.name

    def require(self, *privileges):
        if not self.user.has(*privileges):
            raise OraError(1031)

    def may_execute(self, name):
        package = name.partition(".")[0]
        return package not in PACKAGES or self.user.has(
            "EXECUTE_CATALOG_ROLE", ("EXECUTE", package)
        )

    def may(self, table, action):
        rights = [
            (action, table),
            "CREATE ANY INDEX" if action == "INDEX" else f"{action} ANY TABLE",
        ]
        rights += [("READ", table), "READ ANY TABLE"] if action == "SELECT" else []
        return table.owner == self.user.name or self.user.has(*rights)

    def sees(self, table):
        return any(self.may(table, each) for each in ("SELECT", "INSERT", "UPDATE", "ALTER"))

    def require_access(self, table, action):
        if not self.may(table, action):
            raise OraError(1031 if self.sees(table) else 942)

    def find_table(self, name, action):
        table = self.container.tables.get((name[0] or self.schema, name[1]))
        if table is None:
            raise OraError(942, text=f"{OraError(942)} ({name[1]})")
        self.require_access(table, action)
        return table

    def find_view(self, name):
        owner, name = name
        view = VIEWS.get(name.replace("V_$", "V$")) if owner in (None, "SYS") else None
        if view and name.startswith(("DBA_", "CDB_", "V$", "V_$", "GV")):
            rights = "SELECT_CATALOG_ROLE", "SELECT ANY DICTIONARY", ("SELECT", view.name)
            return view if self.user.has(*rights) or name == "V$VERSION" else None
        return view

    def named_value(self, context, names):
        """A name that is no column."""
        name = ".".join(names).removeprefix("SYS.")
        if name in context.variables:
            variable = context.variables[name]
            return Compiled(lambda: variable.value, variable.type)
        if names[-1] == "NEXTVAL" and (self.schema, *names)[-3:-1] in self.container.sequences:
            sequence = self.container.sequences[(self.schema, *names)[-3:-1]]
            return Compiled(sequence.take, types.NUMBER)
        if name in plsql.CONSTANTS and self.longest_text > types.LONGEST_TEXT:
            return Compiled(lambda: plsql.CONSTANTS[name], types.NUMBER)
        if name in functions.FUNCTIONS and not functions.FUNCTIONS[name][1]:
            return value_of(Scope(context), ("call", name, ()))
        raise OraError(904, ".".join(f'"{each}"' for each in names))

    def lock_function(self, scope, name, nodes):
        """DBMS_LOCK's, with no waiting."""
        number = converted(scope, value_of(scope, nodes[0]), types.NUMBER)

        def call():
            locks = self.container.named_locks
            holder = locks.get(number())
            if not 0 <= number() < 2**30:
                return 3
            if name.endswith("RELEASE"):
                return 0 if holder is self and locks.pop(number()) else 4
            if holder is None or holder.id not in self.database.sessions:
                locks[number()] = self
                return 0
            return 4 if holder is self else 1

        return Compiled(call, types.NUMBER)

    def meets(self, trap, *odds):
        return not self.is_of_tests and self.database.redo.strikes(trap, *odds)

    def read(self, table, scn, slots):
        transaction = self.transaction
        if scn is None:
            scn = transaction and transaction.snapshot
        else:
            transaction = None
        if scn is not None:
            redo = self.database.redo
            if scn > redo.scn:
                raise OraError(8181)
            if scn < table.definition_scn:
                raise OraError(1466)
            if scn < self.database.oldest_undo or self.meets("snapshot_too_old", 0.1, 2):
                raise OraError(1555)
            redo.observe()
        return table.read(transaction, scn, slots)

    def begin(self):
        if self.transaction and self.transaction.container is not self.container:
            raise OraError(65023, self.transaction.container.name)
        if self.transaction is None:
            self.transaction = Transaction(self)
            choices = {"DEFERRED": True, "IMMEDIATE": False}
            self.transaction.defers = choices.get(self.settings["CONSTRAINTS"])
        return self.transaction

    def commit(self):
        if self.transaction is None:
            return
        try:
            self._check_deferred()
        except OraError as error:
            self.roll_back()
            raise OraError(2091, error) from None
        self.transaction.commit()

    def _check_deferred(self):
        for check in self.transaction.deferred_checks:
            check()

    def roll_back(self, savepoint=None):
        transaction = self.transaction
        if savepoint is None:
            if transaction is not None:
                transaction.roll_back()
            return
        if transaction is None or savepoint not in transaction.savepoints:
            raise OraError(1086, savepoint)
        while next(reversed(transaction.savepoints)) != savepoint:
            transaction.savepoints.popitem()
        transaction.undo_to(transaction.savepoints[savepoint])

    def cut(self):
        self.is_cut = True
        self.close()
        self.client.hang_up()

    def close(self):
        self.roll_back()
        self.database.sessions.pop(self.id, None)
        self.database.changed.notify_all()

    def wait(self, is_over, deadline=None):
        """Lets others run. Returns False at the deadline."""
        while not is_over():
            if self.is_broken_off:
                raise OraError(1013)
            if deadline is not None and time.monotonic() >= deadline:
                return False
            self.database.changed.wait(0.05)
            if self.is_cut or self.client.is_gone():
                raise CutError
        return True

    def _await(self, blocked):
        other = blocked.holder
        while other is not None and other.is_open:
            if other is self.transaction:
                raise OraError(60)
            other = other.session.awaited
        deadline = None if blocked.patience is None else time.monotonic() + blocked.patience
        self.awaited = blocked.holder
        try:
            if not self.wait(lambda: not blocked.holder.is_open, deadline):
                raise OraError(blocked.code)
        finally:
            self.awaited = None

    def atomically(self, work):
        """Undoes work that fails, and repeats work that had to wait for a lock."""
        while True:
            before = self.transaction
            mark = len(before.changes) if before else 0
            try:
                return work()
            except (OraError, BlockedError) as error:
                if self.transaction is not None:
                    self.transaction.undo_to(mark if self.transaction is before else 0)
                if isinstance(error, OraError):
                    raise
                self._await(error)

    def _savepoint(self, name):
        transaction = self.begin()
        transaction.savepoints.pop(name, None)
        transaction.savepoints[name] = len(transaction.changes)

    def _set_transaction(self, mode):
        if self.transaction is not None:
            raise OraError(1453)
        self.begin().is_read_only = mode == "READ ONLY"
        if mode.endswith(("ONLY", "SERIALIZABLE")):
            self.transaction.snapshot = self.database.redo.observe()

    def _set_constraints(self, defers):
        self.begin().defers = defers
        if not defers:
            self._check_deferred()

    def _lock(self, names, exclusive, patience):
        for name in names:
            self.begin().lock_table(self.find_table(name, "SELECT"), exclusive, patience)

    def _block(self, context, statement):
        self.longest_text = 32767
        try:
            plsql.Interpreter(context).steps([statement])
        finally:
            self.longest_text = types.LONGEST_TEXT

    def compile(self, context, statement):
        """Returns a function that returns a count of rows, or for a query its columns and rows."""
        kind, *details = statement
        if kind in COMPILERS:
            return compile_dml(context, *statement)
        if kind == "query":
            plan = compile_query(Scope(context), *details)

            def query():
                if details[0].for_update:
                    lock_rows(self, plan, details[0])
                return plan.columns, plan.rows()

            return query
        action = {
            "commit": self.commit,
            "rollback": self.roll_back,
            "command": lambda sql: run_command(self, sql),
            "block": lambda *_: self._block(context, statement),
        }.get(kind) or getattr(self, f"_{kind}")
        return lambda: action(*details) or 0

    def run(self, sql):
        statement, binds = parse(sql)
        if binds:
            raise OraError(1008)
        return self.atomically(lambda: self.compile(Context(self), statement)())
