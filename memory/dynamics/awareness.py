"""Awareness: volunteers what matters for a turn that asks for nothing, or stays silent."""

import time
from typing import Annotated, Any

from django.conf import settings
from pydantic import BeforeValidator, Field

from memory.access.caller import Caller, needs
from memory.dynamics.graph.entities import find_entities
from memory.dynamics.injections import name_injection
from memory.dynamics.reaching import Place
from memory.dynamics.relevance import relevances
from memory.inputs import clean_json
from memory.models import Layer, Right
from memory.ranking import Query, Ranking
from memory.ranking.terms import keywords, split_words
from memory.recall.entries import Entry
from memory.recall.filters import Filters
from memory.recall.index import HotIndex, SpaceState
from memory.recall.lines import BYTES_PER_TOKEN, SHARED_KINDS, STATEMENT_KINDS, count_tokens
from memory.recall.recall import Lines, gather
from memory.recall.replies import recalled_memory
from memory.recall.search import Excerpt, Hit, Search, find_spaces, nudge
from memory.recall.standing import effective_importance
from memory.recall.upkeep import note_offer
from memory.writing.messages import IncomingMessage, Part
from memplane.types.dynamics import Awareness, OfferedMemory, RelevantMemory

CONTEXT_TURNS = 3
CONTEXT_CHARACTERS = 300  # of each turn, from its end
MOST_KEY_TERMS = 5
# A turn with fewer words of its own, such as "and the port?", takes its subject from the context.
FEW_WORDS = 4
MOST_BELIEFS = 20
ARCHIVED = (Layer.COLD, Layer.OBLIVION)
SMALL_TALK = frozenset(
    """a afternoon again ahead alright are awesome bye cheers continue cool doing evening fine go
    good goodbye got great haha hello help hey hi how it later lol lot morning much nice night no
    nope ok okay on perfect please right see so sounds sure thank thanks that's the there very wow
    yeah yep yes you""".split()  # noqa: SIM905
)


def _turn_text(turn: Any) -> Any:
    """A turn is its text, or a message in any shape that `/v1/remember` takes."""
    if not isinstance(turn, dict):
        return clean_json(turn)
    message = IncomingMessage.model_validate({"role": "assistant", "content": turn.get("content")})
    return message.content[Part.TEXT]


class AwareRequest(Place):
    input: Annotated[str, BeforeValidator(clean_json)]
    """The turn."""
    context: list[Annotated[str, BeforeValidator(_turn_text)]] = []
    """The turns before it, oldest first. The last three count."""
    token_budget: int = Field(settings.AWARE_TOKEN_BUDGET, ge=0, le=100_000)


@needs(Right.READ)
def aware(caller: Caller, request: AwareRequest) -> Awareness:
    """Volunteer the memories that matter for a turn.

    `hot` is offered whatever the turn. `relevant` is empty for a turn that is about nothing stored.
    """
    started = time.perf_counter()
    user_id = caller.user_or_shared(request.user_id)
    spaces = find_spaces(caller, user_id, shared=request.include_shared)
    own, shared = spaces.get(user_id), spaces.get("") if user_id else None
    filters = Filters(
        project_id=request.project_id, agent_id=request.agent_id, session_id=request.session_id
    )
    sieve = Sieve()
    search = Search(caller, _query_text(request), filters, preset=sieve)
    budget_bytes = request.token_budget * BYTES_PER_TOKEN

    hot, lines = _hot(search, own, shared)[: request.token_budget], Lines(search)
    lines.fill(hot, budget_bytes // 2)
    sieve.shown = set(lines.by_id)
    found = Excerpt("", [])
    if spaces and budget_bytes and not _is_small_talk(request.input):
        found = gather(search, own, shared, budget_bytes - lines.size, MOST_BELIEFS)
    if not found.hits:
        lines.fill(hot, budget_bytes + 1)  # The last line has no line break.
    hot = [hit for hit in hot if hit.entry.id in lines.by_id]

    text = "\n".join(filter(None, [*(lines.by_id[hit.entry.id] for hit in hot), found.text]))
    offered = list(dict.fromkeys(hit.entry.id for hit in hot + found.hits))
    reply = Awareness(
        injection_id=name_injection(caller.tenant_id, own.space_id if own else 0, offered),
        text=text,
        hot=[_offered(hit) for hit in hot],
        relevant=[
            RelevantMemory(memory=_offered(hit), relevance_score=round(sieve.of[hit.entry.id], 4))
            for hit in sorted(found.hits, key=lambda hit: -sieve.of[hit.entry.id])
        ],
        total_tokens=count_tokens(text),
    )
    reply.latency_ms = round(1000 * (time.perf_counter() - started), 2)
    if space := own or shared:
        note_offer(caller, space.space_id, len(found.hits), reply.latency_ms, request.agent_id)
    return reply


class Sieve:
    """The ranker's preset for awareness: it keeps the rows that clear the threshold."""

    def __init__(self) -> None:
        self.shown: set[int] = set()
        self.of: dict[int, float] = {}  # each kept memory's relevance

    def __call__(self, index: HotIndex, query: Query, ranking: Ranking) -> None:
        if not ranking.rows:
            return
        kept, found = [], relevances(index.corpus, query, ranking)
        least = settings.AWARE_THRESHOLD
        for row, score, relevance in zip(ranking.rows, ranking.scores, found, strict=False):
            if relevance >= least and self._admits(entry := index.entries[row], relevance):
                kept.append((row, score))
                self.of.setdefault(entry.id, relevance)
        ranking.rows, ranking.scores = [row for row, _ in kept], [score for _, score in kept]
        nudge(index, query, ranking)

    def _admits(self, entry: Entry, relevance: float) -> bool:
        is_too_faint = entry.layer in ARCHIVED and relevance < settings.AWARE_COLD_THRESHOLD
        return not is_too_faint and entry.id not in self.shown


def _is_small_talk(turn: str) -> bool:
    """Any long history holds a close match for "ok, thanks", and it is of no use."""
    return all(word in SMALL_TALK for word in split_words(turn[:1000])) and len(turn) < 1000


def _query_text(request: AwareRequest) -> str:
    if not request.context:
        return request.input
    before = " ".join(turn[-CONTEXT_CHARACTERS:] for turn in request.context[-CONTEXT_TURNS:])
    if sum(bool(keywords(word)) for word in split_words(request.input[:1000])) < FEW_WORDS:
        return f"{before} {request.input}"
    names = list(dict.fromkeys(found.name for found in find_entities(before)))
    return " ".join([request.input, *names[-MOST_KEY_TERMS:]])


def _hot(search: Search, own: SpaceState | None, shared: SpaceState | None) -> list[Hit]:
    """The hot memories that the caller may see, the most important first."""
    hits = []
    for space, kinds in ((own, STATEMENT_KINDS), (shared, SHARED_KINDS)):
        if space:
            hits += [
                Hit(each, each.content, effective_importance(each.importance, each.access_count))
                for each in search.hot(space, kinds)
            ]
    return sorted(hits, key=lambda hit: (-hit.score, -hit.entry.id))


def _offered(hit: Hit) -> OfferedMemory:
    entry = hit.entry
    return OfferedMemory(
        **vars(recalled_memory(hit)),
        memory_type=entry.memory_type or None,
        layer=entry.layer,  # type: ignore[arg-type]
        importance=entry.importance,
    )
