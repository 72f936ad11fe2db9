"""Gets erased bytes out of SQLite's files.

`secure_delete` zeroes a deleted row, but not the copy that a page split may have left in a page's
unused space. Only rebuilding the file removes those.
"""

from contextlib import suppress
from datetime import timedelta

from django.db import DatabaseError, OperationalError, connection, transaction
from django.utils import timezone

from memory.jobs.queue import enqueue
from memory.jobs.runner import Outage, handles
from memory.models import Job

# A rebuild holds up other writes, so a larger file gets one a minute, for all erasures in it.
REBUILT_AT_ONCE_BYTES = 64 * 1024 * 1024
DELAY = timedelta(minutes=1)


def scrub_after_commit() -> None:
    if connection.vendor != "sqlite":
        return
    # The job also finishes the work if a reader is in the way, or if this process dies first.
    waiting = Job.objects.filter(kind="scrub", status=Job.Status.QUEUED)
    if not waiting.exists():
        enqueue("scrub", due_at=timezone.now() + DELAY)
    transaction.on_commit(_try_at_once)


def _try_at_once() -> None:
    with suppress(DatabaseError):
        _scrub(rebuild=_size() <= REBUILT_AT_ONCE_BYTES)


@handles("scrub")
def scrub(job: Job) -> None:
    if connection.vendor == "sqlite":
        try:
            _scrub(rebuild=True)
        except OperationalError as error:
            raise Outage(f"Erased bytes are still in the database's files: {error}") from error


def _scrub(rebuild: bool) -> None:
    with connection.cursor() as cursor:
        if rebuild:
            cursor.execute("VACUUM")
        is_blocked, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_blocked:
        raise OperationalError("a long read keeps the write-ahead log from being emptied")


def _size() -> int:
    with connection.cursor() as cursor:
        cursor.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return cursor.fetchone()[0]
