"""TLS, SASL and ACLs, against a broker that demands them."""

import json
import re
import socket
import subprocess
import uuid
from contextlib import suppress
from urllib.parse import quote, unquote, urlencode

import pytest

from harness.cache import cache_directory
from harness.kafka import is_installed, running_broker
from support import unavailable

PASSWORD = "pass-7f3a@/&word"
SCRAM_PASSWORD = "scram-7f3a"
KEY_PASSWORD = "key-7f3a"
SECRET = "7f3a"  # they all have this in them
MAP = "MAP *.*, TARGET *.*;"
SETUP = "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)"


def make_certificates(folder):
    """Two authorities, the broker's certificate, and a client's from each."""

    def openssl(*arguments):
        subprocess.run(["openssl", *arguments], cwd=folder, check=True, capture_output=True)

    def issue(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", f"{name}.key"]
        openssl("req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.crt", *options)

    def signed_by(authority):
        leaf = ["-addext", "basicConstraints=CA:FALSE"]
        return ["-CA", f"{authority}.crt", "-CAkey", f"{authority}.key", *leaf]

    issue("ours", "-nodes")
    issue("theirs", "-nodes")
    issue("broker", "-nodes", *signed_by("ours"), "-addext", "subjectAltName=IP:127.0.0.1")
    issue("client", "-passout", f"pass:{KEY_PASSWORD}", *signed_by("ours"))
    issue("stranger", "-nodes", *signed_by("theirs"))
    parts = ((folder / f"broker.{kind}").read_text() for kind in ("key", "crt"))
    (folder / "broker.pem").write_text("".join(parts))


class Guarded:
    """The listener TLS wants a client's certificate, LOGIN a password over TLS, and BARE one
    without. The user `ann` and the client may do all, and `bob` what ACLs allow him."""

    def __init__(self, broker, folder):
        self.broker, self.folder = broker, folder
        self.trust = {"ssl.ca.location": folder / "ours.crt"}
        self.identity = {
            "security.protocol": "ssl",
            "ssl.certificate.location": folder / "client.crt",
            "ssl.key.location": folder / "client.key",
            "ssl.key.password": KEY_PASSWORD,
        }

    def url(self, listener, options, user="", password=PASSWORD, host="127.0.0.1", topic=""):
        login = user and f"{user}:{quote(password, safe='')}@"
        query = urlencode(options, quote_via=quote, safe="/")
        return f"kafka://{login}{host}:{self.broker.ports[listener]}{topic and '/' + topic}?{query}"

    def ids(self, prefix):
        self.broker.settle(f"{prefix}.public.t")
        messages = self.broker.messages(f"{prefix}.public.t")
        return [json.loads(each.key)["payload"]["id"] for each in messages]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    if not is_installed():
        unavailable("Kafka is not installed: run scripts/test")
    folder = tmp_path_factory.mktemp("certificates")
    make_certificates(folder)
    modules = "org.apache.kafka.common.security"
    users = " ".join(f'user_{name}="{PASSWORD}"' for name in ("ann", "bob"))
    plain = f"{modules}.plain.PlainLoginModule required {users};"
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ours.crt",
        "listener.name.tls.ssl.client.auth": "required",
        "listener.name.login.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.login.plain.sasl.jaas.config": plain,
        "listener.name.login.scram-sha-512.sasl.jaas.config": (
            f"{modules}.scram.ScramLoginModule required;"
        ),
        "listener.name.bare.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.bare.plain.sasl.jaas.config": plain,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:ann;User:CN=client",
    }
    with running_broker(
        settings,
        listeners={"TLS": "SSL", "LOGIN": "SASL_SSL", "BARE": "SASL_PLAINTEXT"},
        format_options=["--add-scram", f"SCRAM-SHA-512=[name=ann,password={SCRAM_PASSWORD}]"],
    ) as broker:
        yield Guarded(broker, folder)


@pytest.fixture
def prefix():
    return f"p{uuid.uuid4().int}"[:12]


@pytest.fixture
def site(pg):
    """Afterwards, no output and no file has a secret in it, but those that the test wrote."""
    pg.source.run(SETUP)
    pg.own_files = set()
    yield pg
    for path in pg.work.rglob("*"):
        if path.is_file() and path not in pg.own_files:
            text = unquote(path.read_text(errors="replace"))
            found = [
                line for line in text.splitlines() if f"-{SECRET}" in line or "PRIVATE" in line
            ]
            assert not found, path


def write(site, name, text):
    path = site.directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    site.own_files.add(path)
    return path


@pytest.mark.slow
def test_each_way_of_logging_in_works(guarded, site, prefix, tmp_path):
    config = tmp_path / "client.properties"
    lines = {**guarded.trust, "sasl.username": "ann", "sasl.password": PASSWORD, "client.id": "x"}
    config.write_text("# ours\n" + "".join(f"{name} = {value}\n" for name, value in lines.items()))
    in_line = {**guarded.identity, "ssl.key.pem": (guarded.folder / "client.key").read_text()}
    del in_line["ssl.key.location"]
    bare = {"security.protocol": "sasl_plaintext", "sasl.username": "ann"}
    ways = [
        ("TLS", {**guarded.trust, **guarded.identity}, ""),
        ("TLS", {**guarded.trust, **in_line}, ""),
        ("LOGIN", {**guarded.trust, "debug": "all"}, "ann"),
        ("LOGIN", {"config": config, "client.id": "named", "debug": "security"}, ""),
        ("BARE", {**bare, "sasl.password": PASSWORD}, ""),
    ]
    for number, (listener, options, user) in enumerate(ways):
        site.target_url = guarded.url(listener, {"prefix": f"{prefix}{number}", **options}, user)
        place = ["--dir", f"way{number}"]
        site.plan()
        output = site.sync_once(*place)
        assert guarded.ids(f"{prefix}{number}") == [1]
        assert ("named#producer" in output) == (options.get("client.id") == "named")
        site.run("status", *place)
        site.run("status", "--json", *place)
        site.run("admin", *place, "-c", "INFO ALL", "-c", "INFO REPLICAT *, DETAIL")


def test_what_cannot_get_better_is_a_stop_that_says_why(guarded, site, prefix):
    theirs = {"ssl.ca.location": guarded.folder / "theirs.crt"}
    stranger = {
        "security.protocol": "ssl",
        "ssl.certificate.location": guarded.folder / "stranger.crt",
        "ssl.key.location": guarded.folder / "stranger.key",
    }
    trust = {"prefix": prefix, "broker.address.family": "v4", **guarded.trust}
    url = guarded.url
    cases = [
        (url("LOGIN", trust, "ann", f"wrong-{SECRET}"), 1, "Invalid username or password"),
        (url("LOGIN", {**trust, **theirs}, "ann"), 1, "certificate verify failed"),
        (url("LOGIN", trust, "ann", host="localhost"), 1, "certificate verify failed"),
        (url("LOGIN", {**trust, "sasl.mechanism": "SCRAM-SHA-256"}, "ann"), 1, "Unsupported SASL"),
        (url("TLS", {**trust, "security.protocol": "ssl"}), 1, "certificate"),
        (url("TLS", {**trust, **stranger}), 1, "certificate"),
        (
            url("TLS", {**trust, **guarded.identity, "ssl.key.password": f"no-{SECRET}"}),
            2,
            "ssl.key",
        ),
        (url("TLS", {**trust, "sasl.jaas.config": f"pw-{SECRET}"}), 2, "sasl.jaas.config"),
        (url("TLS", {**trust, "acks": "1"}), 2, "its promises rest on that"),
        (url("TLS", {**trust, "max.in.flight": "5"}), 2, "its promises rest on that"),
    ]
    site.write_groups()
    site.run("run", "extract", "--once")
    for target, status, reason in cases:
        write(site, "dirprm/r.prm", f"REPLICAT r\nTARGETDB '{target}'\nEXTTRAIL aa\n{MAP}")
        output = site.run("run", "r", expect=status)
        assert reason in output
        assert "trying again" not in output
    site.target_url = cases[0][0]
    assert cases[0][2] in site.sync_once("--dir", "other", expect=1)
    assert cases[0][2] in site.plan("--dir", "other", expect=1)


def test_scram_needs_a_later_librdkafka_and_the_error_says_so(guarded, site, prefix):
    options = {"prefix": prefix, "sasl.mechanism": "SCRAM-SHA-512", **guarded.trust}
    site.target_url = guarded.url("LOGIN", options, "ann", SCRAM_PASSWORD)
    assert "before 2.6.1 its SCRAM fails against Kafka 4" in site.sync_once(expect=1)

    later = cache_directory() / "librdkafka/lib"
    if not later.exists():
        unavailable("a later librdkafka comes from conda-forge, and is not installed")
    site.sync_once(LD_LIBRARY_PATH=str(later))
    assert guarded.ids(prefix) == [1]
    site.target_url = guarded.url("LOGIN", options, "ann", f"wrong-{SECRET}")
    output = site.sync_once(expect=1, LD_LIBRARY_PATH=str(later))
    assert "invalid credentials" in output
    assert "2.6.1" not in output


def test_a_connection_that_breaks_in_the_handshake_is_tried_again(site, prefix):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(0.1)
        port = listener.getsockname()[1]
        target = f"kafka://127.0.0.1:{port}?prefix={prefix}&security.protocol=ssl"
        write(site, "dirprm/r.prm", f"REPLICAT r\nTARGETDB '{target}'\nEXTTRAIL aa\n{MAP}")
        replicat = site.start("run", "r")

        def break_off():
            with suppress(TimeoutError), listener.accept()[0] as connection:
                connection.recv(1)  # closing with the rest unread resets it
            return replicat.output.count("trying again") >= 3

        replicat.until(break_off, "it has tried three times")
        replicat.stop()


def grant_as_refused(guarded, grants, start):
    """Each lack is a stop that says what was refused, and no grant is needless."""
    for _ in range(2):  # what exists already is checked
        while (attempt := start()).wait() != 0:
            refusal = attempt.finish(expect=1).partition("does not allow us to ")[2]
            found = [words for words in grants if re.match(words, refusal)]
            assert found, attempt.output
            guarded.broker.allow("bob", *grants.pop(found[0]))
    assert grants == {}


@pytest.mark.slow
def test_the_acls_that_the_manual_lists_for_a_target(guarded, site, prefix):
    site.target_url = guarded.url("LOGIN", {"prefix": prefix, **guarded.trust}, "bob")
    state = f"tailrace-state.{prefix}."
    topics = ["Topic", prefix, state, f"tailrace-history.{prefix}"]
    grants = {
        "describe the topic": ("Describe", *topics),
        "create the topic": ("Create", *topics),
        "read the settings of the topic": ("DescribeConfigs", *topics),
        "commit|write to the topic": ("Write", *topics),
        f"read the topic {state}": ("Read", "Topic", state),
        "take over the transactional id": ("Write", "TransactionalId", state),
    }
    grant_as_refused(guarded, grants, lambda: site.start_sync("--once"))
    assert guarded.ids(prefix) == [1]


@pytest.mark.slow
def test_the_acls_that_the_manual_lists_for_a_trail(guarded, site, prefix):
    config = write(site, "login", f"sasl.username=bob\nsasl.password={PASSWORD}\n")
    trail = guarded.url("LOGIN", {"config": config, **guarded.trust}, topic=prefix)
    login = f"SOURCEDB '{site.source_url}'\nREPLICATION {prefix}"
    write(site, "dirprm/e.prm", f"EXTRACT e\n{login}\nEXTTRAIL '{trail}'\nAUTOLOAD ALL\nTABLE *.*;")
    login = f"TARGETDB '{site.target_url}'\nDDL AUTOSCHEMA INCLUDE ALL"
    write(site, "dirprm/r.prm", f"REPLICAT r\n{login}\nEXTTRAIL '{trail}'\n{MAP}")
    own = f"tailrace.{prefix}."
    topics = ["Topic", prefix, own]
    grants = {
        "describe the topic": ("Describe", *topics),
        "create the topic": ("Create", *topics),
        "read the settings of the topic": ("DescribeConfigs", *topics),
        "commit|write to the topic": ("Write", *topics),
        "read the topic": ("Read", *topics),
        "delete messages of the topic": ("Delete", *topics),
        "take over the transactional id": ("Write", "TransactionalId", own),
    }
    grant_as_refused(guarded, grants, lambda: site.start("run", "e", "--once"))
    site.run("run", "r", "--once")
    site.assert_equal()
    site.run("status", "--json")
    site.run(
        "admin", "-c", "INFO ALL", "-c", "INFO EXTRACT e, DETAIL", "-c", "INFO REPLICAT r, SHOWCH"
    )
    site.run("check", site.directory / "dirprm/r.prm")


def test_a_login_can_come_from_the_credential_store(guarded, site, prefix):
    target = guarded.url("LOGIN", {"prefix": prefix, **guarded.trust}, "ann")
    site.run(
        "admin",
        "-c",
        "ADD CREDENTIALSTORE",
        "-c",
        f"ALTER CREDENTIALSTORE ADD USER '{target}' ALIAS k",
    )
    assert "127.0.0.1" in site.run("admin", "-c", "INFO CREDENTIALSTORE")
    site.write_groups()
    (site.directory / "dirprm/replicat.prm").write_text(
        "REPLICAT replicat\nUSERIDALIAS k\nEXTTRAIL aa\nMAP *.*, TARGET *.*;"
    )
    site.run_groups_once()
    assert guarded.ids(prefix) == [1]
