"""Each new source works into each target, and each other source into MySQL, through DDL."""

import pytest

pytestmark = [pytest.mark.any_source, pytest.mark.verified]

FROM_MYSQL = [
    f"{source}-{target}"
    for source in ("mariadb", "mysql")
    for target in ("postgres15", "sqlite", "oracle", "mariadb", "mysql")
]


@pytest.mark.parametrize("route", [*FROM_MYSQL, "oracle-mariadb", "oracle-mysql"])
def test_a_load_changes_and_evolution(make_pair, route):
    pair = make_pair(route)
    steps = (
        "CREATE TABLE t (id int PRIMARY KEY, s varchar(3), n numeric(5,2), gone int, b bytea);"
        "INSERT INTO t VALUES (1, '€', 1.25, 1, '\\x00ff'), (2, NULL, -3, 2, NULL);"
        "CREATE TABLE plain (a int, f float8); INSERT INTO plain VALUES (1, 0.1), (1, 0.1)",
        "INSERT INTO t VALUES (3, 'c', 0, 3); UPDATE t SET id = 4 WHERE id = 2",
        "ALTER TABLE t ADD c int DEFAULT 7, ALTER s TYPE varchar(9); UPDATE t SET s = 'longer'",
        "ALTER TABLE t RENAME n TO m; ALTER TABLE t DROP gone; CREATE INDEX by_s ON t (s)",
        "INSERT INTO t (id, m) VALUES (5, 5.5); DELETE FROM t WHERE id = 3",
        "ALTER TABLE plain RENAME TO renamed; UPDATE renamed SET a = 2",
        "CREATE TABLE later (k varchar(9) PRIMARY KEY); INSERT INTO later VALUES ('a'), ('b')",
        "TRUNCATE later; INSERT INTO later VALUES ('c')",
    )
    if route.startswith("oracle"):  # where rows that are older than several changes need a reload
        for step in steps:
            pair.source.run(step)
            pair.sync_and_compare()
    else:
        pair.replicates(*steps)
