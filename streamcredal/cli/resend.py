"""Count the dead letters by reason, or send those of a mended cause back."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="the service's configuration")
    parser.add_argument(
        "--reason",
        action="append",
        default=[],
        help="send back, once each, the dead letters with this reason; may be repeated",
    )


def main(arguments: argparse.Namespace) -> None:
    from streamcredal.service import load_config
    from streamcredal.service.kafka import dead_letter_counts, resend

    config = load_config(arguments.config)
    for reason in arguments.reason:
        sent, cut_short = resend(config, reason)
        left = f", {cut_short:,} not whole and so left" if cut_short else ""
        print(f"{reason}: {sent:,} sent back{left}")
    if not arguments.reason:
        counts = dead_letter_counts(config)
        for reason, count in counts.most_common():
            print(f"{count:9,}  {reason}")
        print(
            "Send some back with --reason REASON." if counts else "No dead letter is outstanding."
        )
