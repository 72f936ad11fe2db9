"""What leaves on NATS. It is read from the database, so an outage delays it and loses none."""

import re
import uuid
from datetime import timedelta
from typing import Any, NamedTuple
from urllib.parse import quote

from django.conf import settings
from django.db.models import Q
from django.utils import timezone
from pydantic_core import to_json

from federation.ledger.envelopes import NO_TASK, envelope_of, own_entry, sign_own
from federation.models import Entry, Swarm
from federation.orders import DISPATCH, ORDERS, live_dispatch
from memory.batches import in_batches
from memory.live.feed import last_position
from memory.models import Event, Memory
from memory.models.record import parse_public_id

PAGE = 500
WRITES = ("evidence.stored", "learning.stored")
REGISTRY_EVENTS = ("task_drafted", "task_claimed", "task_completed", "task_failed")
# The bridge hears its own messages too. These mark what is in the ledger, and what must stay out.
RECORDED_HEADER = "Memplane-Recorded"
ACTIVITY_HEADER = "Memplane-Activity"


class Outgoing(NamedTuple):
    subject: str
    data: bytes
    headers: dict[str, str]


class Stretch(NamedTuple):
    last: int
    messages: list[Outgoing]
    has_more: bool


def starting_points(tenant_id: int) -> dict[str, int]:
    """Where each kind of traffic got to. A first start leaves history, and its halts, behind."""
    past = timezone.now() - timedelta(minutes=1)
    entries = Entry.objects.filter(tenant_id=tenant_id, received_at__lt=past).order_by("-sequence")
    sequence = entries.values_list("sequence", flat=True).first() or 0
    first = dict.fromkeys(["ledger", *settings.NATS_URLS], sequence)
    swarm, _ = Swarm.objects.get_or_create(tenant_id=tenant_id)
    return first | {"activity": last_position(tenant_id)} | swarm.published


def read_ledger(tenant_id: int, after: int) -> Stretch:
    """What did not come from NATS, for the active server."""
    own = Q(origin__in=["server", "registry", "http"]) & ~Q(event_type__in=ORDERS)
    return _read_entries(tenant_id, after, own)


def read_orders(node: str, tenant_id: int, after: int) -> Stretch:
    """Each server gets every order, since a gateway may hear only one of them."""
    return _read_entries(tenant_id, after, Q(event_type__in=ORDERS) & ~Q(origin=node))


def read_activity(tenant_id: int, after: int) -> Stretch:
    """Memory writes and searches, as ids and counts."""
    last = last_position(tenant_id)
    log = Event.objects.filter(tenant_id=tenant_id, position__gt=after, position__lte=last)
    events = list(log.filter(type__in=[*WRITES, "recall"]).order_by("position")[:PAGE])
    ids = [name for event in events for name in event.payload.get("memory_ids", ())]
    written: dict[uuid.UUID | None, dict[str, str]] = {
        uid: {"agent_id": agent_id or "unknown", "memory_type": memory_type}
        for batch in in_batches(ids)
        for uid, agent_id, memory_type in Memory.objects.with_public_ids(*batch).values_list(
            "uid", "agent_id", "memory_type"
        )
    }
    messages = []
    for event in events:
        if event.type == "recall":
            agent_id = event.payload.get("agent_id") or "unknown"
            said = {"action": "search_logged", "result_count": event.payload["shown"]}
            messages.append(_activity(event, "search", "decision_made", agent_id=agent_id, **said))
        for name in event.payload.get("memory_ids", ()):
            if found := written.get(parse_public_id(name)):
                said = {"memory_id": name, "timestamp": event.created_at.isoformat(), **found}
                messages.append(_activity(event, "memory", "memory_written", **said))
    has_more = len(events) == PAGE
    return Stretch(events[-1].position if has_more else last, messages, has_more)


def _read_entries(tenant_id: int, after: int, wanted: Q) -> Stretch:
    last = Swarm.objects.values_list("length", flat=True).get(pk=tenant_id)
    since = Entry.objects.filter(tenant_id=tenant_id, sequence__gt=after, sequence__lte=last)
    entries = list(since.filter(wanted).order_by("sequence")[:PAGE]) if last > after else []
    messages = [
        _outgoing(entry)
        for entry in entries
        if entry.event_type != DISPATCH or live_dispatch(entry)
    ]
    has_more = len(entries) == PAGE
    return Stretch(entries[-1].sequence if has_more else last, messages, has_more)


def _outgoing(entry: Entry) -> Outgoing:
    subject = "swarm.events"
    if entry.origin == "registry" and entry.event_type in REGISTRY_EVENTS:
        subject = f"swarm.{entry.event_type.replace('_', '.')}"
    data = to_json(entry.payload if entry.event_type == DISPATCH else envelope_of(entry))
    return Outgoing(
        subject, data, {"Nats-Msg-Id": quote(entry.event_id), RECORDED_HEADER: settings.GATEWAY_ID}
    )


def _activity(event: Event, topic: str, event_type: str, **payload: Any) -> Outgoing:
    place = f"{event.created_at}/{event.position}/{payload.get('memory_id')}"
    event_id = str(uuid.uuid5(uuid.NAMESPACE_URL, place))
    entry = own_entry(event_type, NO_TASK, payload, event_id=event_id)
    entry.timestamp = event.created_at.isoformat()
    sign_own(entry)
    agent = re.sub("[^A-Za-z0-9_-]", "_", payload["agent_id"])[:200]
    headers = {"Nats-Msg-Id": event_id, ACTIVITY_HEADER: settings.GATEWAY_ID}
    return Outgoing(f"swarm.{topic}.{agent}", to_json(envelope_of(entry)), headers)
