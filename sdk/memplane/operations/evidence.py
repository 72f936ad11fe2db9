import uuid
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from memplane.calls import Call, operation
from memplane.operations.recall import When
from memplane.types.base import Page, ScopeName, TrustName
from memplane.types.evidence import (
    BulkImported,
    ChatAnswer,
    DecisionName,
    EvidencePage,
    LayerName,
    LessonProposal,
    MemoryDeleted,
    MemoryKind,
    MemoryRecord,
    MemoryType,
    ProposalSource,
    ProposalStatus,
    ReviewOutcome,
    SearchHit,
    WrittenRecord,
)

PROPOSALS = "/api/v1/reflections/proposals"


def given_fields(arguments: dict[str, Any], *left_out: str) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in ("self", *left_out)}


def memory_path(memory_id: str) -> str:
    return f"/memories/{quote(memory_id, safe='')}"


class EvidenceOperations:
    @operation
    def add(
        self,
        content: str,
        *,
        memory_type: MemoryType | None = None,
        user_id: str | None = None,
        project_id: str | None = None,
        agent_id: str | None = None,
        session_id: str | None = None,
        scope: ScopeName | None = None,
        metadata: Mapping[str, Any] | None = None,
        tags: Sequence[str] | None = None,
        confidence: float | None = None,
        importance: float | None = None,
        allowed_roles: Sequence[str] | None = None,
        trust: TrustName | None = None,
        parent_id: str | None = None,
        supersedes: str | None = None,
        invalidates: Sequence[str] | None = None,
        relationships: Sequence[Mapping[str, Any]] | None = None,
    ) -> Call[WrittenRecord]:
        """Store a note. One that is already held is returned instead."""
        return Call("POST", "/memories", WrittenRecord, given_fields(locals()))

    @operation
    def add_many(
        self,
        content: str | Sequence[str | Mapping[str, Any]],
        *,
        split_on: str | None = None,
        memory_type: MemoryType | None = None,
        user_id: str | None = None,
        project_id: str | None = None,
        agent_id: str | None = None,
    ) -> Call[BulkImported]:
        """Store a list of notes, or a text in which lines of `---` part them."""
        return Call("POST", "/memories/bulk", BulkImported, given_fields(locals()))

    @operation
    def get(self, memory_id: str, *, user_id: str | None = None) -> Call[MemoryRecord]:
        return Call("GET", memory_path(memory_id), MemoryRecord, {"user_id": user_id})

    @operation
    def update(
        self,
        memory_id: str,
        *,
        content: str | None = None,
        importance: float | None = None,
        memory_type: MemoryType | None = None,
        tags: Sequence[str] | None = None,
        user_id: str | None = None,
    ) -> Call[MemoryRecord]:
        """Change a note. Its earlier version is kept."""
        fields = given_fields(locals(), "memory_id")
        return Call("PATCH", memory_path(memory_id), MemoryRecord, fields)

    @operation
    def delete(self, memory_id: str, *, user_id: str | None = None) -> Call[MemoryDeleted]:
        """Erase a note for good."""
        fields = {"user_id": user_id}
        return Call("DELETE", memory_path(memory_id), MemoryDeleted, fields, repeatable=False)

    @operation
    def memories(
        self,
        *,
        user_id: str | None = None,
        memory_type: MemoryType | None = None,
        layer: LayerName | None = None,
        tag: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Call[Page[MemoryRecord]]:
        return Call("GET", "/memories", Page[MemoryRecord], given_fields(locals()))

    @operation
    def search(
        self,
        query: str,
        *,
        memory_kind: MemoryKind | None = None,
        user_id: str | None = None,
        project_id: str | None = None,
        agent_id: str | None = None,
        session_id: str | None = None,
        include_shared: bool | None = None,
        memory_type: MemoryType | None = None,
        limit: int | None = None,
        min_confidence: float | None = None,
        temporal_weight: float | None = None,
        entity_weight: float | None = None,
        time_window_start: When | None = None,
        time_window_end: When | None = None,
        agent_roles: Sequence[str] | None = None,
    ) -> Call[list[SearchHit]]:
        """Search notes and lessons and, if the key has the forensic right, evidence."""
        return Call("POST", "/search", list[SearchHit], given_fields(locals()))

    @operation
    def chat(
        self,
        question: str,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        include_shared: bool | None = None,
        context_limit: int | None = None,
    ) -> Call[ChatAnswer]:
        """Have the server's LLM answer from notes and lessons."""
        return Call("POST", "/chat", ChatAnswer, given_fields(locals()), repeatable=False)

    @operation
    def record_evidence(
        self,
        content: str,
        *,
        memory_type: MemoryType | None = None,
        task_id: str | None = None,
        event_type: str | None = None,
        gateway_id: str | None = None,
        user_id: str | None = None,
        project_id: str | None = None,
        agent_id: str | None = None,
        session_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        allowed_roles: Sequence[str] | None = None,
        trust: TrustName | None = None,
        parent_id: str | None = None,
        idempotency_key: str | None = None,
    ) -> Call[WrittenRecord]:
        """Store proof of what an agent did. It can never be changed."""
        fields = given_fields(locals())
        fields |= {
            "memory_kind": "evidence",
            "idempotency_key": idempotency_key or uuid.uuid4().hex,
        }
        return Call("POST", "/memories", WrittenRecord, fields)

    @operation
    def forensic(
        self,
        query: str | None = None,
        *,
        task_id: str | None = None,
        session_id: str | None = None,
        gateway_id: str | None = None,
        agent_id: str | None = None,
        event_type: str | None = None,
        artifact_ref: str | None = None,
        user_id: str | None = None,
        time_window_start: When | None = None,
        time_window_end: When | None = None,
        agent_roles: Sequence[str] | None = None,
        include_content: bool | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Call[EvidencePage]:
        """List evidence in the order in which it was written."""
        return Call("POST", "/api/v1/recall/forensic", EvidencePage, given_fields(locals()))

    @operation
    def propose(
        self,
        content: str,
        *,
        summary: str,
        agent_id: str,
        source: ProposalSource = "task_close",
        user_id: str | None = None,
        confidence: float | None = None,
        risk_flags: Sequence[str] | None = None,
        source_task_id: str | None = None,
        source_session_id: str | None = None,
        source_evidence_ids: Sequence[str] | None = None,
    ) -> Call[LessonProposal]:
        """Put a lesson up for review."""
        return Call("POST", PROPOSALS, LessonProposal, given_fields(locals()), repeatable=False)

    @operation
    def proposals(
        self,
        *,
        status: ProposalStatus | None = None,
        source: ProposalSource | None = None,
        user_id: str | None = None,
        all_users: bool | None = None,
        limit: int | None = None,
    ) -> Call[list[LessonProposal]]:
        """List proposed lessons, by default the pending ones, soonest deadline first."""
        return Call("GET", PROPOSALS, list[LessonProposal], given_fields(locals()))

    @operation
    def review(
        self,
        proposal_id: str,
        decision: DecisionName,
        *,
        actor: str,
        edited_content: str | None = None,
        notes: str | None = None,
    ) -> Call[ReviewOutcome]:
        """Approve, deny, edit or inspect a proposed lesson. `actor` is who decides."""
        fields = given_fields(locals(), "proposal_id")
        path = f"{PROPOSALS}/{quote(proposal_id, safe='')}/action"
        return Call("POST", path, ReviewOutcome, fields, repeatable=False)
