"""The console in Chromium. Each test leaves a screenshot in its temporary directory."""

import http.server
import re
import threading
from functools import partial

import pytest

from console.client import REBOUND, start_manager, start_sync
from harness.waiting import wait_until
from paths.sites import TOKEN

MARKUP = "<img src=x onerror=alert(1)>"
REPLICAT = "[data-group=replicat]"


@pytest.mark.slow
def test_it_shows_the_pipeline_and_names_and_values_as_text(pg, browser, tmp_path):
    table = f'"{MARKUP}"'
    pg.source.run(
        f"CREATE TABLE {table} (id text PRIMARY KEY)",
        f"INSERT INTO {table} SELECT generate_series(1, 7)",
        "CREATE TABLE large (id int PRIMARY KEY)",
        "INSERT INTO large SELECT generate_series(1, 100000)",
    )
    client = start_sync(pg, "--load-rate", 500)
    browser.open(client.url)
    browser.until_shows(
        "#tables", rf"large\s+reading, \d+%.* of about.*{re.escape(MARKUP)}\s+done\s+7"
    )
    assert 0 < float(browser.find("progress").get_attribute("value")) < 1
    browser.until_shows("#verdict", "Healthy")
    kinds = [text.lower() for text in browser.texts("#picture .kind")]
    assert kinds == ["source", "extract", "trail", "replicat", "target"]
    browser.until_shows(REPLICAT, r"Position\s+\w+/\w+.*Lag\s+[\d.]+ m?s")
    for chart in "#rate", "#lag":
        browser.until_shows(f"{chart} .legend", r"extract \d.*replicat \d")
        browser.find(f"{chart} path[d*=L]")

    pg.source.run(f'ALTER TABLE {table} ADD "<script>x</script>" int')
    browser.until_shows("#schema", "column <script>x</script> added: integer")
    for database in pg.target, pg.source:
        database.run(f"INSERT INTO {table} VALUES ('<svg onload=alert(2)>')")
    for place in "#problems", "#messages":
        browser.until_shows(place, r"<svg onload=alert\(2\)>.*Make the target accept the row")
    browser.until_shows(f"#verdict, {REPLICAT}", "Not healthy.*abended")
    browser.driver.save_screenshot(str(tmp_path / "console.png"))

    assert browser.texts("main img, main script, [onload], [onerror]") == []
    loaded = browser.run("return performance.getEntriesByType('resource').map((e) => e.name)")
    assert [url for url in loaded if not url.startswith(client.url)] == []
    assert browser.faults() == []

    browser.find("#filter").send_keys("nothing")
    browser.until_shows("#tables", "No tables")
    client.process.stop(expect=1)
    browser.until_shows("#verdict", "No contact")


@pytest.mark.slow
def test_stop_and_start_need_the_token(served, pg, browser, tmp_path):
    browser.open(served.url)
    browser.find(f"{REPLICAT} button").click()
    browser.enter_token("a-token-that-is-wrong")
    browser.until_shows("#refusal", "may not start or stop")
    browser.driver.save_screenshot(str(tmp_path / "console.png"))
    assert pg.status("replicat")["state"] == "running"

    browser.enter_token(served.token)
    browser.confirm()
    browser.until_shows(REPLICAT, "stopped.*Start")
    assert pg.status("replicat")["state"] == "stopped"
    pg.source.run("INSERT INTO t VALUES (11)")
    browser.find(f"{REPLICAT} button:enabled").click()
    pg.until_equal(served.process)
    browser.until_shows("#verdict", "Healthy")


def test_it_draws_the_groups_beyond_a_path_once_it_may_read(make_site, lite, browser, tmp_path):
    lite.source.run("CREATE TABLE t (id int PRIMARY KEY)")
    near, far = make_site("near"), make_site("far")
    near.write_extract(lite.source)
    near.write_replicat(lite.target.url, "here", "EXTTRAIL aa")
    far.write_replicat(f"sqlite:{far.work}/far.db")
    far.start_manager()
    near.add_token("reader")
    client = start_manager(near, "ALLOW READ TO USERIDALIAS reader")
    near("ADD EXTRACT ext, TRANLOG", "ADD REPLICAT here, EXTTRAIL aa", "START ER *")
    near.add_path("dp", far.port)
    near("START dp")
    far("ADD REPLICAT rep, EXTTRAIL bb", "START rep")

    browser.open(client.url)
    browser.enter_token(TOKEN)
    beyond = "[data-group=dp] + .children [data-group='dp/rep']"
    browser.until_shows(beyond, r"idle.*on another host.*Position\s+\w+/\w+")
    browser.until_shows("[data-group=here] + .children", "target.db")
    browser.driver.save_screenshot(str(tmp_path / "console.png"))


@pytest.fixture
def other_origin(tmp_path):
    folder = tmp_path / "other"
    folder.mkdir()
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_a_page_of_another_origin_can_do_nothing(served, pg, browser, other_origin):
    outcome = "return fetch(...arguments).then((answer) => answer.status, () => 'blocked')"
    stop = served.url + "api/v1/stop?group=replicat"
    browser.open(other_origin)
    assert browser.run(outcome, served.url + "api/v1/pipeline") == "blocked"
    with_token = {"method": "POST", "headers": {"Authorization": f"Bearer {served.token}"}}
    assert browser.run(outcome, stop, with_token) == "blocked"
    browser.run(outcome, stop, {"method": "POST", "mode": "no-cors"})
    served.process.until_it_says("comes from a page of another origin")

    browser.run(
        "const frame = document.createElement('iframe');"
        "document.body.append(Object.assign(frame, {src: arguments[0]}))",
        served.url,
    )
    wait_until(lambda: "frame-ancestors" in str(browser.faults()), "the frame is refused")

    browser.open(f"http://{REBOUND}:{served.port}/")
    assert browser.run(outcome, "/api/v1/pipeline") == 403
    assert browser.run(outcome, "/api/v1/stop?group=replicat", {"method": "POST"}) == 401
    assert pg.status("replicat")["state"] == "running"
