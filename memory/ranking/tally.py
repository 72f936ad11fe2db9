"""Reads a large space in batches, to work out what a part of it cannot tell about a passage."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import log1p
from typing import NamedTuple

import numpy as np

from memory.ranking.corpus import Corpus
from memory.ranking.passages import Passage


class Tallied(NamedTuple):
    terms: list[str]
    freshness: float  # its `fresh_terms` trait
    prior: float


class Tally:
    def __init__(self, counts: Mapping[str, int]) -> None:
        self.counts = Counter(counts)  # of the passages so far that hold each term

    def add(self, passages: Sequence[Passage]) -> list[Tallied]:
        batch = Corpus(dimensions=0, lexicon=None)
        batch.add(passages)
        terms_by_row = batch.vocabulary.terms_by_row(len(batch))
        freshness = []
        for terms in terms_by_row:
            self.counts.update(terms)
            freshness.append(log1p(sum(1 / self.counts[term] for term in terms)))
        batch.set_freshness(np.array(freshness, np.float32))
        return list(map(Tallied, terms_by_row, freshness, batch.rows.prior.tolist(), strict=True))
