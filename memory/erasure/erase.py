from typing import Any

from django.db import connection
from django.db.models import (
    CASCADE,
    SET_NULL,
    Aggregate,
    Count,
    Exists,
    Max,
    Min,
    OuterRef,
    Q,
    Subquery,
)
from django.db.models.deletion import get_candidate_relations_to_delete

from memory.access.caller import Caller, needs
from memory.batches import in_batches
from memory.erasure.registry import ERASERS, WIDENERS, EraseRequest, Erasure
from memory.erasure.scrubbing import scrub_after_commit
from memory.erasure.sources import cut_from_sources
from memory.errors import Forbidden, NotFound
from memory.models import Conversation, Kind, Link, Memory, Receipt, Right, Space
from memory.models.record import new_epoch, parse_public_id
from memory.writing.store import changing
from memory.writing.tombstones import bury
from memplane.types.beliefs import Erased


@needs(Right.WRITE)
def erase(caller: Caller, request: EraseRequest) -> Erased:
    """Erase memories for good.

    Their revisions and vectors go too, with what was derived from them. A belief that is erased by
    id also takes the sentences that state it out of its source messages.
    """
    is_by_id = bool(request.memory_ids)
    user_id = caller.user_or_shared(request.user_id) if is_by_id else caller.user(request.user_id)
    with changing(caller, user_id) as change:
        erasure = Erasure(caller, user_id, request, change)
        _select(erasure)
        for widen in WIDENERS:
            widen(erasure)
        if erasure.unmatched:
            # Saying "erased" of a mistyped id would leave text where its owner thinks it gone.
            raise NotFound(f"Nothing was erased: there is no memory {min(erasure.unmatched)}.")
        erasure.doom_origins(Link.objects.filter(type=Link.Type.DERIVED_FROM))
        cut_from_sources(erasure)
        _add_versions_and_count(erasure)
        for clear in ERASERS:
            clear(erasure)
        _delete(erasure)
        # Revision 1 is a space that this very call created.
        if request.dry_run or change.revision == 1:
            change.discard()
    return Erased(dry_run=request.dry_run, counts=dict(+erasure.counts))


def _select(erasure: Erasure) -> None:
    request = erasure.request
    memories = Memory.objects.filter(space_id=erasure.change.space_id).latest_versions()
    if request.memory_ids:
        found = memories.with_public_ids(*request.memory_ids).values_list("uid", "pk")
        by_uid = dict(found)
        erasure.named = set(by_uid.values())
        erasure.doomed = set(erasure.named)
        erasure.unmatched = {
            name for name in request.memory_ids if parse_public_id(name) not in by_uid
        }
        return
    selection = Q(session_id=request.session_id) if request.session_id else Q()
    selection &= Q(project_id=request.project_id) if request.project_id else Q()
    # An earlier version may have been written to this project, though the latest was not.
    versions = Memory.objects.filter(selection, space_id=erasure.change.space_id)
    chosen = memories.filter(uid__in=versions.values("uid")) if request.project_id else versions
    erasure.doomed = set(chosen.values_list("pk", flat=True))


def _add_versions_and_count(erasure: Erasure) -> None:
    caller = erasure.caller
    for batch in in_batches(set(erasure.doomed)):
        uids = Memory.objects.filter(pk__in=batch).values("uid")
        erasure.doomed.update(Memory.objects.filter(uid__in=uids).values_list("pk", flat=True))
    for batch in in_batches(erasure.doomed):
        latest = Memory.objects.filter(pk__in=batch).latest_versions()
        for kind, roles in latest.values_list("kind", "allowed_roles"):
            erasure.counts[kind] += 1
            if Right.ADMIN not in caller.rights and (
                kind == Kind.EVIDENCE or not caller.may_see(roles)
            ):
                raise Forbidden("Erasing evidence, or what a key cannot see, needs the admin right")


def _delete(erasure: Erasure) -> None:
    change = erasure.change
    conversations = set[Any]()
    for batch in in_batches(erasure.doomed):
        doomed = Memory.objects.filter(pk__in=batch)
        messages = doomed.filter(conversation__isnull=False)
        conversations.update(messages.values_list("conversation", flat=True))
        identities = messages.only("session_id", "external_id", "fingerprint")
        bury(change.tenant_id, erasure.user_id, identities)
        _delete_rows(batch)
    for batch in in_batches(conversations):
        _recount(batch)
    # A receipt holds a plain hash of what was sent, by which a guess could be confirmed.
    Receipt.objects.filter(space_id=change.space_id).delete()

    change.announce("memories.erased", counts=dict(+erasure.counts))
    space = Space.objects.filter(pk=change.space_id)
    if erasure.request.all and not Memory.objects.filter(space_id=change.space_id).exists():
        space.delete()
        for event in change.events:
            event.space_id = None
    else:
        space.update(epoch=new_epoch())
    scrub_after_commit()


def _delete_rows(ids: list[int]) -> None:
    """Django's own cascade would load every row, and delete a hundred at a time."""
    relations: Any = get_candidate_relations_to_delete(Memory._meta)  # type: ignore[arg-type]
    for relation in relations:
        name = relation.field.name
        dependants = relation.related_model._base_manager.filter(**{f"{name}__in": ids})
        if relation.on_delete is SET_NULL:
            dependants.update(**{name: None})
        elif relation.on_delete is CASCADE:
            dependants.delete()
    with connection.cursor() as cursor:
        cursor.execute(
            f"DELETE FROM memory_memory WHERE id IN ({', '.join(['%s'] * len(ids))})", ids
        )


def _recount(conversation_ids: list[int]) -> None:
    left = Memory.objects.latest_versions().filter(conversation=OuterRef("pk"))
    conversations = Conversation.objects.filter(pk__in=conversation_ids)

    def total(aggregate: Aggregate) -> Subquery:
        return Subquery(left.values("conversation").annotate(total=aggregate).values("total"))

    conversations.filter(~Exists(left)).delete()
    conversations.update(
        message_count=total(Count("pk")),
        first_message_at=total(Min("valid_from")),
        last_message_at=total(Max("valid_from")),
    )
