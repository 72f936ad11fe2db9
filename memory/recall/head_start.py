"""Runs the model on a recall's query on a second core, while Django is still reading the request.

The model takes over a third of a recall's time, and as much other work does not need its result.
This is only a guess at what the recall will embed. The recall checks the key and the request as
ever, and takes the vector only if it is for the very text that it would embed.
"""

import json
from collections.abc import Callable
from contextvars import ContextVar
from typing import NamedTuple
from weakref import WeakValueDictionary

from memory.access.caller import Caller
from memory.embeddings.embedders import local_embedder
from memory.embeddings.versions import Version
from memory.inputs import clean_json
from memory.models.embeddings import Vector
from memory.ranking.query import embedding_input
from memory.recall.index import HotIndex

LARGEST_BODY = 2000  # bytes; this runs on the event loop


class HeadStart(NamedTuple):
    version: Version
    text: str
    vector: Callable[[], Vector]


head_start = ContextVar[HeadStart | None]("head_start", default=None)
_last_searched = WeakValueDictionary[tuple[int, str], HotIndex]()


def expect_recalls(caller: Caller, index: HotIndex) -> None:
    # Only the local model: nothing may leave this process before its key is checked.
    if index.corpus.vocabulary.lexicon:
        _last_searched[caller.tenant_id, index.state.user_id] = index


def start_ahead(caller: Caller, body: bytes) -> HeadStart | None:
    """`caller` is whom the request's key stood for earlier."""
    try:
        fields = json.loads(body)
        index = _last_searched[caller.tenant_id, caller.fixed_user_id or fields["user_id"]]
        query = fields["query"]
    except ValueError, LookupError, TypeError, RecursionError:
        return None
    if not isinstance(query, str) or not index.lock.acquire(blocking=False):
        return None
    try:
        text = embedding_input(clean_json(query), index.corpus)
    finally:
        index.lock.release()
    vector = local_embedder().start(text)
    return HeadStart(index.version, text, vector) if vector else None


def started_vector(version: Version, text: str) -> Callable[[], Vector] | None:
    started = head_start.get()
    if started and (started.version, started.text) == (version, text):
        return started.vector
    return None
