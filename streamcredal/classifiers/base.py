"""What every classifier here shares."""

from streamcredal.classifiers.advice_methods import AdviceMethods
from streamcredal.classifiers.batch_methods import BatchMethods
from streamcredal.classifiers.record_methods import RecordMethods


class CountingClassifier(RecordMethods, BatchMethods, AdviceMethods):
    """A classifier that answers from counts. It is an `interface.Model`.

    A subclass passes its constructor's arguments on, and turns them into the kernels' rule.
    """
