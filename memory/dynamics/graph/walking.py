"""Reading the graph: the neighbourhood of an entity, and the causes of a memory."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Window
from django.db.models.functions import Left, RowNumber
from pydantic import Field

from memory.access.caller import Caller, needs
from memory.dynamics.graph.building import catch_up, without_ended
from memory.dynamics.graph.entities import entity_key
from memory.dynamics.models import Edge, Mention
from memory.dynamics.reaching import Place, among, current, spaces_of
from memory.evidence.records import OneMemory, find_named
from memory.inputs import Label
from memory.models import Kind, Memory, Right
from memory.models.record import public_id
from memory.recall.entries import read_endings
from memplane.types.dynamics import CausalChain, Entity, Graph, GraphMemory, Relation

CATCH_UP_SECONDS = 0.5
MEMORIES_PER_ENTITY = 50
MOST_COUNTED = 500  # of one entity's mentions
RECENT_MENTIONS = 2000
EXCERPT_CHARACTERS = 200
LONGEST_CHAIN = 200
CAUSAL = ("depends_on", "replaces", "decision_for", "created")

Paths = dict[str, list[str]]


class GraphRequest(Place):
    entity: Label = ""
    """Where to start. Without it, the entities that recent memories name most."""
    hops: int = Field(3, ge=0, le=3)
    limit: int = Field(200, ge=1, le=1000)
    """The most entities, and the most memories. There are at most three times as many relations."""


class WhyRequest(Place, OneMemory):
    pass


class Visible:
    """The part of the graph that rests on current memories which the caller may see."""

    def __init__(self, caller: Caller, place: Place) -> None:
        spaces = spaces_of(caller, place)
        self.is_whole = catch_up(spaces, CATCH_UP_SECONDS)
        within = Q(space__in=list(spaces.values_list("pk", flat=True)))
        self._seen = among(current(caller, place), "memory_id")
        self._stored: QuerySet[Mention] = Mention.objects.filter(within)
        self._edges: QuerySet[Edge] = Edge.objects.filter(within)
        self.mentions = self._stored.filter(self._seen)

    def edges(self, keys: Collection[str], *ends: str) -> QuerySet[Edge]:
        """Those that have one of these entities at one of these ends: `source` or `target`."""
        # Each end reads its own index alone, and then only as many are checked as are returned.
        first, *others = (self._edges.filter(**{f"{end}__in": keys}).values("pk") for end in ends)
        return Edge.objects.filter(self._seen, pk__in=first.union(*others, all=True))

    def latest_mentions(self, keys: Collection[str]) -> list[tuple[Any, ...]]:
        """Each starts with its place among its entity's mentions, and their count."""
        columns = ("memory_id", "key", "name", "entity_type", "memory__kind", "memory__uid")
        counts = self._stored.filter(key__in=keys).values("key").annotate(total=Count("pk"))
        hubs = set(counts.filter(total__gt=MOST_COUNTED).values_list("key", flat=True))
        ranked = self.mentions.filter(key__in=set(keys) - hubs).annotate(
            place=Window(RowNumber(), partition_by=F("key"), order_by=F("memory_id").desc()),
            total=Window(Count("pk"), partition_by=F("key")),
        )
        latest = ranked.filter(place__lte=MEMORIES_PER_ENTITY)
        rows: list[tuple[Any, ...]] = list(latest.values_list("place", "total", *columns))
        # A window reads every mention, where these queries stop early.
        for key in hubs:
            newest = self.mentions.filter(key=key).order_by("-memory_id")
            total = newest[:MOST_COUNTED].count()
            found = newest.values_list(*columns)[:MEMORIES_PER_ENTITY]
            rows += [(place, total, *row) for place, row in enumerate(found, 1)]
        return sorted(rows, key=lambda row: (row[0], -row[2]))


@needs(Right.READ)
def graph(caller: Caller, request: GraphRequest) -> Graph:
    """Walk the graph from an entity, in both directions."""
    visible = Visible(caller, request)
    reply = Graph(pending=not visible.is_whole)
    if request.entity:
        starts = [entity_key(request.entity)]
    else:
        latest = visible.mentions.order_by("-pk").values_list("key", flat=True)
        counts = Counter(latest[:RECENT_MENTIONS])
        starts = [key for key, _ in counts.most_common(request.limit)]
        reply.truncated = len(counts) > request.limit or counts.total() == RECENT_MENTIONS
    paths = {key: [key] for key in starts}
    edges = _walk(visible, paths, request, reply)
    reply.entities, memory_ids = _entities(visible, paths)
    reply.paths = [path for path in paths.values() if len(path) > 1]
    reply.relations = [
        Relation(
            id=str(edge.pk),
            source_entity_id=edge.source,
            target_entity_id=edge.target,
            relation_type=edge.type,
            memory_id=public_id(edge.memory__kind, edge.memory__uid),
            confidence=edge.confidence,
        )
        for edge in edges
    ]
    memory_ids = list(dict.fromkeys([edge.memory_id for edge in edges] + memory_ids))
    reply.truncated |= len(memory_ids) > request.limit
    reply.memories = _memories(memory_ids[: request.limit])
    reply.related_memory_ids = [memory.id for memory in reply.memories]
    return reply


@needs(Right.READ)
def causal_chain(caller: Caller, request: WhyRequest) -> CausalChain:
    """List the memories that lead to a memory, the memory, and those that follow from it."""
    memory = find_named(caller, request)
    visible = Visible(caller, request.model_copy(update={"user_id": memory.space.user_id}))
    keys = set(memory.mentions.values_list("key", flat=True))
    causal = Q(type__in=CAUSAL) & ~Q(memory=memory)
    causes = _follow(visible, causal, keys, "target", "source")[::-1]
    chain = [*causes, memory.public_id, *_follow(visible, causal, keys, "source", "target")]
    return CausalChain(memory_id=memory.public_id, chain=list(dict.fromkeys(chain)))


def _walk(visible: Visible, paths: Paths, request: GraphRequest, reply: Graph) -> list[Any]:
    """Add the entities in reach to `paths`, and return the edges between them."""
    edges: dict[int, Any] = {}
    frontier = set(paths)
    columns = ("pk", "source", "target", "type", "confidence", "memory_id")
    for _ in range(request.hops):
        room = 3 * request.limit - len(edges)
        touching = visible.edges(frontier, "source", "target")
        fresh = touching.exclude(pk__in=edges).order_by("-pk")
        found = fresh.values_list(*columns, "memory__kind", "memory__uid", named=True)[: room + 1]
        reply.truncated |= len(found) > room
        known = set(paths)
        for edge in list(found)[:room]:
            near, far = edge[1:3] if edge.source in frontier else edge[2:0:-1]
            if far not in paths and len(paths) >= request.limit:
                reply.truncated = True
                continue
            paths.setdefault(far, [*paths[near], far])
            edges[edge.pk] = edge
        if len(found) > room or not (frontier := paths.keys() - known):
            break
    return list(edges.values())


def _entities(visible: Visible, keys: Collection[str]) -> tuple[list[Entity], list[int]]:
    """Also returns their memories: each entity's latest, then each one's second latest, and on."""
    entities: dict[str, Entity] = {}
    memory_ids = []
    types = {key: Counter[str]() for key in keys}
    for _, total, pk, key, name, entity_type, kind, uid in visible.latest_mentions(keys):
        if key not in entities:
            entities[key] = Entity(
                id=key, name=name, entity_type="name", memory_ids=[], memory_count=total
            )
        entities[key].memory_ids.append(public_id(kind, uid))
        memory_ids.append(pk)
        if entity_type != "name":
            types[key][entity_type] += 1
    for key, entity in entities.items():
        entity.entity_type = max(types[key], key=types[key].__getitem__, default="name")
    return [entities[key] for key in keys if key in entities], memory_ids


def _memories(ids: list[int]) -> list[GraphMemory]:
    rows = Memory.objects.filter(pk__in=ids)
    endings = read_endings(rows.filter(kind=Kind.MESSAGE))
    columns = ("pk", "kind", "uid", "importance", "layer", Left("content", EXCERPT_CHARACTERS))
    found = {
        pk: GraphMemory(
            id=public_id(kind, uid),
            kind=kind,
            excerpt=" ".join(without_ended(text, endings.get(pk, [])).split()),
            importance=importance,
            layer=layer,
        )
        for pk, kind, uid, importance, layer, text in rows.values_list(*columns)
    }
    return [found[pk] for pk in ids if pk in found]


def _follow(visible: Visible, which: Q, keys: set[str], near: str, far: str) -> list[str]:
    """The memories on edges that lead on from these entities, the nearest first."""
    memory_ids, seen = list[str](), set(keys)
    while keys and len(memory_ids) < LONGEST_CHAIN:
        onward = visible.edges(keys, near).filter(which).order_by("pk")
        found = onward.values_list(far, "memory__kind", "memory__uid")
        found = found[: LONGEST_CHAIN - len(memory_ids)]
        memory_ids += [public_id(kind, uid) for _, kind, uid in found]
        keys = {key for key, _, _ in found} - seen
        seen |= keys
    return memory_ids
