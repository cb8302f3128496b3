"""Imported by the process that workers are forked from, so that they start with all loaded."""

import tests.deployment
import tests.service.kafka.faults  # noqa: F401
from streamcredal.classifiers.warming import warm_service_kernels
from tests.samples import CREDAL_KINDS

for kind in CREDAL_KINDS:
    warm_service_kernels(kind, explanations=False)
