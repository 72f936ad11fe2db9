"""The job that takes a stored source to items and summaries. A rerun does only what is left."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import numpy as np
from django.core.exceptions import ImproperlyConfigured, ObjectDoesNotExist
from django.db.models import F

from memory.embeddings.vectors import embed_ahead
from memory.embeddings.versions import live_versions
from memory.jobs.runner import Outage, extend_lease, handles
from memory.llm.client import Llm, llm_for
from memory.llm.failures import LlmFailed
from memory.models import Embedding, Job, Memory
from memory.redaction import Redactor
from memory.writing.store import Change, changing_space
from workspace.extraction import SHORTEST_TOPIC, extract, find_topics, runs, segment_bytes
from workspace.filing import categories_in, closest_categories, file_under, unfile
from workspace.items import store_items
from workspace.models import Filing, Segment, Source
from workspace.reading.media import read_media
from workspace.reading.text import Block, Unreadable, to_passages
from workspace.sources import passages_of, store_passages
from workspace.summaries import refresh, summary_row

COMPILE = "workspace.compile"
# After so many segments fail in a row the cause is likely a setting, and the rest are not tried.
MOST_FAILURES_IN_A_ROW = 3


@handles(COMPILE)
def compile_source(job: Job) -> None:
    for source in Source.objects.filter(pk=job.input["source_id"]).select_related("space"):
        run = Run(job, source)
        try:
            _compile(run)
        except ObjectDoesNotExist:
            # Erased or replaced meanwhile. What it had filed must still leave the summaries.
            refresh(categories_in(source.space_id, source), None, run.keep_alive)
        except Outage as error:
            run.finish(Source.Status.QUEUED, f"{error} It will be tried again.")
            raise
        except (Unreadable, LlmFailed, ImproperlyConfigured) as error:
            run.finish(Source.Status.FAILED, str(error))
        except Exception:
            run.finish(Source.Status.FAILED, "Internal error. The server's log has the cause.")
            raise


class Run:
    """One attempt at a source."""

    def __init__(self, job: Job, source: Source) -> None:
        self.job, self.source = job, source
        self.llms: list[Llm] = []

    def llm(self, step: str) -> Llm | None:
        if llm := llm_for(step, self.source.space.tenant_id):
            self.llms.append(llm)
        return llm

    def keep_alive(self) -> None:
        extend_lease(self.job)

    @contextmanager
    def changing(self) -> Iterator[Change]:
        with changing_space(self.source.space_id, "system") as change:
            Source.objects.get(pk=self.source.pk, replaced_at=None)
            yield change

    def finish(self, status: str, error: str = "") -> None:
        calls = F("llm_calls") + sum(llm.calls for llm in self.llms)
        try:
            with self.changing() as change:
                Source.objects.filter(pk=self.source.pk).update(
                    status=status, error=error, llm_calls=calls, updated_at=change.now
                )
                change.announce(f"source.{status}", source_id=self.source.public_id)
        except ObjectDoesNotExist:
            return


def _compile(run: Run) -> None:
    source = run.source
    categories = categories_in(source.space_id, source)
    if not source.passages.exists():
        _store_media_text(run)
    if (llm := run.llm("workspace")) is None:
        _file_passages(run)
        refresh(categories, None, run.keep_alive)
        run.finish(Source.Status.STORED)
        return

    # What a replaced version said leaves the summaries before the slow part.
    refresh(categories, None, run.keep_alive)
    if not source.segments.exists():
        _plan_segments(run, llm)
    _extract_segments(run, llm)
    failed = list(source.segments.filter(status=Segment.Status.FAILED))
    problems = [f"Segment {segment.index} failed: {segment.error}" for segment in failed[:5]]
    if untried := source.segments.filter(status=Segment.Status.QUEUED).count():
        problems.append(f"{untried} more were not tried.")
    try:
        refresh(categories, run.llm("summary"), run.keep_alive)
    except Outage:
        raise
    except LlmFailed as error:
        problems.append(f"A summary failed: {error}")
    run.finish(Source.Status.FAILED if problems else Source.Status.DONE, " ".join(problems))


def _store_media_text(run: Run) -> None:
    source = run.source
    with source.file.open("rb") as file:
        text = read_media(source.modality, source.name, file.read(), run.llm)
    blocks = to_passages([Block(text)], Redactor())
    vectors = embed_ahead(block.text for block in blocks)
    with run.changing() as change:
        if not source.passages.exists():
            store_passages(change, source, blocks, vectors)


def _file_passages(run: Run) -> None:
    rows = Embedding.objects.filter(
        memory__passage__source=run.source, version_id=live_versions()[0].id
    )
    pairs = rows.order_by("memory").values_list("memory", "vector").iterator()
    vectors = {
        memory_id: np.sum([vector for _, vector in group], axis=0)
        for memory_id, group in groupby(pairs, key=lambda pair: pair[0])
    }
    if len(vectors) < run.source.passages.count():
        raise Outage("Its passages are found by keyword, and are still being embedded.")
    names = dict(zip(vectors, closest_categories(list(vectors.values())), strict=True))
    with run.changing() as change:
        passages = passages_of(run.source).defer("content")
        file_under(change, [(passage, [names[passage.pk]]) for passage in passages])


def _plan_segments(run: Run, llm: Llm) -> None:
    source = run.source
    passages = list(passages_of(source))
    by_topic = source.modality == "conversation" and len(passages) >= 2 * SHORTEST_TOPIC
    parts = list(
        find_topics(llm, passages, run.keep_alive)
        if by_topic
        else runs(passages, segment_bytes(llm))
    )
    with run.changing():
        if not source.segments.exists():
            Segment.objects.bulk_create(
                Segment(source=source, index=at, first=part[0].position, last=part[-1].position)
                for at, part in enumerate(parts)
            )
            Source.objects.filter(pk=source.pk).update(has_topics=by_topic and len(parts) > 1)
    source.refresh_from_db()


def _extract_segments(run: Run, llm: Llm) -> None:
    failures = 0
    # Those that never ran go first, so that a few bad segments cannot hold up the rest for good.
    waiting = run.source.segments.exclude(status=Segment.Status.DONE).order_by("-status", "index")
    for segment in list(waiting):
        try:
            while not _extract_segment(run, llm, segment):
                pass
            failures = 0
        except Outage:
            raise
        except LlmFailed as error:
            waiting.filter(pk=segment.pk).update(status=Segment.Status.FAILED, error=str(error))
            if (failures := failures + 1) == MOST_FAILURES_IN_A_ROW:
                return


def _extract_segment(run: Run, llm: Llm, segment: Segment) -> bool:
    """False if erasure changed its text meanwhile, so that it has to be read again."""
    source = run.source
    rows = Memory.objects.filter(
        passage__source=source, passage__position__range=(segment.first, segment.last)
    ).order_by("position")
    passages = list(rows.all())
    found = extract(llm, source, passages, run.keep_alive)
    vectors = embed_ahead([*(draft.content for draft in found.drafts), found.caption])
    with run.changing() as change:
        waiting = Segment.objects.filter(pk=segment.pk).exclude(status=Segment.Status.DONE)
        if not waiting.exists():
            return True
        if list(rows.values_list("content", flat=True)) != [one.content for one in passages]:
            return False
        unfile(Filing.objects.filter(memory__in=passages))
        resource_id = str(segment.uid if source.has_topics else source.uid)
        store_items(change, found.drafts, vectors, source, source.name, resource_id)
        outcome: dict[str, Any] = {"status": Segment.Status.DONE, "error": ""}
        if found.caption:
            outcome["caption"] = caption = summary_row(change, source, "caption", found.caption)
            caption.metadata, caption.position = {"resource_id": source.public_id}, segment.first
            change.add([caption], vectors)
            if segment.index == 0:
                Source.objects.filter(pk=source.pk).update(caption=found.caption)
        waiting.update(item_count=len(found.drafts), rejected_count=found.rejected, **outcome)
    return True
