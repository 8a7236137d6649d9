"""What an extract has recorded gives the same changes again, with no server."""

import json
import stat

import pytest

from harness.comparison import SqliteTarget
from harness.tailrace import Deployment
from oracle.sources import (
    JOURNAL,
    LONG_CLOB,
    TABLE,
    Crowd,
    catch_up,
    committed,
    edit_lob,
    extract_once,
    fill,
    rewrite,
)
from oracle_comparison import differences
from oracle_servers import PASSWORD
from support import KILLED


@pytest.fixture
def recorded(make_pair):
    def make(*setup, **oracle):
        pair = make_pair("oracle-postgres15", **oracle)
        pair.recording = pair.work / "mined.jsonl"
        pair.source.run(*setup)
        pair.write_groups()
        rewrite(pair, "extract", pair.source_url, f"{pair.source_url}?record={pair.recording}")
        pair.run_groups_once()
        return pair

    return make


def replay_of(pair):
    work = pair.work / "replay"
    return Deployment(work, f"oracle-recording:{pair.recording}", f"sqlite:{work}/target.db")


def assert_same_rows(pair, replay):
    assert differences(pair.source, SqliteTarget(replay.work / "target.db")) == []


def changes(deployment):
    return [
        {name: value for name, value in record.items() if name not in ("sequence", "offset")}
        for records in committed(deployment)
        for record in records
        if record["record"] != "table"
    ]


@pytest.mark.slow
def test_a_replay_gives_the_same_trail(recorded, monkeypatch):
    traps = ("late_redo", "shared_scn", "undo_xid", "cut_lobs", "log_switches", "passing_errors")
    pair = recorded(*Crowd.SETUP, nodes=2, traps=traps)
    crowd = Crowd([pair.source.session(1 + n % 2) for n in range(4)], 7)
    for _ in range(3):
        crowd.work(60)
        extract_once(pair)
    crowd.finish()
    pair.source.run(
        "CREATE TABLE later (id NUMBER(9) PRIMARY KEY, c CLOB)",
        f"INSERT INTO later VALUES (1, {LONG_CLOB})",
        "ALTER TABLE t ADD (extra DATE)",
    )
    extract_once(pair, expect=KILLED, TAILRACE_CRASH_AT="window-mined")
    with pair.recording.open("a") as file:
        file.write('{"kind":"ro')
    pair.source.run(edit_lob("later", "WRITEAPPEND(l, 4, 'more')"))
    assert "holds your rows" in catch_up(pair)
    assert stat.S_IMODE(pair.recording.stat().st_mode) == 0o600
    assert PASSWORD not in pair.recording.read_text()

    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    replay = replay_of(pair)
    replay.write_groups(load="NONE")
    extract_once(replay, expect=KILLED, TAILRACE_CRASH_AT="change-captured:20")
    replay.run_groups_once()
    assert_same_rows(pair, replay)
    assert changes(replay) == changes(pair)


def test_sync_takes_a_recording_in_which_a_table_joined(recorded):
    pair = recorded(TABLE)
    pair.source.run("CREATE TABLE copied AS SELECT * FROM t", fill(3))
    catch_up(pair)
    pair.source.run(fill(2, table="copied"))
    catch_up(pair)
    replay = replay_of(pair)
    for _ in range(2):
        assert "a recording has only changes" in replay.sync_once()
        assert_same_rows(pair, replay)


def test_a_replay_stops_where_the_extract_did(recorded):
    pair = recorded(TABLE)
    pair.source.run(fill(1))
    pair.source.server.make_last_change_unsupported("T")
    said = extract_once(pair, expect=1).partition("TR-01760")[2].partition("\n")[0]
    assert "cannot read a change" in said
    assert said.partition("cannot")[2] in replay_of(pair).sync_once(expect=1)


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda lines: lines[1:], "line 1: a recording begins with a `start`"),
        (lambda lines: [{**lines[0], "format": 2}], "line 1: its format is not known"),
        (lambda lines: [*lines[:2], {"kind": "table"}], "line 3: this is no table"),
        (lambda lines: [*lines[:3], [], *lines[3:]], "line 4: this is no JSON object"),
        (lambda lines: [line for line in lines if line["kind"] != "window"], "rows come between"),
    ],
)
def test_a_damaged_recording(recorded, spoil, fault):
    pair = recorded(JOURNAL)
    lines = spoil([json.loads(line) for line in pair.recording.read_text().splitlines()])
    pair.recording.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    assert fault in replay_of(pair).sync_once(expect=1)


def test_another_file_is_not_recorded_into(recorded):
    pair = recorded(JOURNAL)
    pair.recording.write_text("precious")
    assert "is left as it is" in extract_once(pair, expect=1)
    assert pair.recording.read_text() == "precious"
