"""What use does to a memory: reports on injections, and reinforcement by hand."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from memory.access.caller import Caller, needs
from memory.access.reach import readable_by
from memory.dynamics.curve import Vitals, rescore, standing, time_constant
from memory.dynamics.injections import read_injection
from memory.dynamics.models import UsageReport, Use
from memory.dynamics.reaching import among
from memory.errors import NotFound
from memory.evidence.records import OneMemory, find_named
from memory.evidence.replies import records
from memory.inputs import Identifier, Input, Share, Text
from memory.models import Memory, Right, Space, Status
from memory.models.record import parse_public_id
from memory.recall.lines import STATEMENT_KINDS
from memory.redaction import redact
from memory.writing.store import Change, changing, changing_space
from memplane.types.dynamics import CurvePoint, MemoryLife, MemoryUse, UsageReported
from memplane.types.evidence import MemoryRecord

CONTEXT_CHARACTERS = 200
CURVE_POINTS = 60
LATEST_USES = 100
STANDING = ["importance", "decay_acceleration", "decay_score", "layer", "revision"]
ACCESS = ["access_count", "last_accessed_at"]


class FeedbackRequest(Input):
    injection_id: Text
    used_ids: list[Identifier] | None = None
    """Without it, all that was injected was used. Ids that were not injected are ignored."""
    context: Text = ""
    """What they were used for. The first 200 characters are logged."""
    session_id: Identifier = ""
    user_id: Identifier = ""
    """If given, the injection must be this user's."""


class ReinforceRequest(OneMemory):
    amount: Share = 0.1


@needs(Right.WRITE)
def report_usage(caller: Caller, request: FeedbackRequest) -> UsageReported:
    """Say which injected memories were used. Those grow stronger, and the others fade sooner.

    Only the first report on an injection counts.
    """
    injection = read_injection(caller.tenant_id, request.injection_id)
    user_id = caller.user_or_shared(request.user_id)
    own = Space.objects.filter(pk=injection.space_id).first()
    if injection.space_id and (own is None or user_id not in ("", own.user_id)):
        raise NotFound("Injection not found")
    readable = among(readable_by(caller, Memory.objects.all()))
    offered = Memory.objects.filter(readable, pk__in=injection.memory_ids)
    by_space = defaultdict(list)
    for pk, space_id in offered.values_list("pk", "space_id"):
        by_space[space_id].append(pk)
    named = None if request.used_ids is None else set(map(parse_public_id, request.used_ids))
    context = redact(request.context)[:CONTEXT_CHARACTERS] if own else ""

    reply = UsageReported(used_ids=[], ignored_ids=[])
    for space_id, ids in by_space.items():
        with changing_space(space_id, caller.actor) as change:
            memories = list(Memory.objects.filter(pk__in=ids).order_by("pk"))
            used = [memory for memory in memories if named is None or memory.uid in named]
            ignored = [memory for memory in memories if memory not in used]
            reply.used_ids += [memory.public_id for memory in used]
            reply.ignored_ids += [memory.public_id for memory in ignored]
            counts = {"injected": len(memories), "used": len(used)}
            _, is_first = UsageReport.objects.get_or_create(
                space_id=space_id, nonce=injection.nonce, defaults=counts
            )
            if not is_first:
                reply.duplicate = True
                continue
            _apply(change, used, ignored)
            logged = {"context": context, "session_id": request.session_id, "trigger": "feedback"}
            Use.objects.bulk_create(
                Use(space_id=injection.space_id or space_id, memory=memory, **logged)
                for memory in used
            )
    return reply


@needs(Right.WRITE)
def reinforce(caller: Caller, request: ReinforceRequest) -> MemoryRecord:
    """Raise a memory's importance, to at most 1."""
    with changing(caller, find_named(caller, request).space.user_id) as change:
        memory = find_named(caller, request)
        _raise_importance(memory, request.amount)
        _save(change, [memory], STANDING)
        Use.objects.create(space_id=memory.space_id, memory=memory, trigger="reinforce")
        change.announce("memory.reinforced", memory_ids=[memory.public_id], amount=request.amount)
        return records([memory], MemoryRecord)[0]


@needs(Right.READ)
def life(caller: Caller, request: OneMemory) -> MemoryLife:
    """Show a memory's decay curve and its uses."""
    memory = find_named(caller, request)
    vitals = Vitals.of(memory)
    idle_days = (timezone.now() - vitals.idle_since).days
    span = max(min(3 * time_constant(memory.memory_type), 365), idle_days)
    step = timedelta(days=-(-span // CURVE_POINTS))
    moments = [vitals.idle_since + step * point for point in range(CURVE_POINTS + 1)]
    curve: list[Any] = [(at, *standing(vitals, at)) for at in moments]
    return MemoryLife(
        memory_id=memory.public_id,
        curve=[CurvePoint(at=at, score=score, layer=layer) for at, score, layer in curve],
        uses=[
            MemoryUse(
                memory_id=memory.public_id,
                accessed_at=use.accessed_at,
                context=use.context,
                session_id=use.session_id or None,
                trigger=use.trigger,  # type: ignore[arg-type]
            )
            for use in memory.uses.order_by("-pk")[:LATEST_USES]
        ],
    )


def rescore_edited(change: Change) -> None:
    """An edit to a memory's type, importance or trust may move it to another layer."""
    for memory in change.revised:
        if memory.kind in STATEMENT_KINDS and memory.status == Status.ACTIVE:
            rescore(memory, change.now)
            memory.save(update_fields=["decay_score", "layer"])


def _apply(change: Change, used: Sequence[Memory], ignored: Sequence[Memory]) -> None:
    for memory in used:
        _raise_importance(memory, settings.USED_IMPORTANCE_STEP)
        _accelerate(memory, -settings.USED_ACCELERATION_STEP)
        memory.access_count, memory.last_accessed_at = memory.access_count + 1, change.now
    for memory in ignored:
        _accelerate(memory, settings.IGNORED_ACCELERATION_STEP)
    _save(change, used, STANDING + ACCESS)
    _save(change, ignored, STANDING)
    for event_type, memories in (("memory.used", used), ("memory.ignored", ignored)):
        if memories:
            change.announce(event_type, memory_ids=[memory.public_id for memory in memories])


def _raise_importance(memory: Memory, amount: float) -> None:
    memory.importance = round(min(memory.importance + amount, 1), 6)


def _accelerate(memory: Memory, step: float) -> None:
    memory.decay_acceleration = round(min(max(memory.decay_acceleration + step, 0.5), 2), 6)


def _save(change: Change, memories: Sequence[Memory], columns: list[str]) -> None:
    for memory in memories:
        memory.revision = change.revision
        rescore(memory, change.now)
        memory.save(update_fields=columns)
