"""The decay curve, and the layer that it puts a memory in."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.conf import settings

from memory.models import Kind, Layer, Memory, Trust
from memory.recall.lines import STATEMENT_KINDS
from memory.recall.standing import effective_importance
from memplane.types.evidence import MemoryRecord

STANDING_TYPES = ("preference", "constraint")


class Vitals(NamedTuple):
    """The columns that decide how a memory decays."""

    kind: str
    trust: str
    memory_type: str
    importance: float
    access_count: int
    decay_acceleration: float
    last_accessed_at: datetime | None
    created_at: datetime

    @classmethod
    def of(cls, memory: Memory) -> Vitals:
        return cls(*(getattr(memory, column) for column in cls._fields))

    @property
    def idle_since(self) -> datetime:
        return self.last_accessed_at or self.created_at


def time_constant(memory_type: str) -> float:
    """The days in which the curve falls to 1/e."""
    if memory_type in STANDING_TYPES:
        return math.inf
    if days := settings.DECAY_DAYS.get(memory_type):
        return days
    return 1 / settings.DECAY_RATE if settings.DECAY_RATE else math.inf


def standing(memory: Vitals, now: datetime) -> tuple[float, str]:
    """A memory's decay score and layer."""
    if memory.memory_type in STANDING_TYPES:
        return 1, Layer.HOT if _may_be_hot(memory) else Layer.WARM
    importance = effective_importance(memory.importance, memory.access_count)
    days = max((now - memory.idle_since).days, 0)
    score = math.exp(-days / time_constant(memory.memory_type)) * (0.3 + 0.7 * importance)
    if memory.access_count:
        score += min(0.3, 0.05 * math.log1p(memory.access_count))
    else:
        score /= memory.decay_acceleration
    score = min(score, 1)

    if (score + importance) / 2 > settings.HOT_ABOVE and _may_be_hot(memory):
        layer = Layer.HOT
    elif score > settings.WARM_ABOVE or memory.kind == Kind.EVIDENCE:
        layer = Layer.WARM
    else:
        layer = Layer.COLD if score > settings.COLD_ABOVE else Layer.OBLIVION
    return round(score, 3), layer


def rescore(memory: Memory, now: datetime) -> None:
    if memory.kind != Kind.SUMMARY:
        memory.decay_score, memory.layer = standing(Vitals.of(memory), now)


def set_first_layers(memories: Sequence[Memory]) -> None:
    for memory in memories:
        if not _may_be_hot(memory):
            if memory.layer == Layer.HOT or memory.kind == Kind.EVIDENCE:
                memory.layer = Layer.WARM
        elif memory.layer == Layer.WARM and (
            memory.memory_type in STANDING_TYPES or memory.importance >= settings.HOT_ABOVE
        ):
            memory.layer = Layer.HOT


def describe(memory: Memory, record: MemoryRecord) -> None:
    days = time_constant(memory.memory_type)
    record.half_life_days = days if days < math.inf else None


def _may_be_hot(memory: Vitals | Memory) -> bool:
    # What is hot goes into every prompt. That is no place for a chat turn, or for outside text.
    return memory.kind in STATEMENT_KINDS and memory.trust != Trust.EXTERNAL
