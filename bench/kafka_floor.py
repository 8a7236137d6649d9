"""What a broker needs by itself to take messages that are encoded and compressed already."""

import struct
import time
from collections.abc import Iterator

from crc32c import crc32c

from harness import kafka_requests
from harness.kafka import Broker

# Places in a batch of records, and bits of its attributes.
SIZE, CHECKSUM, ATTRIBUTES, PRODUCER, COUNT = 8, 17, 21, 43, 57
TRANSACTIONAL, CONTROL = 0x10, 0x20


def _stored_batches(broker: Broker, topic: str) -> Iterator[bytearray]:
    """From the broker's files, made to be of no producer and no transaction."""
    for segment in sorted((broker.data / f"{topic}-0").glob("*.log")):
        with segment.open("rb") as file:
            while head := file.read(SIZE + 4):
                batch = bytearray(SIZE) + head[SIZE:] + file.read(int.from_bytes(head[SIZE:]))
                if not batch[ATTRIBUTES + 1] & CONTROL:
                    batch[ATTRIBUTES + 1] &= ~TRANSACTIONAL
                    batch[PRODUCER:COUNT] = struct.pack(">qhi", -1, -1, -1)
                    batch[CHECKSUM:ATTRIBUTES] = crc32c(batch[ATTRIBUTES:]).to_bytes(4)
                    yield batch


def rewrite(broker: Broker, topics: list[str], count: int) -> float:
    """The seconds in which it takes those topics' batches again, one after another."""
    batches = [batch for topic in topics for batch in _stored_batches(broker, topic)]
    copy = f"floor_{topics[0]}"
    broker.create_topic(copy)
    broker.offsets(copy)  # so that it has a leader
    started = time.monotonic()
    kafka_requests.produce((broker.address, broker.port), copy, batches)
    seconds = time.monotonic() - started
    if broker.offsets(copy) != (0, count):
        raise SystemExit("the floor's topic lacks messages")
    broker.delete_topic(copy)
    return seconds
