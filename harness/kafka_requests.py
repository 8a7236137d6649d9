"""Requests that Debian 12's Python client lacks."""

import socket
import struct
from collections.abc import Iterable, Iterator

PRODUCE = 0
DELETE_RECORDS = 21
CREATE_ACLS = 30
TIMEOUT_MS = 120_000

RESOURCES = {"Topic": 2, "Group": 3, "Cluster": 4, "TransactionalId": 5}
OPERATIONS = {"Read": 3, "Write": 4, "Create": 5, "Delete": 6, "Describe": 8, "DescribeConfigs": 10}
PREFIXED = 4
ALLOW = 3

Server = tuple[str, int]


def _text(text: str) -> bytes:
    return struct.pack(">h", len(text.encode())) + text.encode()


def _exchange(server: Server, kind: int, version: int, bodies: Iterable[bytes]) -> Iterator[bytes]:
    """Yields what follows each answer's number."""
    head = struct.pack(">hhi", kind, version, 0) + _text("harness")
    with socket.create_connection(server) as connection, connection.makefile("rb") as answers:
        for body in bodies:
            connection.sendall(struct.pack(">i", len(head) + len(body)) + head + body)
            (size,) = struct.unpack(">i", answers.read(4))
            yield answers.read(size)[4:]


def _ask(server: Server, kind: int, body: bytes) -> bytes:
    """In version 1 of the request. Returns what follows the answer's throttle time."""
    (answer,) = _exchange(server, kind, 1, [body])
    return answer[4:]


def produce(server: Server, topic: str, batches: Iterable[bytearray]) -> None:
    """Whole batches of records, to the first partition. Each waits for all replicas."""
    start = struct.pack(">hhii", -1, -1, TIMEOUT_MS, 1) + _text(topic) + struct.pack(">ii", 1, 0)
    bodies = (start + struct.pack(">i", len(batch)) + batch for batch in batches)
    for answer in _exchange(server, PRODUCE, 3, bodies):
        error, *_ = struct.unpack(">hqqi", answer[-22:])
        if error:
            raise RuntimeError(f"producing to {topic} failed with Kafka's error {error}")


def delete_records(server: Server, topic: str, partition: int, before: int) -> int:
    body = struct.pack(">i", 1) + _text(topic)
    body += struct.pack(">iiqi", 1, partition, before, TIMEOUT_MS)
    first, error = struct.unpack(">qh", _ask(server, DELETE_RECORDS, body)[-10:])
    if error:
        raise RuntimeError(f"deleting records of {topic} failed with Kafka's error {error}")
    return int(first)


def allow(server: Server, user: str, operation: str, resource: str, prefix: str) -> None:
    body = struct.pack(">ib", 1, RESOURCES[resource]) + _text(prefix) + bytes([PREFIXED])
    body += _text(f"User:{user}") + _text("*") + bytes([OPERATIONS[operation], ALLOW])
    _, error = struct.unpack_from(">ih", _ask(server, CREATE_ACLS, body))
    if error:
        raise RuntimeError(f"allowing {operation} on {prefix} failed with Kafka's error {error}")
