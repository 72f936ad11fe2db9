"""Shares the request threads out, and refuses what would only lengthen a queue.

All of it runs on the event loop, so it needs no locks.
"""

import asyncio

from memory.errors import Refusal, Unavailable

LONGEST_WAIT_SECONDS = 10
# A waiting request holds its body in memory, so a large one takes several places.
BYTES_PER_PLACE = 256 * 1024


class TooMany(Refusal):
    status = 429


class Lane:
    """Lets some requests run, and some more wait in order."""

    def __init__(self, width: int, places: int, refusal: type[Refusal], reason: str) -> None:
        self.running = asyncio.Semaphore(max(width, 1))
        self.free_places = places
        self.refusal, self.reason = refusal, reason

    async def enter(self, size: int) -> None:
        if not self.running.locked():
            await self.running.acquire()
            return
        if self.free_places <= 0:
            raise self.refusal(self.reason)
        places = 1 + size // BYTES_PER_PLACE
        self.free_places -= places
        try:
            async with asyncio.timeout(LONGEST_WAIT_SECONDS):
                await self.running.acquire()
        except TimeoutError:
            raise self.refusal(self.reason) from None
        finally:
            self.free_places += places


class Admission:
    """A request passes its tenant's lane and then the server's.

    Writes and model calls can take minutes, so a quarter of the threads are kept from them for
    recalls, and no tenant fills a lane of the server.
    """

    def __init__(self, threads: int, places: int) -> None:
        self.places = places
        self.running = 0
        self.tenant_widths = {True: threads * 3 // 4, False: threads // 2}
        busy = "The server is busy (MEMPLANE_THREADS). Nothing was done; try again."
        self.server = {
            True: Lane(threads, places, Unavailable, busy),
            False: Lane(threads * 3 // 4, places, Unavailable, busy),
        }
        self.tenants: dict[tuple[int, bool], Lane] = {}

    async def enter(self, tenant_id: int, is_recall: bool, size: int) -> None:
        if (own := self.tenants.get((tenant_id, is_recall))) is None:
            reason = "Too many requests wait (MEMPLANE_MAX_WAITING). Nothing was done; try again."
            own = Lane(self.tenant_widths[is_recall], self.places, TooMany, reason)
            self.tenants[tenant_id, is_recall] = own
        await own.enter(size)
        try:
            await self.server[is_recall].enter(size)
        except BaseException:
            own.running.release()
            raise
        self.running += 1

    def leave(self, tenant_id: int, is_recall: bool) -> None:
        self.running -= 1
        self.server[is_recall].running.release()
        self.tenants[tenant_id, is_recall].running.release()
