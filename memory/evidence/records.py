"""Reading, listing, editing and deleting single memories."""

from django.db.models import Count, F, TextField
from django.db.models.functions import Cast
from django.utils import timezone
from pydantic import AliasChoices, Field

from memory.access.caller import Caller, needs
from memory.access.reach import find_memory
from memory.embeddings.vectors import embed_ahead
from memory.erasure.erase import erase
from memory.erasure.registry import EraseRequest
from memory.errors import Conflict, InvalidInput, NotFound
from memory.evidence.replies import records
from memory.evidence.requests import Labels, SelectRequest
from memory.evidence.sameness import fingerprint
from memory.evidence.selecting import selected, tagged
from memory.evidence.write import APPEND_ONLY
from memory.inputs import Identifier, Input, Label, Share, Statement
from memory.models import Kind, Memory, Right, Trust
from memory.paging import Paged, page_of
from memory.redaction import Redactor
from memory.writing.store import changing
from memplane.types.base import Page
from memplane.types.evidence import LayerName, MemoryCounts, MemoryDeleted, MemoryRecord, MemoryType


class OneMemory(Input):
    memory_id: Identifier
    user_id: Identifier = ""
    """If given, the memory must be this user's."""


class EditRequest(OneMemory):
    content: Statement | None = None
    importance: Share | None = Field(
        default=None, validation_alias=AliasChoices("importance", "salience_score")
    )
    memory_type: MemoryType | None = None
    tags: Labels | None = None


class ListRequest(SelectRequest, Paged):
    layer: LayerName | None = None
    tag: Label = ""


class RecentRequest(SelectRequest):
    limit: int = Field(default=10, ge=1, le=1000)


@needs(Right.READ)
def get_memory(caller: Caller, request: OneMemory) -> MemoryRecord:
    """Read one memory, which counts as an access."""
    memory = find_named(caller, request)
    memory.access_count, memory.last_accessed_at = memory.access_count + 1, timezone.now()
    Memory.objects.filter(pk=memory.pk).update(
        access_count=F("access_count") + 1, last_accessed_at=memory.last_accessed_at
    )
    return records([memory], MemoryRecord)[0]


@needs(Right.WRITE)
def edit_memory(caller: Caller, request: EditRequest) -> MemoryRecord:
    """Change a memory's text, importance, type or tags. Its earlier version is kept."""
    wanted = request.model_dump(exclude={"memory_id", "user_id"}, exclude_none=True)
    if not (wanted := Redactor().json(wanted)):
        raise InvalidInput("Give content, importance, memory_type or tags.")
    memory = find_named(caller, request)
    if memory.kind == Kind.EVIDENCE:
        raise Conflict(APPEND_ONLY)
    if memory.kind != Kind.LEARNING and request.content:
        raise Conflict(f"Only learning is reworded here, and this is a {memory.kind}.")
    if memory.kind in (Kind.ITEM, Kind.SUMMARY) and request.memory_type:
        raise Conflict("The workspace has types of its own. Use /api/v1/workspace/items.")
    vectors = embed_ahead([wanted["content"]]) if request.content else None

    with changing(caller, memory.space.user_id) as change:
        memory = find_named(caller, request)
        if changed := {name: new for name, new in wanted.items() if new != getattr(memory, name)}:
            if "content" in changed:
                changed["trust"] = Trust.lowest(memory.trust, caller.trust)
                changed["fingerprint"] = fingerprint(Memory(content=changed["content"]))
                # Whoever reviewed the lesson did not review these words.
                changed["review_status"] = "legacy"
            if request.memory_type == "external":
                changed["trust"] = Trust.EXTERNAL
            change.revise(memory, vectors, **changed)
            change.announce(f"{memory.kind}.revised", memory_ids=[memory.public_id])
        return records([memory], MemoryRecord)[0]


@needs(Right.WRITE)
def delete_memory(caller: Caller, request: OneMemory) -> MemoryDeleted:
    """Erase one memory for good. Evidence is refused."""
    memory = find_named(caller, request)
    if memory.kind == Kind.EVIDENCE:
        raise Conflict("Evidence cannot be deleted. A key with the admin right can erase it.")
    erase(caller, EraseRequest(user_id=memory.space.user_id, memory_ids=[memory.public_id]))
    return MemoryDeleted()


@needs(Right.READ)
def list_memories(caller: Caller, request: ListRequest) -> Page[MemoryRecord]:
    """List current learning and evidence, oldest first."""
    rows = selected(caller, request)
    if request.layer:
        rows = rows.filter(layer=request.layer)
    if request.tag:
        rows = rows.alias(tags_text=Cast("tags", TextField())).filter(tagged(request.tag))
    page, cursor = page_of(rows, request)
    return Page[MemoryRecord](items=records(page, MemoryRecord), next_cursor=cursor)


@needs(Right.READ)
def recent_memories(caller: Caller, request: RecentRequest) -> list[MemoryRecord]:
    """List the newest learning and evidence."""
    return records(list(selected(caller, request).order_by("-pk")[: request.limit]), MemoryRecord)


@needs(Right.READ)
def count_memories(caller: Caller, request: SelectRequest) -> MemoryCounts:
    """Count current learning and evidence, by type and by agent."""
    rows = selected(caller, request)
    by_type = dict(rows.values_list("memory_type").annotate(Count("pk")))
    by_agent = dict(rows.values_list("agent_id").annotate(Count("pk")))
    return MemoryCounts(total=sum(by_type.values()), by_type=by_type, by_agent=by_agent)


def find_named(caller: Caller, request: OneMemory) -> Memory:
    user_id = caller.user_or_shared(request.user_id)
    memory = find_memory(caller, request.memory_id)
    if user_id and memory.space.user_id != user_id:
        raise NotFound("Memory not found")
    return memory
