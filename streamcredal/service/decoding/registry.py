"""Fetching schemas from a registry, through Confluent's REST interface."""

import base64
import logging
import ssl
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

import msgspec

from streamcredal.errors import InputError, ServiceError
from streamcredal.service.config.shape import Registry

log = logging.getLogger("streamcredal")

_REQUEST_SECONDS = 5.0
_RETRY_SECONDS = 0.5
_LARGEST_REPLY = 2**24
_NOT_REGISTERED = (40401, 40402, 40403)  # no such subject, version or schema
_PASSING_STATUSES = (408, 429)  # and every 5xx


class Reference(msgspec.Struct, frozen=True):
    subject: str
    version: int


class RegisteredSchema(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str | None = None  # left out for Avro
    references: list[Reference] | None = None


class _Refusal(msgspec.Struct):
    error_code: int


class RegistryClient:
    """Only a schema that the registry says it lacks is the message's fault."""

    def __init__(self, settings: Registry) -> None:
        self._settings = settings
        try:
            self._tls = ssl.create_default_context(cafile=settings.ca_file)
        except OSError as error:
            raise InputError(f"the registry's ca_file cannot be read: {error}") from None

    def by_id(self, schema_id: int) -> RegisteredSchema:
        return self._fetch(f"schemas/ids/{schema_id}")

    def by_reference(self, reference: Reference) -> RegisteredSchema:
        subject = quote(reference.subject, safe="")
        return self._fetch(f"subjects/{subject}/versions/{reference.version}?deleted=true")

    def _fetch(self, path: str) -> RegisteredSchema:
        url, patience = self._settings.url, self._settings.patience_seconds
        deadline, warned = time.monotonic() + patience, False
        while True:
            try:
                return msgspec.json.decode(self._get(path), type=RegisteredSchema)
            except msgspec.DecodeError:
                raise self._unusable("its reply is not a schema") from None
            except HTTPError as error:
                cause = f"HTTP {error.code}"
                with error:
                    if error.code < 500 and error.code not in _PASSING_STATUSES:
                        raise (_not_registered(error) or self._unusable(cause)) from None
            except (OSError, HTTPException) as error:
                cause = str(getattr(error, "reason", None) or type(error).__name__)
            if time.monotonic() > deadline:
                raise self._unusable(f"{cause}, for {patience:g} s")
            if not warned:
                log.warning("The schema registry at %s does not answer (%s)", url, cause)
                warned = True
            time.sleep(_RETRY_SECONDS)

    def _get(self, path: str) -> bytes:
        settings = self._settings
        accepted = "application/vnd.schemaregistry.v1+json, application/json"
        request = Request(f"{settings.url.rstrip('/')}/{path}", headers={"Accept": accepted})
        if settings.username is not None:
            login = base64.b64encode(f"{settings.username}:{settings.password}".encode())
            request.add_unredirected_header("Authorization", f"Basic {login.decode()}")
        timeout = min(_REQUEST_SECONDS, settings.patience_seconds)
        with urlopen(request, timeout=timeout, context=self._tls) as reply:
            return bytes(reply.read(_LARGEST_REPLY))

    def _unusable(self, cause: str) -> ServiceError:
        return ServiceError(
            f"the schema registry at {self._settings.url} cannot be used ({cause}). Check that it "
            "is up, and its url and login; then start again, which carries on from the last commit"
        )


def _not_registered(error: HTTPError) -> InputError | None:
    """A wrong url gives 404 too, but without the registry's own code."""
    try:
        code = msgspec.json.decode(error.read(_LARGEST_REPLY), type=_Refusal).error_code
    except (msgspec.DecodeError, OSError, HTTPException):
        return None
    if code not in _NOT_REGISTERED:
        return None
    return InputError("the registry does not have the message's schema", "unknown_schema")
