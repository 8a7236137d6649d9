"""Follows docs/guides/kafka.md from its first step to its last."""

from guides.guide import Guide
from harness.waiting import wait_until

READ = "3. Read the changes"


def test_the_guide(stream, broker):
    source = stream.source
    examples = {
        "postgresql://app@db1/shop": source.url,
        "broker:9092": broker.servers,
        "shop": stream.prefix,
    }
    guide = Guide("guides/kafka.md", stream, examples)
    source.run(*guide.sections["Streaming to Kafka"]["sql"])

    def until_published(sync, operations):
        def published():
            return "".join(event["op"] for event in stream.events("orders", settled=False))

        sync.until(lambda: len(published()) >= len(operations), f"{operations} are published")
        assert published() == operations

    guide.assert_quotes("1. Look at the plan", guide.run("1. Look at the plan"))
    assert broker.topics(stream.prefix) == []

    sync = guide.start("2. Start")
    until_published(sync, "rr")
    sync.until(lambda: stream.status("extract")["state"] == "running", "the load has ended")
    guide.run(READ)
    until_published(sync, "rrucd")
    broker.settle(stream.prefix)
    guide.assert_quotes(READ, guide.run(READ))
    guide.assert_quotes(READ, guide.run(READ))

    sync.kill()
    source.run("UPDATE orders SET state = 'sent' WHERE id = 1")
    sync = guide.start("4. Stop and resume")
    until_published(sync, "rrucdu")
    guide.run("5. Publish a table again")
    until_published(sync, "rrucdutrr")
    sync.stop()

    guide.run("6. Finish")
    slots = f"SELECT count(*) FROM pg_replication_slots WHERE database = '{source.name}'"
    wait_until(lambda: source.value(slots) == 0, "the source holds no log")
    guide.assert_followed()
