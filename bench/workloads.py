"""What is replicated, and how fast Tailrace is meant to be beside the fastest of its peers."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from harness.postgres import Database, Server, running_server

# Both servers, for all contenders. fsync and full-page writes are on, as they are by default.
SETTINGS: dict[str, object] = {
    "shared_buffers": "1GB",
    "max_wal_size": "20GB",
    "checkpoint_timeout": "1h",
    "autovacuum": "off",
    "wal_retrieve_retry_interval": "10ms",  # or a subscription waits up to 5 s to start
    "wal_sender_timeout": 0,
    "wal_receiver_timeout": 0,
}


@dataclass(frozen=True)
class Workload:
    key: str
    title: str
    prepare: Callable[[Database], None]
    backlog: Callable[[Database], None] | None  # without one, the load is what is timed
    goal: float | None  # without one, it is run once, for its memory


@contextmanager
def two_servers(version: int, **more: object) -> Iterator[tuple[Server, Server]]:
    settings = SETTINGS | more
    with running_server(version, settings) as source, running_server(version, settings) as target:
        yield source, target


def digest(database: Database) -> dict[str, object]:
    """Each table's row count, and a sum over its rows' hashes, as the server computes them."""
    tables = database.run("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    hashes = "SELECT count(*), sum(hashtextextended(t::text, 0)::numeric) FROM {} t"
    with closing(database.connect()) as connection, connection.cursor() as cursor:
        return {
            name: cursor.execute(hashes.format(name)) or cursor.fetchone() for (name,) in tables
        }


def settle(*servers: Server) -> None:
    for server in servers:
        server.database().run("CHECKPOINT")
    os.sync()


def empty_source(server: Server) -> Database:
    source = server.new_database()
    source.run(f"ALTER DATABASE {source.name} SET synchronous_commit = off")  # to write it sooner
    return source


def new_source(server: Server) -> Database:
    source = empty_source(server)
    source.run("CREATE TABLE marker (id int PRIMARY KEY, n int); INSERT INTO marker VALUES (0, 0)")
    return source


def end_backlog(source: Database) -> None:
    source.run("SET synchronous_commit = on", "UPDATE marker SET n = n + 1")


def pgbench(source: Database, *arguments: object) -> None:
    source.server.program("pgbench", *arguments, source.url)


def pgbench_tables(scale: int) -> Callable[[Database], None]:
    def prepare(source: Database) -> None:
        pgbench(source, "--initialize", "--scale", scale)
        source.run("ALTER TABLE pgbench_history REPLICA IDENTITY FULL")

    return prepare


def pgbench_transactions(source: Database) -> None:
    pgbench(source, "--no-vacuum", "--protocol=prepared", "--client=4", "--transactions=25000")


def events_table(source: Database) -> None:
    source.run("CREATE TABLE events (id bigint PRIMARY KEY, at timestamptz, note text)")


def one_row_commits(source: Database) -> None:
    source.run(
        """DO $$ BEGIN FOR i IN 1..300000 LOOP
               INSERT INTO events VALUES (i, clock_timestamp(), md5(i::text)); COMMIT;
           END LOOP; END $$"""
    )


def large_update(source: Database) -> None:
    source.run("UPDATE pgbench_accounts SET abalance = abalance + 1")


def huge_transaction(source: Database) -> None:
    source.run(
        "INSERT INTO events SELECT i, now(), repeat(md5(i::text), 32)"
        " FROM generate_series(1, 2 * 1024 * 1024) i"
    )


def shop_tables(source: Database) -> None:
    source.run(
        """CREATE TABLE customers (id int PRIMARY KEY, email text NOT NULL UNIQUE, spent int,
                                   about text);
           CREATE TABLE orders (id int PRIMARY KEY, code text NOT NULL UNIQUE,
                                customer int REFERENCES customers, state text, note text);
           CREATE TABLE lines (id int PRIMARY KEY, of_order int REFERENCES orders, place int,
                               description text, UNIQUE (of_order, place));
           INSERT INTO customers
               SELECT i, md5(i::text) || '@example.com', 0, repeat(md5(i::text), 16)
               FROM generate_series(1, 50000) i"""
    )


def shop_transactions(source: Database) -> None:
    """Each places an order of three lines, and ships an earlier one. Some change an address."""
    source.run(
        """DO $$ DECLARE buyer int; BEGIN FOR i IN 1..50000 LOOP
               buyer := 1 + (i::bigint * 7919) % 50000;
               INSERT INTO orders VALUES (i, md5(i::text), buyer, 'new', repeat(md5(i::text), 48));
               INSERT INTO lines SELECT 3 * i + n, i, n, repeat(md5(n::text), 8)
                   FROM generate_series(0, 2) n;
               UPDATE customers SET spent = spent + 3,
                   email = CASE WHEN i % 20 = 0 THEN i || '@example.org' ELSE email END
                   WHERE id = buyer;
               UPDATE orders SET state = 'shipped' WHERE id = i / 2;
               COMMIT;
           END LOOP; END $$"""
    )


WORKLOADS = [
    Workload(
        "pgbench", "100,000 pgbench transactions", pgbench_tables(10), pgbench_transactions, 3
    ),
    Workload("commits", "300,000 one-row commits", events_table, one_row_commits, 4),
    Workload("update", "one UPDATE of 1,000,000 rows", pgbench_tables(10), large_update, 1.2),
    Workload("shop", "50,000 orders, with foreign keys", shop_tables, shop_transactions, 1.5),
    Workload("load", "load of 3,000,000 pgbench rows", pgbench_tables(30), None, 1.1),
    Workload("huge", "one transaction of 2 GB (one run)", events_table, huge_transaction, None),
]
