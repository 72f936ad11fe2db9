"""A memory in one line."""

from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Left

from memory.access.caller import Caller
from memory.access.reach import readable_by
from memory.dynamics.reaching import among
from memory.models import Memory
from memory.models.record import public_id

EXCERPT_CHARACTERS = 200

Json = dict[str, Any]


def excerpt(text: str) -> str:
    return text if len(text) <= EXCERPT_CHARACTERS else f"{text[:EXCERPT_CHARACTERS]}…"


def briefs(caller: Caller, memories: QuerySet[Memory], most: int) -> list[Json]:
    """Of those that the caller may read."""
    readable = memories.filter(among(readable_by(caller, Memory.objects.all())))
    columns = ("uid", "kind", "layer", "importance", Left("content", EXCERPT_CHARACTERS + 1))
    return [
        {
            "id": public_id(kind, uid),
            "kind": kind,
            "layer": layer,
            "importance": importance,
            "excerpt": excerpt(text),
        }
        for uid, kind, layer, importance, text in readable.values_list(*columns)[:most]
    ]
