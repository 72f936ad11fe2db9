from typing import Literal

from memplane.blocks import as_block
from memplane.types.base import KindName, Reply, Timestamp
from memplane.types.evidence import LayerName
from memplane.types.recall import ShownMemory

Resolution = Literal["keep_new", "keep_old", "keep_both", "merge"]


class OfferedMemory(ShownMemory):
    memory_type: str | None
    layer: LayerName
    importance: float


class RelevantMemory(Reply):
    memory: OfferedMemory
    relevance_score: float
    """From 0 to 1. Unlike a recall's score, it can be compared between turns."""


class Awareness(Reply):
    injection_id: str
    """Names this offer in a usage report."""
    text: str
    hot: list[OfferedMemory]
    """What is offered whatever the turn."""
    relevant: list[RelevantMemory]
    total_tokens: int
    latency_ms: float = 0

    def to_prompt(self) -> str:
        """The text as a marked block, or "" if there is none."""
        return as_block(self.text)


class UsageReported(Reply):
    used_ids: list[str]
    ignored_ids: list[str]
    duplicate: bool = False
    """This injection was reported before, so nothing changed."""


class MemoryUse(Reply):
    memory_id: str
    accessed_at: Timestamp
    context: str
    session_id: str | None
    trigger: Literal["feedback", "reinforce"]


class CurvePoint(Reply):
    at: Timestamp
    score: float
    layer: LayerName


class MemoryLife(Reply):
    memory_id: str
    curve: list[CurvePoint]
    """Its decay from the last access on, if it is not used again."""
    uses: list[MemoryUse]
    """The latest 100, newest first."""


class Contradiction(Reply):
    id: str
    user_id: str | None
    new_memory_id: str
    existing_memory_id: str
    new_content: str
    existing_content: str
    confidence: float
    explanation: str
    method: Literal["rules", "llm"]
    resolution: Resolution | Literal["outdated"] | None
    """Null while it is open. `outdated` means that one side ended or was reworded."""
    created_at: Timestamp
    resolved_at: Timestamp | None


class Entity(Reply):
    id: str
    """Its name in lower case, with a space for each hyphen and underscore."""
    name: str
    entity_type: str
    memory_ids: list[str]
    """The latest 50 that name it."""
    memory_count: int
    """Counted up to 500."""


class Relation(Reply):
    id: str
    source_entity_id: str
    target_entity_id: str
    relation_type: str
    memory_id: str
    confidence: float


class GraphMemory(Reply):
    id: str
    kind: KindName
    excerpt: str
    importance: float
    layer: LayerName


class Graph(Reply):
    entities: list[Entity] = []
    relations: list[Relation] = []
    related_memory_ids: list[str] = []
    memories: list[GraphMemory] = []
    """What it takes to draw each of `related_memory_ids`."""
    paths: list[list[str]] = []
    """For each entity reached, the entity ids on a shortest way to it."""
    truncated: bool = False
    """There is more than `limit` lets it show."""
    pending: bool = False
    """Recent writes are still being added to the graph."""


class CausalChain(Reply):
    memory_id: str
    chain: list[str]
    """Memory ids: those on edges into its entities, itself, then those on edges out of them."""


class Storage(Reply):
    total_memories: int
    by_kind: dict[str, int]
    by_layer: dict[str, int]
    by_type: dict[str, int]
    """A memory without a type counts under its kind."""
    storage_size_bytes: int
    """Of their text, in UTF-8."""
    backend_type: str


class HealthRatios(Reply):
    recall_rate: float
    injection_efficiency: float
    storage_efficiency: float
    decay_health: float


class Stats(Reply):
    storage: Storage
    health_score: float
    grade: Literal["A", "B", "C", "D", "F"]
    ratios: HealthRatios
    recalls: int
    """In the last 7 days, as are the first two ratios."""
    unresolved_contradictions: int
    uptime_seconds: float


class LayerChange(Reply):
    memory_id: str
    event_type: Literal["promoted", "decayed", "archived"]
    previous_state: LayerName
    new_state: LayerName


class CycleStats(Reply):
    promoted: int = 0
    demoted: int = 0
    """From hot to warm."""
    archived: int = 0
    """To cold."""
    scheduled_for_deletion: int = 0
    """To oblivion. Only a retention policy deletes them."""
    unchanged: int = 0
    merged: int = 0
    expired: int = 0
    """What the retention policy deletes, or would if it were enforced."""
    deleted: int = 0
    processing_duration_ms: float = 0
    next_interval_minutes: float | None = None


class CycleReport(Reply):
    timestamp: Timestamp
    dry_run: bool
    stats: CycleStats
    events: list[LayerChange]
    """The first 1,000."""
    expired_ids: list[str]
    """The first 1,000."""
