"""AUTORESTART."""

import os
import signal

import pytest

RESTARTED = "starting replicat replicat"
ABENDED = "replicat replicat abended"
GAVE_UP = "replicat replicat has used up"
CLOCK_SLACK = 0.05  # the manager waits by a coarse clock


def fail_by_hand(site):
    site.pair.run("run", "extract", "--once")
    site.pair.run("run", "replicat", "--once", expect=1)


def let_a_restart_pass(site):
    """Shows that the manager has had the time to restart a group, by having it restart another."""
    before = len(site.said("starting extract"))
    pid = site.until_state("extract", "running")["pid"]
    os.kill(pid, signal.SIGKILL)
    site.until_said("starting extract", before + 1)
    site.until_state("extract", "running", other_than=pid)


@pytest.mark.slow
def test_the_wait_doubles_and_then_it_gives_up(site):
    site.make_replicat_fail()
    fail_by_hand(site)
    site.start_manager("AUTOSTART EXTRACT *", "AUTORESTART ER *, RETRIES 3")
    site.until_said(GAVE_UP)
    let_a_restart_pass(site)

    abends, restarts = site.said(ABENDED), site.said(RESTARTED)
    assert (len(abends), len(restarts), len(site.said(GAVE_UP))) == (4, 3, 1)
    for abend, restart, wait in zip(abends[:3], restarts, [1, 2, 4], strict=True):
        assert restart - abend >= wait - CLOCK_SLACK
    own = site.groups()["replicat"]["error"]
    assert len(site.said(f"{ABENDED}: {own['code']} {own['message']}")) == 4
    assert own["hint"] in site.manager.output


@pytest.mark.slow
def test_it_tries_again_when_the_window_has_passed(site):
    mend = site.make_replicat_fail()
    fail_by_hand(site)
    site.start_manager("AUTORESTART REPLICAT *, RETRIES 1, WAITSECONDS 2, RESETSECONDS 6")
    site.until_said(GAVE_UP)
    mend()
    site.until_equal()
    restarts = site.until_said(RESTARTED, 2)
    assert restarts[0] - site.said(ABENDED)[0] >= 2 - CLOCK_SLACK
    assert restarts[1] - restarts[0] >= 6 - CLOCK_SLACK


def test_a_start_that_fails_before_any_status_counts(site):
    site.edit("replicat", "MAP *.*", "MAPP *.*")
    site.start_manager("AUTOSTART ER *", "AUTORESTART ER *, RETRIES 2")
    site.until_said(GAVE_UP)
    assert len(site.said(RESTARTED)) == 3
    causes = [line for line in site.manager.output.split("\n") if ABENDED in line]
    assert len(causes) == 3 and all("MAPP" in line for line in causes)


@pytest.mark.parametrize("command", ["STOP", "KILL"])
def test_a_group_that_was_ended_on_purpose_stays_stopped(site, command):
    site.start_manager("AUTOSTART ER *", "AUTORESTART ER *")
    site.until_state("replicat", "running")
    site.pair.run("admin", "-c", f"{command} REPLICAT replicat")
    let_a_restart_pass(site)
    assert site.groups()["replicat"]["state"] == "stopped"
    assert site.said(ABENDED) == [] and len(site.said(RESTARTED)) == 1
    assert len(site.said("extract ended without a word")) == 1


@pytest.mark.slow
def test_a_run_by_hand_cancels_a_planned_restart(site):
    mend = site.make_replicat_fail()
    fail_by_hand(site)
    site.start_manager("AUTOSTART EXTRACT *", "AUTORESTART ER *, WAITSECONDS 8")
    site.until_said("replicat replicat will be restarted")
    site.manager.send(signal.SIGSTOP)
    try:
        mend()
        site.pair.run("run", "replicat", "--once")
    finally:
        site.manager.send(signal.SIGCONT)
    let_a_restart_pass(site)
    assert site.said(RESTARTED) == []
    assert site.groups()["replicat"]["state"] == "stopped"


def test_an_abend_without_a_rule_is_only_reported(site):
    site.make_replicat_fail()
    fail_by_hand(site)
    site.start_manager("AUTOSTART EXTRACT *", "AUTORESTART EXTRACT *")
    let_a_restart_pass(site)
    assert len(site.said(ABENDED)) == 1 and site.said(RESTARTED) == []


def test_a_one_off_load_is_never_started(site):
    site.edit("replicat", "REPLICAT replicat", "REPLICAT replicat\nSPECIALRUN\nEND RUNTIME")
    site.make_replicat_fail()
    fail_by_hand(site)
    site.start_manager("AUTOSTART ER *", "AUTORESTART ER *")
    let_a_restart_pass(site)
    assert len(site.said(ABENDED)) == 1 and site.said(RESTARTED) == []
