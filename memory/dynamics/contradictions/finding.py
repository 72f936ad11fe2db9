"""Finds contradictions on write, and closes those that a later change settles."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence

from django.db import connection
from django.db.models import F, Q, Window
from django.db.models.functions import RowNumber
from django.utils import timezone
from pydantic import BaseModel

from memory.batches import in_batches
from memory.dynamics.contradictions.rules import Claim, conflict, read_claim
from memory.dynamics.models import Contradiction, Gist
from memory.evidence.sameness import audience
from memory.inputs import Share
from memory.jobs.queue import enqueue
from memory.llm.profiles import profile_for
from memory.models import Link, Memory, Status
from memory.recall.lines import STATEMENT_KINDS
from memory.writing.store import Change

NEAREST = 5
MEMORIES_PER_JOB = 20
RULE_CONFIDENCE = 0.9
# Each of these tells of one occasion, so another number is another occasion.
EPISODES = ("event", "user_action", "failure")
# So many current statements that differ only in a number are a series, such as of readings.
SERIES = 4


class Verdict(BaseModel):
    is_contradiction: bool
    confidence: Share = 0.5
    explanation: str = ""
    method: str = "llm"


def check_change(change: Change) -> None:
    if edited := [memory for memory in change.revised if memory.kind in STATEMENT_KINDS]:
        _close_outdated(change, [m.pk for m in edited if m in change.reworded or _has_ended(m)])
    written = [m for m in change.added + change.reworded if m.kind in STATEMENT_KINDS]
    if not written:
        return
    for batch in in_batches([memory.pk for memory in change.reworded]):
        Gist.objects.filter(memory__in=batch).delete()
    claims = {memory: claim for memory in written if (claim := read_claim(memory.content))}
    gists = {memory: gist_digest(memory, claim) for memory, claim in claims.items()}
    Gist.objects.bulk_create(Gist(memory_id=m.pk, digest=gist) for m, gist in gists.items())

    has_judge = profile_for("contradiction") is not None
    # Extraction has just shown a model the nearest beliefs, so the rules are enough for its work.
    asked = [m.pk for m in written if m.source != "extraction"] if has_judge else []
    for batch in in_batches(asked, MEMORIES_PER_JOB):
        enqueue("contradictions", space_id=change.space_id, memory_ids=batch)
    left_out = set(asked)
    _apply_rules(change, {m: gist for m, gist in gists.items() if m.pk not in left_out}, claims)


def may_conflict(new: Memory, old: Memory) -> bool:
    """Whether both are in force, for the same readers and at the same time."""
    return (
        new.pk != old.pk
        and readers(new) == readers(old)
        and not any(map(_has_ended, (new, old)))
        and all(
            a.valid_to is None or a.valid_to > b.valid_from for a, b in ((new, old), (old, new))
        )
    )


def readers(memory: Memory) -> list[object]:
    _, scope, scope_id, _, _ = audience(memory)
    return [memory.space_id, scope, scope_id, sorted(memory.allowed_roles)]


def record(change: Change, new: Memory, old: Memory, verdict: Verdict) -> None:
    # Each side gets a link, so that reading one memory tells whether it is disputed.
    _, is_news = Link.objects.get_or_create(origin=new, type=Link.Type.CONTRADICTS, target=old)
    if is_news:
        Link.objects.get_or_create(origin=old, type=Link.Type.CONTRADICTS, target=new)
        fields = verdict.model_dump(exclude={"is_contradiction"})
        found = Contradiction.objects.create(
            space_id=change.space_id, new_id=new.pk, existing_id=old.pk, **fields
        )
        change.touch([new.pk, old.pk])
        ids = [new.public_id, old.public_id]
        change.announce("contradiction.found", contradiction_id=str(found.uid), memory_ids=ids)


def close(change: Change, contradiction: Contradiction, resolution: str) -> None:
    contradiction.resolution, contradiction.resolved_at = resolution, change.now
    contradiction.save(update_fields=["resolution", "resolved_at"])
    sides = [contradiction.new_id, contradiction.existing_id]
    Link.objects.filter(type=Link.Type.CONTRADICTS, origin__in=sides, target__in=sides).delete()
    change.touch(sides)
    change.announce(
        "contradiction.resolved", contradiction_id=str(contradiction.uid), resolution=resolution
    )


def _apply_rules(change: Change, gists: dict[Memory, str], claims: dict[Memory, Claim]) -> None:
    alike = defaultdict(list)
    for digests in in_batches(_held_twice(set(gists.values()))):
        held = Gist.objects.filter(digest__in=digests, memory__status=Status.ACTIVE)
        latest = Window(RowNumber(), partition_by=F("digest"), order_by=F("memory_id").desc())
        for gist in held.annotate(place=latest).filter(place__lte=NEAREST + 1):
            alike[gist.digest].append(gist.memory_id)
    pairs = [(new, pk) for new, digest in gists.items() for pk in alike[digest] if pk != new.pk]
    others = Memory.objects.in_bulk({pk for _, pk in pairs})
    for new, pk in pairs:
        old = others[pk]
        if (old in gists and pk > new.pk) or not may_conflict(new, old):
            continue
        is_episode = new.memory_type in EPISODES or old.memory_type in EPISODES
        is_episode |= len(alike[gists[new]]) >= SERIES
        claim = read_claim(old.content)
        if reason := claim and conflict(claims[new], claim, compare_numbers=not is_episode):
            verdict = Verdict(
                is_contradiction=True,
                confidence=RULE_CONFIDENCE,
                explanation=reason,
                method="rules",
            )
            record(change, new, old, verdict)


def _held_twice(digests: set[str]) -> list[str]:
    """Nearly always none. In SQL, since every write of a statement pays for this query."""
    found = []
    with connection.cursor() as cursor:
        for batch in in_batches(digests):
            cursor.execute(
                "SELECT digest FROM dynamics_gist"
                f" WHERE digest IN ({', '.join(['%s'] * len(batch))})"
                " GROUP BY digest HAVING COUNT(*) > 1",
                batch,
            )
            found += [digest for (digest,) in cursor.fetchall()]
    return found


def _close_outdated(change: Change, memory_ids: Sequence[int]) -> None:
    for batch in in_batches(memory_ids):
        either = Q(new__in=batch) | Q(existing__in=batch)
        for contradiction in Contradiction.objects.filter(either, resolution=""):
            close(change, contradiction, "outdated")


def _has_ended(memory: Memory) -> bool:
    is_past = memory.valid_to is not None and memory.valid_to <= timezone.now()
    return is_past or memory.status != Status.ACTIVE


def gist_digest(memory: Memory, claim: Claim) -> str:
    return hashlib.sha256(json.dumps([readers(memory), claim.gist]).encode()).hexdigest()[:32]
