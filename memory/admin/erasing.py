"""Erasing from the admin: a preview first, then the same operation as the API's."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from memory.admin.base import TenantAdmin, caller_for
from memory.batches import in_batches
from memory.erasure.erase import erase
from memory.erasure.registry import EraseRequest
from memory.errors import Refusal
from memory.models import Conversation, Memory, Space
from memplane.counts import counted


@admin.action(description="Erase for good…", permissions=["write"])
def erase_selected(page: Any, request: HttpRequest, rows: QuerySet[Any]) -> HttpResponse | None:
    assert isinstance(page, TenantAdmin)
    is_preview = "confirmed" not in request.POST
    chosen = list(rows)
    counts: Counter[str] = Counter()
    try:
        for space, selection in _selections(chosen):
            asked = EraseRequest(user_id=space.user_id, dry_run=is_preview, **selection)
            counts.update(erase(caller_for(request.user, space.tenant_id), asked).counts)
    except Refusal as refusal:
        page.message_user(request, str(refusal), messages.ERROR)
        return None
    if is_preview:
        tally = [counted(kind, count) for kind, count in counts.items()]
        return page.page(
            request, "admin/memory/erase.html", "Erase for good?", chosen=chosen, tally=tally
        )
    page.message_user(request, f"Erased {counts.total()} memories.")
    return None


def _selections(chosen: Iterable[Any]) -> Iterable[tuple[Space, dict[str, Any]]]:
    by_id: dict[Space, list[Memory]] = defaultdict(list)
    for row in chosen:
        if isinstance(row, Space) and row.user_id:
            yield row, {"all": True}
        elif isinstance(row, Conversation) and row.session_id:
            yield row.space, {"session_id": row.session_id}
        elif isinstance(row, Space):
            by_id[row] += row.memories.latest_versions()
        elif isinstance(row, Conversation):
            by_id[row.space] += row.messages.latest_versions()
        else:
            by_id[row.space].append(row)
    for space, memories in by_id.items():
        for batch in in_batches(memories):
            yield space, {"memory_ids": [memory.public_id for memory in batch]}
