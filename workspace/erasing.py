"""Erasure reaches sources' files, captions, summaries and exports."""

from collections.abc import Collection

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from memory.access.caller import Caller, needs
from memory.batches import in_batches
from memory.embeddings.vectors import Vectors
from memory.erasure.erase import erase
from memory.erasure.registry import EraseRequest, Erasure
from memory.errors import InvalidInput
from memory.jobs import runner
from memory.jobs.queue import enqueue
from memory.llm.profiles import profile_for
from memory.models import Job, Kind, Link, Memory, Right, Space
from memory.models.record import parse_public_id
from memplane.types.workspace import Cleared
from workspace.catalog import starting_categories
from workspace.exporting import exported_folders, rewrite_exports
from workspace.filing import unfile
from workspace.items import current_items
from workspace.models import Category, Filing, Passage, Segment, Source
from workspace.scopes import Filtered
from workspace.summaries import SUMMARIZE, relist


@needs(Right.WRITE)
def clear(caller: Caller, request: Filtered) -> Cleared:
    """Erase the sources, items and categories that match, for good. Other memories stay."""
    if not request.where.model_fields_set:
        raise InvalidInput('Name what to clear. The shared space is {"user_id": ""}.', "where")
    rows = request.where.rows(caller)
    sources, categories = Source.objects.filter(rows), Category.objects.filter(rows)
    # The others go with their sources.
    items = Memory.objects.latest_versions().filter(rows, kind=Kind.ITEM)
    by_hand = items.exclude(links__type=Link.Type.DERIVED_FROM)
    with transaction.atomic():
        cleared = Cleared(
            deleted_categories=categories.count(),
            deleted_items=current_items().filter(rows).count(),
            deleted_resources=sources.count(),
            deleted_relations=Filing.objects.filter(
                category__in=categories, memory__kind=Kind.ITEM
            ).count(),
        )
        for user_id in request.where.user_ids(caller):
            while ids := _first_ids(user_id, categories, sources, by_hand):
                erase(caller, EraseRequest(user_id=user_id, memory_ids=ids))
    return cleared


def _first_ids(user_id: str, *tables: QuerySet) -> list[str]:
    owned = [table.filter(space__user_id=user_id).values_list("uid", flat=True) for table in tables]
    return next(in_batches([str(uid) for uids in owned for uid in uids]), [])


def widen(erasure: Erasure) -> None:
    """Take the sources, topics and categories that the request names, or whose scope it names."""
    request, space_id = erasure.request, erasure.change.space_id
    uids = {uid: name for name in erasure.unmatched if (uid := parse_public_id(name))}
    chosen = Q(uid__in=uids)
    if not request.memory_ids:
        ids = {"session_id": request.session_id, "project_id": request.project_id}
        chosen = Q(**{name: value for name, value in ids.items() if value})
    sources = list(Source.objects.filter(chosen, space_id=space_id))
    categories = list(Category.objects.filter(chosen, space_id=space_id))
    topics = list(Segment.objects.filter(uid__in=uids, source__space_id=space_id))
    found = {record.uid for records in (sources, categories, topics) for record in records}
    erasure.unmatched -= {name for name in erasure.unmatched if parse_public_id(name) in found}

    for topic in topics:
        positions = (topic.first, topic.last)
        passages = topic.source.passages.filter(position__range=positions)
        erasure.doomed.update(passages.values_list("pk", flat=True))
    # A source that loses words loses its earlier versions whole, since they may have them too.
    derivations = Link.objects.filter(type=Link.Type.DERIVED_FROM)
    quoted = {
        passage
        for batch in in_batches(erasure.named)
        for passage in derivations.filter(origin__in=batch).values_list("target", flat=True)
    }
    chosen_ids = {source.pk for source in sources}
    losing = chosen_ids | _sources_of(quoted | erasure.doomed)
    _delete_sources(erasure, chosen_ids | _earlier_versions(losing))
    Memory.objects.filter(
        pk__in=[topic.caption_id for topic in topics if topic.caption_id]
    ).delete()
    Segment.objects.filter(pk__in=[topic.pk for topic in topics]).delete()
    for category in categories:
        _delete_category(category)
        erasure.counts["category"] += 1


def clear_beside(erasure: Erasure) -> None:
    """Take out whatever quotes the memories that go."""
    space_id = erasure.change.space_id
    damaged = _sources_of(erasure.doomed | erasure.cut)
    for batch in in_batches(erasure.doomed):
        unfile(Filing.objects.filter(memory__in=batch))
    for batch in in_batches(erasure.cut):
        Category.objects.filter(filings__memory__in=batch).update(is_outdated=True)
    for source_id in damaged:
        _strip_source(erasure, Source.objects.get(pk=source_id))
    # A summary that was erased by its own id is written anew.
    categories = Category.objects.filter(space_id=space_id)
    for batch in in_batches(erasure.doomed):
        categories.filter(summary__in=batch).update(summary=None, is_outdated=True)

    rewritten = []
    for category in categories.filter(is_outdated=True).select_related("summary"):
        # The name of a category that a model made is derived text too.
        if category.key not in starting_categories() and not category.filings.exists():
            _delete_category(category)
        else:
            relist(erasure.change, category, Vectors())
            rewritten.append(category.pk)
    if rewritten and profile_for("summary"):
        enqueue(SUMMARIZE, space_id=space_id, category_ids=rewritten)
    has_files = any(erasure.counts[name] for name in ("source", "category", "item")) or damaged
    if has_files or exported_folders(space_id):
        # Without a space, so that the job outlives one that is erased whole.
        job = enqueue("workspace.remove_files", due_at=timezone.now(), space=space_id)
        transaction.on_commit(lambda: runner.run(job.pk))


@runner.handles("workspace.remove_files")
def remove_files(job: Job) -> None:
    """Remove the space's files that no source holds any more, and export afresh."""
    space_id = job.input["space"]
    names = (
        default_storage.listdir(str(space_id))[1] if default_storage.exists(str(space_id)) else []
    )
    with transaction.atomic():
        # A write in progress holds the space's lock, and its file is not yet seen to be in use.
        list(Space.objects.select_for_update().filter(pk=space_id))
        held = set(Source.objects.filter(space_id=space_id).values_list("file", flat=True))
    for path in {f"{space_id}/{name}" for name in names} - held:
        default_storage.delete(path)
    rewrite_exports(space_id)


def _sources_of(memory_ids: Collection[int]) -> set[int]:
    return {
        source_id
        for batch in in_batches(memory_ids)
        for source_id in Passage.objects.filter(pk__in=batch).values_list("source", flat=True)
    }


def _earlier_versions(source_ids: set[int]) -> set[int]:
    replaced = Source.objects.filter(replaced_at__isnull=False).values_list("pk", flat=True)
    earlier = set[int]()
    while source_ids:
        source_ids = {
            pk for ids in in_batches(source_ids) for pk in replaced.filter(successor__in=ids)
        }
        earlier |= source_ids
    return earlier


def _delete_sources(erasure: Erasure, source_ids: Collection[int]) -> None:
    for batch in in_batches(source_ids):
        erasure.doomed.update(Passage.objects.filter(source__in=batch).values_list("pk", flat=True))
        captions = Segment.objects.filter(source__in=batch).values("caption")
        Memory.objects.filter(pk__in=captions).delete()
        Source.objects.filter(pk__in=batch).delete()
    erasure.counts["source"] += len(source_ids)


def _strip_source(erasure: Erasure, source: Source) -> None:
    """Words cannot be cut from a PDF or a recording, so its file goes and the other text stays."""
    if erasure.doomed.issuperset(source.passages.values_list("pk", flat=True)):
        _delete_sources(erasure, [source.pk])
        return
    Memory.objects.filter(pk__in=source.segments.values("caption")).delete()
    Memory.objects.filter(passage__source=source, fingerprint="").update(fingerprint=source.uid.hex)
    Source.objects.filter(pk=source.pk).update(
        file="", caption="", size=0, updated_at=erasure.change.now
    )


def _delete_category(category: Category) -> None:
    Memory.objects.filter(pk=category.summary_id or 0).delete()
    category.delete()
