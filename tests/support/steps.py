"""Shows work that grows with what is stored, without timing it."""

import copy
from uuid import uuid4

import pytest
from django.db import connection

from memory.models import Memory


def sqlite_steps(call):
    """How many instructions SQLite runs for a call. Unlike a query count, this shows a scan."""
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL plans by statistics")
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(None), 1)
    try:
        call()
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(steps)


def crowd(memory_id, count=300):
    """Fill a memory's space with others of its kind, quickly."""
    original = Memory.objects.with_public_ids(memory_id).get()
    others = [copy.copy(original) for _ in range(count)]
    for number, other in enumerate(others):
        other.pk, other.uid, other.fingerprint = None, uuid4(), f"{number}"
        other.topic_key = other.topic_key and f"topic {number}"
        other.external_id = other.external_id and f"id {number}"
    Memory.objects.bulk_create(others)
