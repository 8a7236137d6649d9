"""`status --watch`, and messages as JSON."""

import json
import signal

from console.client import start_manager


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def test_status_is_shown_again_until_it_is_interrupted(served, pg):
    as_text, as_json = pg.start("status", "--watch"), pg.start("status", "--watch", "--json")
    as_text.until_it_says("0 inserts")
    as_json.until_it_says("\n")
    pg.source.run("INSERT INTO t VALUES (11)")
    as_text.until_it_says("1 inserts")
    as_json.until(lambda: as_json.output.count('"inserts":1,') >= 2, "both groups have the row")

    as_text.send(signal.SIGINT)
    assert as_text.finish().count("--- 2") >= 2
    assert "\033" not in as_text.output
    inserts = [look["groups"][1]["counts"]["inserts"] for look in lines_of(as_json.stop())]
    assert (inserts[0], inserts[-1]) == (0, 1)


def test_every_line_of_a_sync_and_of_its_reports_is_json(pg):
    table = '"a""\\\n\u00e9"'
    pg.source.run(f"CREATE TABLE {table} (id int PRIMARY KEY)")
    pg.sync_once("--prepare-source", "--log-format", "json")
    for database in pg.target, pg.source:
        database.run(f"INSERT INTO {table} VALUES (1)")
    said = lines_of(pg.sync_once(expect=1, TAILRACE_LOG_FORMAT="json"))
    error = next(line for line in said if line.get("code") == "TR-00850")
    assert error.keys() == {"time", "severity", "code", "group", "message", "hint", "pid"}
    assert (error["severity"], error["group"]) == ("ERROR", "replicat")
    assert 'public.a"\\\\x0a\u00e9' in error["message"]
    assert error in lines_of((pg.directory / "dirrpt" / "replicat.rpt").read_text())
    assert "takes `text` or `json`" in pg.sync_once("--log-format", "xml", expect=2)


def test_a_manager_and_its_groups_log_json_and_are_still_understood(make_site):
    site = make_site("site")
    site.params("rep", "REPLICAT rep\nTARGETDB 'sqlite:/dev/null/no.db'\nMAP *.*, TARGET *.*;\n")
    site("ADD REPLICAT rep, EXTTRAIL aa")
    client = start_manager(site, TAILRACE_LOG_FORMAT="json")
    error = client.post("start?group=rep", expect=409)["error"]
    own = lines_of(site.report("rep"))[-1]
    assert (error["code"], error["hint"]) == (own["code"], own["hint"])
    assert own["message"] in [each["message"] for each in client.get("messages")["messages"]]
    assert {line["group"] for line in lines_of(site.manager.stop())} == {"mgr"}
