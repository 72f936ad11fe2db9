"""What erasure must reach beyond the rows that are deleted with their memory."""

from memory.batches import in_batches
from memory.dynamics.graph.building import forget
from memory.dynamics.models import Use
from memory.erasure.registry import Erasure


def clear_beside(erasure: Erasure) -> None:
    # What is left of a cut message is read again, since its revision has moved.
    for batch in in_batches(erasure.cut):
        forget(batch)
    # A use's context may quote anything that the user has said.
    uses = Use.objects.filter(space_id=erasure.change.space_id)
    if session_id := erasure.request.session_id:
        uses.filter(session_id=session_id).delete()
    uses.exclude(context="").update(context="")
