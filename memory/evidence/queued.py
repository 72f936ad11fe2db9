"""The routes that a worker answers."""

import time
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from celery import current_app
from django.conf import settings
from django.db import transaction
from kombu.exceptions import OperationalError

from memory.access.caller import Caller, needs
from memory.errors import Unavailable
from memory.evidence.models import QueuedCall
from memory.evidence.requests import WriteRequest
from memory.evidence.search import SearchRequest, search
from memory.evidence.write import Draft, embed, store
from memory.jobs.queue import enqueue
from memory.jobs.runner import handles
from memory.models import Job, Memory, Right, Space
from memory.recall.search import find_spaces
from memory.redaction import Redactor
from memory.writing.store import changing, changing_space
from memplane.types.evidence import BriefHit, WriteAccepted

POLL_SECONDS = 0.02


@needs(Right.WRITE)
def write_later(caller: Caller, request: WriteRequest) -> WriteAccepted:
    """Have a worker store evidence or learning. A write that is refused fails its job."""
    user_id = caller.user_or_shared(request.user_id)
    _require_queue()
    with changing(caller, user_id) as change:
        call = _save(
            change.space_id,
            caller,
            request,
            "content",
            "metadata",
            "custom_metadata",
            "tags",
            "relationships",
        )
        job = enqueue("write_memory", space_id=change.space_id, call_id=call.pk)
    return WriteAccepted(workflow_id=str(job.pk))


@needs(Right.READ)
def search_by_worker(caller: Caller, request: SearchRequest) -> list[BriefHit]:
    """Have a worker search, and wait for it."""
    user_id = caller.user_or_shared(request.user_id)
    _require_queue()
    spaces = find_spaces(caller, user_id, shared=request.include_shared)
    if (space := spaces.get(user_id) or spaces.get("")) is None:
        return []
    with transaction.atomic():
        call = _save(space.space_id, caller, request, "query")
        enqueue("search_memories", space_id=space.space_id, call_id=call.pk)
    try:
        similarities = dict(_wait_for(call))
    finally:
        call.delete()
    rows = Memory.objects.with_public_ids(*similarities)
    texts = {str(uid): content for uid, content in rows.values_list("uid", "content")}
    return [
        BriefHit(id=memory_id, content=texts[memory_id], similarity=similarity)
        for memory_id, similarity in similarities.items()
        if memory_id in texts
    ]


@handles("write_memory", in_turn=True)
def run_write(job: Job) -> None:
    waiting = QueuedCall.objects.filter(pk=job.input["call_id"])
    if (call := waiting.first()) is None:
        return
    draft = Draft(_caller(call), WriteRequest.model_validate(call.request))
    vectors = embed(draft)
    with suppress(Space.DoesNotExist), changing_space(call.space_id, draft.caller.actor) as change:
        # If it is gone by now, it was erased or another worker has stored it.
        if waiting.delete()[0]:
            store(change, draft, vectors)


@handles("search_memories")
def run_search(job: Job) -> None:
    waiting = QueuedCall.objects.filter(pk=job.input["call_id"], result__isnull=True)
    if call := waiting.first():
        hits = search(_caller(call), SearchRequest.model_validate(call.request))
        waiting.update(request={}, result=[[hit.memory.id, hit.similarity] for hit in hits])


def _save(
    space_id: int, caller: Caller, request: WriteRequest | SearchRequest, *texts: str
) -> QueuedCall:
    fields = request.model_dump(mode="json")
    return QueuedCall.objects.create(
        space_id=space_id,
        caller=asdict(caller) | {"rights": sorted(caller.rights)},
        request=fields | {name: Redactor().json(fields[name]) for name in texts},
    )


def _caller(call: QueuedCall) -> Caller:
    saved = call.caller
    return Caller(**saved | {"rights": frozenset(saved["rights"]), "roles": tuple(saved["roles"])})


def _wait_for(call: QueuedCall) -> Any:
    deadline = time.monotonic() + settings.ASYNC_SEARCH_TIMEOUT
    while time.monotonic() < deadline:
        if (row := QueuedCall.objects.filter(pk=call.pk).only("result").first()) is None:
            return []  # Its space was erased.
        if row.result is not None:
            return row.result
        time.sleep(POLL_SECONDS)
    limit = f"{settings.ASYNC_SEARCH_TIMEOUT} seconds (MEMPLANE_ASYNC_SEARCH_TIMEOUT)"
    raise _degraded(f"No worker answered within {limit}. Use /search.")


def _require_queue() -> None:
    try:
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
    except OperationalError as error:
        raise _degraded("The queue is down. Use /memories and /search.") from error


def _degraded(message: str) -> Unavailable:
    # The reason is the word that existing clients look for.
    return Unavailable({"status": "degraded", "reason": "temporal_unavailable", "message": message})
