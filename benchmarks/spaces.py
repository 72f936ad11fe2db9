"""Loads a conversation into the ranker directly, without a server."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

import numpy as np

from benchmarks.datasets import Conversation, Message, Question
from benchmarks.scoring import evidence_recall
from benchmarks.vectors import CachedEmbedder
from memory.ranking import (
    Corpus,
    Packed,
    Passage,
    Query,
    parse_query,
    split_passages,
)
from memory.ranking.table import Floats, Mask

NEARBY_SESSIONS = 25


@dataclass(frozen=True, slots=True)
class Setup:
    """A way to load the same conversations. Fitting to several teaches the model to do without."""

    name: str
    vectors: bool = True
    lexicon: bool = True
    threads: Literal["sessions", "one", "none"] = "sessions"
    # Show only the sessions nearest to the evidence, as in a long chat on one subject.
    narrow: bool = False
    # ROT13 stands in for another language: no English word is left, and the vectors still work.
    cipher: bool = False


SETUPS = (
    Setup("default"),
    Setup("one thread, one subject", threads="one", narrow=True),
    Setup("no threads", threads="none"),
    Setup("no lexicon", lexicon=False),
    Setup("no lexicon, no English", lexicon=False, cipher=True),
    Setup("keywords only", lexicon=False, vectors=False),
)


class Space:
    def __init__(self, conversation: Conversation, embedder: CachedEmbedder, setup: Setup) -> None:
        self._embedder, self._setup = embedder, setup
        self.messages = [
            replace(message, text=self._cipher(message.text), speaker=self._cipher(message.speaker))
            for message in conversation.messages
        ]
        self._by_id = {message.id: message for message in self.messages}
        self._session_of = {
            message.id: number
            for number, session in enumerate(conversation.sessions)
            for message in session
        }
        # The data sets do not say when a question is asked, so no relative date may match.
        self._now = max(message.at for message in self.messages) + timedelta(days=1000)
        self.corpus = Corpus(embedder.dimensions, embedder.lexicon if setup.lexicon else None)
        self.corpus.add([each for index in range(len(self.messages)) for each in self._cut(index)])
        if setup.narrow:
            sessions = [self._session_of[self.message(row).id] for row in range(len(self.corpus))]
            self._row_sessions = np.array(sessions)
            self._subjects = np.zeros((len(conversation.sessions), embedder.dimensions))
            np.add.at(self._subjects, sessions, self.corpus.rows.vector)
            self._subjects /= np.linalg.norm(self._subjects, axis=1, keepdims=True) + 1e-9

    def query(self, text: str) -> Query:
        query = parse_query(self._cipher(text), self._now, self.corpus)
        query.embedding = self._vector(query.embedding_input)
        return query

    def visible(self, question: Question) -> Mask:
        if not self._setup.narrow or len(self._subjects) < 2 * NEARBY_SESSIONS:
            return self.corpus.rows.alive
        gold = [self._session_of[piece[0]] for piece in question.evidence]
        nearest = np.argsort(-self._subjects @ self._subjects[gold].sum(axis=0))
        return np.isin(self._row_sessions, [*gold, *nearest[:NEARBY_SESSIONS]])

    def message(self, row: int) -> Message:
        return self.messages[self.corpus.passages[row].memory]

    def recall(self, question: Question, packed: Packed) -> float:
        returned = [(self.message(each.row).id, each.content) for each in packed.shown]
        return evidence_recall(question, self._by_id, returned, packed.text)

    def _cut(self, index: int) -> Iterator[Passage]:
        message = self.messages[index]
        threads = {"sessions": self._session_of[message.id], "one": 0, "none": None}
        for start, end in split_passages(message.text):
            yield Passage(
                memory=index,
                source=message.text,
                start=start,
                end=end,
                speaker=message.speaker,
                role=message.role,
                label=message.speaker or message.role,
                thread=threads[self._setup.threads],
                position=index,
                at=message.at.timestamp(),
                utc_offset=0,
                vector=self._vector(message.text[start:end]),
            )

    def _vector(self, text: str) -> Floats | None:
        return self._embedder.embed([self._cipher(text)])[0] if self._setup.vectors else None

    def _cipher(self, text: str) -> str:
        return codecs.encode(text, "rot13") if self._setup.cipher else text
