"""One space's hot index: all that is known about its passages before a query comes."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from memory.ranking.cues import WORD_CUES
from memory.ranking.dates import mentioned_days, to_date
from memory.ranking.lexicon import Lexicon
from memory.ranking.passages import MIN_CHARACTERS, Passage, collapse
from memory.ranking.speakers import Speakers
from memory.ranking.table import Floats, Table
from memory.ranking.threads import Turns
from memory.ranking.vocabulary import Vocabulary

# What a passage is like, whatever the query. Counts are stored as log(1 + count).
_FORM = (
    "length",
    "assistant",
    "offset",
    "ends_asking",
    "exclamations",
    "names",
    "quotes",
    "attachment",
    "markup",
)
TRAITS = (*_FORM, "terms", "fresh_terms", "reported", "confided", "asked", *WORD_CUES)
BYTES_PER_PASSAGE = 650  # its Python objects and its entries in the dictionaries, roughly
BATCH = 2000  # bounds the memory that a large load needs

# The first stage's guess, from traits alone, at how likely a passage is to answer anything.
PRIOR = {"assistant": -2, "offset": -0.3, "fresh_terms": 0.25, "reported": 0.2, "time": 0.45}
_PRIOR_WEIGHTS = np.array([PRIOR.get(name, 0) for name in TRAITS], np.float32)
_NAME = re.compile(r" [A-Z](?<=[a-z,] [A-Z])[a-z]")


class Rows(Table):
    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.vector = np.zeros((0, dimensions), np.float32)
        self.traits = np.zeros((0, len(TRAITS)), np.float32)
        self.alive = np.zeros(0, np.bool_)
        self.embedded = np.zeros(0, np.bool_)
        self.assistant = np.zeros(0, np.bool_)
        self.turn = np.zeros(0, np.intp)
        self.episode = np.zeros(0, np.intp)
        self.speaker = np.zeros(0, np.intp)
        self.voice = np.zeros(0, np.intp)  # the speaker and the role in one number
        self.repeated = np.zeros(0, np.bool_)
        self.original = np.zeros(0, np.intp)  # the first row with the same label and text
        self.line_bytes = np.zeros(0, np.intp)  # its packed line, with the line break
        self.term_count = np.zeros(0, np.float32)
        self.prior = np.zeros(0, np.float32)
        self.day = np.zeros(0, np.float32)
        self.about_from = np.zeros(0, np.float32)  # the days it speaks of, as in "last week"
        self.about_to = np.zeros(0, np.float32)


class Corpus:
    """Rows are numbered in the order added, and keep their numbers. The caller does the locking.

    A `lexicon` must come from the model that made the passages' vectors. A corpus that is only a
    part of its space overrides `centre`, `space_size`, `mean_terms`, `row_counts` and
    `typical_vectors` with those of the whole.
    """

    typical_vectors: Floats | None = None  # what similarity is standardised by, if not its own

    def __init__(self, dimensions: int, lexicon: Lexicon | None) -> None:
        self.passages: list[Passage] = []
        self.rows = Rows(dimensions)
        self.turns = Turns()
        self.speakers = Speakers()
        self.vocabulary = Vocabulary(lexicon)
        self.years = range(0)  # from the earliest passage to the latest
        self.embedded_count = 0
        self._vector_sum = np.zeros(dimensions, np.float64)
        self._originals: dict[int, int] = {}
        self._text_bytes = 0
        self._removed_count = 0

    def __len__(self) -> int:
        return len(self.passages)

    @property
    def nbytes(self) -> int:
        """An estimate of the memory that the index holds."""
        arrays = self.rows.nbytes + self.turns.nbytes + self.vocabulary.nbytes
        return arrays + self._text_bytes + BYTES_PER_PASSAGE * len(self)

    @property
    def has_unembedded(self) -> bool:
        return self.embedded_count < len(self) - self._removed_count

    @property
    def centre(self) -> Floats:
        """The mean vector, drawn towards zero while there are few."""
        return (self._vector_sum / (self.embedded_count + 20)).astype(np.float32)

    @property
    def space_size(self) -> int:
        return len(self)

    @property
    def mean_terms(self) -> float:
        return (self.vocabulary.total_count + 1) / len(self)

    @property
    def row_counts(self) -> Floats:
        """How many rows of the space hold each term."""
        return self.vocabulary.terms.row_count

    def add(self, passages: Sequence[Passage]) -> None:
        """Index passages. Their vectors move into the index, leaving `Passage.vector` None."""
        first = self.rows.grow(len(passages)).start
        self.passages += passages
        for start in range(first, len(self), BATCH):
            self._index(slice(start, min(start + BATCH, len(self))))

    def remove(self, rows: Sequence[int]) -> None:
        """Drop rows from every later ranking, and let go of their text."""
        for row in rows:
            if not self.rows.alive[row]:
                continue
            self.turns.remove(self.passages[row])
            self.passages[row] = replace(self.passages[row], source="", start=0, end=0)
            self._vector_sum -= self.rows.vector[row]
            self.embedded_count -= int(self.rows.embedded[row])
            self.rows.alive[row] = self.rows.embedded[row] = False
            self.rows.vector[row] = 0
            self._removed_count += 1

    def set_freshness(self, fresh_terms: Floats) -> None:
        """How new a row's terms were depends on the whole space, which a part of it is told."""
        traits = self.rows.traits[:, TRAITS.index("fresh_terms")]
        self.rows.prior += PRIOR["fresh_terms"] * (fresh_terms - traits)
        traits[:] = fresh_terms

    def _index(self, added: slice) -> None:
        rows, passages = self.rows, self.passages[added]
        texts = [collapse(passage.text) for passage in passages]
        self._text_bytes += sum(map(len, texts))
        self._index_lines(added)
        rows.turn[added] = self.turns.add(passages, added.start)
        rows.episode[added] = self.turns.episode[rows.turn[added]]
        rows.assistant[added] = [passage.role in ("assistant", "tool") for passage in passages]

        counts = self.vocabulary.add(texts, added.start)
        rows.term_count[added] = counts["terms"]
        traits = rows.traits[added]
        traits[:, : len(_FORM)] = list(map(_form, passages, texts, strict=False))
        traits[:, len(_FORM) :] = np.transpose([counts[name] for name in TRAITS[len(_FORM) :]])
        np.log1p(traits, out=traits)
        rows.prior[added] = traits @ _PRIOR_WEIGHTS

        self._index_vectors(added)
        self._index_days(added, texts, counts["time"])
        self._index_speakers(added, texts)
        rows.alive[added] = True

    def _index_lines(self, added: slice) -> None:
        rows = self.rows
        lines = [passage.line(passage.text) for passage in self.passages[added]]
        rows.line_bytes[added] = [len(line.encode(errors="replace")) + 1 for line in lines]
        for row, line in enumerate(lines, added.start):
            original = rows.original[row] = self._originals.setdefault(hash(line), row)
            if original != row:
                rows.repeated[row] = rows.repeated[original] = True

    def _index_vectors(self, added: slice) -> None:
        for row, passage in enumerate(self.passages[added], added.start):
            if passage.vector is not None:
                self.rows.vector[row], passage.vector = passage.vector, None
                self.rows.embedded[row] = True
                self.embedded_count += 1
        self._vector_sum += self.rows.vector[added].sum(axis=0, dtype=np.float64)

    def _index_days(self, added: slice, texts: list[str], time_words: Floats) -> None:
        rows, days = self.rows, [passage.day for passage in self.passages[added]]
        rows.day[added] = rows.about_from[added] = rows.about_to[added] = days
        for index in np.flatnonzero(time_words).tolist():
            if about := mentioned_days(texts[index], days[index]):
                rows.about_from[added.start + index], rows.about_to[added.start + index] = about
        years = [to_date(min(days)).year, to_date(max(days)).year]
        years += [self.years[0], self.years[-1]] if self.years else []
        self.years = range(min(years), max(years) + 1)

    def _index_speakers(self, added: slice, texts: list[str]) -> None:
        rows = self.rows
        rows.speaker[added] = [
            self.speakers.hear(passage.speaker, text)
            for passage, text in zip(self.passages[added], texts, strict=True)
        ]
        rows.voice[added] = 2 * rows.speaker[added] + rows.assistant[added]


def _form(passage: Passage, text: str) -> tuple[float, ...]:
    """Measure a passage in the order of _FORM."""
    return (
        len(text) / 40,
        passage.role in ("assistant", "tool"),
        min(passage.start / MIN_CHARACTERS, 8),
        text.endswith(("?", "？")),
        text.count("!"),
        len(_NAME.findall(text)),
        '"' in text or "“" in text,
        text.endswith("]"),
        text.count("**") + text.count("`"),
    )
