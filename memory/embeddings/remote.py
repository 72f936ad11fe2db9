"""Embeddings from any OpenAI-compatible endpoint."""

import time
from collections.abc import Sequence

import numpy as np
import openai
from numpy.typing import NDArray

from memory.batches import in_batches
from memory.embeddings.failures import EmbedderDown, WrongVectors
from memory.redaction import redact

TIMEOUT_SECONDS = 10
# A recall that waits longer than this is worse than one by keyword.
QUERY_TIMEOUT_SECONDS = 3
WAITS_AFTER_429 = (0.5, 1, 2)
# Well within OpenAI's 2,048 inputs and 300,000 tokens, and quick enough for a server on a CPU.
TEXTS_PER_REQUEST = 64


class RemoteEmbedder:
    lexicon = None

    def __init__(self, endpoint: str, api_key: str, model: str, dimensions: int) -> None:
        self.model, self.dimensions = model, dimensions
        self.place = redact(endpoint)
        self.client = openai.OpenAI(
            base_url=endpoint, api_key=api_key or "none", timeout=TIMEOUT_SECONDS, max_retries=0
        )

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        batches = in_batches(texts, TEXTS_PER_REQUEST)
        return np.concatenate([self._batch(batch) for batch in batches])

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._request([text], QUERY_TIMEOUT_SECONDS)[0]

    def _request(self, texts: Sequence[str], timeout: float) -> NDArray[np.float32]:
        try:
            # `dimensions` is not sent: it is an error for most models outside OpenAI.
            reply = self.client.embeddings.create(
                model=self.model, input=list(texts), encoding_format="float", timeout=timeout
            )
            rows = [item.embedding for item in sorted(reply.data, key=lambda item: item.index)]
            vectors = np.array(rows, np.float32)
        except (openai.APIConnectionError, openai.InternalServerError, openai.RateLimitError) as e:
            raise EmbedderDown(f"{self.place} failed: {type(e).__name__}") from e
        except openai.APIStatusError as error:
            # The body is left out, since servers quote the input in it.
            raise WrongVectors(
                f"{self.place} answered {error.status_code} for {self.model}."
                " Check EMBEDDING_API_BASE, EMBEDDING_MODEL and EMBEDDING_API_KEY."
            ) from None
        except AttributeError, TypeError, ValueError:
            raise WrongVectors(f"{self.place} did not answer with embeddings.") from None
        return self._checked(vectors, len(texts))

    def _batch(self, texts: Sequence[str]) -> NDArray[np.float32]:
        for wait in WAITS_AFTER_429:
            try:
                return self._request(texts, TIMEOUT_SECONDS)
            except EmbedderDown as error:
                if not isinstance(error.__cause__, openai.RateLimitError):
                    raise
                time.sleep(wait)
        return self._request(texts, TIMEOUT_SECONDS)

    def _checked(self, vectors: NDArray[np.float32], count: int) -> NDArray[np.float32]:
        if vectors.ndim != 2 or len(vectors) != count:
            raise WrongVectors(f"{self.model} returned {len(vectors)} vectors for {count} texts.")
        if vectors.shape[1] != self.dimensions:
            raise WrongVectors(
                f"{self.model} returns {vectors.shape[1]} dimensions,"
                f" but EMBEDDING_DIMS is {self.dimensions}."
            )
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(lengths).all() and lengths.all()):
            raise WrongVectors(f"{self.model} returned a vector that is zero or not finite.")
        return vectors / lengths
