"""Nothing is sent twice when Kafka drops a group's offsets. Deleting the group does the same."""

import pytest
from kafka import OffsetAndMetadata, TopicPartition

from streamcredal.errors import ServiceError
from streamcredal.service import load_config
from streamcredal.service.kafka import dead_letter_counts, resend
from tests.deployment import wait_until
from tests.service.kafka.loops import routing


def expire(service, group):
    wait_until(lambda: service.admin.delete_groups([group]) == {group: "OK"}, 20)
    assert not service.admin.list_group_offsets(group)[group]


def test_the_router_keeps_its_place(deploy):
    service = deploy()
    config, group = load_config(service.config), f"{service.name}.review"
    replies = TopicPartition(f"{service.name}.predictions", 0)
    service.fork()

    def answer(*ids):
        service.send({"id": case, "age": 70} for case in ids)
        wait_until(lambda: ids[-1] in [reply["id"] for reply in service.read()])

    def bookmark():
        return [int(record.value) for record in service.records("bookmarks")[-1:]]

    def end():
        return service.admin.list_partition_offsets({replies: -1})[replies].offset

    answer(1, 2)
    # An earlier release routed these, and left only the group's offsets.
    service.admin.alter_group_offsets(group, {replies: OffsetAndMetadata(end())})
    with routing(config):
        wait_until(lambda: bookmark() == [end()], 20)
    expire(service, group)
    answer(3, 4)
    with routing(config):
        wait_until(lambda: bookmark() == [end()], 20)  # past the worker's last marker too
    expire(service, group)
    answer(5)
    with routing(config):
        assert [reply["id"] for reply in service.read("review", 3, 20)] == [3, 4, 5]

    answer(6)
    service.admin.delete_records({replies: end()})
    words = f"{replies.topic}:0 --reset-offsets --to-earliest"
    with pytest.raises(ServiceError, match=words), routing(config) as router:
        router.exception(20)
    service.admin.alter_group_offsets(group, {replies: OffsetAndMetadata(end())})  # as it says
    answer(7)
    with routing(config):
        assert [reply["id"] for reply in service.read("review", 4, 20)] == [3, 4, 5, 7]


def test_resend_keeps_its_place(deploy):
    service = deploy()
    config, group = load_config(service.config), f"{service.name}.resend.invalid_json"
    service.send([b"{first", b"{second", b"{third"])
    worker = service.fork()
    service.read("dead_letters", 3)
    worker.leave()
    # An earlier release sent the first back, and left only the group's offsets.
    letters = TopicPartition(f"{service.name}.dead_letters", 0)
    after_first = OffsetAndMetadata(service.records("dead_letters")[0].offset + 1)
    service.admin.alter_group_offsets(group, {letters: after_first})
    assert dead_letter_counts(config) == {"invalid_json": 2}
    expire(service, group)
    assert resend(config, "invalid_json") == (2, 0)
    expire(service, group)
    assert dead_letter_counts(config) == {}
    assert resend(config, "invalid_json") == (0, 0)

    service.admin.delete_topics([letters.topic])  # its successor's offsets start again from 0
    wait_until(lambda: letters.topic not in service.admin.list_topics())
    service.fork().await_log("Dead letters")
    wait_until(lambda: dead_letter_counts(config) == {"invalid_json": 2}, 20)
