"""What a write and a search may say."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from memory.access.caller import Caller
from memory.inputs import (
    Identifier,
    Input,
    Label,
    LastMoment,
    Metadata,
    Moment,
    ScopedWrite,
    Share,
    Statement,
)
from memplane.types.base import TrustName
from memplane.types.evidence import LayerName, MemoryKind, MemoryType

MOST_LISTED = 1000
# Some clients send these inside the metadata.
READ_FROM_METADATA = ("supersedes", "invalidates", "allowed_roles", "stale_after", "session_id")


def _listed(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return [name.strip() for name in value.split(",") if name.strip()]


Ids = Annotated[list[Identifier], Field(max_length=MOST_LISTED), BeforeValidator(_listed)]
Labels = Annotated[list[Label], Field(max_length=MOST_LISTED), BeforeValidator(_listed)]


class Relationship(Input):
    entity: Label
    relationship_type: Label
    target_memory_id: Identifier | None = None
    strength: Share = 0.5


class WriteRequest(ScopedWrite):
    content: Statement
    memory_type: MemoryType = "observation"
    memory_kind: MemoryKind = "learning"
    metadata: Metadata = {}
    custom_metadata: Metadata = {}
    """Merged into `metadata`."""
    tags: Labels = []
    confidence: Share = 1.0
    salience_score: Share = Field(
        default=0.5, validation_alias=AliasChoices("salience_score", "importance")
    )
    """Also accepted as `importance`."""
    layer: LayerName = "warm"
    decay_acceleration: float = Field(default=1.0, ge=0.5, le=2)
    allowed_roles: Labels = ["*"]
    trust: TrustName | None = None
    """Can only lower the trust that the key gives."""
    idempotency_key: Identifier = ""
    """Makes it safe to send evidence again."""
    parent_id: Identifier = ""
    supersedes: Ids = []
    """Learning that this replaces."""
    invalidates: Ids = []
    """Learning that this shows to be wrong."""
    stale_after: LastMoment | None = None
    """When search stops returning it."""
    # These are kept in the metadata.
    relationships: list[Relationship] = Field(default=[], max_length=MOST_LISTED)
    related_memories: Ids = []
    task_id: Identifier = ""
    gateway_id: Identifier = ""
    event_type: Identifier = ""
    source_conversation_id: Identifier = ""
    created_by: Identifier = ""

    @model_validator(mode="before")
    @classmethod
    def _read_metadata(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or not isinstance(metadata := fields.get("metadata"), dict):
            return fields
        found = [name for name in READ_FROM_METADATA if metadata.get(name) not in (None, "")]
        return fields | {name: metadata[name] for name in found if not fields.get(name)}

    def full_metadata(self) -> dict[str, Any]:
        names = {"relationships", "related_memories", "source_conversation_id", "created_by"}
        names |= {"task_id", "gateway_id", "event_type"}
        names |= {"session_id"} if self.memory_kind == "evidence" else set()
        given = {name: value for name, value in self.model_dump(include=names).items() if value}
        return self.custom_metadata | self.metadata | given


class ReadRequest(Input):
    user_id: Identifier = ""
    """Without it, the tenant's shared space."""
    agent_id: Identifier = Field(default="", validation_alias=AliasChoices("agent_id", "agent"))
    """Only what this agent wrote."""
    agent_roles: Labels | None = None
    """Narrows the key's roles."""

    def narrowed(self, caller: Caller) -> Caller:
        if self.agent_roles is None or "*" in self.agent_roles:
            return caller
        held = [role for role in self.agent_roles if "*" in caller.roles or role in caller.roles]
        return replace(caller, roles=tuple(held))


class SelectRequest(ReadRequest):
    project_id: Identifier = ""
    session_id: Identifier = ""
    include_shared: bool = False
    """Also read the learning of the tenant's shared space."""
    memory_kind: MemoryKind | None = None
    memory_type: MemoryType | None = None


class TimeWindow(Input):
    time_window_start: Moment | None = None
    time_window_end: LastMoment | None = None

    @model_validator(mode="after")
    def _check_window(self) -> TimeWindow:
        start, end = self.time_window_start, self.time_window_end
        if start and end and start > end:
            raise ValueError("time_window_start is later than time_window_end")
        return self
