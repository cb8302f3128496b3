"""Judging a service by its topics alone, after whatever was done to it."""

import json
from collections import Counter

from streamcredal.service import load_config
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.kafka import export
from tests.samples import counts_by_name


def without_time(replies):
    """Return the service's replies as `run` would write them."""
    assert all("time" in reply for reply in replies)
    return [{name: value for name, value in reply.items() if name != "time"} for reply in replies]


def verify(service, sent):
    """`sent` holds (message, (partition, offset)) for every input, in the order of sending."""
    replies, letters = service.read(), service.read("dead_letters")
    answered = Counter((a["partition"], a["offset"]) for a in replies + letters)
    assert answered == Counter(source for _, source in sent)

    waiting, learnt, refused = {}, {}, set()
    for message, source in sent:
        if not isinstance(message, dict) or message["id"] in learnt:
            refused.add(source)
        elif message.get("diagnosis") is None:
            waiting[message["id"]] = waiting.get(message["id"], {}) | message
        else:
            learnt[message["id"]] = waiting.pop(message["id"], {}) | message
    assert {(letter["partition"], letter["offset"]) for letter in letters} == refused
    issued = {r["id"]: r["set"] for r in replies if r["event"] == "prediction"}
    assert all(r["set"] == issued[r["id"]] for r in replies if r["event"] == "outcome")

    config = load_config(service.config)
    single_pass, exported = Blueprint(config).build(), export(config)
    for record in learnt.values():
        single_pass.learn_one({k: record[k] for k in config.records.features}, record["diagnosis"])
    single_pass.rediscretize()
    exported.rediscretize()
    assert counts_by_name(exported) == counts_by_name(single_pass)
    return json.dumps({"inputs": len(sent), "dead letters": len(letters), "learnt": len(learnt)})
