"""Erasing a belief also erases the beliefs that hold the same words."""

from beliefs.models import Belief
from memory.batches import in_batches
from memory.erasure.registry import Erasure
from memory.models import Link


def add_copies(erasure: Erasure) -> None:
    beliefs = Belief.objects.filter(space_id=erasure.change.space_id)
    merges = Link.objects.filter(type=Link.Type.SUPERSEDES, origin__source="merge")

    newest = set(erasure.named)
    while newest:
        found: set[int] = set()
        for batch in in_batches(newest):
            wordings = beliefs.filter(pk__in=batch).values("fingerprint")
            found.update(beliefs.filter(fingerprint__in=wordings).values_list("pk", flat=True))
            found.update(merges.filter(origin__in=batch).values_list("target", flat=True))
        newest = found - erasure.named
        erasure.named |= newest
    erasure.doomed |= erasure.named

    # What a belief was merged into holds its words, but the others in that merge do not.
    erasure.doom_origins(merges)
