"""What each event does to the DAG."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from django.utils import timezone

from federation.ledger.envelopes import NO_TASK, same_id
from federation.models import Entry, Node
from memory.batches import in_batches

Status = Node.Status

STATUS_AFTER = {
    "task_drafted": Status.PENDING,
    "bid_submitted": Status.BIDDING,
    "lease_granted": Status.CLAIMED,
    "task_claimed": Status.EXECUTING,
    "audit_proposed": Status.AUDIT_PENDING,
    "task_completed": Status.COMPLETED,
    "audit_accepted": Status.COMPLETED,
    "task_failed": Status.FAILED,
    "circuit_breaker": Status.FAILED,
    "dlq_enqueued": Status.FAILED,
    "task_cancelled": Status.CANCELLED,
    "audit_rejected": Status.PENDING,
    "lease_expired": Status.PENDING,
    "task_orphaned": Status.PENDING,
}
ASSIGNING = {"lease_granted", "task_claimed"}
UNASSIGNING = {"audit_rejected", "lease_expired", "task_orphaned"}
LONGEST_TITLE = 500
CHANGING_FIELDS = [
    field.name for field in Node._meta.fields if field.name not in ("id", "tenant", "task_id")
]


def project(tenant_id: int, entries: Sequence[Entry]) -> None:
    """Call it with the swarm locked, so one process at a time projects."""
    nodes = _nodes_concerned(tenant_id, entries)
    now = timezone.now()
    changed: dict[str, Node] = {}
    for entry in entries:
        touched = []
        if entry.event_type == "system_halt":
            touched = [node for node in nodes.values() if node.status == Status.EXECUTING]
            for node in touched:
                node.status = Status.HALTED
        is_new = entry.task_id not in nodes and entry.task_id != NO_TASK
        if is_new and (entry.event_type in STATUS_AFTER or entry.event_type == "dispatch"):
            nodes[entry.task_id] = Node(
                tenant_id=tenant_id, task_id=entry.task_id, root_prompt_id=entry.task_id
            )
        if entry.task_id in nodes:
            _apply(entry, nodes[entry.task_id], nodes)
            touched.append(nodes[entry.task_id])
        for node in touched:
            node.last_sequence, node.updated_at, node.archived = entry.sequence, now, False
            changed[node.task_id] = node
    for node in changed.values():
        node.pk = None  # One upsert then saves the new and the changed alike.
    Node.objects.bulk_create(
        changed.values(),
        update_conflicts=True,
        unique_fields=["tenant", "task_id"],
        update_fields=CHANGING_FIELDS,
    )


def moment_of(entry: Entry) -> datetime:
    moment = datetime.fromisoformat(entry.timestamp.upper())
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _nodes_concerned(tenant_id: int, entries: Sequence[Entry]) -> dict[str, Node]:
    nodes = Node.objects.filter(tenant_id=tenant_id)
    ids = {entry.task_id for entry in entries}
    ids |= {_id(entry.payload.get("parent_task_id")) for entry in entries}
    found = [node for batch in in_batches(ids) for node in nodes.filter(task_id__in=batch)]
    if any(entry.event_type == "system_halt" for entry in entries):
        found += nodes.filter(archived=False, status=Status.EXECUTING)
    return {node.task_id: node for node in found}


def _apply(entry: Entry, node: Node, nodes: dict[str, Node]) -> None:
    node.event_count += 1
    node.compute_spent += entry.compute_cost
    kind, payload = entry.event_type, entry.payload
    if kind in STATUS_AFTER and not _is_late(entry, node):
        node.status = STATUS_AFTER[kind]
        node.status_source, node.status_at = entry.source_gateway, moment_of(entry)
        if kind in ASSIGNING:
            node.gateway = _text(payload.get("gateway_id"))[:64] or entry.source_gateway
        elif kind in UNASSIGNING:
            node.gateway = ""
    elif kind in ASSIGNING and not node.gateway and node.status != Status.PENDING:
        node.gateway = _text(payload.get("gateway_id"))[:64] or entry.source_gateway
    if kind == "task_amended" or (kind == "task_drafted" and (node.is_drafted or not node.title)):
        node.title = _text(payload.get("title"))[:LONGEST_TITLE] or node.title
    if kind == "task_drafted":
        _draft(node, payload, nodes)


def _is_late(entry: Entry, node: Node) -> bool:
    """After a failover, what waited on one server arrives behind what went by the other.

    Only one gateway's times are compared, since clocks on two machines may differ.
    """
    if node.status_at is None:
        return False
    if entry.event_type == "task_drafted" and not node.is_drafted:
        return True
    return entry.source_gateway == node.status_source and moment_of(entry) < node.status_at


def _draft(node: Node, payload: dict[str, Any], nodes: dict[str, Node]) -> None:
    node.is_drafted = True
    parent_id = _id(payload.get("parent_task_id"))
    node.parent_task_id = parent_id if parent_id != node.task_id else ""
    inherited = nodes[parent_id].root_prompt_id if parent_id in nodes else parent_id
    node.root_prompt_id = _id(payload.get("root_prompt_id")) or inherited or node.task_id
    budget = payload.get("compute_budget")
    node.compute_budget = budget if isinstance(budget, int | float) and 0 <= budget <= 1e15 else 0


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _id(value: Any) -> str:
    return same_id(value[:255]) if isinstance(value, str) and value else ""
