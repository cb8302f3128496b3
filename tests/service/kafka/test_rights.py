"""Each program works with the rights that docs/operations.md lists, on a broker that checks."""

import re
import threading
from contextlib import closing

import pytest
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)

from scripts.kafka_broker import free_port
from streamcredal.errors import ServiceError
from streamcredal.service import load_config
from streamcredal.service.api.asking import Responder
from streamcredal.service.kafka import export, replay, resend
from streamcredal.service.kafka.following import follow
from streamcredal.service.kafka.tailing import tail
from streamcredal.service.kafka.watchdog import Vitals
from tests.deployment import RECORDS, Deployment, wait_until
from tests.samples import ROOT
from tests.service.kafka.loops import in_thread, routing

RIGHTS = re.findall(
    r"^\| (\w+) \| (topic|group|transactional id) \| (.+) \| (.+) \|$",
    (ROOT / "docs" / "operations.md").read_text("utf-8"),
    re.MULTILINE,
)
ACCOUNTS = [
    "worker",
    "forwarding",
    "router",
    "resend",
    "monitor",
    "export",
    "api",
    "replay",
    "blind",
]


class Secured(Deployment):
    """The test's own clients use the listener without a login, and may do anything."""

    login_address = ""

    def grant(self, account, rights):
        acls = []
        for resource, names, operations in rights:
            kind = ResourceType[resource.upper().replace(" ", "_")]
            for written in re.findall("`(.+?)`", names):
                name = re.sub("GROUP|RECORDS", self.name, written)
                name = name.replace("SOURCE", f"labs-{self.name}")
                match = ACLResourcePatternType["PREFIXED" if "*" in name else "LITERAL"]
                pattern = ResourcePattern(kind, name.removesuffix("*"), match)
                for operation in operations.replace("Configs", "_Configs").upper().split(", "):
                    allowed = ACLOperation[operation], ACLPermissionType.ALLOW
                    acls.append(ACL(f"User:{account}", "*", *allowed, pattern))
        assert not self.admin.create_acls(acls)["failed"]
        wait_until(lambda: self.admin.describe_acls(acls[-1])[0])

    def log_in(self, account, more=""):
        client = (
            '[kafka.client]\nsecurity_protocol = "SASL_PLAINTEXT"\nsasl_mechanism = "PLAIN"\n'
            f'sasl_plain_username = "{account}"\nsasl_plain_password = "test"'
        )
        self.configure(RECORDS + more, kafka=client, address=self.login_address)
        return load_config(self.config)


@pytest.fixture
def service(new_broker, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    users = " ".join(f'user_{account}="test"' for account in ACCOUNTS)
    module = "org.apache.kafka.common.security.plain.PlainLoginModule"
    settings = {
        "listeners": f"LOGIN://{address}",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.login.plain.sasl.jaas.config": f"{module} required {users};",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with new_broker(extra=settings) as broker:
        with closing(Secured(broker.address, tmp_path)) as service:
            service.login_address = address
            yield service
        broker.stop(kill=True)


def rights_of(*programs):
    return [right for program, *right in RIGHTS if program in programs]


def test_the_documented_rights_are_enough_and_a_missing_one_is_named(service):
    for account in ACCOUNTS[:-1]:
        programs = ["worker", account] if account == "forwarding" else [account]
        service.grant(account, rights_of(*programs))
    service.grant(
        "blind",
        [(*on, what.removesuffix(", DescribeConfigs")) for *on, what in rights_of("worker")],
    )
    service.log_in("worker")
    assert "kafka-topics.sh --bootstrap-server" in service.fork().last_words()
    service.grant("blind", [("topic", "`GROUP.*`", "Create")])
    service.log_in("blind")
    assert "grant it DescribeConfigs" in service.fork().last_words()  # but the topics are made
    source, compacted = f"labs-{service.name}", {"configs": {"cleanup.policy": "compact"}}
    others = {source: {}, f"{service.name}.review": {}, f"{service.name}.bookmarks": compacted}
    service.admin.create_topics(others, wait_for_metadata=True)
    service.alter("waiting", {"max.compaction.lag.ms": "86400000"})

    service.log_in("worker")
    worker = service.fork().await_log("Serving")
    assert "--add-config max.compaction.lag.ms=14400000" in worker.log
    record = b'{"id": 1, "age": 70, "diagnosis": "AD"}'
    assert replay(service.log_in("replay"), [(b"1", record), (b"2", b"{broken")]) == 2
    service.producer.send(source, b'{"id": 3, "age": 70}', b"3").get()
    service.log_in("forwarding", f'[[sources]]\ntopic = "{source}"')
    forwarder = service.fork().await_log("Forwarding partitions")
    with routing(service.log_in("router")):
        assert [reply["id"] for reply in service.read("review", 2, 20)] == [1, 3]
    forwarder.leave()
    service.read("dead_letters", 1)
    assert resend(service.log_in("resend"), "invalid_json") == (1, 0)
    assert export(service.log_in("export")).n_learnt == 1
    config, responder = service.log_in("api"), Responder()
    with in_thread(lambda stop: follow(config, responder, Vitals(stop))):
        wait_until(lambda: responder.model and responder.answer({}).learnt == 1, 20)
    with closing(tail(service.log_in("monitor"), threading.Event())) as batches:
        group = wait_until(lambda: (batch := next(batches)).replies and batch.group, 20)
    assert (group.workers, group.learnt, group.waiting) == (1, 1, 1)
    with pytest.raises(ServiceError, match="AuthorizationFailed"):
        export(service.log_in("replay"))
    worker.leave()
