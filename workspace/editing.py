"""Items that are written, changed and deleted by hand."""

from collections.abc import Collection
from typing import Annotated

from django.utils import timezone
from pydantic import AfterValidator, Field

from memory.access.caller import Caller, needs
from memory.access.reach import find_memory
from memory.embeddings.vectors import embed_ahead
from memory.errors import Conflict, NotFound
from memory.inputs import Identifier, Label, Statement, Text
from memory.jobs import runner
from memory.jobs.queue import enqueue
from memory.models import Job, Memory, Right, Status, Trust
from memory.redaction import redact
from memory.writing.store import Change, changing, changing_space
from memplane.types.workspace import ItemChanged, MemoryType
from workspace.filing import file_under, tidy_names, unfile
from workspace.items import Draft, current_items, held_items, store_items, summary_of
from workspace.models import Category
from workspace.replies import category_reply, item_reply
from workspace.scopes import ForUser
from workspace.summaries import SUMMARIZE

Content = Annotated[Statement, AfterValidator(redact)]
Hint = Annotated[Text, AfterValidator(redact), AfterValidator(str.strip)]
Names = Annotated[
    list[Annotated[Label, AfterValidator(redact)]], Field(max_length=20), AfterValidator(tidy_names)
]


class Propagating(ForUser):
    propagate: bool = True
    """Refresh the summaries that it affects, before the reply."""


class CreateRequest(Propagating):
    memory_type: MemoryType
    memory_content: Content
    memory_categories: Names = []
    when_to_use: Hint = ""


class DeleteRequest(Propagating):
    memory_id: Identifier


class UpdateRequest(DeleteRequest):
    memory_type: MemoryType | None = None
    memory_content: Content | None = None
    memory_categories: Names | None = None
    when_to_use: Hint | None = None


@needs(Right.WRITE)
def create_item(caller: Caller, request: CreateRequest) -> ItemChanged:
    """Write an item. If its scope has one that says the same, that one is reinforced."""
    user_id = caller.user_or_shared(request.user.user_id)
    draft = Draft(
        request.memory_type,
        request.memory_content,
        request.memory_categories,
        caller.trust,
        request.when_to_use,
    )
    vectors = embed_ahead([draft.content])
    with changing(caller, user_id) as change:
        (item,) = store_items(change, [draft], vectors, request.user)
        job = _propagate(change, request, _category_ids(item))
    return _finish(item, user_id, job)


@needs(Right.WRITE)
def update_item(caller: Caller, request: UpdateRequest) -> ItemChanged:
    """Change an item. Its earlier wording stays in history."""
    found = _find(caller, request)
    vectors = embed_ahead([_edited(found, request).content])
    with changing_space(found.space_id, caller.actor) as change:
        item = _find(caller, request)
        draft = _edited(item, request)
        fingerprint = draft.fingerprint(item)
        if (twin := held_items(item.space_id, [fingerprint]).get(fingerprint, item)) != item:
            raise Conflict(f"The item {twin.public_id} already says this.")
        affected = _category_ids(item)
        if (draft.content, draft.memory_type) != (item.content, item.memory_type):
            fields = {"content_hash": draft.content_hash, "when_to_use": draft.when_to_use}
            change.revise(
                item,
                vectors,
                content=draft.content,
                memory_type=draft.memory_type,
                fingerprint=fingerprint,
                source="manual",
                trust=Trust.lowest(caller.trust, None if request.memory_content else item.trust),
                metadata={name: value for name, value in (item.metadata | fields).items() if value},
            )
        unfile(item.filings.all())
        file_under(change, [(item, draft.categories)])
        change.announce("item.updated", memory_id=item.public_id)
        job = _propagate(change, request, affected | _category_ids(item))
    return _finish(item, found.space.user_id, job)


@needs(Right.WRITE)
def delete_item(caller: Caller, request: DeleteRequest) -> ItemChanged:
    """Stop retrieving an item. Its text stays in history, until it is erased."""
    found = _find(caller, request)
    with changing_space(found.space_id, caller.actor) as change:
        item = _find(caller, request)
        job = _propagate(change, request, _end(change, item, Status.INVALIDATED))
        change.announce("item.deleted", memory_id=item.public_id)
    return _finish(item, found.space.user_id, job)


def end_item(change: Change, item: Memory, status: Status) -> None:
    """For an item that loses a contradiction."""
    enqueue(SUMMARIZE, space_id=change.space_id, category_ids=sorted(_end(change, item, status)))


def _end(change: Change, item: Memory, status: Status) -> set[int]:
    """Returns the categories that it leaves."""
    change.revise(item, valid_to=change.now, status=status)
    category_ids = _category_ids(item)
    unfile(item.filings.all())
    return category_ids


def _find(caller: Caller, request: DeleteRequest) -> Memory:
    """Ids in `user` are optional, and must match if they are given."""
    item = find_memory(caller, request.memory_id)
    actual = vars(item) | {"user_id": item.space.user_id}
    matches = all(value in ("", actual[name]) for name, value in request.user)
    if not matches or not current_items().filter(pk=item.pk).exists():
        raise NotFound("Memory not found")
    return item


def _edited(item: Memory, request: UpdateRequest) -> Draft:
    names, hint = request.memory_categories, request.when_to_use
    return Draft(
        request.memory_type or item.memory_type,
        request.memory_content or summary_of(item),
        list(item.filings.values_list("category__name", flat=True)) if names is None else names,
        item.trust,
        item.metadata.get("when_to_use", "") if hint is None else hint,
    )


def _category_ids(item: Memory) -> set[int]:
    return set(item.filings.values_list("category", flat=True))


def _propagate(change: Change, request: Propagating, category_ids: Collection[int]) -> Job | None:
    """A job, so that the summaries are still written if the LLM is down just now."""
    if not (request.propagate and category_ids):
        return None
    return enqueue(
        SUMMARIZE,
        space_id=change.space_id,
        due_at=timezone.now(),
        category_ids=sorted(category_ids),
    )


def _finish(item: Memory, user_id: str, job: Job | None) -> ItemChanged:
    if job:
        runner.run(job.pk)
    updated = Category.objects.filter(pk__in=job.input["category_ids"] if job else [])
    return ItemChanged(
        memory_item=item_reply(item, user_id),
        category_updates=[
            category_reply(one, user_id) for one in updated.select_related("summary").order_by("pk")
        ],
    )
