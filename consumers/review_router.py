"""Send each indeterminate prediction, exactly once, to the topic GROUP.review.

python review_router.py patients.toml
"""

import json
import logging
import sys

from streamcredal import StreamcredalError
from streamcredal.service import load_config
from streamcredal.service.kafka import route


def needs_review(reply: bytes) -> bool:
    fields = json.loads(reply)
    return bool(fields["event"] in ("prediction", "revision") and len(fields["set"]) > 1)


def main(config_path: str) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    try:
        config = load_config(config_path)
        route(config, f"{config.kafka.group}.review", needs_review)
    except StreamcredalError as error:
        sys.exit(f"streamcredal: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
