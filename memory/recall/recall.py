"""Recall: the few hundred tokens that matter for a query. No LLM is called."""

import heapq
import time
from collections.abc import Iterable
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from memory.access.caller import Caller, needs
from memory.inputs import clean_json
from memory.models import Kind, Right, Status
from memory.recall.entries import ended_as
from memory.recall.filters import Filters
from memory.recall.index import SpaceState
from memory.recall.lines import (
    BYTES_PER_TOKEN,
    SHARED_KINDS,
    STATEMENT_KINDS,
    count_tokens,
    statement_line,
)
from memory.recall.replies import belief_reply, recalled_memory
from memory.recall.search import Excerpt, Hit, Search, find_spaces, nudge
from memory.recall.upkeep import note_recall
from memplane.types.recall import Recalled

MESSAGES = (Kind.MESSAGE,)
# Statements go before messages, in up to half of the budget, if they are among the first few or
# close to the query. The others only fill what the messages leave.
FIRST_FEW = 3
CLOSE_ENOUGH = 0.3


class RecallRequest(Filters):
    query: Annotated[str, BeforeValidator(clean_json)]
    max_memory_tokens: int = Field(default=800, ge=0, le=10**9)
    """The budget for `text`. A token is 4 bytes of UTF-8."""
    k: int = Field(default=20, ge=1, le=200)
    """The most beliefs to show."""
    explain: bool = False
    """Add each signal's share of the score."""

    @field_validator("kinds")
    @classmethod
    def _never_evidence(cls, kinds: list[str]) -> list[str]:
        if Kind.EVIDENCE in kinds:
            raise ValueError("evidence is not recalled; use forensic recall or search")
        return kinds


@needs(Right.READ)
def recall(caller: Caller, request: RecallRequest) -> Recalled:
    """Recall what matters for a query, as text for a prompt.

    Current beliefs come first, then what was said, with speaker and date, within the budget.
    """
    started = time.perf_counter()
    user_id = caller.user(request.user_id)
    spaces = find_spaces(caller, user_id, shared=request.include_shared)
    search = Search(caller, request.query, request, request.explain, nudge)
    budget_bytes = request.max_memory_tokens * BYTES_PER_TOKEN
    text, hits = "", list[Hit]()
    if spaces and budget_bytes and request.query.strip():
        text, hits = gather(search, spaces.get(user_id), spaces.get(""), budget_bytes, request.k)

    reply = Recalled(
        text=text,
        tokens_used=count_tokens(text),
        max_memory_tokens=request.max_memory_tokens,
        candidate_count=search.candidate_count,
        include_history=request.include_history,
        beliefs=[belief_reply(hit.entry, user_id) for hit in hits if hit.entry.kind == Kind.BELIEF],
        memories=[recalled_memory(hit) for hit in hits],
        latency_ms=0,
    )
    reply.latency_ms = round(1000 * (time.perf_counter() - started), 2)
    if space := spaces.get(user_id) or spaces.get(""):
        shown = [hit.entry.id for hit in hits]
        note_recall(caller, space.space_id, shown, reply.latency_ms, request.agent_id)
    return reply


def gather(
    search: Search, own: SpaceState | None, shared: SpaceState | None, budget_bytes: int, k: int
) -> Excerpt:
    """Share a budget between statements and messages. The hits come best first."""
    kinds = search.filters.kinds
    wants_messages = not kinds or Kind.MESSAGE in kinds
    if own and wants_messages:
        search.embed_for(own, MESSAGES)
    statements = _statements(search, own, shared, k) if set(kinds) != {Kind.MESSAGE} else []
    lines = Lines(search)
    close = [hit for at, hit in enumerate(statements) if at < FIRST_FEW or _is_close(hit)]
    lines.fill(close, budget_bytes // 2)
    # A line break is counted after every statement, and the last line has none.
    lines.fill(close[:1], budget_bytes + 1)

    said = Excerpt("", [])
    if own and wants_messages:
        said = search.excerpt(own, MESSAGES, budget_bytes - lines.size)
    lines.fill(statements, budget_bytes - len(said.text.encode()) + (not said.text))

    shown = [hit for hit in statements if hit.entry.id in lines.by_id]
    text = "\n".join(filter(None, [*(lines.by_id[hit.entry.id] for hit in shown), said.text]))
    return Excerpt(text, sorted(shown + said.hits, key=lambda hit: -hit.score))


class Lines:
    """The statements that are shown so far."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.by_id: dict[int, str] = {}
        self.size = 0

    def fill(self, hits: Iterable[Hit], most_bytes: int) -> None:
        for hit in hits:
            if hit.entry.id not in self.by_id:
                line = statement_line(
                    hit.content, hit.entry.trust, hit.entry.name, *self._marks(hit)
                )
                if self.size + (size := len(line.encode()) + 1) <= most_bytes:
                    self.by_id[hit.entry.id] = line
                    self.size += size

    def _marks(self, hit: Hit) -> list[str]:
        filters, ends = self.search.filters, hit.entry.valid_to
        disputed = ["disputed"] if hit.entry.is_disputed else []
        if not filters.include_history:
            return disputed
        has_ended = ends is not None and ends <= filters.moment(self.search.now)
        return [ended_as(hit.entry.status) if has_ended else Status.ACTIVE, *disputed]


def _statements(
    search: Search, own: SpaceState | None, shared: SpaceState | None, k: int
) -> list[Hit]:
    found = []
    for space, kinds in ((own, STATEMENT_KINDS), (shared, SHARED_KINDS)):
        if space:
            found.append(search.best(space, kinds, limit=max(2 * k, 50)))
    statements, beliefs = [], 0
    for hit in heapq.merge(*found, key=lambda hit: -max(hit.cosine, hit.coverage)):
        if hit.entry.kind == Kind.BELIEF:
            hit.content = hit.entry.content  # Half a claim can mean its opposite.
            beliefs += 1
        if hit.entry.kind != Kind.BELIEF or beliefs <= k:
            statements.append(hit)
    return statements


def _is_close(hit: Hit) -> bool:
    return max(hit.cosine, hit.coverage) >= CLOSE_ENOUGH
