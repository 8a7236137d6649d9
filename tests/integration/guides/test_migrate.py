"""Follows docs/guides/migrate.md there and back."""

from guides.guide import Guide

ORDER = "INSERT INTO orders (customer) VALUES (1) RETURNING id, state"
PREPARE, SWITCH, TURN, END = (
    "2. Prepare",
    "3. Switch",
    "4. Keep a way back",
    "5. Go back, or finish",
)


def test_the_guide(pg):
    examples = {
        "postgresql://app@db1/shop": pg.source_url,
        "postgresql://app@db2/shop": pg.target_url,
    }
    guide = Guide("guides/migrate.md", pg, examples)
    pg.source.run(*guide.sections["Migrating to PostgreSQL"]["sql"])

    sync = guide.start("1. Copy")
    pg.until_equal(sync)
    guide.assert_quotes(PREPARE, guide.run(PREPARE))
    guide.run(PREPARE)
    pg.source.run(ORDER)
    guide.assert_quotes(SWITCH, guide.run(SWITCH))
    sync.stop()
    guide.run(SWITCH)

    guide.run(TURN)
    assert pg.target.run(ORDER) == [(4, "new")]
    back = guide.start(TURN)
    pg.until_equal(back)
    guide.run(END)
    back.stop()
    guide.run(END)
    assert pg.source.run(ORDER) == [(5, "new")]
    slots = "SELECT count(*) FROM pg_replication_slots WHERE database = current_database()"
    assert pg.source.value(slots) == pg.target.value(slots) == 0
    guide.assert_followed()
