import asyncio
import inspect
import uuid
from collections.abc import Callable
from functools import partial, wraps
from operator import attrgetter
from typing import Any

from memplane.client import Client
from memplane.wrapping.apis import APIS, Api
from memplane.wrapping.exchange import Chat, Exchange
from memplane.wrapping.streams import WatchedAsyncStream, WatchedStream

TIMEOUT_SECONDS = 10


def with_memory[OpenAIClient](
    openai_client: OpenAIClient,
    *,
    user_id: str,
    project_id: str | None = None,
    agent_id: str | None = None,
    session_id: str | None = None,
    client: Client | None = None,
    max_memory_tokens: int | None = None,
    include_shared: bool = False,
    lean: bool = False,
) -> OpenAIClient:
    """Return a copy of an `OpenAI` or `AsyncOpenAI` client that remembers for one user.

    Chat completions and responses recall before each call, and remember the new turn after it.
    With the server down they go on without memory, and log a warning. With `lean`, a turn gets
    memory only if some is clearly relevant.
    """
    if client is not None and not isinstance(client, Client):
        raise TypeError("`client` must be a memplane.Client, also beside AsyncOpenAI.")
    ids = {
        "user_id": user_id,
        "project_id": project_id,
        "agent_id": agent_id,
        "session_id": session_id or uuid.uuid4().hex,
    }
    client = client or Client(timeout=TIMEOUT_SECONDS, retries=0)
    return _copy(openai_client, Chat(client, ids, max_memory_tokens, include_shared, lean))


def _copy(original: Any, chat: Chat, **options: Any) -> Any:
    # The class's method gives a plain copy, even of a client that is wrapped for another user.
    copy = type(original).copy(original, **options)
    copy.copy = copy.with_options = partial(_copy, copy, chat)
    wrap = _wrap_async if inspect.iscoroutinefunction(copy.close) else _wrap
    for api in APIS:
        resource = attrgetter(api.resource)(copy)
        resource.create = wrap(resource.create, api, chat)
        resource.parse = wrap(resource.parse, api, chat)
    return copy


def _wrap(create: Callable[..., Any], api: Api, chat: Chat) -> Callable[..., Any]:
    @wraps(create)
    def create_with_memory(**arguments: Any) -> Any:
        exchange = Exchange(chat, api, arguments)
        reply = create(**exchange.arguments_with_memory())
        if hasattr(reply, "__next__"):
            return WatchedStream(reply, api.chunk_text, exchange.remember)
        exchange.remember(_text(reply, api))
        return reply

    return create_with_memory


def _wrap_async(create: Callable[..., Any], api: Api, chat: Chat) -> Callable[..., Any]:
    @wraps(create)
    async def create_with_memory(**arguments: Any) -> Any:
        exchange = Exchange(chat, api, arguments)

        async def remember(text: str) -> None:
            await asyncio.to_thread(exchange.remember, text)

        reply = await create(**await asyncio.to_thread(exchange.arguments_with_memory))
        if hasattr(reply, "__anext__"):
            return WatchedAsyncStream(reply, api.chunk_text, remember)
        await remember(_text(reply, api))
        return reply

    return create_with_memory


def _text(reply: Any, api: Api) -> str:
    # `with_raw_response` and `with_streaming_response` come through here too. A body that the
    # caller has yet to read is left to them.
    if hasattr(reply, "http_response"):
        is_read = reply.http_response.is_closed and not hasattr(reply, "iter_bytes")
        return api.reply_text(reply.parse()) if is_read else ""
    return api.reply_text(reply)
