"""The first stage: a cheap score for every row, which picks those worth a closer look."""

from dataclasses import dataclass

import numpy as np

from memory.ranking.corpus import Corpus
from memory.ranking.matching import match_days, match_meaning, match_speakers
from memory.ranking.query import Query
from memory.ranking.table import Floats, Ints, Mask, group_max
from memory.ranking.words import TopicMatch, WordMatch, match_topic, match_words

EXCLUDED = -1000


@dataclass(slots=True)
class Candidates:
    """The chosen rows, best first, and what the first stage found about every row."""

    rows: Ints
    allowed: Mask
    words: WordMatch
    terms_by_turn: Floats  # the best match of each query term
    terms_by_episode: Floats
    topic: TopicMatch
    meaning: Floats
    speakers: Floats
    days: Floats
    relevance: Floats  # words and meaning together
    turn_relevance: Floats  # one for each turn: that of its best passage
    score: Floats


def find_candidates(corpus: Corpus, query: Query, allowed: Mask, count: int) -> Candidates:
    rows, turns = corpus.rows, corpus.turns
    # What needs no vector comes first, since the model may still be at work on it.
    words = match_words(corpus, query, allowed)
    terms_by_row = words.by_term(words.hit_rows, len(corpus))
    terms_by_turn = words.by_term(rows.turn[words.hit_rows], turns.size)
    terms_by_episode = words.by_term(rows.episode[words.hit_rows], turns.episode_count)
    relevance = 1.8 / (words.bm25.max() + 0.05) * words.bm25
    speakers, days = match_speakers(corpus, query), match_days(corpus, query)
    score = rows.prior + 2.2 * speakers
    if query.days:
        score += days[0] + 3.5 * days[1]
    if query.kinds["reply"]:
        score += np.float32(1.7) * rows.assistant
    count = min(count, int(np.count_nonzero(allowed)))

    topic = match_topic(corpus, query, allowed, words)
    related = terms_by_row @ topic.weights
    topical = 0.4 * topic.anywhere + 0.5 * topic.reported
    meaning = match_meaning(corpus, query, allowed, related + topical)
    relevance += 0.5 * meaning + topical
    relevance += 0.9 / (related.max() + 0.1) * related
    np.maximum(relevance, 0, out=relevance)
    turn_relevance = group_max(rows.turn, relevance, turns.size)
    score += relevance + _context(corpus, turn_relevance)[rows.turn]
    # A long message must not take every place with its lesser passages.
    score -= np.float32(0.7) * (relevance < turn_relevance[rows.turn])
    score[~allowed] = EXCLUDED
    _demote_copies(corpus, allowed, score)

    best = score.argpartition(-count)[-count:]
    return Candidates(
        rows=best[np.lexsort((-best, -score[best]))],
        allowed=allowed,
        words=words,
        terms_by_turn=terms_by_turn,
        terms_by_episode=terms_by_episode,
        topic=topic,
        meaning=meaning,
        speakers=speakers,
        days=days,
        relevance=relevance,
        turn_relevance=turn_relevance,
        score=score,
    )


def _context(corpus: Corpus, relevance: Floats) -> Floats:
    """Return what each turn gains from the two turns on each side and from its episode."""
    turns = corpus.turns
    before, after = relevance[turns.before], relevance[turns.after]
    episode = group_max(turns.episode, relevance, turns.episode_count)[turns.episode]
    context = 0.22 * before + 0.1 * (after + before[turns.before]) + 0.06 * after[turns.after]
    return context + 0.3 * episode


def _demote_copies(corpus: Corpus, allowed: Mask, score: Floats) -> None:
    """Of rows with the same text, keep the best; among equals, the latest.

    The first and the last stay too if they are from other days, since their dates tell how
    long a thing has been so.
    """
    rows, size = corpus.rows, len(corpus)
    copies = (rows.repeated & allowed).nonzero()[0]
    if not len(copies):
        return
    originals, heights = rows.original[copies], score[copies] - EXCLUDED

    def highest(values: Floats) -> Floats:
        return group_max(originals, values, size)[originals]

    numbers = copies.astype(np.float32)
    best = highest(numbers * (heights == highest(heights))).astype(np.intp)
    at_an_end = (numbers == highest(numbers)) | (size - numbers == highest(size - numbers))
    kept = (copies == best) | (at_an_end & (rows.day[copies] != rows.day[best]))
    score[copies] -= np.float32(20) * ~kept
