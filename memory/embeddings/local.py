"""The built-in embedder: a small int8 sentence model, run in process by ONNX Runtime."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from memory.embeddings.beside import SideThread
from memory.ranking.lexicon import Lexicon, make_tables

MAX_TOKENS = 256  # the length the model was trained to read
MAX_CHARACTERS = 16 * MAX_TOKENS  # spares the tokenizer text that would be cut anyway
PIECES_PER_RUN = 64
LEXICON_VERSION = 3  # raise it when the way piece vectors are made changes


class LocalEmbedder:
    """Embeds text with the model in `folder`. Safe to share between threads."""

    def __init__(self, folder: Path, cache_folder: Path) -> None:
        model = folder / "onnx" / "model_quantized.onnx"
        options = onnxruntime.SessionOptions()
        # One text is too small to split across cores; many texts take a core each instead.
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It plans for each length of text, and gains nothing.
        self._session = onnxruntime.InferenceSession(
            str(model), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = {node.name for node in self._session.get_inputs()}
        self._outputs = [self._session.get_outputs()[0].name]
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._pool = ThreadPoolExecutor(os.process_cpu_count(), thread_name_prefix="embed")
        self._beside = SideThread()  # The pool may have a whole import queued.
        self.dimensions: int = len(self._embed_one(""))
        self.lexicon = Lexicon(self._load_tables(model, cache_folder), self._pieces)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return one unit vector for each text.

        Texts run one at a time: the model picks its int8 scales from the whole batch, so
        batching would make a vector depend on its batch mates. It would be no faster either.
        """
        vectors = np.empty((len(texts), self.dimensions), np.float32)
        each = map if len(texts) == 1 else self._pool.map
        for row, vector in enumerate(each(self._embed_one, texts)):
            vectors[row] = vector
        return vectors

    def start(self, text: str) -> Callable[[], NDArray[np.float32]] | None:
        """Embed one text while the caller goes on. Returns a function that waits for the vector."""
        if self._beside.is_behind:  # Requests that are refused later must not pile up work.
            return None
        # Only the model runs there: that thread would wait for the interpreter's lock at each step.
        feed = self._feed(self._ids(text))
        wait = self._beside.start(lambda: self._session.run(self._outputs, feed))
        return cache(lambda: _pooled(wait()[0])[0])

    def _embed_one(self, text: str) -> NDArray[np.float32]:
        return self._run(self._ids(text))[0]

    def _ids(self, text: str) -> NDArray[np.int64]:
        return np.array([self._tokenizer.encode(text[:MAX_CHARACTERS]).ids], np.int64)

    def _run(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        """Return a vector for each row of token ids."""
        return _pooled(self._session.run(self._outputs, self._feed(ids))[0])

    def _feed(self, ids: NDArray[np.int64]) -> dict[str, NDArray[np.int64]]:
        feed = {"input_ids": ids, "attention_mask": np.ones(ids.shape, np.int64)}
        if "token_type_ids" in self._inputs:
            feed["token_type_ids"] = np.zeros(ids.shape, np.int64)
        return feed

    def _pieces(self, word: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(word).ids
        return ids[1:-1]

    def _load_tables(self, model: Path, cache_folder: Path) -> dict[str, NDArray[Any]]:
        with model.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        path = cache_folder / f"lexicon-{LEXICON_VERSION}-{digest}.npz"
        damaged = contextlib.suppress(OSError, ValueError, EOFError, BadZipFile)
        with damaged, path.open("rb") as file, np.load(file) as stored:
            return dict(stored)
        tables = make_tables(self._embed_pieces())
        with contextlib.suppress(OSError):  # without a cache, each start takes seconds longer
            _save_atomically(path, tables)
        return tables

    def _embed_pieces(self) -> NDArray[np.float32]:
        """Run every piece of the model's own vocabulary through the model, alone."""
        first, last = self._tokenizer.encode("").ids
        count = self._tokenizer.get_vocab_size()
        ids = np.array([(first, piece, last) for piece in range(count)], np.int64)
        runs = np.array_split(ids, count // PIECES_PER_RUN)
        return np.concatenate(list(self._pool.map(self._run, runs)))


def _pooled(token_vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    pooled: NDArray[np.float32] = token_vectors.sum(axis=1)
    pooled /= np.sqrt(np.vecdot(pooled, pooled, keepdims=True))
    return pooled


def _save_atomically(path: Path, arrays: dict[str, NDArray[Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        np.savez(draft, allow_pickle=False, **arrays)
        draft.replace(path)
