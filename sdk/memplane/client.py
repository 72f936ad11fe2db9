"""The sync and the async client. They differ only in how they wait."""

import json
import os
import time
from functools import cache
from typing import Any, Self

import httpx
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from memplane.calls import Call
from memplane.embedded import PrivateServer
from memplane.errors import MemplaneError, error_for, no_answer
from memplane.home import check_server, find_server
from memplane.operations.beliefs import BeliefOperations
from memplane.operations.dynamics import DynamicsOperations
from memplane.operations.evidence import EvidenceOperations
from memplane.operations.recall import RecallOperations
from memplane.operations.swarm import SwarmOperations
from memplane.operations.workspace import WorkspaceOperations
from memplane.version import __version__

FIRST_WAIT_SECONDS = 0.25
LONGEST_WAIT_SECONDS = 10
LOOPBACK = ("127.0.0.1", "localhost", "::1")

_adapter = cache(TypeAdapter)


class BaseClient(
    RecallOperations,
    BeliefOperations,
    EvidenceOperations,
    DynamicsOperations,
    WorkspaceOperations,
    SwarmOperations,
):
    _http: httpx.Client | httpx.AsyncClient
    _server: PrivateServer | None = None

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 300,
        retries: int = 2,
        transport: httpx.BaseTransport | httpx.AsyncBaseTransport | None = None,
    ) -> None:
        """With no arguments, use MEMPLANE_URL and MEMPLANE_API_KEY, else the local server."""
        self.url, self.api_key = find_server(url, api_key)
        check_server(self.url, self.api_key)
        self.retries = retries
        self._open(
            base_url=self.url,
            headers={"X-API-Key": self.api_key},
            timeout=httpx.Timeout(timeout, connect=min(timeout, 5)),
            transport=transport,
            # A proxy named in the environment cannot reach this machine's own server.
            trust_env=httpx.URL(self.url).host not in LOOPBACK,
            # Plain HTTP has no certificate to check, and loading the roots is slow.
            verify=httpx.URL(self.url).scheme != "http",
        )

    @classmethod
    def embedded(cls, path: str | os.PathLike[str]) -> Self:
        """Start a private server that keeps its data in the folder `path`, and connect to it.

        It stops when the client is closed or the program ends. It needs the `memplane` package.
        """
        server = PrivateServer(path)
        client = cls(server.url, server.api_key)
        client._server = server
        return client

    def _open(self, **options: Any) -> None:
        raise NotImplementedError

    def _request(self, call: Call[Any]) -> httpx.Request:
        fields = {name: value for name, value in call.fields.items() if value is not None}
        if call.method in ("GET", "DELETE"):
            query = to_jsonable_python(fields)
            return self._http.build_request(call.method, call.path, params=query)
        if call.files:
            return self._http.build_request(
                call.method, call.path, data=fields, files=call.files, headers=call.headers
            )
        headers = {"Content-Type": "application/json", **call.headers}
        # Unlike pydantic's writer, this one takes half an emoji, which the server then cleans.
        content = json.dumps(fields, default=to_jsonable_python, ensure_ascii=False)
        return self._http.build_request(
            call.method,
            call.path,
            content=content.encode(errors="backslashreplace"),
            headers=headers,
        )

    def _wait_before_retry(
        self, call: Call[Any], outcome: httpx.Response | httpx.TransportError, attempt: int
    ) -> float | None:
        """Seconds to wait, or None if the call is not to be sent again."""
        wait = FIRST_WAIT_SECONDS * 2.0**attempt
        if isinstance(outcome, httpx.TransportError):
            again = call.repeatable or isinstance(outcome, httpx.ConnectError)
        elif outcome.status_code == 429:
            asked = outcome.headers.get("Retry-After", "")
            again, wait = True, float(asked) if asked.isdecimal() else wait
        else:
            again = call.repeatable and outcome.status_code in (502, 503, 504)
        return wait if again and attempt < self.retries and wait <= LONGEST_WAIT_SECONDS else None

    def _result[Result](
        self, call: Call[Result], outcome: httpx.Response | httpx.TransportError
    ) -> Result:
        if isinstance(outcome, httpx.TransportError):
            raise no_answer(self.url, outcome) from outcome
        if outcome.is_success and call.returns is bytes:
            return outcome.content  # type: ignore[return-value]
        if outcome.is_success:
            try:
                return _adapter(call.returns).validate_json(outcome.content)  # type: ignore[arg-type]
            except ValidationError as error:
                problem = f"{self.url} does not answer as Memplane {__version__} does."
                raise MemplaneError(f"{problem} Check MEMPLANE_URL.") from error
        if outcome.headers.get("Content-Type") != "application/json":
            raise error_for(outcome.status_code, f"{self.url} answered {outcome.status_code}")
        body = outcome.json()
        raise error_for(outcome.status_code, body.get("detail", body))


class Client(BaseClient):
    _http: httpx.Client

    def _open(self, **options: Any) -> None:
        self._http = httpx.Client(**options)

    def send[Result](self, call: Call[Result]) -> Result:
        outcome: httpx.Response | httpx.TransportError
        attempt = 0
        while True:
            try:
                outcome = self._http.send(self._request(call))
            except httpx.TransportError as error:
                outcome = error
            if (wait := self._wait_before_retry(call, outcome, attempt)) is None:
                return self._result(call, outcome)
            time.sleep(wait)
            attempt += 1

    def close(self) -> None:
        self._http.close()
        if self._server:
            self._server.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncClient(BaseClient):
    _http: httpx.AsyncClient

    def _open(self, **options: Any) -> None:
        self._http = httpx.AsyncClient(**options)

    async def send[Result](self, call: Call[Result]) -> Result:
        import asyncio  # Here, since it would add a tenth to the time of a command.

        outcome: httpx.Response | httpx.TransportError
        attempt = 0
        while True:
            try:
                outcome = await self._http.send(self._request(call))
            except httpx.TransportError as error:
                outcome = error
            if (wait := self._wait_before_retry(call, outcome, attempt)) is None:
                return self._result(call, outcome)
            await asyncio.sleep(wait)
            attempt += 1

    async def close(self) -> None:
        import asyncio

        await self._http.aclose()
        if self._server:
            await asyncio.to_thread(self._server.stop)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
