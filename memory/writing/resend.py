"""Tells a conversation's new turns from those that its session already holds."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from memory.errors import InvalidInput
from memory.models import Conversation, Memory
from memory.writing.messages import Turn

# So many turns equal to a session's first ones mean the whole conversation was sent again.
SAME_OPENING = 3


class Held(NamedTuple):
    pk: int
    uid: UUID
    fingerprint: str
    valid_from: datetime


def find_held(conversation: Conversation | None, turns: Sequence[Turn]) -> list[Held | None]:
    """For each turn, the stored message that it repeats or revises, if any."""
    if conversation is None:
        return [None] * len(turns)
    stored = Memory.objects.latest_versions().filter(conversation=conversation)
    by_id: dict[tuple[str, int], Held] = {}
    if ids := {turn.message.id for turn in turns} - {""}:
        rows = stored.filter(external_id__in=ids).values_list("external_id", "part", *Held._fields)
        by_id = {(row[0], row[1]): Held(*row[2:]) for row in rows}

    repeated: list[Held] = []
    if not all(turn.message.id for turn in turns):
        # What erasure cut short has no fingerprint, as its turn is no longer among those sent.
        ordered = stored.exclude(fingerprint="").order_by("position").values_list(*Held._fields)
        tail = [Held(*row) for row in ordered.reverse()[: len(turns)]][::-1]
        repeated = overlap(tail, turns)
        if len(repeated) < len(turns) >= SAME_OPENING:
            opening = [Held(*row) for row in ordered[:SAME_OPENING]]
            if len(_in_order(opening, turns)) == SAME_OPENING:
                repeated = max(repeated, _in_order([Held(*row) for row in ordered], turns), key=len)

    return [
        by_id.get((turn.message.id, turn.part))
        if turn.message.id
        else (repeated[at] if at < len(repeated) else None)
        for at, turn in enumerate(turns)
    ]


def overlap(held: Sequence[Held], turns: Sequence[Turn]) -> list[Held]:
    """The longest end of `held` that the turns start with."""
    held_prints = [message.fingerprint for message in held]
    sent_prints = [turn.fingerprint for turn in turns]
    for length in range(min(len(held), len(turns)), 0, -1):
        if held_prints[-length:] == sent_prints[:length] and all(
            map(_same, held[-length:], turns, strict=False)
        ):
            return list(held[-length:])
    return []


def without_repeated_ids(turns: Sequence[Turn]) -> list[Turn]:
    first: dict[tuple[str, int], Turn] = {}
    kept = []
    for turn in turns:
        earlier = first.setdefault((turn.message.id, turn.part), turn)
        if not turn.message.id or earlier is turn:
            kept.append(turn)
        elif earlier.fingerprint != turn.fingerprint:
            problem = f"Message {earlier.index} of this call has the same id and other text."
            raise InvalidInput(problem, "messages", turn.index, "id")
    return kept


def _in_order(held: Sequence[Held], turns: Sequence[Turn]) -> list[Held]:
    """Match the first turns in order, passing over replies that were since regenerated."""
    remaining = iter(held)
    matched = []
    for turn in turns:
        if (match := next((one for one in remaining if _same(one, turn)), None)) is None:
            break
        matched.append(match)
    return matched


def _same(held: Held, turn: Turn) -> bool:
    return held.fingerprint == turn.fingerprint and turn.message.created_at in (
        None,
        held.valid_from,
    )
