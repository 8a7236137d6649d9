"""What the tests of an installation share."""

import os
import pwd
import subprocess
from pathlib import Path

from harness.tailrace import ROOT

PACKAGE = os.environ.get("TAILRACE_TEST_PACKAGE")
STATE = Path("/var/lib/tailrace")
UNIT = "lib/systemd/system/tailrace@.service"


def run(*command, **options):
    """Returns all that it printed."""
    result = subprocess.run(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


def dpkg(*arguments):
    return run("dpkg", "--no-triggers", *arguments)  # man-db's would take seconds each time


def as_user(name):
    """Goes before a command, which then finds the checkout empty."""
    user = pwd.getpwnam(name)
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(ROOT)]
    become = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
    return [*hide, *become, "env", f"HOME={user.pw_dir}"]
