"""Erasure takes the proposals that rest on erased evidence or that became an erased lesson."""

from django.db.models import Q, QuerySet

from memory.batches import in_batches
from memory.erasure.registry import ERASERS, WIDENERS, Erasure
from memory.models import Right
from memory.models.record import parse_public_id
from reflection.models import Proposal
from reflection.queue import reviewable


def erase_named_proposals(erasure: Erasure) -> None:
    if Right.REVIEW not in erasure.caller.rights:
        return
    ids = {uid: name for name in erasure.unmatched if (uid := parse_public_id(name))}
    named = reviewable(erasure.caller).filter(space_id=erasure.change.space_id, uid__in=ids)
    for proposal in named:
        erasure.unmatched.remove(ids[proposal.uid])
        erasure.doomed.update(filter(None, [proposal.memory_id, proposal.superseded_by_id]))
    _delete(erasure, named)


def erase_proposals(erasure: Erasure) -> None:
    request = erasure.request
    proposals = Proposal.objects.filter(space_id=erasure.change.space_id)
    if request.all:
        _delete(erasure, proposals)
    elif request.session_id:
        _delete(erasure, proposals.filter(source_session_id=request.session_id))
    elif request.project_id:
        _delete(erasure, proposals.filter(project_id=request.project_id))
    for batch in in_batches(erasure.doomed):
        _delete(erasure, proposals.filter(evidence__in=batch))
        copies = Q(replaces__in=batch, subject__startswith="stale:")
        _delete(
            erasure, proposals.filter(Q(memory__in=batch) | Q(superseded_by__in=batch) | copies)
        )


def _delete(erasure: Erasure, proposals: QuerySet[Proposal]) -> None:
    _, deleted = Proposal.objects.filter(pk__in=proposals.values("pk")).delete()
    erasure.counts["proposal"] += deleted.get("reflection.Proposal", 0)


WIDENERS.append(erase_named_proposals)
ERASERS.append(erase_proposals)
