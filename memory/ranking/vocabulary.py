"""The inverted index: a space's terms, where each occurs, and what each means."""

from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np
from numpy.typing import NDArray

from memory.ranking.cues import ASKS, CONFIDES, REPORTS, WORD_CUES, sentence_moods, word_cues
from memory.ranking.lexicon import Lexicon
from memory.ranking.table import Floats, Ints, Table
from memory.ranking.terms import SENTENCE_STOPS, keywords, split_tokens, stem

# A posting is three int32: the row, how often it holds the term, and the mood of its sentence.
POSTING_BYTES = 12
BYTES_PER_WORD = 300  # a word's strings and its entries in the dictionaries, roughly


class _Terms(Table):
    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.vector = np.zeros((0, dimensions), np.float32)
        self.row_count = np.zeros(0, np.float32)


class Vocabulary:
    def __init__(self, lexicon: Lexicon | None) -> None:
        self.lexicon = lexicon
        self.ids: dict[str, int] = {}
        self.terms = _Terms(lexicon.dimensions if lexicon else 0)
        self._postings: list[bytearray] = []
        self._posting_count = 0
        self.total_count = 0  # of terms in all rows
        # A word's term ids, and its cues as negative numbers.
        self._codes: dict[str, tuple[int, ...]] = {}

    @property
    def nbytes(self) -> int:
        postings = self._posting_count * POSTING_BYTES
        return self.terms.nbytes + postings + len(self._codes) * BYTES_PER_WORD

    def add(self, texts: Sequence[str], first_row: int) -> dict[str, Floats]:
        """Index texts as consecutive rows. Return counts of each one's terms and cues."""
        size = len(texts)
        tokens = [[*split_tokens(text), "."] for text in texts]
        self._learn(dict.fromkeys(chain.from_iterable(tokens)))
        coded = [list(chain.from_iterable(map(self._codes.__getitem__, each))) for each in tokens]
        codes = np.fromiter(chain.from_iterable(coded), np.intp)
        rows = np.repeat(np.arange(size), [len(each) for each in coded])
        stops = codes == ~WORD_CUES.index("stops")
        sentences = stops.cumsum() - stops

        is_term = codes >= 0
        counts = dict(zip(WORD_CUES, _count_cues(codes, rows), strict=True))
        moods = sentence_moods(_count_cues(codes, sentences))[sentences[is_term]]
        terms, rows = codes[is_term], rows[is_term]
        self.total_count += len(terms)
        # Of a term's occurrences in a row, the one in the most telling mood stands for all.
        order = (-moods).argsort(kind="stable")
        pairs = (terms * size + rows)[order]
        _, first, repeats = np.unique(pairs, return_index=True, return_counts=True)
        first = order[first]
        postings = np.stack([rows[first] + first_row, repeats, moods[first]], axis=1)
        earlier = self._append(terms[first], postings.astype(np.int32))
        counts["reported"] = np.bincount(rows, moods == REPORTS, size)
        counts["confided"] = np.bincount(rows, moods == CONFIDES, size)
        counts["asked"] = np.bincount(rows, moods == ASKS, size)
        counts["terms"] = np.bincount(rows, minlength=size)
        counts["fresh_terms"] = np.bincount(rows[first], 1 / (1 + earlier), size)
        return {name: values.astype(np.float32) for name, values in counts.items()}

    def postings(self, terms: Ints) -> tuple[NDArray[np.int32], Ints]:
        """Return the postings of all these terms, one after another, and how many each has."""
        joined = b"".join(map(self._postings.__getitem__, terms.tolist()))
        lengths = self.terms.row_count[terms].astype(np.intp)
        return np.frombuffer(joined, np.int32).reshape(-1, 3), lengths

    def terms_by_row(self, size: int) -> list[list[str]]:
        held: list[list[str]] = [[] for _ in range(size)]
        postings, lengths = self.postings(np.arange(len(self.ids)))
        terms = chain.from_iterable(map(repeat, self.ids, lengths.tolist(), strict=True))
        for term, row in zip(terms, postings[:, 0].tolist(), strict=True):
            held[row].append(term)
        return held

    def _learn(self, words: dict[str, None]) -> None:
        spellings = []
        for word in words:
            if word in self._codes:
                continue
            codes = [~cue for cue in word_cues(word)]
            for keyword in [] if word in SENTENCE_STOPS else keywords(word):
                term = stem(keyword)
                if term not in self.ids:
                    self.ids[term] = len(self.ids)
                    self._postings.append(bytearray())
                    spellings.append(keyword)
                codes.append(self.ids[term])
            self._codes[word] = tuple(codes)
        if spellings:
            added = self.terms.grow(len(spellings))
            if self.lexicon:
                self.terms.vector[added] = self.lexicon.vectors(spellings)

    def _append(self, terms: Ints, postings: NDArray[np.int32]) -> Floats:
        """Store postings sorted by term. Return how many rows held each one's term before it."""
        distinct, starts, lengths = np.unique(terms, return_index=True, return_counts=True)
        earlier = self.terms.row_count[terms] + np.arange(len(terms)) - np.repeat(starts, lengths)
        data = postings.tobytes()
        for term, start, length in zip(
            distinct.tolist(), starts.tolist(), lengths.tolist(), strict=True
        ):
            self._postings[term] += data[start * POSTING_BYTES : (start + length) * POSTING_BYTES]
        self.terms.row_count[distinct] += lengths
        self._posting_count += len(terms)
        return earlier.astype(np.float32)


def _count_cues(codes: Ints, groups: Ints) -> Ints:
    """Return a line for each of WORD_CUES, with its count in each group."""
    size, is_cue = groups[-1] + 1, codes < 0
    counts = np.bincount(~codes[is_cue] * size + groups[is_cue], minlength=len(WORD_CUES) * size)
    return counts.reshape(-1, size)
