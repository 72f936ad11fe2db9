"""A method only describes its request. The sync or the async client then sends it."""

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from functools import update_wrapper, wraps
from typing import TYPE_CHECKING, Any, Concatenate, overload

if TYPE_CHECKING:
    from memplane.client import AsyncClient, Client


@dataclass
class Call[Result]:
    method: str
    path: str
    returns: type[Result]
    fields: dict[str, Any] = field(default_factory=dict)
    """The query of a GET, or else the JSON body. Those that are None are left out."""
    repeatable: bool = True
    """Whether sending it twice does no more than sending it once."""
    headers: dict[str, str] = field(default_factory=dict)
    files: dict[str, tuple[str, bytes]] | None = None
    """With these, `fields` go beside them in a multipart form."""


class operation[**Arguments, Result]:
    """Turns a method that returns a `Call` into one that returns, or awaits, the reply."""

    def __init__(self, describe: Callable[Concatenate[Any, Arguments], Call[Result]]) -> None:
        self.describe = describe
        update_wrapper(self, describe)  # type: ignore[arg-type]

    @overload
    def __get__(self, client: "Client", owner: type) -> Callable[Arguments, Result]: ...

    @overload
    def __get__(
        self, client: "AsyncClient", owner: type
    ) -> Callable[Arguments, Coroutine[Any, Any, Result]]: ...

    def __get__(self, client: Any, owner: type) -> Any:
        if client is None:
            return self.describe
        describe = self.describe.__get__(client)

        @wraps(describe)
        def send(*args: Any, **kwargs: Any) -> Result | Awaitable[Result]:
            return client.send(describe(*args, **kwargs))

        return send
