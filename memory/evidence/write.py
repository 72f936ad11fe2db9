"""The canonical write, for evidence and for learning.

`write_memory` is the whole of it. To write inside a transaction of your own, make a `Draft` and
`embed` it first, then call `store` in `changing`.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from django.db import IntegrityError
from django.db.models import F, Q
from django.utils import timezone

from memory.access.caller import Caller, needs
from memory.access.reach import readable_by
from memory.embeddings.vectors import Vectors, embed_ahead
from memory.errors import Conflict, InvalidInput
from memory.evidence.chain import seal
from memory.evidence.idempotency import replayed, taken_by_another_user
from memory.evidence.replies import bare_record, records
from memory.evidence.requests import WriteRequest
from memory.evidence.sameness import fingerprint, repeats
from memory.models import Kind, Link, Memory, Right, Status, Trust
from memory.models.record import MemoryQuerySet
from memory.redaction import Redactor
from memory.writing.store import Change, changing
from memplane.types.evidence import WrittenRecord

APPEND_ONLY = "Evidence cannot be changed. Write new evidence with metadata.correction_of."
# Agents write many steps between searches, and indexing them together costs little more than one.
WRITES_PER_REFRESH = 20


class Draft:
    """A memory that is redacted and ready to be stored."""

    def __init__(self, caller: Caller, request: WriteRequest) -> None:
        self.caller, self.request = caller, request
        self.user_id = caller.user_or_shared(request.user_id)
        self.redactor = Redactor()
        is_evidence = request.memory_kind == Kind.EVIDENCE
        self.key = request.idempotency_key if is_evidence else ""
        by_type = Trust.EXTERNAL if request.memory_type == "external" else Trust.AGENT
        self.memory = Memory(
            kind=request.memory_kind,
            content=self.redactor.text(request.content),
            memory_type=request.memory_type,
            review_status="" if is_evidence else "legacy",
            source="api",
            trust=Trust.lowest(caller.trust, by_type, request.trust),
            tags=self.redactor.json(request.tags),
            metadata=self.redactor.json(request.full_metadata()),
            allowed_roles=request.allowed_roles,
            confidence=request.confidence,
            importance=request.salience_score,
            layer=request.layer,
            decay_acceleration=request.decay_acceleration,
            valid_to=request.stale_after,
            **request.placement() | {"agent_id": request.agent_id or "unknown"},
        )
        self.memory.fingerprint = fingerprint(self.memory)


@needs(Right.WRITE)
def write_memory(caller: Caller, request: WriteRequest) -> WrittenRecord:
    """Store evidence or learning.

    It is searchable when the call returns. Evidence that is sent again under its idempotency key,
    and learning that is already held, return the first record.
    """
    draft = Draft(caller, request)
    vectors = embed(draft)
    with changing(caller, draft.user_id) as change:
        change.refreshes_indexes = change.revision % WRITES_PER_REFRESH == 0
        memory = store(change, draft, vectors)
        is_new = memory is draft.memory
        if is_new and not request.parent_id:
            reply = bare_record(memory, draft.user_id, WrittenRecord)
        else:
            (reply,) = records([memory], WrittenRecord)
        if draft.key and not is_new:
            change.discard()
    reply.duplicate, reply.vectors_pending = not is_new, change.vectors_pending
    reply.redactions = dict(draft.redactor.found)
    return reply


def embed(*drafts: Draft) -> Vectors:
    return embed_ahead(draft.memory.content for draft in drafts)


def store(change: Change, draft: Draft, vectors: Vectors) -> Memory:
    """Return the draft's memory, now saved, or the held one that it repeats."""
    if draft.key and (held := replayed(draft.caller, change.space_id, draft.key, draft.memory)):
        return held
    if draft.memory.kind == Kind.LEARNING and (held := _duplicated(change, draft, vectors)):
        _merge(change, held, draft.memory)
        _relate(change, draft, held)
        return held
    add_drafts(change, [draft], vectors)
    return draft.memory


def add_drafts(change: Change, drafts: Sequence[Draft], vectors: Vectors) -> None:
    """Save drafts that are known to be new."""
    for draft in drafts:
        draft.memory.valid_from = change.now
    change.add([draft.memory for draft in drafts], vectors)
    for draft in drafts:
        _relate(change, draft, draft.memory)
    for kind in (Kind.EVIDENCE, Kind.LEARNING):
        if ids := [draft.memory.public_id for draft in drafts if draft.memory.kind == kind]:
            change.announce(f"{kind}.stored", memory_ids=ids)
    if proof := [(d.memory, d.key or None) for d in drafts if d.memory.kind == Kind.EVIDENCE]:
        try:
            seal(change, drafts[0].user_id, proof)
        except IntegrityError as error:
            # The lock on the space settles every race for a key but one with another space.
            raise taken_by_another_user() from error


def close(change: Change, old: Memory, new: Memory | None, status: Status) -> None:
    """End learning, because of a newer memory if there is one."""
    if old.status != Status.ACTIVE:
        return
    by = new.public_id if new else None
    marks = {"invalidated_by": by, "invalidated_at": change.now.isoformat()}
    ends = min(old.valid_to or change.now, change.now)
    change.revise(old, status=status, valid_to=ends, metadata=old.metadata | marks)
    if status == Status.SUPERSEDED:
        Link.objects.get_or_create(origin=new, type=Link.Type.SUPERSEDES, target=old)
    change.announce(f"learning.{status}", memory_ids=[old.public_id], by=by)


def citable(caller: Caller, *memory_ids: str) -> MemoryQuerySet:
    """A writer may point at evidence, though it has no right to read it back."""
    writer = replace(caller, rights=caller.rights | {Right.FORENSIC})
    return readable_by(writer, Memory.objects.with_public_ids(*memory_ids))


def in_force(now: datetime | None = None) -> Q:
    return Q(retired_at=None) & (Q(valid_to=None) | Q(valid_to__gt=now or timezone.now()))


def with_fingerprints(space_id: int, fingerprints: Sequence[str]) -> MemoryQuerySet:
    # The index leaves messages out, so the query must say so too.
    rows = Memory.objects.filter(space_id=space_id, fingerprint__in=fingerprints)
    return rows.exclude(kind=Kind.MESSAGE)


def _duplicated(change: Change, draft: Draft, vectors: Vectors) -> Memory | None:
    closing = {*draft.request.supersedes, *draft.request.invalidates}
    alike = with_fingerprints(change.space_id, [draft.memory.fingerprint])
    for held in alike.filter(in_force(change.now)):
        if (
            held.public_id not in closing
            and draft.caller.may_see(held.allowed_roles)
            and repeats(draft.memory, held, vectors)
        ):
            return held
    return None


def _merge(change: Change, held: Memory, new: Memory) -> None:
    merged = {
        "confidence": max(held.confidence, new.confidence),
        "metadata": held.metadata | new.metadata,
        "tags": list(dict.fromkeys(held.tags + new.tags)),
        "valid_to": new.valid_to or held.valid_to,
    }
    if changed := {name: value for name, value in merged.items() if value != getattr(held, name)}:
        change.revise(held, None, **changed)
    Memory.objects.filter(pk=held.pk).update(
        access_count=F("access_count") + 1, last_accessed_at=change.now
    )
    held.access_count, held.last_accessed_at = held.access_count + 1, change.now
    change.announce("learning.repeated", memory_ids=[held.public_id])


def _relate(change: Change, draft: Draft, memory: Memory) -> None:
    request = draft.request
    if request.parent_id:
        parent = _named(change, draft, request.parent_id, "parent_id")
        if parent != memory:
            Link.objects.get_or_create(origin=memory, type=Link.Type.PARENT, target=parent)
    for field, status in (("supersedes", Status.SUPERSEDED), ("invalidates", Status.INVALIDATED)):
        for memory_id in getattr(request, field):
            old = _named(change, draft, memory_id, field)
            if old.kind == Kind.EVIDENCE:
                raise Conflict(APPEND_ONLY)
            if old.kind != Kind.LEARNING:
                raise InvalidInput(f"{memory_id} is a {old.kind}, not learning.", field)
            if memory.trust == Trust.EXTERNAL != old.trust:
                raise InvalidInput("External text cannot end what is more trusted.", field)
            if old != memory:
                close(change, old, memory, status)


def _named(change: Change, draft: Draft, memory_id: str, field: str) -> Memory:
    memory = next(iter(citable(draft.caller, memory_id)), None)
    if memory is None or memory.space_id != change.space_id:
        raise InvalidInput(f"There is no memory {memory_id} in this space.", field)
    return memory
