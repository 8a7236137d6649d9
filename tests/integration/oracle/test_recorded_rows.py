"""What real servers have printed: through the parser, store and builder, and through the program.

The files say nothing of their tables, so each statement gets a table made to fit it.
"""

import json
import re
import subprocess
from collections import Counter
from itertools import groupby
from operator import itemgetter

import pytest

from harness.tailrace import SANITIZED_BUILD, Deployment
from logminer_output import (
    LITERAL,
    OPERATIONS,
    canonical,
    excerpts,
    folder,
    guess_type,
    json_lines,
    read_statement,
    savepoint_rows,
    surviving_places,
    unquote,
)

# The one-type tables T0 to T19, and the columns C0 to C16 of the tables that have them all.
SAMPLE_TYPES = [
    *("CHAR(10)", "NCHAR(10)", "VARCHAR2(100)", "NVARCHAR2(100)", "NUMBER", "NUMBER(10,2)"),
    *("FLOAT", "BINARY_FLOAT", "BINARY_DOUBLE", "DATE", "TIMESTAMP(6)", "TIMESTAMP(9)"),
    *("TIMESTAMP WITH TIME ZONE", "TIMESTAMP WITH LOCAL TIME ZONE", "INTERVAL YEAR(4) TO MONTH"),
    *("INTERVAL DAY(5) TO SECOND(6)", "RAW(100)", "CLOB", "NCLOB", "BLOB"),
]
TEXT = "VARCHAR2(100)"
KNOWN_TYPES = {
    **{f"T{number}": {"VAL": declared} for number, declared in enumerate(SAMPLE_TYPES)},
    **{
        f"CLASSIC_{logging}": {f"C{number}": each for number, each in enumerate(SAMPLE_TYPES)}
        for logging in ("ALL", "PK")
    },
    **{f"BINARY_FLOAT{number}": {"COL2": "BINARY_FLOAT"} for number in (1, 2, 3, 4, 5, 7)},
    "TEST": {"COL 1": "NUMBER", "COL 2": TEXT, "COL 3": TEXT},
    "OBJ# 73640": {
        "COL 1": "NUMBER",
        "COL 2": TEXT,
        "COL 3": TEXT,
        "COL 4": "DATE",
        "COL 5": "NUMBER",
    },
}

# What must stop an extract, and how to tell it: the operation's code, and a part of the error.
REFUSALS = [
    (r"^XML DOC BEGIN|XMLType\(:1\)", 68, "XMLTYPE"),
    (r"^XML_REDO", 70, "XMLTYPE"),
    (r"^Unsupported$", 255, "does not support"),
    (r"TempLob", 91, "more than 4000 bytes"),
    (r"'DD-MON-RR'", 9, "not in the format"),
    (r"Unsupported Type|/\* JSON \*/", None, "does not support the type"),
    (r"(,|= )''[A-Z]", None, "double a quote"),
    (r"HEXTORAW\('\w'\)", None, "wrong escape or digit"),
]


def run(*transactions):
    program = SANITIZED_BUILD / "tests/unit/oracle-rows"
    if not program.exists():
        pytest.skip("it needs a build with unit tests and the Oracle driver")
    done = subprocess.run(
        [program], input=json.dumps(transactions), capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


def row_of(sql, operation=None):
    status = 2 if '"COL ' in sql else 0
    return {"operation": operation or OPERATIONS[sql[:6]], "sql": sql, "status": status}


def fit(sql, *others):
    """The types of a table for the statements, and the same as `oracle-rows` takes it."""
    table = re.search(r'\."?([^"(]+)', sql)[1]
    parts = [part for each in (sql, *others) for part in reversed(read_statement(each))]
    names = [name for part in parts for name in part]
    if names and names[0].startswith("COL "):
        names.sort()
    types = {name: guess_type(part[name] for part in parts if name in part) for name in names}
    types |= {name: each for name, each in KNOWN_TYPES.get(table, {}).items() if name in types}
    types = types or {"ID": TEXT}
    columns = [f"{name}:{declared}" for name, declared in types.items()]
    return types, "|".join([f"{columns[0]}:key", *columns[1:]])


def expected_change(sql, types):
    sets, where = (
        {name: canonical(literal, types[name]) for name, literal in part.items()}
        for part in read_statement(sql)
    )
    return {"kind": sql[:6], "before": where, "after": where | sets if sets else {}}


def check_change(sql):
    types, columns = fit(sql)
    [[change]] = run({"columns": columns, "rows": [row_of(sql)]})
    if not sql.startswith("insert") and " where " not in sql:
        assert "lacks its key" in change["lost"]
        return "reloads"
    assert change == expected_change(sql, types)
    return "values"


def check_lob(sql):
    """A row of its own shows little, so it is put between the rows that give it a value."""
    locator = re.search(r'select "(\w+)" into loc_(.) from (\S+)( where .*) for update', sql)
    write = re.search(rf"buf_(.) := ({LITERAL});\s*dbms_lob.write\(\w+, \d+, (\d+)", sql)
    column, kind, table, where = (
        locator.groups() if locator else ("L", write[1], '"S"."T"', " where \"ID\" = '1'")
    )
    count = int(write[3]) - 1 if write else 1
    base = f"HEXTORAW('{'aa' * count}')" if kind == "b" else f"'{'a' * count}'"
    types, columns = fit(f"delete from {table}{where}")
    types[column] = "BLOB" if kind == "b" else "CLOB"
    empty = f'update {table} set "{column}" = EMPTY_{types[column]}(){where}'
    select = f'select "{column}" into loc_{kind} from {table}{where} for update;'
    first = f"buf_{kind} := {base}; dbms_lob.write(loc_{kind}, {count}, 1, buf_{kind});"
    rows = [row_of(empty), row_of(select if write else sql, 9)]
    rows += [row_of(first, 10)] * (count > 0) + [row_of(sql, 10)] * bool(write)

    expected = expected_change(empty, types)
    expected["after"][column] = unquote(base) + (unquote(write[2]) if write else "")
    assert run({"columns": f"{columns}|{column}:{types[column]}", "rows": rows}) == [[expected]]
    return "values"


def check_statement(statement):
    sql = statement["sql_redo"]
    for pattern, operation, complaint in REFUSALS:
        if re.search(pattern, sql):
            is_change = operation is None
            columns = fit(sql)[1] if is_change and "quote" not in complaint else "ID:NUMBER"
            [[outcome]] = run({"columns": columns, "rows": [row_of(sql, operation)]})
            assert complaint in outcome["failed"], sql
            return "stops"
    if sql[:6] in OPERATIONS:
        return check_change(sql)
    if "loc_" in sql:
        return check_lob(sql)
    assert re.search("DDL|COMMIT|START", statement["note"]), sql
    return "no change"


@pytest.mark.parametrize(
    ("provenance", "outcomes"),
    [
        ("recorded", {"values": 90, "stops": 9, "no change": 6}),
        ("adapted", {"values": 11, "stops": 6, "reloads": 1}),
        ("typed", {"values": 32, "stops": 18, "reloads": 3}),
    ],
)
def test_statements(provenance, outcomes):
    statements = [each for each in json_lines("sql_redo.jsonl") if each["provenance"] == provenance]
    assert Counter(map(check_statement, statements)) == outcomes


def test_one_value_of_each_type_with_the_lobs_merged():
    lines = (folder() / "logminer/oso_types_and_lobs.txt").read_text().splitlines()
    tables = [
        {
            "columns": f"ID:NUMBER(9):key|VAL:{declared}",
            "rows": [row_of(line) for line in lines if f'."T{number}"' in line],
        }
        for number, declared in enumerate(SAMPLE_TYPES)
    ]
    values = [
        *("abc       ", "nchár     ", "plain 'quoted' text", "ünïcode ☃ text"),
        *("1234567890.123456789", "-42.50", "3.14159", "1.5e+10", "0", "2026-02-28 13:45:59"),
        *("2026-03-29 01:30:00.123456", "2026-03-29 01:30:00.123456789"),
        *("2026-03-28 20:00:00.5+00", "2026-10-25 02:30:00.25+00"),
        *("12 years 3 mons", "5 days 04:03:02.123456", "deadbeef00ff"),
        *("short clob", "short nclob", "cafebabe"),
    ]
    assert run(*tables) == [
        [
            {"kind": "insert", "before": {}, "after": {"ID": "1", "VAL": value}},
            {"kind": "insert", "before": {}, "after": {"ID": "2", "VAL": None}},
        ]
        for value in values
    ]


def test_whole_rows():
    outcomes = Counter()
    for row in (row for rows in excerpts().values() for row in rows):
        operation, sql = row["OPERATION_CODE"], row["SQL_REDO"] or ""
        if operation == 5:
            outcomes["DDL"] += 1
            continue
        types, columns = fit(sql) if operation <= 3 else ({}, "ID:NUMBER")
        redo = row_of(sql, operation) | {"status": row["STATUS"], "row_id": row["ROW_ID"]}
        [changes] = run({"columns": columns, "rows": [redo]})
        if operation >= 68:
            assert "XMLTYPE" in changes[0]["failed"]
        else:
            assert changes == ([expected_change(sql, types)] if operation <= 3 else [])
        outcomes["values" if operation <= 3 else "stops" if changes else "commits"] += 1
    assert outcomes == {"values": 23, "stops": 9, "commits": 4, "DDL": 2}


def survivors(name):
    rows = savepoint_rows(name)
    redo = [
        {
            "scn": place,
            "object": int(row["DATA_OBJ#"]),
            "operation": int(row["OPERATION_CODE"]),
            "undo": row["ROLLBACK"] == "1",
            "row_id": row["ROW_ID"],
            "sql": row["SQL_REDO_PREFIX"],
        }
        for place, row in enumerate(rows)
    ]
    [places] = run({"rows": redo})
    assert places == surviving_places(rows)
    return [rows[place] for place in places]


def test_savepoints():
    names = ("all_undone", "partial", "third")
    assert sum(row["ROLLBACK"] == "1" for name in names for row in savepoint_rows(name)) == 97
    assert survivors("all_undone") == []
    assert len(survivors("third")) == 2
    reused = [
        row for row in survivors("partial") if re.match("AAAqvfABcAAEXtqAA[NO]", row["ROW_ID"])
    ]
    addresses = [row["RS_ID"].strip() for row in reused]
    assert addresses[:2] == ["0x0031f7.008fe16a.0188", "0x0031f7.008fe23d.0158"]


def table_line(row, name, columns):
    [[definition, tracking]] = run({"columns": columns})
    definition |= {"id": row["SRC_CON_ID"] << 32 | row["DATA_OBJ#"], "name": name}
    definition |= {"schema": row["SEG_OWNER"], "container": "PDB"}
    return {"kind": "table", "position": "1", "definition": definition, "tracking": tracking}


def replay(work, tables, rows, expect=0):
    """Extracts a recording of one window. Gives the output, and the changes in the trail."""
    last = max(row["SCN"] for row in rows)
    lines = [
        {"kind": "start", "format": 1, "position": "1", "restart_scn": 2},
        {"kind": "container", "id": rows[0]["SRC_CON_ID"], "name": "PDB"},
        *tables,
        {"kind": "window", "from": 2, "after": 1, "upto": last, "floor": last},
        *({"kind": "row", **row} for row in rows),
        {"kind": "end", "upto": last},
    ]
    deployment = Deployment(work, f"oracle-recording:{work}/rows.jsonl", f"sqlite:{work}/t.db")
    (work / "rows.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    deployment.write_groups(load="NONE")
    output = deployment.run("run", "extract", "--once", expect=expect)
    return output, [each for each in deployment.trail_records() if each["record"] in OPERATIONS]


def whole_transactions(excerpt):
    """Its rows as a recording has them. Most of the excerpts leave their COMMIT rows out."""
    rows = []
    for _, transaction in groupby(excerpt, itemgetter("XIDUSN", "XIDSLT", "XIDSQN")):
        for row in transaction:
            rows.append({name.replace("_NUM", "#"): value for name, value in row.items()})
            rows[-1] |= {"CSF": int(row["CSF"]), "ROLLBACK": int(row["ROLLBACK"])}
            rows[-1]["SRC_CON_ID"] = row.get("SRC_CON_ID") or 1
        if rows[-1]["OPERATION_CODE"] != 7:
            scn = rows[-1]["COMMIT_SCN"] or rows[-1]["SCN"] + 1
            rows.append(rows[-1] | {"OPERATION_CODE": 7, "SCN": scn})
    return rows


def as_dumped(change, types):
    """As `trail dump` shows it."""

    def shown(row):
        return {
            name: {"hex": value} if types[name].startswith("RAW") else value
            for name, value in row.items()
        }

    return change["kind"], shown(change["before"]), shown(change["after"])


def test_the_program_replays_whole_rows(tmp_path):
    logs = []
    for excerpt in excerpts().values():
        # One file is of two databases, far apart in SCN.
        logs += [list(rows) for _, rows in groupby(excerpt, lambda row: row["SCN"] // 1000)]
    outcomes = Counter()
    for number, rows in enumerate(map(whole_transactions, logs)):
        statements = [row["SQL_REDO"] for row in rows if row["OPERATION_CODE"] <= 3]
        types = fit(*statements)[0]
        tables = [table_line(rows[0], rows[0]["TABLE_NAME"], fit(statements[0])[1])]
        has_xml = any(row["OPERATION_CODE"] == 68 for row in rows)
        output, changes = replay(tmp_path / str(number), tables, rows, expect=int(has_xml))
        if has_xml:
            assert re.search("TR-01760 .*CUSTOMERS at SCN .* XMLTYPE", output)
            outcomes["stops"] += 1
            continue
        assert [
            (each["record"], each.get("before", {}), each.get("after", {})) for each in changes
        ] == [as_dumped(expected_change(sql, types), types) for sql in statements]
        outcomes["changes"] += len(changes)
    assert outcomes == {"changes": 20, "stops": 2}


@pytest.mark.parametrize(("name", "count"), [("all_undone", 0), ("partial", 83), ("third", 2)])
def test_the_program_replays_savepoints(tmp_path, name, count):
    """The files have only the start of each statement, so each gets one that names its place."""
    statements = {
        "1": 'insert into "S"."T"("PLACE") values (\'{}\')',
        "2": 'delete from "S"."T" where "PLACE" = \'{}\'',
        "3": 'update "S"."T" set "PLACE" = \'-1\' where "PLACE" = \'{}\'',
    }
    recorded = savepoint_rows(name)
    common = {
        "SRC_CON_ID": 3,
        "XIDUSN": 1,
        "XIDSLT": 2,
        "XIDSQN": 3,
        "THREAD#": 1,
        "SEG_OWNER": "S",
    }
    rows = [
        common
        | {each: int(row[each]) for each in ("SCN", "OPERATION_CODE", "ROLLBACK", "DATA_OBJ#")}
        | {"RS_ID": row["RS_ID"], "ROW_ID": row["ROW_ID"], "TABLE_NAME": f"T{row['DATA_OBJ#']}"}
        | {"SQL_REDO": statements[row["OPERATION_CODE"]].format(place)}
        for place, row in enumerate(recorded)
    ]
    tables = [
        table_line(row, table, "PLACE:NUMBER(9):key")
        for table, row in {row["TABLE_NAME"]: row for row in rows}.items()
    ]
    rows.append(common | {"OPERATION_CODE": 7, "SCN": max(row["SCN"] for row in rows) + 1})
    output, changes = replay(tmp_path, tables, rows)
    places = [int((each.get("before") or each["after"])["PLACE"]) for each in changes]
    assert places == surviving_places(recorded)
    assert len(places) == count
    assert "does not show" not in output
