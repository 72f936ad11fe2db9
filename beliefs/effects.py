"""What each of the five operations does. Each runs in a transaction, on targets already checked."""

import re
from collections.abc import Callable
from typing import Any

from beliefs import sources, timeline
from beliefs.models import Belief
from beliefs.ops import DENIED, INVALID, Refused
from beliefs.steps import IDS, Step
from memory.evidence.write import with_fingerprints
from memory.models import Kind, Memory, Status, Trust
from memory.quoting import dropped_terms, terms
from memory.writing.messages import digest
from memory.writing.store import Change
from memplane.types.beliefs import BeliefChanges

USUAL_CONFIDENCE = 0.7
SAME_WORD = {"own": "have", "owns": "has", "a": "", "an": "", "the": ""}


def add(change: Change, step: Step, result: BeliefChanges) -> None:
    new = _draft(change, step)
    if same := _already_held(change, step, new):
        _rest_on_sources(change, step, same)
        if (metadata := same.metadata | new.metadata) != same.metadata:
            change.revise(same, metadata=metadata)
        change.touch([same.pk])
        # A caller who adds a belief wants its id, though it was there before.
        is_extracted = step.author.source == "extraction"
        (result.updated_ids if is_extracted else result.created_ids).append(same.public_id)
    else:
        _insert(change, step, new, result)


def update(change: Change, step: Step, result: BeliefChanges) -> None:
    (belief,), op = step.targets, step.op
    fields: dict[str, Any] = {"metadata": belief.metadata | op.metadata}
    if op.confidence is not None:
        fields["confidence"] = op.confidence
    if op.content and op.content != belief.content:
        sources.quote_restatements(change, belief, step.like_old)
        trust = Trust.lowest(belief.trust, step.trust)
        fields |= {"content": op.content, "fingerprint": _fingerprint(op.content), "trust": trust}
    if any(getattr(belief, name) != value for name, value in fields.items()):
        _leave_outdated_quotes(change, belief, change.revise(belief, step.vectors, **fields))
    _rest_on_sources(change, step, belief)
    change.touch([belief.pk])
    result.updated_ids.append(belief.public_id)


def supersede(change: Change, step: Step, result: BeliefChanges) -> None:
    (old,), op = step.targets, step.op
    new = _draft(change, step, old)
    if op.confidence is None:
        new.confidence = max(old.confidence, USUAL_CONFIDENCE)
    if _is_older_news(step, old):
        _end_by(new, old)
        _insert(change, step, new, result)
        timeline.link_replacement(new, old)
    else:
        sources.quote_restatements(change, old, step.like_old)
        _insert(change, step, new, result, replaced=[old])


def invalidate(change: Change, step: Step, result: BeliefChanges) -> None:
    (belief,) = step.targets
    if _is_older_news(step, belief):
        raise Refused(INVALID)
    sources.quote_restatements(change, belief, step.like_old)
    sources.quote_requests_to_forget(change, belief, step.messages)
    reason = {"invalidate_reason": step.op.reason} if step.op.reason else {}
    timeline.end(change, belief, change.now, Status.INVALIDATED, metadata=belief.metadata | reason)
    result.invalidated_ids.append(belief.public_id)


def merge(change: Change, step: Step, result: BeliefChanges) -> None:
    merged, op = step.targets, step.op
    first = merged[0]
    # One belief for two audiences would either leak to one or vanish for the other.
    if any(timeline.audience(other) != timeline.audience(first) for other in merged):
        raise Refused(INVALID)
    op.content = op.content or first.content
    new = _draft(change, step, first)
    new.source, new.valid_from = "merge", op.valid_from or change.now
    new.trust = Trust.lowest(step.trust, *(belief.trust for belief in merged))
    new.metadata = new.metadata | {"merged_from": [belief.public_id for belief in merged]}
    if op.confidence is None:
        new.confidence = max(belief.confidence for belief in merged)
    ends = [belief.valid_to for belief in merged if belief.valid_to]
    if not op.valid_to and len(ends) == len(merged):
        new.valid_to = max(ends)
        new.valid_from = min(new.valid_from, new.valid_to)
    _insert(change, step, new, result, replaced=merged)
    sources.pass_on(change, merged, new)


EFFECTS: dict[str, Callable[[Change, Step, BeliefChanges], None]] = {
    "ADD": add,
    "UPDATE": update,
    "SUPERSEDE": supersede,
    "INVALIDATE": invalidate,
    "MERGE": merge,
}


def _draft(change: Change, step: Step, old: Memory | None = None) -> Memory:
    op, place = step.op, step.author.place
    valid_from = op.valid_from or min(step.said_at or change.now, change.now)
    new = Memory(
        kind=Kind.BELIEF,
        content=op.content,
        fingerprint=_fingerprint(op.content),
        confidence=USUAL_CONFIDENCE if op.confidence is None else op.confidence,
        topic_key=op.topic_key,
        metadata=op.metadata,
        source=step.author.source,
        trust=step.trust,
        valid_from=min(valid_from, op.valid_to or valid_from),
        valid_to=op.valid_to,
        **place.placement(),
    )
    if old:
        new.topic_key = op.topic_key or old.topic_key
        new.metadata = op.metadata or {k: v for k, v in old.metadata.items() if k != "merged_from"}
        new.allowed_roles = old.allowed_roles
        if "scope" not in place.model_fields_set:
            provenance = {name: getattr(new, name) or getattr(old, name) for name in IDS}
            for name, value in (provenance | timeline.audience(old)).items():
                setattr(new, name, value)
    return new


def _insert(
    change: Change,
    step: Step,
    new: Memory,
    result: BeliefChanges,
    replaced: list[Memory] | None = None,
) -> None:
    replaced = replaced or []
    since = max(belief.valid_from for belief in [new, *replaced])
    earlier, later = timeline.neighbours(change.space_id, new, since)
    if new.trust == Trust.EXTERNAL and any(old.trust != Trust.EXTERNAL for old in earlier):
        raise Refused(DENIED)
    is_history = later is not None and _end_by(new, later)

    change.add([new], step.vectors)
    result.created_ids.append(new.public_id)
    for old in [*replaced, *(belief for belief in earlier if belief not in replaced)]:
        if old not in replaced:
            sources.quote_restatements(change, old, step.like_new)
        if timeline.replace(change, old, new):
            result.superseded_ids.append(old.public_id)
    if later and is_history:
        timeline.link_replacement(new, later)
    if new.status == Status.SUPERSEDED:
        result.superseded_ids.append(new.public_id)
    _rest_on_sources(change, step, new)


def _end_by(new: Memory, later: Memory) -> bool:
    """Make an unsaved belief history, unless it ends by itself before the later one starts."""
    if new.valid_to and new.valid_to <= later.valid_from:
        return False
    new.valid_to, new.status = max(new.valid_from, later.valid_from), Status.SUPERSEDED
    return True


def _is_older_news(step: Step, belief: Memory) -> bool:
    """Whether the op rests on an old conversation that was stored late."""
    return step.said_at is not None and step.said_at < min(belief.valid_from, belief.created_at)


def _already_held(change: Change, step: Step, new: Memory) -> Memory | None:
    # Nearly always none. Asked for their kind, SQLite would read all of the space's beliefs.
    worded_alike = with_fingerprints(change.space_id, [new.fingerprint])
    if not (ids := list(worded_alike.values_list("pk", flat=True))):
        return None
    same = Belief.objects.filter(
        timeline.true_at(new.valid_from), pk__in=ids, trust=new.trust, **timeline.audience(new)
    )
    if new.topic_key:
        same = same.filter(topic_key=new.topic_key)
    elif step.op.valid_from:
        same = same.filter(valid_from=new.valid_from)  # On another date it is another episode.
    if new.valid_to or not step.messages:
        same = same.filter(valid_to=new.valid_to)
    return same.first()


def _rest_on_sources(change: Change, step: Step, belief: Memory) -> None:
    sources.rest_on(change, belief, step.messages)
    sources.quote_restatements(change, belief, step.like_new, as_sources=not step.messages)


def _leave_outdated_quotes(change: Change, belief: Memory, earlier: Memory) -> None:
    """A sentence that says what an edit took out stays with the earlier version, and is hidden."""
    dropped = dropped_terms(earlier.content, belief.content)
    for quote in belief.quotes.select_related("message") if dropped else ():
        if dropped & terms(quote.words):
            quote.claim = earlier
            quote.save()
            change.touch([quote.message_id])


def _fingerprint(content: str) -> str:
    words = re.findall(r"\w+|[^\w\s]", content.rstrip(".!。"))
    # A capital letter may be a name, as in "Plan A".
    plain = (word if word == "A" else SAME_WORD.get(word.lower(), word.lower()) for word in words)
    return digest([word for word in plain if word])
