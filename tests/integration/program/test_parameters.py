"""`tailrace check`, and the parts of the parameter language that need files or a process."""

import csv
import os
import re
from pathlib import Path

import pytest

from flow import MAP_ALL, Flow
from harness.tailrace import ROOT, Deployment

REPLICAT = "REPLICAT r\nUSERIDALIAS a\n"
REFUSED = "TR-00118"
T = "CREATE TABLE t (id int PRIMARY KEY, v text)"


@pytest.fixture
def check(tmp_path):
    offline = Deployment(tmp_path)

    def run(text, expect=0, name="r.prm", **environment):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return offline.run("check", name, expect=expect, **environment)

    return run


def test_the_three_kinds_and_every_fault_at_once(check):
    assert "r.prm is valid" in check(f"{REPLICAT}HANDLECOLLISIONS\n{MAP_ALL}")
    output = check(f"{REPLICAT}ASSUMETARGETDEFS\n{MAP_ALL}")
    assert "line 3, column 1: ASSUMETARGETDEFS has no effect" in output

    output = check(
        f"{REPLICAT}OVERRIDEDUPS\n  HANDLECOLISIONS\nMAP a.b, TARGET c.d,\n"
        " SQLEXEC (ID x, QUERY 'y'), KEYCOL (e);",
        expect=2,
    )
    assert "line 3, column 1: OVERRIDEDUPS is refused. Use HANDLECOLLISIONS." in output
    assert re.search("line 4, column 3: HANDLECOLISIONS .* valid word is HANDLECOLLISIONS", output)
    assert "line 6, column 2: MAP SQLEXEC is refused" in output
    assert re.search(
        "line 6, column 29: .* found KEYCOL; the nearest valid word is KEYCOLS", output
    )


def test_autoschema_belongs_to_a_replicats_ddl(check):
    output = check(f"{REPLICAT}AUTOSCHEMA\n{MAP_ALL}", expect=2)
    assert "TR-10141 r.prm, line 3, column 1: AUTOSCHEMA" in output and "option of DDL" in output
    output = check("EXTRACT r\nUSERIDALIAS a\nDDL AUTOSCHEMA INCLUDE ALL", expect=2)
    assert "TR-10151 r.prm, line 3, column 5" in output
    assert "TR-30689" in check(f"{REPLICAT}DDL AUTOSCHEMA INCLUDE ALL INCLUDE UNMAPPED", expect=2)
    check(
        f"{REPLICAT}DDLOPTIONS REPORT\nDDL AUTOSCHEMA INCLUDE ALL OPTYPE RECREATE\n"
        "AUTOSCHEMAOPTIONS TYPEMAP 'smallint' = 'int'\n"
        "MAP a.*, TARGET b.*, AUTOSCHEMAOPTIONS TYPEMAP id = 'int' IGNORE_DATA_TRUNCATION;"
    )


@pytest.mark.parametrize(
    "line",
    [
        "USERID u, PASSWORD hunter,2 hunter",
        "USERID u PASSWORD hunter(hunter",
        "USERID u PASSWORD hunter'hunter",
        "USERID u PASSWORD ?hunter",
        "USERID u, PASWORD hunter",
        "USERID u hunter",
        "USERIDD u/hunter@db",
        "TARGETDB postgresql://u:hunter;hunter@h/d",
        "postgresql://u:hunter@h/d",
        "SETENV (PGPASSWORD = a hunter)",
        "TRANLOGOPTIONS ASMUSER u ASMPASSWORD a, hunter",
    ],
)
def test_an_error_does_not_repeat_a_password(check, line):
    output = check(f"EXTRACT r\n{line.replace('TARGETDB', 'SOURCEDB')}\n", expect=2)
    assert "line 2" in output and "hunter" not in output.lower()


def test_included_files_and_their_errors(check, tmp_path):
    (tmp_path / "dirprm").mkdir()
    (tmp_path / "dirprm" / "lib.mac").write_text(
        "MACRO #m PARAMS (#t)\nBEGIN\nMAP a.#t, TARGET b.#t;\nEND;"
    )
    (tmp_path / "dirprm" / "login.oby").write_text("USERIDALIAS a")
    text = "NOLIST\nINCLUDE ./dirprm/lib.mac\nLIST\nREPLICAT r\nOBEY login.oby\n#m (x)"
    check(text, name="dirprm/r.prm")
    (tmp_path / "dirprm" / "login.oby").write_text("\n USERIDALAIS a")
    assert "login.oby, line 2, column 2" in check(text, expect=2, name="dirprm/r.prm")
    assert "r.prm, line 1, column 1: could not open" in check("INCLUDE none", expect=2)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("INCLUDE r.prm", "nest deeper than the limit of 16"),
        ("MACRO #a BEGIN #a() END;\n#a()", "nest deeper than the limit of 16"),
        (
            "MACRO #m0 BEGIN\nLIST\nEND;\n"
            + "".join(f"MACRO #m{n + 1} BEGIN\n" + f"#m{n}()\n" * 9 + "END;\n" for n in range(12))
            + "#m12()",
            "passes the limit of 1000000",
        ),
        (REPLICAT + "MAP a.b, TARGET a.b, FILTER " + "(" * 100000, "line 3"),
        ("-- " + "x" * 2**22, "larger than the limit of 4194304 bytes"),
        ("REPLICAT r".encode("utf-16"), "Save it as UTF-8"),
    ],
    ids=["include", "macro", "expansion", "brackets", "size", "utf-16"],
)
def test_limits(check, text, said):
    assert said in check(text, expect=2)


def test_a_whole_replicat_from_macros_variables_and_globals(lite):
    flow = Flow(
        lite,
        T + "; CREATE TABLE skipped (id int PRIMARY KEY)",
        "CREATE TABLE t (id int, v text, site text)",
    )
    (lite.directory / "GLOBALS").write_text("EXCLUDEWILDCARDOBJECTSONLY\nCHECKPOINTTABLE s.Marks\n")
    (lite.directory / "dirprm" / "r.prm").unlink()
    text = """\ufeffMACROCHAR $
        MACRO $stamp PARAMS ($t, $columns) BEGIN
        map PUBLIC.$t, target public.$t, colmap (usedefaults, $columns);
        END;
        Replicat R COMMENT the one
        targetdb ?TARGET_URL
        exttrail ?TRAIL
        mapexclude public.*
        $STAMP (t, {site = @strcat('a', ',b'), v = v})"""
    flow.write("R", text.replace("\n", "\r\n\t"))
    assert "TARGET_URL is not set" in flow.apply("INSERT INTO t VALUES (1, 'x')", expect=2)
    flow.run("R", TARGET_URL=f"sqlite:../{lite.target.path.name}", TRAIL="./dirdat/aa")
    assert flow.rows("t") == ["1 x a,b"] and flow.rows("SELECT name FROM marks") == ["r"]


@pytest.mark.parametrize(
    "login",
    [
        "USERID postgres@127.0.0.1:{port}/{name}, PASSWORD 'p@ss/w:rd'",
        "TARGETDB {name}@127.0.0.1:{port} USERID postgres",
        "TARGETDB 127.0.0.1:{port}/{name} USERID postgres",
        "TARGETDB {name} USERID postgres@127.0.0.1:{port}",
        "TARGETDB postgresql://nobody@127.0.0.1:{port}/{name}, USERID postgres PASSWORD x",
        "SETENV (PGPORT = {port})\nUSERID postgresql://postgres@127.0.0.1/{name}",
    ],
)
def test_ways_to_log_in(pg, login):
    flow = Flow(pg, T, T)
    login = login.format(port=pg.target.database.server.port, name=pg.target.database.name)
    flow.write("r", f"REPLICAT r\n{login}\nEXTTRAIL aa\n{MAP_ALL}")
    flow.apply("INSERT INTO t VALUES (1, 'a')")
    pg.assert_equal()


def test_a_login_without_a_server_connects_nowhere(tmp_path):
    offline = Deployment(tmp_path)
    (offline.directory / "dirprm").mkdir(parents=True)
    (offline.directory / "dirprm" / "r.prm").write_text(
        f"REPLICAT r\nUSERID u@dev01, PASSWORD hunter\nEXTTRAIL aa\n{MAP_ALL}"
    )
    assert "the login names no server" in offline.run("run", "r", expect=2)


def test_the_examples_of_the_manual_are_valid(check):
    pages = "".join(page.read_text() for page in sorted((ROOT / "docs").glob("*.md")))
    examples = re.findall(r"```\n-- dirprm/(\w+\.prm)\n(.*?)```", pages, re.DOTALL)
    assert len(examples) >= 5
    for name, text in examples:
        assert "no effect" not in check(text, name=name)


@pytest.mark.slow
def test_real_files_get_no_error_but_refusals(tmp_path):
    """The folder has a SOURCES.tsv, whose notes say `suspect` of the files that are not valid."""
    folder = Path(
        os.environ.get("TAILRACE_GOLDENGATE_FILES", ROOT.parent / "shared/data/goldengate")
    )
    if not folder.is_dir():
        pytest.skip("set TAILRACE_GOLDENGATE_FILES to a collection of other people's files")
    offline = Deployment(tmp_path)
    with (folder / "SOURCES.tsv").open() as index:
        files = list(csv.DictReader(index, delimiter="\t"))
    assert files
    for file in files:
        process = offline.start("check", folder / file["local_path"])
        status = process.wait()
        errors = set(re.findall(r"ERROR +(TR-\d+)", process.output)) - {"TR-10184"}
        assert status == (2 if errors else 0), process.output
        if "suspect" in file["note"]:
            assert errors - {REFUSED} and re.search(r"line \d+, column \d+", process.output)
        else:
            assert errors <= {REFUSED}, process.output
