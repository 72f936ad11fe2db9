"""Listing contradictions, and settling them."""

from collections.abc import Callable

from django.db.models import Q, QuerySet
from django.utils import timezone

from memory.access.caller import Caller, needs
from memory.access.reach import readable_by
from memory.dynamics.contradictions.finding import close
from memory.dynamics.models import Contradiction
from memory.dynamics.reaching import WidePlace, among, reached, spaces_of
from memory.errors import Conflict, Forbidden, NotFound
from memory.evidence.provenance import texts_in
from memory.inputs import Identifier, Input
from memory.models import Link, Memory, Right, Status, Trust
from memory.models.record import parse_public_id
from memory.paging import Paged, page_of
from memory.writing.store import Change, changing_space
from memplane.types import dynamics as replies
from memplane.types.base import Page

# An app's own way to end a memory of its kind. It is called before the transaction, where it may
# search, and returns the step that ends the memory inside it.
Ending = Callable[[Change, Memory, Status], None]
ENDERS: dict[str, Callable[[Caller, Memory], Ending]] = {}


class ListRequest(WidePlace, Paged):
    include_resolved: bool = False


class ResolveRequest(Input):
    contradiction_id: Identifier
    resolution: replies.Resolution
    """`keep_new` supersedes the old memory, `keep_old` retires the new one, `keep_both` ends
    neither, and `merge` also lists the old one among the new one's related memories."""


@needs(Right.READ)
def list_contradictions(caller: Caller, request: ListRequest) -> Page[replies.Contradiction]:
    """List open contradictions, oldest first."""
    found = contradictions_in(caller, request).select_related("space", "new", "existing")
    page, cursor = page_of(found if request.include_resolved else still_open(found), request)
    return Page[replies.Contradiction](items=list(map(_reply, page)), next_cursor=cursor)


@needs(Right.WRITE)
def resolve(caller: Caller, request: ResolveRequest) -> replies.Contradiction:
    """Settle a contradiction. A memory that loses stays in history."""
    found, resolution = _find(caller, request), request.resolution
    if caller.trust == Trust.EXTERNAL:
        raise Forbidden("A key with external trust cannot settle a contradiction.")
    loser = _loser(found, resolution)
    end = ENDERS[loser.kind](caller, loser) if loser and loser.kind in ENDERS else _end
    with changing_space(found.space_id, caller.actor) as change:
        found = _find(caller, request)
        if found.resolution == resolution:
            return _reply(found)
        if not still_open(Contradiction.objects.filter(pk=found.pk)).exists():
            raise Conflict(f"This contradiction is closed, as {found.resolution or 'outdated'}.")
        close(change, found, resolution)
        new, old = found.new, found.existing
        if loser := _loser(found, resolution):
            status = Status.SUPERSEDED if loser == old else Status.INVALIDATED
            end(change, loser, status)
            change.announce(f"{loser.kind}.{status}", memory_ids=[loser.public_id])
        if resolution == "keep_new":
            Link.objects.get_or_create(origin=new, type=Link.Type.SUPERSEDES, target=old)
        elif resolution == "merge":
            related = [*texts_in(new.metadata, "related_memories"), old.public_id]
            change.revise(new, metadata=new.metadata | {"related_memories": related})
    return _reply(found)


def contradictions_in(caller: Caller, place: WidePlace) -> QuerySet[Contradiction]:
    sides = both_among(reached(caller, place))
    return Contradiction.objects.filter(sides, space__in=spaces_of(caller, place))


def both_among(memories: QuerySet[Memory]) -> Q:
    return Q(among(memories, "new_id"), among(memories, "existing_id"))


def still_open(contradictions: QuerySet[Contradiction]) -> QuerySet[Contradiction]:
    """A side may have expired since the last decay cycle, which closes those."""
    return contradictions.filter(resolution="").exclude(lapsed())


def lapsed() -> Q:
    now = timezone.now()
    return Q(new__valid_to__lte=now) | Q(existing__valid_to__lte=now)


def _find(caller: Caller, request: ResolveRequest) -> Contradiction:
    uid = parse_public_id(request.contradiction_id)
    named = Contradiction.objects.filter(uid__in=[uid] if uid else [])
    readable = named.filter(both_among(readable_by(caller, Memory.objects.all())))
    if found := readable.select_related("space", "new", "existing").first():
        return found
    raise NotFound("Contradiction not found")


def _loser(contradiction: Contradiction, resolution: str) -> Memory | None:
    return {"keep_new": contradiction.existing, "keep_old": contradiction.new}.get(resolution)


def _end(change: Change, memory: Memory, status: Status) -> None:
    change.revise(memory, status=status, valid_to=max(memory.valid_from, change.now))
    change.touch(memory.quotes.values_list("message_id", flat=True))


def _reply(found: Contradiction) -> replies.Contradiction:
    return replies.Contradiction.model_validate(
        {
            "id": str(found.uid),
            "user_id": found.space.user_id or None,
            "new_memory_id": found.new.public_id,
            "existing_memory_id": found.existing.public_id,
            "new_content": found.new.content,
            "existing_content": found.existing.content,
            "confidence": found.confidence,
            "explanation": found.explanation,
            "method": found.method,
            "resolution": found.resolution or None,
            "created_at": found.created_at,
            "resolved_at": found.resolved_at,
        }
    )
