"""Everything about one memory. Looking at it counts no access."""

from django.conf import settings
from django.db.models import Q
from django.urls import reverse

from glassbox.views.briefs import Json, briefs, excerpt
from glassbox.views.edits import actions_for
from memory.access.caller import Caller, needs
from memory.dynamics.contradictions.resolving import contradictions_in, still_open
from memory.dynamics.feedback import life
from memory.dynamics.reaching import WidePlace
from memory.evidence.records import OneMemory, find_named
from memory.evidence.replies import records
from memory.models import Memory, Right
from memory.why import WhyRequest, why
from memplane.types.beliefs import Version
from memplane.types.evidence import MemoryRecord

MOST_LISTED = 20


@needs(Right.READ)
def inspect(caller: Caller, request: OneMemory) -> Json:
    memory = find_named(caller, request)
    (record,) = records([memory], MemoryRecord)
    trace = why(caller, WhyRequest(memory_id=request.memory_id))
    related = Memory.objects.with_public_ids(record.parent_id or "", *record.related_memories)
    names = dict(memory.mentions.values_list("key", "name"))
    return {
        "record": record,
        "status": memory.status,
        "speaker": memory.name or memory.role,
        "valid_from": memory.valid_from,
        "trace": {name: _latest(found) for name, found in trace if name != "memory"},
        "life": life(caller, request),
        "thresholds": {"cold": settings.WARM_ABOVE, "oblivion": settings.COLD_ABOVE},
        "entities": list(names.values()),
        "relations": [
            [names.get(edge.source, edge.source), edge.type, names.get(edge.target, edge.target)]
            for edge in memory.edges.all()[:MOST_LISTED]
        ],
        "related": briefs(caller, related, MOST_LISTED),
        "disputes": _disputes(caller, memory),
        "actions": actions_for(caller, memory),
        "admin_url": reverse("admin:memory_memory_change", args=[memory.pk]),
    }


def _latest(versions: list[Version]) -> list[Json]:
    return [
        one.model_dump(exclude={"content"}) | {"excerpt": excerpt(one.content)}
        for one in versions[-MOST_LISTED:]
    ]


def _disputes(caller: Caller, memory: Memory) -> list[Json]:
    found = still_open(contradictions_in(caller, WidePlace(all_users=True)))
    found = found.filter(Q(new=memory) | Q(existing=memory)).select_related("new", "existing")
    disputes = []
    for dispute in found[:MOST_LISTED]:
        is_newer = dispute.new_id == memory.pk
        other = dispute.existing if is_newer else dispute.new
        disputes.append(
            {
                "id": dispute.uid,
                "explanation": dispute.explanation,
                "is_newer": is_newer,
                "other": {
                    "id": other.public_id,
                    "kind": other.kind,
                    "excerpt": excerpt(other.content),
                },
            }
        )
    return disputes
