"""Values that Debezium would lose, Oracle's messages, and the options."""

import json

import pytest

from harness.tailrace import Deployment


def test_a_null_is_not_turned_into_the_default(stream):
    stream.target_url = stream.broker.url(prefix=stream.prefix)
    stream.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v varchar(9) DEFAULT 'd')",
        "INSERT INTO t VALUES (1, NULL)",
    )
    stream.sync_once()
    stream.source.run("INSERT INTO t VALUES (2, NULL), (3, DEFAULT); DELETE FROM t WHERE id = 3")
    stream.sync_once()
    events = stream.events("t")
    rows = [event["payload"]["after"] or event["payload"]["before"] for event in events]
    assert [row["v"] for row in rows] == [None, None, "d", None]
    assert events[0]["schema"]["fields"][1]["fields"][1]["default"] == "d"


@pytest.mark.slow
def test_a_value_that_its_field_cannot_hold_stops_until_an_option_carries_it(make_pair, stream):
    source = make_pair("postgres15-sqlite", source_options="ENCODING SQL_ASCII LOCALE 'C'").source
    stream.source, stream.source_url = source, source.url
    source.run("CREATE TABLE t (id int PRIMARY KEY, n numeric(5,2), a int[], v text, b bool[])")
    source.run("ALTER TABLE t ALTER b SET STORAGE EXTERNAL")
    stream.sync_once()
    source.run(
        "INSERT INTO t (id, n) VALUES (1, 'NaN')",
        "INSERT INTO t (id, a) VALUES (2, '{{1},{2}}')",
        r"INSERT INTO t (id, v) VALUES (3, E'a\xff')",
        "INSERT INTO t (id, b) VALUES (4, array_fill(true, '{9999}'))",
        "UPDATE t SET n = 1 WHERE id = 4",
    )
    options = {}
    remedies = [
        ("n", "decimal", "string"),
        ("a", "text_columns", "public.t.a"),
        ("v", "binary_columns", "public.t.v"),
        ("b", "unavailable", "null"),
    ]
    for key, (column, option, value) in enumerate(remedies, 1):
        output = stream.sync_once(expect=1)
        assert f"(id)=({key})" in output
        assert f"column {column}" in output
        assert f"{option}={value}" in output
        options[option] = value
        stream.configure(**options)
    stream.sync_once()
    rows = [event["after"] for event in stream.events("t")]
    assert [row["id"] for row in rows] == [1, 2, 3, 4, 4]
    assert (rows[0]["n"], rows[1]["a"], rows[2]["v"]) == ("NAN", "{{1},{2}}", "Yf8=")
    assert (len(rows[3]["b"]), rows[4]["b"]) == (9999, None)


def test_definitions_name_their_table_and_version(stream):
    stream.target_url = stream.broker.url(prefix=stream.prefix, history_topic=f"h{stream.prefix}")
    stream.source.run(
        "CREATE TYPE mood AS ENUM ('sad', 'glad')",
        "CREATE TABLE t (id serial PRIMARY KEY, n numeric(5,2) DEFAULT 1, m mood)",
    )
    oid = stream.source.value("SELECT 't'::regclass::oid::text")
    stream.sync_once()
    stream.source.run("ALTER TABLE t RENAME TO u", "DROP TABLE u")
    stream.sync_once()
    stream.broker.settle(stream.prefix, f"h{stream.prefix}")
    changes, history = map(stream.broker.messages, (stream.prefix, f"h{stream.prefix}"))

    assert [each.headers for each in changes] == [each.headers for each in history]
    created, renamed, _ = (dict(each.headers) for each in changes)
    assert created["tailrace.table_id"] == renamed["tailrace.table_id"] == oid.encode()
    assert created["tailrace.table_version"] != renamed["tailrace.table_version"]
    assert renamed["tailrace.previous_id"] == b'"public"."t"'
    assert json.loads(changes[0].key)["payload"] == {"databaseName": stream.source.name}

    value = json.loads(changes[0].value)
    assert [field["field"] for field in value["schema"]["fields"]] == list(value["payload"])
    table = value["payload"]["tableChanges"][0]["table"]
    key, number, mood = table["columns"]
    described = value["schema"]["fields"][-1]["items"]["fields"][2]["fields"][2]["items"]["fields"]
    assert [field["field"] for field in described] == list(key)
    assert (table["primaryKeyColumnNames"], key["autoIncremented"]) == (["id"], True)
    assert [number[name] for name in ("typeName", "jdbcType", "length", "scale")] == [
        "numeric", 2, 5, 2
    ]  # fmt: skip
    assert mood["enumValues"] == ["sad", "glad"]

    records = [json.loads(each.value) for each in history]
    assert records[0]["source"] == {"server": stream.prefix}
    assert records[0]["position"]["lsn"] < records[1]["position"]["lsn"]
    assert records[1]["tableChanges"][0]["previousId"] == '"public"."t"'
    assert records[2]["tableChanges"] == [{"type": "DROP", "id": '"public"."u"'}]


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("schemas=false", "has no prefix"),
        ("prefix=a/b", "option prefix"),
        ("prefix=p&decimal=exact", "one of precise, double, string"),
        ("prefix=p&heartbeat_ms=-1", "option heartbeat_ms"),
        ("prefix=p&history_topic=p", "no other use"),
    ],
)
def test_a_wrong_option_is_named(stream, query, complaint):
    deployment = Deployment(stream.work, stream.source.url, f"{stream.broker.url()}?{query}")
    assert complaint in deployment.plan(expect=2)


def test_oracles_messages(make_stream, broker):
    stream = make_stream(broker, "oracle")
    stream.target_url = broker.url(prefix=stream.prefix, transactions="true")
    types = {
        "NUMBER(2)": ("-99", "int8", -99),
        "NUMBER(5,-2)": ("1234567", "int32", 1234600),
        "NUMBER(18)": ("9" * 18, "int64", int("9" * 18)),
        "NUMBER(20)": ("18446744073709551615", "Decimal", "AP//////////"),
        "NUMBER(10,2)": ("12.3", "Decimal", "BM4="),
        "NUMBER": ("-1.50", "VariableScaleDecimal", {"scale": 1, "value": "8Q=="}),
        "BINARY_DOUBLE": ("0.5d", "double", 0.5),
        "VARCHAR2(9)": ("'é'", "string", "é"),
        "RAW(2)": ("HEXTORAW('00FF')", "bytes", "AP8="),
        "DATE": ("DATE '1970-01-02'", "Timestamp", 86400000),
        "TIMESTAMP(9)": ("TIMESTAMP '1970-01-01 00:00:01.000000001'", "NanoTimestamp", 10**9 + 1),
        "TIMESTAMP(3) WITH TIME ZONE": (
            "TIMESTAMP '2020-01-01 10:00:00.5 +02:00'", "ZonedTimestamp", "2020-01-01T08:00:00.500Z"
        ),
        "INTERVAL DAY TO SECOND": ("INTERVAL '-1 00:00:01' DAY TO SECOND", "MicroDuration",
                                   -86401 * 10**6),
        "CLOB": ("'text'", "string", "text"),
    }  # fmt: skip
    columns = ", ".join(f"c{number} {name}" for number, name in enumerate(types))
    constants = ", ".join(constant for constant, _, _ in types.values())
    stream.source.run(
        f"CREATE TABLE t (id NUMBER(9) PRIMARY KEY, n NUMBER(9) DEFAULT 7, {columns})",
        "ALTER TABLE t ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS",
        f"INSERT INTO t VALUES (1, 0, {constants})",
    )
    stream.sync_once("--prepare-source", TAILRACE_SOURCE_URL=stream.source.url)
    stream.source.run(
        f"INSERT INTO t VALUES (2, 0, {constants})",
        "UPDATE t SET n = 1 WHERE id = 2",
        "DELETE FROM t WHERE id = 2",
    )
    stream.sync_once("--prepare-source", TAILRACE_SOURCE_URL=stream.source.url)

    (topic,) = (name for name in broker.topics(stream.prefix) if name.endswith(".T"))
    found = stream.read(topic, f"{stream.prefix}.transaction")
    events, boundaries = ([each["payload"] for each in values] for values in found.values())
    assert [event["op"] for event in events] == list("rcud")
    fields = found[topic][0]["schema"]["fields"][1]["fields"]
    assert fields[1]["default"] == 7
    assert [field.get("name", field["type"]).rpartition(".")[2] for field in fields[2:]] == [
        kind for _, kind, _ in types.values()
    ]
    values = [value for _, _, value in types.values()]
    unchanged = [*values[:-1], "__debezium_unavailable_value"]
    assert list(events[0]["after"].values()) == [1, 0, *values]
    assert list(events[1]["after"].values()) == [2, 0, *values]
    assert list(events[2]["before"].values()) == [2, 0, *unchanged]
    assert list(events[2]["after"].values()) == [2, 1, *unchanged]

    block = events[2]["source"]
    assert (block["connector"], topic) == ("oracle", f"{stream.prefix}.{block['schema']}.T")
    assert int(events[1]["source"]["commit_scn"]) < int(block["scn"]) < int(block["commit_scn"])
    assert len(bytes.fromhex(block["txId"])) == 8
    assert events[2]["transaction"]["id"] == boundaries[3]["id"] == block["txId"]
    assert boundaries[3]["data_collections"] == [
        {"data_collection": f"{block['db']}.{block['schema']}.T", "event_count": 1}
    ]
