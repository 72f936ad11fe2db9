"""Memories as the API shows them."""

from memory.recall.entries import Entry
from memory.recall.search import Hit
from memplane.types.beliefs import Belief
from memplane.types.recall import RecalledMemory


def recalled_memory(hit: Hit) -> RecalledMemory:
    entry = hit.entry
    return RecalledMemory(
        id=entry.public_id,
        kind=entry.kind,  # type: ignore[arg-type]
        content=hit.content,
        name=entry.name or None,
        external_id=entry.external_id,
        session_id=entry.session_id or None,
        trust=entry.trust,  # type: ignore[arg-type]
        occurred_at=entry.occurred_at,
        score=round(hit.score, 6),
        source_ids=list(entry.source_ids),
        disputed=entry.is_disputed,
        explain=hit.shares,
    )


def belief_reply(entry: Entry, user_id: str) -> Belief:
    topic = {"topic_key": entry.topic_key} if entry.topic_key else {}
    return Belief.model_validate(
        {
            "id": entry.public_id,
            "content": entry.content,
            "status": entry.status,
            "confidence": entry.confidence,
            "supersedes_id": entry.supersedes_id,
            "source": entry.source or "unknown",
            "scope": entry.scope,
            "scope_ids": {
                "user_id": user_id,
                "project_id": entry.project_id or None,
                "agent_id": entry.agent_id or None,
                "session_id": entry.session_id or None,
            },
            "metadata": entry.metadata | topic,
            "valid_from": entry.valid_from,
            "valid_to": entry.valid_to,
            "created_at": entry.created_at,
            "updated_at": entry.recorded_at,
        }
    )
