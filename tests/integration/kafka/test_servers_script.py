"""scripts/servers, and the harness's own view of a broker, on which the other tests rest."""

import signal
import socket
import subprocess
from pathlib import Path

import pytest
from confluent_kafka.admin import AdminClient

from harness.kafka import PATIENCE, is_installed
from support import unavailable

SCRIPT = Path(__file__).parents[3] / "scripts/servers"


@pytest.mark.slow
def test_the_script_prints_a_url_and_cleans_up_on_a_signal(tmp_path, monkeypatch):
    if not is_installed():
        unavailable("Kafka is not installed: run scripts/test")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with subprocess.Popen([SCRIPT, "kafka"], stdout=subprocess.PIPE, text=True) as script:
        try:
            scheme, _, servers = script.stdout.readline().strip().partition("://")
            assert scheme == "kafka"
            cluster = AdminClient({"bootstrap.servers": servers}).list_topics(timeout=PATIENCE)
            (node,) = cluster.brokers.values()
        finally:
            script.send_signal(signal.SIGTERM)
    assert script.returncode == 0
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((node.host, node.port))


def test_the_judge_sees_what_is_committed_and_kept(broker):
    broker.create_topic("judged", 2, {"retention.ms": 86_400_000})
    assert broker.topics("judged") == ["judged"]
    assert broker.topic_settings("judged")["retention.ms"] == "86400000"
    broker.set_topic_settings("judged", {"retention.ms": -1})
    producer = broker.producer({"transactional.id": "judged"})
    producer.init_transactions(PATIENCE)
    for value, end in ((b"no", producer.abort_transaction), (b"yes", producer.commit_transaction)):
        producer.begin_transaction()
        for partition in (0, 1):
            producer.produce("judged", value, b"key", partition, headers={"name": b"text"})
        producer.flush()
        end(PATIENCE)
    broker.settle("judged")
    assert [each[1:6] for each in broker.messages("judged")] == [
        (partition, 2, b"key", b"yes", [("name", b"text")]) for partition in (0, 1)
    ]
    assert len(broker.messages("judged", committed=False)) == 4
    assert broker.delete_records("judged") == 4
    assert broker.offsets("judged") == (4, 4)
    assert [each.partition for each in broker.messages("judged")] == [1]
    broker.delete_topic("judged")
    assert broker.messages("judged") == []
