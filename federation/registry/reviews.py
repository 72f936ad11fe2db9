"""Changing tasks. One that closes leaves evidence, from which reflection starts."""

from collections.abc import Callable
from typing import Any

from django.utils import timezone
from pydantic import Field

from federation.ledger.record import record
from federation.models import Entry, Task
from federation.registry.rules import result_fault, task_fault
from federation.registry.tasks import InSpace, NamedTask, find_task, reply_of, task_entry
from federation.swarm import locked_swarm
from memory.access.caller import Caller, needs
from memory.embeddings.vectors import Vectors
from memory.errors import Refusal
from memory.evidence.requests import WriteRequest
from memory.evidence.write import Draft, embed, store
from memory.inputs import Identifier, Label, Metadata, Text
from memory.models import Right, Trust
from memory.redaction import Redactor, redact
from memory.writing.store import changing
from memplane.types import swarm as replies

LONGEST_QUOTE = 10_000
REWORK = {"status": "pending", "review_status": "needs_input", "refine_status": "needs_revision"}
AFTER_DECISION = {
    "approve": {"status": "done", "review_status": "passed", "refine_status": "approved"},
    "needs_info": REWORK,
    "rework": REWORK,
    "block": {"status": "blocked", "review_status": "blocked", "refine_status": "needs_revision"},
}
EVENT_OF_STATUS = {
    "pending": "lease_expired",
    "blocked": "lease_expired",
    "claimed": "task_claimed",
    "in_progress": "task_claimed",
    "done": "task_completed",
    "cancelled": "task_cancelled",
}


class TaskChange(NamedTask):
    status: replies.TaskStatus | None = None
    owner_id: Label | None = None
    lane: Label | None = None
    priority: replies.Priority | None = None
    risk_score: int | None = Field(None, ge=0, le=100)
    completion_criteria: Text | None = None
    review_status: replies.ReviewStatus | None = None
    reviewer_id: Label | None = None
    evidence: Text | None = None
    metadata: Metadata | None = None
    """Replaces the whole of it."""


class Review(NamedTask):
    reviewer_id: Label
    decision: replies.Decision
    notes: Text


class Result(NamedTask):
    reviewer_id: Label = "completion-reviewer"
    outcome: Text = ""
    evidence: Text = ""
    files_touched: list[Text] = Field([], max_length=10_000)
    tests: list[Text] = Field([], max_length=10_000)


class RefineRequest(InSpace):
    limit: int = Field(100, ge=1, le=1000)
    owner: Identifier = ""


@needs(Right.WRITE)
def update_task(caller: Caller, request: TaskChange) -> replies.Task:
    """Change a task. Its review, and lifting a block that a review or its risk set, need review."""
    fields = request.model_dump(exclude={"task_id"}, exclude_none=True)
    if not fields:
        raise Refusal("No fields to update")
    for name in fields.keys() & {"completion_criteria", "evidence", "metadata"}:
        fields[name] = Redactor().json(fields[name])

    def apply(task: Task) -> Entry | None:
        before = _in_dag(task)
        is_held = task.status == "blocked" and task.review_status in ("needs_input", "blocked")
        is_lifted = is_held and request.status not in (None, task.status)
        if is_lifted or fields.keys() & {"review_status", "reviewer_id"}:
            caller.require(Right.REVIEW)
        _set(task, **fields)
        return _moved(task, before)

    return reply_of(_change(caller, request.task_id, apply))


@needs(Right.REVIEW)
def review_task(caller: Caller, request: Review) -> replies.Task:
    """Approve a task as done, send it back, or block it."""
    review = (request.reviewer_id, request.decision, redact(request.notes))
    return reply_of(_change(caller, request.task_id, lambda task: _decide(task, *review)))


@needs(Right.REVIEW)
def review_result(caller: Caller, request: Result) -> replies.Verdict:
    """Close a task if its result is specific enough, or else send it back."""
    fault = result_fault(request.outcome, request.evidence, request.files_touched + request.tests)
    reason = fault or "The result is specific and has evidence."
    lines = [request.outcome, request.evidence]
    lines += [f"Files: {', '.join(request.files_touched)}"] if request.files_touched else []
    lines += [f"Tests: {', '.join(request.tests)}"] if request.tests else []

    def apply(task: Task) -> Entry | None:
        if not fault:
            task.evidence = redact("\n".join(lines))
        return _decide(task, request.reviewer_id, "rework" if fault else "approve", reason)

    _change(caller, request.task_id, apply)
    return replies.Verdict(result="rework" if fault else "approved", reason=reason)


@needs(Right.REVIEW)
def refine_tasks(caller: Caller, request: RefineRequest) -> replies.Refined:
    """Approve the wording of pending tasks that are clear enough, and send the others back."""
    with changing(caller, caller.user_or_shared(request.user_id)) as change:
        tasks = Task.objects.filter(
            space_id=change.space_id, status="pending", refine_status="pending"
        )
        if request.owner:
            tasks = tasks.filter(owner_id=request.owner)
        chosen = list(tasks.select_related("space")[: request.limit])
        # Vague wording is no failure of the work, so these leave no evidence to reflect on.
        sent_back = []
        for task in chosen:
            _set(task, refined_at=change.now, refine_status="approved")
            if fault := task_fault(task.task):
                task.metadata["review_notes"] = fault
                sent_back.append(_sent_back(task, fault))
            task.save()
        with locked_swarm(caller.tenant_id) as swarm:
            record(swarm, caller.actor, sent_back)
    return replies.Refined(approved=len(chosen) - len(sent_back), needs_revision=len(sent_back))


def _change(caller: Caller, task_id: str, apply: Callable[[Task], Entry | None]) -> Task:
    # A trial run gives the evidence's text, to embed it before the transaction opens.
    task = find_task(caller, task_id)
    trial = _evidence(caller, task, apply(task))
    vectors = embed(trial) if trial else None
    with changing(caller, task.space.user_id) as change, locked_swarm(caller.tenant_id) as swarm:
        task = find_task(caller, task_id)
        entry = apply(task)
        task.trust = Trust.lowest(task.trust, caller.trust)
        task.save()
        change.announce("task.changed", task_id=task_id, status=task.status)
        if draft := _evidence(caller, task, entry):
            store(change, draft, vectors or Vectors())
        record(swarm, caller.actor, [entry] if entry else [])
    return task


def _decide(task: Task, reviewer_id: str, decision: str, notes: str) -> Entry | None:
    before, now = _in_dag(task), timezone.now()
    line = f"[{now:%Y-%m-%d %H:%M} UTC] {reviewer_id}, {decision}: {notes}"
    _set(task, reviewer_id=reviewer_id, reviewed_at=now, **AFTER_DECISION[decision])
    task.review_notes = f"{task.review_notes}\n{line}".lstrip()
    if AFTER_DECISION[decision] is REWORK:
        return _sent_back(task, notes)
    return _moved(task, before, notes)


def _in_dag(task: Task) -> tuple[str, str]:
    """The event that gives the DAG this task's state, and who works on it."""
    event_type = EVENT_OF_STATUS[task.status]
    return event_type, task.owner_id if event_type == "task_claimed" else ""


def _moved(task: Task, before: tuple[str, str], notes: str = "") -> Entry | None:
    event_type, _ = after = _in_dag(task)
    if after == before:
        return None
    if event_type == "task_completed":
        return task_entry(event_type, task, evidence=(task.evidence or notes)[:LONGEST_QUOTE])
    return task_entry(event_type, task, gateway_id=task.owner_id or None)


def _sent_back(task: Task, reason: str) -> Entry:
    _set(task, retry_count=task.retry_count + 1, **REWORK)
    quoted = {"reason": reason[:LONGEST_QUOTE], "evidence": task.evidence[:LONGEST_QUOTE]}
    return task_entry("task_failed", task, **quoted)


def _evidence(caller: Caller, task: Task, entry: Entry | None) -> Draft | None:
    if entry is None or entry.event_type not in ("task_completed", "task_failed"):
        return None
    has_failed, said = entry.event_type == "task_failed", entry.payload
    completed = f"Completed: {said['title']}\n{said['evidence']}"
    failed = said.get("reason", "").strip() or f"Failed: {said['title']}"
    fields = {
        "content": failed if has_failed else completed,
        "memory_kind": "evidence",
        "memory_type": "failure" if has_failed else "observation",
        "user_id": task.space.user_id,
        "agent_id": task.owner_id,
        "project_id": task.project,
        "scope": "user",
        "trust": task.trust,
        "task_id": entry.task_id,
        "event_type": entry.event_type,
        "metadata": {
            "source": "task_registry",
            "title": said["title"],
            "risk_score": task.risk_score,
        },
    }
    return Draft(caller, WriteRequest.model_validate(fields))


def _set(task: Task, **fields: Any) -> None:
    for name, value in fields.items():
        setattr(task, name, value)
