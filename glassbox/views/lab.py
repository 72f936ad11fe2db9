"""Recall as an agent gets it, with what a larger budget would add."""

import time

from django.db.models import Min
from pydantic import Field

from glassbox.views.briefs import Json
from memory.access.caller import Caller, needs
from memory.dynamics.reaching import Place, reached
from memory.models import Right
from memory.recall.lines import BYTES_PER_TOKEN, count_tokens
from memory.recall.recall import RecallRequest, gather
from memory.recall.replies import recalled_memory
from memory.recall.search import Search, find_spaces, nudge
from memplane.blocks import as_block

EXTRA_TOKENS = 400
MOST_MISSES = 8


class LabRequest(RecallRequest):
    max_memory_tokens: int = Field(800, ge=1, le=10_000)


@needs(Right.READ)
def try_recall(caller: Caller, request: LabRequest) -> Json:
    """Unlike `recall` it counts no access, so looking changes neither decay nor health."""
    started = time.perf_counter()
    user_id = caller.user(request.user_id)
    spaces = find_spaces(caller, user_id, shared=request.include_shared)
    own, shared = spaces.get(user_id), spaces.get("")
    search = Search(caller, request.query, request, explain=True, preset=nudge)
    budget_bytes = request.max_memory_tokens * BYTES_PER_TOKEN
    text, hits = gather(search, own, shared, budget_bytes, request.k)
    reply = {
        "block": as_block(text),
        "tokens_used": count_tokens(text),
        "candidate_count": search.candidate_count,
        "latency_ms": 1000 * (time.perf_counter() - started),
        "hits": [recalled_memory(hit) for hit in hits],
    }
    wider = gather(search, own, shared, budget_bytes + EXTRA_TOKENS * BYTES_PER_TOKEN, request.k)
    shown = {(hit.entry.id, hit.content) for hit in hits}
    missed = [hit for hit in wider.hits if (hit.entry.id, hit.content) not in shown]
    return reply | {"missed": [recalled_memory(hit) for hit in missed[:MOST_MISSES]]}


@needs(Right.READ)
def earliest(caller: Caller, request: Place) -> Json:
    """Where the time slider starts."""
    return reached(caller, request).aggregate(at=Min("valid_from"))
