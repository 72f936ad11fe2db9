"""Gateway leases. A lane lock is the same row, taken through `federation.lanes`."""

from datetime import timedelta
from typing import Annotated, Literal

from django.utils import timezone
from pydantic import Field

from federation.ledger.envelopes import Note, Payload
from federation.models import Lease
from federation.swarm import ensure_spaces, locked_swarm, swarm_needs
from memory.access.caller import Caller
from memory.errors import Conflict, NotFound
from memory.events import append_events
from memory.inputs import Identifier, Input
from memory.models import Event, Right
from memory.redaction import Redactor
from memplane.types import swarm as replies

LeaseKey = Annotated[Identifier, Field(min_length=1)]
Holder = Annotated[Identifier, Field(min_length=1, max_length=128)]
Outcome = Literal["claimed", "renewed", "stolen", "released"]

NO_NOTES = {
    "task_state": {},
    "metadata": {},
    "context_digest": "",
    "last_message_id": "",
    "last_reply_id": "",
    "user_id": "",
}
NOTES = NO_NOTES.keys() - {"user_id"}


class LeaseName(Input):
    lease_key: LeaseKey


class LeaseRequest(LeaseName):
    gateway_id: Holder
    ttl_seconds: int = Field(120, ge=5, le=3600)
    fencing_token: int | None = None
    """If given, renewing and releasing are refused unless it is the current one."""
    backup_gateway: Holder | None = None
    last_message_id: Note | None = None
    last_reply_id: Note | None = None
    context_digest: Note | None = None
    task_state: Payload | None = None
    metadata: Payload | None = None
    user_id: Identifier | None = None
    """Whom the notes are about, so that erasing that user clears them. So does naming another."""


@swarm_needs(Right.WRITE)
def acquire_lease(caller: Caller, request: LeaseRequest) -> replies.LeaseChange:
    """Take a lease that is free, expired or already this gateway's."""
    ensure_spaces(caller, {request.user_id or ""})
    with locked_swarm(caller.tenant_id):
        (lease,) = find_leases(caller.tenant_id, [request.lease_key])
        is_own = lease.owner_gateway == request.gateway_id
        if lease.is_held and not is_own:
            raise _held_by_another(lease)
        outcome: Outcome = "renewed" if is_own else "stolen" if lease.owner_gateway else "claimed"
        if not (is_own and lease.is_held):
            grant(lease, request.gateway_id)
        return _change(caller, lease, request, outcome)


@swarm_needs(Right.WRITE)
def renew_lease(caller: Caller, request: LeaseRequest) -> replies.LeaseChange:
    """Extend a lease that nobody has taken over."""
    ensure_spaces(caller, {request.user_id or ""})
    with locked_swarm(caller.tenant_id):
        return _change(caller, _own_lease(caller, request), request, "renewed")


@swarm_needs(Right.WRITE)
def release_lease(caller: Caller, request: LeaseRequest) -> replies.LeaseChange:
    """Give a lease up. Its notes stay for the next holder."""
    ensure_spaces(caller, {request.user_id or ""})
    with locked_swarm(caller.tenant_id):
        lease = _own_lease(caller, request)
        lease.owner_gateway = ""
        return _change(caller, lease, request, "released")


@swarm_needs(Right.READ)
def get_lease(caller: Caller, request: LeaseName) -> replies.Lease:
    """Get a lease, held or not."""
    return _reply(_existing(caller, request))


def find_leases(tenant_id: int, keys: list[str]) -> list[Lease]:
    """One for each key; unsaved if the key is new."""
    known = Lease.objects.filter(tenant_id=tenant_id, lease_key__in=keys)
    by_key = {lease.lease_key: lease for lease in known}
    return [by_key.get(key) or Lease(tenant_id=tenant_id, lease_key=key) for key in keys]


def grant(lease: Lease, gateway_id: str, task_id: str = "") -> None:
    lease.owner_gateway, lease.task_id, lease.acquired_at = gateway_id, task_id, timezone.now()
    lease.fencing_token += 1


def save_lease(lease: Lease, seconds: float) -> None:
    lease.updated_at = timezone.now()
    lease.lease_expires_at = lease.updated_at + timedelta(seconds=seconds)
    lease.version += 1
    lease.save()


def _existing(caller: Caller, request: LeaseName) -> Lease:
    (lease,) = find_leases(caller.tenant_id, [request.lease_key])
    if lease.pk is None:
        raise NotFound("Lease not found")
    return lease


def _own_lease(caller: Caller, request: LeaseRequest) -> Lease:
    lease = _existing(caller, request)
    if lease.owner_gateway != request.gateway_id:
        raise _held_by_another(lease)
    if request.fencing_token not in (None, lease.fencing_token):
        raise Conflict(f"The fencing token for {lease} is stale.")
    return lease


def _held_by_another(lease: Lease) -> Conflict:
    return Conflict(f"{lease} is held by {lease.owner_gateway or 'nobody'}.")


def _change(
    caller: Caller, lease: Lease, request: LeaseRequest, outcome: Outcome
) -> replies.LeaseChange:
    given = request.model_dump(include={*NOTES, "backup_gateway", "user_id"}, exclude_none=True)
    if lease.user_id and request.user_id not in (None, lease.user_id):
        given = NO_NOTES | given  # Erasing the earlier user would no longer find them.
    for name, value in given.items():
        setattr(lease, name, Redactor().json(value) if name in NOTES else value)
    save_lease(lease, 0 if outcome == "released" else request.ttl_seconds)
    if outcome != "renewed":
        ids = {"lease_id": lease.pk, "gateway": request.gateway_id}
        event = Event(type=f"lease.{outcome}", actor=caller.actor, payload=ids)
        append_events(caller.tenant_id, [event])
    return replies.LeaseChange(status=outcome, lease=_reply(lease))


def _reply(lease: Lease) -> replies.Lease:
    fields = {name: None if value == "" else value for name, value in vars(lease).items()}
    return replies.Lease.model_validate(fields)
