"""The base of every WebSocket: who may listen, from which position, and for how long."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import aclosing
from typing import Any

from channels.generic.websocket import AsyncWebsocketConsumer
from django.core.exceptions import PermissionDenied
from pydantic import ValidationError
from pydantic_core import to_json

from memory.access.caller import Caller
from memory.api.formats import parse_json
from memory.errors import InvalidInput, Refusal
from memory.inputs import clean
from memory.live.access import ACCESS_CHANGED, query_of
from memory.live.database import in_database
from memory.live.feed import Batch, follow, last_position
from memory.live.notices import listening
from memory.models import Event, Right

logger = logging.getLogger(__name__)

ACCESS_REVOKED = 4403
SERVER_FAILED = 4500
# For what gives no notice, such as a session that expires.
RECHECK_SECONDS = 30


class LogConsumer(AsyncWebsocketConsumer):
    """Streams a tenant's log from `?after=<position>`, or else from now.

    A subclass gives `authorize` and `deliver`, and may give `expand`, `opened` and `act`.
    """

    # One subscription a process feeds every socket, so none needs a channel of its own.
    channel_layer_alias = "none"
    caller: Caller

    def authorize(self) -> Caller:
        """Say who listens, with `memory.live.access`, or raise. Asked again while they do."""
        raise NotImplementedError

    @staticmethod
    def expand(tenant_id: int, events: list[Event]) -> Any:
        """Load and encode what `deliver` needs, once for all sockets. It is `batch.expanded`."""
        return None

    async def opened(self, position: int) -> None:
        """Greet the client. The stream goes on after `position`."""

    async def deliver(self, batch: Batch) -> None:
        """Send what `self.caller` may see of a batch, which other sockets share."""
        raise NotImplementedError

    async def act(self, message: dict[str, Any]) -> None:
        """Answer a message. A `Refusal` goes back as `{"type": "error", "data": {"detail"}}`."""
        raise InvalidInput("This socket takes no messages.")

    async def send_message(self, message_type: str, data: Any) -> None:
        await self.send(encode_message(message_type, data))

    def run_while_open(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.append(asyncio.create_task(self._close_on_failure(work)))

    async def __call__(self, *arguments: Any) -> None:
        self._tasks: list[asyncio.Task[None]] = []
        try:
            await super().__call__(*arguments)
        finally:
            self._stop_tasks()

    async def connect(self) -> None:
        after = query_of(self.scope).get("after", "0")
        caller = await in_database(self._reader)
        if caller is None or not (after.isdecimal() and len(after) < 19):
            await self.close()
            return
        self.caller = caller
        position = await in_database(last_position, caller.tenant_id)
        if "after" in query_of(self.scope):
            # A client can be ahead of a database that was restored from a backup.
            position = min(int(after), position)
        await self.accept()
        await self.opened(position)
        self.run_while_open(self._stream(position))
        self.run_while_open(self._guard())

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if not await self._still_allowed():
            return
        try:
            await self.act(parse_object(text_data or bytes_data or ""))
        except ValidationError as error:
            problem = error.errors()[0]
            detail = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
            await self.send_message("error", {"detail": clean(detail)})
        except Refusal as refusal:
            await self.send_message("error", {"detail": clean(str(refusal))})

    async def _stream(self, after: int) -> None:
        async with aclosing(follow(self.caller.tenant_id, after, type(self).expand)) as batches:
            async for batch in batches:
                has_revocation = any(event.type == "key.revoked" for event in batch.events)
                if has_revocation and not await self._still_allowed():
                    return
                await self.deliver(batch)

    async def _guard(self) -> None:
        with listening(ACCESS_CHANGED) as inbox:
            while await self._still_allowed():
                await inbox.take(RECHECK_SECONDS)

    async def _still_allowed(self) -> bool:
        # With other rights or roles the client starts over, so that it keeps nothing of the old.
        if await in_database(self._reader) == self.caller:
            return True
        await self.close(ACCESS_REVOKED)
        self._stop_tasks()
        return False

    def _reader(self) -> Caller | None:
        try:
            caller = self.authorize()
            caller.require(Right.READ)
        except Refusal, PermissionDenied:
            return None
        return caller

    async def _close_on_failure(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except Exception:
            logger.exception("A socket failed. Its client can resume from its last position.")
            await self.close(SERVER_FAILED)
            self._stop_tasks()

    def _stop_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()


def encode_message(message_type: str, data: Any, **more: Any) -> str:
    return to_json({"type": message_type, "data": data, **more}).decode()


def parse_object(text: str | bytes) -> dict[str, Any]:
    """Read a message by the same rules as a request's body."""
    message = parse_json(text)
    if not isinstance(message, dict):
        raise InvalidInput("A message must be a JSON object.")
    return message
