"""kafka-python's own log: silent unless it is asked for, and never quoting a record."""

import logging

# Its debug messages quote records, so that level is not on offer.
_LEVELS = {"off": logging.CRITICAL + 1, "error": logging.ERROR, "warning": logging.WARNING}


class _Redactor(logging.Handler):
    """Passes messages on to the program's handlers, without what could hold a record."""

    def emit(self, record: logging.LogRecord) -> None:
        if isinstance(record.args, tuple):
            # A response that cannot be decoded is logged whole, and as an error.
            record.args = tuple(
                "<withheld>" if isinstance(argument, bytes | bytearray | memoryview) else argument
                for argument in record.args
            )
        message = f"{record.name}: {record.getMessage()}"
        if record.exc_info and record.exc_info[0]:  # any exception's text could be in a traceback
            message += f" ({record.exc_info[0].__name__})"
        record.msg, record.args, record.exc_info, record.exc_text = message, None, None, None
        logging.getLogger().handle(record)


_REDACTOR = _Redactor()


def set_client_log(level: str) -> None:
    """Set what kafka-python logs, in the whole process."""
    logger = logging.getLogger("kafka")
    logger.setLevel(_LEVELS[level])
    _REDACTOR.setLevel(_LEVELS[level])  # a logger beneath it may have a level of its own
    logger.addHandler(_REDACTOR)
    logger.propagate = False
