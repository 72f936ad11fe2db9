from typing import Any, Literal

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from memplane.types.base import Reply, Timestamp

Priority = Literal["P0", "P1", "P2", "P3"]
TaskStatus = Literal["pending", "claimed", "in_progress", "done", "blocked", "cancelled"]
ReviewStatus = Literal["pending_review", "passed", "needs_input", "blocked", "completed"]
RefineStatus = Literal["pending", "approved", "rejected", "needs_revision"]
Decision = Literal["approve", "needs_info", "rework", "block"]

# After one of these, a task's earlier dispatches no longer wait for a gateway.
ENDS_DISPATCH = ("task_claimed", "task_completed", "task_cancelled")


class Task(Reply):
    id: str
    task: str
    priority: Priority
    status: TaskStatus
    user_id: str | None
    owner_id: str | None
    lane: str | None
    metadata: dict[str, Any]
    dependency_id: str | None
    risk_score: int
    source: str | None
    source_ref: str | None
    source_fingerprint: str
    project: str | None
    completion_criteria: str | None
    menu_bucket: str | None
    evidence: str | None
    review_status: ReviewStatus
    reviewer_id: str | None
    reviewed_at: Timestamp | None
    review_notes: str | None
    retry_count: int
    refine_status: RefineStatus
    refined_at: Timestamp | None
    created_at: Timestamp
    updated_at: Timestamp


class Scanned(Reply):
    status: Literal["ok"] = "ok"
    scanned: int
    """Markers found."""
    created: int
    skipped_existing: int
    timestamp: Timestamp


class Refined(Reply):
    approved: int
    needs_revision: int


class Verdict(Reply):
    result: Literal["approved", "rework"]
    reason: str


class Envelope(Reply):
    event_id: str
    timestamp: str
    """As the sender wrote it, since the signature covers it."""
    source_gateway: str
    event_type: str
    task_id: str
    parent_event_id: str | None
    payload: dict[str, Any]
    context_pointer: str | None
    compute_cost: float
    signature: str | None


class Recorded(Reply):
    recorded: int
    duplicates: int
    redacted: dict[str, int]
    """Credentials that were removed before storage, by kind."""


class LedgerEvents(Reply):
    events: list[Envelope]
    total: int


class LaneLock(Reply):
    lane: str
    holder: str
    event: str
    timestamp: str


class LedgerStats(Reply):
    total_tasks: int
    total_events: int
    root_prompts: list[str]
    compute_budget: float
    compute_spent: float
    gateways_active: int
    dlq_count: int
    lane_locks: dict[str, LaneLock]


class NatsNode(Reply):
    url: str
    connected: bool = False
    latency_ms: float | None = None
    last_error: str | None = None
    reconnects: int = 0
    last_seen: float | None = None
    """In epoch seconds."""


class WardenStatus(Reply):
    target_size: int
    current_size: int
    pending_tasks: int
    active_gateways: int
    scaling_action: Literal["scale_up", "scale_down"] | None


class ClusterStatus(Reply):
    status: Literal["connected", "degraded", "disconnected"]
    active_node: str | None = None
    nodes: dict[str, NatsNode] = {}
    warden: WardenStatus | None = None
    """Null unless a Warden has reported lately."""


class SwarmStats(LedgerStats):
    cluster: ClusterStatus
    connected_clients: int
    """Sockets on /ws/swarm, in the process that answers."""


class NodeData(Reply):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True
    )

    label: str
    status: str
    gateway: str | None
    compute_budget: float
    compute_spent: float
    event_count: int


class DagNode(Reply):
    id: str
    type: Literal["taskNode"] = "taskNode"
    data: NodeData


class DagEdge(Reply):
    id: str
    source: str
    target: str


class Dag(Reply):
    nodes: list[DagNode]
    edges: list[DagEdge]
    stats: LedgerStats


class Child(Reply):
    task_id: str
    title: str
    status: str


class Trajectory(Child):
    assigned_gateway: str | None
    compute_budget: float
    compute_spent: float
    events: list[Envelope]
    children: list[Child]
    parent_task_id: str | None
    root_prompt_id: str


class Halted(Reply):
    halted: bool = True
    reason: str


class Amended(Reply):
    amended: bool = True
    task_id: str


class GatewayState(Reply):
    gateway_id: str
    status: Literal["online", "silent", "dead", "offline"]
    """Silent is past the heartbeat's TTL, and dead is what a Warden made of that."""
    role: str
    capabilities: list[str]
    version: str
    transport: str
    task_id: str | None
    progress_pct: float
    status_note: str | None
    signs: bool
    last_seen: Timestamp | None


class Orders(Reply):
    cursor: int
    """Pass it as `after` in the next call."""
    stop: bool
    """The Warden has given this gateway up, or no longer needs it."""
    events: list[Envelope]
    """Halts, overrides, and the dispatches that are meant for this gateway."""


class Dispatched(Reply):
    dispatch_id: str


class Lane(Reply):
    lane_id: str
    gateway_id: str
    task_id: str | None
    fencing_token: int
    acquired_at: Timestamp
    expires_at: Timestamp


class Checkpoint(Reply):
    task_id: str
    sequence: int
    gateway_id: str
    state: dict[str, Any]
    created_at: Timestamp


class Committed(Reply):
    checkpoint_sequence: int | None


class Failed(Reply):
    failures: int
    dead_lettered: bool


class Lease(Reply):
    lease_key: str
    owner_gateway: str | None
    backup_gateway: str | None
    lease_expires_at: Timestamp
    last_message_id: str | None
    last_reply_id: str | None
    context_digest: str | None
    task_state: dict[str, Any]
    metadata: dict[str, Any]
    version: int
    fencing_token: int
    created_at: Timestamp
    updated_at: Timestamp


class LeaseChange(Reply):
    ok: bool = True
    status: Literal["claimed", "renewed", "stolen", "released"]
    lease: Lease
