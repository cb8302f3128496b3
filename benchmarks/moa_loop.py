"""Print the seconds of MOA's prequential naive Bayes over an ARFF file, start-up left out."""

import sys
import time

from capymoa.classifier import NaiveBayes
from capymoa.evaluation import prequential_evaluation
from capymoa.stream import ARFFStream

started = time.perf_counter()
stream = ARFFStream(sys.argv[1])
prequential_evaluation(stream, NaiveBayes(stream.get_schema()), window_size=100_000)
print(time.perf_counter() - started)
