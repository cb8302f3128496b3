"""The user's own classifiers, fitted and tested on a study's splits."""

from collections.abc import Sequence

from streamcredal.errors import InputError
from streamcredal.evaluate.abstention import Guesses
from streamcredal.evaluate.baselines.choosing import Contender
from streamcredal.evaluate.baselines.table import StudyTable
from streamcredal.evaluate.splits import Split


def held_out(
    contender: Contender, table: StudyTable, splits: Sequence[Split], seed: int
) -> tuple[str, Guesses]:
    """Return the first way of giving it the table that works in every split, and its guesses."""
    for attempt in contender.attempts(contender.model, table, seed, contender.always_prepared):
        try:
            return attempt.preparation, Guesses.joined([attempt.guess(split) for split in splits])
        except InputError:
            raise
        except Exception as error:  # the user's code may raise anything
            failure = error
    # Its own message is left out, because it may quote a patient's value.
    raise InputError(
        f"the baseline {contender.name!r} raised {type(failure).__name__} on this table "
        f"({attempt.preparation}). A pipeline must deal with text and gaps itself, but a bare "
        "classifier has them prepared for it. In Python, this error's __cause__ has the details."
    ) from failure
