"""Opening a configuration, so that every mistake in it is found before any work starts."""

import os

from streamcredal.errors import InputError
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.config import Config, read_config


def load_config(path: str | os.PathLike[str]) -> Config:
    """Read a TOML configuration. An unknown key is an error; `${NAME}` reads the environment."""
    try:
        config = read_config(path)
        if config.model.start is None:
            Blueprint(config)
    except ValueError as error:  # msgspec, tomllib and the model all raise these
        raise InputError(f"{path}: {str(error).replace('`$.', '`')}") from None
    return config
