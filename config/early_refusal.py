"""Daphne reads a whole body before the application sees it. This stops it at the limit."""

import gc
import json
from typing import Any

from daphne import http_protocol
from django.conf import settings
from twisted.web.http import HTTPChannel

FORM_BYTES = 64 * 1024  # for the fields beside an upload
# Most clients read no reply until they have sent everything, so the rest is let in and dropped.
LINGER_SECONDS = 10
# A body is on disk while it arrives, and then in memory until it is answered.
LARGE_BYTES = 256 * 1024
LARGEST_BODIES_HELD = 4
BYTES_PER_COLLECTION = 64 * 1024 * 1024


class BoundedRequest(http_protocol.WebRequest):
    is_refused = is_held = False
    received = 0
    uncollected = 0

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        self._refuse_past_limit(length or 0)

    def handleContentChunk(self, data: bytes) -> None:
        self.received += len(data)
        self._refuse_past_limit(self.received)
        if not self.is_refused:
            super().handleContentChunk(data)

    def requestReceived(self, *request_line: Any) -> None:
        if self.received > LARGE_BYTES and not self.is_refused:
            self._hold_or_refuse()
        if self.is_refused:
            self.channel.transport.loseConnection()
            return
        # Twisted would parse a form, only for Django to do it again.
        self._parsePOSTFormSubmission = False
        super().requestReceived(*request_line)

    def finish(self) -> None:
        # Twisted would hold the reply until the event loop's next turn.
        if self.transport:
            self.transport.doWrite()
        super().finish()

    def _refuse_past_limit(self, size: int) -> None:
        (content_type, *_) = self.requestHeaders.getRawHeaders(b"content-type", [b""])
        is_upload = content_type.startswith(b"multipart/form-data")
        name = "MAX_UPLOAD_BYTES" if is_upload else "MAX_REQUEST_BYTES"
        limit = getattr(settings, name)
        if self.is_refused or size <= limit + is_upload * FORM_BYTES:
            return
        detail = f"The request is larger than {limit} bytes (MEMPLANE_{name})."
        self._refuse(b"413 Content Too Large", detail)
        self.channel.callLater(LINGER_SECONDS, self.channel.transport.abortConnection)

    def _hold_or_refuse(self) -> None:
        held = sum(
            request.received
            for request, details in self.server.connections.items()
            if getattr(request, "is_held", False) and "disconnected" not in details
        )
        largest = max(settings.MAX_UPLOAD_BYTES, settings.MAX_REQUEST_BYTES)
        self.is_held = held + self.received <= LARGEST_BODIES_HELD * largest
        if not self.is_held:
            detail = "The server holds too many large requests. Nothing was done; try again."
            self._refuse(b"503 Service Unavailable\r\nRetry-After: 1", detail)
            return
        # Answered requests lie in reference cycles, and the collector counts objects, not bytes.
        BoundedRequest.uncollected += self.received
        if BoundedRequest.uncollected > BYTES_PER_COLLECTION:
            BoundedRequest.uncollected = 0
            gc.collect()

    def _refuse(self, head: bytes, detail: str) -> None:
        self.is_refused = True
        _write_refusal(self.channel, head, detail)


def _refuse_long_line(channel: Any, line: bytes) -> None:
    """Twisted would hang up without a word."""
    channel.dataReceived = lambda rest: None
    detail = f"The URL or a header is longer than {channel.MAX_LENGTH} bytes."
    _write_refusal(channel, b"414 URI Too Long", detail)
    channel.callLater(LINGER_SECONDS, channel.transport.abortConnection)


def _write_refusal(channel: Any, head: bytes, detail: str) -> None:
    body = json.dumps({"detail": detail}).encode()
    channel.transport.write(
        b"HTTP/1.1 %s\r\nContent-Type: application/json\r\n"
        b"Connection: close\r\nContent-Length: %d\r\n\r\n%s" % (head, len(body), body)
    )


def bound_requests() -> None:
    http_protocol.WebRequest = BoundedRequest  # Daphne takes no option for its request class.
    HTTPChannel.lineLengthExceeded = _refuse_long_line  # type: ignore[method-assign]
