"""Who may read, and who may give commands."""

import json
import socket
import ssl
import stat

import pytest

from console.client import REBOUND, start_manager, start_sync, write_settings
from paths.sites import Certificates
from paths.test_receiver import post

READS = [
    "/metrics",
    *(f"/api/v1/{name}" for name in ("pipeline", "history", "tables", "schema", "messages")),
]
ACTS = ["/api/v1/command", "/api/v1/start?group=g", "/api/v1/stop?group=g"]
SENDER, READER, DBA = (f"the-token-of-the-{name}" for name in ("sender", "reader", "dba"))
INFO = json.dumps({"command": "INFO MANAGER"})


def statuses(client, method, paths, token=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return {client.call(method, path, token, headers=headers).status for path in paths}


def test_on_loopback_anyone_reads_and_only_the_token_acts(make_site):
    site = make_site("site")
    site.add_token("east", SENDER)
    client = start_manager(site, "GRANT * TO USERIDALIAS east\nGRANT open TO ANYONE")
    assert stat.S_IMODE((site.directory / "dircrd" / "console.token").stat().st_mode) == 0o600
    assert statuses(client, "GET", READS) == {200}
    for token in None, "wrong", SENDER, client.token[:-1]:
        assert statuses(client, "POST", ACTS, token) == {401}
    assert statuses(client, "GET", ACTS, client.token) == {405}
    assert "refused a request from 127.0.0.1: this needs a token" in site.report("mgr")
    assert post(site, token=client.token)[0] == 403
    client.command("INFO MANAGER")

    token = client.token
    site.manager.stop()
    assert start_manager(site).token == token


def test_a_page_of_another_origin_gets_nothing(make_site):
    site = make_site("site")
    client = start_manager(site, "GRANT * TO ANYONE")
    own = f"127.0.0.1:{site.port}"
    reads = [*READS, "/health", "/api/v1/status"]
    for origin in "http://other.test", "null", "http://127.0.0.1:1", f"http://{own}.other.test":
        assert statuses(client, "GET", reads, Origin=origin) == {403}
        assert statuses(client, "POST", ACTS, client.token, Origin=origin) == {403}
    assert statuses(client, "GET", reads, Sec_Fetch_Site="same-site") == {403}
    assert statuses(client, "OPTIONS", ACTS, Origin="http://other.test") == {405}
    assert statuses(client, "GET", READS, Origin=f"http://{own}") == {200}

    for host in REBOUND, f"localhost.{REBOUND}", f"127.0.0.1.{REBOUND}:{site.port}":
        assert statuses(client, "GET", reads, Host=host, Origin=f"http://{host}") == {403}
    assert post(site, Host=REBOUND, Origin=f"http://{REBOUND}")[0] == 401
    for host in "localhost", f"[::1]:{site.port}":
        assert statuses(client, "GET", READS, Host=host) == {200}
    assert statuses(client, "GET", READS, client.token, Host="proxy.test") == {200}

    for path in "/", "/console/console.js", "/api/v1/pipeline":
        headers = client.call("GET", path).headers
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert "Access-Control-Allow-Origin" not in headers


def test_allow_names_who_reads_and_who_controls(make_site):
    site = make_site("site")
    site.add_token("reader", READER)
    site.add_token("dba", DBA)
    client = start_manager(
        site, "ALLOW READ TO USERIDALIAS reader\nALLOW CONTROL TO USERIDALIAS dba"
    )
    assert not (site.directory / "dircrd" / "console.token").exists()
    assert statuses(client, "GET", READS) == {401}
    assert statuses(client, "GET", READS, READER) == statuses(client, "GET", READS, DBA) == {200}
    assert statuses(client, "POST", ACTS, READER) == {403}
    assert client.call("POST", ACTS[0], DBA, INFO).status == 200
    assert client.call("GET", "/health?group=g").json == {"healthy": False}
    assert client.call("GET", "/health", READER).json["problems"]


def test_beyond_loopback_there_is_tls_and_no_reading_without_a_token(pg, tmp_path):
    assert "needs TLS" in pg.start_sync("--listen", "0.0.0.0:7809").finish(2)
    assert not pg.directory.exists()

    certificates = Certificates(tmp_path / "tls")
    files = certificates.issue("server", "127.0.0.1")
    certificates.issue("dba")
    write_settings(
        pg, f"TLS {files} CAFILE '{certificates.authority}'\nALLOW READ TO CERTIFICATE 'dba'"
    )
    tls = ssl.create_default_context(cafile=certificates.authority)
    client = start_sync(pg, address="0.0.0.0", tls=tls)
    client.until_healthy()
    assert client.call("GET", "/health").json == {"healthy": True}
    assert statuses(client, "GET", READS) == {401}
    assert statuses(client, "GET", READS, client.token) == {200}
    assert client.call("POST", "/services/v2/targets?trail=bb", client.token).status == 404

    tls.load_cert_chain(certificates.folder / "dba.pem", certificates.folder / "dba.key")
    assert statuses(client, "GET", READS) == {200}
    assert statuses(client, "GET", READS, Origin="https://other.test") == {403}
    assert statuses(client, "POST", ACTS) == {403}
    client.process.stop()


def test_an_address_that_will_not_do_stops_a_sync_before_it_makes_anything(pg):
    for address in "db.test:7809", "127.0.0.1:0", "70000", "[::1", "":
        assert "--listen takes" in pg.start_sync("--listen", address).finish(2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in pg.start_sync("--listen", taken.getsockname()[1]).finish(1)
    assert not pg.directory.exists()
    assert pg.source.value("SELECT count(*) FROM pg_publication") == 0


@pytest.mark.parametrize(
    ("settings", "token", "complaint"),
    [
        ("ALLOW CONTROL TO ANYONE", None, "expected USERIDALIAS or CERTIFICATE"),
        ("ALLOW READ TO CERTIFICATE 'x'", None, "without an authority"),
        ("", "short\n", "holds no token"),
        ("", "", "holds no token"),
    ],
)
def test_a_manager_with_weak_access_does_not_start(make_site, settings, token, complaint):
    site = make_site("site")
    site.params("mgr", f"PORT {site.port}\n{settings}\n")
    if token is not None:
        (site.directory / "dircrd").mkdir()
        (site.directory / "dircrd" / "console.token").write_text(token)
    assert complaint in site.deployment.run("manager", expect=2)
