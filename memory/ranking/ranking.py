"""Ranks a corpus for a query."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from memory.ranking.candidates import find_candidates
from memory.ranking.corpus import Corpus
from memory.ranking.model import Model, default_model
from memory.ranking.query import Query
from memory.ranking.signals import describe
from memory.ranking.table import Floats, Mask

MIN_CANDIDATES = 160
LARGE_CORPUS = 5000  # rows; a corpus this large gets half as many again
BYTES_PER_CANDIDATE = 40  # a larger budget gets more candidates


@dataclass(slots=True)
class Ranking:
    """Rows, best first. A score is the row's estimated share of the evidence; they sum to 1."""

    rows: list[int] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    candidate_count: int = 0
    # Each of these has an entry for every row of the corpus.
    _cosines: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    _coverages: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    _shares: dict[int, dict[str, float]] = field(default_factory=dict)

    def cosine(self, row: int) -> float:
        """The cosine of the row's vector and the query's, or 0 if either is missing."""
        return float(self._cosines[row])

    def coverage(self, row: int) -> float:
        """The share of the query's terms that the row holds, weighted by rarity."""
        return float(self._coverages[row])

    def shares(self, row: int) -> dict[str, float]:
        """Split the row's score among the groups of signals. Empty unless `explain` was set."""
        return dict(self._shares.get(row, {}))


def rank(
    corpus: Corpus,
    query: Query,
    visible: Mask | None = None,
    explain: bool = False,
    budget_bytes: int = 3200,
    model: Model | None = None,
) -> Ranking:
    """Rank the rows that `visible` marks. Rows added since it was made are not visible."""
    allowed = corpus.rows.alive.copy()
    if visible is not None:
        allowed[len(visible) :] = False
        allowed[: len(visible)] &= visible
    if not allowed.any():
        return Ranking()
    found = find_candidates(corpus, query, allowed, candidate_count(corpus, budget_bytes))
    names, signals = describe(corpus, query, found)
    model = model or default_model()
    if names != model.names:
        raise RuntimeError("The ranker's signals have changed: refit it as docs/ranking.md says")
    logits = model.score(signals)
    scores = np.exp(logits - logits.max(), dtype=np.float64)
    scores /= scores.sum()
    order = (-scores).argsort(kind="stable")
    cosines = np.zeros(len(corpus), np.float32)
    cosines[found.rows] = signals[names.index("meaning.cosine")] * corpus.rows.embedded[found.rows]
    shares = _explain(model, signals, scores) if explain else []
    return Ranking(
        rows=found.rows[order].tolist(),
        scores=scores[order].tolist(),
        candidate_count=len(order),
        _cosines=cosines,
        _coverages=found.words.coverage,
        _shares=dict(zip(found.rows.tolist(), shares, strict=True)) if explain else {},
    )


def candidate_count(corpus: Corpus, budget_bytes: int) -> int:
    """Return enough candidates to fill the budget, or the whole corpus if it might fit."""
    if budget_bytes >= 4 * len(corpus) and corpus.rows.line_bytes.sum() <= budget_bytes:
        return len(corpus)
    least = MIN_CANDIDATES if corpus.space_size < LARGE_CORPUS else MIN_CANDIDATES * 3 // 2
    return max(least, budget_bytes // BYTES_PER_CANDIDATE)


def _explain(model: Model, signals: Floats, scores: NDArray[np.float64]) -> list[dict[str, float]]:
    """Credit each group with what a row would lose if it were like the weakest rows in it."""
    groups = np.array([name.partition(".")[0] for name in model.names])
    weakest = np.argsort(scores)[: max(1, len(scores) // 2)]
    baseline = signals[:, weakest].mean(axis=1, keepdims=True)
    logits = model.score(signals)
    losses = {}
    for group in dict.fromkeys(groups[~np.isin(groups, ["query", "overall"])].tolist()):
        without = np.where((groups == group)[:, None], baseline, signals)
        losses[group] = np.maximum(logits - model.score(without), 0) + 1e-9
    shares = np.array(list(losses.values())) / sum(losses.values()) * scores
    return [dict(zip(losses, parts, strict=True)) for parts in shares.T.tolist()]
