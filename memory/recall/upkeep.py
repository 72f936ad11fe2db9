"""What a recall leaves to a background thread: its event, its access counts and stale indexes."""

import atexit
import logging
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import NamedTuple

from django.db import IntegrityError, close_old_connections, transaction
from django.db.models import F
from django.utils import timezone

from memory.access.caller import Caller
from memory.batches import in_batches
from memory.events import append_events
from memory.models import Event, Memory, Space
from memory.recall.cache import hot_indexes

logger = logging.getLogger(__name__)

INTERVAL_SECONDS = 1


class Use(NamedTuple):
    caller: Caller
    space_id: int
    memory_ids: list[int]
    shown: int
    latency_ms: float
    agent_id: str
    at: datetime


# Bounded, so that a database which takes no writes cannot fill the memory.
_uses: deque[Use] = deque(maxlen=50_000)
# Called with each second's recalls, and once a second whatever happened.
COUNTERS: list[Callable[[list[Use]], None]] = []
CHORES: list[Callable[[], None]] = []


def note_recall(
    caller: Caller, space_id: int, memory_ids: list[int], latency_ms: float, agent_id: str = ""
) -> None:
    shown = len(memory_ids)
    _uses.append(Use(caller, space_id, memory_ids, shown, latency_ms, agent_id, timezone.now()))


def note_offer(caller: Caller, space_id: int, shown: int, latency_ms: float, agent_id: str) -> None:
    """As `note_recall`, for memories that nobody asked for. They gain no access."""
    _uses.append(Use(caller, space_id, [], shown, latency_ms, agent_id, timezone.now()))


def write_uses() -> None:
    uses = []
    while _uses:
        uses.append(_uses.popleft())
    if uses:
        _count_accesses(uses)
        _log(uses)
        for count in COUNTERS:
            count(uses)


@cache
def start_upkeep() -> None:
    threading.Thread(target=_keep_up, name="upkeep", daemon=True).start()
    atexit.register(write_uses)


def _keep_up() -> None:
    while True:
        time.sleep(INTERVAL_SECONDS)
        try:
            hot_indexes.drop_stale()
            write_uses()
            for chore in CHORES:
                chore()
        except Exception as error:
            logger.warning("Upkeep failed: %s: %s", type(error).__name__, error)
        finally:
            close_old_connections()


@transaction.atomic
def _count_accesses(uses: list[Use]) -> None:
    by_count = defaultdict(list)
    for memory_id, count in Counter(pk for use in uses for pk in use.memory_ids).items():
        by_count[count].append(memory_id)
    for count, ids in by_count.items():
        for batch in in_batches(ids):
            # Waiting for a row that a writer holds could deadlock, and a count is not worth it.
            free = Memory.objects.select_for_update(skip_locked=True, no_key=True)
            Memory.objects.filter(pk__in=free.filter(pk__in=batch)).update(
                access_count=F("access_count") + count, last_accessed_at=uses[-1].at
            )


def _log(uses: list[Use]) -> None:
    spaces = Space.objects.filter(pk__in={use.space_id for use in uses})
    existing = set(spaces.values_list("pk", flat=True))
    by_tenant = defaultdict(list)
    for use in uses:
        if use.space_id in existing:
            agent = {"agent_id": use.agent_id} if use.agent_id else {}
            event = Event(
                type="recall",
                space_id=use.space_id,
                actor=use.caller.actor,
                payload={"shown": use.shown, "latency_ms": use.latency_ms, **agent},
                created_at=use.at,
            )
            by_tenant[use.caller.tenant_id].append(event)
    for tenant_id, events in by_tenant.items():
        try:
            with transaction.atomic():
                append_events(tenant_id, events)
        except IntegrityError:
            logger.warning("A space was erased meanwhile, so some recalls went unlogged.")
