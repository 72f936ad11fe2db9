"""Compares a query's words, and its topic, with the words of every row of a corpus."""

from dataclasses import dataclass
from math import log1p

import numpy as np

from memory.ranking.corpus import Corpus
from memory.ranking.cues import REPORTS
from memory.ranking.query import Query
from memory.ranking.table import Floats, Ints, Mask, group_max, group_sum

MAX_TERMS = 23
BM25_K1 = 1.2
BM25_B = 0.6
UNRELATED = 0.45  # two words with a lower cosine do not match at all
OFF_TOPIC = 0.3  # the same, for a word and the whole query
MAX_RELATED_TERMS = 150


@dataclass(slots=True)
class WordMatch:
    """How each row's words match the query's. Rows that are not allowed hold zeros."""

    rarity: Floats  # of each query term; they sum to 1
    vectors: Floats | None  # of each query term, if there is a lexicon
    bm25: Floats
    coverage: Floats  # the share of the query's terms that the row holds, weighted by rarity
    # Where each query term, or a word like it, was found: parallel arrays.
    hit_rows: Ints
    hit_terms: Ints
    hit_moods: Ints
    hit_strengths: Floats

    def by_term(self, groups: Ints, size: int) -> Floats:
        """Return the best match of each query term in each group; `groups` has one per hit."""
        width = len(self.rarity)
        flat = group_max(groups * width + self.hit_terms, self.hit_strengths, size * width)
        return flat.reshape(size, width)


@dataclass(slots=True)
class TopicMatch:
    weights: Floats  # how much each query term matters; they sum to 1
    anywhere: Floats  # how many of a row's words are close to the whole query
    reported: Floats  # the same, in sentences that give a fact about the speaker


def match_words(corpus: Corpus, query: Query, allowed: Mask) -> WordMatch:
    vocabulary, size = corpus.vocabulary, len(corpus)
    words, ids, counts = _look_up(corpus, query)
    rarity = np.log((corpus.space_size + 1) / (counts + 0.5))
    rarity /= rarity.sum()

    # Hits come in two runs: the query's own terms, and then words like them.
    probes = (ids >= 0).nonzero()[0]
    matched, strengths, known = ids[probes], np.ones(len(probes), np.float32), len(probes)
    vectors = vocabulary.lexicon.vectors(words) if vocabulary.lexicon and vocabulary.ids else None
    if vectors is not None:
        # BLAS is fastest with a multiple of four columns.
        padded = np.zeros((-(-len(words) // 4) * 4, vectors.shape[1]), np.float32)
        padded[: len(words)] = vectors
        close, closeness = _closest((vocabulary.terms.vector @ padded.T).ravel())
        related, their_probes = np.divmod(close, len(padded))
        matched, probes = np.concatenate([matched, related]), np.concatenate([probes, their_probes])
        strengths = np.concatenate([strengths, closeness])
    postings, lengths = vocabulary.postings(matched)
    rows, repeats, moods = postings.T.astype(np.intp)
    terms, strengths = probes.repeat(lengths), strengths.repeat(lengths) * allowed[rows]

    exact = slice(lengths[:known].sum())
    shares = rarity[terms[exact]] * strengths[exact]
    relative_length = corpus.rows.term_count[rows[exact]] / corpus.mean_terms
    damping = BM25_K1 * BM25_B * relative_length + BM25_K1 * (1 - BM25_B)
    saturation = repeats[exact] / (repeats[exact] + damping)
    return WordMatch(
        rarity=rarity,
        vectors=vectors,
        bm25=group_sum(rows[exact], shares * saturation, size),
        coverage=group_sum(rows[exact], shares, size),
        hit_rows=rows,
        hit_terms=terms,
        hit_moods=moods,
        hit_strengths=strengths,
    )


def match_topic(corpus: Corpus, query: Query, allowed: Mask, words: WordMatch) -> TopicMatch:
    vocabulary, size, vectors = corpus.vocabulary, len(corpus), words.vectors
    if vectors is None or vocabulary.lexicon is None:
        return TopicMatch(words.rarity, np.zeros(size, np.float32), np.zeros(size, np.float32))
    is_wordless, whole = ~vectors.any(axis=1), query.vector
    topic = words.rarity @ vectors if whole is None else vocabulary.lexicon.project(whole)
    topic /= float(topic @ topic) ** 0.5 + 1e-9
    # How much of the query's sense each of its terms carries.
    salience = np.maximum(vectors @ topic, 0.05)
    salience[is_wordless] = 0.4
    weights = words.rarity * salience

    topic *= UNRELATED / OFF_TOPIC  # so that it can share their threshold
    terms, closeness = _closest(vocabulary.terms.vector @ topic)
    closeness *= np.log1p(corpus.space_size / corpus.row_counts[terms]) / log1p(corpus.space_size)
    postings, lengths = vocabulary.postings(terms)
    rows, _, moods = postings.T.astype(np.intp)
    strengths = closeness.repeat(lengths) * allowed[rows]
    return TopicMatch(
        weights=weights / weights.sum(),
        anywhere=np.log1p(group_sum(rows, strengths, size)),
        reported=np.log1p(group_sum(rows, strengths * (moods == REPORTS), size)),
    )


def _look_up(corpus: Corpus, query: Query) -> tuple[list[str], Ints, Floats]:
    """Return the query's words, their term ids (-1 if unknown) and how many rows hold each."""
    vocabulary, row_count, size = corpus.vocabulary, corpus.row_counts, corpus.space_size
    found = [
        (word, term_id, row_count[term_id] if term_id >= 0 else 0)
        for term, word in query.terms.items()
        for term_id in [vocabulary.ids.get(term, -1)]
    ] or [("", -1, 0)]
    if len(found) > MAX_TERMS:  # keep the rare ones, though not those that no row holds
        found = sorted(found, key=lambda each: each[2] or 1 + size / 20)[:MAX_TERMS]
    words, ids, counts = zip(*found, strict=True)
    return list(words), np.array(ids), np.array(counts, np.float32)


def _closest(cosines: Floats) -> tuple[Ints, Floats]:
    """Return the places of the highest cosines, and their closeness from 0 to 1."""
    close = (cosines > UNRELATED).nonzero()[0]
    if len(close) > MAX_RELATED_TERMS:
        close = close[cosines[close].argpartition(-MAX_RELATED_TERMS)[-MAX_RELATED_TERMS:]]
    return close, (cosines[close] - UNRELATED) * (0.9 / (1 - UNRELATED))
