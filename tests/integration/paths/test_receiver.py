"""What a receiver lets in."""

import http.client
import json
import socket
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from admin.shell import files_holding
from paths.sites import TOKEN, Certificates

ROUTE = "/services/v2/targets?trail="
ZSTD_START = bytes.fromhex("28b52ffd0058")


def stored(data):
    """A zstd frame of one block that is not compressed."""
    return ZSTD_START + (len(data) << 3 | 1).to_bytes(3, "little") + data


def post(site, trail="bb", body=b"", start=None, token=TOKEN, follows=None, **headers):
    offer = {"format": 1, "path": "dp", "instance": 1, "start": start or {}, "follows": follows}
    headers = {"Tailrace-Request": json.dumps(offer), "Authorization": f"Bearer {token}", **headers}
    with closing(http.client.HTTPConnection("127.0.0.1", site.port, timeout=60)) as connection:
        connection.request("POST", ROUTE + trail, body, headers)
        reply = connection.getresponse()
        text = reply.read()
    return reply.status, json.loads(text) if text.startswith(b"{") else {}


@pytest.fixture
def guarded(far):
    far.add_token("east")
    far.add_token("west", TOKEN[::-1])
    far.start_manager("GRANT b* TO USERIDALIAS east\nGRANT * TO USERIDALIAS west\nREQUESTSECONDS 2")
    return far


def test_a_sender_writes_only_what_is_granted_to_it(guarded, near):
    assert post(guarded, token="wrong")[0] == 401
    assert post(guarded, "cc")[0] == 403
    for name in "../x", "%2e%2e%2fx", "/tmp/x", "bb%00", "bb.mark", "", "b" * 41:
        assert post(guarded, name, token=TOKEN[::-1])[0] == 400
    assert list((guarded.directory / "dirdat").iterdir()) == []

    near.add_token("far")
    near.add_path("anonymous", guarded.port)
    assert "no token or certificate that is known" in near.once("anonymous", expect=1)
    near.add_path("other", guarded.port, target="cc", more="AUTHENTICATION USERIDALIAS far")
    assert "cc is not granted to the alias east" in near.once("other", expect=1)
    near.add_path("dp", guarded.port, more="AUTHENTICATION USERIDALIAS far")
    near.once("dp")
    assert guarded.contents("bb") == near.contents("aa")
    assert post(guarded, token=TOKEN[::-1])[0] == 409
    assert files_holding(near.work, TOKEN) == files_holding(guarded.work, TOKEN) == []


@pytest.mark.slow
def test_each_frame_is_checked_wherever_the_pieces_are_cut(guarded, near):
    data = near.files("aa")[0].read_bytes()
    incarnation = near.deployment.status("ext")["trail"]["incarnation"]

    def send(offset, piece):
        start = {"incarnation": incarnation, "sequence": 0, "offset": offset}
        status, reply = post(guarded, body=stored(piece), start=start)
        return status, reply["received"]["offset"] if status == 200 else reply["error"]["message"]

    assert send(0, b"no trail at all" * 30)[0] == 400
    assert guarded.files("bb") == []
    assert send(0, data[:2000]) == (200, 2000)
    for offset in range(2000, 2100):
        assert send(offset, data[offset : offset + 1]) == (200, offset + 1)
    assert send(2000, data[2000:3000]) == (200, 2100)
    assert send(2200, data[2200:3000]) == (200, 2100)

    spoilt = data[2100:2900] + bytes([data[2900] ^ 0x40]) + data[2901:20000]
    status, why = send(2100, spoilt)
    assert status == 400 and "is damaged at seqno 0" in why
    offset = post(guarded)[1]["received"]["offset"]
    assert offset <= 2100 and guarded.files("bb")[0].read_bytes() == data[:offset]
    assert send(offset, data[offset:] + b"after the end")[0] == 400
    assert send(offset, data[offset:]) == (200, 0)
    assert guarded.files("bb")[0].read_bytes() == data


def test_a_rebuilt_trail_replaces_only_what_it_brings_again(guarded, near, lite):
    old = {"incarnation": near.deployment.status("ext")["trail"]["incarnation"]}
    for sequence, file in enumerate(near.files("aa")):
        start = {**old, "sequence": sequence}
        assert post(guarded, body=stored(file.read_bytes()), start=start)[0] == 200
    guarded.write_replicat(lite.target_url)

    def waits(follows):
        return "waits" in post(guarded, start={"incarnation": 5}, follows=json.dumps(follows))[1]

    assert waits({})
    assert waits({"trails": [{"from": {**old, "sequence": 1}}]})
    assert not waits({"trails": [{"from": old}]})
    assert not waits({"reloads": True})
    guarded.once("rep")
    assert not waits({})


def test_bad_requests_are_refused_and_harm_no_other_sender(guarded, near):
    start = {"incarnation": 5}
    gigabytes = ZSTD_START + ((128 << 10 << 3 | 2).to_bytes(3, "little") + b"x") * 30000
    assert post(guarded, body=gigabytes + bytes([1, 0, 0]), start=start)[0] == 400
    assert post(guarded, body=b"no zstd", start=start)[0] == 400
    assert post(guarded, **{"Tailrace-Request": "{"})[0] == 400
    assert post(guarded, **{"Content-Length": str(1 << 40)})[0] == 413
    assert post(guarded, **{"Transfer-Encoding": "chunked"})[0] == 411

    near.add_token("far")
    near.add_path("dp", guarded.port, more="USERIDALIAS far")
    offer = json.dumps({"format": 1, "path": "dp"})
    head = f"POST {ROUTE}bb HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\nTailrace-Request: {offer}"
    with ExitStack() as stack:

        def connect(text):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", guarded.port)))
            connection.sendall(text.encode())
            return connection

        assert b" 404 " in connect("GET /no HTTP/1.1\r\nHost: x\r\n\r\n").recv(100)
        connect("\0\1\2 garbage\r\n\r\n")
        for _ in range(600):
            connect("")
        slow = [connect(head + "\r\nContent-Length: 100000\r\n\r\n"), connect(head + "\r\nX: ")]
        assert "trying again" not in near.once("dp")
        assert guarded.contents("bb") == near.contents("aa")

        def trickle():
            for connection in list(slow):
                with suppress(OSError):
                    connection.send(b"x")
                    continue
                slow.remove(connection)
            return not slow

        guarded.manager.until(trickle, "both are cut")
    guarded.manager.stop()


def test_both_ends_verify_certificates(near, far, tmp_path):
    ours, theirs = Certificates(tmp_path / "ours"), Certificates(tmp_path / "theirs")
    trust = f"CAFILE '{ours.authority}'"
    far.start_manager(
        f"TLS {ours.issue('far', '127.0.0.1')} {trust}\nGRANT bb TO CERTIFICATE 'near'"
    )

    def send(options, host="127.0.0.1", expect=1):
        near.add_path("dp", far.port, host=f"wss://{host}", more=options)
        output = near.once("dp", expect)
        near("DELETE DISTPATH dp")
        return output

    own = ours.issue("near")
    assert "TLS with the receiver" in send(own)
    assert "TLS with the receiver" in send(f"{own} CAFILE '{theirs.authority}'")
    assert "TLS with the receiver" in send(f"{own} {trust}", host="localhost")
    for stranger in "", theirs.issue("near"), ours.issue("other"):
        assert "no token or certificate that is known" in send(f"{stranger} {trust}")
    assert far.files("bb") == []
    send(f"{own} {trust}", expect=0)
    assert far.contents("bb") == near.contents("aa")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("LISTEN 0.0.0.0", "LISTEN beyond loopback without TLS"),
        ("LISTEN ::\nTLS CERTFILE c KEYFILE k\nGRANT bb TO ANYONE", "ANYONE beyond loopback"),
        ("GRANT bb TO CERTIFICATE 'near'", "without an authority"),
        ("GRANT ../bb TO ANYONE", "without its folder"),
    ],
)
def test_an_open_listener_is_refused(far, text, said):
    assert said in far.deployment.run("check", far.params("mgr", text), expect=2)


def test_the_listener_is_on_loopback_and_its_faults_fail_the_start(far, make_site):
    far.start_manager("")

    assert f" 0100007F:{far.port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()
    assert post(far)[0] == 401
    assert "already running" in far.deployment.run("manager", expect=1)

    other = make_site("other")
    other.params("mgr", f"PORT {far.port}")
    assert "already in use" in other("START MANAGER", expect=1)
    other.add_token("short", "abc")
    other.params("mgr", f"PORT {other.port}\nGRANT bb TO USERIDALIAS short")
    assert "is no token" in other("START MANAGER", expect=2)
    other.params("mgr", f"PORT {other.port}\nTLS CERTFILE dirprm/mgr.prm KEYFILE dirprm/mgr.prm")
    assert "no PEM" in other("START MANAGER", expect=1)
    target = "ws://far.example:7809/services/v2/targets?trail=bb"
    assert "without TLS" in other(f"ADD DISTPATH dp SOURCE aa TARGET {target}", expect=2)
