"""The `[ref:ID]` marks by which a summary cites items. An ID is the start of its item's id."""

import re
from collections.abc import Collection, Iterator
from functools import reduce
from operator import or_
from uuid import UUID

from django.db.models import Q

from memory.batches import in_batches
from memory.models import Kind, Memory

MARK = re.compile(r" ?\[ref:([^\]\n]{0,400})\]", re.IGNORECASE)
SHORTEST = 6
MOST_LOOKED_UP = 200
RANGES_PER_QUERY = 10  # Given many more, SQLite reads the whole table.


def ids_in(mark: re.Match[str]) -> list[str]:
    return re.findall(rf"\b[0-9a-f]{{{SHORTEST},32}}\b", mark[1].lower())


def cited_ids(text: str) -> list[str]:
    return list(dict.fromkeys(ref for mark in MARK.finditer(text) for ref in ids_in(mark)))


def cited_items(space_id: int, text: str) -> dict[str, Memory]:
    refs = cited_ids(text)[:MOST_LOOKED_UP]
    found = {item.metadata.get("ref_id"): item for item in _starting_with(space_id, refs)}
    return {ref: found[ref] for ref in refs if ref in found}


def keep_only(text: str, known: Collection[str]) -> str:
    def kept(mark: re.Match[str]) -> str:
        refs = dict.fromkeys(ref for ref in ids_in(mark) if ref in known)
        return f" [ref:{','.join(refs)}]" if refs else ""

    return MARK.sub(kept, text)


def new_ref_ids(space_id: int, uids: list[UUID]) -> list[str]:
    """For each, the shortest start that no other item of the space has taken."""
    starts = [uid.hex[:SHORTEST] for uid in uids]
    taken = {item.metadata.get("ref_id") for item in _starting_with(space_id, starts)}
    refs = []
    for uid in uids:
        refs.append(next(uid.hex[:n] for n in range(SHORTEST, 33) if uid.hex[:n] not in taken))
        taken.add(refs[-1])
    return refs


def _starting_with(space_id: int, starts: list[str]) -> Iterator[Memory]:
    for batch in in_batches(starts, RANGES_PER_QUERY):
        ranges = [Q(uid__range=(UUID(s.ljust(32, "0")), UUID(s.ljust(32, "f")))) for s in batch]
        # The rest is checked here, or the database would pass over the index on ids.
        for item in Memory.objects.filter(reduce(or_, ranges)):
            if (item.space_id, item.kind, item.retired_at) == (space_id, Kind.ITEM, None):
                yield item
