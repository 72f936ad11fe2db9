from typing import Any, Literal

from memplane.types.base import KindName, Reply, ScopeName, Timestamp, TrustName
from memplane.types.beliefs import Belief, BeliefChanges


class Remembered(BeliefChanges):
    message_ids: list[str] = []
    """The id of each message sent, new or already held. What is never stored has none."""
    stored: int = 0
    """How many messages were new or revised."""
    skipped: int = 0
    """How many were already held, or are never stored."""
    erased: int = 0
    """How many of the skipped ones were erased before, and so are refused."""
    redactions: dict[str, int] = {}
    """How many credentials of each kind were removed."""
    vectors_pending: bool = False
    """The messages are found by keyword now, and by meaning once a job has embedded them."""
    extraction: Literal["done", "queued", "failed", "off"] = "off"
    llm_calls: int = 0
    latency_ms: float = 0


class ShownMemory(Reply):
    """What recall and awareness both say of a memory."""

    id: str
    kind: KindName
    content: str
    """For a message, the passage that is shown."""
    name: str | None
    external_id: str | None
    session_id: str | None
    trust: TrustName
    occurred_at: Timestamp
    disputed: bool = False
    """Another memory contradicts it, and nobody has settled which is right."""


class RecalledMemory(ShownMemory):
    score: float
    source_ids: list[str]
    explain: dict[str, float] | None = None
    """Each signal's share of the score, when asked for."""


class Recalled(Reply):
    text: str = ""
    """Ready for a prompt."""
    tokens_used: int = 0
    max_memory_tokens: int
    candidate_count: int = 0
    latency_ms: float = 0
    include_history: bool
    beliefs: list[Belief] = []
    memories: list[RecalledMemory] = []
    """All that `text` shows, best first."""


class User(Reply):
    user_id: str
    message_count: int
    created_at: Timestamp
    updated_at: Timestamp


class Session(Reply):
    session_id: str | None
    message_count: int
    first_message_at: Timestamp
    last_message_at: Timestamp


class Message(Reply):
    id: str
    role: str
    content: str
    name: str | None
    external_id: str | None
    session_id: str | None
    project_id: str | None
    agent_id: str | None
    scope: ScopeName
    trust: TrustName
    tags: list[str]
    metadata: dict[str, Any]
    created_at: Timestamp
    """When it was said."""
