"""Statements about tables, indexes and triggers. Each commits before and after."""

import base64
import copy
from contextlib import contextmanager

from standin.data import times, types
from standin.data.sequences import Sequence
from standin.data.tables import Column, Index, Segment, Table
from standin.errors import OraError, unknown
from standin.sql.alter_table import Alterer, rename_table
from standin.sql.definitions import CONSTRAINT_STARTS, Definer
from standin.sql.expressions import value_of
from standin.sql.plsql import Trigger
from standin.sql.queries import compile_query
from standin.sql.scopes import Context, Scope
from standin.sql.writing import Writer, check_row, references_to

COMMANDS = {}


def command(*phrases):
    """The function takes the session, a parser that is past the phrase, and the phrase."""

    def register(function):
        COMMANDS.update(dict.fromkeys(phrases, function))
        return function

    return register


@contextmanager
def changing(session, parser, table, is_structural=True):
    """What fails leaves the table as it was. What succeeds is logged with the user's text."""
    session.commit()
    session.begin().lock_table(table, True, session.ddl_patience)
    before = {
        name: copy.copy(value) if isinstance(value, list | dict) else value
        for name, value in vars(table).items()
    }
    try:
        yield
        parser.finish()
        if parser.binds and "TRIGGER" not in parser.sql.upper():
            raise OraError(1027)
    except Exception:
        vars(table).update(before, lookups={})
        session.roll_back()
        raise
    session.database.redo.log_ddl(session.transaction, table, parser.sql, table.original_name)
    session.commit()
    table.last_ddl_time = times.now()
    if is_structural:
        table.definition_scn = session.database.redo.scn


def _partitioning(definer):
    parser, table = definer.parser, definer.table
    table.partitioning = parser.need("RANGE", "LIST", "HASH"), definer.names()
    table.segments = []
    if table.partitioning[0] != "HASH":
        parser.bracketed_list(definer.partition)
        return
    parser.need("PARTITIONS")
    table.segments = [definer.new_segment(f"SYS_P{100 + i}") for i in range(parser.integer())]


def _table_item(definer):
    if definer.parser.take("SUPPLEMENTAL LOG"):
        definer.add_log_group()
    elif definer.parser.sees(*CONSTRAINT_STARTS):
        definer.constraint()
    else:
        definer.add_column(definer.column(), 957)


def _fill(session, definer):
    context, table = Context(session), definer.table
    plan = compile_query(Scope(context), definer.parser.query())
    for name, type_ in plan.columns:
        if name.startswith("EXPRESSION ") or type_ is types.NULL:
            raise OraError(998, text="ORA-00998: must name this expression with a column alias")
        definer.add_column(Column(name, type_), 957)
    writer = Writer(context, table)
    for row in plan.rows():
        writer.insert(dict(enumerate(row, 1)))


@command("CREATE TABLE", "CREATE GLOBAL TEMPORARY TABLE")
def _create_table(session, parser, phrase):
    owner, name = parser.table_name()
    owner, container = owner or session.schema, session.container
    if owner not in container.users:
        raise OraError(1918, owner)
    session.require("CREATE ANY TABLE", *(["CREATE TABLE"] if owner == session.user.name else []))
    if (owner, name) in container.tables:
        raise OraError(955)
    number = session.database.new_object_id()
    table = Table(
        container, owner, name, number, times.now(), segments=[Segment(None, number, number)]
    )
    table.options["TEMPORARY"] = "TEMPORARY" in phrase
    definer = Definer(session, parser, table)
    with changing(session, parser, table):
        if parser.sees("("):
            parser.bracketed_list(lambda: _table_item(definer))
        while True:
            if parser.take("PARTITION BY"):
                _partitioning(definer)
            elif parser.take("ORGANIZATION INDEX"):
                table.options["ORGANIZATION INDEX"] = True
            elif not definer.option() and not parser.take("ON COMMIT PRESERVE ROWS"):
                break
        if not table.columns and parser.take("AS"):
            _fill(session, definer)
        if parser.token.kind != "end" or not table.columns:
            raise parser.refuse(922)
        definer.finish_rules()
    container.tables[owner, name] = table


@command("ALTER TABLE")
def _alter_table(session, parser, _):
    table = session.find_table(parser.table_name(), "ALTER")
    with changing(session, parser, table):
        Alterer(session, parser, table).alter()


@command("RENAME")
def _rename(session, parser, _):
    old, _, new, _ = parser.name(), parser.need("TO"), parser.name(), parser.finish()
    table = session.container.tables.get((session.user.name, old))
    if table is None:
        raise OraError(4043, old)
    with changing(session, parser, table):
        rename_table(table, new)


@command("TRUNCATE TABLE")
def _truncate(session, parser, _):
    table = session.find_table(parser.table_name(), "DROP")
    parser.take("DROP STORAGE", "REUSE STORAGE")
    if any(child is not table and child.read(None) for child, _ in references_to(table)):
        raise OraError(2266)
    with changing(session, parser, table):
        table.slots, table.free_slots, table.lookups = [], [], {}
        for segment in table.segments:
            segment.data_object_id = session.database.new_object_id()


def _purge(table):
    del table.container.tables[table.owner, table.name]
    table.is_purged = True


@command("DROP TABLE")
def _drop_table(session, parser, _):
    table = session.find_table(parser.table_name(), "DROP")
    cascades, purges, _ = parser.take("CASCADE CONSTRAINTS"), parser.take("PURGE"), parser.finish()
    references = [(child, rule) for child, rule in references_to(table) if child is not table]
    if references and not cascades:
        raise OraError(2449)
    with changing(session, parser, table):
        for child, rule in references:
            child.constraints.remove(rule)
        if purges or session.settings["RECYCLEBIN"] == "OFF":
            _purge(table)
            return
        table.constraints, table.indexes, table.triggers = [], [], {}
        name = f"BIN${base64.b64encode(f'{table.object_id:016}'.encode()).decode()}$0"
        text = f'ALTER TABLE "{table.owner}"."{table.name}" RENAME TO "{name}" '
        session.database.redo.log_ddl(session.transaction, table, text, depth=1)
        parser.sql += f' AS "{name}" '
        table.original_name = table.name
        table.version += 1
        rename_table(table, name)


@command("PURGE RECYCLEBIN")
def _purge_bin(session, parser, _):
    parser.finish()
    for table in list(session.container.tables.values()):
        if table.original_name and table.owner == session.schema:
            parser.sql = f'drop table "{table.owner}"."{table.name}" purge'
            table.original_name = None
            with changing(session, parser, table):
                _purge(table)


@command("CREATE INDEX", "CREATE UNIQUE INDEX", "CREATE BITMAP INDEX")
def _create_index(session, parser, phrase):
    def item():
        (node, text), order = parser.with_text(parser.sum), parser.take("ASC", "DESC")
        value_of(definer.scope(), node)
        texts.append(text)
        return node[-1] if node[0] == "column" and order != "DESC" else node

    (_, name), _ = parser.table_name(), parser.need("ON")
    table = session.find_table(parser.table_name(), "INDEX")
    definer = Definer(session, parser, table)
    texts = []
    columns = list(parser.bracketed_list(item))
    parser.take("ONLINE", "LOCAL")
    if session.container.find_index(table.owner, name):
        raise OraError(955)
    if any(index.columns == columns for index in table.indexes):
        raise OraError(1408)
    definer.check_key(columns)
    index = Index(name, columns, "UNIQUE" in phrase, session.database.new_object_id())
    index.texts = texts
    with changing(session, parser, table, is_structural=False):
        try:
            is_plain = all(isinstance(each, str) for each in columns)
            for row in table.read(None) if index.is_unique and is_plain else ():
                check_row(table, index, row[0], None)
        except OraError:
            raise OraError(1452) from None
        table.indexes.append(index)


@command("DROP INDEX", "ALTER INDEX")
def _change_index(session, parser, phrase):
    owner, name = parser.table_name()
    table, index = session.container.find_index(owner or session.schema, name) or (None, None)
    if table is None:
        raise OraError(1418)
    session.require_access(table, "INDEX")
    with changing(session, parser, table, is_structural=False):
        if phrase == "ALTER INDEX":
            if parser.need("RENAME TO", "REBUILD") == "RENAME TO":
                index.name = parser.name()
        elif any(rule.columns == index.columns for rule in table.constraints_of("PU")):
            raise OraError(2429)
        else:
            table.indexes.remove(index)


def _sequence_name(session, parser):
    owner, name = parser.table_name()
    is_own = (owner or session.schema) == session.user.name
    session.require("CREATE ANY SEQUENCE", *(["CREATE SEQUENCE"] if is_own else []))
    session.commit()
    return owner or session.schema, name


@command("CREATE SEQUENCE")
def _create_sequence(session, parser, _):
    key, given = _sequence_name(session, parser), {}
    numbered = ("START WITH", "INCREMENT BY", "MINVALUE", "MAXVALUE", "CACHE")
    while word := parser.take(*numbered, "CYCLE", "NOCYCLE", "NOCACHE"):
        given[word] = parser.integer() if word in numbered else True
    parser.finish()
    if key in session.container.sequences or key in session.container.tables:
        raise OraError(955)
    step = given.get("INCREMENT BY", 1)
    lowest = given.get("MINVALUE", 1 if step > 0 else 1 - 10**27)
    highest = given.get("MAXVALUE", 10**28 - 1 if step > 0 else -1)
    start = given.get("START WITH", lowest if step > 0 else highest)
    cache = 0 if "NOCACHE" in given else given.get("CACHE", 20)
    session.container.sequences[key] = Sequence(
        step, lowest, highest, cache, "CYCLE" in given, start, start
    )


@command("ALTER SEQUENCE")
def _alter_sequence(session, parser, _):
    key, _ = _sequence_name(session, parser), parser.need("RESTART START WITH")
    number, _ = parser.integer(), parser.finish()
    if key not in session.container.sequences:
        raise OraError(2289, text="ORA-02289: sequence does not exist")
    session.container.sequences[key].restart(number)


@command("COMMENT ON TABLE", "COMMENT ON COLUMN")
def _comment(session, parser, phrase):
    names = [parser.name()]
    while parser.take("."):
        names.append(parser.name())
    *_, owner, name = None, *(names[:-1] if "COLUMN" in phrase else names)
    with changing(session, parser, session.find_table((owner, name), "ALTER"), False):
        parser.need("IS")
        parser.text()


@command("CREATE TRIGGER", "CREATE OR REPLACE TRIGGER")
def _create_trigger(session, parser, _):
    (_, name), timing = parser.table_name(), parser.need("BEFORE", "AFTER")
    events = [parser.need("INSERT", "UPDATE", "DELETE")]
    while parser.take("OR"):
        events.append(parser.need("INSERT", "UPDATE", "DELETE"))
    parser.need("ON")
    table = session.find_table(parser.table_name(), "ALTER")
    if not parser.take("FOR EACH ROW"):
        raise unknown("a trigger for each statement")
    with changing(session, parser, table, is_structural=False):
        table.triggers[name] = Trigger(timing, events, parser.block())
        parser.need(";")


@command("DROP TRIGGER", "ALTER TRIGGER")
def _change_trigger(session, parser, phrase):
    owner, name = parser.table_name()
    for table in session.container.tables.values():
        if table.owner == (owner or session.schema) and name in table.triggers:
            with changing(session, parser, table, is_structural=False):
                if phrase == "DROP TRIGGER":
                    del table.triggers[name]
                else:
                    table.triggers[name].enabled = parser.need("ENABLE", "DISABLE") == "ENABLE"
            return
    raise OraError(4080, name)
