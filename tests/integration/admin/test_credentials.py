"""The credential store, DBLOGIN, and where a password may not go."""

import stat
from pathlib import Path

import pytest

from admin.shell import files_holding

PASSWORD = "hunter2 @/:%é"
ADD_ANN = "ALTER CREDENTIALSTORE ADD USER ann@127.0.0.1:1/d, PASSWORD hunter2 ALIAS src"


def listed(shell, options="", **environment):
    return [
        line.split()
        for line in shell(f"INFO CREDENTIALSTORE {options}", **environment).splitlines()[1:]
    ]


def demand_password(*databases):
    for database in databases:
        database.run(f"CREATE ROLE ann LOGIN SUPERUSER PASSWORD '{PASSWORD}'")
        rules = "host all ann 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
        (database.server.data / "pg_hba.conf").write_text(rules)
        database.server.restart()


def ann_at(database):
    return f"ann@127.0.0.1:{database.server.port}/{database.name}"


def test_aliases_and_domains(offline):
    assert "no credential store" in offline("INFO CREDENTIALSTORE", expect=1)
    offline(ADD_ANN, "alter credentialstore add user bob alias SRC domain Other;")
    assert "exists already" in offline("ADD CREDENTIALSTORE")
    assert "exists already" in offline(ADD_ANN.replace("src", "SRC"), expect=1)
    offline("ALTER CREDENTIALSTORE REPLACE USER 'postgresql://cy:hunter2@h/d' ALIAS src")
    assert listed(offline) == [
        ["OracleGoldenGate", "src", "postgresql://cy@h/d"],
        ["Other", "SRC", "bob"],
    ]
    assert listed(offline, "DOMAIN other") == [["Other", "SRC", "bob"]]
    assert "nearest is src" in offline("ALTER CREDENTIALSTORE REPLACE USER u ALIAS scr", expect=1)
    offline("ALTER CREDENTIALSTORE DELETE USER cy ALIAS src", "ALTER CREDENTIALSTORE ADD USER di")
    assert listed(offline) == [["Other", "SRC", "bob"], ["OracleGoldenGate", "di", "di"]]

    for name in "store", "key":
        assert stat.S_IMODE((offline.directory / "dircrd" / name).stat().st_mode) == 0o600
    offline("DELETE CREDENTIALSTORE", "ADD CREDENTIALSTORE")
    assert listed(offline) == []
    assert "hunter2" not in offline.said


def test_shells_that_add_at_once_lose_nothing(offline):
    commands = [f"ALTER CREDENTIALSTORE ADD USER u{number}" for number in range(8)]
    for process in [offline.deployment.start("admin", "-c", command) for command in commands]:
        process.finish()
    assert len(listed(offline)) == 8


@pytest.mark.parametrize(
    ("name", "damage", "said"),
    [
        ("store", lambda old: old[:-1] + bytes([old[-1] ^ 1]), "is not its key"),
        ("store", lambda old: old[:40], "is damaged"),
        ("store", lambda old: b"", "is no credential store"),
        ("store", lambda old: old[:11] + b"\x02" + old[12:], "is of format 2"),
        ("key", lambda old: bytes(32), "is not its key"),
        ("key", lambda old: old[:5], "fewer than 32 bytes"),
    ],
)
def test_a_damaged_store_is_neither_used_nor_overwritten(offline, name, damage, said):
    offline(ADD_ANN)
    path = offline.directory / "dircrd" / name
    path.write_bytes(damaged := damage(path.read_bytes()))
    for command in "DBLOGIN USERIDALIAS src", "ADD CREDENTIALSTORE", ADD_ANN + "2":
        assert said in offline(command, expect=1)
    assert path.read_bytes() == damaged
    offline("DELETE CREDENTIALSTORE", ADD_ANN)


def test_a_key_outside_the_deployment(offline):
    key = offline.work / "elsewhere.key"
    environment = {"TAILRACE_CREDENTIAL_KEY_FILE": str(key)}
    offline(ADD_ANN, **environment)
    assert len(listed(offline, **environment)) == 1
    assert "dircrd/key, does not exist" in offline("INFO CREDENTIALSTORE", expect=1)
    offline("DELETE CREDENTIALSTORE", **environment)
    assert stat.S_IMODE(key.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "command",
    [
        "DBLOGIN USERID u PASSWORD my hunter2",
        "DBLOGIN USERID u PASSWORD 'hunter2",
        "DBLOGIN USERID u:hunter2@127.0.0.1:1/d",
        "DBLOGIN USERID postgresql://u:x@hunter2@127.0.0.1:1/d",
        "DBLOGIN postgresql://u:hunter2@127.0.0.1:1/d",
        "ALTER CREDENTIALSTORE ADD USER u PASSWORD a(hunter2) ALIAS a",
        "ALTER CREDENTIALSTORE ADD USER u PASSWORD a${hunter2}",
        "ALTER CREDENTIALSTORE ADD USER u PASSWORD a--hunter2 ALIAS a",
    ],
)
def test_a_wrong_command_does_not_repeat_its_password(offline, command):
    assert "hunter2" not in offline(command, expect=2)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("USERID u, PASSWORD hunter2, X", "USERID u, PASSWORD ********, X"),
        ("userid u password 'a ''hunter2'", "userid u password ********"),
        ("USERID u, PASSWORD &\n  hunter2", "USERID u, PASSWORD &\n  ********"),
        ("-- ann's old PASSWORD hunter2", "-- ann's old PASSWORD ********"),
        ("USERID u/hunter2@h:1/d", "USERID u/********@h:1/d"),
        ("USERID 'u/a hunter2@h:1/d'", "USERID 'u/********@h:1/d'"),
        ("SOURCEDB 'postgresql://u:hunter2@h/d'", "SOURCEDB 'postgresql://u@h/d'"),
        ("SOURCEDB postgresql://h/d?password=hunter2", "SOURCEDB postgresql://h/d"),
        ("SOURCEDB 'postgresql://u:a/hunter2@h/d'", "SOURCEDB 'postgresql://********'"),
        ('SETENV (PGPASSWORD = "hunter2")', "SETENV (PGPASSWORD = ********)"),
        ('SETENV ("PGPASSWORD=a hunter2")', 'SETENV ("PGPASSWORD=********")'),
        ("SETENV ('MYSQL_PWD' = hunter2)", "SETENV ('MYSQL_PWD' = ********)"),
        ("MAP a.b, TARGET a.b, COLMAP (\npassword = password, c = d);", None),
        ("TRANLOGOPTIONS ASMPASSWORD hunter2", "TRANLOGOPTIONS ASMPASSWORD ********"),
        ("TABLE a.b\nUSERID u PASSWORD hunter2", "TABLE a.b\nUSERID u PASSWORD ********"),
    ],
)
def test_view_params_masks_passwords(offline, line, shown):
    offline.params("g", f"{line}\nREPORT\n")
    assert offline("VIEW PARAMS g") == f"{shown or line}\nREPORT\n"


@pytest.mark.slow
def test_a_password_reaches_no_file_output_or_process_listing(make_shell):
    admin = make_shell(own={})
    demand_password(admin.source, admin.target.database)
    for database in admin.source, admin.target:
        database.run("CREATE TABLE t (id int PRIMARY KEY)")
    admin.params("ext", "EXTRACT ext\nUSERIDALIAS src\nEXTTRAIL aa\nTABLE public.t;\n")
    login = f"USERID {ann_at(admin.target.database)}, PASSWORD '{PASSWORD}'"
    admin.params("rep", f"REPLICAT rep\n{login}\nMAP public.t, TARGET public.t;\n")

    store = f"USER {ann_at(admin.source)} PASSWORD '{PASSWORD}' ALIAS src"
    admin("ALTER CREDENTIALSTORE ADD " + store.replace("é", "e"))
    assert "refused the connection" in admin("DBLOGIN USERIDALIAS src", expect=1)
    admin("ADD EXTRACT ext, TRANLOG, BEGIN NOW", "ADD REPLICAT rep, EXTTRAIL aa")
    assert "refused the connection" in admin("START ext", expect=1)
    admin(f"ALTER CREDENTIALSTORE REPLACE {store}", "DBLOGIN USERIDALIAS SRC", "START ER *")
    admin.insert(1)
    admin.until_applied(1)

    pause = "touch editing; while [ -e editing ]; do sleep 0.05; done; true"
    shell = admin.deployment.start(
        "admin", "-c", f"DBLOGIN {login}", "-c", "EDIT PARAMS none", VISUAL=pause
    )
    shell.until((admin.work / "editing").exists, "the editor runs")
    pids = [shell.pid, *(admin.deployment.status(name)["pid"] for name in ("ext", "rep"))]
    listing = b"".join(Path(f"/proc/{pid}/cmdline").read_bytes() for pid in pids)
    (admin.work / "editing").unlink()
    shell.finish()
    assert listing.count(b"tailrace") >= 3 and b"hunter2" not in listing

    admin("INFO CREDENTIALSTORE", "INFO ER *, DETAIL", "VIEW PARAMS rep", "STOP ER *")
    admin("VIEW REPORT ext", "VIEW REPORT rep")
    assert files_holding(admin.work, "hunter2") == ["rep.prm"]


def test_the_end_of_a_password_is_not_taken_for_a_host(offline):
    said = offline("DBLOGIN SOURCEDB d@127.0.0.1:1 USERID u/p@hunter2", expect=1)
    assert "127.0.0.1" in said and "hunter2" not in said


def test_a_terminal_asks_for_a_missing_password_without_echo(make_shell):
    admin = make_shell("postgres15-sqlite", own={})
    demand_password(admin.source)
    terminal = admin.terminal()
    terminal.type(f"ALTER CREDENTIALSTORE ADD USER {ann_at(admin.source)} ALIAS src\n")
    terminal.expect("Password (empty for none): ")
    terminal.enter(PASSWORD)
    assert "logged in" in terminal.enter("DBLOGIN USERIDALIAS src")
    assert "hunter2" not in terminal.screen
    assert files_holding(admin.directory, "hunter2") == []

    terminal.enter("DBLOGIN USERIDALIAS none")
    assert "needs a database" in terminal.enter("ADD CHECKPOINTTABLE")
