"""Erasure's share here. A task's text goes, and its events stay as ids, types and times.

The rows that stay also keep a redelivery from NATS from bringing the text back.
"""

from django.db.models import Q

from federation.leases import NO_NOTES
from federation.ledger.envelopes import NO_TASK, PLAIN_UUID, same_id
from federation.models import Checkpoint, Entry, Gateway, Lease, Node, Task
from federation.swarm import locked_swarm
from memory.batches import in_batches
from memory.erasure.registry import WIDENERS, Erasure
from memory.evidence.models import Evidence

NO_TEXT = {"payload": {}, "context_pointer": "", "signature": "", "user_id": ""}


def erase_tasks(erasure: Erasure) -> None:
    """A widener, so that it locks the swarm before any eraser locks the tenant's log."""
    tenant_id, request = erasure.change.tenant_id, erasure.request
    task_ids = _chosen_tasks(erasure)
    leases = _chosen_leases(erasure)
    if not (task_ids or leases):
        return
    with locked_swarm(tenant_id):
        entries = Entry.objects.filter(tenant_id=tenant_id)
        for batch in in_batches(task_ids - {NO_TASK}):
            of_tasks = {"tenant_id": tenant_id, "task_id__in": batch}
            erasure.counts["swarm_event"] += entries.filter(task_id__in=batch).update(**NO_TEXT)
            erasure.counts["checkpoint"] += Checkpoint.objects.filter(**of_tasks).delete()[0]
            Node.objects.filter(**of_tasks).update(title="")
            Gateway.objects.filter(**of_tasks).update(status_note="")
            uuids = list(filter(PLAIN_UUID.fullmatch, batch))
            registered = Task.objects.filter(space_id=erasure.change.space_id, pk__in=uuids)
            erasure.counts["task"] += registered.delete()[0]
            erasure.doomed.update(_evidence_of(erasure, batch))
        if request.all:
            of_user = entries.filter(user_id__gt="", user_id=erasure.user_id)
            erasure.counts["swarm_event"] += of_user.update(**NO_TEXT)
        erasure.counts["lease"] += Lease.objects.filter(pk__in=leases).update(**NO_NOTES)


def _chosen_tasks(erasure: Erasure) -> set[str]:
    request, tenant_id = erasure.request, erasure.change.tenant_id
    registered = Task.objects.filter(space_id=erasure.change.space_id)
    entries = Entry.objects.filter(tenant_id=tenant_id).order_by()
    if request.project_id:
        return set(
            map(str, registered.filter(project=request.project_id).values_list("pk", flat=True))
        )
    if request.all:
        of_user = entries.filter(user_id__gt="", user_id=erasure.user_id)
        found = set(of_user.values_list("task_id", flat=True))
        return found | set(map(str, registered.values_list("pk", flat=True)))
    names = {same_id(name): name for name in erasure.unmatched}
    owners = set(entries.filter(task_id__in=names).values_list("task_id", "user_id"))
    found = {task_id for task_id, user_id in owners if user_id == erasure.user_id}
    if not erasure.user_id:
        found -= {task_id for task_id, user_id in owners if user_id}
    erasure.unmatched -= {names[task_id] for task_id in found}
    return found


def _chosen_leases(erasure: Erasure) -> list[int]:
    chosen = Q() if erasure.request.all else Q(lease_key__in=erasure.unmatched)
    leases = Lease.objects.filter(
        chosen, tenant_id=erasure.change.tenant_id, user_id=erasure.user_id
    )
    found = dict(leases.values_list("lease_key", "pk"))
    erasure.unmatched -= set(found)
    return list(found.values())


def _evidence_of(erasure: Erasure, task_ids: list[str]) -> list[int]:
    """What the registry wrote when these tasks closed."""
    written = Evidence.objects.filter(
        memory__space_id=erasure.change.space_id,
        task_id__in=task_ids,
        memory__metadata__source="task_registry",
    )
    return list(written.values_list("memory_id", flat=True))


WIDENERS.append(erase_tasks)
