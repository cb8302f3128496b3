"""The OpenAPI document of the routes, and a page of it that needs no network."""

from typing import Any

import msgspec

from streamcredal.classifiers.interface import Model
from streamcredal.report.pages import render
from streamcredal.service.api.asking import Answer

_INTERFACE_VERSION = "1"
_SUMMARY = "Answer one record with the classes that cannot be ruled out. Nothing is learnt or kept."
_REFUSALS = {
    "400": "The body is not one JSON object.",
    "401": "The token is missing or wrong.",
    "413": "The body is over 1 MiB.",
    "422": "A value does not fit its feature.",
    "503": "The service's state has not been read yet.",
}


class Refusal(msgspec.Struct):
    """Why a request was not answered. It never quotes a value."""

    reason: str
    detail: str


def _feature(declared: list[str] | None) -> dict[str, Any]:
    if declared is None:
        return {"type": ["number", "string", "null"], "description": "A number."}
    listed = f"One of: {', '.join(declared)}." if declared else "A word or a code."
    return {"type": ["string", "number", "boolean", "null"], "description": listed}


def _content(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


def openapi(model: Model | None, has_token: bool) -> dict[str, Any]:
    """Describe the routes, with the model's features if there is one to show."""
    (answer, refusal), schemas = msgspec.json.schema_components(
        [Answer, Refusal], ref_template="#/components/schemas/{name}"
    )
    features = model.features if model else {}
    schemas["Record"] = {
        "type": "object",
        "description": "Any feature may be absent or null.",
        "properties": {str(name): _feature(values) for name, values in features.items()},
    }
    classify = {
        "summary": _SUMMARY,
        "security": [{"token": []}] if has_token else [],
        "requestBody": {"required": True, **_content({"$ref": "#/components/schemas/Record"})},
        "responses": {
            "200": {"description": "The answer.", **_content(answer)},
            **{code: {"description": why, **_content(refusal)} for code, why in _REFUSALS.items()},
        },
    }
    health = {
        "summary": "Say whether the model is ready and up to date.",
        "responses": {"200": {"description": "It is."}, "503": {"description": "It is not."}},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "streamcredal", "version": _INTERFACE_VERSION},
        "paths": {"/classify": {"post": classify}, "/health": {"get": health}},
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def documentation_page(document: dict[str, Any]) -> str:
    schemas, classify = document["components"]["schemas"], document["paths"]["/classify"]["post"]
    tables = {
        "The record that you send": schemas["Record"]["properties"],
        "The answer": schemas["Answer"]["properties"],
        "Statuses": classify["responses"],
    }
    return render("api.html", title="streamcredal", summary=_SUMMARY, tables=tables)
