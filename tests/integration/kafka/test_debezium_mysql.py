"""MySQL's messages are those of real Debezium's connector, but where that loses data."""

import base64

import pytest

import debezium_mysql_workload as workload
from kafka.test_debezium import THEIRS, by_partition, compare_tables, settings_for

# Our options, and what Debezium needs beyond their namesakes.
MODES = {
    "defaults": ({"unsigned": "long"}, {}),
    "others": (
        {"decimal": "string", "time": "nanoseconds", "binary": "hex", "transactions": "true"},
        {"bigint.unsigned.handling.mode": "precise"},
    ),
}

# As docs/debezium.md has them: a topic, and a path in its messages.
DIFFER = [
    r"\S+ value\.(ts_ms|ts_us|ts_ns|source\.(version|pos|row|thread))",
    r"\S+ loaded\.(ts_ms|ts_us|ts_ns|source\.(version|ts_ms|ts_us|ts_ns|file|pos))",
    r"\S+ headers\.__debezium\.context\.runId",
    r"only_unique value\.(source\.ts_(us|ns)|transaction)",  # of a TRUNCATE
    r"documents value\.after\.j",
    r"types loaded\.after\.timestamp\(4\)",
    r"defaults schema\.fields\.(before|after)\.fields\.varchar\(9\)\.default",
]


@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
def test_the_messages_are_debeziums(make_stream, broker, start_debezium, mode):
    stream = make_stream(broker, "mysql")
    source, prefix, (options, settings) = stream.source, stream.prefix, MODES[mode]
    topics = f"{prefix}.{source.name}"
    for start in ("", THEIRS):
        broker.create_topic(f"{start}{topics}.spread", 3)
    leave_out = workload.NOT_IN_NANOSECONDS if "time" in options else ()
    source.run(*workload.setup(leave_out))
    stream.target_url = broker.url(prefix=prefix, **options)
    alike = {name: value for name, value in options.items() if name != "unsigned"}
    debezium = start_debezium(source, prefix, {**settings_for(alike), **settings})
    stream.sync_once()
    debezium.until_streaming()
    source.run(*workload.changes(leave_out))
    stream.sync_once()
    last = f"{THEIRS}{topics}.{workload.LAST_TABLE}"
    debezium.until(lambda: broker.messages(last), "the last change is there")
    debezium.stop()

    ours, theirs = (by_partition(broker, start + topics, True) for start in ("", THEIRS))
    assert {("spread", number) for number in range(3)} <= ours.keys()
    compare_tables(ours, theirs, DIFFER)


def test_exact_values_the_order_of_changes_and_zero_dates(make_stream, broker):
    stream = make_stream(broker, "mariadb")
    source, most = stream.source, 2**64 - 1
    table = f"{source.name}.t"
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY, u bigint unsigned, d date NOT NULL, e enum('a','b)'))",
        f"INSERT INTO t VALUES (1, {most}, '1970-01-02', 'b)')",
    )
    stream.configure(unsigned="long")
    output = stream.sync_once(expect=1)
    assert "(id)=(1)" in output and "unsigned=precise" in output
    stream.configure()
    stream.sync_once()

    source.run(
        "SET sql_mode = ALLOW_INVALID_DATES",
        f"INSERT INTO t VALUES (2, {most}, '2024-04-31', 'a'), (3, 0, '0000-00-00', 'a')",
        "FLUSH BINARY LOGS",
        "DELETE FROM t WHERE id = 3",
    )
    output = stream.sync_once(expect=1)
    assert "(id)=(2)" in output and "--zero-dates" in output
    assert "TR-02114" in stream.sync_once("--zero-dates", "null")
    events = stream.events(table)
    rows = [event["after"] or event["before"] for event in events]
    assert [int.from_bytes(base64.b64decode(row["u"])) for row in rows] == [most, most, 0, 0]
    assert [row["d"] for row in rows] == [1, None, None, None]

    places = [tuple(each["source"][name] for name in ("file", "pos", "row")) for each in events]
    assert places == sorted(set(places))
    block = events[-1]["source"]
    logged = source.run(f"SHOW BINLOG EVENTS IN '{block['file']}' FROM {block['pos']} LIMIT 1")
    assert (logged[0][3], logged[0][5]) == (block["server_id"], f"BEGIN GTID {block['gtid']}")

    (change,) = stream.read(stream.prefix)[stream.prefix]
    assert (change["databaseName"], change["schemaName"]) == (source.name, None)
    columns = change["tableChanges"][0]["table"]["columns"]
    assert [each["typeName"] for each in columns] == ["INT", "BIGINT UNSIGNED", "DATE", "ENUM"]
    assert columns[3]["enumValues"] == ["a", "b)"]

    source.run("SET sql_mode = ''; CREATE TABLE k (d date PRIMARY KEY); INSERT INTO k VALUES (0)")
    assert "TR-02116" in stream.sync_once("--zero-dates", "null", expect=1)
    stream.configure(text_columns="*.k.d")
    stream.sync_once("--zero-dates", "null")
    assert stream.events(f"{source.name}.k")[0]["after"] == {"d": "0000-00-00"}
