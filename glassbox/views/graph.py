"""The graph of one user, with the newest memories that name no entity."""

from pydantic import Field

from glassbox.views.briefs import briefs
from memory.access.caller import Caller, needs
from memory.dynamics.graph.walking import GraphRequest, graph
from memory.dynamics.reaching import among, current, spaces_of
from memory.models import Memory, Right
from memplane.types.dynamics import Graph, GraphMemory

NEWEST = 12


class DrawingRequest(GraphRequest):
    limit: int = Field(150, ge=1, le=300)


@needs(Right.READ)
def memory_graph(caller: Caller, request: DrawingRequest) -> Graph:
    drawn = graph(caller, request)
    if not request.entity:
        held = Memory.objects.filter(space=spaces_of(caller, request).first())
        changed = list(held.order_by("-revision", "-pk").values_list("pk", flat=True)[: 5 * NEWEST])
        shown = Memory.objects.filter(among(current(caller, request)), pk__in=changed)
        newest = briefs(caller, shown.order_by("-pk"), NEWEST)
        known = set(drawn.related_memory_ids)
        drawn.memories += [GraphMemory(**brief) for brief in newest if brief["id"] not in known]
    return drawn
