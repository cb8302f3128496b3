"""Send a file's rows to the records topic."""

import argparse
import sys
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from streamcredal.cli import file_options, options
from streamcredal.cli.notices import notify

if TYPE_CHECKING:
    from streamcredal.files.chunks import Chunk
    from streamcredal.service import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    file_options.add_arguments(parser, columns=False)
    add = parser.add_argument
    add("config", metavar="CONFIG", help="the service's configuration")
    add("--rate", type=options.at_least(0.001, float), metavar="N", help="rows a second, at most")
    add("--id-prefix", default="", metavar="TEXT", help="put before the number of a row with no id")
    add(
        "--partitions",
        type=options.at_least(1),
        default=1,
        metavar="N",
        help="if the topic is new (default: 1)",
    )
    add("--stdout", action="store_true", help="print the messages, as for serve --stdio")


def _messages(chunk: "Chunk", ids: list[Any], config: "Config") -> Iterator[tuple[bytes, bytes]]:
    import msgspec

    from streamcredal.schema.columns import cells_of
    from streamcredal.schema.ids import id_key
    from streamcredal.service.decoding.fields import flat_message

    columns = {
        config.records.id: ids,
        **chunk.feature_cells(),
        config.records.target: cells_of(chunk.labels),
    }
    encode = msgspec.json.encode if config.records.is_flat_json else partial(flat_message, "replay")
    for row in zip(*columns.values(), strict=True):
        message = dict(zip(columns, row, strict=True))
        if row[-1] is not None and row.count(None) == len(row) - 2:
            # With nothing but nulls beside its label, it would be a label alone.
            message |= dict.fromkeys(config.records.features, "")
        yield (id_key(row[0]) or "").encode(), encode(message)


def main(arguments: argparse.Namespace) -> None:
    from streamcredal.cli.starting_point import expected_by
    from streamcredal.files.tables import open_table
    from streamcredal.service import load_config
    from streamcredal.service.blueprint import Blueprint

    config = load_config(arguments.config)
    expected = expected_by(Blueprint.as_known_here(config).build(), complete=True)
    reading = file_options.file_options(arguments, expected)
    reading.paths = config.records.paths
    with open_table(arguments.file, reading) as table:
        # All is read now, so that a bad row or id is found before any is sent.
        chunks = [(chunk, chunk.ids(arguments.id_prefix)) for chunk in table.chunks()]
    messages = (message for chunk, ids in chunks for message in _messages(chunk, ids, config))
    if arguments.stdout:
        sys.stdout.buffer.writelines(value + b"\n" for _, value in messages)
        return
    from streamcredal.service.kafka import replay

    sent = replay(config, messages, arguments.rate, arguments.partitions)
    notify(f"Sent {sent:,} records to {config.kafka.records}.")
