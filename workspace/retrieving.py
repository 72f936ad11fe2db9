"""Retrieval in three tiers: categories, items and sources. An LLM may steer it."""

import time
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from memory.access.caller import Caller, needs
from memory.errors import InvalidInput, Unavailable
from memory.inputs import Input, Text
from memory.llm.client import Llm, llm_for, render_prompt
from memory.llm.failures import LlmFailed
from memory.models import Right
from memory.ranking import collapse
from memory.recall.index import SpaceState
from memory.recall.search import find_spaces
from memory.recall.upkeep import note_recall
from memplane.types.workspace import MemoryCategory, MemoryItem, Resource, Retrieved
from workspace.references import cited_items
from workspace.replies import item_reply
from workspace.scopes import Filtered
from workspace.tiers import Tiers

# With `method=llm`, the model chooses among so many of the ranker's best.
CANDIDATES = 20
CONTEXT_TURNS = 10


def _plain_text(content: Any) -> Any:
    return content.get("text") if isinstance(content, dict) else content


def _as_turns(queries: Any) -> Any:
    queries = [queries] if isinstance(queries, str) else queries
    if not isinstance(queries, list):
        return queries
    return [{"content": query} if isinstance(query, str) else query for query in queries]


class Query(Input):
    role: Text = "user"
    content: Annotated[Text, BeforeValidator(_plain_text)]
    """A string, or `{"text": ...}`."""


class Tier(Input):
    enabled: bool = True
    top_k: int = Field(default=5, ge=1, le=100)


class ItemTier(Tier):
    ranking: Literal["similarity", "salience"] = "similarity"
    use_category_references: bool = False
    """Also return the items that the matched summaries cite."""


class RetrieveRequest(Filtered):
    queries: Annotated[list[Query], Field(min_length=1), BeforeValidator(_as_turns)]
    """The last is the question, and the rest are its context."""
    method: Literal["rag", "llm"] = "rag"
    route_intention: bool = False
    """An LLM decides whether memory is needed, and rewrites the question from its context."""
    sufficiency_check: bool = False
    """After each of the first two tiers, an LLM stops or gives the query for the next."""
    category: Tier = Tier()
    item: ItemTier = ItemTier()
    resource: Tier = Tier()


class Verdict(Input):
    """An unclear one means going on."""

    retrieve: Any = None
    enough: Any = None
    query: str = ""


class Choice(BaseModel):
    best: list[int]


@needs(Right.READ)
def retrieve(caller: Caller, request: RetrieveRequest) -> Retrieved:
    """Search categories, then items, then sources. By default no LLM is called."""
    started = time.perf_counter()
    question = request.queries[-1].content
    if not question.strip():
        raise InvalidInput("The question is blank.", "queries")
    user_ids = request.where.user_ids(caller)
    spaces = list(find_spaces(caller, *user_ids).values()) if user_ids else []
    needs_llm = request.method == "llm" or request.route_intention or request.sufficiency_check
    llm = llm_for("retrieval", caller.tenant_id) if needs_llm else None
    if needs_llm and llm is None:
        options = "method=llm, route_intention and sufficiency_check"
        raise InvalidInput(f"{options} need an LLM, and LLM_MODEL is not set.")

    reply = Retrieved(original_query=question, rewritten_query=question)
    try:
        if llm and request.route_intention:
            _route(llm, request, reply)
        if reply.needs_retrieval:
            used = _search(caller, request, spaces, llm, reply)
            latency_ms = round(1000 * (time.perf_counter() - started), 2)
            for space in spaces:
                note_recall(caller, space.space_id, used.get(space.user_id, []), latency_ms)
    except LlmFailed as error:
        raise Unavailable(str(error)) from None
    return reply


def _search(
    caller: Caller,
    request: RetrieveRequest,
    spaces: list[SpaceState],
    llm: Llm | None,
    reply: Retrieved,
) -> dict[str, list[int]]:
    """Fill in the reply, and return the ids of the items found, by user."""
    tiers = Tiers(caller, reply.rewritten_query, spaces, request.where)
    judge = llm if request.method == "llm" else None

    def limit(tier: Tier) -> int:
        return max(tier.top_k, CANDIDATES) if judge else tier.top_k

    def chosen[Record: (MemoryCategory, MemoryItem, Resource)](
        tier: Tier, records: list[Record]
    ) -> list[Record]:
        if judge and records:
            records = _choose(judge, tiers.query, records, tier.top_k)
        return records

    def is_enough() -> bool:
        if not (llm and request.sufficiency_check):
            return False
        verdict = _check(llm, reply)
        if verdict.enough is not True and verdict.query.strip():
            reply.next_step_query = verdict.query.strip()
            tiers.ask(reply.next_step_query)
        return verdict.enough is True

    has_enough = False
    if request.category.enabled:
        reply.categories = chosen(request.category, tiers.categories(limit(request.category)))
        has_enough = bool(reply.categories) and is_enough()
    if request.item.enabled and not has_enough:
        by_salience = request.item.ranking == "salience"
        reply.items = chosen(request.item, tiers.items(limit(request.item), by_salience))
        if request.item.use_category_references:
            reply.items += _cited(reply, spaces)
        has_enough = bool(reply.items) and is_enough()
    if request.resource.enabled and not has_enough:
        reply.resources = chosen(request.resource, tiers.resources(limit(request.resource)))
    return tiers.row_ids(reply.items)


def _cited(reply: Retrieved, spaces: list[SpaceState]) -> list[MemoryItem]:
    cited = {}
    for space in spaces:
        summaries = (
            one.summary for one in reply.categories if (one.user_id or "") == space.user_id
        )
        for item in cited_items(space.space_id, "\n".join(filter(None, summaries))).values():
            if item.valid_to is None:
                cited[item.public_id] = item_reply(item, space.user_id)
    shown = {item.id for item in reply.items}
    return [item for item in cited.values() if item.id not in shown]


def _route(llm: Llm, request: RetrieveRequest, reply: Retrieved) -> None:
    *context, question = request.queries[-CONTEXT_TURNS:]
    lines = [f"{collapse(turn.role)[:40]}: {collapse(turn.content)[:500]}" for turn in context]
    prompt = "\n".join([*lines, f"Question: {collapse(question.content)[:2000]}"])
    verdict = llm.json(render_prompt("workspace/route"), prompt, Verdict.model_validate)
    reply.needs_retrieval = verdict.retrieve is not False
    if context and verdict.query.strip():
        reply.rewritten_query = verdict.query.strip()


def _check(llm: Llm, reply: Retrieved) -> Verdict:
    prompt = _shown(llm, reply.rewritten_query, [*reply.categories, *reply.items])
    return llm.json(render_prompt("workspace/sufficiency"), prompt, Verdict.model_validate)


def _choose[Record: (MemoryCategory, MemoryItem, Resource)](
    llm: Llm, query: str, records: list[Record], top_k: int
) -> list[Record]:
    rules = render_prompt("workspace/rank", top_k=top_k)
    numbers = llm.json(rules, _shown(llm, query, records), Choice.model_validate).best
    best = [records[n - 1] for n in dict.fromkeys(numbers) if 0 < n <= len(records)][:top_k]
    return [record.model_copy(update={"score": None}) for record in best]


def _shown(llm: Llm, query: str, records: Sequence[MemoryCategory | MemoryItem | Resource]) -> str:
    share = llm.profile.context_tokens // len(records)
    lines = [f"Question: {collapse(query)[:2000]}", ""]
    for number, record in enumerate(records, 1):
        if isinstance(record, Resource):
            text = " ".join([record.url, record.caption or "", *record.excerpts])
        else:
            text = record.summary or ""
        lines.append(f"[{number}] {collapse(text)[:share]}")
    return "\n".join(lines)
