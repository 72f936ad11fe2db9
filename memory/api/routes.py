"""Builds a view from plain operations, so that a route holds no logic of its own."""

import inspect
import re
from collections.abc import Callable
from typing import Any, get_args, get_origin, get_type_hints

from django.http import HttpResponse
from django.urls import URLPattern, path
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, RootModel
from pydantic_core import to_json
from rest_framework.request import Request
from rest_framework.views import APIView

from memory.api.description import path_parameters, query_parameters
from memory.errors import InvalidInput

Operation = Callable[[Any, Any], Any]


class Problem(BaseModel):
    loc: list[str | int]
    msg: str
    type: str


class Failure(BaseModel):
    detail: str | list[Problem] | dict[str, Any]


def route(pattern: str, **operations: Operation) -> URLPattern:
    """Serve operations by method: `route("v1/recall", post=recall)`.

    An operation takes the caller and a request model, and returns a reply model or a list of them.
    The request is filled from the query string, the JSON body and the path, in that order.
    """
    handlers = {
        method: _handler(pattern, method, operation) for method, operation in operations.items()
    }
    view: type[APIView] = type("Route", (APIView,), {"operations": operations, **handlers})
    return path(pattern, view.as_view())


def _handler(pattern: str, method: str, operation: Operation) -> Callable[..., HttpResponse]:
    assert hasattr(operation, "right"), f"{operation.__name__} must be guarded with @needs"
    *_, request_model, reply_type = get_type_hints(operation).values()
    takes_key = "idempotency_key" in request_model.model_fields

    def handle(view: APIView, request: Request, **path_fields: str) -> HttpResponse:
        fields: dict[str, Any] = request.GET.dict() if request.META["QUERY_STRING"] else {}
        if method != "get" and (body := request.data) != {}:
            if not isinstance(body, dict):
                raise InvalidInput("The body must be a JSON object.")
            fields.update(body)
        if takes_key and (key := request.META.get("HTTP_IDEMPOTENCY_KEY")):
            fields["idempotency_key"] = key
        reply = operation(request.auth, request_model.model_validate(fields | path_fields))
        # The framework's own response puts off rendering, at a cost that a recall notices.
        return HttpResponse(to_json(reply), content_type="application/json")

    in_query = method in ("get", "delete")
    if get_origin(reply_type) is list:
        (item,) = get_args(reply_type)
        reply_type = type(f"{item.__name__}List", (RootModel[reply_type],), {})  # type: ignore[valid-type]
    description = inspect.getdoc(operation) or ""
    parameters = query_parameters(pattern, request_model) if in_query else []
    return extend_schema(
        operation_id="_".join([method, *re.findall(r"(\w+)(?![\w:])", pattern)]),
        summary=description.partition("\n")[0],
        description=f"{description}\n\nNeeds the `{operation.right}` right.",
        tags=[operation.__module__.partition(".")[0]],
        request=None if in_query else request_model,
        parameters=path_parameters(pattern) + parameters,
        responses={200: reply_type, "default": Failure},
    )(handle)
