"""Describes each candidate in the numbers that the model weighs.

A signal is named "group.detail". Adding or changing one calls for a refit: see docs/ranking.md.
"""

from math import log

import numpy as np

from memory.ranking.candidates import Candidates
from memory.ranking.corpus import TRAITS, Corpus
from memory.ranking.cues import ASKS, CONFIDES, MOOD_COUNT, REPORTS
from memory.ranking.query import Query
from memory.ranking.table import Floats, Ints, Mask, group_max, group_sum

Signals = dict[str, Floats | Mask | float]

REACH = 4  # turns on each side that count as context
NEIGHBOURS = {"before2": -2, "before": -1, "turn": 0, "after": 1, "after2": 2}
LEADERS = 10  # the best candidates, which the rest are compared with

_TRAIT = {name: place for place, name in enumerate(TRAITS)}
_TRAIT_SIGNALS = [f"style.{name}" for name in TRAITS]


def describe(corpus: Corpus, query: Query, found: Candidates) -> tuple[list[str], Floats]:
    """Return the signals' names, and a matrix with a line for each and a column per candidate."""
    window = corpus.turns.window(corpus.rows.turn[found.rows], REACH)
    by_mood = _terms_by_mood(found)
    terms = by_mood.max(axis=0)
    traits = corpus.rows.traits.take(found.rows, axis=0).T
    signals = {
        **_words(found, terms, by_mood),
        **_meaning(corpus, query, found),
        **_context(found, terms, window),
        **_episode(corpus, found),
        **_exchange(corpus, found, window),
        **_question(corpus, query, found, traits),
    }
    matrix = np.empty((len(signals) + len(traits), len(found.rows)), np.float32)
    for line, values in enumerate(signals.values()):
        matrix[line] = values
    matrix[len(signals) :] = traits
    return [*signals, *_TRAIT_SIGNALS], matrix


def _terms_by_mood(found: Candidates) -> Floats:
    """Return the best match of each query term: moods by candidates by terms."""
    words, count = found.words, len(found.rows)
    places = np.full(len(found.score), count)  # the extra place collects the other rows
    places[found.rows] = np.arange(count)
    groups = words.hit_moods * (count + 1) + places[words.hit_rows]
    flat = words.by_term(groups, MOOD_COUNT * (count + 1))
    return flat.reshape(MOOD_COUNT, count + 1, -1)[:, :count]


def _words(found: Candidates, terms: Floats, by_mood: Floats) -> Signals:
    rows, words, weights = found.rows, found.words, found.topic.weights
    related, in_mood = terms @ weights, by_mood @ weights
    bm25, topic = words.bm25[rows], found.topic.anywhere[rows]
    # A term that few of the candidates hold tells them apart best.
    telling = weights / (terms.sum(axis=0) + 2)
    return {
        "keywords.bm25": bm25,
        "keywords.relative": bm25 / (bm25.max() + 0.01),
        "keywords.coverage": words.coverage[rows],
        "related.coverage": related,
        "related.relative": related / (related.max() + 0.01),
        "related.telling": terms @ (telling / telling.sum()),
        "related.main": terms[:, weights.argmax()],
        "related.asked": in_mood[ASKS],
        "related.confided": in_mood[CONFIDES],
        "related.reported": in_mood[REPORTS],
        "related.topic": topic,
        "related.topic_relative": topic / (topic.max() + 0.01),
        "related.reported_topic": found.topic.reported[rows],
    }


def _meaning(corpus: Corpus, query: Query, found: Candidates) -> Signals:
    rows = found.rows
    meaning, relevance = found.meaning[rows], found.relevance[rows]
    likeness = np.zeros((3, len(rows)), np.float32)
    if query.vector is not None:
        vectors = corpus.rows.vector.take(rows, axis=0)
        pull = np.exp(found.score[rows[:LEADERS]] - found.score[rows[0]])
        pull /= pull.sum()
        mixes = np.zeros((3, len(rows)), np.float32)
        mixes[1, :LEADERS], mixes[2] = pull, 1 / len(rows)
        probes = mixes @ vectors - corpus.centre
        probes[0] = query.vector
        likeness = probes @ vectors.T
        likeness[1, :LEADERS] -= 0.7 * pull  # a leader's likeness to itself is no evidence
        if corpus.has_unembedded and (embedded := corpus.rows.embedded[rows]).any():
            likeness[:, ~embedded] = likeness[:, embedded].mean(axis=1, keepdims=True)
    return {
        "meaning.standard": meaning,
        "meaning.behind": meaning - meaning.max(),
        "meaning.cosine": likeness[0],
        "meaning.like_leaders": likeness[1],
        "meaning.like_candidates": likeness[2],
        "overall.relevance": relevance - relevance.max(),
    }


def _context(found: Candidates, own: Floats, window: Ints) -> Signals:
    """An answer often shares no word with the question, while the turns around it do."""
    terms, weights = found.terms_by_turn.take(window, axis=0), found.topic.weights
    coverage, relevance = terms @ weights, found.turn_relevance[window]
    signals: Signals = {}
    for name, offset in NEIGHBOURS.items():
        signals[f"context.{name}_words"] = coverage[REACH + offset]
        signals[f"context.{name}_relevance"] = relevance[REACH + offset]
    before = terms[:REACH].max(axis=0)
    earlier = np.maximum(own, before) @ weights
    return signals | {
        "context.with_before": np.maximum(own, terms[REACH - 1]) @ weights,
        "context.with_near": terms[REACH - 2 : REACH + 3].max(axis=0) @ weights,
        "context.with_earlier": earlier,
        "context.with_later": terms[REACH:].max(axis=0) @ weights,
        "context.brings_up": earlier - before @ weights,
        "context.earlier_best": relevance[:REACH].max(axis=0),
        "context.later_best": relevance[REACH + 1 :].max(axis=0),
        "context.rest_of_turn": relevance[REACH] - found.relevance[found.rows],
    }


def _episode(corpus: Corpus, found: Candidates) -> Signals:
    rows, count = corpus.rows, corpus.turns.episode_count
    episodes, score = rows.episode[found.rows], found.score[found.rows]
    coverage = (found.terms_by_episode @ found.topic.weights)[episodes]
    behind = np.maximum(score - score[0], -10)
    pull = np.exp(behind)
    mass = group_sum(episodes, pull, count)[episodes]
    return {
        "overall.behind": behind,
        "overall.place": np.log1p(np.arange(len(score), dtype=np.float32)),
        "episode.coverage": coverage,
        "episode.behind": coverage - coverage.max(),
        "episode.best": np.log(group_max(episodes, pull, count)[episodes]),
        "episode.share": mass / pull.sum(),
        "episode.own_share": pull / mass,
    }


def _exchange(corpus: Corpus, found: Candidates, window: Ints) -> Signals:
    """What a candidate replies to, and what reply it got."""
    rows, turns = corpus.rows, corpus.turns
    before, after = turns.last_row[window[REACH - 1]], turns.first_row[window[REACH + 1]]
    has_before = (window[REACH - 1] > 0) & found.allowed[before]
    has_after = (window[REACH + 1] > 0) & found.allowed[after]
    earlier = (rows.traits.take(before, axis=0) * has_before[:, None]).T
    later = (rows.traits.take(after, axis=0) * has_after[:, None]).T
    voice = rows.voice[found.rows]
    continues = has_before & (voice == rows.voice[before])
    asked = earlier[_TRAIT["questions"]] * ~continues
    return {
        "exchange.asked": asked,
        "exchange.answers": asked * found.relevance[before],
        "exchange.continues": continues,
        "exchange.goes_on": has_after & (voice == rows.voice[after]),
        "exchange.before_length": earlier[_TRAIT["length"]],
        "exchange.before_you": earlier[_TRAIT["you"]],
        "exchange.before_reported": earlier[_TRAIT["reported"]],
        "exchange.after_length": later[_TRAIT["length"]],
        "exchange.after_asks": later[_TRAIT["questions"]],
        "exchange.after_courtesy": later[_TRAIT["courtesy"]],
        "exchange.after_you": later[_TRAIT["you"]],
    }


def _question(corpus: Corpus, query: Query, found: Candidates, traits: Floats) -> Signals:
    """The "query" group is the same for all candidates: it tells how to weigh the rest."""
    named, (about, near) = found.speakers[found.rows], found.days.take(found.rows, axis=1)
    return {
        "speaker.named": named,
        "speaker.other": (named == 0) & bool(query.speakers),
        "speaker.reply": traits[_TRAIT["assistant"]] * query.kinds["reply"],
        "date.on": near == 1,
        "date.about": about,
        "date.near": near,
        "date.far": near.max() - near,
        "style.time_asked": traits[_TRAIT["time"]] * query.kinds["when"],
        "style.number_asked": traits[_TRAIT["number"]] * query.kinds["count"],
        **{f"query.{kind}": holds for kind, holds in query.kinds.items()},
        "query.terms": log(len(found.topic.weights)),
        "query.speakers": min(len(query.speakers), 2),
        "query.best_coverage": found.words.coverage.max(),
        "query.no_vector": query.vector is None or not corpus.embedded_count,
        "query.no_lexicon": corpus.vocabulary.lexicon is None,
    }
