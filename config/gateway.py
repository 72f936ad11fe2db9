"""Hands HTTP requests from Daphne to Django in one thread hop.

Django's own ASGI handler starts a thread for each request, and with it a database connection, and
hops to it once for every signal and middleware. That costs more than a recall's whole search. The
views are synchronous, so here each request runs from start to end on one long-lived thread.
"""

import asyncio
import io
import itertools
import json
import logging
import re
import secrets
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from django.conf import settings
from django.core import signals
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.core.handlers.exception import convert_exception_to_response

from config.admission import Admission
from config.logs import request_id
from memory.access.caller import Caller
from memory.errors import Refusal
from memory.recall.head_start import LARGEST_BODY, HeadStart, head_start, start_ahead

logger = logging.getLogger("memplane.requests")

Message = dict[str, Any]
Send = Callable[[Message], Awaitable[None]]
Reply = tuple[int, list[tuple[bytes, bytes]], bytes]

LIVENESS_PATH = "/health/live"
RECALL_PATH = "/v1/recall"
KEY_HEADERS = (b"x-api-key", b"x-memu-key", b"authorization")
KEYS_REMEMBERED = 20_000
UNKNOWN = 0  # Pages, wrong keys and a key's first request share this tenant's lanes.
USABLE_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)


class PageHandler(BaseHandler):
    def __init__(self) -> None:
        self.load_middleware()


class ApiHandler(BaseHandler):
    def __init__(self) -> None:
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware: list[Any] = []
        self._middleware_chain = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]


class Gateway:
    def __init__(self) -> None:
        self.threads = ThreadPoolExecutor(settings.REQUEST_THREADS, thread_name_prefix="request")
        self.api = ApiHandler()
        self.api_prefixes = tuple(settings.API_PREFIXES)
        self.pages = PageHandler()
        self.admission = Admission(settings.REQUEST_THREADS, settings.MAX_WAITING)
        self.recall_paths = frozenset(settings.RECALL_PATHS)
        # Learnt from earlier requests. They only pick a lane and a head start: every request is
        # still authenticated.
        self.callers: dict[int, Caller] = {}
        self.logs_requests = settings.LOG_REQUESTS
        self.id_prefix, self.numbers = secrets.token_hex(4), itertools.count(1)

    async def __call__(
        self, scope: Message, receive: Callable[[], Awaitable[Message]], send: Send
    ) -> None:
        if scope["path"] == LIVENESS_PATH:
            # Needs no thread and no database: a restart would cure neither a queue nor an outage.
            await send_reply(send, json_reply(200, status="alive"))
            return
        body = io.BytesIO()
        more = True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body.write(message.get("body", b""))
            more = message.get("more_body", False)

        key = 0
        for name, value in scope["headers"]:
            if name in KEY_HEADERS:
                key = hash((key, value))
        known = self.callers.get(key)
        tenant_id = known.tenant_id if known else UNKNOWN
        is_recall = scope["path"] in self.recall_paths
        try:
            await self.admission.enter(tenant_id, is_recall, body.tell())
        except Refusal as refusal:
            if self.logs_requests:
                logger.info("refused", extra={"fields": {"status": refusal.status}})
            await send_reply(send, json_reply(refusal.status, detail=str(refusal)))
            return

        # With other requests running there is no spare core, and a second thread only costs.
        is_alone = self.admission.running == 1
        ahead = None
        if known and is_alone and scope["path"] == RECALL_PATH and body.tell() <= LARGEST_BODY:
            ahead = start_ahead(known, body.getvalue())
        loop = asyncio.get_running_loop()
        work = self.threads.submit(self.respond, scope, body, key, ahead)
        try:
            reply = await asyncio.wrap_future(work, loop=loop)
        finally:
            if work.done():
                self.admission.leave(tenant_id, is_recall)
            else:
                # The client has gone, but its thread is still taken.
                leave = partial(self.admission.leave, tenant_id, is_recall)
                work.add_done_callback(lambda _: loop.call_soon_threadsafe(leave))
        await send_reply(send, reply)

    def respond(self, scope: Message, body: io.BytesIO, key: int, ahead: HeadStart | None) -> Reply:
        started = time.perf_counter()
        head_start.set(ahead)
        signals.request_started.send(sender=type(self), scope=scope)
        body.seek(0)
        request = ASGIRequest(scope, body)
        given = request.META.get("HTTP_X_REQUEST_ID")
        is_usable = given and USABLE_ID.fullmatch(given)
        request_id.set(str(given) if is_usable else f"{self.id_prefix}-{next(self.numbers)}")
        handler = self.api if scope["path"].startswith(self.api_prefixes) else self.pages
        response = handler.get_response(request)
        try:
            caller = getattr(request, "auth", None)
            if key not in self.callers and key and isinstance(caller, Caller):
                if len(self.callers) == KEYS_REMEMBERED:
                    self.callers.clear()
                self.callers[key] = caller
            # A header takes time, so a plain success, which leaves no log line, goes without.
            if given or self.logs_requests or response.status_code >= 400:
                response["X-Request-Id"] = request_id.get()
            if self.logs_requests:
                _log(request, caller, response.status_code, time.perf_counter() - started)
            return serialize(response)
        finally:
            response.close()


def _log(request: ASGIRequest, caller: Caller | None, status: int, seconds: float) -> None:
    # The route, not the path or the query, which may hold a user's words.
    match = request.resolver_match
    fields = {
        "method": request.method,
        "route": f"/{match.route}" if match else None,
        "status": status,
        "ms": round(1000 * seconds, 1),
        "tenant_id": getattr(caller, "tenant_id", None),
    }
    logger.info("request", extra={"fields": fields})


def json_reply(code: int, **fields: str) -> Reply:
    content = json.dumps(fields).encode()
    headers = [(b"Content-Type", b"application/json"), (b"Content-Length", b"%d" % len(content))]
    return code, headers + [(b"Retry-After", b"1")] * (code != 200), content


async def send_reply(send: Send, reply: Reply) -> None:
    status, headers, content = reply
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": content})


def serialize(response: Any) -> Reply:
    content = response.getvalue()
    response.setdefault("Content-Length", len(content))
    headers = [(name.encode(), value.encode("latin1")) for name, value in response.items()]
    headers += [(b"Set-Cookie", item.OutputString().encode()) for item in response.cookies.values()]
    return response.status_code, headers, content
