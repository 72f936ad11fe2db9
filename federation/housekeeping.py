"""What runs on the schedule: the dead man's switch, and tidying."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import F, Max, Window
from django.utils import timezone

from federation.ledger.control import HaltRequest, halt_entry
from federation.ledger.envelopes import NO_TASK
from federation.ledger.record import record
from federation.models import Checkpoint, Entry, Gateway, Node, Swarm
from federation.swarm import locked_swarm
from memory.batches import in_batches

ARCHIVED_AT_ONCE = 200


def halt_unwatched_swarms() -> None:
    """Halt a swarm whose Warden has gone silent, once."""
    limit = settings.WARDEN_SILENCE_LIMIT
    silent = Swarm.objects.filter(warden_reported_at__lt=timezone.now() - timedelta(seconds=limit))
    for tenant_id in silent.values_list("pk", flat=True):
        with locked_swarm(tenant_id) as swarm:
            if silent.filter(pk=tenant_id).update(warden_reported_at=None):
                reason = f"The Warden has been silent for {limit:g} seconds."
                request = HaltRequest(root_prompt_id=NO_TASK, reason=reason)
                record(swarm, "system", [halt_entry(request, initiated_by="system")])


def tidy() -> None:
    _prune_checkpoints()
    before = timezone.now() - timedelta(days=settings.EVENT_RETENTION_DAYS)
    _archive_tasks_finished(before)
    # Each respawn has a new id, so these would pile up.
    gone = Gateway.objects.filter(public_key="", needs_successor=False, last_seen__lt=before)
    gone.delete()


def _prune_checkpoints() -> None:
    """Saving one prunes too. This catches up after the limit was lowered."""
    newest = Window(Max("sequence"), partition_by=["tenant", "task_id"])
    surplus = Checkpoint.objects.annotate(age=newest - F("sequence")).filter(
        age__gte=settings.MAX_CHECKPOINTS_PER_TASK
    )
    for batch in in_batches(list(surplus.values_list("pk", flat=True))):
        Checkpoint.objects.filter(pk__in=batch).delete()


def _archive_tasks_finished(before: datetime) -> None:
    """They leave the DAG and the lists. Nothing is deleted, so their trajectories still open."""
    due = Node.objects.filter(archived=False, status__in=Node.FINISHED, updated_at__lt=before)
    while tenant_id := due.values_list("tenant_id", flat=True).first():
        with locked_swarm(tenant_id):
            of_tenant = due.filter(tenant_id=tenant_id).values_list("task_id", flat=True)
            task_ids = list(of_tenant[:ARCHIVED_AT_ONCE])
            Entry.objects.filter(tenant_id=tenant_id, task_id__in=task_ids).update(archived=True)
            Node.objects.filter(tenant_id=tenant_id, task_id__in=task_ids).update(archived=True)
