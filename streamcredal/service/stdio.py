"""The processor on JSON Lines, with no broker. It remembers nothing after its input ends."""

import io
import time
from collections.abc import Iterator
from typing import IO, NamedTuple

import msgspec

from streamcredal.classifiers.warming import warm_service_kernels
from streamcredal.errors import MAX_MESSAGE_BYTES
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.config import Config, OwnDecoders
from streamcredal.service.ledger import IDS_IN_A_BLOCK, Ledger
from streamcredal.service.messages import Derivation
from streamcredal.service.processor import Processor


class Line(NamedTuple):
    value: bytes | None
    offset: int
    topic: str = "stdin"
    partition: int = 0
    key: bytes | None = None


def _arrived_lines(source: io.BufferedIOBase) -> Iterator[list[bytes]]:
    """Give the complete lines as they come. Of one far past the limit, only the start is kept."""
    unfinished = b""
    while data := source.read1(2**20):
        *lines, unfinished = (unfinished + data).split(b"\n")
        unfinished = unfinished[: 4 * MAX_MESSAGE_BYTES]
        yield lines
    yield [unfinished]


def serve_stdio(
    config: Config,
    source: io.BufferedIOBase,
    sink: IO[bytes],
    derivation: Derivation | None = None,
    decoder: OwnDecoders | None = None,
) -> None:
    """Write a reply or a dead letter for each line that is not blank, in order."""
    config = config.with_decoder(decoder)
    config.check_paths(derivation.inputs if derivation else ())
    blueprint, model = Blueprint.starting(config)
    warm_service_kernels(model.kind, config.service.explain, config.service.next_tests)
    processor = Processor(blueprint, model, derivation)
    ledger, encoder, read = Ledger(config.service), msgspec.json.Encoder(), 0
    for lines in _arrived_lines(source):
        messages = [Line(line, offset) for offset, line in enumerate(lines, read) if line.strip()]
        read += len(lines)
        output = processor.process(0, ledger, messages, time.time())
        objects = [*(reply for _, reply in output.replies), *output.dead_letters]
        if output.dead_letters:
            objects.sort(key=lambda item: getattr(item, "offset", read))
        sink.write(encoder.encode_lines(objects))
        sink.flush()
        if output.halt:
            raise output.halt
        if sum(map(len, ledger.unsealed)) >= min(IDS_IN_A_BLOCK, config.service.remembered_ids):
            ledger.seal()
        ledger.writes.clear()
