"""An operation with its vectors and searches, which are made before its transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from beliefs.models import Belief
from beliefs.ops import Op
from beliefs.sources import similar_messages
from memory.access.caller import Caller
from memory.embeddings.vectors import Vectors, embed_ahead
from memory.inputs import ScopedWrite
from memory.models import Memory, Trust
from memory.redaction import Redactor

IDS = ("project_id", "agent_id", "session_id")


@dataclass
class Author:
    """Who writes, for whom, and where new beliefs go."""

    caller: Caller
    user_id: str
    place: ScopedWrite
    source: str  # manual, extraction or correction
    named_the_user: bool = True


@dataclass
class Step:
    author: Author
    op: Op
    vectors: Vectors
    # Messages that may state the new wording, and the target's.
    like_new: list[int] = field(default_factory=list)
    like_old: list[int] = field(default_factory=list)
    # Read in the transaction.
    targets: list[Memory] = field(default_factory=list)
    messages: list[Memory] = field(default_factory=list)

    @property
    def said_at(self) -> datetime | None:
        return max((message.valid_from for message in self.messages), default=None)

    @property
    def trust(self) -> str:
        return Trust.lowest(self.author.caller.trust, *(said.trust for said in self.messages))


def prepare(author: Author, ops: Sequence[Op]) -> list[Step]:
    redactor = Redactor()
    for op in ops:
        op.content, op.reason = redactor.text(op.content), redactor.text(op.reason)
        op.topic_key, op.metadata = redactor.text(op.topic_key), redactor.json(op.metadata)
    own = Belief.objects.filter(
        space__tenant_id=author.caller.tenant_id, space__user_id=author.user_id
    )
    targets = [own.with_public_ids(*op.targets[:1]).first() if op.targets else None for op in ops]
    pairs = list(zip(ops, targets, strict=True))
    wordings = [
        op.content or (old.content if old and op.op == "MERGE" else "") for op, old in pairs
    ]
    vectors = embed_ahead(filter(None, wordings))

    steps = []
    for op, target in pairs:
        step = Step(author, op, vectors)
        if op.content and op.op != "MERGE":
            step.like_new = _similar(author, op.content, target or author.place)
        if target and op.op != "MERGE":
            step.like_old = _similar(author, target.content, target)
        steps.append(step)
    return steps


def _similar(author: Author, claim: str, place: Memory | ScopedWrite) -> list[int]:
    ids = {name: getattr(place, name) for name in IDS}
    return similar_messages(author.caller, author.user_id, claim, ids)
