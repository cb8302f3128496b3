"""Two loops written by hand, for the worker to be timed beside: LOOP ADDRESS TOPIC ROLE ..."""

import json
import sys

from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata
from river import naive_bayes

TUNED = {"metrics_enabled": False}


def usual_loop(address, topic, role):
    """kafka-python, json and river, as tutorials write it: no transactions."""
    consumer = KafkaConsumer(
        topic, bootstrap_servers=address, group_id="usual" + topic, auto_offset_reset="earliest"
    )
    producer, model = KafkaProducer(bootstrap_servers=address), naive_bayes.GaussianNB()
    for record in consumer:
        x = json.loads(record.value)
        id, label = x.pop("id"), x.pop("label")
        reply = {"id": id, "best": model.predict_one(x)}
        model.learn_one(x, label)
        producer.send(f"{topic}.{role}", json.dumps(reply).encode(), record.key)


def idle_loop(address, topic, *roles):
    """A transaction a poll, with the worker's Kafka settings: a constant message to each role."""
    consumer = KafkaConsumer(
        topic,
        bootstrap_servers=address,
        group_id="idle" + topic,
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        isolation_level="read_committed",
        max_poll_records=5000,
        max_partition_fetch_bytes=2**21,
        **TUNED,
    )
    producer = KafkaProducer(
        bootstrap_servers=address,
        transactional_id=topic,
        batch_size=2**18,
        linger_ms=50,
        retry_backoff_ms=20,
        **TUNED,
    )
    producer.init_transactions()
    targets = [f"{topic}.{role}" for role in roles]
    while True:
        if polled := consumer.poll(timeout_ms=1000):
            producer.begin_transaction()
            for source, batch in polled.items():
                for target in targets:
                    for record in batch:
                        producer.send(target, b'{"id":1}', record.key, None, source.partition)
            offsets = {p: OffsetAndMetadata(batch[-1].offset + 1) for p, batch in polled.items()}
            producer.send_offsets_to_transaction(offsets, consumer.group_metadata())
            producer.commit_transaction()


if __name__ == "__main__":
    {"usual": usual_loop, "idle": idle_loop}[sys.argv[1]](*sys.argv[2:])
