"""The ranker's first stage, roughly, in a form that the database can work out."""

from collections import Counter
from math import log

import numpy as np
from django.db.models import FloatField, Q
from django.db.models.expressions import RawSQL

from memory.models import SearchIndex
from memory.models.embeddings import Vector
from memory.ranking import Query
from memory.ranking.part import Part
from memory.ranking.vocabulary import Vocabulary
from memory.ranking.words import OFF_TOPIC, UNRELATED
from memory.recall.index import HotIndex
from memory.recall.large import lookups

# Up to this many rows are scored for holding a word, and as many for their speaker.
MOST_LIKELY = 15_000
MOST_TERMS = 23
MOST_RELATED = 30
# What a row gains, on the scale of memory/ranking/candidates.py.
MEANING, WORDS, SPEAKER, DAY, ASKED_REPLY = 0.5, 3, 2.2, 3.5, 1.7
RELATED, TOPIC = 2, 0.7


class Guess:
    def __init__(self, sample: HotIndex, part: Part, query: Query) -> None:
        self.part, self.query = part, query
        # Of a long query, the longest words: they tend to be the rare ones.
        self.terms = sorted(query.terms, key=len, reverse=True)[:MOST_TERMS]
        self.related = self._related_terms(sample.corpus.vocabulary)
        named = [np.flatnonzero(sample.corpus.rows.speaker == each) for each in query.speakers]
        self.speakers = [sample.corpus.passages[rows[0]].speaker for rows in named]
        self.spoken_count = sum(map(len, named)) / sample.share
        # People tell of a thing after it happened more often than before.
        self.days = [(first - 2, last + 4) for first, last in query.days]
        self.counts: dict[str, int] = {}

    def count_terms(self, stored: SearchIndex) -> None:
        rare = [term for term in self.terms if term not in stored.common_terms]
        counts = stored.common_terms | lookups.count_rows(stored, rare)
        self.counts = {term: counts[term] for term in self.terms}
        self.part.vocabulary.expect(self.query.terms[term] for term in self._held())
        self.part.count(counts)

    def direction(self) -> Vector | None:
        """Its product with a row's vector is what the row gains by its meaning."""
        if self.query.vector is None:
            return None
        direction, typical = self.query.vector - 0.7 * self.part.centre, self.part.typical_vectors
        spread = 0 if typical is None else (typical @ direction).std()
        return direction * np.float32(MEANING / (spread + 0.02))

    def score(self) -> RawSQL:
        parts: list[tuple[str, list[object]]] = [("prior", [])]
        if self.query.kinds["reply"]:
            parts.append(("%s * is_reply::int", [ASKED_REPLY]))
        for term, weight in (Counter(self.related) + Counter(self._weights())).items():
            parts.append(("%s * (terms @@ %s::tsquery)::int", [weight, lookups.any_of([term])]))
        if (direction := self.direction()) is not None:
            parts.append(("coalesce(-(vector <#> %s::halfvec), 0)", [lookups.literal(direction)]))
        if self.speakers:
            parts.append(("%s * (speaker = ANY(%s))::int", [SPEAKER, self.speakers]))
        parts += [("%s * (day BETWEEN %s AND %s)::int", [DAY, *days]) for days in self.days]
        sql = " + ".join(sql for sql, _ in parts)
        return RawSQL(sql, [each for _, values in parts for each in values], FloatField())

    def likely_rows(self) -> Q:
        """Those that hold one of the rarer words, or are by the speakers or of the days named."""
        ids, estimates = self.part.vocabulary.ids, self.part.row_counts
        counts = {term: estimates[ids[term]] for term in self.related} | self._held()
        terms, total = list[str](), 0.0
        for term in sorted(counts, key=lambda term: (term not in self.counts, counts[term])):
            if (total := total + counts[term]) <= MOST_LIKELY or not terms:
                terms.append(term)
        likely = lookups.holding(terms) if terms else Q()
        if 0 < self.spoken_count <= MOST_LIKELY:
            likely |= Q(speaker__in=self.speakers)
        for days in self.days:
            likely |= Q(day__range=days)
        return likely

    def _held(self) -> dict[str, int]:
        return {term: count for term, count in self.counts.items() if count}

    def _weights(self) -> dict[str, float]:
        size, held = self.part.space_size + 1, self._held()
        rarity = {term: log(1 + size / (count + 0.5)) for term, count in self.counts.items()}
        # Words count for less when the query's rarest are nowhere to be found.
        total = sum(rarity[term] for term in held) + 0.15 * sum(rarity.values())
        return {term: WORDS * rarity[term] / total for term in held}

    def _related_terms(self, vocabulary: Vocabulary) -> dict[str, float]:
        """Terms that mean much the same as one of the query's, or as all of it, with weights."""
        if not (vocabulary.lexicon and vocabulary.ids and self.terms):
            return {}
        words = vocabulary.lexicon.vectors([self.query.terms[term] for term in self.terms])
        closeness, terms = (vocabulary.terms.vector @ words.T).max(axis=1), list(vocabulary.ids)
        weights = np.maximum(closeness - UNRELATED, 0) * (RELATED / len(words))
        weights[[vocabulary.ids[term] for term in self.query.terms if term in vocabulary.ids]] = 0
        if self.query.vector is not None:
            topic = vocabulary.lexicon.project(self.query.vector)
            closeness = vocabulary.terms.vector @ topic / (np.linalg.norm(topic) + 1e-9)
            weights += np.maximum(closeness - OFF_TOPIC, 0) * TOPIC
        best = (-weights).argsort()[:MOST_RELATED]
        return {terms[at]: float(weights[at]) for at in best if weights[at]}
