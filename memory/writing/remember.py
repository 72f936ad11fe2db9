"""Storing a conversation."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from django.conf import settings
from pydantic import BeforeValidator, Field

from memory.access.caller import Caller, needs
from memory.embeddings.vectors import Vectors, embed_ahead
from memory.inputs import Identifier, ScopedWrite
from memory.models import Conversation, Kind, Memory, Receipt, Right, Trust
from memory.redaction import Redactor
from memory.writing.echoes import Echoes
from memory.writing.messages import TRUST_BY_ROLE, IncomingMessage, Turn, digest
from memory.writing.receipts import earlier_reply
from memory.writing.resend import Held, find_held, without_repeated_ids
from memory.writing.store import Change, changing
from memory.writing.tombstones import without_erased
from memplane.types.recall import Remembered


def _within_limit(messages: Any) -> Any:
    if isinstance(messages, list) and len(messages) > settings.MAX_MESSAGES:
        limit = f"{settings.MAX_MESSAGES} messages (MEMPLANE_MAX_MESSAGES)"
        raise ValueError(f"a call takes at most {limit}")
    return messages


class RememberRequest(ScopedWrite):
    messages: Annotated[list[IncomingMessage], Field(min_length=1), BeforeValidator(_within_limit)]
    wait: bool = True
    """With an LLM, whether to extract beliefs before the reply or in a job."""
    extract: bool = True
    """With false, beliefs wait for `/v1/extract`. Imports use it, to run up no bill unasked."""
    idempotency_key: Identifier = ""
    """Makes a retry safe. Usually sent as the Idempotency-Key header."""


# An app's share of a write. It is called in the transaction with the new and revised messages, and
# may return a function that finishes after the commit and fills in the reply.
FollowUp = Callable[[Change, RememberRequest, list[Memory]], Callable[[Remembered], None] | None]
FOLLOW_UPS: list[FollowUp] = []


@dataclass
class Plan:
    conversation: Conversation | None
    turns: list[Turn]  # those that were not erased before
    held: list[Held | None]

    def unheld(self) -> list[Turn]:
        pairs = zip(self.turns, self.held, strict=True)
        return [turn for turn, held in pairs if not held or held.fingerprint != turn.fingerprint]


@needs(Right.WRITE)
def remember(caller: Caller, request: RememberRequest) -> Remembered:
    """Store messages word for word.

    They are recallable when the call returns. Sending a conversation again adds only its new turns.
    """
    started = time.perf_counter()
    user_id = caller.user(request.user_id)
    redactor = Redactor()
    turns = _read_turns(request, redactor, Echoes(caller.tenant_id, user_id, request.session_id))
    # No model runs inside a transaction, so the plan is made once to embed, and again to store.
    unheld = _plan(caller, user_id, request, turns).unheld()
    vectors = embed_ahead(turn.text for turn in unheld)

    key = request.idempotency_key
    fingerprint = key and digest(request.model_dump(exclude={"wait"}))
    with changing(caller, user_id) as change:
        if key and (earlier := earlier_reply(caller.tenant_id, user_id, key, fingerprint)):
            change.discard()
            return Remembered.model_validate(earlier)
        plan = _plan(caller, user_id, request, turns)
        written, reply = _store(change, caller, request, plan, vectors)
        reply.erased = len({turn.index for turn in turns} - {turn.index for turn in plan.turns})
        reply.redactions = dict(redactor.found)
        finishers = [follow_up(change, request, written) for follow_up in FOLLOW_UPS]
        if key:
            receipt = Receipt.objects.create(
                space_id=change.space_id, key=key, fingerprint=fingerprint, reply=reply.model_dump()
            )

    for finish in filter(None, finishers):
        finish(reply)
        if key:
            Receipt.objects.filter(pk=receipt.pk).update(reply=reply.model_dump())
    reply.latency_ms = round(1000 * (time.perf_counter() - started), 2)
    return reply


def _read_turns(request: RememberRequest, redactor: Redactor, echoes: Echoes) -> list[Turn]:
    # The same words told to two projects are two memories.
    audience = "" if request.scope == "user" else getattr(request, f"{request.scope}_id")

    def fingerprint(turn: Turn, text: str) -> str:
        return digest(turn.role, turn.name, text, request.scope, audience)

    turns = []
    for index, message in enumerate(request.messages):
        message.name = redactor.text(message.name)
        message.tags = redactor.json(message.tags)
        message.metadata = redactor.json(message.metadata)
        for turn in message.turns(index):
            turn.text = echoes.remove(redactor.text(turn.text), partial(fingerprint, turn))
            turn.fingerprint = fingerprint(turn, turn.text)
            if turn.text:
                turns.append(turn)
    return without_repeated_ids(turns)


def _plan(caller: Caller, user_id: str, request: RememberRequest, turns: list[Turn]) -> Plan:
    conversations = Conversation.objects.filter(
        space__tenant_id=caller.tenant_id, space__user_id=user_id, session_id=request.session_id
    )
    conversation = next(iter(conversations), None)
    turns = without_erased(caller.tenant_id, user_id, request.session_id, turns)
    return Plan(conversation, turns, find_held(conversation, turns))


def _store(
    change: Change, caller: Caller, request: RememberRequest, plan: Plan, vectors: Vectors
) -> tuple[list[Memory], Remembered]:
    new, revised = [], []
    ids: dict[int, str] = {}
    for turn, held in zip(plan.turns, plan.held, strict=True):
        if held is None:
            message = Memory(kind=Kind.MESSAGE, valid_from=change.now)
            for name, value in _columns(caller, request, turn).items():
                setattr(message, name, value)
            new.append(message)
        elif held.fingerprint != turn.fingerprint:
            message = Memory.objects.get(pk=held.pk)
            change.revise(message, vectors, **_columns(caller, request, turn))
            revised.append(message)
        # Of a message's parts, its own words name it.
        if turn.index not in ids or not turn.part:
            ids[turn.index] = str(held.uid if held else message.uid)

    if new:
        _append(change, plan.conversation, request.session_id, new)
        change.add(new, vectors)
        change.announce("messages.stored", memory_ids=[message.public_id for message in new])
    if revised:
        change.announce("messages.revised", memory_ids=[message.public_id for message in revised])
    stored = len({turn.index for turn in plan.unheld()})
    return revised + new, Remembered(
        message_ids=list(ids.values()),
        stored=stored,
        skipped=len(request.messages) - stored,
        vectors_pending=change.vectors_pending,
    )


def _columns(caller: Caller, request: RememberRequest, turn: Turn) -> dict[str, Any]:
    message = turn.message
    columns = {
        "content": turn.text,
        "fingerprint": turn.fingerprint,
        "role": turn.role,
        "name": turn.name,
        "part": turn.part,
        "external_id": message.id or None,
        "trust": Trust.lowest(caller.trust, TRUST_BY_ROLE[turn.role], message.trust),
        "tags": message.tags,
        "metadata": message.metadata,
        **request.placement(),
    }
    if said_at := message.created_at:
        offset = said_at.utcoffset()
        columns |= {
            "valid_from": said_at,
            "utc_offset": int(offset.total_seconds()) if offset else 0,
        }
    return columns


def _append(
    change: Change, conversation: Conversation | None, session_id: str, new: Sequence[Memory]
) -> None:
    times = [message.valid_from for message in new]
    if conversation is None:
        conversation = Conversation(space_id=change.space_id, session_id=session_id)
    else:
        times += [conversation.first_message_at, conversation.last_message_at]
    first_position = conversation.next_position
    conversation.first_message_at, conversation.last_message_at = min(times), max(times)
    conversation.message_count += len(new)
    conversation.next_position += len(new)
    conversation.save()
    for position, message in enumerate(new, first_position):
        message.conversation_id, message.position = conversation.pk, position
