"""The health check, the metrics, and the alerts that are made of them."""

import os
import re
import signal
from contextlib import closing
from pathlib import Path

import pytest

from console.client import promtool, start_manager
from harness.tailrace import ROOT

REPLICAT = '{group="replicat",type="replicat"}'
LOG_HELD = 'source_log_held_bytes{group="extract",type="extract"}'


@pytest.mark.slow
def test_an_idle_source_is_healthy_and_silence_is_not(served, pg):
    def has_long_been_idle():
        assert served.call("GET", "/health").json == {"healthy": True, "problems": []}
        return len(served.get("history")["groups"][1]["points"]) > 9

    served.until(has_long_been_idle, "it has been idle for longer than HEALTHSECONDS")

    extract = served.group("extract")["pid"]
    os.kill(extract, signal.SIGSTOP)
    try:
        served.until_problem("extract", "it is stuck")
        served.until_problem("replicat", "it is waiting")
        assert served.metrics()["lag_seconds" + REPLICAT] >= 5
    finally:
        os.kill(extract, signal.SIGCONT)
    served.until_healthy()


@pytest.mark.slow
def test_it_fails_for_a_group_that_is_blocked_or_dead(served, pg):
    with closing(pg.target.database.connect(autocommit=False)) as blocker:
        blocker.cursor().execute("LOCK TABLE t")
        pg.source.run("INSERT INTO t VALUES (11)")
        served.until_problem("replicat", "it is stuck")
    served.until_healthy()

    os.kill(served.group("replicat")["pid"], signal.SIGKILL)
    served.until_problem("replicat", "is abended")
    served.process.until_it_says("replicat has failed, and `sync` goes on")
    served.process.stop(expect=1)


@pytest.mark.slow
def test_one_target_that_fails_shows_on_every_host_and_stops_no_other(make_site, lite, own_server):
    lite.source.run("CREATE TABLE t (id int PRIMARY KEY)")
    near, far = make_site("near"), make_site("far")
    remote = own_server(fsync="off")
    near.write_extract(lite.source)
    near.write_replicat(lite.target.url, "good", "EXTTRAIL aa")
    far.write_replicat(remote.new_database().url, "rep", "")
    receiver = start_manager(far, "GRANT * TO ANYONE")
    sender = start_manager(near)
    near("ADD EXTRACT ext, TRANLOG", "ADD REPLICAT good, EXTTRAIL aa", "START ER *")
    near.add_path("dp", far.port)
    near("START dp")
    far("ADD REPLICAT rep, EXTTRAIL bb", "START rep")
    receiver.until_healthy()
    sender.until(lambda: sender.group("dp/rep").get("activity") == "idle", "it hears of rep")
    sender.until_healthy()

    remote.stop()
    assert "the target" in receiver.until_problem("rep", "is retrying")["message"]
    sender.until_problem("dp/rep", "is retrying")
    lite.source.run("INSERT INTO t VALUES (1)")
    near.until_equal(lite.source, lite.target)
    sender.until_healthy("?group=good")
    assert sender.call("GET", "/health").status == 503
    assert sender.call("GET", "/health?group=dp/rep").status == 503
    assert sender.call("GET", "/health?group=nobody").status == 404
    assert sender.metrics()['group_healthy{group="dp/rep",type="replicat"}'] == 0


def test_a_load_that_has_ended_is_no_problem_but_a_broken_entry_is(make_site, lite):
    lite.source.run("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    site = make_site("site")
    site.params(
        "once",
        f"EXTRACT once\nSOURCEISTABLE\nSOURCEDB '{lite.source.url}'\nEXTFILE ld\nTABLE public.*;\n",
    )
    site.once("once")
    client = start_manager(site)
    client.until_healthy()
    assert client.get("tables")["groups"][0]["loads"] == [
        {"table": "public.t", "stage": "done", "rows": 1, "expected_rows": 1}
    ]
    (site.directory / "dirchk" / "broken.group").write_text("?")
    client.until_problem(None, "broken.group")
    assert client.metrics()["healthy"] == 0


def test_the_metrics_are_valid_and_true(served, pg):
    pg.source.run(
        'CREATE TABLE "a""b\\c\nd" (id int PRIMARY KEY)',
        'INSERT INTO "a""b\\c\nd" VALUES (1), (2), (3)',
        "UPDATE t SET v = 'x' WHERE id < 3",
        "DELETE FROM t WHERE id = 9",
    )
    served.until(lambda: served.metrics()["deletes_total" + REPLICAT] == 1, "all is applied")
    metrics = served.metrics()
    for name, value in {"updates_total": 2, "loaded_rows_total": 10, "group_healthy": 1}.items():
        assert metrics[name + REPLICAT] == value
    odd = r'table_changes_total{group="replicat",table="public.a\"b\\c\nd",'
    tables = served.metrics("?tables=true")
    assert sum(value for series, value in tables.items() if series.startswith(odd)) == 3
    text = served.call("GET", "/metrics?tables=true").text
    promtool("check", "metrics", text=text)

    families = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
    assert set(re.findall(r"tailrace_\w+", (ROOT / "packaging/alerts.yml").read_text())) <= families
    manual = (ROOT / "docs/console.md").read_text()
    assert [name for name in families if f"`{name.removeprefix('tailrace_')}`" not in manual] == []

    # The source is asked for its log while no extract reports it.
    served.post("stop?group=extract")
    pg.source.run("INSERT INTO t SELECT i, repeat('x', 1000) FROM generate_series(100, 9999) i")
    served.until(lambda: served.metrics()[LOG_HELD] > 9e6, "the log is seen to grow")


def test_the_alerts_fire_when_they_should():
    promtool("test", "rules", Path(__file__).with_name("alerts_test.yml"))
