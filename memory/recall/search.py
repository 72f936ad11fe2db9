"""One query, run through the ranker against any number of indexes. Every route searches by it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
from django.db.models import Q, QuerySet
from django.utils import timezone

from memory.access.caller import Caller
from memory.embeddings.vectors import embed_query
from memory.models import Layer, Memory
from memory.models.embeddings import Vector
from memory.ranking import Query, Ranking, pack, parse_query, rank
from memory.recall.cache import Kinds, hot_indexes
from memory.recall.entries import Entry
from memory.recall.filters import Filters, may_be_visible, visible_rows
from memory.recall.head_start import expect_recalls, started_vector
from memory.recall.index import HotIndex, SpaceState, read_states
from memory.recall.large.gathering import Gathering
from memory.redaction import redact

# The ranker reads no more of a query than this, so nothing longer is scanned for credentials.
LONGEST_QUERY = 20_000
# In a large space: a candidate for so many bytes of budget, and the hot memories to choose from.
BYTES_PER_SEED, MOST_HOT = 40, 500


@dataclass(slots=True)
class Hit:
    entry: Entry
    content: str  # the passage that matched
    score: float
    shares: dict[str, float] | None = None
    # Unlike the score, these two can be compared across indexes and with a threshold.
    cosine: float = 0
    coverage: float = 0


class Excerpt(NamedTuple):
    text: str
    hits: list[Hit]


def find_spaces(caller: Caller, *user_ids: str, shared: bool = False) -> dict[str, SpaceState]:
    """By user id. That of the tenant's shared space is ""."""
    user_ids += ("",) * shared
    where = f"s.tenant_id = %s AND s.user_id IN ({', '.join(['%s'] * len(user_ids))})"
    return {state.user_id: state for state in read_states(where, [caller.tenant_id, *user_ids])}


# A route's last word on a ranking. It may drop rows and change scores, and keeps the best first.
Preset = Callable[[HotIndex, Query, Ranking], None]


def nudge(index: HotIndex, query: Query, ranking: Ranking) -> None:
    """The preset that lets decay, use and importance settle close calls."""
    if index.has_uneven_weights and ranking.rows:
        rows = np.array(ranking.rows)
        scores = index.weights[rows] * ranking.scores
        order = (-scores).argsort(kind="stable")
        ranking.rows, ranking.scores = rows[order].tolist(), (scores[order] / scores.sum()).tolist()


class Search:
    def __init__(
        self,
        caller: Caller,
        text: str,
        filters: Filters,
        explain: bool = False,
        preset: Preset | None = None,
    ) -> None:
        self.caller, self.filters, self.explain, self.preset = caller, filters, explain, preset
        self.text = redact(text[:LONGEST_QUERY])
        self.now: datetime = timezone.now()
        self.candidate_count = 0
        self._queries: dict[HotIndex, Query] = {}
        self._vectors: dict[int, Vector | Callable[[], Vector] | None] = {}

    def best(
        self,
        state: SpaceState,
        kinds: Kinds,
        limit: int,
        keep: Callable[[Entry], bool] | None = None,
        narrowing: Q | None = None,
    ) -> list[Hit]:
        """The best memories of these kinds, each once.

        A `keep` that leaves few rows also comes as `narrowing`, for a large space's candidates.
        """
        index = hot_indexes.current(state, kinds)
        if index.is_sample:
            index = self._candidates(index, limit * 200, keep, narrowing)
        if not index.entries:
            return []
        query = self._query(index)
        hits: dict[int, Hit] = {}
        with index.lock:
            ranking = self._rank(index, query, keep, budget_bytes=limit * 200)
            for row, score in zip(ranking.rows, ranking.scores, strict=True):
                if len(hits) == limit:
                    break
                if (entry := index.entries[row]).id not in hits:
                    hit = self._hit(index, ranking, row, index.corpus.passages[row].text, score)
                    hit.cosine, hit.coverage = ranking.cosine(row), ranking.coverage(row)
                    hits[entry.id] = hit
        return list(hits.values())

    def excerpt(self, state: SpaceState, kinds: Kinds, budget_bytes: int) -> Excerpt:
        """The best messages that fit, laid out in time order."""
        index = hot_indexes.current(state, kinds)
        if index.is_sample and budget_bytes > 0:
            index = self._candidates(index, budget_bytes)
        if not index.entries or budget_bytes <= 0:
            return Excerpt("", [])
        query = self._query(index)
        with index.lock:
            ranking = self._rank(index, query, None, budget_bytes)
            packed = pack(index.corpus, ranking, budget_bytes)
            hits = [self._hit(index, ranking, s.row, s.content, s.score) for s in packed.shown]
        return Excerpt(packed.text, hits)

    def embed_for(self, state: SpaceState, kinds: Kinds) -> None:
        """Let this index word what is embedded. That of messages leaves out its speakers' names."""
        if (index := hot_indexes.current(state, kinds)).entries:
            self._query(index)

    def hot(self, state: SpaceState, kinds: Kinds) -> list[Entry]:
        """The visible memories of the hot layer, whatever the query."""
        index = hot_indexes.current(state, kinds)
        if index.is_sample:
            hot = self._visible(index).filter(layer=Layer.HOT).order_by("-importance", "-pk")
            ids = list(hot.values_list("pk", flat=True)[:MOST_HOT])
            index = HotIndex(state, kinds)
            index.read(index.memories().filter(pk__in=ids))
        if not index.hot_ids:
            return []
        with index.lock:
            visible = visible_rows(index, self.caller, self.filters, self.now)
            rows = [index.rows_of[pk][0] for pk in index.hot_ids]
            return [index.entries[row] for row in rows if visible is None or visible[row]]

    def _visible(self, index: HotIndex) -> QuerySet[Memory]:
        return index.memories().filter(may_be_visible(self.caller, self.filters, self.now))

    def _candidates(
        self,
        sample: HotIndex,
        budget_bytes: int,
        keep: Callable[[Entry], bool] | None = None,
        narrowing: Q | None = None,
    ) -> HotIndex:
        """An index of what a large space holds for this query."""
        query, visible = self._query(sample), self._visible(sample).filter(narrowing or Q())
        with sample.lock:
            admitted = visible_rows(sample, self.caller, self.filters, self.now, keep)
            gathering = Gathering(sample, query, visible, admitted)

        def rank_so_far(index: HotIndex) -> Ranking:
            admitted = visible_rows(index, self.caller, self.filters, self.now, keep)
            return rank(index.corpus, self._query(index), admitted)

        return gathering.gather(budget_bytes // BYTES_PER_SEED, rank_so_far)

    def _query(self, index: HotIndex) -> Query:
        if query := self._queries.get(index):
            return query
        with index.lock:
            query = parse_query(self.text, self.filters.moment(self.now), index.corpus)
        # Embedded once for all indexes, and outside the lock, since it is most of the time.
        if (version := index.version).id not in self._vectors:
            text = query.embedding_input
            self._vectors[version.id] = started_vector(version, text) or embed_query(version, text)
            expect_recalls(self.caller, index)
        query.embedding = self._vectors[version.id]
        self._queries[index] = query
        return query

    def _rank(
        self, index: HotIndex, query: Query, keep: Callable[[Entry], bool] | None, budget_bytes: int
    ) -> Ranking:
        visible = visible_rows(index, self.caller, self.filters, self.now, keep)
        ranking = rank(index.corpus, query, visible, self.explain, budget_bytes)
        self.candidate_count += ranking.candidate_count
        if self.preset:
            self.preset(index, query, ranking)
        return ranking

    def _hit(self, index: HotIndex, ranking: Ranking, row: int, content: str, score: float) -> Hit:
        hit = Hit(index.entries[row], content, score)
        if self.explain:
            hit.shares = ranking.shares(row)
            if self.preset and index.has_uneven_weights:
                hit.shares["standing"] = score - sum(hit.shares.values())
        return hit
