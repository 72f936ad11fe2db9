"""Chooses the passages that fit a budget, and lays them out as text for a prompt."""

from collections.abc import Hashable
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from memory.ranking.corpus import Corpus
from memory.ranking.dates import to_date
from memory.ranking.passages import Passage
from memory.ranking.ranking import Ranking
from memory.ranking.table import Ints, group_ordinals

DATE_LINE_BYTES = len("[2023-05-08]\n")
# What a passage is still worth, for each better one from the same place.
SAME_EPISODE = 0.75
SAME_MESSAGE = 0.3
SAME_TEXT = 0.4
SAME_TEXT_AND_DAY = 0.001
MAX_DISCOUNTS = 4


@dataclass(slots=True)
class Shown:
    row: int
    content: str  # the row's passage, joined with the shown passages that it touches
    score: float


@dataclass(slots=True)
class Packed:
    text: str
    shown: list[Shown]  # best first


@dataclass(slots=True)
class _Excerpt:
    place: int  # in the ranking
    passage: Passage
    start: int
    end: int


def pack(corpus: Corpus, ranking: Ranking, budget_bytes: int) -> Packed:
    """Fill the budget with the passages that give the most score for their length."""
    if not ranking.rows:
        return Packed("", [])
    chosen = _choose(corpus, ranking, budget_bytes)
    excerpts = [excerpt for same_memory in chosen for excerpt in _join(same_memory)]
    shown = [
        Shown(ranking.rows[each.place], _content(each), ranking.scores[each.place])
        for each in sorted(excerpts, key=attrgetter("place"))
    ]
    return Packed(_lay_out(excerpts), shown)


def _best_value_first(corpus: Corpus, rows: Ints, scores: list[float]) -> Ints:
    table = corpus.rows
    worth = np.array(scores) / (table.line_bytes[rows] + DATE_LINE_BYTES)
    order = (-worth).argsort(kind="stable")
    rows, worth = rows[order], worth[order]
    discounts = [(table.episode[rows], SAME_EPISODE), (table.turn[rows], SAME_MESSAGE)]
    if table.repeated[rows].any():
        texts = table.original[rows]
        texts_by_day = texts + len(corpus) * table.day[rows].astype(np.intp)
        discounts += [(texts, SAME_TEXT), (texts_by_day, SAME_TEXT_AND_DAY)]
    for groups, discount in discounts:
        worth *= discount ** np.minimum(group_ordinals(groups), MAX_DISCOUNTS)
    return order[(-worth).argsort(kind="stable")]


def _choose(corpus: Corpus, ranking: Ranking, budget_bytes: int) -> list[list[_Excerpt]]:
    """Return the chosen passages of each memory."""
    table, rows = corpus.rows, np.array(ranking.rows)
    places = _best_value_first(corpus, rows, ranking.scores)
    places = places[table.alive[rows[places]]]
    rows = rows[places]
    chosen: dict[int, list[_Excerpt]] = {}
    dated = set()
    left = budget_bytes + 1  # the last line has no line break
    columns = (places, rows, table.line_bytes[rows], table.turn[rows], table.day[rows])
    for place, row, cost, turn, day in zip(*(each.tolist() for each in columns), strict=True):
        if day not in dated:
            cost += DATE_LINE_BYTES
        elif turn in chosen:
            cost -= max(_shared_bytes(corpus.passages[row], other) for other in chosen[turn])
        if cost <= left:
            left -= cost
            dated.add(day)
            passage = corpus.passages[row]
            chosen.setdefault(turn, []).append(_Excerpt(place, passage, passage.start, passage.end))
    return list(chosen.values())


def _shared_bytes(passage: Passage, other: _Excerpt) -> int:
    """Return the bytes saved when two overlapping passages become one line."""
    start, end = max(passage.start, other.start), min(passage.end, other.end)
    if start >= end or passage.label != other.passage.label:
        return 0
    return len(f"{passage.line(passage.source[start:end])}\n".encode(errors="replace"))


def _join(excerpts: list[_Excerpt]) -> list[_Excerpt]:
    """Join the passages of one memory that overlap, or that only white space parts."""
    if len(excerpts) == 1:
        return excerpts
    first, *rest = sorted(excerpts, key=lambda each: each.start)
    joined = [first]
    for excerpt in rest:
        last = joined[-1]
        between = excerpt.passage.source[last.end : excerpt.start]
        if between.strip() or excerpt.passage.label != last.passage.label:
            joined.append(excerpt)
        else:
            last.place, last.end = min(last.place, excerpt.place), max(last.end, excerpt.end)
    return joined


def _content(excerpt: _Excerpt) -> str:
    return excerpt.passage.source[excerpt.start : excerpt.end]


def _lay_out(excerpts: list[_Excerpt]) -> str:
    # Threads that carry the same time stay apart, in the order in which they were stored.
    threads: dict[Hashable, int] = {}
    for excerpt in sorted(excerpts, key=attrgetter("passage.memory")):
        threads.setdefault(excerpt.passage.thread, len(threads))

    def when(excerpt: _Excerpt) -> tuple[float, ...]:
        said = excerpt.passage
        return said.day, said.at, threads[said.thread], said.position, said.memory, excerpt.start

    lines, previous = [], None
    for excerpt in sorted(excerpts, key=when):
        if (day := excerpt.passage.day) != previous:
            previous = day
            lines.append(f"[{to_date(day).isoformat()}]")
        lines.append(excerpt.passage.line(_content(excerpt)))
    return "\n".join(lines)
