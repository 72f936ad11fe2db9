"""MCP at /mcp: stateless streamable HTTP.

The tools call the REST routes in this process with the request's own key, so rights, limits and
errors are the same on both.
"""

import asyncio
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import httpx
from django.conf import settings
from django.db import DatabaseError, InterfaceError, close_old_connections
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from memory.access.caller import Caller
from memory.access.keys import authenticate
from memory.api.guards import presented_key
from memplane.client import LOOPBACK, AsyncClient
from memplane.home import DEFAULT_USER

if TYPE_CHECKING:
    from mcp.server import Server

CLIENTS_KEPT = 256


class WithMcp:
    """Serves /mcp, and hands every other request to `api`."""

    def __init__(self, api: Any) -> None:
        self.api = api
        self.server: Server | None = None
        self.client_for = lru_cache(CLIENTS_KEPT)(self._client_for)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] not in ("/mcp", "/mcp/"):
            await self.api(scope, receive, send)
        elif refusal := await self._admit(Request(scope)):
            await refusal(scope, receive, send)
        else:
            await self._serve(scope, receive, send)

    async def _admit(self, request: Request) -> JSONResponse | None:
        """Returns the refusal, or notes on the request whose memory it reaches."""
        if not _is_trusted(request.headers.get("origin")):
            return _refusal(403, "This Origin is not in MEMPLANE_TRUSTED_ORIGINS.")
        headers = request.headers.items()
        key = presented_key({f"HTTP_{name.upper().replace('-', '_')}": v for name, v in headers})
        try:
            caller = await asyncio.to_thread(_authenticate, key)
        except DatabaseError, InterfaceError:
            return _refusal(503, "The database is unavailable. Try again shortly.")
        if caller is None:
            return _refusal(401, "Invalid API key", {"WWW-Authenticate": "Bearer"})
        request.scope["memplane"] = {
            "client": self.client_for(key),
            "user_id": request.query_params.get("user_id") or caller.fixed_user_id or DEFAULT_USER,
            "project_id": request.query_params.get("project_id"),
        }
        return None

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The library takes a second and tens of megabytes to load, so the first call pays for it.
        self.server = self.server or await asyncio.to_thread(_load_server)
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        sessions = StreamableHTTPSessionManager(
            self.server,
            stateless=True,
            json_response=True,
            max_request_body_size=settings.MAX_REQUEST_BYTES,
        )
        # Daphne sends no lifespan events, and nothing outlives a request.
        async with sessions.run():
            await sessions.handle_request(scope, receive, send)

    def _client_for(self, key: str) -> AsyncClient:
        return AsyncClient("http://localhost", key, transport=httpx.ASGITransport(self.api))


def _load_server() -> Server:
    from integrations.mcp.server import build_server
    from integrations.mcp.tools import Connection

    return build_server(lambda context: Connection(**context.request["memplane"]))  # type: ignore[index]


def _authenticate(key: str) -> Caller | None:
    try:
        return authenticate(key)
    finally:
        close_old_connections()


def _is_trusted(origin: str | None) -> bool:
    """Only browsers send an Origin. The Host header proves nothing, as DNS can be rebound."""
    if not origin or origin in settings.CSRF_TRUSTED_ORIGINS:
        return True
    try:
        return urlsplit(origin).hostname in LOOPBACK
    except ValueError:
        return False


def _refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)
