"""The beliefs of one topic and scope follow each other in time, whatever order they arrive in."""

from datetime import datetime

from django.db.models import Q, QuerySet

from memory.models import Link, Memory, Scope, Status
from memory.writing.store import Change


def audience(memory: Memory) -> dict[str, str]:
    """The columns that say who recalls it. Its other ids are only provenance."""
    if memory.scope == Scope.USER:
        return {"scope": memory.scope}
    column = f"{memory.scope}_id"
    return {"scope": memory.scope, column: getattr(memory, column)}


def true_at(moment: datetime) -> Q:
    return Q(valid_from__lte=moment) & (Q(valid_to=None) | Q(valid_to__gt=moment))


def of_topic(topic_key: str) -> QuerySet[Memory]:
    # Only beliefs have topics. SQLite uses the partial index on them only if it sees its condition,
    # and no kind.
    return Memory.objects.filter(~Q(topic_key=""), topic_key=topic_key, retired_at=None)


def neighbours(space_id: int, new: Memory, since: datetime) -> tuple[list[Memory], Memory | None]:
    """The beliefs of its topic that a new one ends, and the one that ends it.

    `since` is the new one's start or, if it supersedes a belief that started later, that one's.
    """
    if not new.topic_key or new.valid_to == new.valid_from:
        return [], None
    not_over = Q(valid_to=None) | Q(valid_to__gt=new.valid_from)
    topic = of_topic(new.topic_key).filter(not_over, space_id=space_id, **audience(new))
    ended: list[Memory] = []
    for belief in topic.order_by("valid_from").iterator(chunk_size=20):
        if belief.valid_to and belief.valid_to <= belief.valid_from:
            continue  # One that never held is in no way.
        if belief.valid_from > since:
            return ended, belief
        ended.append(belief)
    return ended, None


def end(change: Change, belief: Memory, at: datetime, status: str, **fields: object) -> None:
    valid_to = max(belief.valid_from, min(at, belief.valid_to or at))
    change.revise(belief, None, valid_to=valid_to, status=status, **fields)
    change.touch(belief.quotes.values_list("message_id", flat=True))


def replace(change: Change, old: Memory, new: Memory) -> bool:
    """End `old` where `new` starts. Returns whether that changed its status."""
    was_active = old.status == Status.ACTIVE
    end(change, old, new.valid_from, Status.SUPERSEDED if was_active else old.status)
    link_replacement(old, new)
    return was_active


def link_replacement(old: Memory, new: Memory) -> None:
    link = Link(origin_id=new.pk, type=Link.Type.SUPERSEDES, target_id=old.pk)
    Link.objects.bulk_create([link], ignore_conflicts=True)
