"""Answer POST /classify over HTTP, from a saved model or a running service; it never learns."""

import argparse
import os
import signal
import threading
from contextlib import suppress
from pathlib import Path

from streamcredal.cli import options
from streamcredal.cli.notices import log_to_standard_error, notify, shorten_start_up
from streamcredal.errors import InputError

TOKEN_VARIABLE = "STREAMCREDAL_API_TOKEN"
_SHORTEST_TOKEN = 16
_STALE_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="MODEL_OR_CONFIG", help="a model file, or the service's configuration")
    options.add_address(parser, 8060, "any other needs a token")
    add("--token-file", metavar="FILE", help=f"holds the token; or set {TOKEN_VARIABLE}")


def _token(arguments: argparse.Namespace) -> str | None:
    """Read it from where no other user of the machine can, as they could a command line."""
    from streamcredal.service.web import LOOPBACK

    token = os.environ.get(TOKEN_VARIABLE)
    if arguments.token_file:
        token = Path(arguments.token_file).read_text("utf-8-sig", errors="replace")
    if token is None and arguments.host not in LOOPBACK:
        raise InputError(
            f"--host {arguments.host} may be reached from other machines, so it needs a token; "
            f"set {TOKEN_VARIABLE}, or use --token-file"
        )
    if token is not None and not (
        len(token := token.strip()) >= _SHORTEST_TOKEN and token.isascii()
    ):
        raise InputError(f"the token must have at least {_SHORTEST_TOKEN} ASCII characters")
    return token


def main(arguments: argparse.Namespace) -> None:
    token = _token(arguments)
    shorten_start_up()
    log_to_standard_error()
    from streamcredal.classifiers.model_file import is_model_file

    if is_model_file(arguments.source):
        _serve_file(arguments, token)
    else:
        _serve_live(arguments, token)


def _serve_file(arguments: argparse.Namespace, token: str | None) -> None:
    from streamcredal import load
    from streamcredal.service.api.asking import Responder, warm_up
    from streamcredal.service.api.routes import routes
    from streamcredal.service.processor import relax_garbage_collector
    from streamcredal.service.web import serving

    model, responder = load(arguments.source), Responder()
    warm_up(model)
    relax_garbage_collector()
    responder.use(model)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        serving(routes(responder, token, lambda: True), arguments.host, arguments.port) as address,
    ):
        notify(f"Answering at {address}/classify; Ctrl-C stops it.")
        threading.Event().wait()


def _serve_live(arguments: argparse.Namespace, token: str | None) -> None:
    from streamcredal.service import load_config
    from streamcredal.service.api.asking import Responder, warm_up
    from streamcredal.service.api.routes import routes
    from streamcredal.service.blueprint import likely_recipes
    from streamcredal.service.kafka.following import follow
    from streamcredal.service.kafka.watchdog import Vitals
    from streamcredal.service.processor import relax_garbage_collector
    from streamcredal.service.web import serving

    config = load_config(arguments.source)
    responder = Responder(config.records.paths, config.service.test_costs)
    for recipe in likely_recipes(config):
        warm_up(recipe.build())
    relax_garbage_collector()
    vitals = Vitals(threading.Event())
    served = routes(responder, token, lambda: vitals.silent_seconds < _STALE_SECONDS)
    with serving(served, arguments.host, arguments.port) as address:
        notify(f"Answering at {address}/classify; Ctrl-C stops it.")
        follow(config, responder, vitals)
