"""The JSON API, and the commands that it runs."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from admin.shell import files_holding
from console.client import start_manager, start_sync
from harness.comparison import PostgresTarget
from harness.tailrace import process_state
from harness.waiting import wait_until
from paths.test_receiver import post
from support import Pair


def test_the_pipeline_has_each_hops_position_and_lag(served, pg):
    pg.source.run("INSERT INTO t VALUES (11)")
    served.until(lambda: served.group("replicat")["counts"]["inserts"] == 1, "it is applied")
    pipeline = served.get("pipeline")
    extract, replicat = pipeline["groups"]
    assert (pipeline["healthy"], pipeline["may_control"]) == (True, False)
    assert extract["writes"] == [replicat["reads"]] == [pipeline["trails"][0]["path"]]
    assert (extract["database"], replicat["database"]) == (pg.source_url, pg.target_url)
    checkpoint = pg.target.value("SELECT source_position FROM tailrace.tailrace_checkpoint")
    assert replicat["source_position"] == checkpoint
    assert [hop["name"] for hop in replicat["heartbeat"]["hops"]] == ["extract", "replicat"]
    assert replicat["behind_ms"] >= replicat["heartbeat"]["lag_ms"]

    assert served.get("tables")["groups"][0]["loads"] == [
        {"table": "public.t", "stage": "done", "rows": 10, "expected_rows": 10}
    ]
    assert served.get("status")["groups"][0].keys() == pg.status("extract").keys()
    assert served.call("GET", "/api/v1/history?seconds=0").status == 400
    assert served.call("HEAD", "/health").text == ""

    pg.source.run("INSERT INTO t SELECT generate_series(100, 3099)")

    def highest_rate():
        points = served.get("history?seconds=60")["groups"][1]["points"]
        return max(rate or 0 for _, rate, _ in points)

    assert 100 < served.until(lambda: highest_rate() > 100 and highest_rate(), "it shows") < 3100


def test_each_tables_load_and_versions_are_listed(pg):
    pg.source.run(
        "CREATE TABLE a_small (id int PRIMARY KEY, v varchar(5))",
        "CREATE TABLE large (id int PRIMARY KEY)",
        "INSERT INTO a_small SELECT generate_series(1, 7)",
        "INSERT INTO large SELECT generate_series(1, 100000)",
    )
    client = start_sync(pg, "--load-rate", 500)

    def loads_midway():
        loads = sorted(client.get("tables")["groups"][0]["loads"], key=lambda load: load["table"])
        return [load["stage"] for load in loads] == ["done", "reading"] and loads

    small, large = client.until(loads_midway, "one table is loaded")
    assert small["rows"] == 7
    assert 0 < large["rows"] < large["expected_rows"]
    client.until(lambda: loads_midway()[1]["rows"] > large["rows"], "the other gets on")

    pg.source.run("ALTER TABLE a_small ALTER v TYPE text", "ALTER TABLE a_small RENAME TO b")
    client.until(lambda: len(client.get("schema")["versions"]) == 4, "both changes are there")
    versions = client.get("schema?table=public.a_small")["versions"]
    assert [(each["event"], each["changes"]) for each in versions] == [
        ("changed", ["renamed from public.a_small to public.b"]),
        ("changed", ["column v changed from character varying(5) to text"]),
        ("captured", []),
    ]
    assert versions[0]["columns"][0] == {
        "name": "id",
        "type": "integer",
        "not_null": True,
        "key": True,
    }
    client.process.stop()


def test_a_deployment_is_set_up_and_run_through_the_api(make_site, lite):
    lite.source.run("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    site = make_site("site")
    site.write_extract(lite.source)
    site.write_replicat(lite.target.url, trail="")
    client = start_manager(site)
    client.until_problem(None, "has no group")

    client.command("ADD EXTRACT ext, TRANLOG, BEGIN NOW\nADD REPLICAT rep, EXTTRAIL ./dirdat/aa")
    assert "EXTRACT EXT started" in str(client.post("start?group=ext")["messages"])
    client.post("start?group=rep")
    site.until_equal(lite.source, lite.target)
    assert client.command("STATUS ER *")["output"] == site("STATUS ER *")
    client.post("stop?group=rep")
    assert site.state("rep") == "STOPPED"
    assert "the console's token, from 127.0.0.1: STOP ER rep" in site.report("mgr")

    assert "expected" in client.command("STRAT rep", expect=400)["error"]["message"]
    assert client.post("start?group=nobody", expect=409)["error"]["hint"]
    assert "running" in client.command("DELETE EXTRACT ext", expect=409)["error"]["message"]
    assert client.post("stop?group=*", expect=400)["error"]["code"] == "TR-02314"
    for body in "", "INFO ALL", '{"command": 1}', '{"command": "a\\u0000"}':
        assert client.post("command", body, expect=400)["error"]["code"] == "TR-02314"
    site.manager.stop()


def test_no_command_reaches_a_program_or_a_file_outside_the_deployment(make_site):
    site = make_site("site")
    client = start_manager(site)
    target = "TARGET wss://127.0.0.1:1/services/v2/targets?trail=bb"
    for command in (
        "OBEY script.oby",
        "EDIT PARAMS mgr",
        "SHELL true",
        "STOP MANAGER",
        f"ADD EXTTRAIL {site.work}/aa, EXTRACT ext",
        "ADD EXTFILE ./dirdat/../../aa, EXTRACT ext",
        "ADD REPLICAT rep, EXTFILE ../aa000000000",
        "ADD EXTRACT pump, EXTTRAILSOURCE ../aa",
        f"ADD DISTPATH dp SOURCE aa {target} CAFILE ../authority.pem",
        f"ADD DISTPATH dp SOURCE aa {target} USERIDALIAS a",
        f"ALTER DISTPATH dp {target}",
        "DBLOGIN SOURCEDB 'sqlite:made.db'",
        "DBLOGIN SOURCEDB 'postgresql://127.0.0.1:1/d?passfile=x'",
        "DBLOGIN SOURCEDB 'postgresql://127.0.0.1:1/d' USERIDALIAS a",
        "ALTER CREDENTIALSTORE ADD USER 'sqlite:made.db' ALIAS a",
    ):
        error = client.command(f"ADD CREDENTIALSTORE\n{command}", expect=400)["error"]
        assert (error["code"], "line 2" in error["message"]) == ("TR-00118", True), command
    assert not (site.directory / "dircrd" / "store").exists()


def test_a_slow_command_stalls_nothing_and_ends_with_the_manager(make_site):
    site = make_site("site")
    client = start_manager(site, "GRANT * TO ANYONE")
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as pool:
        url = f"postgresql://ann:hunter2@127.0.0.1:{silent.getsockname()[1]}/d"
        body = json.dumps({"command": f"DBLOGIN SOURCEDB '{url}'"})
        slow = pool.submit(client.call, "POST", "/api/v1/command", client.token, body)
        with silent.accept()[0]:
            (child,) = client.children()
            assert "hunter2" not in Path(f"/proc/{child}/cmdline").read_text()
            assert post(site)[0] == 200
            assert client.call("GET", "/health").json["problems"]
            assert "RUNNING" in client.command("INFO MANAGER")["output"]
            site.manager.stop()
            assert not process_state(child)
        assert slow.exception() or slow.result().status != 200
    assert "DBLOGIN ..." in site.report("mgr")
    assert files_holding(site.work, "hunter2") == []


@pytest.mark.slow
def test_the_groups_of_a_sync_stop_and_start_with_their_passwords(own_server, tmp_path):
    server = own_server(fsync="off")
    server.database().run("CREATE ROLE ann LOGIN SUPERUSER PASSWORD 'hunter2'")
    rules = "host all ann 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
    (server.data / "pg_hba.conf").write_text(rules)
    server.restart()
    pair = Pair(tmp_path / "pair", server.new_database(), PostgresTarget(server.new_database()))
    pair.source_url = pair.source.as_user("ann").url.replace("ann@", "ann:hunter2@")
    pair.target_url = pair.target.database.as_user("ann").url + "?password=hunter2"
    pair.source.run("CREATE TABLE t (id int PRIMARY KEY)")
    try:
        client = start_sync(pair)
        client.until_healthy()
        for number, group in enumerate(("replicat", "extract")):
            client.post(f"stop?group={group}")
            pair.source.run(f"INSERT INTO t VALUES ({number})")
            client.until_problem(group, "is stopped")
            client.post(f"start?group={group}")
            pair.until_equal(client.process)
        pair.run("admin", "-c", "RESTART ER *")
        client.until_healthy()

        assert "unknown" not in client.get("status")["groups"][0]["source_log"]
        client.command("INFO ER *, DETAIL\nVIEW PARAMS extract\nVIEW REPORT replicat")
        for route in "pipeline", "tables", "schema", "messages":
            client.get(route)
        client.metrics("?tables=true")
        assert "hunter2" not in client.heard
        assert client.token not in client.heard + client.process.output
        assert files_holding(pair.work, "hunter2") == []

        groups = {pair.status(name)["pid"] for name in ("extract", "replicat")}
        assert groups <= set(client.children())
        client.process.send(signal.SIGKILL)
        wait_until(lambda: not any(map(process_state, groups)), "its groups have died with it")
    finally:
        pair.close()


def test_a_sync_that_runs_once_still_ends(pg):
    pg.source.run("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    start_sync(pg, "--once").process.finish()
    pg.assert_equal()
