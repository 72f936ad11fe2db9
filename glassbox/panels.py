"""Panels: an operation's reply, kept fresh for everyone who watches it.

Viewers with the same rights share one copy, so a hundred dashboards cost little more than one.
"""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Iterable
from contextlib import suppress
from contextvars import Context
from math import inf
from typing import ClassVar, NamedTuple

from django.conf import settings
from pydantic import BaseModel

from glassbox.views.graph import memory_graph
from glassbox.views.inspector import inspect
from glassbox.views.overview import overview
from glassbox.views.swarm import swarm, task
from glassbox.views.timeline import GROUPS
from memory.access.caller import Caller
from memory.api.routes import Operation
from memory.errors import Refusal
from memory.live.consumer import encode_message
from memory.live.database import in_database

logger = logging.getLogger(__name__)

SHORTEST_REST = 0.1
LONGEST_REST = 30
# A panel may spend what it did not use in so many seconds, so a pause between writes pays for the
# next reload.
SECONDS_SAVED = 5


class Source(NamedTuple):
    operation: Operation
    groups: frozenset[str]  # of the events that may change its reply
    idle_seconds: float  # for what changes with time alone, as when a gateway falls silent


MEMORY_CHANGES = frozenset(GROUPS) - {"recall", "swarm"}
SOURCES = {
    "overview": Source(overview, frozenset(GROUPS), 60),
    "graph": Source(memory_graph, MEMORY_CHANGES, 60),
    "memory": Source(inspect, MEMORY_CHANGES, 10),
    "swarm": Source(swarm, frozenset(["swarm"]), 5),
    "task": Source(task, frozenset(["swarm"]), 60),
}


class Panel:
    watched: ClassVar[dict[tuple[str, Caller, str], Panel]] = {}

    def __init__(self, name: str, audience: Caller, request: BaseModel) -> None:
        self.name, self.audience, self.request = name, audience, request
        self.watchers = 0
        self.message = ""
        self.changed = asyncio.Event()
        self.stale = asyncio.Event()
        self.urgent = asyncio.Event()
        # It outlives the socket that starts it, so it must not share that one's context.
        self.task = asyncio.create_task(self._keep_fresh(), context=Context())

    async def _keep_fresh(self) -> None:
        paid_until = -inf
        while True:
            self.stale.clear()
            self.urgent.clear()
            started = time.monotonic()
            message, is_pending = await in_database(self._load)
            if message != self.message:
                self.message = message
                self.changed.set()
                self.changed = asyncio.Event()
            # The dearer a panel is, and the more there are, the longer it rests.
            now = time.monotonic()
            price = (now - started) * len(self.watched) / settings.DASHBOARD_SHARE
            paid_until = min(max(paid_until, started - SECONDS_SAVED) + price, now + LONGEST_REST)
            await _wait(self.urgent, max(paid_until - now, SHORTEST_REST))
            if not is_pending:
                await _wait(self.stale, SOURCES[self.name].idle_seconds)

    def _load(self) -> tuple[str, bool]:
        asked = self.request.model_dump(exclude_unset=True)
        try:
            reply = SOURCES[self.name].operation(self.audience, self.request)
        except Refusal as refusal:
            problem = str(refusal)
        except Exception:
            logger.exception("The %s panel failed.", self.name)
            problem = "This could not be loaded. The server's log has the cause."
        else:
            message = encode_message("panel", reply, panel=self.name, fields=asked)
            return message, getattr(reply, "pending", False)
        return encode_message("panel", None, panel=self.name, fields=asked, problem=problem), False


async def watch(name: str, audience: Caller, request: BaseModel) -> AsyncGenerator[str]:
    """Yield a panel's message whenever it changes. A slow reader skips to the newest."""
    key = (name, audience, request.model_dump_json(exclude_unset=True))
    if key not in Panel.watched:
        Panel.watched[key] = Panel(name, audience, request)
    panel, sent = Panel.watched[key], ""
    panel.watchers += 1
    try:
        while True:
            while panel.message == sent:
                await panel.changed.wait()
            sent = panel.message
            yield sent
    finally:
        panel.watchers -= 1
        if not panel.watchers:
            panel.task.cancel()
            del Panel.watched[key]


def mark_stale(tenant_id: int, groups: Iterable[str], is_urgent: bool = False) -> None:
    for panel in Panel.watched.values():
        is_concerned = not SOURCES[panel.name].groups.isdisjoint(groups)
        if panel.audience.tenant_id == tenant_id and is_concerned:
            panel.stale.set()
            if is_urgent:
                panel.urgent.set()


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
