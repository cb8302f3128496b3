"""Classify each row of a file, then learn it; a row with no label is only classified."""

import argparse
import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamcredal.cli import file_options, options
from streamcredal.cli.notices import announce_compiling, progress
from streamcredal.errors import InputError

if TYPE_CHECKING:
    from streamcredal.classifiers import CountingClassifier
    from streamcredal.evaluate import Curve
    from streamcredal.files.tables import FileOptions, OpenTable
    from streamcredal.service import Config
    from streamcredal.service.table_run import Listener, TableRun


def add_arguments(parser: argparse.ArgumentParser) -> None:
    file_options.add_arguments(parser)
    options.add_model(parser)
    add = parser.add_argument
    add(
        "--config",
        metavar="TOML",
        help="take the columns and settings from a service's configuration",
    )
    add("--model", metavar="IN", help="go on from a saved model")
    add(
        "--shuffle",
        type=options.at_least(0),
        metavar="SEED",
        help="take the rows in a random order",
    )
    add(
        "--orders",
        type=options.at_least(1),
        metavar="N",
        help="average the curve over N random orders",
    )
    add("--predictions", metavar="OUT", help="write each row's answer, as .jsonl or .csv")
    add("--curve", metavar="OUT", help="write the indeterminacy curve, as .png, .svg or .csv")
    add("--report", metavar="OUT.html", help="write the monitor's charts as one file")
    add("--save", metavar="OUT", help="save the model")
    add("--json", action="store_true", help="print the figures as one JSON object")


def main(arguments: argparse.Namespace) -> None:
    options.check_outputs(
        [
            arguments.file,
            arguments.config,
            None if arguments.model == arguments.save else arguments.model,
        ],
        predictions=(arguments.predictions, (".jsonl", ".csv")),
        curve=(arguments.curve, (".png", ".svg", ".csv")),
        report=(arguments.report, (".html", ".htm")),
        save=(arguments.save, ()),
    )
    announce_compiling()
    from streamcredal import evaluate
    from streamcredal.classifiers.warming import warm_kernels
    from streamcredal.files.chunks import joined, shuffled
    from streamcredal.files.tables import open_table
    from streamcredal.service.table_run import TableRun

    config, model, reading = _starting_point(arguments)
    reading.while_surveying = warm_kernels
    with ExitStack() as stack:
        listeners = list(_listeners(arguments, stack))
        with open_table(arguments.file, reading) as table:
            model = model if config and model else _model_for(table, model, arguments)
            chunks, whole = table.chunks(), None
            if arguments.orders or arguments.shuffle is not None:
                whole = joined(list(chunks))
                chunks = (
                    iter([whole])
                    if arguments.shuffle is None
                    else shuffled(whole, arguments.shuffle)
                )
            run = TableRun(model, config, listeners)
            with progress("Classifying", table.rows) as advance:
                for chunk in chunks:
                    run.feed(chunk)
                    advance(chunk.features.length)
        curve = run.curve()
        if arguments.orders and whole:
            with progress("Random orders", arguments.orders) as advance:
                curve = evaluate.indeterminacy_curve(
                    model,
                    whole.features,
                    whole.labels,
                    arguments.orders,
                    arguments.shuffle or 0,
                    lambda: advance(1),
                )
        if arguments.curve:
            curve.save(arguments.curve, f"Indeterminacy curve of {Path(arguments.file).name}")
        if arguments.save:
            model.save(arguments.save)
    if arguments.json:
        print(json.dumps(run.summary()))
    else:
        _print_summary(arguments.file, run, curve)


def _listeners(arguments: argparse.Namespace, stack: ExitStack) -> Iterator["Listener"]:
    """Open the outputs that need every prediction. They appear only if the run succeeds."""
    if arguments.predictions:
        from streamcredal.service.table_run import prediction_writer

        yield stack.enter_context(prediction_writer(arguments.predictions))
    if arguments.report:
        from streamcredal.monitor.report import report_writer

        yield stack.enter_context(report_writer(arguments.report, Path(arguments.file).name))


def _starting_point(
    arguments: argparse.Namespace,
) -> tuple["Config | None", "CountingClassifier | None", "FileOptions"]:
    """Return the configuration and the model, where either is given, and how to read the file."""
    from streamcredal import load
    from streamcredal.service import load_config
    from streamcredal.service.shards import starting_model

    settings = options.given_settings(arguments)
    if arguments.config:
        if settings:
            raise InputError("with --config, the model's settings come from its [model] section")
        config = load_config(arguments.config)
        config.model.start = arguments.model or config.model.start
        return (
            config,
            starting_model(config),
            file_options.file_options(arguments, config.expected()),
        )
    if not arguments.model:
        return None, None, file_options.file_options(arguments)
    from streamcredal.files.tables import Expected

    saved = load(arguments.model)
    counts = saved.counts
    known = {
        str(name): None if vocabulary is None else list(vocabulary.codes) * vocabulary.declared
        for name, vocabulary in zip(counts.positions, counts.vocabularies, strict=True)
    }
    expected = Expected(classes=counts.classes, features=known)
    return None, saved, file_options.file_options(arguments, expected)


def _model_for(
    table: "OpenTable", saved: "CountingClassifier | None", arguments: argparse.Namespace
) -> "CountingClassifier":
    """Make the model for a table, or widen a saved one to the table's classes and features."""
    from streamcredal import NaiveCredalClassifier

    settings = options.model_settings(arguments, table)
    nominal: dict[Any, Any] = table.nominal
    if saved is None:
        return NaiveCredalClassifier(classes=table.classes, nominal_attributes=nominal, **settings)
    if unknown := settings.keys() - saved._get_params().keys():
        raise InputError(f"a {type(saved).__name__} has no setting {unknown.pop()}")
    return saved.with_settings(
        classes=[*saved.counts.classes, *table.classes],
        nominal_attributes=nominal | dict(saved.counts.declarations.nominal),
        **settings,
    )


def _print_summary(name: str, run: "TableRun", curve: "Curve") -> None:
    from streamcredal.report import terminal

    console, counts = terminal.console(), run.model.counts
    numeric, orders = counts.vocabularies.count(None), len(curve.sizes)
    console.print(
        terminal.printable(
            f"{name}: {run.records:,} records, {len(counts.classes)} classes, {numeric} numeric "
            f"and {len(counts.positions) - numeric} nominal features\n"
        ),
        soft_wrap=True,
    )
    console.print("Classes in an answer" + (f", mean of {orders} random orders" * (orders > 1)))
    console.print(terminal.curve_chart(curve, console.encoding) + "\n")
    console.print(
        terminal.figures_table({"all rows": run.tally(), "2nd half": run.tally(run.records // 2)})
    )
