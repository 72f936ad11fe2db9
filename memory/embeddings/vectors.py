"""Embedding for a request. It never fails: without a vector, a text is still found by keyword."""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from memory.embeddings.embedders import Embedder
from memory.embeddings.failures import EmbeddingFailed
from memory.embeddings.versions import Version, live_versions
from memory.models import Embedding, Memory
from memory.models.embeddings import Vector
from memory.ranking import collapse, split_passages

logger = logging.getLogger(__name__)

# About a minute of the local model. The rest of a larger write is left to a job.
MOST_PASSAGES_IN_A_REQUEST = 5000
# After a failure, requests leave the endpoint alone for this long rather than each wait for it.
REST_SECONDS = 5

_resting_until: dict[Embedder, float] = {}


@dataclass
class Vectors:
    """Embedded passages, made before the transaction that stores them."""

    version_id: int = 0
    passages: dict[str, list[tuple[int, int, Vector]]] = field(default_factory=dict)

    def rows_for(self, memory: Memory) -> list[Embedding]:
        return [
            Embedding(
                memory_id=memory.pk, version_id=self.version_id, start=start, end=end, vector=vector
            )
            for start, end, vector in self.passages.get(memory.content, ())
        ]


def embed_texts(
    version_id: int, embedder: Embedder, texts: Iterable[str], most: float = float("inf")
) -> Vectors:
    """Embed whole texts until there are `most` passages. Raises EmbeddingFailed."""
    spans, inputs = {}, list[str]()
    for text in dict.fromkeys(texts):
        if len(inputs) >= most:
            break
        spans[text] = split_passages(text)
        # Without the speaker: a name in every vector drowns what short turns say.
        inputs += [collapse(text[start:end]) for start, end in spans[text]]
    vectors = iter(embedder.embed(inputs) if inputs else ())
    return Vectors(
        version_id,
        {text: [(*span, next(vectors)) for span in found] for text, found in spans.items()},
    )


def embed_ahead(texts: Iterable[str]) -> Vectors:
    """Embed what a write is about to store. What this leaves out, a job embeds later."""
    version = live_versions()[0]
    if embedder := _rested(version):
        try:
            return embed_texts(version.id, embedder, texts, MOST_PASSAGES_IN_A_REQUEST)
        except EmbeddingFailed as error:
            _rest(embedder, error)
    return Vectors()


def embed_query(version: Version, text: str) -> Vector | None:
    if text.strip() and (embedder := _rested(version)):
        try:
            if hurried := getattr(embedder, "embed_query", None):
                return hurried(text)
            return embedder.embed([text])[0]
        except EmbeddingFailed as error:
            _rest(embedder, error)
    return None


def _rested(version: Version) -> Embedder | None:
    embedder = version.embedder
    return embedder if embedder and time.monotonic() >= _resting_until.get(embedder, 0) else None


def _rest(embedder: Embedder, error: EmbeddingFailed) -> None:
    logger.warning("Going by keyword for now: %s", error)
    _resting_until[embedder] = time.monotonic() + REST_SECONDS
