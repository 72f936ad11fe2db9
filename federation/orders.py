"""What a gateway is told: halts, overrides and dispatches. One on HTTP asks for them."""

import hashlib
from datetime import timedelta
from typing import Annotated, Any, Literal

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from pydantic import Field

from federation.cluster import status_of
from federation.ledger.envelopes import (
    GatewayId,
    Name,
    Payload,
    TaskId,
    envelope_of,
    new_id,
    own_entry,
)
from federation.ledger.record import record
from federation.ledger.views import WINDOW
from federation.models import Entry, Gateway, Swarm
from federation.swarm import ensure_spaces, locked_swarm, swarm_needs
from memory.access.caller import Caller
from memory.errors import Conflict, InvalidInput, Unavailable
from memory.inputs import Identifier, Input, Label, Moment
from memory.models import Right
from memplane.types.swarm import ENDS_DISPATCH, Dispatched, Orders

DISPATCH = "dispatch"
ORDERS = ("system_halt", "system_override", DISPATCH)
MOST_ORDERS = 100


class Dispatch(Input):
    version: Literal[1] = 1
    dispatch_id: Name = Field(default_factory=new_id)
    root_task_id: TaskId
    source_gateway_id: GatewayId
    target_gateway_id: GatewayId | None = None
    """Without it, every gateway that has the capabilities gets the dispatch."""
    kind: Name
    ts: Moment = Field(default_factory=timezone.now)
    ttl_seconds: int = Field(default=300, ge=1, le=7 * 86_400)
    idempotency_key: Annotated[Identifier, Field(min_length=1)]
    capabilities: list[Label] = Field(default=[], max_length=100)
    payload: Payload = {}

    @property
    def has_expired(self) -> bool:
        return timezone.now() - self.ts > timedelta(seconds=self.ttl_seconds)

    def is_for(self, gateway: Gateway) -> bool:
        is_able = set(self.capabilities) <= set(gateway.capabilities)
        return is_able and self.target_gateway_id in (None, gateway.gateway_id)

    def as_entry(self, origin: str) -> Entry:
        if self.has_expired:
            raise InvalidInput("The dispatch has expired.", "ts")
        return own_entry(
            DISPATCH,
            self.root_task_id,
            self.model_dump(mode="json"),
            event_id=hashlib.sha256(self.idempotency_key.encode()).hexdigest(),
            source_gateway=self.source_gateway_id,
            origin=origin,
        )


class OrdersRequest(Input):
    gateway_id: GatewayId
    after: int | None = Field(None, ge=0, lt=2**63)
    """The cursor of the last reply. Without it, the dispatches that still wait for a gateway."""


@swarm_needs(Right.WRITE)
def dispatch(caller: Caller, request: Dispatch) -> Dispatched:
    """Hand work to another gateway."""
    entry = request.as_entry("http")
    remote = status_of(caller.tenant_id).nodes.get("railway")
    if remote and not remote.connected:
        raise Unavailable("The remote NATS server is down, so other machines cannot be reached.")
    ensure_spaces(caller, {""})
    with locked_swarm(caller.tenant_id) as swarm:
        if record(swarm, caller.actor, [entry]).duplicates:
            raise Conflict("A dispatch with this idempotency_key was already sent.")
    return Dispatched(dispatch_id=request.dispatch_id)


@swarm_needs(Right.READ)
def orders(caller: Caller, request: OrdersRequest) -> Orders:
    """Get what a gateway has been told since it last asked."""
    names: dict[str, Any] = {"tenant_id": caller.tenant_id, "gateway_id": request.gateway_id}
    gateway = Gateway.objects.filter(**names).first() or Gateway(**names)
    cursor = Swarm.objects.filter(pk=caller.tenant_id).values_list("length", flat=True).first() or 0
    ledger = Entry.objects.filter(tenant_id=caller.tenant_id).order_by("sequence")
    entries: list[Entry] = []
    if request.after is None:
        entries = list(_still_waiting(ledger, cursor))
    elif request.after < cursor:
        since = ledger.filter(sequence__range=(request.after + 1, cursor))
        entries = list(since.filter(event_type__in=ORDERS)[:MOST_ORDERS])
        cursor = entries[-1].sequence if len(entries) == MOST_ORDERS else cursor
    return Orders(
        cursor=cursor,
        stop=gateway.status == Gateway.Status.DEAD,
        events=[envelope_of(entry) for entry in entries if _is_for(entry, gateway)],
    )


def live_dispatch(entry: Entry) -> Dispatch | None:
    """The dispatch in an entry, unless it has expired or was erased."""
    try:
        found = Dispatch.model_validate(entry.payload)
    except ValueError:
        return None
    return None if found.has_expired else found


def _still_waiting(ledger: QuerySet[Entry], cursor: int) -> QuerySet[Entry]:
    """Of the latest events, the dispatches that no gateway has taken and no halt has dropped."""
    recent = ledger.filter(sequence__range=(cursor - WINDOW, cursor))
    halt = recent.filter(event_type="system_halt").values_list("sequence", flat=True).last() or 0
    later = ledger.filter(task_id=OuterRef("task_id"), sequence__gt=OuterRef("sequence"))
    is_taken = Exists(later.filter(event_type__in=ENDS_DISPATCH))
    return recent.filter(~is_taken, event_type=DISPATCH, sequence__gt=halt)


def _is_for(entry: Entry, gateway: Gateway) -> bool:
    if entry.event_type != DISPATCH:
        return True
    return (found := live_dispatch(entry)) is not None and found.is_for(gateway)
