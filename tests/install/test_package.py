"""The package's user, service and removal."""

import os
import pwd
import shlex
import stat
from pathlib import Path

import pytest

from guides.guide import Guide
from harness.tailrace import Process, process_state
from install.system import PACKAGE, STATE, UNIT, as_user, dpkg, run


def test_lintian_finds_no_fault():
    run("lintian", "--allow-root", "--fail-on", "error,warning", PACKAGE)


def test_it_has_a_user_and_a_home_that_others_cannot_enter(package):
    user = pwd.getpwnam("tailrace")
    assert user.pw_uid < 1000 and user.pw_shell.endswith("nologin")
    assert (user.pw_dir, STATE.owner()) == (str(STATE), "tailrace")
    assert stat.filemode(STATE.stat().st_mode) == "drwxr-x---"


def start_as_the_unit(pair, setting, **environment):
    """Runs one of its commands, as systemd would for the instance `shop`."""
    lines = (Path("/usr") / UNIT).read_text().replace("%i", "shop").splitlines()
    unit = dict(line.split("=", 1) for line in lines if "=" in line)
    command = shlex.split(unit[setting].replace("$$", "$"))
    launcher = [*as_user(unit["User"]), "env", "--chdir", unit["WorkingDirectory"]]
    log = pair.work / f"{setting}.log"
    pair.processes.append(Process([*launcher, *command], log, environment))
    return pair.processes[-1]


@pytest.mark.parametrize(
    ("heading", "groups"),
    [("From a sync", ["extract", "replicat"]), ("From the examples", ["ext", "rep"])],
)
def test_the_service_runs_a_deployment_and_stops_its_groups(package, make_pair, heading, groups):
    pair = make_pair(package, "tailrace")
    examples = {}
    for host, url in ("db1", pair.source_url), ("db2", pair.target_url):
        examples[f"postgresql://app@{host}/shop"] = url
        examples[f"app@{host}:5432/shop"] = url.removeprefix("postgresql://")
    Guide("install.md", pair, examples).run(heading)
    pair.directory.symlink_to(STATE / "shop")

    def follows_the_source(manager):
        pair.source.run(f"UPDATE orders SET state = 'under {manager.pid}'")
        pair.until_equal(manager)
        return [pair.status(group)["pid"] for group in groups]

    manager = start_as_the_unit(pair, "ExecStart")
    pids = follows_the_source(manager)
    manager.kill()
    start_as_the_unit(pair, "ExecStop").finish()
    manager = start_as_the_unit(pair, "ExecStart")
    manager.until_it_says("TR-01200")
    assert follows_the_source(manager) == pids

    start_as_the_unit(pair, "ExecStop", MAINPID=str(manager.pid)).finish()
    manager.finish()
    assert not any(map(process_state, pids))
    assert [pair.status(group)["state"] for group in groups] == ["stopped", "stopped"]


def test_no_upgrade_removal_or_purge_deletes_a_deployment(package):
    trail = STATE / "shop/dirdat/aa000000000"
    trail.parent.mkdir(parents=True)
    trail.write_text("changes")
    run("systemctl", "--root=/", "enable", "tailrace@shop")
    enabled = "/etc/systemd/system/multi-user.target.wants/tailrace@shop.service"

    assert "are kept" not in dpkg("--install", PACKAGE)
    assert os.path.lexists(enabled)
    assert "deployments in /var/lib/tailrace are kept" in dpkg("--purge", "tailrace")
    assert (trail.read_text(), STATE.owner()) == ("changes", "tailrace")
    assert not os.path.lexists(enabled) and not (package / "bin/tailrace").exists()


def test_a_purge_removes_the_home_if_it_is_empty(package):
    assert "are kept" not in dpkg("--purge", "tailrace")
    assert not STATE.exists()
