"""The routes, with their token and their limit on size."""

import hmac
from collections.abc import Callable

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from streamcredal.errors import MAX_MESSAGE_BYTES, InputError
from streamcredal.schema.json_objects import read_object
from streamcredal.service.api.asking import Responder
from streamcredal.service.api.description import Refusal, documentation_page, openapi

_UNCACHED = {"Cache-Control": "no-store"}


def _json(body: object, status: int = 200, **headers: str) -> Response:
    return Response(msgspec.json.encode(body), status, _UNCACHED | headers, "application/json")


def routes(responder: Responder, token: str | None, is_current: Callable[[], bool]) -> list[Route]:
    """`is_current` says whether the model still keeps up with the service, if it follows one."""

    def is_allowed(request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return token is None or (
            scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode())
        )

    async def classify(request: Request) -> Response:
        if not is_allowed(request):
            refusal = Refusal("unauthorised", "send the token as Authorization: Bearer TOKEN")
            return _json(refusal, 401, **{"WWW-Authenticate": "Bearer"})
        if responder.model is None:
            return _json(Refusal("not_ready", "the service's state is still being read"), 503)
        body = await _limited_body(request)
        if body is None:
            detail = f"the request is over {MAX_MESSAGE_BYTES:,} bytes, the limit"
            return _json(Refusal("over_limit", detail), 413, Connection="close")
        try:
            record = read_object(body)
        except InputError as error:
            return _json(Refusal(error.reason, str(error)), 400)
        try:
            if responder.lock.locked():  # waiting here would hold up every other request
                return _json(await run_in_threadpool(responder.answer, record))
            return _json(responder.answer(record))
        except InputError as error:
            return _json(Refusal(error.reason, str(error)), 422)

    def health(_: Request) -> Response:
        if responder.model is not None and is_current():
            return PlainTextResponse("ok")
        return PlainTextResponse("the service's state cannot be read", 503)

    def description(request: Request) -> dict[str, object]:
        # The features' values and the classes say something of the patients.
        with responder.lock:
            return openapi(responder.model if is_allowed(request) else None, token is not None)

    return [
        Route("/classify", classify, methods=["POST"]),
        Route("/health", health),
        Route("/openapi.json", lambda request: _json(description(request))),
        *(
            Route(path, lambda request: HTMLResponse(documentation_page(description(request))))
            for path in ("/", "/docs")
        ),
    ]


async def _limited_body(request: Request) -> bytes | None:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_MESSAGE_BYTES:
                return None
    except ClientDisconnect:
        return b""
    return bytes(body)
