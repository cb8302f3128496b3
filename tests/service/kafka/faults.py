"""Making a worker signal itself at one exact step of a commit. The product has no such hooks."""

import itertools
import os
import signal
import sys
from functools import wraps
from pathlib import Path

from kafka import KafkaConsumer, KafkaProducer
from kafka.errors import CommitFailedError, CorruptRecordError

from streamcredal.service.kafka import state_topic
from streamcredal.service.kafka.internals import Producer

STEPS = [
    "begun",
    "sent predictions",
    "sent dead_letters",
    "sent waiting",
    "sent state",
    "sent part of a snapshot",
    "flushed",
    "sent offsets",
    "committed",
]


def fail_commits(numbers):
    """Make these attempts to commit, counted from 1, raise instead."""
    original, attempts = KafkaProducer.commit_transaction, itertools.count(1)

    def commit(producer):
        if next(attempts) in numbers:
            raise CommitFailedError
        original(producer)

    KafkaProducer.commit_transaction = commit


def fail_polls(while_exists):
    """Make the polls of a group's consumer raise for as long as a file exists."""
    original = KafkaConsumer.poll

    def poll(consumer, **options):
        if consumer.config["group_id"] and Path(while_exists).exists():
            raise CorruptRecordError
        return original(consumer, **options)

    KafkaConsumer.poll = poll


def arm(step, after_commits, name="SIGKILL"):
    commits, fired = 0, False

    def reached(producer, this_step):
        nonlocal commits, fired
        if this_step == step and commits >= after_commits and not fired:
            fired = True
            if step.startswith("sent"):
                producer.flush()  # so that the broker really holds the half-done work
            print(f"{name} at {step}", file=sys.stderr, flush=True)
            os.kill(os.getpid(), getattr(signal, name))
        commits += this_step == "committed"

    def after(method, step_of):
        original = getattr(Producer, method)

        @wraps(original)
        def patched(producer, *arguments):
            result = original(producer, *arguments)
            reached(producer, step_of(*arguments))
            return result

        setattr(Producer, method, patched)

    def send_to(producer, place, messages, original=Producer.send_to):
        is_snapshot = messages[0][0].startswith(b"snapshot")
        sent = "part of a snapshot" if is_snapshot else place.topic.split(".")[-1]
        yield from original(producer, place, messages[:1])
        reached(producer, f"sent {sent}")
        yield from original(producer, place, messages[1:])

    after("begin_transaction", lambda: "begun")
    Producer.send_to = send_to
    after("flush", lambda *_: "flushed")
    after("send_offsets_to_transaction", lambda *_: "sent offsets")
    after("commit_transaction", lambda: "committed")
    state_topic.SNAPSHOT_AFTER_CHANGES, state_topic.PART_BYTES = 4, 4000
