"""Changing and listing beliefs, with no LLM."""

import logging
from collections.abc import Sequence

from django.db import DatabaseError
from django.db.models.functions import Left
from django.db.models.lookups import Exact
from django.utils import timezone
from pydantic import Field

from beliefs.applying import add_up, apply_step, refused, unknown_target
from beliefs.models import Belief
from beliefs.ops import FAILED, Op
from beliefs.steps import Author, prepare
from beliefs.timeline import of_topic, true_at
from memory.access.caller import Caller, needs
from memory.access.reach import readable_by
from memory.inputs import Identifier, Input, Label, ScopedWrite, ScopeIds, Share, Statement, Text
from memory.models import Memory, Right, Status
from memory.ranking import collapse
from memory.recall.entries import read_entries
from memory.recall.filters import within_scope
from memory.recall.replies import belief_reply
from memory.writing.store import changing
from memplane.types.beliefs import BeliefChanges, History

logger = logging.getLogger(__name__)

MOST_OPS = 5000


class OpsRequest(ScopedWrite):
    ops: list[Op] = Field(max_length=MOST_OPS)


class TargetRequest(Input):
    memory_id: Identifier
    user_id: Identifier = ""
    """If given, the belief must be this user's."""


class CorrectRequest(TargetRequest):
    new_value: Statement
    confidence: Share = 0.95


class ForgetRequest(TargetRequest):
    reason: Text = ""


class HistoryRequest(ScopeIds):
    include_invalidated: bool = True
    current_only: bool = False
    topic_key: Label = ""
    topic_prefix: Label = ""
    limit: int = Field(100, ge=1, le=500)
    offset: int = Field(0, ge=0, le=10**9)


@needs(Right.WRITE)
def apply_ops(caller: Caller, request: OpsRequest) -> BeliefChanges:
    """Add, update, supersede, invalidate or merge beliefs.

    Operations run in order, each in its own transaction. One that fails is listed in `errors`.
    """
    return _run(Author(caller, caller.user(request.user_id), request, "manual"), request.ops)


@needs(Right.WRITE)
def correct(caller: Caller, request: CorrectRequest) -> BeliefChanges:
    """Replace a belief. The old one stays in history."""
    op = Op(op="SUPERSEDE", content=request.new_value, confidence=request.confidence)
    return _run_on_target(caller, request, op, "correction")


@needs(Right.WRITE)
def forget(caller: Caller, request: ForgetRequest) -> BeliefChanges:
    """Stop recalling a belief. Its text stays in history, unless it is erased."""
    return _run_on_target(caller, request, Op(op="INVALIDATE", reason=request.reason), "forget")


@needs(Right.READ)
def history(caller: Caller, request: HistoryRequest) -> History:
    """List a user's beliefs, current and past, the latest change first."""
    user_id = caller.user(request.user_id)
    in_scope = within_scope(request.project_id, request.agent_id, request.session_id)
    topic = collapse(request.topic_key)
    beliefs = of_topic(topic) if topic else Belief.objects.all()
    beliefs = readable_by(caller, beliefs.filter(in_scope, space__user_id=user_id))
    if not request.include_invalidated:
        beliefs = beliefs.exclude(status=Status.INVALIDATED)
    if request.current_only:
        beliefs = beliefs.filter(true_at(timezone.now()))
    if prefix := request.topic_prefix:
        # Not `startswith`, which ignores case on SQLite alone.
        beliefs = beliefs.filter(Exact(Left("topic_key", len(prefix)), prefix))
    newest_first = ("-recorded_at", "-pk")
    page = slice(request.offset, request.offset + request.limit)
    ids = list(beliefs.order_by(*newest_first).values_list("pk", flat=True)[page])
    entries = read_entries(Memory.objects.filter(pk__in=ids).order_by(*newest_first))
    return History(count=len(entries), beliefs=[belief_reply(entry, user_id) for entry in entries])


def _run_on_target(caller: Caller, request: TargetRequest, op: Op, source: str) -> BeliefChanges:
    op.target_id = request.memory_id
    named = caller.user_or_shared(request.user_id)
    owners = Belief.objects.filter(space__tenant_id=caller.tenant_id).with_public_ids(op.target_id)
    if (owner := owners.values_list("space__user_id", flat=True).first()) is None:
        return refused(op.op, unknown_target(op.op, bool(named)))
    return _run(Author(caller, named or owner, ScopedWrite(), source, bool(named)), [op])


def _run(author: Author, ops: Sequence[Op]) -> BeliefChanges:
    total = BeliefChanges()
    steps = prepare(author, ops)
    for step in steps:
        try:
            with changing(author.caller, author.user_id) as change:
                change.refreshes_indexes = step is steps[-1]
                result = apply_step(change, step)
                if not result.ok:
                    change.discard()
        except DatabaseError as error:
            logger.error("%s failed: %s", step.op.op, type(error).__name__)
            result = refused(step.op.op, FAILED)
        add_up(total, result)
    return total
