"""Builds, for one query, a small index of the candidates in a large space."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain, zip_longest

import numpy as np
from django.db import DatabaseError, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Length

from memory.jobs.queue import enqueue
from memory.models import Job, Memory, SearchIndex, SearchRow
from memory.ranking import Query, Ranking
from memory.ranking.part import Part
from memory.recall.entries import read_vectors
from memory.recall.filters import Mask
from memory.recall.index import HotIndex
from memory.recall.large import lookups
from memory.recall.large.guessing import Guess

JOB = "index_large_spaces"

SEEDS = 800
# In turn: how many of the best rows so far get their neighbours, and how many on each side.
ROUNDS = [(200, 2), (40, 20), (20, 4)]
MOST_CHARACTERS = 4_000_000
# Up to this many writes that the job has yet to index are all candidates. More start the job.
MOST_UNINDEXED = 100
MOST_TYPICAL = 700
# A filter that leaves up to this many rows has them scored one by one.
MOST_SCORED = 30_000
# A filter that leaves this share of the rows is cheaper to apply afterwards.
NEARLY_ALL = 0.9


class Gathering:
    def __init__(
        self, sample: HotIndex, query: Query, visible: QuerySet[Memory], admitted: Mask | None
    ) -> None:
        """Hold the sample's lock. `admitted` marks the rows of it that the request may see."""
        self.query, self.visible = query, visible
        rows = sample.corpus.rows
        admitted = rows.alive if admitted is None else rows.alive & admitted
        self.visible_share = int(admitted.sum()) / max(int(rows.alive.sum()), 1)
        self.part = Part(sample.corpus, sample.share)
        if (typical := admitted & rows.embedded).any():
            self.part.typical_vectors = rows.vector[typical]
        self.guess = Guess(sample, self.part, query)
        self.index = HotIndex(sample.state, sample.kinds, corpus=self.part)
        self.characters_left = MOST_CHARACTERS
        self.freshness: dict[tuple[int, int], float] = {}

    def gather(self, count: int, rank: Callable[[HotIndex], Ranking]) -> HotIndex:
        self._add(self._seeds(max(count, SEEDS)))
        for leaders, reach in ROUNDS:
            ids = [self.index.entries[row].id for row in rank(self.index).rows[:leaders]]
            self._add(lookups.neighbours(ids, reach))
        return self.index

    def _seeds(self, count: int) -> list[int]:
        stored = SearchIndex.objects.filter(
            space=self.index.space_id, version=self.index.version.id, revision__gt=0
        ).first()
        found = [self._indexed(stored, count) if stored else []]
        # Asked for last, so that a memory which is edited meanwhile is in one or the other.
        unindexed = self.visible.filter(revision__gt=stored.revision if stored else 0)
        latest = _latest(unindexed)
        if len(latest) > MOST_UNINDEXED or sum(latest.values()) > MOST_CHARACTERS / 4:
            _request_indexing(self.index)
            found += lookups.scanned(unindexed, self.index.version.id, self.query, count // 2)
        # With no word that matches and no vector, a hot index would still give something.
        found.append([*(latest or ([] if any(found) else _latest(self.visible)))])
        return list(filter(None, chain.from_iterable(zip_longest(*found))))

    def _indexed(self, stored: SearchIndex, count: int) -> list[int]:
        self.guess.count_terms(stored)
        rows = stored.rows.all()
        if (few := self._few_visible()) is not None:
            self._standardise_by(few)
            scored = lookups.best(rows.filter(lookups.of_memories(few)), self.guess.score(), count)
            return [pk for _, pk in scored]
        if self.visible_share > NEARLY_ALL:
            found = self._searched(rows, count)
            if self.visible.filter(pk__in=found).count() > len(found) / 2:
                return found
        return self._searched(
            rows.filter(Exists(self.visible.filter(pk=OuterRef("memory")))), count
        )

    def _searched(self, rows: QuerySet[SearchRow], count: int) -> list[int]:
        score, found = self.guess.score(), []
        if (direction := self.guess.direction()) is not None:
            found += lookups.nearest(rows, direction, score, count // 3)
            # Long replies can fill the nearest places, and they seldom answer.
            found += lookups.nearest(rows.filter(is_reply=False), direction, score, count)
        if likely := self.guess.likely_rows():
            found += lookups.best(rows.filter(likely), score, count)
        return list(dict.fromkeys(pk for _, pk in sorted(found, reverse=True)))[:count]

    def _few_visible(self) -> list[int] | None:
        """The memories that a narrow filter leaves, most of which HNSW would pass by."""
        if self.visible_share > min(0.5, MOST_SCORED / max(self.part.space_size, 1)):
            return None
        ids = list(self.visible.values_list("pk", flat=True)[: 2 * MOST_SCORED])
        return ids if len(ids) < 2 * MOST_SCORED else None

    def _standardise_by(self, ids: list[int]) -> None:
        """The sample holds too few of these to tell what they are like."""
        chosen = Memory.objects.filter(pk__in=sorted(ids)[:: 1 + len(ids) // MOST_TYPICAL])
        embedded = read_vectors(chosen, self.index.version.id).values()
        if vectors := [vector for passages in embedded for _, _, vector in passages]:
            self.part.typical_vectors = np.array(vectors)

    def _add(self, ids: Iterable[int]) -> None:
        new = [pk for pk in dict.fromkeys(ids) if pk not in self.index.rows_of]
        memories = self.index.memories()
        lengths = dict(memories.filter(pk__in=new).values_list("pk", Length("content")))
        taken = []
        for pk in new:
            if pk in lengths and self.characters_left > 0:
                self.characters_left -= lengths[pk]
                taken.append(pk)
        self.index.read(memories.filter(pk__in=taken))
        self.freshness |= lookups.freshness(taken, self.index.version.id)
        self.part.settle(self.freshness)


def _latest(memories: QuerySet[Memory]) -> dict[int, int]:
    """Their lengths by id. There is one more than MOST_UNINDEXED if there are too many."""
    latest = memories.order_by("-revision").values_list("pk", Length("content"))
    return dict(latest[: MOST_UNINDEXED + 1])


def _request_indexing(index: HotIndex) -> None:
    # A recall must not fail for this, as when the disk is full. The next one asks again.
    with suppress(DatabaseError), transaction.atomic():
        SearchIndex.objects.get_or_create(space_id=index.space_id, version_id=index.version.id)
        if not Job.objects.filter(kind=JOB, due_at__isnull=False).exists():
            enqueue(JOB)
