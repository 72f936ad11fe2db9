"""Signed requests to the Warden. Each is taken up once, and only while it is fresh."""

import hmac
from typing import Any, Literal

from django.conf import settings
from django.utils import timezone
from pydantic import Field

from federation.ledger.envelopes import AnyId, GatewayId, Name, Note, TaskId
from federation.models import WardenRequest
from memory.errors import Forbidden
from memory.inputs import Input, Label, Moment
from memplane.signing import request_signature

FRESH_SECONDS = 60


class Replayed(Forbidden):
    pass


class Signed(Input):
    request_id: Name
    requesting_gateway: GatewayId
    timestamp: Moment | None = None


class RespawnRequest(Signed):
    timestamp: Moment
    target_role: Label
    dead_gateway_id: GatewayId
    task_id: TaskId | None = None
    reason: Note


class SandboxRequest(Signed):
    task_id: AnyId
    # Docker takes it as one argument, which Linux holds to 128 KB.
    code: str = Field(max_length=30_000, pattern=r"^[^\x00]*$")
    language: Literal["python", "bash"] = "python"
    timeout_s: int = Field(default_factory=lambda: settings.WARDEN_SANDBOX_TIMEOUT, ge=1, le=300)


def verified[Request: Signed](message: dict[str, Any], kind: type[Request]) -> Request:
    given = str(message.get("signature")).lower().encode(errors="replace")
    if not hmac.compare_digest(given, request_signature(message, settings.WARDEN_SECRET).encode()):
        raise Forbidden("The signature is missing or wrong.")
    request = kind.model_validate(message)
    age = timezone.now() - (request.timestamp or timezone.now())
    if abs(age.total_seconds()) > FRESH_SECONDS:
        raise Forbidden(f"The timestamp is more than {FRESH_SECONDS} seconds from now.")
    if not WardenRequest.objects.get_or_create(request_id=request.request_id)[1]:
        raise Replayed("This request_id was already used.")
    return request
