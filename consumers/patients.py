"""Classify patient records from Kafka: `streamcredal serve`, as a program to copy and extend.

python patients.py patients.toml
"""

import logging
import sys

from streamcredal import StreamcredalError
from streamcredal.service import load_config
from streamcredal.service.kafka import serve


def main(config_path: str) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    try:
        serve(load_config(config_path))
    except StreamcredalError as error:
        sys.exit(f"streamcredal: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
