from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from channels.db import database_sync_to_async

# Few, so that any number of sockets takes only so many connections and so much CPU from requests.
_threads = ThreadPoolExecutor(4, thread_name_prefix="live")


async def in_database[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """Call code that queries the database, from a coroutine."""
    call = database_sync_to_async(function, thread_sensitive=False, executor=_threads)
    return await call(*arguments)
