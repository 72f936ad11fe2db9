"""How items are stored. Their own fields are in `metadata`, which the hot index holds."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from memory.embeddings.vectors import Vectors
from memory.evidence.write import with_fingerprints
from memory.models import Kind, Link, Memory, Status, Trust
from memory.ranking import collapse
from memory.writing.messages import digest
from memory.writing.store import Change
from workspace.filing import file_under, unfile
from workspace.models import Filing
from workspace.references import new_ref_ids
from workspace.scopes import placement, scope_of

HINT = "\nWhen to use: "


@dataclass
class Draft:
    memory_type: str
    summary: str
    categories: list[str]
    trust: str
    when_to_use: str = ""
    happened_at: datetime | None = None
    passages: list[Memory] = field(default_factory=list)

    @property
    def content(self) -> str:
        """The hint is part of the text, so that it is searched and recalled."""
        return self.summary + (HINT + self.when_to_use if self.when_to_use else "")

    @property
    def content_hash(self) -> str:
        wording = f"{self.memory_type}:{collapse(self.summary.lower())}"
        return hashlib.sha256(wording.encode()).hexdigest()[:16]

    def fingerprint(self, record: Any) -> str:
        return digest(self.content_hash, scope_of(record))


def summary_of(item: Any) -> str:
    return item.content.removesuffix(HINT + item.metadata.get("when_to_use", ""))


def current_items() -> QuerySet[Memory]:
    return Memory.objects.latest_versions().filter(kind=Kind.ITEM, valid_to=None)


def held_items(space_id: int, fingerprints: Sequence[str]) -> dict[str, Memory]:
    """The current items with these fingerprints, which no other kind of memory shares."""
    held = with_fingerprints(space_id, fingerprints).filter(retired_at=None, valid_to=None)
    return {item.fingerprint: item for item in held}


def store_items(
    change: Change,
    drafts: Sequence[Draft],
    vectors: Vectors,
    record: Any,
    source_name: str = "",
    resource_id: str | None = None,
) -> list[Memory]:
    """Add each draft in the record's scope, or reinforce the item that already says the same."""
    prints = [draft.fingerprint(record) for draft in drafts]
    known = held_items(change.space_id, prints)
    for item in known.values():
        item.metadata["reinforcement_count"] += 1
        item.metadata["last_reinforced_at"] = change.now.isoformat()
        item.revision = change.revision
        if not source_name:
            item.source = "manual"  # So it stays when its source is replaced.
        item.save(update_fields=["metadata", "revision", "source"])

    new: dict[str, Memory] = {}
    for draft, fingerprint in zip(drafts, prints, strict=True):
        if fingerprint not in known and fingerprint not in new:
            new[fingerprint] = item = _new_item(draft, change.now, resource_id)
            item.fingerprint, item.name = fingerprint, source_name
            vars(item).update(placement(record))
    added = list(new.values())
    refs = new_ref_ids(change.space_id, [item.uid for item in added])
    for item, ref in zip(added, refs, strict=True):
        item.metadata["ref_id"] = ref
    change.add(added, vectors)

    known |= new
    pairs = [(known[one], draft) for one, draft in zip(prints, drafts, strict=True)]
    links = [
        Link(origin=item, type=Link.Type.DERIVED_FROM, target=passage)
        for item, draft in pairs
        for passage in draft.passages
    ]
    Link.objects.bulk_create(links, ignore_conflicts=True)
    file_under(change, [(item, draft.categories) for item, draft in pairs])
    if known:
        change.announce("items.stored", memory_ids=[item.public_id for item in known.values()])
    return [item for item, _ in pairs]


def end_memories(change: Change, memories: QuerySet[Memory]) -> None:
    """Move them to history, as their source was replaced."""
    unfile(Filing.objects.filter(memory__in=memories))
    memories.update(valid_to=change.now, status=Status.SUPERSEDED, revision=change.revision)


def _new_item(draft: Draft, now: datetime, resource_id: str | None) -> Memory:
    said_at = max((passage.valid_from for passage in draft.passages), default=now)
    metadata = {
        "resource_id": resource_id,
        "content_hash": draft.content_hash,
        "reinforcement_count": 1,
        "last_reinforced_at": now.isoformat(),
        "when_to_use": draft.when_to_use,
        "happened_at": draft.happened_at and draft.happened_at.isoformat(),
    }
    return Memory(
        kind=Kind.ITEM,
        content=draft.content,
        memory_type=draft.memory_type,
        source="extraction" if draft.passages else "manual",
        trust=Trust.lowest(draft.trust, *(passage.trust for passage in draft.passages)),
        valid_from=min(said_at, now),
        metadata={name: value for name, value in metadata.items() if value},
    )
