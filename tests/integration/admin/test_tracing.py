"""SEND ... TRACE."""

import re

import pytest

from admin.shell import files_holding

SECRETS = ["s3cret", "778899", "tok3n", "d3fault", "424242"]


def start(shell):
    shell.source.run("CREATE TABLE t (id int PRIMARY KEY, v text)")
    shell.params(
        shell.extract,
        f"EXTRACT {shell.extract}\nSOURCEDB '{shell.source.url}?password=l0gin'\nEXTTRAIL aa\n"
        "AUTOLOAD ALL\nTABLE public.*, TOKENS (mark = 'tok3n');\n",
    )
    login = "?password=l0gin" if shell.target.url.startswith("postgres") else ""
    shell.params(
        "rep",
        f"REPLICAT rep\nTARGETDB '{shell.target.url}{login}'\nEXTTRAIL aa\n"
        "DDL AUTOSCHEMA INCLUDE ALL\nMAP public.*, TARGET public.*;\n",
    )
    shell(f"ADD EXTRACT {shell.extract}, TRANLOG", "ADD REPLICAT rep, EXTTRAIL aa", "START ER *")
    shell.until_equal()


def trace_of(shell, group):
    return (shell.directory / "dirrpt" / f"{group}.trc").read_text()


def change_rows(shell, first):
    """Statements for single rows and for sets."""
    for statement in (
        f"INSERT INTO t VALUES ({first}, 's3cret')",
        f"INSERT INTO t SELECT {first} + g, 's3cret' FROM generate_series(1, 9) g",
        f"UPDATE t SET v = 's3cret''' WHERE id >= {first}",
        f"DELETE FROM t WHERE id = {first}",
    ):
        shell.source.run(statement)
        shell.until_equal()


@pytest.mark.parametrize("engines", ["postgres15-postgres15", "postgres15-sqlite"])
def test_a_trace_shows_records_and_sql_and_values_only_at_its_highest_level(make_shell, engines):
    shell = make_shell(engines)
    start(shell)
    assert list(shell.directory.glob("dirrpt/*.trc")) == []

    assert "REPLICAT REP is traced at level 1" in shell("SEND ER *, TRACE LEVEL 1")
    assert shell.field("INFO rep", "Trace") == "level 1"
    change_rows(shell, 7788990)
    assert "after (" not in trace_of(shell, "rep")
    shell("SEND ER *, TRACE LEVEL 2")
    change_rows(shell, 77889900)
    shell.source.run("ALTER TABLE t ADD w text DEFAULT 'd3fault', ADD n int DEFAULT 424242")
    shell.until(lambda: re.search('sql ALTER TABLE .*"n"', trace_of(shell, "rep")), "DDL")
    for group in shell.extract, "rep":
        trace = trace_of(shell, group)
        for kind, count in ("insert", 20), ("update", 20), ("delete", 2):
            assert len(re.findall(rf"record \S+ {kind} public\.t\b", trace)) == count
        assert "after (id=***, v=***) tokens (mark=***)" in trace
        untimed = re.sub(r"\d\d:\d\d:\d\d\.\d+", "", trace)
        assert [secret for secret in SECRETS if secret in untimed] == []
    for verb in "INSERT", "UPDATE", "DELETE":
        assert re.search(rf'sql .*{verb} [A-Z ]*("public"\.)?"t"', trace)

    shell("SEND ER *, TRACE LEVEL 3")
    change_rows(shell, 778899000)
    shell("SEND ER *, TRACE OFF")
    for group in shell.extract, "rep":
        trace = trace_of(shell, group)
        assert "after (id='778899000', v='s3cret'" in trace
        assert "tokens (mark='tok3n')" in trace
    assert re.search("sql INSERT .*778899000.*s3cret", trace)
    assert re.search("sql .*UPDATE .*778899003", trace)
    assert files_holding(shell.directory / "dirrpt", "l0gin") == []

    change_rows(shell, 2000000000)
    assert trace_of(shell, "rep") == trace


@pytest.mark.slow
def test_a_trace_is_bounded_and_ends_with_its_process(make_shell):
    shell = make_shell("postgres15-sqlite")
    start(shell)
    shell("SEND REPLICAT rep, TRACE LEVEL 3")
    shell.source.run("INSERT INTO t SELECT g, repeat('x', 5000) FROM generate_series(1, 8000) g")
    shell.until_applied(8000)
    sizes = {path.name: path.stat().st_size for path in shell.directory.glob("dirrpt/*.trc*")}
    assert sizes.keys() == {"rep.trc", "rep.trc.1"}
    assert max(sizes.values()) <= 16 << 20

    shell("KILL rep")
    assert "is not running" in shell("SEND REPLICAT rep, TRACE LEVEL 1", expect=1)
    trace = trace_of(shell, "rep")
    shell("START rep")
    shell.insert(8001)
    shell.until_applied(8001)
    assert trace_of(shell, "rep") == trace
    assert "from 0 to 3" in shell("SEND REPLICAT rep, TRACE LEVEL 255", expect=2)
