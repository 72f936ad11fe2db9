"""What a hot index reads from the database about each memory."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from memory.models import Embedding, Kind, Link, Memory, Quote, Status
from memory.models.embeddings import Vector
from memory.models.record import local_time, public_id


class Ending(NamedTuple):
    """Characters of a message that state a claim which ends, or has ended."""

    start: int
    end: int
    status: str
    at: datetime
    known_at: datetime


@dataclass(slots=True)
class Entry:
    """The columns of a memory that recall needs. A model instance is three times the cost."""

    id: int
    uid: UUID
    kind: str
    content: str
    trust: str
    tags: list[str]
    metadata: dict[str, Any]
    scope: str
    allowed_roles: list[str]
    project_id: str
    agent_id: str
    session_id: str
    valid_from: datetime
    valid_to: datetime | None
    utc_offset: int
    recorded_at: datetime
    retired_at: datetime | None
    created_at: datetime
    status: str
    confidence: float
    topic_key: str
    source: str
    memory_type: str
    importance: float
    layer: str
    decay_score: float
    access_count: int
    conversation_id: int | None
    position: int
    role: str
    name: str
    external_id: str | None
    fingerprint: str
    revision: int
    source_ids: Sequence[str] = field(default=(), kw_only=True)
    supersedes_id: str | None = field(default=None, kw_only=True)
    is_disputed: bool = field(default=False, kw_only=True)
    public_id: str = field(init=False, kw_only=True)
    occurred_at: datetime = field(init=False, kw_only=True)

    def __post_init__(self) -> None:
        self.public_id = public_id(self.kind, self.uid)
        self.occurred_at = local_time(self.valid_from, self.utc_offset)


COLUMNS = [column.name for column in fields(Entry) if not column.kw_only]


def read_entries(memories: QuerySet[Memory]) -> list[Entry]:
    entries = [Entry(*row) for row in memories.values_list(*COLUMNS)]
    if any(entry.kind != Kind.MESSAGE for entry in entries):
        _attach_links(entries, memories)
    return entries


def read_vectors(
    memories: QuerySet[Memory], version_id: int
) -> dict[tuple[int, int], list[tuple[int, int, Vector]]]:
    """Passages by memory id and revision, so that none is paired with another wording."""
    rows = Embedding.objects.filter(memory__in=memories.values("pk"), version_id=version_id)
    passages = defaultdict(list)
    for memory_id, revision, start, end, vector in rows.values_list(
        "memory_id", "memory__revision", "start", "end", "vector"
    ):
        passages[memory_id, revision].append((start, end, vector))
    return passages


def read_endings(memories: QuerySet[Memory]) -> dict[int, list[Ending]]:
    # A quote is left with an earlier version of its claim when an edit changed what it says.
    has_end = Q(claim__valid_to__isnull=False) | Q(claim__retired_at__isnull=False)
    quotes = Quote.objects.filter(has_end, message__in=memories.values("pk"))
    claim = [f"claim__{name}" for name in ("status", "valid_to", "recorded_at", "retired_at")]
    endings = defaultdict(list)
    for message_id, start, end, status, valid_to, recorded_at, retired_at in quotes.values_list(
        "message_id", "start", "end", *claim
    ):
        endings[message_id].append(
            Ending(start, end, Status.SUPERSEDED, retired_at, retired_at)
            if retired_at
            else Ending(start, end, ended_as(status), valid_to, recorded_at)
        )
    return endings


def ended_as(status: str) -> str:
    return "expired" if status == Status.ACTIVE else status


def _attach_links(entries: Iterable[Entry], memories: QuerySet[Memory]) -> None:
    sources, replaced, disputed = defaultdict(list), dict[UUID, str](), set()
    # By uid, because earlier versions of a memory share the links of its latest.
    links = Link.objects.filter(origin__uid__in=memories.values("uid")).order_by("pk")
    for origin, link_type, kind, uid in links.values_list(
        "origin__uid", "type", "target__kind", "target__uid"
    ):
        if link_type == Link.Type.DERIVED_FROM:
            sources[origin].append(public_id(kind, uid))
        elif link_type == Link.Type.SUPERSEDES:
            replaced.setdefault(origin, public_id(kind, uid))
        elif link_type == Link.Type.CONTRADICTS:  # Each side has a link to the other.
            disputed.add(origin)
    for entry in entries:
        entry.is_disputed = entry.uid in disputed
        entry.source_ids = sources.get(entry.uid, ())
        entry.supersedes_id = replaced.get(entry.uid)
