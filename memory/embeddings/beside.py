"""A thread that works beside its caller, on another core."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any


class SideThread:
    """Plain queues, since an executor and its futures add a twentieth to a recall."""

    def __init__(self) -> None:
        self._work = SimpleQueue[tuple[Callable[[], Any], SimpleQueue[Any]]]()
        self._thread = threading.Thread(target=self._serve, name="beside", daemon=True)
        self._thread.start()
        self._current_core = ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else None

    @property
    def is_behind(self) -> bool:
        return not self._work.empty()

    def start[Result](self, work: Callable[[], Result]) -> Callable[[], Result]:
        """Returns a function, to be called once, that waits for the result."""
        # Linux tends to wake a thread on its waker's core, where the two would only take turns.
        if self._current_core and (others := os.sched_getaffinity(0) - {self._current_core()}):
            os.sched_setaffinity(self._thread.native_id or 0, others)
        done = SimpleQueue[Result | Exception]()
        self._work.put((work, done))

        def wait() -> Result:
            if isinstance(result := done.get(), Exception):
                raise result
            return result

        return wait

    def _serve(self) -> None:
        while True:
            work, done = self._work.get()
            try:
                done.put(work())
            except Exception as error:
                done.put(error)
            del work, done  # so that a query is not held until the next one
