"""What the model is shown, and how its answer is held to that."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain, zip_longest
from typing import Any

from pydantic import ValidationError

from beliefs.applying import add_up, refused
from beliefs.extraction.batches import Stretch
from beliefs.ops import DENIED, INVALID, Op, Refused
from beliefs.steps import IDS, Author
from memory.inputs import is_bare_date
from memory.llm.client import Llm, render_prompt
from memory.models import Kind, Memory, Scope, Trust
from memory.quoting import read_sentences, sentences_stating, terms
from memory.ranking import split_passages
from memory.recall.entries import Entry
from memory.recall.filters import Filters
from memory.recall.index import SpaceState
from memory.recall.lines import STATEMENT_KINDS
from memory.recall.search import Search
from memplane.types.beliefs import BeliefChanges

MOST_BELIEFS = 60
EARLIER_TURNS, EARLIER_CHARACTERS = 2, 300
OP_NAMES = ("ADD", "UPDATE", "SUPERSEDE", "INVALIDATE", "MERGE")


@dataclass
class Question:
    author: Author
    space: SpaceState
    batch: Sequence[Stretch]
    most_belief_bytes: int

    def ask(self, llm: Llm) -> tuple[list[Op], BeliefChanges]:
        """The operations that may run, and the refusals of the others."""
        beliefs = self._closest_beliefs()
        shown = {
            "beliefs": beliefs,
            "earlier": self._earlier_turns(),
            "messages": [_turn(at, stretch) for at, stretch in enumerate(self.batch, 1)],
        }
        prompt = json.dumps(shown, ensure_ascii=False)
        ops, refusals = [], BeliefChanges()
        for item in llm.json(render_prompt("extraction"), prompt, _listed_ops):
            try:
                ops.append(self._checked(item, {belief["id"] for belief in beliefs}))
            except Refused as refusal:
                name = str(item.get("op")).upper()
                add_up(refusals, refused(name if name in OP_NAMES else "OP", str(refusal)))
        return ops, refusals

    def _closest_beliefs(self) -> list[dict[str, Any]]:
        place = self.author.place
        filters = Filters(kinds=["belief"], **{name: getattr(place, name) for name in IDS})

        def in_scope(entry: Entry) -> bool:
            return entry.scope != Scope.PROJECT or entry.project_id == place.project_id

        said = [stretch.text for stretch in self.batch if stretch.message.role == "user"]
        rankings = [
            Search(self.author.caller, text[start:end], filters).best(
                self.space, STATEMENT_KINDS, MOST_BELIEFS // 2, in_scope
            )
            for text in said
            for start, end in split_passages(text)
        ]
        # Each passage's best first, then each one's second, and so on.
        hits = filter(None, chain.from_iterable(zip_longest(*rankings)))
        beliefs, room = list[dict[str, Any]](), self.most_belief_bytes
        for entry in {hit.entry.id: hit.entry for hit in hits}.values():
            belief = {
                "id": entry.public_id,
                "content": entry.content,
                "topic_key": entry.topic_key or None,
                "confidence": entry.confidence,
            }
            size = len(json.dumps(belief, ensure_ascii=False).encode())
            if entry.status == "active" and size <= room and len(beliefs) < MOST_BELIEFS:
                beliefs.append(belief)
                room -= size
        return beliefs

    def _earlier_turns(self) -> list[dict[str, str]]:
        """A short answer such as "yes, Ghent" means nothing without the question before it."""
        first = self.batch[0].message
        before = Memory.objects.latest_versions().filter(
            conversation=first.conversation_id,
            position__range=(first.position - EARLIER_TURNS, first.position - 1),
            kind=Kind.MESSAGE,
            quoted_by=None,  # What a belief quotes is shown as that belief, or has ended.
            **self.author.place.placement(),
        )
        return [
            {"role": turn.role, "text": turn.content[-EARLIER_CHARACTERS:]}
            for turn in before.exclude(trust=Trust.EXTERNAL).order_by("position")
        ]

    def _checked(self, item: dict[str, Any], shown_ids: set[str]) -> Op:
        try:
            op = Op.model_validate(item)
        except ValidationError:
            raise Refused(INVALID) from None
        if not op.is_whole and not (op.valid_to and op.valid_to == op.valid_from):
            raise Refused(INVALID)
        if not shown_ids.issuperset(op.targets):
            raise Refused(DENIED)
        messages = self._sources(op)
        if op.op != "MERGE" and not any(message.role == "user" for message in messages):
            raise Refused(INVALID)  # It rests on the assistant's word alone.
        op.source_ids = [message.public_id for message in messages]
        if messages:
            _settle_times(op, item, max(message.occurred_at for message in messages))
        return op

    def _sources(self, op: Op) -> list[Memory]:
        messages = [stretch.message for stretch in self.batch]
        named = [
            message
            for at, message in enumerate(messages, 1)
            if {f"m{at}", message.public_id, message.external_id} & set(op.source_ids)
        ]
        if named or op.op == "MERGE":
            return named
        # The model named none, so take those that say it, or else those that come closest.
        said = {one.message: one.text for one in self.batch if one.message.role == "user"}
        claim = op.content or op.reason
        stating = [
            message
            for message, text in said.items()
            if sentences_stating(claim, read_sentences(text), message.name)
        ]
        shared = {message: len(terms(claim) & terms(text)) for message, text in said.items()}
        most = max(shared.values(), default=0)
        return stating or [message for message in said if shared[message] == most]


def _turn(number: int, stretch: Stretch) -> dict[str, str]:
    message = stretch.message
    return {
        "id": f"m{number}",
        "role": message.role,
        **({"name": message.name} if message.name else {}),
        "time": f"{message.occurred_at:%A} {message.occurred_at.isoformat(timespec='minutes')}",
        "text": stretch.text,
    }


def _listed_ops(answer: Any) -> list[dict[str, Any]]:
    if isinstance(answer, dict):
        answer = [answer] if "op" in answer else answer.get("ops", answer.get("operations"))
    if not isinstance(answer, list):
        raise ValueError("not a list")
    items = [item if isinstance(item, dict) else {} for item in answer]
    if items and not any("op" in item for item in items):
        raise ValueError("no operations")
    return items


def _settle_times(op: Op, item: dict[str, Any], said_at: datetime) -> None:
    """A model's dates are days where the speaker is, and a last day counts whole."""
    if op.valid_from and is_bare_date(item["valid_from"]):
        op.valid_from = op.valid_from.replace(tzinfo=said_at.tzinfo)
    if op.valid_to and is_bare_date(item["valid_to"]):
        op.valid_to = op.valid_to.replace(tzinfo=said_at.tzinfo) + timedelta(days=1)
    # A plan is worth knowing from when it is told, and what began today began by the message.
    if op.valid_from and op.valid_from.date() >= said_at.date():
        op.valid_from = None
