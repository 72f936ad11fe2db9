"""Which model is configured, and the embedder that serves each version of the vectors."""

import hashlib
import os
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol
from urllib.parse import urlsplit

import numpy as np
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from numpy.typing import NDArray

from memory.ranking import Lexicon

if TYPE_CHECKING:
    from memory.embeddings.local import LocalEmbedder

HUB_MODEL = "Xenova/all-MiniLM-L6-v2"
HUB_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MODEL_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")

_loading = threading.Lock()


class Embedder(Protocol):
    dimensions: int

    @property
    def lexicon(self) -> Lexicon | None: ...

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]: ...


class Contract(NamedTuple):
    model: str
    dimensions: int
    endpoint: str


def configured_contract() -> Contract:
    remote = {
        "EMBEDDING_API_BASE": settings.EMBEDDING_API_BASE,
        "EMBEDDING_MODEL": settings.EMBEDDING_MODEL,
        "EMBEDDING_DIMS": settings.EMBEDDING_DIMS,
    }
    if not any(remote.values()):
        return Contract(_local_name(settings.EMBEDDING_MODEL_DIR), local_embedder().dimensions, "")
    if missing := [name for name, value in remote.items() if not value]:
        raise ImproperlyConfigured(f"An embedding endpoint also needs {' and '.join(missing)}.")
    return Contract(settings.EMBEDDING_MODEL, settings.EMBEDDING_DIMS, _configured_endpoint())


def embedder_for(contract: Contract) -> Embedder | None:
    """None if this process cannot make that contract's vectors: text goes only where configured."""
    if not contract.endpoint:
        is_at_hand = contract.model == _local_name(settings.EMBEDDING_MODEL_DIR)
        return local_embedder() if is_at_hand else None
    if contract.endpoint != _configured_endpoint():
        return None
    api_key = settings.EMBEDDING_API_KEY
    if urlsplit(contract.endpoint).hostname == "api.openai.com":
        api_key = api_key or os.environ.get("OPENAI_API_KEY", "")
    return _remote_embedder(contract, api_key)


def local_embedder() -> LocalEmbedder:
    with _loading:
        return _local_embedder(settings.EMBEDDING_MODEL_DIR)


@cache
def model_folder(configured: str) -> Path:
    """The folder of the local model, which is fetched on first use unless one is configured."""
    if configured:
        folder = Path(configured).expanduser()
        if missing := [name for name in MODEL_FILES if not (folder / name).is_file()]:
            raise ImproperlyConfigured(f"EMBEDDING_MODEL_DIR lacks {' and '.join(missing)}.")
        return folder
    from huggingface_hub import hf_hub_download

    try:
        paths = [hf_hub_download(HUB_MODEL, name, revision=HUB_REVISION) for name in MODEL_FILES]
    except Exception as error:
        raise ImproperlyConfigured(
            f"Could not fetch the embedding model {HUB_MODEL} ({type(error).__name__})."
            " Check the network, or point EMBEDDING_MODEL_DIR at a copy."
        ) from error
    return Path(paths[0]).parent


def _configured_endpoint() -> str:
    base = settings.EMBEDDING_API_BASE.rstrip("/").removesuffix("/embeddings")
    if base and not base.startswith(("http://", "https://")):
        raise ImproperlyConfigured("EMBEDDING_API_BASE must start with http:// or https://.")
    has_version = any(part.startswith("v1") for part in urlsplit(base).path.split("/"))
    return base if has_version or not base else f"{base}/v1"


@cache
def _local_name(configured: str) -> str:
    # Named by its bytes, so that another model in the same folder is never taken for it.
    with (model_folder(configured) / MODEL_FILES[1]).open("rb") as file:
        return f"local-{hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"


@cache
def _local_embedder(configured: str) -> LocalEmbedder:
    from memory.embeddings.local import LocalEmbedder

    return LocalEmbedder(model_folder(configured), settings.MODEL_CACHE)


@cache
def _remote_embedder(contract: Contract, api_key: str) -> Embedder:
    # Imported here because `openai` takes a second and 40 MB that most servers never need.
    from memory.embeddings.remote import RemoteEmbedder

    return RemoteEmbedder(contract.endpoint, api_key, contract.model, contract.dimensions)
