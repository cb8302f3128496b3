"""Show the classifier on a synthetic dementia cohort and a real table; no broker, no download."""

import argparse
from typing import TYPE_CHECKING, Any

from streamcredal.cli import monitor, options
from streamcredal.cli.notices import notify, shorten_start_up

if TYPE_CHECKING:
    from streamcredal.evaluate import Curve

_ORDERS = 20
_MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "calibrated": ("calibrated", {}),
    "ncc": ("paper's NCC", {"guarded": False}),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seed", type=options.at_least(0), default=0, help="of the cohort and the orders")
    add("--classifier", choices=_MODELS, help="show only one; ncc gives the paper's figure 4")
    add("--curve", metavar="OUT", help="write the cohort's curves, as .png, .svg or .csv")
    add("--write", metavar="OUT.csv", help="only write the synthetic cohort, for other commands")
    add(
        "--live",
        action="store_true",
        help="the monitor's page on the cohort, whose feed fails halfway",
    )
    add(
        "--rate",
        type=options.at_least(0.1, float),
        default=80,
        metavar="N",
        help="records a second under --live",
    )
    monitor.add_address(parser)


def main(arguments: argparse.Namespace) -> None:
    options.check_outputs(
        [], curve=(arguments.curve, (".png", ".svg", ".csv")), write=(arguments.write, (".csv",))
    )
    shorten_start_up()
    if arguments.write:
        _write_cohort(arguments.write, arguments.seed)
    elif arguments.live:
        _show_live(arguments)
    else:
        _show(arguments.seed, arguments.classifier, arguments.curve)


def _show_live(arguments: argparse.Namespace) -> None:
    from streamcredal.monitor.cohort_feed import follow_cohort
    from streamcredal.monitor.live import Live

    live = Live("Synthetic dementia cohort", stall_seconds=10)
    notify("Halfway through this synthetic cohort, three memory tests stop arriving.")
    monitor.serve_page(
        live, arguments, lambda stop: follow_cohort(live, arguments.seed, arguments.rate, stop)
    )


def _write_cohort(path: str, seed: int) -> None:
    from streamcredal.atomic import replacing
    from streamcredal.evaluate.cohort import synthetic_cohort
    from streamcredal.files.spreadsheets import csv_bytes
    from streamcredal.schema.columns import cells_of

    X, y = synthetic_cohort(seed)
    ids = [f"synthetic-{seed}-{row}" for row in range(1, len(y) + 1)]
    rows = zip(ids, *map(cells_of, X.columns.values()), y, strict=True)
    with replacing(path) as file:
        file.write(csv_bytes([["id", *X.columns, "diagnosis"], *rows]))
    notify(f"Wrote {len(y):,} synthetic patients to {path}.")


def _show(seed: int, classifier: str | None, curve_path: str | None) -> None:
    from river import datasets

    from streamcredal.evaluate.cohort import PATIENTS, synthetic_cohort
    from streamcredal.evaluate.curve_files import save_curves
    from streamcredal.report import terminal

    console = terminal.console()
    shares = ", ".join(f"{count:,} {name}" for name, count in PATIENTS.items())
    console.rule("A synthetic dementia cohort")
    console.print(
        f"Invented patients ({shares}) with correlated cognitive test scores. The more impaired "
        "a patient, the likelier a score is missing. Each is classified, then learnt from."
    )
    kinds = [classifier] if classifier else list(_MODELS)
    cohorts = {
        "with gaps": synthetic_cohort(seed),
        "complete": synthetic_cohort(seed, missing=False),
    }
    curves = _compare(cohorts, kinds, "Synthetic cohort", seed)
    console.print("\nMore records remove prior ignorance, but not the doubt that gaps leave.\n")
    console.rule("A real table: UCI image segments, as shipped with river")
    X, y = map(list, zip(*datasets.ImageSegments(), strict=True))
    console.print(f"{len(y):,} image regions in {len(set(y))} classes. No value is missing.")
    _compare({"complete": (X, y)}, kinds, "Image segments", seed)
    if curve_path:
        named = {f"synthetic, {name}": curve for name, curve in curves.items()}
        save_curves(named, curve_path, "Indeterminacy curve of a synthetic dementia cohort")


def _compare(
    tables: dict[str, tuple[Any, Any]], kinds: list[str], title: str, seed: int
) -> dict[str, "Curve"]:
    from streamcredal import evaluate
    from streamcredal.classifiers.recipes import Recipe
    from streamcredal.report import terminal

    console, curves = terminal.console(), {}
    for name, (X, y) in tables.items():
        tallies = {}
        for kind in kinds:
            called, settings = _MODELS[kind]
            model = Recipe(kind, {"classes": sorted(set(y)), **settings}).build()
            curve = evaluate.indeterminacy_curve(model, X, y, _ORDERS, seed)
            curves[f"{name}, {called}" if len(kinds) > 1 else name] = curve
            tallies[called] = evaluate.sequential(model, X, y).tally(slice(len(y) // 2, None))
            console.print(f"\n{title}, {name}, {called}: classes in an answer, {_ORDERS} orders")
            console.print(terminal.curve_chart(curve, console.encoding))
        console.print(f"\n{title}, {name}: second half of one order")
        console.print(terminal.figures_table(tallies))
    return curves
