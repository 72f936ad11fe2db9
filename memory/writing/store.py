"""The one write path. Every change to a space's memories happens inside `changing`."""

import copy
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from memory.access.caller import Caller
from memory.embeddings.vectors import Vectors
from memory.embeddings.versions import live_versions
from memory.events import append_events
from memory.jobs.queue import enqueue_once
from memory.models import Embedding, Event, Memory, Quote, Space
from memory.models.record import new_epoch
from memory.recall.cache import hot_indexes

# Called with new memories before they are saved, to fill in columns.
BEFORE_ADD: list[Callable[[Sequence[Memory]], None]] = []
# Called in the transaction, once the change is whole. Apps add what they derive from any write.
AFTER_CHANGE: list[Callable[[Change], None]] = []


class Change:
    """One transaction's writes to a space, whose row stays locked until it commits."""

    def __init__(self, tenant_id: int, space_id: int, revision: int, actor: str) -> None:
        self.tenant_id, self.space_id = tenant_id, space_id
        self.revision, self.actor = revision, actor
        self.now = timezone.now()
        self.added: list[Memory] = []
        self.revised: list[Memory] = []
        self.reworded: list[Memory] = []
        self.events: list[Event] = []
        self.vectors_pending = False
        self.refreshes_indexes = True  # Otherwise the next read catches up.

    def add(self, memories: Sequence[Memory], vectors: Vectors) -> None:
        for memory in memories:
            memory.space_id, memory.revision = self.space_id, self.revision
            memory.created_at = memory.recorded_at = self.now
        for prepare in BEFORE_ADD:
            prepare(memories)
        Memory.objects.bulk_create(memories)
        self._store_vectors(memories, vectors)
        self.added += memories

    def revise(self, memory: Memory, vectors: Vectors | None = None, **fields: Any) -> Memory:
        """Change a memory that was read in this transaction. Returns its earlier version."""
        earlier = copy.copy(memory)
        earlier.pk, earlier.retired_at, earlier.revision = None, self.now, self.revision
        earlier.save(force_insert=True)
        fields |= {"recorded_at": self.now, "revision": self.revision}
        for name, value in fields.items():
            setattr(memory, name, value)
        memory.save(update_fields=fields)
        self.revised.append(memory)

        if memory.content == earlier.content:
            self._copy_vectors(memory, earlier)
        else:
            memory.embeddings.update(memory=earlier)
            self._store_vectors([memory], vectors or Vectors())
            self.reworded.append(memory)
        if memory.conversation_id:
            _carry_quotes(earlier, memory)
        return earlier

    def touch(self, memory_ids: Collection[int]) -> None:
        """Make hot indexes read these memories again, after a change to what hangs on them."""
        Memory.objects.filter(pk__in=memory_ids).update(revision=self.revision)

    def announce(self, event_type: str, **payload: Any) -> None:
        """Log an event. Give ids and counts only: stored text would escape erasure."""
        event = Event(type=event_type, space_id=self.space_id, actor=self.actor, payload=payload)
        self.events.append(event)

    def discard(self) -> None:
        """Undo the whole change. Make no further query in it."""
        transaction.set_rollback(True)

    def _store_vectors(self, memories: Sequence[Memory], vectors: Vectors) -> None:
        rows = [row for memory in memories for row in vectors.rows_for(memory)]
        Embedding.objects.bulk_create(rows)
        incomplete = len({row.memory_id for row in rows}) < len(memories)
        self.vectors_pending |= incomplete
        if incomplete or (rows and [v.id for v in live_versions()] != [vectors.version_id]):
            enqueue_once("embed", space_id=self.space_id)

    def _copy_vectors(self, memory: Memory, earlier: Memory) -> None:
        rows = list(memory.embeddings.all())
        for row in rows:
            row.pk, row.memory = None, earlier
        Embedding.objects.bulk_create(rows)


@contextmanager
def changing(caller: Caller, user_id: str) -> Iterator[Change]:
    """Open a transaction on a user's space, which is created if need be."""
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    yield from _change(
        caller.actor,
        "INSERT INTO memory_space (tenant_id, user_id, revision, epoch, created_at, updated_at)"
        " VALUES (%s, %s, 1, %s, %s, %s) ON CONFLICT (tenant_id, user_id) DO UPDATE"
        " SET revision = memory_space.revision + 1, updated_at = excluded.updated_at",
        [caller.tenant_id, user_id, new_epoch(), now, now],
    )


@contextmanager
def changing_space(space_id: int, actor: str) -> Iterator[Change]:
    """As `changing`, for a known space. Raises Space.DoesNotExist if it was erased meanwhile."""
    yield from _change(
        actor, "UPDATE memory_space SET revision = revision + 1 WHERE id = %s", [space_id]
    )


def _change(actor: str, raise_revision: str, parameters: list[Any]) -> Iterator[Change]:
    with transaction.atomic():
        # The lock that this takes makes revisions commit in order, which ids alone do not.
        with connection.cursor() as cursor:
            cursor.execute(f"{raise_revision} RETURNING tenant_id, id, revision", parameters)
            row = cursor.fetchone()
        if row is None:
            raise Space.DoesNotExist
        tenant_id, space_id, revision = row
        change = Change(tenant_id, space_id, revision, actor)
        yield change
        if transaction.get_rollback():
            return
        for derive in AFTER_CHANGE:
            derive(change)
        append_events(tenant_id, change.events)
        # An agent waits for its next recall, but rarely for this write.
        if change.refreshes_indexes:
            # Not a partial: Django logs a failed callback by its name, and would fail on that.
            transaction.on_commit(lambda: hot_indexes.refresh(space_id), robust=True)


def _carry_quotes(earlier: Memory, memory: Memory) -> None:
    """Quotes stay with the wording they were taken from, and follow it into the new version."""
    carried = []
    for quote in memory.quoted_by.all():
        words = earlier.content[quote.start : quote.end]
        if (start := memory.content.find(words)) >= 0:
            end = start + len(words)
            carried.append(Quote(claim_id=quote.claim_id, message=memory, start=start, end=end))
    memory.quoted_by.update(message=earlier)
    Quote.objects.bulk_create(carried, ignore_conflicts=True)
