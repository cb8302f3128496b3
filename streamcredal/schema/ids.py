"""What names a case, or a patient."""

import re
from typing import Any

from streamcredal.errors import InputError, LimitError
from streamcredal.schema.values import is_missing, without_point

MAX_ID_LENGTH = 256
EXACT_FLOATS = 2**53  # from here on, a float cannot hold every whole number
_FEWEST_PATIENTS = 5  # a column called "patient" with fewer values may say yes or no
_PERSON = "patient|pat|pt|subject|subj|usubj|participant|person"
_PATIENT_NAME = re.compile(
    rf"({_PERSON})(id|no|nr|num|number|code|key)|patient|subject|participant|mrn"
)


def id_key(identifier: Any) -> str | None:
    """Return the text by which an id is compared with others, or None if it is missing.

    >>> [id_key(identifier) for identifier in (7, 7.0, " 7.0", "007", 10**20 + 1, "NA")]
    ['7', '7', '7', '007', '100000000000000000001', None]
    """
    if type(identifier) is int and abs(identifier) < 2**64:
        return str(identifier)
    if is_missing(identifier):
        return None
    if type(identifier) not in (str, int, float):
        raise InputError("an id must be text or a number", "missing_id")
    if type(identifier) is float and abs(identifier) >= EXACT_FLOATS:
        raise InputError(
            "a long id has been written as a float, which has lost its last digits; "
            "write ids as text or as whole numbers",
            "missing_id",
        )
    text = without_point(str(identifier).strip())
    if len(text) > MAX_ID_LENGTH:
        raise LimitError(f"the id is longer than {MAX_ID_LENGTH} characters, the limit")
    return text


def names_patients(name: Any) -> bool:
    """Say whether a column's name is one that patients' ids usually have.

    >>> [names_patients(name) for name in ("patient_id", "Subject No.", "MRN", "patient_age", "PT")]
    [True, True, True, False, False]
    """
    return _PATIENT_NAME.fullmatch(re.sub(r"[\W_]", "", str(name)).casefold()) is not None


def are_visits(patients: int, rows: int) -> bool:
    """Say whether so many ids in so many rows are those of patients who came more than once."""
    return _FEWEST_PATIENTS <= patients < rows
