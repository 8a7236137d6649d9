"""A path and its receiver, on loopback."""

import os
import re
import shutil
import signal
from contextlib import closing
from pathlib import Path

import pytest

from paths.sites import Cutter
from support import KILLED

# Text that zstd can only halve.
NOISE = "(SELECT string_agg(md5(i::text), '') FROM generate_series(1, {}) i)"


@pytest.mark.slow
def test_a_distpath_from_add_to_delete(near, far, lite):
    far.start_manager()
    far.write_replicat(lite.target_url)
    far("ADD REPLICAT rep, EXTTRAIL bb", "START rep")
    near.add_path("dp", far.port)
    near.params("mgr", "AUTOSTART ER *\nAUTORESTART DISTPATH dp\n")
    near("START MANAGER")
    far.until_equal(lite.source, lite.target)
    assert re.search("DISTPATH +RUNNING +DP ", near("INFO ALL"))
    assert near.field("INFO DISTPATH dp", "Sends to") == f"bb at 127.0.0.1:{far.port}"

    os.kill(near.deployment.status("dp")["pid"], signal.SIGKILL)
    lite.source.run("UPDATE t SET v = 'later' WHERE id < 10")
    far.until_equal(lite.source, lite.target)
    near.until(lambda: near.deployment.status("dp")["counts"]["updates"] == 9, "it has counted")
    assert near.field("STATS DISTPATH dp", "updates") == "9"
    near("SEND DISTPATH dp, TRACE LEVEL 1")
    lite.source.run("DELETE FROM t WHERE id = 1")
    trace = near.directory / "dirrpt" / "dp.trc"
    near.until(lambda: "delete" in trace.read_text().lower(), "the path traces its record")
    assert "is running" in near("DELETE DISTPATH dp", expect=1)
    near("STOP ext", "STOP DISTPATH dp")
    near.once("dp")
    assert far.contents("bb") == near.contents("aa")
    assert near.deployment.status("dp")["type"] == "distpath"

    # It keeps no position of its own.
    assert "DP" not in near("DELETE DISTPATH dp", "INFO ALL").split("Program")[1]
    near.add_path("dp", far.port)
    assert f"up to seqno {len(near.files('aa')) - 1}," in near.once("dp")


def test_a_pump_sends_what_it_says_or_stops(near, far, lite):
    far.start_manager()
    head = f"EXTRACT pmp\nRMTHOST 127.0.0.1, MGRPORT {far.port}, COMPRESS\n"
    head += "RMTTRAIL /u01/ogg/dirdat/rt\nPASSTHRU\n"
    near.params("pmp", head + "TABLE public.t;\n")
    assert "describes a pump" in near("ADD EXTRACT pmp, TRANLOG, BEGIN NOW", expect=2)
    assert "BEGIN NOW is refused" in near("ADD EXTRACT pmp, EXTTRAILSOURCE aa, BEGIN NOW", expect=1)
    near("ADD EXTRACT pmp, EXTTRAILSOURCE ./dirdat/aa", "ADD RMTTRAIL ./dirdat/xx, EXTRACT pmp")
    assert "its parameters name rt" in near("START EXTRACT pmp", expect=2)
    near("DELETE RMTTRAIL xx", "ADD RMTTRAIL ./dirdat/rt, EXTRACT pmp, MEGABYTES 50")
    assert "DISTPATH PMP" in near("INFO RMTTRAIL rt")
    near("START EXTRACT pmp")
    near.until(lambda: far.contents("rt") == near.contents("aa"), "the trail has arrived")
    near("STOP EXTRACT pmp")

    lite.source.run("CREATE TABLE other (v text PRIMARY KEY); INSERT INTO other VALUES ('private')")
    near.once("ext")
    assert b"private" in b"".join(near.contents("aa").values())
    for tables in "TABLE public.t;", "TABLEEXCLUDE public.other\nTABLE public.*;":
        near.params("pmp", head + tables)
        assert "the table public.other" in near.once("pmp", expect=1)
    assert b"private" not in b"".join(far.contents("rt").values())
    near.params("pmp", head + "TABLE public.*;")
    near.once("pmp")
    assert far.contents("rt") == near.contents("aa")
    near("DELETE EXTRACT pmp")


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("TABLE s.t, FILTER (id > 1);", "FILTER in a pump"),
        ("TABLE s.t, COLSEXCEPT (v);", "COLSEXCEPT in a pump"),
        ("IGNOREDELETES\nTABLE s.t;", "IGNOREDELETES in a pump"),
        ("IGNORETRUNCATES\nTABLE s.t;", "IGNORETRUNCATES in a pump"),
        ("EXTTRAIL aa\nTABLE s.t;", "EXTTRAIL in a pump"),
        ("RMTTRAIL cc\nTABLE s.t;", "a second RMTTRAIL"),
        ("RMTTRAIL ./dirdat/../cc", "a trail in the receiver's dirdat"),
    ],
)
def test_a_pump_that_would_change_its_trail_is_refused(far, text, refused):
    path = far.params("pmp", f"EXTRACT pmp\nRMTHOST 127.0.0.1\nRMTTRAIL bb\n{text}\n")
    assert refused in far.deployment.run("check", path, expect=2)


def test_it_goes_on_in_the_middle_of_a_row_after_each_cut(near, far, lite):
    """No connection lasts for the large row, so only one that resumes within it gets through."""
    lite.source.run(f"INSERT INTO t VALUES (0, {NOISE.format(40000)})")
    near.once("ext")
    far.start_manager()
    with closing(Cutter(far.port, [100, 9000, *range(250_001, 250_100)])) as cutter:
        near.add_path("dp", cutter.port, more="COMPRESS")
        near.once("dp")
    assert cutter.cuts >= 4
    assert far.contents("bb") == near.contents("aa")


@pytest.mark.parametrize("point", ["piece-written", "piece-synced"])
def test_a_killed_receiver_keeps_exactly_what_it_acknowledged(near, far, lite, point):
    near.add_path("dp", far.port)
    far.start_manager()
    near.once("dp")
    far.manager.stop()
    lite.source.run(f"INSERT INTO t VALUES (0, {NOISE.format(40000)})")
    near.once("ext")

    far.start_manager(TAILRACE_CRASH_AT=f"{point}:4")
    path = near.deployment.start("run", "dp")
    far.manager.finish(KILLED)
    path.until_it_says("trying again")
    path.stop()
    acknowledged = near.deployment.status("dp")["trail"]
    last = far.files("bb")[-1]
    assert 0 < acknowledged["offset"] < last.stat().st_size

    # What a power cut may leave of bytes that were not acknowledged.
    with last.open("r+b") as file:
        file.seek(acknowledged["offset"] + 10)
        file.write(bytes(100))
    far.start_manager()
    assert "seqno {sequence}, RBA {offset}\n".format(**acknowledged) in near.once("dp")
    assert far.contents("bb") == near.contents("aa")


def test_a_path_that_is_killed_after_an_answer_goes_on_from_there(near, far, lite):
    near.add_path("dp", far.port)
    far.start_manager()
    lite.source.run(f"INSERT INTO t VALUES (0, {NOISE.format(40000)})")
    near.once("ext")
    near.deployment.run("run", "dp", expect=KILLED, TAILRACE_CRASH_AT="piece-acknowledged:2")
    assert far.contents("bb") != near.contents("aa")
    near.once("dp")
    assert far.contents("bb") == near.contents("aa")


def test_memory_does_not_grow_with_a_row(near, far, lite):
    def peak_megabytes(process):
        return (
            int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
            >> 10
        )

    lean = {"ASAN_OPTIONS": "exitcode=99:quarantine_size_mb=1"}
    manager = far.start_manager(**lean)
    near.add_path("dp", far.port)
    path = near.deployment.start("run", "dp", **lean)
    path.until(lambda: far.contents("bb") == near.contents("aa"), "the trail has arrived")
    before = peak_megabytes(path), peak_megabytes(manager)
    lite.source.run("INSERT INTO t VALUES (0, repeat('x', 64 << 20))")
    near.once("ext")
    path.until(lambda: near.deployment.status("dp")["counts"]["inserts"], "the row has arrived")
    assert peak_megabytes(path) - before[0] < 32
    assert peak_megabytes(manager) - before[1] < 32
    assert max(file.stat().st_size for file in far.files("bb")) > 64 << 20


def test_a_load_that_is_run_again_waits_until_the_last_is_applied(near, far, lite):
    far.start_manager()
    near.write_extract(lite.source, name="load", trail="EXTFILE ld, PURGE", more="SOURCEISTABLE")
    far.write_replicat(lite.target_url, trail="EXTFILE rl\nSPECIALRUN")
    near.add_path("dp", far.port, "ld", "rl")
    near("START DISTPATH dp")
    near.once("load")
    near.until(lambda: far.contents("rl") == near.contents("ld"), "the load has arrived")
    first = far.contents("rl")

    lite.source.run("DELETE FROM t WHERE id > 10")
    near.once("load")
    near.until(lambda: "that rep still needs" in near("INFO dp"), "the path waits")
    assert far.contents("rl") == first
    far.once("rep")
    near.until(lambda: far.contents("rl") == near.contents("ld"), "the second load has arrived")
    far.once("rep")
    lite.assert_equal()

    # PURGE is the consent to replace a load that has not been applied.
    near("STOP dp", "DELETE DISTPATH dp")
    near.add_path("dp", far.port, "ld", "rl", more="PURGE")
    for _ in range(2):
        near.once("load")
        near.once("dp")
        assert far.contents("rl") == near.contents("ld")


def test_a_trail_has_one_writer(near, far, lite, make_site):
    far.start_manager()
    far.write_extract(lite.source, name="own", trail="EXTTRAIL cc")
    near.add_path("local", far.port, target="cc")
    assert "written by the extract own" in near.once("local", expect=1)
    assert far.files("cc") == []

    near.add_path("dp", far.port)
    near("DELETE DISTPATH local", "START dp")
    near.until(lambda: far.contents("bb") == near.contents("aa"), "the trail has arrived")
    near.add_path("second", far.port)
    assert "written by the path dp" in near.once("second", expect=1)
    twin = make_site("twin")
    twin.add_path("dp", far.port)
    twin.deployment.start("run", "dp").until_it_says("another path of the same name")

    far.write_extract(lite.source, name="own", trail="EXTTRAIL bb")
    assert "written by the receiver" in far.once("own", expect=1)
    assert far.contents("bb") == near.contents("aa")


def test_a_damaged_or_missing_file_stops_the_path(near, far):
    far.start_manager()
    near.add_path("dp", far.port)
    third = near.files("aa")[2]
    intact = third.read_bytes()
    third.write_bytes(intact[:5000] + bytes([intact[5000] ^ 1]) + intact[5001:])
    assert f"{third} is damaged at offset" in near.once("dp", expect=1)
    assert len(far.files("bb")) == 2
    third.unlink()
    assert f"needs {third}, which is gone" in near.once("dp", expect=1)
    third.write_bytes(intact)
    near.once("dp")
    assert far.contents("bb") == near.contents("aa")


@pytest.mark.slow
def test_a_sender_that_was_restored_from_a_copy_is_noticed(near, far, lite):
    def restore():
        shutil.rmtree(near.directory)
        shutil.copytree(near.work / "copy", near.directory)

    far.start_manager()
    near.add_path("dp", far.port)
    slot = lite.slot
    copy = "SELECT pg_copy_logical_replication_slot('{}', '{}')"
    drop = "SELECT pg_drop_replication_slot('{}')"
    shutil.copytree(near.directory, near.work / "copy")
    lite.source.run(copy.format(slot, "kept"))
    lite.source.run("INSERT INTO t VALUES (0, 'once')")
    near.once("ext")
    near.once("dp")
    restore()
    path = near.deployment.start("run", "dp")
    path.until_it_says("the receiver has more than")
    path.stop()

    # Nor does it pass once the extract has written as much again.
    lite.source.run(drop.format(slot), copy.format("kept", slot), drop.format("kept"))
    extract = near.directory / "dirprm" / "ext.prm"
    extract.write_text(extract.read_text().replace("public.*", "public.*, TOKENS (a = 1)"))
    near.once("ext")
    assert "the receiver's bb differs" in near.once("dp", expect=1)

    # The name gets a new trail, and the old one comes back.
    near("DELETE EXTRACT ext", "DELETE DISTPATH dp")
    near.once("ext")
    near.add_path("dp", far.port)
    near.once("dp")
    latest = near.contents("aa")
    restore()
    assert "has been replaced by a later one" in near.once("dp", expect=1)
    assert far.contents("bb") == latest
