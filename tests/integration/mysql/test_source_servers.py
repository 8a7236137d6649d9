"""The source's checks, its failover, and what is left of its log."""

import re
import shutil

import pytest

from harness.mysql import MAKES
from harness.waiting import wait_until

GAP = "TR-00651"
RELOAD = "TR-00628"


def switch(pair, server):
    pair.source = server.database(pair.source.name)
    pair.source_url = pair.source.url


@pytest.mark.slow
@pytest.mark.parametrize("make", MAKES)
def test_a_promoted_replica_goes_on_and_nothing_else_does(make_pair, own_server, make):
    pair = make_pair(f"{make}-sqlite", own={})
    primary = pair.source.server
    replica = own_server(make).follow(primary)
    table = "CREATE TABLE t (id int, v text)"  # without a key, so that a repeat would show
    pair.source.run(table, "INSERT INTO t VALUES (1, 'loaded')")
    pair.sync_and_compare()
    pair.source.run("INSERT INTO t VALUES (2, 'streamed')")
    pair.sync_and_compare()

    # The replica has a transaction of its own before those that only the trail has so far.
    replica.catch_up_with(primary)
    own_domain = ["SET gtid_domain_id = 9"] if make == "mariadb" else []
    replica.database(pair.source.name).run(
        "STOP REPLICA", *own_domain, "INSERT INTO t VALUES (3, 'only on the replica')"
    )
    checkpoint = pair.directory / "dirchk/extract.cpe"
    older = checkpoint.read_bytes()
    pair.source.run("INSERT INTO t VALUES (4, 'in the trail')", "INSERT INTO t VALUES (5, 'too')")
    pair.sync_and_compare()
    checkpoint.write_bytes(older)
    pair.source.run("INSERT INTO t VALUES (6, 'not yet read')")

    switch(pair, replica)
    output = pair.sync_once(expect=1)
    assert GAP in output and "lacks transactions" in output

    replica.database().run("START REPLICA")
    replica.catch_up_with(primary)
    primary.kill()
    replica.promote()
    pair.source.run("INSERT INTO t VALUES (7, 'after the promotion')", "DELETE FROM t WHERE id = 1")
    output = pair.sync_and_compare()
    assert "TR-02016" in output and RELOAD not in output

    # A server that is begun anew, and comes to have the same GTIDs.
    read = replica.position()
    second = pair.source.value("SELECT UNIX_TIMESTAMP()")
    wait_until(lambda: pair.source.value("SELECT UNIX_TIMESTAMP()") > second, "a second begins")
    if make == "mysql":
        pair.source.run("RESET BINARY LOGS AND GTIDS", f"SET GLOBAL gtid_purged = '{read}'")
    else:
        pair.source.run("RESET MASTER")
        for domain, server, number in (gtid.split("-") for gtid in read.split(",")):
            pair.source.run(
                f"SET gtid_domain_id = {domain}, server_id = {server}, gtid_seq_no = {number}",
                "INSERT INTO t VALUES (8, 'another history')",
            )
    assert replica.position() == read
    output = pair.sync_once(expect=1)
    assert GAP in output and "another server's" in output

    pair.run("resync", "--all")
    pair.sync_and_compare()
    replica.purge_logs()
    pair.source.run("INSERT INTO t VALUES (9, 'after a harmless purge')")
    pair.sync_and_compare()
    pair.source.run("INSERT INTO t VALUES (10, 'purged')")
    replica.purge_logs()
    output = pair.sync_once(expect=1)
    assert GAP in output and "purged" in output and "resync --all" in output


@pytest.mark.slow
@pytest.mark.parametrize("make", MAKES)
def test_preflight_names_each_fault_and_its_statements_mend_them(make_pair, make):
    wrong = {
        "binlog_format": "MIXED",
        "binlog_row_image": "MINIMAL",
        "binlog_row_metadata": "MINIMAL",
        "binlog_expire_logs_seconds": 600,
        "binlog_ignore_db": "ignored",
    }
    if make == "mysql":
        wrong |= {"gtid_mode": "OFF", "enforce_gtid_consistency": "OFF"}
    pair = make_pair(f"{make}-sqlite", own=wrong)
    admin = pair.source
    server = admin.server
    admin.run(
        "CREATE TABLE t (id int PRIMARY KEY)",
        "INSERT INTO t VALUES (1)",
        "DROP USER IF EXISTS ''@localhost",
        "CREATE USER reader",
        f"GRANT INSERT ON {admin.name}.* TO reader",
    )
    pair.source_url = admin.as_user("reader").url
    output = pair.sync_once(expect=1)
    for expected in ("binlog_format", "binlog_row_image", "TR-02012", "TR-02013", "GRANT SELECT"):
        assert expected in output
    admin.run(*re.findall(r"(?:SET GLOBAL|SET PERSIST|GRANT) [^;]+;", output))
    assert not re.search("TR-0201[234]", pair.sync_and_compare())

    # Nothing was made in the source, and a second reader of that name is shut out.
    assert admin.run("SHOW DATABASES LIKE 'tailrace%'") == []
    admin.run("INSERT INTO t VALUES (2)")
    sync = pair.start_sync()
    pair.until_equal(sync)
    rival = pair.second_deployment()
    shutil.copytree(pair.directory / "dirprm", rival.directory / "dirprm")
    assert "TR-00407" in rival.run("run", "extract", "--once", expect=1)

    if make == "mysql":  # as its option file would then say
        server.settings |= {"gtid_mode": "ON", "enforce_gtid_consistency": "ON"}
    server.restart("immediate")
    admin.run("SET binlog_format = ROW", "INSERT INTO t VALUES (3)")
    pair.until_equal(sync)
    sync.stop()

    rival.source_url = server.new_database(name="ignored").url
    assert "TR-02010" in rival.plan(expect=1)


@pytest.mark.parametrize("make", MAKES)
def test_notes_in_the_source_outlive_the_directory(make_pair, make):
    pair = make_pair(f"{make}-postgres15")
    source = pair.source
    source.run("CREATE TABLE t (id int)", "INSERT INTO t VALUES (1)")
    pair.sync_and_compare("--release-log", "apply")
    source.run("INSERT INTO t VALUES (2)", "ALTER TABLE t ADD n int")
    pair.sync_and_compare("--release-log", "apply")
    source.run("INSERT INTO t VALUES (3, 3)")
    shutil.rmtree(pair.directory)
    output = pair.sync_and_compare("--release-log", "apply")
    assert "TR-01300" in output and "TR-00610" not in output
    pair.run("drop", source.url)
    assert source.run("SHOW DATABASES LIKE 'tailrace'") == []
