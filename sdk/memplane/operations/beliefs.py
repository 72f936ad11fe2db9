from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from memplane.calls import Call, operation
from memplane.operations.evidence import given_fields
from memplane.types.base import ScopeName
from memplane.types.beliefs import BeliefChanges, Erased, ExtractionQueued, History, Why


class BeliefOperations:
    @operation
    def apply(
        self,
        ops: Sequence[Mapping[str, Any]],
        *,
        user_id: str | None = None,
        project_id: str | None = None,
        agent_id: str | None = None,
        session_id: str | None = None,
        scope: ScopeName | None = None,
    ) -> Call[BeliefChanges]:
        """Run ADD, UPDATE, SUPERSEDE, INVALIDATE and MERGE operations in order, with no LLM."""
        return Call("POST", "/v1/ops", BeliefChanges, given_fields(locals()), repeatable=False)

    @operation
    def history(
        self,
        *,
        user_id: str | None = None,
        project_id: str | None = None,
        agent_id: str | None = None,
        session_id: str | None = None,
        include_invalidated: bool = True,
        current_only: bool = False,
        topic_key: str | None = None,
        topic_prefix: str | None = None,
        limit: int | None = None,
        offset: int | None = None,
    ) -> Call[History]:
        """List beliefs, current and past, the latest change first."""
        return Call("POST", "/v1/history", History, given_fields(locals()))

    @operation
    def correct(
        self,
        memory_id: str,
        new_value: str,
        *,
        confidence: float | None = None,
        user_id: str | None = None,
    ) -> Call[BeliefChanges]:
        """Replace a belief. The old one stays in history."""
        return Call("POST", "/v1/correct", BeliefChanges, given_fields(locals()), repeatable=False)

    @operation
    def forget(
        self, memory_id: str, *, reason: str | None = None, user_id: str | None = None
    ) -> Call[BeliefChanges]:
        """Stop recalling a belief. Its text stays in history; `erase` removes it."""
        fields = {"memory_id": memory_id, "reason": reason, "user_id": user_id}
        return Call("POST", "/v1/forget", BeliefChanges, fields, repeatable=False)

    @operation
    def erase(
        self,
        *,
        user_id: str | None = None,
        memory_ids: Sequence[str] | None = None,
        session_id: str | None = None,
        project_id: str | None = None,
        all: bool = False,
        dry_run: bool = False,
    ) -> Call[Erased]:
        """Remove memories for good, with their history and what was derived from them."""
        return Call("POST", "/v1/erase", Erased, given_fields(locals()), repeatable=dry_run)

    @operation
    def extract(self, *, user_id: str | None = None) -> Call[ExtractionQueued]:
        """Queue extraction for messages that have had none: one user's, or else everyone's."""
        return Call("POST", "/v1/extract", ExtractionQueued, {"user_id": user_id})

    @operation
    def why(self, memory_id: str, *, user_id: str | None = None) -> Call[Why]:
        """Trace a memory: its sources, its revisions, and what it replaced or was replaced by."""
        return Call("GET", f"/v1/why/{quote(memory_id, safe='')}", Why, {"user_id": user_id})
