"""Classify each row of a file, then learn it; a row with no label is only classified."""

import argparse
import json
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from streamcredal.cli import file_options, model_options, options
from streamcredal.cli.notices import notify_set_aside, progress
from streamcredal.errors import InputError

if TYPE_CHECKING:
    from streamcredal.classifiers.interface import Model
    from streamcredal.evaluate import Curve
    from streamcredal.evaluate.file_run import FileRun, Listener
    from streamcredal.monitor.report import RunReport


def add_arguments(parser: argparse.ArgumentParser) -> None:
    file_options.add_arguments(parser)
    model_options.add_arguments(parser)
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
    add("--explain", action="store_true", help="add each row's explanation to --predictions")
    add("--curve", metavar="OUT", help="write the indeterminacy curve, as .png, .svg or .csv")
    add("--report", metavar="OUT.html", help="write the run's figures and charts as one page")
    add("--save", metavar="OUT", help="save the model")
    add("--json", action="store_true", help="print the figures as one JSON object")


def main(arguments: argparse.Namespace) -> None:
    if arguments.explain and not arguments.predictions:
        raise InputError("--explain writes into --predictions; add --predictions OUT.csv or .jsonl")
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
    from streamcredal.cli.starting_point import StartingPoint
    from streamcredal.files.chunks import joined, shuffled
    from streamcredal.files.tables import open_table

    start = StartingPoint(arguments)
    with ExitStack() as outputs:  # which appear only if the run succeeds
        with open_table(arguments.file, start.file_options()) as table:
            model = start.model_for(table)
            from streamcredal import evaluate
            from streamcredal.evaluate.file_run import FileRun

            listeners, report = _listeners(arguments, outputs)
            chunks, whole = table.chunks(), None
            if arguments.orders or arguments.shuffle is not None:
                whole = joined(list(chunks))
                chunks = (
                    iter([whole])
                    if arguments.shuffle is None
                    else shuffled(whole, arguments.shuffle)
                )
            run = FileRun(model, listeners, start.digest, arguments.explain)
            with progress("Classifying", table.rows) as advance:
                for chunk in table.closed_with_table(run.feed_each(chunks)):
                    if report:
                        report.keep_latest(chunk)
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
        if report:
            _save_report(report, model, arguments)
        if arguments.save:
            model.save(arguments.save)
    notify_set_aside(run.out_of_range, run.drifted)
    if arguments.json:
        print(json.dumps(run.summary()))
    else:
        _print_summary(arguments.file, run, curve)


def _listeners(
    arguments: argparse.Namespace, outputs: ExitStack
) -> tuple[list["Listener"], "RunReport | None"]:
    """Open the outputs that need every prediction, and return the report if it is among them."""
    from streamcredal.evaluate.file_run import prediction_writer

    listeners, report = [], None
    if arguments.predictions:
        writer = prediction_writer(arguments.predictions, arguments.explain)
        listeners.append(outputs.enter_context(writer))
    if arguments.report:
        from streamcredal.monitor.report import RunReport

        report = RunReport()
        listeners.append(report.take)
    return listeners, report


def _save_report(report: "RunReport", model: "Model", arguments: argparse.Namespace) -> None:
    from streamcredal.report.provenance import Provenance
    from streamcredal.service import load_config

    costs = load_config(arguments.config).service.test_costs if arguments.config else {}
    target = str(model.rules.target)
    facts = Provenance(Path(arguments.file).name, target, {model.kind: model.settings}).facts()
    if arguments.shuffle is not None:
        facts.append(("Order", f"shuffled with seed {arguments.shuffle}"))
    if earlier := arguments.model or arguments.config:
        facts.append(("Started from", Path(earlier).name))
    report.save(arguments.report, Path(arguments.file).name, facts, model, costs)


def _print_summary(name: str, run: "FileRun", curve: "Curve") -> None:
    from streamcredal.report import terminal

    console, features = terminal.console(), run.model.features
    numeric, orders = list(features.values()).count(None), len(curve.sizes)
    console.print(
        terminal.printable(
            f"{name}: {run.records:,} records, {len(run.model.labels)} classes, {numeric} numeric "
            f"and {len(features) - numeric} nominal features\n"
        ),
        soft_wrap=True,
    )
    averaged = f", mean of {orders} random orders" if orders > 1 else ""
    console.print(f"Classes in an answer{averaged}")
    console.print(terminal.curve_chart(curve, console.encoding) + "\n")
    whole, second_half = run.tally(), run.tally(run.records // 2)
    console.print(terminal.figures_table({"all rows": whole, "2nd half": second_half}))
    console.print()
    console.print(terminal.classes_table(whole, second_half))
