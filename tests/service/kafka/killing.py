"""Workers that kill themselves, and the settings under which that costs little time."""

import os

from tests.deployment import wait_until

LONG = "STREAMCREDAL_CHAOS_KILLS" in os.environ
# The time-outs are short, so that a kill costs a few seconds rather than twenty.
SESSION_SECONDS = 2
QUICK = f"""
patience_seconds = 120
[kafka.client]
session_timeout_ms = {SESSION_SECONDS}000
heartbeat_interval_ms = 200
transaction_timeout_ms = 3000
"""
SWEEP = "transaction.abort.timed.out.transaction.cleanup.interval.ms"
BROKERS = {
    "group.min.session.timeout.ms": "1000",
    "broker.heartbeat.interval.ms": "500",
    "broker.session.timeout.ms": "5000",
    SWEEP: "500",
}


def start(service, step=None, after_commits=0, name="SIGKILL"):
    arm = f"from tests.service.kafka.faults import arm; arm({step!r}, {after_commits}, {name!r})"
    return service.fork(after=arm)


def await_fault(service, worker, fault):
    wait_until(lambda: fault in worker.log or worker.poll() is not None, 120, service.logs)
    assert fault in worker.log, worker.log
