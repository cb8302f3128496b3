"""The missing tests that would settle the most open answers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from streamcredal.monitor.events import Offer


def tests_to_order(offers: Iterable[Sequence[Offer] | None]) -> dict[str, Any]:
    """Sum the offers of each open answer, which are None if it was not asked for any.

    >>> tests_to_order([[Offer("tau", 0.5)], [Offer("tau", 0.25)], [], None])
    {'open': 4, 'asked': 3, 'tests': [{'feature': 'tau', 'lacking': 2, 'settled': 0.75}]}
    """
    each = list(offers)
    asked = [offered for offered in each if offered is not None]
    lacking, settled = Counter[str](), defaultdict[str, float](float)
    for offered in asked:
        for offer in offered:
            lacking[str(offer.feature)] += 1
            settled[str(offer.feature)] += offer.chance_of_single
    ranked = sorted(lacking, key=lambda name: (-settled[name], name))
    tests = [{"feature": n, "lacking": lacking[n], "settled": settled[n]} for n in ranked]
    return {"open": len(each), "asked": len(asked), "tests": tests}
