"""Erases what has long been in oblivion, for a tenant that has asked for it."""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from memory.access.caller import Caller
from memory.batches import in_batches
from memory.dynamics.curve import Vitals, standing
from memory.dynamics.models import RetentionPolicy
from memory.dynamics.rescoring import MOST_LISTED
from memory.erasure.erase import erase
from memory.erasure.registry import EraseRequest
from memory.errors import NotFound
from memory.models import Kind, Layer, Link, Memory, Quote, Space
from memory.models.record import public_id
from memory.recall.lines import STATEMENT_KINDS
from memplane.types.dynamics import CycleReport


def apply_retention(system: Caller, report: CycleReport) -> None:
    if (policy := RetentionPolicy.objects.filter(tenant_id=system.tenant_id).first()) is None:
        return
    idle = _idle_since(report.timestamp - timedelta(days=policy.idle_days))
    for space in Space.objects.filter(tenant_id=system.tenant_id, pk__in=idle.values("space")):
        expired = _expired(idle.filter(space=space), space, report.timestamp)
        report.stats.expired += len(expired)
        report.expired_ids += expired[: MOST_LISTED - len(report.expired_ids)]
        if policy.is_enforced and not report.dry_run:
            report.stats.deleted += _erase(system, space, expired)


def _idle_since(moment: datetime) -> QuerySet[Memory]:
    # Evidence never expires, and a document's passages go only with the document.
    kinds = Q(kind__in=STATEMENT_KINDS) | Q(kind=Kind.MESSAGE, conversation__isnull=False)
    memories = Memory.objects.latest_versions().filter(kinds, recorded_at__lt=moment)
    return memories.alias(since=Coalesce("last_accessed_at", "created_at")).filter(since__lt=moment)


def _expired(idle: QuerySet[Memory], space: Space, now: datetime) -> list[str]:
    due = {
        uid: public_id(vitals[0], uid)
        for uid, *vitals in idle.order_by("-pk").values_list("uid", *Vitals._fields)
        if standing(Vitals(*vitals), now)[1] == Layer.OBLIVION
    }
    # Erasure follows links, so whatever is tied to a memory that stays must stay too.
    ties = defaultdict(list)
    links = Link.objects.filter(origin__space=space).exclude(origin__kind=Kind.SUMMARY)
    quotes = Quote.objects.filter(claim__space=space)
    for one, other in [
        *links.values_list("origin__uid", "target__uid"),
        *quotes.values_list("claim__uid", "message__uid"),
    ]:
        ties[one].append(other)
        ties[other].append(one)
    staying = [uid for uid in ties if uid not in due]
    while staying:
        staying += [uid for uid in ties[staying.pop()] if due.pop(uid, None)]
    return list(due.values())


def _erase(system: Caller, space: Space, memory_ids: list[str]) -> int:
    before = len(_left(memory_ids))
    for batch in in_batches(memory_ids):
        # An earlier batch may have taken some of these with it, and so may a user meanwhile.
        with suppress(NotFound):
            if left := _left(batch):
                erase(system, EraseRequest(user_id=space.user_id, memory_ids=left))
    return before - len(_left(memory_ids))


def _left(memory_ids: list[str]) -> list[str]:
    return [
        public_id(*identity)
        for batch in in_batches(memory_ids)
        for identity in Memory.objects.with_public_ids(*batch).values_list("kind", "uid")
    ]
