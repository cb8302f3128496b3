"""The tests that are offered for a case, in a reply and over HTTP."""

from collections.abc import Collection

from streamcredal.classifiers.interface import Model
from streamcredal.classifiers.next_tests import NextTest, TestCosts
from streamcredal.schema.values import Record


def offered_tests(
    model: Model, record: Record, costs: TestCosts, done: Collection[str]
) -> list[NextTest]:
    """Leave out the tests that are `done`: a result such as "<5" would only come back the same."""
    return [test for test in model.next_tests(record, costs) if test.feature not in done]
