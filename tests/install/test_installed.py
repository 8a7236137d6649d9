"""What the package and `meson install` must both give."""

import os
import re

from harness.tailrace import ROOT
from install.system import UNIT, run


def declared(prefix):
    """Each command's options, as its help has them."""
    program = prefix / "bin/tailrace"
    commands = re.findall(r"^ +tailrace (\S+)", run(program, "help"), re.M)
    found = {each: re.findall(r"^ +(--\S+)", run(program, "help", each), re.M) for each in commands}
    in_source = re.findall(r'X\(\w+,\s+"([a-z-]+)"', (ROOT / "src/cli/options.h").read_text())
    assert {option[2:] for options in found.values() for option in options} == set(in_source)
    return found


def test_an_ordinary_user_syncs_outside_the_checkout(prefix, make_pair):
    pair = make_pair(prefix, "tailrace-tester")
    sync = pair.start_sync()
    pair.until_equal(sync)
    pair.source.run("ALTER TABLE orders ADD note text", "UPDATE orders SET note = id WHERE id < 9")
    pair.until_equal(sync)
    sync.stop()
    assert pair.trail_files()[0].owner() == "tailrace-tester"
    pair.run("drop")
    assert pair.slot is None


def test_the_man_page_has_each_command_with_its_options(prefix):
    page = run("man", "--warnings", "--manpath", prefix / "share/man", "tailrace")
    assert page.startswith("TAILRACE(1)") and "warning:" not in page
    assert run(prefix / "bin/tailrace", "--version").strip() in page
    _, *sections = re.split(r"^   tailrace ", page, flags=re.M)
    shown = {each.split()[0]: re.findall(r"^ {7}(--[a-z-]+)", each, re.M) for each in sections}
    assert shown == declared(prefix)


def completions(prefix, directory, lines):
    """Types each line into an interactive bash, and has it insert all that Tab would offer."""
    insert_all, line_start = "\x1b*", "\x01"
    keys = "source /usr/share/bash-completion/bash_completion\n" + "".join(
        f"{line}{insert_all}{line_start}echo >>offers \n" for line in lines
    )
    environment = {
        "PATH": f"{prefix}/bin:{os.defpath}",
        "XDG_DATA_DIRS": str(prefix / "share"),
        "HOME": str(directory),
        "INPUTRC": os.devnull,
    }
    run("bash", "--norc", "-i", input=keys, cwd=directory, env=environment, start_new_session=True)
    offers = (directory / "offers").read_text().splitlines()
    return {
        line: set(offer.split()[line.count(" ") :])
        for line, offer in zip(lines, offers, strict=True)
    }


def test_bash_completes(prefix, tmp_path):
    for file in "here/dirprm/ext.prm", "here/dirprm/mgr.prm", "here/dirchk/dp.group", "hello":
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).touch()
    commands = declared(prefix)
    expected = {
        "tailrace ": {*commands, "--help", "--version"},
        **{f"tailrace {name} --": {*options, "--help"} for name, options in commands.items()},
        "tailrace sy": {"sync"},
        "tailrace sync a b --release-log ": {"capture", "apply"},
        "tailrace sync a b --name ": set(),
        "tailrace sync ": set(),
        "tailrace status --dir he": {"here"},
        "tailrace run --dir here ": {"ext", "dp"},
        "tailrace run --dir=here --once e": {"ext"},
        "tailrace run ": set(),
        "tailrace check hel": {"hello"},
        "tailrace trail ": {"dump", "verify"},
        "tailrace trail dump hel": {"hello"},
        "tailrace help m": {"manager", "messages"},
        "tailrace unknown ": set(),
    }
    assert completions(prefix, tmp_path, list(expected)) == expected


def test_the_examples_are_valid(prefix):
    examples = list((prefix / "share/tailrace/examples").iterdir())
    output = run(prefix / "bin/tailrace", "check", *examples)
    assert output.count("is valid") == len(examples) > 0 and "WARNING" not in output


def test_the_alert_rules_are_there(prefix):
    installed = prefix / "share/tailrace/alerts.yml"
    assert installed.read_text() == (ROOT / "packaging/alerts.yml").read_text()


def test_systemd_accepts_the_unit(prefix):
    assert f"\nExecStart={prefix}/bin/tailrace " in (prefix / UNIT).read_text()
    manual = {**os.environ, "MANPATH": str(prefix / "share/man")}
    instance = prefix / UNIT.replace("@", "@shop")
    assert run("systemd-analyze", "verify", instance, env=manual) == ""


def test_the_manual_is_whole(prefix):
    manual = prefix / "share/doc/tailrace"
    links = [
        page.parent / link
        for page in manual.rglob("*.md")
        for link in re.findall(r"\]\(([\w./-]+\.(?:md|png))[#)]", page.read_text())
        if "tests/" not in link
    ]
    assert links and [link for link in links if not link.exists()] == []
