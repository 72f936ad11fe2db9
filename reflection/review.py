"""Deciding on a proposal. Each decision holds its space's lock, so only one of two can win."""

from contextlib import suppress

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field, model_validator

from memory.access.caller import Caller, needs
from memory.embeddings.vectors import Vectors
from memory.errors import Conflict, NotFound
from memory.evidence.requests import WriteRequest
from memory.evidence.write import Draft, add_drafts, close, embed
from memory.inputs import Input, Label, Text
from memory.models import Link, Memory, Right, Space, Status
from memory.redaction import redact
from memory.writing.store import Change, changing_space
from memplane.types.evidence import DecisionName, ReviewOutcome, TimeoutsProcessed
from reflection.models import Decision, Proposal
from reflection.queue import RELATED, OneProposal, find_proposal, id_of, reviewable

TIMEOUT = "timeout_accept"


class ReviewRequest(OneProposal):
    actor: Label = Field(min_length=1)
    """Who decides. The key or login is recorded beside it."""
    decision: DecisionName
    notes: Text = ""
    edited_content: Text = ""

    @model_validator(mode="after")
    def _edit_has_text(self) -> ReviewRequest:
        if self.decision == "edit" and not self.edited_content.strip():
            raise ValueError("an edit needs edited_content")
        return self


@needs(Right.REVIEW)
def review(caller: Caller, request: ReviewRequest) -> ReviewOutcome:
    """Approve, deny, edit or inspect a proposed lesson.

    An edit accepts it with new text or, once it is accepted, replaces its lesson.
    """
    proposal = find_proposal(caller, request.proposal_id)
    step = Decision(
        decision=request.decision,
        actor=redact(request.actor)[:255],
        via=caller.actor,
        notes=redact(request.notes),
    )
    edited = request.edited_content if request.decision == "edit" else ""
    proposal, replaced = _decide(caller, proposal, step, edited)
    return ReviewOutcome(
        proposal_id=str(proposal.uid),
        decision=request.decision,
        status=proposal.status,  # type: ignore[arg-type]
        memory_id=id_of(proposal.superseded_by or proposal.memory),
        supersedes_id=id_of(replaced),
    )


@needs(Right.REVIEW)
def process_timeouts(caller: Caller, request: Input) -> TimeoutsProcessed:
    """Accept the lessons whose review window has ended. This also runs every minute."""
    return TimeoutsProcessed(processed=accept_overdue(reviewable(caller)), timestamp=timezone.now())


def accept_overdue(proposals: QuerySet[Proposal]) -> int:
    overdue = proposals.filter(
        status=Proposal.Status.PENDING, needs_person=False, expires_at__lte=timezone.now()
    )
    accepted = 0
    for proposal in overdue.select_related("space").order_by("expires_at"):
        system = Caller(proposal.tenant_id, "system", roles=("*",))
        # A person may have decided, or erased it, since the query.
        with suppress(Conflict, NotFound):
            _decide(system, proposal, Decision(decision=TIMEOUT, actor="system", via="system"))
            accepted += 1
    return accepted


def _decide(
    caller: Caller, seen: Proposal, step: Decision, edited: str = ""
) -> tuple[Proposal, Memory | None]:
    """Returns the proposal as it now is, and the lesson that the decision replaced."""
    _check(seen, step.decision)
    accepts = step.decision not in ("deny", "inspect")
    lesson = _lesson(caller, seen, edited or seen.content, step.decision) if accepts else None
    vectors = embed(lesson) if lesson else Vectors()
    replaced = None
    try:
        with changing_space(seen.space_id, caller.actor) as change:
            proposal = Proposal.objects.select_related(*RELATED).get(pk=seen.pk)
            _check(proposal, step.decision)
            step.earlier_content = proposal.content if edited else ""
            if lesson:
                replaced = _accept(change, proposal, lesson, vectors)
            elif step.decision == "deny":
                _deny(change, proposal)
            if step.decision != "inspect":
                proposal.updated_at = change.now
                proposal.save()
            step.proposal, step.created_at = proposal, change.now
            step.save()
            change.announce(
                "proposal.decided",
                proposal_id=str(proposal.uid),
                decision=step.decision,
                status=proposal.status,
            )
    except Space.DoesNotExist, Proposal.DoesNotExist:
        raise NotFound("Proposal not found") from None
    return proposal, replaced


def _check(proposal: Proposal, decision: str) -> None:
    is_allowed = decision == "inspect" or (decision == "edit" and proposal.is_accepted)
    if not (proposal.is_pending or is_allowed):
        raise Conflict(f"This proposal is already {proposal.status.replace('_', ' ')}.")


def _lesson(caller: Caller, proposal: Proposal, content: str, decision: str) -> Draft:
    request = WriteRequest.model_validate(
        {
            "content": content,
            "memory_type": "lesson",
            "user_id": proposal.space.user_id,
            "scope": proposal.scope,
            "project_id": proposal.project_id,
            "agent_id": proposal.agent_id,
            "session_id": proposal.source_session_id,
            "allowed_roles": proposal.allowed_roles,
            "confidence": proposal.confidence,
            "metadata": {
                "source": "reflection",
                "proposal_id": str(proposal.uid),
                "source_task_id": proposal.source_task_id or None,
                "source_session_id": proposal.source_session_id or None,
                "source_evidence_ids": proposal.source_evidence_ids,
            },
        }
    )
    # Its trust is the reviewer's: one that rests on external text never gets here without a person.
    lesson = Draft(caller, request)
    lesson.memory.source = "reflection"
    lesson.memory.review_status = "accepted_by_timeout" if decision == TIMEOUT else "accepted"
    return lesson


def _accept(change: Change, proposal: Proposal, lesson: Draft, vectors: Vectors) -> Memory | None:
    new = lesson.memory
    old = proposal.replaces if proposal.is_pending else proposal.memory
    if proposal.is_pending and proposal.is_renewal and old and new.content == proposal.content:
        proposal.status, proposal.memory = new.review_status, old
        if new.review_status == "accepted" and old.content == new.content:
            change.revise(old, review_status=new.review_status)
        return None

    add_drafts(change, [lesson], vectors)
    sources = proposal.evidence.values_list("pk", flat=True)
    Link.objects.bulk_create(
        Link(origin=new, type=Link.Type.DERIVED_FROM, target_id=pk) for pk in sources
    )
    if old:
        close(change, old, new, Status.SUPERSEDED)
    if proposal.is_pending:
        proposal.status, proposal.memory, proposal.content = new.review_status, new, new.content
    else:
        proposal.status, proposal.superseded_by = Proposal.Status.SUPERSEDED, new
    return old


def _deny(change: Change, proposal: Proposal) -> None:
    proposal.status = Proposal.Status.REJECTED
    old = proposal.replaces
    if proposal.is_renewal and old and old.content == proposal.content:
        close(change, old, None, Status.INVALIDATED)
