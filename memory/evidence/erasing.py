"""Erasure's share here. The chain keeps each digest and gains an entry, so the audit passes."""

from memory.batches import in_batches
from memory.erasure.registry import ERASERS, Erasure
from memory.evidence.chain import extend_chain
from memory.evidence.idempotency import bury_keys
from memory.evidence.models import ChainEntry, QueuedCall
from memory.models import Kind, Memory


def record_erasure(erasure: Erasure) -> None:
    """Each salt goes with its memory's row."""
    for batch in in_batches(sorted(erasure.doomed)):
        doomed = Memory.objects.filter(pk__in=batch, kind=Kind.EVIDENCE).order_by("pk")
        if rows := list(doomed.values_list("uid", "evidence__idempotency_key")):
            entries = [ChainEntry(type=ChainEntry.Type.ERASED, evidence_uid=uid) for uid, _ in rows]
            extend_chain(erasure.change, entries)
            bury_keys(erasure.change.tenant_id, [key for _, key in rows if key])


def drop_queued_calls(erasure: Erasure) -> None:
    request = erasure.request
    if request.memory_ids:
        return
    calls = QueuedCall.objects.filter(space_id=erasure.change.space_id)
    for call in calls:
        if request.all or any(
            call.request.get(name) == value
            for name in ("session_id", "project_id")
            if (value := getattr(request, name))
        ):
            call.delete()


ERASERS.extend([record_erasure, drop_queued_calls])
