"""A part of a large space, which is ranked by the statistics of the whole."""

import copy
from collections.abc import Iterable, Mapping

import numpy as np

from memory.ranking.corpus import Corpus
from memory.ranking.table import Floats, group_sum
from memory.ranking.vocabulary import Vocabulary


class BorrowedVocabulary(Vocabulary):
    """It starts with another's terms, under the same ids, and with none of its rows."""

    def __init__(self, other: Vocabulary) -> None:
        super().__init__(other.lexicon)
        self.ids, self._codes = other.ids.copy(), other._codes.copy()
        self._postings = [bytearray() for _ in self.ids]
        added = self.terms.grow(len(self.ids))
        self.terms.vector[added] = other.terms.vector

    def expect(self, words: Iterable[str]) -> None:
        """Know words that the space holds, though no row here may."""
        self._learn(dict.fromkeys(words))


class Part(Corpus):
    """Candidates all resemble the query, so among them alone its words would seem common."""

    vocabulary: BorrowedVocabulary

    def __init__(self, sample: Corpus, share: float) -> None:
        super().__init__(len(sample.centre), sample.vocabulary.lexicon)
        self.vocabulary = BorrowedVocabulary(sample.vocabulary)
        self.speakers, self.years = copy.deepcopy(sample.speakers), sample.years
        self._centre = sample.centre
        self._size = round(len(sample) / share)
        self._mean_terms = (sample.vocabulary.total_count + 1) / (len(sample) + 1)
        self._row_counts = sample.vocabulary.terms.row_count / np.float32(share)
        self._counted: Mapping[str, int] = {}

    @property
    def centre(self) -> Floats:
        return self._centre

    @property
    def space_size(self) -> int:
        return max(self._size, len(self))

    @property
    def mean_terms(self) -> float:
        return self._mean_terms

    @property
    def row_counts(self) -> Floats:
        return self._row_counts

    def count(self, counts: Mapping[str, int]) -> None:
        """Take the space's true counts of some terms, in place of what the sample suggests."""
        self._counted = counts
        self._settle_counts()

    def settle(self, freshness: Mapping[tuple[int, int], float]) -> None:
        """Call it after adding rows, with the freshness that is known, by memory and start."""
        self._settle_counts()
        # The others have yet to be indexed, so they are the latest, and all the rest came before.
        held = np.flatnonzero(self.vocabulary.terms.row_count)
        postings, lengths = self.vocabulary.postings(held)
        shares = np.reciprocal(self._row_counts[held]).repeat(lengths)
        guesses = np.log1p(group_sum(postings[:, 0].astype(np.intp), shares, len(self)))
        known = [
            freshness.get((passage.memory, passage.start), guess)
            for passage, guess in zip(self.passages, guesses, strict=True)
        ]
        self.set_freshness(np.array(known, np.float32))

    def _settle_counts(self) -> None:
        ids = self.vocabulary.ids
        counts = np.pad(self._row_counts, (0, len(ids) - len(self._row_counts)))
        counted = self._counted.keys() & ids.keys()
        counts[[ids[term] for term in counted]] = [self._counted[term] for term in counted]
        self._row_counts = np.maximum(counts, self.vocabulary.terms.row_count).clip(1)
