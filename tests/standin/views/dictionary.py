"""The dictionary's views of tables. Each has some of the real one's columns, and no others."""

import re

from standin.data import times, types
from standin.data.sequences import Sequence
from standin.database import PACKAGES
from standin.views.registry import view, yes

Y_OR_N = ("Y", "N")


def of_tables(name, columns, shows_bin=False, others=lambda session, prefix: ()):
    """Declares all three views, from a function that yields a table's rows."""

    def register(function):
        def declare(prefix, shown, is_visible):
            @view(prefix + name, shown)
            def rows(session):
                yield from others(session, prefix)
                for table in session.container.tables.values():
                    if is_visible(session, table) and (shows_bin or not table.original_name):
                        base = {"OWNER": table.owner, "TABLE_OWNER": table.owner}
                        base["TABLE_NAME"] = table.name
                        yield from (base | row for row in function(table))

        declare("DBA_", columns, lambda session, table: True)
        declare("ALL_", columns, lambda session, table: session.sees(table))
        own = columns if name.startswith(("CONS", "LOG_")) else re.sub(r"\bOWNER\b", "", columns)
        declare("USER_", own, lambda session, table: table.owner == session.user.name)
        return function

    return register


def date(moment):
    return moment - moment % times.SECOND


def _organizes(table, index):
    return table.options.get("ORGANIZATION INDEX") and index.constraint in table.constraints_of("P")


def _packages(session, prefix):
    for number, name in enumerate(PACKAGES, 9000):
        if prefix == "DBA_" or prefix == "ALL_" and session.may_execute(name):
            row = {"OWNER": "SYS", "OBJECT_NAME": name, "OBJECT_TYPE": "PACKAGE"}
            yield row | {"OBJECT_ID": number, "TEMPORARY": "N", "ORACLE_MAINTAINED": "Y"}


@of_tables(
    "OBJECTS",
    """OWNER OBJECT_NAME SUBOBJECT_NAME OBJECT_ID:n DATA_OBJECT_ID:n OBJECT_TYPE CREATED:d
    LAST_DDL_TIME:d STATUS=VALID TEMPORARY GENERATED=N SECONDARY=N ORACLE_MAINTAINED=N""",
    others=_packages,
)
def _objects(table):
    base = {"OBJECT_NAME": table.name, "CREATED": date(table.created)}
    base["LAST_DDL_TIME"] = date(table.last_ddl_time)
    base["TEMPORARY"] = yes(table.options["TEMPORARY"], Y_OR_N)
    stored = None if table.partitioning else table.segments[0].data_object_id
    yield base | {"OBJECT_TYPE": "TABLE", "OBJECT_ID": table.object_id, "DATA_OBJECT_ID": stored}
    for each in table.segments if table.partitioning else ():
        ids = {"OBJECT_ID": each.object_id, "DATA_OBJECT_ID": each.data_object_id}
        yield base | ids | {"OBJECT_TYPE": "TABLE PARTITION", "SUBOBJECT_NAME": each.name}
    for index in table.indexes:
        ids = {"OBJECT_ID": index.object_id, "DATA_OBJECT_ID": index.object_id}
        yield base | ids | {"OBJECT_TYPE": "INDEX", "OBJECT_NAME": index.name}


def _blocks(table):
    return len(table.slots) // 64 + 1


@of_tables(
    "TABLES",
    """OWNER TABLE_NAME TABLESPACE_NAME CLUSTER_NAME IOT_NAME STATUS=VALID LOGGING NUM_ROWS:n
    BLOCKS:n AVG_ROW_LEN:n PARTITIONED IOT_TYPE TEMPORARY SECONDARY=N NESTED=NO ROW_MOVEMENT
    DEPENDENCIES=DISABLED COMPRESSION COMPRESS_FOR DROPPED=NO READ_ONLY=NO SEGMENT_CREATED=YES
    HAS_IDENTITY EXTERNAL=NO""",
)
def _tables(table):
    options, states = table.options, ("ENABLED", "DISABLED")
    row = {
        "PARTITIONED": yes(table.partitioning),
        "IOT_TYPE": "IOT" if options.get("ORGANIZATION INDEX") else None,
        "TEMPORARY": yes(options["TEMPORARY"], Y_OR_N),
        "ROW_MOVEMENT": yes(options.get("ROW MOVEMENT"), states),
        "HAS_IDENTITY": yes(any(column.identity for column in table.columns)),
    }
    if not table.partitioning:
        row["TABLESPACE_NAME"] = "USERS"
        row["LOGGING"] = yes(options.get("LOGGING", True))
        row["COMPRESSION"] = yes(options.get("COMPRESS"), states)
    yield row | table.statistics


@of_tables("OBJECT_TABLES", "OWNER TABLE_NAME TABLE_TYPE NESTED TEMPORARY")
@of_tables("NESTED_TABLES", "OWNER TABLE_NAME PARENT_TABLE_NAME PARENT_TABLE_COLUMN")
@of_tables("EXTERNAL_TABLES", "OWNER TABLE_NAME")
@of_tables("MVIEWS", "OWNER MVIEW_NAME CONTAINER_NAME")
@of_tables("VIEWS", "OWNER VIEW_NAME")
def _none(table):
    """The stand-in can make none of these."""
    return ()


COLUMNS = """OWNER TABLE_NAME COLUMN_NAME DATA_TYPE DATA_TYPE_OWNER DATA_LENGTH:n DATA_PRECISION:n
    DATA_SCALE:n NULLABLE COLUMN_ID:n DEFAULT_LENGTH:n DATA_DEFAULT:l CHARACTER_SET_NAME
    CHAR_LENGTH:n CHAR_USED DEFAULT_ON_NULL IDENTITY_COLUMN"""


@of_tables(
    "TAB_COLS",
    f"""{COLUMNS} HIDDEN_COLUMN VIRTUAL_COLUMN SEGMENT_COLUMN_ID:n INTERNAL_COLUMN_ID:n
    USER_GENERATED""",
)
def _all_columns(table):
    required, shown, stored = table.required_columns(validated=True), 0, 0
    for position, column in enumerate(table.columns, 1):
        type_, default = column.type, column.default and column.default[1]
        if column.identity:
            default = f'"{table.owner}"."ISEQ$$_{table.object_id}".nextval'
        shown += column.hidden is None
        stored += not column.is_virtual
        is_text = type_.kind in types.TEXTS
        character_set = "NCHAR_CS" if type_.kind in types.NATIONAL else "CHAR_CS"
        yield {
            "COLUMN_NAME": column.name,
            "DATA_TYPE": type_.name,
            "DATA_TYPE_OWNER": "SYS" if type_.kind == "XMLTYPE" else None,
            "DATA_LENGTH": type_.bytes,
            "DATA_PRECISION": type_.precision,
            "DATA_SCALE": type_.scale,
            "NULLABLE": yes(column.name not in required, Y_OR_N),
            "COLUMN_ID": None if column.hidden else shown,
            "DEFAULT_LENGTH": default and len(default),
            "DATA_DEFAULT": default,
            "CHARACTER_SET_NAME": character_set
            if is_text or type_.kind in types.TEXT_LOBS
            else None,
            "CHAR_LENGTH": type_.size if is_text else 0,
            "CHAR_USED": yes(type_.in_characters, "CB") if is_text else None,
            "DEFAULT_ON_NULL": yes(column.default_on_null),
            "IDENTITY_COLUMN": yes(column.identity),
            "HIDDEN_COLUMN": yes(column.hidden),
            "VIRTUAL_COLUMN": yes(column.is_virtual),
            "SEGMENT_COLUMN_ID": None if column.is_virtual else stored,
            "INTERNAL_COLUMN_ID": position,
            "USER_GENERATED": yes(column.hidden in (None, "INVISIBLE")),
        }


@of_tables("TAB_COLUMNS", COLUMNS)
def _columns(table):
    return [row for row in _all_columns(table) if row["USER_GENERATED"] == "YES"]


@of_tables("TAB_IDENTITY_COLS", "OWNER TABLE_NAME COLUMN_NAME GENERATION_TYPE SEQUENCE_NAME")
def _identities(table):
    for column in table.columns:
        if column.identity:
            row = {"COLUMN_NAME": column.name, "GENERATION_TYPE": column.identity}
            yield row | {"SEQUENCE_NAME": f"ISEQ$$_{table.object_id}"}


@of_tables(
    "LOBS",
    "OWNER TABLE_NAME COLUMN_NAME TABLESPACE_NAME=USERS LOGGING=YES IN_ROW=YES SECUREFILE=YES",
)
def _lobs(table):
    return [{"COLUMN_NAME": each.name} for each in table.columns if each.type.kind in types.LOBS]


@of_tables(
    "CONSTRAINTS",
    """OWNER CONSTRAINT_NAME CONSTRAINT_TYPE TABLE_NAME SEARCH_CONDITION:l SEARCH_CONDITION_VC:t
    R_OWNER R_CONSTRAINT_NAME DELETE_RULE STATUS DEFERRABLE DEFERRED VALIDATED GENERATED RELY
    INDEX_OWNER INDEX_NAME""",
)
def _constraints(table):
    for rule in table.constraints:
        text = f'"{rule.columns[0]}" IS NOT NULL' if rule.kind == "N" else None
        text = rule.condition[1] if rule.condition else text
        row = {
            "CONSTRAINT_NAME": rule.name,
            "CONSTRAINT_TYPE": rule.kind.replace("N", "C"),
            "SEARCH_CONDITION": text,
            "SEARCH_CONDITION_VC": text,
            "STATUS": yes(rule.enabled, ("ENABLED", "DISABLED")),
            "DEFERRABLE": yes(rule.deferrable, ("DEFERRABLE", "NOT DEFERRABLE")),
            "DEFERRED": yes(rule.deferred, ("DEFERRED", "IMMEDIATE")),
            "VALIDATED": yes(rule.validated, ("VALIDATED", "NOT VALIDATED")),
            "GENERATED": yes(rule.name.startswith("SYS_C"), ("GENERATED NAME", "USER NAME")),
        }
        if rule.parent:
            row |= {"R_OWNER": rule.parent[0].owner, "R_CONSTRAINT_NAME": rule.parent[1].name}
            row["DELETE_RULE"] = rule.on_delete
        for index in table.indexes if rule.kind in "PU" and rule.enabled else ():
            if index.columns == rule.columns:
                row |= {"INDEX_OWNER": table.owner, "INDEX_NAME": index.name}
        yield row


@of_tables("CONS_COLUMNS", "OWNER CONSTRAINT_NAME TABLE_NAME COLUMN_NAME POSITION:n")
def _constraint_columns(table):
    for rule in table.constraints:
        for position, name in enumerate(rule.columns, 1):
            row = {"CONSTRAINT_NAME": rule.name, "COLUMN_NAME": name}
            yield row | {"POSITION": position if rule.kind in "PUR" else None}


@of_tables(
    "INDEXES",
    """OWNER INDEX_NAME INDEX_TYPE TABLE_OWNER TABLE_NAME TABLE_TYPE=TABLE UNIQUENESS STATUS=VALID
    PARTITIONED=NO GENERATED JOIN_INDEX=NO DROPPED=NO VISIBILITY=VISIBLE CONSTRAINT_INDEX""",
)
def _indexes(table):
    for index in table.indexes:
        is_plain = all(isinstance(each, str) for each in index.columns)
        kind = "NORMAL" if is_plain else "FUNCTION-BASED NORMAL"
        yield {
            "INDEX_NAME": index.name,
            "INDEX_TYPE": "IOT - TOP" if _organizes(table, index) else kind,
            "UNIQUENESS": yes(index.is_unique, ("UNIQUE", "NONUNIQUE")),
            "GENERATED": yes(index.name.startswith("SYS_"), Y_OR_N),
            "CONSTRAINT_INDEX": yes(index.constraint),
        }
    for position, column in enumerate(table.columns, 1):
        if column.type.kind in types.LOBS:
            row = {
                "INDEX_NAME": f"SYS_IL{table.object_id:010}C{position:05}$$",
                "INDEX_TYPE": "LOB",
            }
            yield row | {"UNIQUENESS": "UNIQUE", "GENERATED": "Y", "CONSTRAINT_INDEX": "NO"}


@of_tables(
    "IND_COLUMNS",
    "INDEX_OWNER INDEX_NAME TABLE_OWNER TABLE_NAME COLUMN_NAME:t COLUMN_POSITION:n DESCEND",
)
def _index_columns(table):
    for index in table.indexes:
        for position, item in enumerate(index.columns, 1):
            yield {
                "INDEX_OWNER": table.owner,
                "INDEX_NAME": index.name,
                "COLUMN_NAME": item if isinstance(item, str) else f"SYS_NC{900 + position:05}$",
                "COLUMN_POSITION": position,
                "DESCEND": yes(item[0] == "column", ("DESC", "ASC")),
            }


@of_tables("LOG_GROUPS", "OWNER LOG_GROUP_NAME TABLE_NAME LOG_GROUP_TYPE ALWAYS GENERATED")
def _log_groups(table):
    titles = {"ALL": "ALL COLUMN LOGGING", "UNIQUE": "UNIQUE KEY LOGGING", "USER": "USER LOG GROUP"}
    for name, (kind, _, always) in table.log_groups.items():
        yield {
            "LOG_GROUP_NAME": name,
            "LOG_GROUP_TYPE": titles.get(kind, f"{kind} LOGGING"),
            "ALWAYS": yes(always, ("ALWAYS", "CONDITIONAL")),
            "GENERATED": yes(kind == "USER", ("USER NAME", "GENERATED NAME")),
        }


@of_tables("LOG_GROUP_COLUMNS", "OWNER LOG_GROUP_NAME TABLE_NAME COLUMN_NAME POSITION:n")
def _log_group_columns(table):
    for name, (_, columns, _) in table.log_groups.items():
        for position, column in enumerate(columns, 1):
            yield {"LOG_GROUP_NAME": name, "COLUMN_NAME": column, "POSITION": position}


@of_tables(
    "TRIGGERS",
    """OWNER TRIGGER_NAME TRIGGER_TYPE TRIGGERING_EVENT TABLE_OWNER BASE_OBJECT_TYPE=TABLE
    TABLE_NAME STATUS""",
)
def _triggers(table):
    for name, trigger in table.triggers.items():
        yield {
            "TRIGGER_NAME": name,
            "TRIGGER_TYPE": f"{trigger.timing} EACH ROW",
            "TRIGGERING_EVENT": " OR ".join(trigger.events),
            "STATUS": yes(trigger.enabled, ("ENABLED", "DISABLED")),
        }


@of_tables(
    "TAB_PARTITIONS",
    """TABLE_OWNER TABLE_NAME COMPOSITE=NO PARTITION_NAME SUBPARTITION_COUNT:n=0 HIGH_VALUE:l
    PARTITION_POSITION:n TABLESPACE_NAME=USERS LOGGING NUM_ROWS:n BLOCKS:n""",
)
def _partitions(table):
    for position, each in enumerate(table.segments if table.partitioning else (), 1):
        row = {"PARTITION_NAME": each.name, "PARTITION_POSITION": position}
        yield row | {"HIGH_VALUE": each.bound_text, "LOGGING": yes(table.options.get("LOGGING", 1))}


@of_tables("SEGMENTS", "OWNER SEGMENT_NAME PARTITION_NAME SEGMENT_TYPE BYTES:n BLOCKS:n")
@of_tables(
    "EXTENTS",
    """OWNER SEGMENT_NAME PARTITION_NAME SEGMENT_TYPE EXTENT_ID:n=0 FILE_ID:n=12 BLOCK_ID:n=128
    BYTES:n BLOCKS:n RELATIVE_FNO:n=12""",
)
def _segments(table):
    for segment in table.segments:
        yield {
            "SEGMENT_NAME": table.name,
            "PARTITION_NAME": segment.name,
            "SEGMENT_TYPE": "TABLE PARTITION" if segment.name else "TABLE",
            "BLOCKS": _blocks(table),
            "BYTES": _blocks(table) * 8192,
        }


@of_tables("RECYCLEBIN", "OWNER OBJECT_NAME ORIGINAL_NAME TYPE=TABLE BASE_OBJECT:n", shows_bin=True)
def _recycle_bin(table):
    row = {"OBJECT_NAME": table.name, "ORIGINAL_NAME": table.original_name}
    return [row | {"BASE_OBJECT": table.object_id}] if table.original_name else []


@of_tables(
    "IND_EXPRESSIONS",
    "INDEX_OWNER INDEX_NAME TABLE_OWNER TABLE_NAME COLUMN_EXPRESSION:l COLUMN_POSITION:n",
)
def _index_expressions(table):
    for index in table.indexes:
        for position, item in enumerate(index.columns, 1):
            if not isinstance(item, str):
                row = {"INDEX_OWNER": table.owner, "INDEX_NAME": index.name}
                yield row | {
                    "COLUMN_EXPRESSION": index.texts[position - 1],
                    "COLUMN_POSITION": position,
                }


SEQUENCES = """SEQUENCE_OWNER SEQUENCE_NAME MIN_VALUE:n MAX_VALUE:n INCREMENT_BY:n CYCLE_FLAG
    CACHE_SIZE:n LAST_NUMBER:n"""


@view("ALL_SEQUENCES", SEQUENCES)
@view("DBA_SEQUENCES", SEQUENCES)
def _sequences(session):
    found = dict(session.container.sequences)
    for table in session.container.tables.values():
        if any(column.identity for column in table.columns):
            upcoming = table.last_identity + 1
            sequence = Sequence(1, 1, 10**28 - 1, 0, False, upcoming, upcoming)
            found[table.owner, f"ISEQ$$_{table.object_id}"] = sequence
    for (owner, name), each in found.items():
        yield {
            "SEQUENCE_OWNER": owner,
            "SEQUENCE_NAME": name,
            "MIN_VALUE": each.lowest,
            "MAX_VALUE": each.highest,
            "INCREMENT_BY": each.increment,
            "CYCLE_FLAG": yes(each.cycles, Y_OR_N),
            "CACHE_SIZE": each.cache,
            "LAST_NUMBER": each.last_number,
        }
