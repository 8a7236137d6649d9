"""Causes each stop of docs/guides/recovery.md, and follows the guide out of it."""

import os
import re
import shutil
import signal

import pytest

from guides.guide import Guide, read_sections
from harness.tailrace import ROOT
from harness.waiting import wait_until

PAGE = "guides/recovery.md"
ORDERS = """CREATE TABLE orders (id int PRIMARY KEY, state text, total numeric(10, 2));
            INSERT INTO orders SELECT n, 'new', n FROM generate_series(1, 100) n"""
PAY = "UPDATE orders SET state = 'paid'"
VIEW = "CREATE VIEW report AS SELECT id FROM orders"
NEW_ORDER = "INSERT INTO orders VALUES (101, 'awaiting payment', 1)"

# What is done in the target, and the source's change that then stops.
MEDDLING = {
    "A missing row": ("DELETE FROM orders WHERE id = 42", PAY),
    "A refused row": ("INSERT INTO orders VALUES (101)", NEW_ORDER),
    "A value that does not fit": ("ALTER TABLE orders ALTER state TYPE varchar(5)", NEW_ORDER),
    "A schema change that is blocked": (
        "CREATE TABLE sales AS SELECT 1 AS total",
        "ALTER TABLE orders RENAME TO sales",
    ),
    "A new, empty target": ("DROP TABLE orders; DROP SCHEMA tailrace CASCADE", PAY),
    "A table that is gone": ("DROP TABLE orders", PAY),
}

covered = set(MEDDLING)


def follows(heading):
    covered.add(heading)
    return pytest.mark.parametrize("heading", [heading])


class Case:
    """A replication that has been loaded, and one section of the guide."""

    def __init__(self, pair, heading, *options):
        self.pair = pair
        self.heading = heading
        self.source, self.target = pair.source, pair.target
        urls = {"db1": pair.source_url, "db2": pair.target_url}
        examples = {f"postgresql://app@{host}/shop": url for host, url in urls.items()}
        self.guide = Guide(PAGE, pair, examples)
        self.source.run(ORDERS)
        pair.sync_once(*options)

    def says(self, output):
        self.guide.assert_quotes(self.heading, output)

    def stops(self):
        self.says(self.pair.sync_once(expect=1))

    def recovers(self, then_says=False):
        """The remedy ends in a `sync`, which must catch up and then follow the source."""
        sync = self.guide.start(self.heading)
        self.pair.until_equal(sync)
        self.source.run("CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)")
        self.pair.until_equal(sync)
        output = sync.stop()
        if then_says:
            self.says(output)
        self.guide.assert_followed(self.heading)
        return output

    def recovers_and_keeps_the_table(self):
        self.target.run(VIEW)
        self.recovers()
        assert self.target.value("SELECT count(*) FROM report") > 0

    def capture(self, *transactions):
        self.source.run(*transactions)
        self.pair.run("run", "extract", "--once")

    def back_up_target(self):
        """Returns a function that restores it."""
        server, url = self.target.database.server, self.pair.target_url
        dump = server.home / f"{self.target.database.name}.dump"
        server.program("pg_dump", "--format=custom", "--file", dump, url)
        return lambda: server.program("pg_restore", "--clean", "--dbname", url, dump)


@pytest.fixture
def case(pg, heading):
    return Case(pg, heading)


def damage(file, intact, damaged):
    file.write_bytes(file.read_bytes().replace(intact, damaged, 1))


@follows("A kill or a crash")
def test_a_kill(case):
    sync = case.pair.start_sync()
    case.source.run(PAY)
    case.pair.until_equal(sync)
    os.kill(case.pair.status("replicat")["pid"], signal.SIGKILL)
    case.says(sync.finish(1))
    case.source.run("DELETE FROM orders WHERE id > 50")
    case.recovers()


@follows("A server is down")
def test_servers_that_are_down(make_pair, heading):
    case = Case(make_pair(own={"fsync": "off"}), heading)
    pair, source, target = case.pair, case.source.server, case.target.database.server
    sync = pair.start_sync()
    sync.until_it_says("capturing")
    source.stop("immediate")
    sync.until_it_says("TR-00203 extract")
    source.start()
    target.stop("immediate")
    case.source.run(PAY)
    sync.until_it_says("TR-00203 replicat")
    sync.until(lambda: pair.status("replicat")["state"] == "retrying", "the replicat says so")
    case.says(case.guide.run(heading))
    target.start()
    pair.until_equal(sync)
    case.guide.assert_followed(heading)


@follows("A refused login")
def test_a_refused_login(pg, heading):
    role = f"app_{pg.target.database.name}"
    pg.target.run(f"CREATE ROLE {role} LOGIN SUPERUSER")
    pg.target_url = pg.target.database.as_user(role).url
    case = Case(pg, heading)
    case.target.run(f"ALTER ROLE {role} NOLOGIN")
    case.source.run(PAY)
    case.stops()
    case.target.run(f"ALTER ROLE {role} LOGIN")
    case.recovers()


@follows("A full disk")
def test_a_full_disk(pg, small_disk, heading):
    disk, enlarge = small_disk
    pg.directory.symlink_to(disk)
    case = Case(pg, heading)
    case.source.run("UPDATE orders SET state = repeat('x', 30000)")
    case.stops()
    enlarge()
    case.recovers()


@pytest.mark.parametrize("heading", MEDDLING)
def test_a_target_that_was_meddled_with(case, heading):
    in_target, in_source = MEDDLING[heading]
    case.target.run(in_target)
    case.source.run(in_source)
    case.stops()
    case.recovers()


@follows("No replica identity")
def test_no_replica_identity(case):
    case.source.run("CREATE TABLE visits (page text); INSERT INTO visits VALUES ('/'), ('/')")
    case.stops()
    case.recovers()


@follows("A reload that needs consent")
def test_a_reload_that_needs_consent(case):
    case.target.run("ALTER TABLE orders ADD remark text", "UPDATE orders SET remark = 'ours'")
    case.source.run("ALTER TABLE orders ALTER total TYPE bigint USING total * 100")
    case.stops()
    case.recovers_and_keeps_the_table()
    assert case.target.value("SELECT count(*) FROM saved_remarks WHERE remark = 'ours'") == 100


@follows("A gap in the log")
def test_a_gap(case):
    slot = case.pair.slot
    is_active = f"SELECT active FROM pg_replication_slots WHERE slot_name = '{slot}'"
    wait_until(lambda: not case.source.value(is_active), "the slot is free")
    case.source.run(f"SELECT pg_drop_replication_slot('{slot}')", PAY)
    case.stops()
    case.recovers_and_keeps_the_table()


@follows("A changed publication")
def test_a_changed_publication(case):
    case.source.run(f"DROP PUBLICATION {case.pair.slot}", PAY)
    case.stops()
    case.recovers_and_keeps_the_table()


@follows("A damaged file")
def test_damaged_files(case):
    case.capture(PAY)
    damage(case.pair.trail_files()[-1], b"paid", b"laid")
    case.stops()
    damage(case.pair.directory / "dirchk" / "extract.cpe", b'"live"', b'"lime"')
    case.says(case.pair.run("run", "extract", expect=1))
    case.recovers_and_keeps_the_table()


@follows("A lost directory")
def test_a_lost_directory(case):
    case.capture(PAY)
    shutil.rmtree(case.pair.directory)
    case.stops()
    case.recovers_and_keeps_the_table()


@follows("If the log is released on apply")
def test_a_lost_directory_that_was_only_a_buffer(pg, heading):
    case = Case(pg, heading, "--release-log", "apply")
    case.capture(PAY)
    shutil.rmtree(pg.directory)
    assert "public.orders is to be loaded again" not in case.recovers(then_says=True)


@follows("A restored target")
def test_a_restored_target(case):
    restore = case.back_up_target()
    case.source.run(PAY)
    case.pair.sync_once()
    restore()
    case.recovers(then_says=True)


@follows("If the trail has been purged since")
def test_a_target_that_is_restored_from_before_the_trail(case):
    pair, restore = case.pair, case.back_up_target()
    pair.run("admin", "-c", "ALTER EXTTRAIL dirdat/aa, EXTRACT extract, MEGABYTES 1")
    first = pair.trail_files()[0]
    sync = pair.start_sync()
    case.source.run("UPDATE orders SET state = repeat('x', 30000)", PAY)
    sync.until(lambda: not first.exists(), "the trail is purged")
    sync.stop()
    restore()
    case.stops()
    case.recovers_and_keeps_the_table()


@follows("Another server")
def test_another_server(case, own_server):
    pair, old = case.pair, case.source
    pair.source = case.source = own_server(fsync="off").new_database()
    pair.source_url = case.guide.examples["postgresql://app@db3/shop"] = pair.source.url
    case.source.run(ORDERS, PAY)
    case.stops()
    case.recovers()
    slots = f"SELECT count(*) FROM pg_replication_slots WHERE database = '{old.name}'"
    assert old.value(slots) == 0


def test_each_section_is_followed_and_listed_by_its_codes():
    _, *headings = read_sections(PAGE)
    assert set(headings) == covered
    table, _, sections = (ROOT / "docs" / PAGE).read_text().partition("\n## ")
    unlisted = set(re.findall(r"TR-\d+", sections)) ^ set(re.findall(r"TR-\d+", table))
    assert unlisted == {"TR-01300"}  # which is no stop
