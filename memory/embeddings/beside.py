"""A thread that works beside its caller, on another core."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor


class SideThread:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="beside")
        self._id = self._pool.submit(threading.get_native_id).result()
        self._current_core = ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else None

    def start[Result](self, work: Callable[[], Result]) -> Future[Result]:
        # Linux tends to wake a thread on its waker's core, where the two would only take turns.
        if self._current_core and (others := os.sched_getaffinity(0) - {self._current_core()}):
            os.sched_setaffinity(self._id, others)
        return self._pool.submit(work)
