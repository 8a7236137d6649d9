"""Lag is judged by progress, and not by what a group last said of itself."""

import os
import signal
from contextlib import closing

import pytest

RULES = ["AUTOSTART ER *", "LAGCRITICALSECONDS 4", "LAGREPORTSECONDS 1"]


def lagging(site, group, why):
    def check():
        lines = site.manager.output.split("\n")
        return any(f" {group} is lagging by" in line and why in line for line in lines)

    site.manager.until(check, f"{group} lags, as {why}")


@pytest.mark.slow
def test_one_of_six_targets_cannot_start(site):
    healthy = ["replicat", "second", "third", "fourth", "fifth"]
    for name in [*healthy[1:], "broken"]:
        site.add_replicat(name)
    mend = site.make_replicat_fail("broken")
    site.start_manager(*RULES, "AUTORESTART ER *, RETRIES 100")
    site.until_said("replicat broken abended", 2)

    site.source.run("INSERT INTO t SELECT generate_series(100, 200)", "DELETE FROM t WHERE id = 5")
    site.until_equal(*healthy)
    assert site.source.value(
        "SELECT count(*) = 1 FROM pg_replication_slots WHERE database = current_database()"
    )
    lagging(site, "broken", "it is abended, with")
    assert site.until_state("broken", "abended")["trail_backlog_bytes"] > 0
    assert site.said("broken has recovered") == []
    assert [len(site.said(f"starting replicat {name}")) for name in healthy] == [1] * 5

    mend()
    site.until_equal("broken")
    site.until_said("replicat broken has recovered")


def test_a_replicat_that_waits_for_a_lock(site):
    site.start_manager(*RULES)
    site.until_state("replicat", "running")
    with closing(site.pair.target.database.connect(autocommit=False)) as blocker:
        blocker.cursor().execute("LOCK TABLE t")
        site.source.run("UPDATE t SET v = 'held up'")
        lagging(site, "replicat", "it is running but makes no progress")
        assert site.said("replicat has recovered") == []
    site.until_equal()
    site.until_said("replicat replicat has recovered")


def test_a_replicat_that_is_retrying(site):
    target = site.pair.target.database
    admin = target.server.database()
    site.start_manager(*RULES)
    site.until_state("replicat", "running")
    admin.run(
        f"ALTER DATABASE {target.name} ALLOW_CONNECTIONS false",
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{target.name}'",
    )
    site.source.run("UPDATE t SET v = 'held up'")
    lagging(site, "replicat", "it is retrying")
    admin.run(f"ALTER DATABASE {target.name} ALLOW_CONNECTIONS true")
    site.until_said("replicat replicat has recovered")
    site.until_equal()


def test_a_replicat_that_fails_before_any_status(site):
    site.edit("replicat", "MAP *.*", "MAPP *.*")
    site.source.run("UPDATE t SET v = 'held up'")
    site.start_manager(*RULES)
    lagging(site, "replicat", "it is abended")


def test_a_frozen_extract_lags_and_its_idle_replicat_does_not(site):
    site.start_manager(*RULES)
    pid = site.until_state("extract", "running")["pid"]
    os.kill(pid, signal.SIGSTOP)
    lagging(site, "extract", "it is running but makes no progress")
    site.until_said("replicat replicat has a lag of 0s", 6)
    os.kill(pid, signal.SIGCONT)
    site.until_said("extract extract has recovered")
    assert site.said("replicat is lagging") == []


def test_no_lag_with_nothing_to_apply_or_when_stopped(site):
    site.add_replicat("stopped")
    site.source.run("UPDATE t SET v = 'for one only'")
    site.pair.run("run", "extract", "--once")
    killed = site.pair.start("run", "replicat")
    killed.until(lambda: site.groups()["replicat"]["trail_backlog_bytes"] == 0, "it has caught up")
    killed.kill()

    site.add_replicat("idle")
    site.start_manager("AUTOSTART REPLICAT idle", "LAGCRITICALSECONDS 1", "LAGREPORTSECONDS 1")
    site.until_said("replicat idle has a lag of", 4)
    assert site.said("replicat replicat abended") != []
    assert site.said("is lagging") == []


def test_no_lag_on_a_trail_that_is_still_empty(bare_site):
    site = bare_site.set_up(rows=False)
    site.start_manager("AUTOSTART REPLICAT *", "LAGCRITICALSECONDS 1", "LAGREPORTSECONDS 1")
    site.until_said("replicat replicat has a lag of", 4)
    assert site.said("is lagging") == []


def test_laginfo_leaves_out_what_is_below_it(site):
    site.make_replicat_fail()
    site.start_manager(*RULES, "LAGINFOHOURS 1")
    site.until_said("replicat replicat is lagging", 2)
    assert site.said("INFO    TR-01220") == []
