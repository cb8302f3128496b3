"""Reading a stored copy of one partition's state and waiting topics, without a broker."""

import base64
import json
from types import SimpleNamespace

from streamcredal.service.kafka.state_topic import ShardLog
from streamcredal.service.ledger import Ledger
from streamcredal.service.processor import Processor
from streamcredal.service.shards import Snapshot
from streamcredal.service.stdio import Line


def _records(pairs):
    for offset, (key, text) in enumerate(pairs):
        value = text and base64.b64decode(text)
        yield SimpleNamespace(key=key.encode(), value=value, offset=offset, timestamp=0)


def restored(blueprint, stored):
    writes = list(filter(None, map(ShardLog().read, _records(stored["state"]))))
    last = max(i for i, write in enumerate(writes) if isinstance(write, Snapshot))
    snapshot, *changes = writes[last:]
    model, ledger = blueprint.build(snapshot.state), Ledger(blueprint.config.service)
    for delta in (delta for change in changes for delta in change.deltas):
        blueprint.apply(delta, model)
    for record in _records(stored["waiting"]):
        ledger.read_entry(record.key, record.value, record.offset)
    ledger.finish_reading([ids for change in changes for ids in change.ids])
    return model, ledger, writes[-1].progress


def carried_on(blueprint, model, ledger, messages):
    """Return the kinds of the replies to some messages, and the reasons of their dead letters."""
    lines = [Line(json.dumps(message).encode(), 0) for message in messages]
    output = Processor(blueprint, model).process(0, ledger, lines, 0)
    kinds = [type(reply).__name__ for _, reply in output.replies]
    return kinds, [letter.reason for letter in output.dead_letters]
