"""Telling a send that can never succeed from one that is worth another try."""

from collections.abc import Iterable

from kafka import errors

from streamcredal.errors import ServiceError

_TOO_LARGE = (
    "it is too large. Raise the topic's max.message.bytes with kafka-configs.sh. Under "
    "[kafka.client], batch_size must be below that limit, and max_request_size above the message"
)
_REMEDIES: dict[type, str] = {
    errors.MessageSizeTooLargeError: _TOO_LARGE,
    errors.RecordListTooLargeError: "it is larger than a segment. Raise the topic's segment.bytes",
    errors.InvalidRecordError: (
        "the topic does not accept such a record. A compacted topic needs a key, and one that "
        "validates a schema needs that schema; change the topic's settings"
    ),
    errors.InvalidTimestampError: (
        "its time is too far from the broker's. Set this machine's clock, or widen the topic's "
        "message.timestamp.before.max.ms and message.timestamp.after.max.ms"
    ),
    errors.InvalidTopicError: "no client may write to a topic of that name. Choose another",
    errors.UnsupportedForMessageFormatError: (
        "the topic's message format is too old for transactions. Raise its message.format.version"
    ),
    errors.UnsupportedCompressionTypeError: (
        "the broker lacks that compression. Change compression_type under [kafka.client]"
    ),
    errors.PolicyViolationError: "a policy of the cluster forbids it. Ask its administrator",
    errors.TopicAuthorizationFailedError: "this account may not write there. Grant it Write",
}


class RefusedError(ServiceError):
    """The broker answers, but will never take a message."""


def raise_if_refused(failures: Iterable[tuple[str, BaseException | None]]) -> None:
    """Stop if any of these errors, each with its topic, would come again at every try.

    The broker's own words are left out, as they could quote the message.
    """
    refused = [(topic, type(error)) for topic, error in failures if type(error) in _REMEDIES]
    if refused:
        kind = refused[0][1]
        # kafka-python fails what it has not yet sent with the same error, whatever the topic.
        names = " or ".join(dict.fromkeys(topic for topic, other in refused if other is kind))
        raise RefusedError(
            f"Kafka refuses a message for the topic {names} ({kind.__name__}): {_REMEDIES[kind]}. "
            "Then start again, which carries on from the last commit"
        ) from None
