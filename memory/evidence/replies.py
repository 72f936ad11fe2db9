"""Memories as these routes show them."""

from collections.abc import Callable, Sequence

from django.db.models import Count, Q
from django.utils import timezone

from memory.evidence.provenance import as_text, texts_in
from memory.models import Kind, Link, Memory
from memory.models.record import public_id
from memplane.types.evidence import MemoryRecord

# Another app fills in what only it knows.
DESCRIBERS: list[Callable[[Memory, MemoryRecord], None]] = []


def records[Record: MemoryRecord](memories: Sequence[Memory], shape: type[Record]) -> list[Record]:
    """Give memories whose `space` is loaded."""
    shown = {memory.pk: bare_record(memory, memory.space.user_id, shape) for memory in memories}
    if not shown:
        return []
    links = Link.objects.filter(
        Q(origin__in=list(shown), type__in=[Link.Type.PARENT, Link.Type.CONTRADICTS])
        | Q(target__in=list(shown), type=Link.Type.CONTRADICTS)
    )
    for link_type, origin, origin_kind, origin_uid, target, kind, uid in links.values_list(
        "type", "origin", "origin__kind", "origin__uid", "target", "target__kind", "target__uid"
    ):
        if link_type == Link.Type.PARENT:
            shown[origin].parent_id = public_id(kind, uid)
            continue
        if origin in shown:
            shown[origin].contradiction_of = public_id(kind, uid)
        if target in shown:
            shown[target].contradiction_of = public_id(origin_kind, origin_uid)

    if edited := {m.uid: m.pk for m in memories if m.recorded_at != m.created_at}:
        versions = Memory.objects.filter(uid__in=edited).values_list("uid").annotate(Count("pk"))
        for uid, count in versions:
            shown[edited[uid]].version = count
    return list(shown.values())


def bare_record[Record: MemoryRecord](memory: Memory, user_id: str, shape: type[Record]) -> Record:
    """Without the links and the version, which take queries."""
    metadata = memory.metadata
    added = {"allowed_roles": memory.allowed_roles}
    is_learning = memory.kind == Kind.LEARNING
    record = shape.model_validate(
        {
            "id": memory.public_id,
            "content": memory.content,
            "memory_type": memory.memory_type or "observation",
            "memory_kind": memory.kind,
            "user_id": user_id or None,
            "project_id": memory.project_id or None,
            "agent_id": memory.agent_id or "unknown",
            "session_id": memory.session_id or None,
            "metadata": {"ts": memory.created_at.isoformat()} | metadata | added,
            "custom_metadata": metadata,
            "tags": memory.tags,
            "trust": memory.trust,
            "confidence": memory.confidence,
            "salience_score": memory.importance,
            "importance": memory.importance,
            "review_status": memory.review_status or ("legacy" if is_learning else None),
            "searchable": memory.valid_to is None or memory.valid_to > timezone.now(),
            "valid_to": memory.valid_to,
            "related_memories": texts_in(metadata, "related_memories"),
            "source_conversation_id": as_text(metadata.get("source_conversation_id")) or None,
            "layer": memory.layer,
            "decay_score": memory.decay_score,
            "decay_acceleration": memory.decay_acceleration,
            "access_count": memory.access_count,
            "last_accessed": memory.last_accessed_at,
            "created_by": as_text(metadata.get("created_by")) or memory.agent_id or "unknown",
            "created_at": memory.created_at,
            "updated_at": memory.recorded_at,
            "last_modified": memory.recorded_at,
        }
    )
    for describe in DESCRIBERS:
        describe(memory, record)
    return record
