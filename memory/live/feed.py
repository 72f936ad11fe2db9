"""Following a tenant's log. All who have caught up share one read of each new stretch."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable
from contextvars import Context
from dataclasses import dataclass
from typing import Any, ClassVar

from django.db import DatabaseError, InterfaceError

from memory.events import log_topic
from memory.live.database import in_database
from memory.live.notices import listening
from memory.models import Event, Tenant

logger = logging.getLogger(__name__)

PAGE = 500
# For a write whose notice was lost, as when its process ended at once.
SWEEP_SECONDS = 1
# Each batch costs a send for each listener, so a crowd gets fewer and larger batches.
REST_PER_LISTENER = 0.0015
LONGEST_REST = 0.15

# Turns a tenant's events into what listeners need. It may query; its result is shared, so it must
# not depend on who listens.
Expand = Callable[[int, list[Event]], Any]


@dataclass(frozen=True)
class Batch:
    """The events after one position, up to and including another."""

    after: int
    last: int
    events: list[Event]
    expanded: Any


def last_position(tenant_id: int) -> int:
    return Tenant.objects.values_list("last_event_position", flat=True).get(pk=tenant_id)


async def follow(tenant_id: int, after: int, expand: Expand) -> AsyncGenerator[Batch]:
    """Yield every event after a position, once and in order, for ever. Use with `aclosing`.

    Nothing is queued for a slow listener: it reads from the database at its own pace until it has
    caught up.
    """
    feed = Feed.join(tenant_id, expand)
    try:
        while True:
            batch = await feed.newest_beyond(after)
            if batch.after != after:
                batch = await in_database(_read, tenant_id, after, batch.last, expand)
            yield batch
            after = batch.last
    finally:
        feed.leave()


class Feed:
    """The newest batch of one tenant's log, kept while anyone listens."""

    running: ClassVar[dict[tuple[Any, ...], Feed]] = {}

    def __init__(self, key: tuple[Any, ...], tenant_id: int, expand: Expand) -> None:
        self.key, self.tenant_id, self.expand = key, tenant_id, expand
        self.listeners = 0
        self.newest: Batch | None = None
        self.changed = asyncio.Event()
        # It outlives the listener that starts it, so it must not share that one's context.
        self.task = asyncio.create_task(self._keep_up(), context=Context())

    @classmethod
    def join(cls, tenant_id: int, expand: Expand) -> Feed:
        key = (asyncio.get_running_loop(), tenant_id, expand)
        if key not in cls.running:
            cls.running[key] = cls(key, tenant_id, expand)
        cls.running[key].listeners += 1
        return cls.running[key]

    def leave(self) -> None:
        self.listeners -= 1
        if not self.listeners:
            self.task.cancel()
            del self.running[self.key]

    async def newest_beyond(self, position: int) -> Batch:
        while self.newest is None or self.newest.last <= position:
            await self.changed.wait()
        return self.newest

    async def _keep_up(self) -> None:
        with listening(log_topic(self.tenant_id)) as inbox:
            while True:
                try:
                    batch = await in_database(self._read_on)
                except (DatabaseError, InterfaceError) as error:
                    logger.warning("The event log cannot be read: %s", error)
                    batch = None
                except Exception:
                    logger.exception("Reading the event log failed.")
                    batch = None
                if batch:
                    self.newest = batch
                    self.changed.set()
                    self.changed = asyncio.Event()
                    await asyncio.sleep(min(self.listeners * REST_PER_LISTENER, LONGEST_REST))
                if not batch or len(batch.events) < PAGE:
                    await inbox.take(SWEEP_SECONDS)

    def _read_on(self) -> Batch | None:
        last = last_position(self.tenant_id)
        if self.newest is None:
            # It starts where nobody can be, so whoever is behind reads for themselves.
            return Batch(last, last, [], None)
        if last > self.newest.last:
            return _read(self.tenant_id, self.newest.last, last, self.expand)
        return None


def _read(tenant_id: int, after: int, last: int, expand: Expand) -> Batch:
    stretch = Event.objects.filter(tenant_id=tenant_id, position__gt=after, position__lte=last)
    events = list(stretch.select_related("space").order_by("position")[:PAGE])
    # Erasure leaves holes, so a short page ends where the stretch does, not at its last event.
    reached = events[-1].position if len(events) == PAGE else last
    return Batch(after, reached, events, expand(tenant_id, events))
