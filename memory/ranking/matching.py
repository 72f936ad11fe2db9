"""Compares a query with every row of a corpus: by meaning, by speaker and by date."""

import numpy as np

from memory.ranking.corpus import Corpus
from memory.ranking.query import Query
from memory.ranking.table import Floats, Mask


def match_meaning(corpus: Corpus, query: Query, allowed: Mask, stand_in: Floats) -> Floats:
    """Return each row's similarity to the query, in standard deviations above the mean.

    A row without a vector is judged by `stand_in` instead.
    """
    rows = corpus.rows
    compared = allowed & rows.embedded
    if query.vector is None or not compared.any():
        return _standardise(stand_in, stand_in[allowed]) * allowed
    # What all of a space's passages have in common says little about any one of them.
    direction = query.vector - 0.7 * corpus.centre
    similarity, typical = rows.vector @ direction, corpus.typical_vectors
    meaning = _standardise(
        similarity, similarity[compared] if typical is None else typical @ direction
    )
    if corpus.has_unembedded:
        meaning = np.where(rows.embedded, meaning, _standardise(stand_in, stand_in[allowed]))
    return meaning * allowed


def match_speakers(corpus: Corpus, query: Query) -> Floats:
    """Return 1 for the rows of the first speaker named, and less for others who are named."""
    named = np.zeros(len(corpus.speakers) + 1, np.float32)
    for place, speaker in enumerate(query.speakers):
        named[speaker] = 0.6 if place else 1
    return named[corpus.rows.speaker]


def match_days(corpus: Corpus, query: Query) -> Floats:
    """Return two lines: is each row about the days named, and how near to them was it said."""
    rows = corpus.rows
    about, near = match = np.zeros((2, len(corpus)), np.float32)
    for first, last in query.days:
        np.maximum(about, (rows.about_from <= last) & (rows.about_to >= first), out=about)
        # People tell of a thing after it happened more often than before.
        distance = np.maximum((rows.day - last) / 5, (first - rows.day) / 2)
        np.maximum(near, 1 / (1 + np.maximum(distance, 0)), out=near)
    return match


def _standardise(values: Floats, sample: Floats) -> Floats:
    mean = sample.sum() / len(sample)
    sample -= mean
    standard: Floats = (values - mean) / (np.sqrt(sample @ sample / len(sample)) + 0.02)
    return standard
