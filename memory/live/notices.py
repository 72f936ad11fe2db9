"""Passing word from any thread of any process to the coroutines that listen.

A notice can be lost, so what matters is in the database and a notice only says to look there.
"""

import asyncio
import logging
import threading
import time
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from channels.layers import get_channel_layer
from django.conf import settings

logger = logging.getLogger(__name__)

GROUP = "notices"
THIS_PROCESS = uuid.uuid4().hex
# Notices wait this long for company, so a burst of writes wakes a listener once.
PAUSE_SECONDS = 0.04
MOST_WAITING = 1000

Notice = tuple[str, str]

_outbox: deque[Notice] = deque(maxlen=10 * MOST_WAITING)
_outbox_filled = threading.Event()
_starting = threading.Lock()
_inboxes: dict[str, set[Inbox]] = {}


class Inbox:
    """One listener's notices. If it falls behind, the oldest are dropped."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._texts: deque[str] = deque(maxlen=MOST_WAITING)
        self._filled = asyncio.Event()

    def put(self, text: str) -> None:
        self._texts.append(text)
        self._filled.set()

    async def take(self, timeout: float | None = None) -> list[str]:
        """Wait for notices and return their texts; or none, once the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._filled.wait()
        self._filled.clear()
        texts = list(self._texts)
        self._texts.clear()
        return texts


def notify(topic: str, text: str = "") -> None:
    """Returns at once: a thread of its own does the sending."""
    if settings.REDIS_URL or _inboxes.get(topic):
        _outbox.append((topic, text))
        if not _outbox_filled.is_set():
            _outbox_filled.set()
            with _starting:
                _start_sending()


@contextmanager
def listening(topic: str) -> Iterator[Inbox]:
    if settings.REDIS_URL:
        with _starting:
            _start_receiving()
    inbox = Inbox()
    _inboxes.setdefault(topic, set()).add(inbox)
    try:
        yield inbox
    finally:
        _inboxes[topic].discard(inbox)


@cache
def _start_sending() -> None:
    threading.Thread(target=_send_forever, name="notices-out", daemon=True).start()


@cache
def _start_receiving() -> None:
    receive = _receive_forever()
    threading.Thread(target=asyncio.run, args=[receive], name="notices-in", daemon=True).start()


def _send_forever() -> None:
    loop = asyncio.new_event_loop()
    while _outbox_filled.wait():
        _outbox_filled.clear()
        taken = [_outbox.popleft() for _ in range(len(_outbox))]
        notices = [*{one for one in taken if not one[1]}, *(one for one in taken if one[1])]
        _deliver(notices)
        if settings.REDIS_URL:
            message = {"type": "notices", "origin": THIS_PROCESS, "notices": notices}
            try:
                loop.run_until_complete(get_channel_layer().group_send(GROUP, message))
            except Exception as error:
                logger.warning("Redis is down (%s), so live views lag by a second.", error)
                time.sleep(1)
        time.sleep(PAUSE_SECONDS)


async def _receive_forever() -> None:
    layer = get_channel_layer()
    while True:
        try:
            channel = await layer.new_channel()
            await layer.group_add(GROUP, channel)
            while message := await layer.receive(channel):
                if message["origin"] != THIS_PROCESS:
                    _deliver(message["notices"])
        except Exception as error:
            logger.warning("Redis is down (%s), so live views lag by a second.", error)
            await asyncio.sleep(5)


def _deliver(notices: list[Notice]) -> None:
    for topic, text in notices:
        for inbox in list(_inboxes.get(topic, ())):
            with suppress(RuntimeError):  # Its loop has just closed.
                inbox.loop.call_soon_threadsafe(inbox.put, text)
