"""The hot index of some kinds of memory in one space. It is only a cache of the database."""

import threading
from collections.abc import Callable, Sequence
from datetime import datetime
from math import inf
from typing import NamedTuple
from uuid import UUID
from weakref import WeakKeyDictionary

import numpy as np
from django.conf import settings
from django.db import connection
from django.db.models import Func, IntegerField, QuerySet, Sum

from memory.batches import in_batches
from memory.embeddings.embedders import Contract
from memory.embeddings.versions import Version
from memory.models import Kind, Layer, Memory
from memory.ranking import Corpus, Passage
from memory.recall.entries import Ending, Entry, ended_as, read_endings, read_entries, read_vectors
from memory.recall.lines import speaker_label
from memory.recall.pieces import Piece, cut
from memory.recall.standing import weights

BYTES_PER_ENTRY = 900
# The allocator keeps much of what a load or an eviction frees, and the bound covers that too.
ALLOCATOR_FACTOR = 1.6
MEMORIES_PER_READ = 2000
# To foresee an index's size: the text in a passage, and what a row needs besides its vector.
BYTES_PER_PASSAGE, BYTES_PER_ROW = 430, 2400
LARGEST_SHARE = 0.75  # of the process's bound, for one index
SAMPLE_ROWS = 4000
# An index that is further behind measures the writes before it reads them.
UNCHECKED_WRITES = 8
# The rows of `HotIndex.times`, in epoch seconds.
STARTS, ENDS, END_KNOWN, RECORDED, RETIRED = range(5)


class SpaceState(NamedTuple):
    """What a read must check before it trusts an index."""

    space_id: int
    user_id: str
    revision: int
    epoch: int
    version: Version


class Audience(NamedTuple):
    """What decides who sees a row. Most rows of a space share one."""

    kind: str
    scope: str
    scope_id: str
    allowed_roles: tuple[str, ...]
    is_history: bool


def read_states(where: str, parameters: Sequence[int | str]) -> list[SpaceState]:
    # In plain SQL because every recall runs it, and the ORM would take longer than the search.
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT s.id, s.user_id, s.revision, s.epoch, v.id, v.model, v.dimensions, v.endpoint"
            " FROM memory_space s, memory_embeddingversion v"
            f" WHERE v.status = 'active' AND {where}",
            parameters,
        )
        return [
            SpaceState(row[0], row[1], row[2], row[3], Version(row[4], Contract(*row[5:])))
            for row in cursor.fetchall()
        ]


class TooLarge(Exception):
    def __init__(self, sample_share: float) -> None:
        self.sample_share = sample_share


class HotIndex:
    """Hold `lock` while using it. Rows are only added or marked dead, so their numbers last.

    Of a space that is too large, it holds only a random sample, which tells what the rest is like.
    """

    def __init__(
        self,
        state: SpaceState,
        kinds: Sequence[str],
        sample_share: float | None = None,
        corpus: Corpus | None = None,
    ) -> None:
        self.lock = threading.Lock()
        self.space_id, self.epoch, self.version = state.space_id, state.epoch, state.version
        self.state, self.kinds = state, kinds
        self.revision = 0
        self.is_sample, self.share = sample_share is not None, sample_share or 1
        if corpus is None:
            lexicon = embedder.lexicon if (embedder := state.version.embedder) else None
            corpus = Corpus(state.version.contract.dimensions, lexicon)
        self.corpus = corpus
        self.entries: list[Entry] = []  # one for each row, as are the columns below
        self.times = np.empty((5, 0))
        self.weights = np.empty(0)
        self.audience_codes = np.empty(0, np.intp)
        self.audiences: dict[Audience, int] = {}
        self.has_endings = False
        self.has_uneven_weights = False
        self.hot_ids: set[int] = set()
        self.is_rescored = False  # by a decay cycle, since its layers and scores were read
        self.rows_of: dict[int, range] = {}
        self.dead_rows = 0
        self.nbytes = 0
        self._kept = WeakKeyDictionary[Callable[[Entry], bool], np.ndarray]()

    def serves(self, state: SpaceState) -> bool:
        is_bloated = self.dead_rows > 1000 + len(self.entries) // 2
        is_bloated |= self.is_sample and len(self.rows_of) > 3 * SAMPLE_ROWS
        return (state.epoch, state.version) == (self.epoch, self.version) and not is_bloated

    def catch_up(self, revision: int) -> None:
        """Apply the writes since the last look. Raises TooLarge if a sample must take over."""
        if revision <= self.revision:
            return
        changed = self._held().filter(revision__gt=self.revision)
        if not self.revision or revision - self.revision > UNCHECKED_WRITES:
            self._check_size(changed)
        self.read(changed)
        self._check_size()
        # Rows of a later revision may have been read too. They will be read again, which is safe.
        self.revision = revision

    def memories(self) -> QuerySet[Memory]:
        return Memory.objects.filter(space_id=self.space_id, kind__in=self.kinds)

    def read(self, memories: QuerySet[Memory]) -> None:
        """Add these memories, in place of any earlier wording."""
        entries = sorted(read_entries(memories), key=lambda entry: entry.id)
        self._remove(entries)
        # In batches, since the memory that a whole large load took would not be given back.
        for batch in in_batches(entries, MEMORIES_PER_READ):
            if len(batch) < len(entries):
                memories = Memory.objects.filter(pk__in=[entry.id for entry in batch])
            vectors = read_vectors(memories, self.version.id)
            endings = read_endings(memories) if Kind.MESSAGE in self.kinds else {}
            self._add(
                [
                    (entry, piece)
                    for entry in batch
                    for piece in cut(
                        entry.content,
                        vectors.get((entry.id, entry.revision), ()),
                        [*endings.get(entry.id, ()), *_own_ending(entry)],
                    )
                ]
            )
        held = self.corpus.nbytes + BYTES_PER_ENTRY * len(self.entries)
        self.nbytes = int(ALLOCATOR_FACTOR * held)

    def kept_by(self, keep: Callable[[Entry], bool]) -> np.ndarray:
        """The mask lasts as long as `keep` does, so its answer must depend on the entry alone."""
        mask = self._kept.get(keep, np.empty(0, bool))
        if len(mask) < len(self.entries):
            added = np.fromiter(map(keep, self.entries[len(mask) :]), bool)
            mask = self._kept[keep] = np.concatenate([mask, added])
        return mask

    def read_standings(self) -> None:
        """Read what a decay cycle changes, which is far less than a reload."""
        self.is_rescored = False
        self._kept.clear()
        standings = self._held().values_list("pk", "layer", "decay_score", "access_count")
        for pk, layer, decay_score, access_count in standings:
            if rows := self.rows_of.get(pk):
                entry = self.entries[rows[0]]
                entry.layer, entry.decay_score, entry.access_count = (
                    layer,
                    decay_score,
                    access_count,
                )
        self.weights, self.hot_ids = np.empty(0), set()
        self._add_standings(self.entries)

    def _held(self) -> QuerySet[Memory]:
        if self.share == 1:
            return self.memories()
        return self.memories().filter(uid__lt=UUID(int=int(self.share * 2**128)))

    def _check_size(self, unread: QuerySet[Memory] | None = None) -> None:
        if self.is_sample or connection.vendor != "postgresql":
            return
        rows = 0 if unread is None else _estimate_rows(unread)
        row_bytes = ALLOCATOR_FACTOR * (BYTES_PER_ROW + 5 * self.version.contract.dimensions)
        is_too_large = self.nbytes + rows * row_bytes > LARGEST_SHARE * settings.INDEX_BYTES
        if is_too_large and (total := len(self.entries) + rows):
            raise TooLarge(min(1, SAMPLE_ROWS / total))

    def _add_standings(self, entries: list[Entry]) -> None:
        self.weights = np.concatenate([self.weights, weights(entries)])
        self.has_uneven_weights = bool((self.weights != self.weights[:1]).any())
        for entry in entries:  # A later row of a memory overrules its dead ones.
            (self.hot_ids.add if entry.layer == Layer.HOT else self.hot_ids.discard)(entry.id)

    def _remove(self, entries: Sequence[Entry]) -> None:
        if rows := [row for entry in entries for row in self.rows_of.pop(entry.id, ())]:
            self.corpus.remove(rows)
            self.dead_rows += len(rows)

    def _add(self, pieces: Sequence[tuple[Entry, Piece]]) -> None:
        if not pieces:
            return
        self.corpus.add([_passage(entry, piece) for entry, piece in pieces])
        for row, (entry, _) in enumerate(pieces, len(self.entries)):
            self.entries.append(entry)
            self.rows_of[entry.id] = range(self.rows_of.get(entry.id, [row])[0], row + 1)
        self._add_standings([entry for entry, _ in pieces])
        times = np.array([_times(entry, piece) for entry, piece in pieces]).T
        self.times = np.concatenate([self.times, times], axis=1)
        self.has_endings |= bool((times[[ENDS, RETIRED]] < inf).any())
        codes = [
            self.audiences.setdefault(_audience(entry, piece), len(self.audiences))
            for entry, piece in pieces
        ]
        self.audience_codes = np.concatenate([self.audience_codes, codes])


def _estimate_rows(memories: QuerySet[Memory]) -> int:
    size = Func("content", function="octet_length", output_field=IntegerField())
    return memories.aggregate(rows=Sum(1 + size / BYTES_PER_PASSAGE, default=0))["rows"]


def _own_ending(entry: Entry) -> list[Ending]:
    """A passage of a document that was replaced ends as a whole."""
    if entry.kind != Kind.MESSAGE or entry.valid_to is None:
        return []
    status = ended_as(entry.status)
    return [Ending(0, len(entry.content), status, entry.valid_to, entry.created_at)]


def _passage(entry: Entry, piece: Piece) -> Passage:
    mark = piece.ending.status if piece.ending and piece.is_history else ""
    is_turn = entry.kind == Kind.MESSAGE and entry.retired_at is None and not piece.is_history
    return Passage(
        memory=entry.id,
        source=entry.content,
        start=piece.start,
        end=piece.end,
        speaker=entry.name if entry.conversation_id else "",
        role=entry.role,
        label=speaker_label(entry.name, entry.role, entry.trust, mark),
        # The passages of one document share a fingerprint.
        thread=(entry.conversation_id or entry.fingerprint or None) if is_turn else None,
        position=entry.position,
        at=entry.valid_from.timestamp(),
        utc_offset=entry.utc_offset,
        vector=piece.vector,
    )


def _times(entry: Entry, piece: Piece) -> tuple[float, ...]:
    ending = piece.ending
    return (
        entry.valid_from.timestamp(),
        _seconds(ending.at if ending else entry.valid_to),
        ending.known_at.timestamp() if ending else -inf,
        entry.recorded_at.timestamp(),
        _seconds(entry.retired_at),
    )


def _seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else inf


def _audience(entry: Entry, piece: Piece) -> Audience:
    scope_id = "" if entry.scope == "user" else getattr(entry, f"{entry.scope}_id")
    return Audience(entry.kind, entry.scope, scope_id, tuple(entry.allowed_roles), piece.is_history)
