"""Joins one tenant's ledger to NATS, in both directions. Nothing else waits for it."""

import asyncio
import logging
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import InterfaceError, OperationalError
from django.utils import timezone
from nats import errors
from nats.aio.msg import Msg
from pydantic_core import to_json

from federation.bus import outbound
from federation.bus.inbound import Arrival, take_in
from federation.bus.link import ANSWER_SECONDS, PROBE_SECONDS, Link, Server
from federation.bus.streams import MOST_UNACKNOWLEDGED, consume_streams, is_streamed
from federation.cluster import status_of
from federation.ledger.record import ledger_topic
from federation.models import Swarm
from federation.relay import relay
from memory.batches import in_batches
from memory.live.database import in_database
from memory.live.notices import listening
from memory.models import Tenant
from memplane.version import __version__

logger = logging.getLogger(__name__)

Reader = Callable[[int, int], outbound.Stretch]

BATCH = 1000
TICK_SECONDS = 0.1
PUBLISHED_AT_ONCE = 100


def nats_tenant() -> int:
    """A NATS connection belongs to one tenant."""
    if not re.fullmatch("[a-z0-9-]{1,64}", settings.GATEWAY_ID):
        raise ImproperlyConfigured("GATEWAY_ID may hold only a-z, 0-9 and hyphens.")
    tenant, _ = Tenant.objects.get_or_create(name=settings.NATS_TENANT)
    return tenant.pk


def run_bridge(tenant_id: int) -> None:
    while True:
        try:
            asyncio.run(Bridge(tenant_id).run())
        except Exception:
            if not threading.main_thread().is_alive():
                return  # The server is exiting, and has shut the database's threads down.
            logger.exception("The bridge to NATS failed, and starts again.")
            time.sleep(PROBE_SECONDS)


async def patiently[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """As `in_database`, but waits for a database that is down."""
    while True:
        try:
            return await in_database(function, *arguments)
        except (OperationalError, InterfaceError) as error:
            logger.warning("The database failed, so NATS traffic waits: %s", error)
            await asyncio.sleep(1)


class Bridge:
    def __init__(self, tenant_id: int) -> None:
        self.tenant_id = tenant_id
        self.link = Link(self._subscribe)
        self.arrivals: asyncio.Queue[tuple[Arrival, Msg]] = asyncio.Queue(2 * MOST_UNACKNOWLEDGED)
        self.published: dict[str, int] = {}
        self.report_due = 0.0

    async def run(self) -> None:
        self.published = await patiently(outbound.starting_points, self.tenant_id)
        ledger = ledger_topic(self.tenant_id)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.link.run())
            tasks.create_task(self._take_in())
            tasks.create_task(self._report())
            tasks.create_task(self._send("ledger", outbound.read_ledger, ledger))
            # No write wakes this one: it looks once a second, and so costs a write nothing.
            tasks.create_task(self._send("activity", outbound.read_activity, "never"))
            for node in self.link.servers:
                tasks.create_task(self._send(node, partial(outbound.read_orders, node), ledger))

    async def _subscribe(self, server: Server) -> None:
        async def arrive(message: Msg, place: str = "") -> None:
            is_own = (message.headers or {}).get(outbound.ACTIVITY_HEADER) == settings.GATEWAY_ID
            arrival = Arrival(server.name, message.subject, message.data, place, is_own)
            await self.arrivals.put((arrival, message))

        async def from_stream(message: Msg) -> None:
            if (message.headers or {}).get(outbound.RECORDED_HEADER) == settings.GATEWAY_ID:
                await message.ack()
            elif message.reply:
                stored = message.metadata
                await arrive(message, f"{stored.sequence.stream}/{stored.timestamp}")

        async def passing(message: Msg) -> None:
            if not is_streamed(message.subject):
                await arrive(message)

        await consume_streams(server, from_stream)
        await server.client.subscribe("swarm.>", cb=passing)
        hello = {
            "gateway_id": settings.GATEWAY_ID,
            "ts": timezone.now(),
            "role": "memory",
            "capabilities": ["memory", "ledger", "lanes"],
            "status": "online",
            "version": __version__,
            "transport": "nats",
        }
        headers = {outbound.ACTIVITY_HEADER: settings.GATEWAY_ID}
        await server.client.publish("swarm.discovery", to_json(hello), headers=headers)

    async def _take_in(self) -> None:
        while True:
            batch = [await self.arrivals.get()]
            while len(batch) < BATCH and not self.arrivals.empty():
                batch.append(self.arrivals.get_nowait())
            await self._store([arrival for arrival, _ in batch])
            # If the server has gone, it sends these again, and the ledger knows them.
            for arrival, message in batch:
                if arrival.place:
                    with suppress(errors.Error, TimeoutError):
                        await message.ack()

    async def _store(self, arrivals: list[Arrival]) -> None:
        try:
            await patiently(take_in, self.tenant_id, arrivals)
        except Exception:
            # One message that cannot be stored must not cost the others, or come back for ever.
            if len(arrivals) == 1:
                logger.exception("Dropped a message on %s.", arrivals[0].subject)
                return
            await self._store(arrivals[: len(arrivals) // 2])
            await self._store(arrivals[len(arrivals) // 2 :])

    async def _send(self, name: str, read: Reader, woken_by: str) -> None:
        """`name` is that of one server, or of traffic that goes by whichever is active."""
        with listening(woken_by) as inbox:
            while True:
                while not (server := self._server_for(name)):
                    await asyncio.sleep(TICK_SECONDS)
                stretch = await patiently(read, self.tenant_id, self.published[name])
                if await _publish(server, stretch.messages):
                    self.published[name] = stretch.last
                    if stretch.messages and name in self.link.servers:
                        self.report_due = 0  # So that a restart does not send a halt again.
                    if not stretch.has_more:
                        await inbox.take(1)

    def _server_for(self, name: str) -> Server | None:
        server = self.link.servers.get(name) or self.link.active
        return server if server and server.state.connected else None

    async def _report(self) -> None:
        """Tell the other processes the state of the link, and note how far the sending has got."""
        last_state = None
        while True:
            active = self.link.active
            state: list[Any] = [
                active,
                *(one.state.last_error for one in self.link.servers.values()),
            ]
            state += self.link.connected
            if state != last_state or time.monotonic() > self.report_due:
                self.report_due = time.monotonic() + PROBE_SECONDS
                nodes = {name: one.state.model_dump() for name, one in self.link.servers.items()}
                report = (nodes, active.name if active else "", dict(self.published))
                await patiently(self._save_report, *report, state != last_state)
                last_state = state
            await asyncio.sleep(TICK_SECONDS)

    def _save_report(
        self, nodes: dict[str, Any], active: str, published: dict[str, int], is_news: bool
    ) -> None:
        Swarm.objects.filter(pk=self.tenant_id).update(
            nats_nodes=nodes,
            nats_active_node=active,
            nats_reported_at=timezone.now(),
            published=published,
        )
        if is_news:
            relay(self.tenant_id, "cluster_status", status_of(self.tenant_id).model_dump())


async def _publish(server: Server, messages: list[outbound.Outgoing]) -> bool:
    """Whether the server has stored them all."""
    client = server.client
    jetstream = client.jetstream(timeout=ANSWER_SECONDS)
    fitting = [one for one in messages if len(one.data) + 1024 < client.max_payload]
    if len(fitting) < len(messages):
        logger.error(
            "An event is larger than the max_payload of %s, so it stays.", server.state.url
        )
    for batch in in_batches(fitting, PUBLISHED_AT_ONCE):
        sends = [
            asyncio.wait_for(jetstream.publish(subject, data, headers=headers), ANSWER_SECONDS)
            for subject, data, headers in batch
        ]
        for outcome in await asyncio.gather(*sends, return_exceptions=True):
            if isinstance(outcome, BaseException):
                if server.client is client and isinstance(outcome, Exception):
                    server.give_up(outcome)
                return False
    return True
