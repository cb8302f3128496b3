"""Derive features from each record before it is classified.

python derived_features.py derived_features.toml

The derivation must depend on the record alone: it is not stored, and any worker may run it.
"""

import logging
import sys

from river import compose

from streamcredal import StreamcredalError
from streamcredal.service import Derivation, load_config
from streamcredal.service.kafka import serve

Scores = dict[str, float | None]


def decision_time(x: Scores) -> Scores:
    """What choosing adds to merely reacting."""
    simple, choice = x["simple_reaction_ms"], x["choice_reaction_ms"]
    return {"decision_ms": None if simple is None or choice is None else choice - simple}


def recognition(x: Scores) -> Scores:
    """The mean of two correlated tests, which would otherwise count as independent evidence."""
    words, pictures = x["word_recognition_pct"], x["picture_recognition_pct"]
    return {
        "recognition_pct": None if words is None or pictures is None else (words + pictures) / 2
    }


DERIVATION = Derivation(
    inputs=[
        "simple_reaction_ms",
        "choice_reaction_ms",
        "word_recognition_pct",
        "picture_recognition_pct",
    ],
    # One plain function will do as well as this river transformer.
    transform=compose.FuncTransformer(decision_time) + compose.FuncTransformer(recognition),
)


def main(config_path: str) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    try:
        serve(load_config(config_path), DERIVATION)
    except StreamcredalError as error:
        sys.exit(f"streamcredal: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
