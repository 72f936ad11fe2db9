"""Searching learning and evidence, by the shared ranker or by substring."""

import time
from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple

from django.db.models import Q
from pydantic import AliasChoices, BeforeValidator, Field

from memory.access.caller import Caller, needs
from memory.errors import Refusal
from memory.evidence.replies import records
from memory.evidence.requests import SelectRequest, TimeWindow
from memory.evidence.selecting import BOTH_KINDS, containing, selected
from memory.inputs import Share, clean_json
from memory.models import Kind, Memory, Right
from memory.quoting import NAME_OR_NUMBER, terms
from memory.recall.entries import Entry
from memory.recall.filters import Filters
from memory.recall.search import Hit, Search, find_spaces
from memory.recall.upkeep import note_recall
from memplane.types.evidence import MemoryRecord, SearchHit, SearchHits, SimilarRecord

LEARNING = (Kind.LEARNING,)
# At a weight of 1, decay or a missing name takes at most this share of a score.
LARGEST_NUDGE = 0.5
# How many more rows than asked for are ranked, for the nudges to choose from.
SPARE_HITS = 10
LONGEST_SUBSTRING = 2000

Query = Annotated[
    str, BeforeValidator(clean_json), Field(validation_alias=AliasChoices("query", "q"))
]


class SearchRequest(SelectRequest, TimeWindow):
    query: Query
    """Also accepted as `q`."""
    limit: int = Field(default=10, ge=1, le=1000)
    min_confidence: Share = 0
    temporal_weight: Share = 0.3
    """How much decay counts."""
    entity_weight: Share = 0.15
    """How much the query's names and numbers count, beyond their share as words."""


class SubstringRequest(SelectRequest):
    query: Query = Field(max_length=LONGEST_SUBSTRING)
    """Also accepted as `q`."""
    limit: int = Field(default=10, ge=1, le=1000)


class BlendedRequest(SelectRequest):
    query: Query = ""
    """Also accepted as `q`."""
    limit: int = Field(default=5, ge=1, le=1000)


class Found(NamedTuple):
    memory: Memory
    cosine: float
    score: float


@needs(Right.READ)
def search(caller: Caller, request: SearchRequest) -> list[SearchHit]:
    """Search learning and, with the forensic right, evidence."""
    started = time.perf_counter()
    found = ranked(caller, request)
    shown = _shown(caller, request, [each.memory for each in found], MemoryRecord, started)
    return [
        SearchHit(memory=record, content=record.content, similarity=cosine, final_score=score)
        for record, (_, cosine, score) in zip(shown, found, strict=True)
    ]


@needs(Right.READ)
def recall_learning(caller: Caller, request: SearchRequest) -> list[SearchHit]:
    """Search notes and accepted lessons. Evidence is never returned."""
    return search(caller, request.model_copy(update={"memory_kind": Kind.LEARNING}))


@needs(Right.READ)
def recall_results(caller: Caller, request: SearchRequest) -> SearchHits:
    """Search notes and accepted lessons. Evidence is never returned."""
    return SearchHits(results=recall_learning(caller, request))


@needs(Right.READ)
def search_text(caller: Caller, request: SubstringRequest) -> list[MemoryRecord]:
    """Find memories that hold a text, whatever its case, latest change first."""
    started = time.perf_counter()
    return _shown(
        caller,
        request,
        _holding(caller, request, request.query, request.limit),
        MemoryRecord,
        started,
    )


@needs(Right.READ)
def search_blended(caller: Caller, request: BlendedRequest) -> list[SimilarRecord]:
    """Find memories that hold the query word for word, then those that the ranker finds."""
    started = time.perf_counter()
    if not (query := request.query.strip()):
        raise Refusal("Give a query, as `query` or `q`.")
    exact = (
        _holding(caller, request, query, request.limit) if len(query) <= LONGEST_SUBSTRING else []
    )
    asked = SearchRequest.model_validate(request.model_dump())
    found = ranked(caller, asked)
    cosines = {each.memory.pk: each.cosine for each in found}
    if unranked := {memory.pk for memory in exact} - set(cosines):
        cosines |= {each.memory.pk: each.cosine for each in ranked(caller, asked, only=unranked)}
    memories = list(dict.fromkeys(exact + [each.memory for each in found]))[: request.limit]
    shown = _shown(caller, request, memories, SimilarRecord, started)
    for memory, record in zip(memories, shown, strict=True):
        record.similarity = cosines.get(memory.pk, 0)
    return shown


def ranked(caller: Caller, request: SearchRequest, only: set[int] | None = None) -> list[Found]:
    """The best memories, with no access counted."""
    hits = _hits(request.narrowed(caller), request, only) if request.query.strip() else []
    names = terms(" ".join(NAME_OR_NUMBER.findall(f" {request.query[:LONGEST_SUBSTRING]}")))
    for hit in hits:
        hit.score *= _nudge(request.temporal_weight, hit.entry.decay_score)
        if names:
            hit.score *= _nudge(request.entity_weight, len(names & terms(hit.content)) / len(names))
    hits = sorted(hits, key=lambda hit: -hit.score)[: request.limit]
    rows = Memory.objects.select_related("space").in_bulk([hit.entry.id for hit in hits])
    return [
        Found(rows[hit.entry.id], round(hit.cosine, 6), hit.score)
        for hit in hits
        if hit.entry.id in rows
    ]


def _hits(caller: Caller, request: SearchRequest, only: set[int] | None) -> list[Hit]:
    user_id = caller.user_or_shared(request.user_id)
    spaces = find_spaces(caller, user_id, shared=request.include_shared)
    filters = Filters(
        project_id=request.project_id,
        agent_id=request.agent_id,
        session_id=request.session_id,
        kinds=[request.memory_kind] if request.memory_kind else [],
        since=request.time_window_start,
        until=request.time_window_end,
    )
    reads_evidence = Right.FORENSIC in caller.rights and request.memory_kind != Kind.LEARNING
    searching = Search(caller, request.query, filters)
    keep, narrowing = _keep(request, only), _narrowing(request, only)
    found = []
    for owner, space in spaces.items():
        kinds = BOTH_KINDS if reads_evidence and owner == user_id else LEARNING
        best = searching.best(space, kinds, request.limit + SPARE_HITS, keep, narrowing)
        # With the embedder down, a row that shares no word with the query is no hit at all.
        if best := [hit for hit in best if hit.cosine or hit.coverage]:
            found.append(best)
    if len(found) > 1:
        # A score is a share within one space, so each space counts by how close its best hit is.
        for best in found:
            closeness = min(max(best[0].cosine, best[0].coverage), 1)
            for hit in best:
                hit.score *= closeness
    return [hit for best in found for hit in best]


def _keep(request: SearchRequest, only: set[int] | None) -> Callable[[Entry], bool] | None:
    if not (request.agent_id or request.memory_type or request.min_confidence or only):
        return None
    return lambda entry: (
        request.agent_id in ("", entry.agent_id)
        and request.memory_type in (None, entry.memory_type)
        and entry.confidence >= request.min_confidence
        and (not only or entry.id in only)
    )


def _narrowing(request: SearchRequest, only: set[int] | None) -> Q:
    """`_keep` for the database, which picks the candidates in a large space."""
    conditions = {
        "agent_id": request.agent_id,
        "memory_type": request.memory_type,
        "confidence__gte": request.min_confidence,
        "pk__in": only,
    }
    return Q(*((lookup, value) for lookup, value in conditions.items() if value))


def _nudge(weight: float, merit: float) -> float:
    return 1 - LARGEST_NUDGE * weight * (1 - min(merit, 1))


def _holding(caller: Caller, request: SelectRequest, text: str, limit: int) -> list[Memory]:
    rows = selected(caller, request).filter(containing(text))
    return list(rows.order_by("-recorded_at", "-pk")[:limit])


def _shown[Record: MemoryRecord](
    caller: Caller,
    request: SelectRequest,
    memories: Sequence[Memory],
    shape: type[Record],
    started: float,
) -> list[Record]:
    shown = records(memories, shape)
    if memories:
        latency_ms = round(1000 * (time.perf_counter() - started), 2)
        ids = [memory.pk for memory in memories]
        note_recall(caller, memories[0].space_id, ids, latency_ms, request.agent_id)
    return shown
