"""The log, with the text that a viewer may read of the memories that it names."""

from collections.abc import Sequence
from functools import lru_cache

from django.db.models import QuerySet
from pydantic import Field

from federation.models import Node
from glassbox.views.briefs import Json, briefs
from memory.access.caller import Caller, needs
from memory.inputs import Identifier, Input, Label
from memory.live.feed import last_position
from memory.models import Event, Memory, Right

# How the types of each group begin. The first match wins.
GROUPS = {
    "recall": ("recall",),
    "erasure": ("memories.erased",),
    "dynamics": ("memory.", "decay."),
    "review": ("proposal.", "contradiction."),
    "swarm": ("swarm.", "gateway.", "lease.", "task"),
    "write": ("message", "belief", "learning.", "evidence.", "item", "source.", "category."),
    "system": ("",),
}
FORENSIC_TYPES = "evidence."
MEMORIES_PER_LINE = 3
# A filter that matches little stops here, and the page asks for the next stretch.
MOST_SEARCHED = 50_000


class HistoryRequest(Input):
    before: int | None = Field(None, ge=0, le=10**18)
    groups: list[Label] = []
    user_id: Identifier = ""
    limit: int = Field(50, ge=1, le=200)


@lru_cache(1000)
def group_of(event_type: str) -> str:
    return next(group for group, starts in GROUPS.items() if event_type.startswith(starts))


def log_of(caller: Caller) -> QuerySet[Event]:
    events = Event.objects.filter(tenant_id=caller.tenant_id).order_by("-position")
    if Right.FORENSIC in caller.rights:
        return events
    return events.exclude(type__startswith=FORENSIC_TYPES)


@needs(Right.READ)
def history(caller: Caller, request: HistoryRequest) -> Json:
    """A page of lines, newest first, and the position to ask before for the next."""
    before = request.before or last_position(caller.tenant_id) + 1
    floor = max(before - MOST_SEARCHED, 0)
    events = log_of(caller).filter(position__gte=floor, position__lt=before)
    if request.user_id:
        events = events.filter(space__user_id=request.user_id)
    if request.groups:
        types = events.order_by().values_list("type", flat=True).distinct()
        events = events.filter(type__in=[one for one in types if group_of(one) in request.groups])
    page = list(events.select_related("space")[: request.limit + 1])
    has_more, page = len(page) > request.limit, page[: request.limit]
    return {"lines": lines(caller, page), "next": page[-1].position if has_more else floor}


def lines(caller: Caller, events: Sequence[Event]) -> list[Json]:
    if Right.FORENSIC not in caller.rights:
        events = [event for event in events if not event.type.startswith(FORENSIC_TYPES)]
    ids = {one for event in events for one in _memory_ids(event)[:MEMORIES_PER_LINE]}
    named = Memory.objects.with_public_ids(*ids)
    memories = {brief["id"]: brief for brief in briefs(caller, named, len(ids))}
    task_ids = {event.payload.get("task_id") for event in events} - {None}
    tasks = Node.objects.filter(tenant_id=caller.tenant_id, task_id__in=task_ids)
    titles = dict(tasks.values_list("task_id", "title"))
    return [_line(event, memories, titles) for event in events]


def _line(event: Event, memories: dict[str, Json], titles: dict[str, str]) -> Json:
    ids = _memory_ids(event)
    return {
        "position": event.position,
        "at": event.created_at,
        "type": event.type,
        "group": group_of(event.type),
        "actor": event.actor,
        "user_id": event.space.user_id if event.space else None,
        "details": {k: v for k, v in event.payload.items() if not k.startswith("memory_id")},
        "memories": [memories[one] for one in ids[:MEMORIES_PER_LINE] if one in memories],
        "memory_count": event.payload.get("count", len(ids)),
        "task": titles.get(event.payload.get("task_id")),
    }


def _memory_ids(event: Event) -> list[str]:
    one = event.payload.get("memory_id")
    return event.payload.get("memory_ids") or ([one] if one else [])
