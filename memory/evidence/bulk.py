"""Importing many memories at once, from Markdown or JSON."""

import re
from collections import Counter
from typing import Any
from uuid import uuid4

from django.conf import settings
from pydantic import Field, ValidationError

from memory.access.caller import Caller, needs
from memory.api.formats import parse_json
from memory.batches import in_batches
from memory.errors import InvalidInput
from memory.evidence.idempotency import replayed
from memory.evidence.requests import WriteRequest
from memory.evidence.sameness import audience
from memory.evidence.write import Draft, add_drafts, embed, with_fingerprints
from memory.inputs import ScopeIds
from memory.models import Kind, Memory, Right
from memory.writing.store import Change, changing
from memplane.types.evidence import BulkImported, MemoryType

RULE = "\n---\n"
# The same line as editors leave it: with spaces around it, or first or last in the file.
RULE_LINE = re.compile(r"^[^\S\n]*+---[^\S\n]*+$", re.MULTILINE)
JSON_ARRAY = re.compile(r'\[\s*(?:\{\s*["\']|"|\]\s*$)')
WRAPPED_ARRAY = re.compile(r'\s*(?:```json|//)[^\n]*\n\s*\[\s*\{\s*"')
PROOF_TYPES = ("user_action", "external", "failure")
PROOF_IDS = ("task_id", "session_id", "gateway_id", "event_type")


class BulkRequest(ScopeIds):
    content: str | list[Any]
    """A text to split, or a JSON array of texts or of writes."""
    split_on: str = Field(default=RULE, min_length=1)
    memory_type: MemoryType = "observation"


@needs(Right.WRITE)
def import_memories(caller: Caller, request: BulkRequest) -> BulkImported:
    """Store many memories: all of them or, if one is faulty, none. Known texts are skipped."""
    user_id = caller.user_or_shared(request.user_id)
    rows = _rows(request)
    if len(rows) > settings.MAX_MESSAGES:
        limit = f"{settings.MAX_MESSAGES} memories (MEMPLANE_MAX_MESSAGES)"
        raise InvalidInput(f"A call takes at most {limit}.", "content")
    drafts = [Draft(caller, _write(request, at, row)) for at, row in enumerate(rows)]
    if not drafts:
        return BulkImported(imported=0, duplicates_skipped=0)
    # They share one time, so ascending ids keep the file's order wherever ids break the tie.
    for draft, uid in zip(drafts, sorted(uuid4() for _ in drafts), strict=True):
        draft.memory.uid = uid
    vectors = embed(*drafts)
    with changing(caller, user_id) as change:
        new = _unknown(change, caller, drafts)
        add_drafts(change, new, vectors)
    return BulkImported(
        imported=len(new),
        duplicates_skipped=len(drafts) - len(new),
        redactions=sum((draft.redactor.found for draft in drafts), Counter()),
    )


def has_any(fields: dict[str, Any], names: tuple[str, ...]) -> bool:
    """Whether a write gives any of these, at the top or in its metadata."""
    metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
    return any(place.get(name) not in (None, "") for place in (fields, metadata) for name in names)


def _rows(request: BulkRequest) -> list[Any]:
    rows = request.content
    if isinstance(rows, str):
        text = _with_line_feeds(rows.removeprefix("\ufeff"))
        if WRAPPED_ARRAY.match(text):
            raise InvalidInput("Remove the code fence or comment around the JSON array.", "content")
        if JSON_ARRAY.match(text.lstrip()):
            rows = _parse(text)
        elif (separator := _with_line_feeds(request.split_on)) == RULE:
            rows = RULE_LINE.split(text)
        else:
            rows = text.split(separator)
    return [row for row in rows if not isinstance(row, str) or row.strip()]


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _parse(text: str) -> list[Any]:
    try:
        return parse_json(text)
    except InvalidInput as error:
        raise InvalidInput(str(error).replace("The body", "The array"), "content") from None


def _write(request: BulkRequest, at: int, row: Any) -> WriteRequest:
    given = row if isinstance(row, dict) else {"content": row}
    given = {name: value for name, value in given.items() if value is not None}
    if given.get("user_id", request.user_id) != request.user_id:
        raise InvalidInput("One call imports for one user_id.", "content", at, "user_id")
    fields = request.model_dump(exclude={"content", "split_on"}) | given
    memory_type = fields["memory_type"]
    if memory_type in PROOF_TYPES or (memory_type == "observation" and has_any(given, PROOF_IDS)):
        fields.setdefault("memory_kind", Kind.EVIDENCE.value)
    try:
        return WriteRequest.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InvalidInput(problem["msg"], "content", at, *problem["loc"]) from None


def _unknown(change: Change, caller: Caller, drafts: list[Draft]) -> list[Draft]:
    known = {
        _identity(memory)
        for batch in in_batches({draft.memory.fingerprint for draft in drafts})
        for memory in with_fingerprints(change.space_id, batch).latest_versions()
        if caller.may_see(memory.allowed_roles)
    }
    new, keyed = [], dict[str, str]()
    for draft in drafts:
        memory = draft.memory
        if not draft.key:
            is_new = _identity(memory) not in known
        elif keyed.get(draft.key, memory.fingerprint) != memory.fingerprint:
            raise InvalidInput("Two different rows have one idempotency_key.", "content")
        else:
            is_new = draft.key not in keyed
            is_new &= not replayed(caller, change.space_id, draft.key, memory)
            keyed[draft.key] = memory.fingerprint
        if is_new:
            known.add(_identity(memory))
            new.append(draft)
    return new


def _identity(memory: Memory) -> tuple[object, ...]:
    return (memory.fingerprint, memory.content.lower(), audience(memory))
