"""python -m benchmarks [PART ...]: print the parts' figures as Markdown tables."""

import os
import sys
from importlib import import_module

# "calibrated", "next_tests" and "quality" measure the answers, not the speed, and need TABLES.
PARTS = ("library", "settings", "breadth", "process", "kafka", "scaling", "answering")

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"):
    os.environ[variable] = "1"
import_module("streamcredal.classifiers.warming").warm_all_kernels()
for part in sys.argv[1:] or PARTS:
    import_module(f"benchmarks.{part}").main()
