"""Compile all the kernels now, so that no later command or library call waits for them."""

import argparse

from streamcredal.errors import StreamcredalError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def main(arguments: argparse.Namespace) -> None:
    from streamcredal.classifiers.warming import CACHE_FOLDER, warm_all_kernels

    if CACHE_FOLDER is None:
        raise StreamcredalError("the cache cannot be written; set NUMBA_CACHE_DIR to one that can")
    warm_all_kernels()
    print(f"The kernels are in {CACHE_FOLDER}.")
