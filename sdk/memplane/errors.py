"""What a call can raise. Every error carries the server's own message."""

from typing import Any


class MemplaneError(Exception):
    def __init__(self, message: str, status: int | None = None, detail: Any = None) -> None:
        super().__init__(message)
        self.status = status
        self.detail = detail


class Unavailable(MemplaneError):
    """The server cannot be reached, or cannot answer for now."""


class Unauthorized(MemplaneError):
    """The key is missing, wrong or revoked."""


class Forbidden(MemplaneError):
    """The key lacks a right, or is fixed to another user."""


class NotFound(MemplaneError):
    pass


class Conflict(MemplaneError):
    pass


class InvalidRequest(MemplaneError):
    """The input is malformed or past a limit."""


class RateLimited(MemplaneError):
    pass


BY_STATUS: dict[int, type[MemplaneError]] = {
    400: InvalidRequest,
    401: Unauthorized,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: InvalidRequest,
    422: InvalidRequest,
    429: RateLimited,
    502: Unavailable,
    503: Unavailable,
    504: Unavailable,
}


def no_answer(url: str, cause: Exception) -> Unavailable:
    return Unavailable(
        f"No answer from Memplane at {url} ({str(cause) or type(cause).__name__})."
        " Start it with `memplane serve`, or set MEMPLANE_URL."
    )


def error_for(status: int, detail: Any) -> MemplaneError:
    if isinstance(detail, list):
        message = "; ".join(map(_describe, detail))
    else:
        message = str(detail.get("message", detail) if isinstance(detail, dict) else detail)
    if status == 401:
        message += ". Set MEMPLANE_API_KEY to a key from `memplane keys create`."
    return BY_STATUS.get(status, MemplaneError)(message, status, detail)


def _describe(problem: dict[str, Any]) -> str:
    field = ".".join(map(str, problem["loc"][1:])) or "request"
    # pydantic puts this before a validator's own words, and it tells the reader nothing.
    return f"{field}: {problem['msg'].removeprefix('Value error, ')}"
