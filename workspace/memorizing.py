"""Storing a source, asking how far it has come, and retrying it."""

import os
from collections.abc import Sequence

from django.core.files.base import ContentFile
from django.db import transaction
from django.db.models import Q, QuerySet, Sum
from django.db.models.functions import Length
from django.utils import timezone
from django.utils.crypto import salted_hmac

from memory.access.caller import Caller, needs
from memory.embeddings.vectors import Vectors, embed_ahead
from memory.errors import Conflict, NotFound
from memory.inputs import Identifier, Input
from memory.jobs import runner
from memory.jobs.queue import enqueue, wake_worker
from memory.llm.profiles import profile_for
from memory.models import Job, Right
from memory.models.record import parse_public_id
from memory.redaction import redact
from memory.writing.messages import digest
from memory.writing.store import Change, changing, changing_space
from memplane.types.workspace import Memorized
from workspace.compiling import COMPILE
from workspace.intake import Intake, MemorizeRequest, take_in
from workspace.models import Source
from workspace.reading.text import Block
from workspace.replies import source_reply
from workspace.scopes import scope_of
from workspace.sources import passages_of, store_passages, take_over

# Larger sources are embedded by a job, and are found by keyword until then.
EMBEDDED_AT_ONCE = 1024 * 1024
# About three calls to an LLM.
EXTRACTED_AT_ONCE = 50_000


class SourceRequest(Input):
    resource_id: Identifier


class RetryRequest(SourceRequest):
    wait: bool | None = None


@needs(Right.WRITE)
def memorize(caller: Caller, request: MemorizeRequest) -> Memorized:
    """Store a document, conversation, image, video or recording, and compile it.

    Send JSON, or a multipart form with the same fields and a `file`. Text is retrievable when the
    call returns. Sending the same file under the same name again adds nothing.
    """
    user_id = caller.user_or_shared(request.user.user_id)
    intake = take_in(request)
    source = _new_source(caller, request, intake)
    in_scope = Source.objects.filter(
        space__tenant_id=caller.tenant_id, space__user_id=user_id, **scope_of(source)
    )
    copies = in_scope.filter(
        url_digest=source.url_digest, content_digest=source.content_digest, replaced_at=None
    )
    passages, vectors = None, Vectors()
    if not copies.exists():
        passages = intake.read()
        if request.wait or _size(passages) <= EMBEDDED_AT_ONCE:
            vectors = embed_ahead(passage.text for passage in passages)

    with changing(caller, user_id) as change:
        held = copies.first()
        earlier = _earlier_versions(in_scope, request.replaces, held)
        if held:
            source = held
        elif passages is None:
            raise Conflict("The source was erased or replaced meanwhile. Send it again.")
        else:
            _store(change, source, intake, passages, vectors)
        if earlier:
            Source.objects.filter(pk__in=earlier).update(successor=source)
            Source.objects.filter(pk=source.pk).update(successor=None)
            if source.passages.exists():
                take_over(change, source)
        is_due = not held or earlier or source.status == Source.Status.FAILED
        job = queue(change, source) if is_due else None

    reply = _start(source, job, request.wait)
    reply.unchanged = held is not None
    reply.redactions = dict(intake.redactor.found)
    reply.notes += intake.reading.notes
    return reply


@needs(Right.READ)
def source_status(caller: Caller, request: SourceRequest) -> Memorized:
    """Show how far a source has come, and what was made of it."""
    return _reply(_find(caller, request.resource_id))


@needs(Right.WRITE)
def retry_source(caller: Caller, request: RetryRequest) -> Memorized:
    """Do what is left to do for a source. Segments that are done are not read again."""
    source = _find(caller, request.resource_id)
    if source.replaced_at:
        raise Conflict("This version was replaced.")
    with changing_space(source.space_id, caller.actor) as change:
        job = None if source.status == Source.Status.DONE else queue(change, source)
    return _start(source, job, request.wait)


def queue(change: Change, source: Source) -> Job:
    """The job is due at once, but no worker is woken: the request may run it itself."""
    Source.objects.filter(pk=source.pk).update(
        status=Source.Status.QUEUED, error="", updated_at=change.now
    )
    return enqueue(COMPILE, space_id=change.space_id, due_at=timezone.now(), source_id=source.pk)


def _start(source: Source, job: Job | None, wait: bool | None) -> Memorized:
    if job and (_is_small(source) if wait is None else wait):
        runner.run(job.pk)
    elif job:
        transaction.on_commit(lambda: wake_worker(job.pk))
    return _reply(source)


def _reply(source: Source) -> Memorized:
    try:
        return source_reply(source.pk)
    except Source.DoesNotExist:
        raise NotFound("The source was erased meanwhile.") from None


def _is_small(source: Source) -> bool:
    size = passages_of(source).aggregate(size=Sum(Length("content")))["size"]
    if size is None:
        return source.modality != "audio" or source.size <= EMBEDDED_AT_ONCE
    return size <= (EXTRACTED_AT_ONCE if profile_for("workspace") else EMBEDDED_AT_ONCE)


def _size(passages: Sequence[Block]) -> int:
    return sum(len(passage.text) for passage in passages)


def _new_source(caller: Caller, request: MemorizeRequest, intake: Intake) -> Source:
    reading = intake.reading
    # Keyed, since it outlives words that are erased from the file, and could confirm a guess.
    content = salted_hmac(intake.modality + request.encoding, reading.data, algorithm="sha256")
    return Source(
        url=intake.url[:2000],
        name=reading.name,
        modality=intake.modality,
        trust=caller.trust if request.file or request.content else "external",
        url_digest=digest(intake.url),
        content_digest=content.hexdigest(),
        **scope_of(request.user),
    )


def _store(
    change: Change, source: Source, intake: Intake, passages: list[Block], vectors: Vectors
) -> None:
    data = intake.reading.data
    if intake.redactor.found:
        data, source.is_original = "\n\n".join(one.text for one in passages).encode(), False
        intake.reading.notes.append("It held credentials, so only its redacted text is kept.")
    source.space_id, source.size = change.space_id, len(data)
    source.save()
    if passages:
        store_passages(change, source, passages, vectors)
    source.file.save(f"{change.space_id}/{source.uid.hex}", ContentFile(data))
    with source.file.open("rb") as file:
        os.fsync(file.fileno())
    change.announce("source.added", source_id=source.public_id, passages=len(passages))


def _earlier_versions(in_scope: QuerySet[Source], replaces: str, held: Source | None) -> list[int]:
    if not replaces:
        return []
    if uid := parse_public_id(replaces):
        if (named := in_scope.filter(Q(uid=uid) | Q(segments__uid=uid)).first()) is None:
            raise NotFound("`replaces` names no source in this scope.")
        if named.replaced_at and not held:
            raise Conflict("That version was already replaced. Name the latest one.")
        chosen = Q(pk=named.pk) | Q(successor=named)
    else:
        chosen = Q(url_digest=digest(redact(replaces.strip())))
    live = in_scope.filter(chosen, replaced_at=None).values_list("pk", flat=True)
    return [pk for pk in live if not held or pk != held.pk]


def _find(caller: Caller, resource_id: str) -> Source:
    sources = Source.objects.filter(space__tenant_id=caller.tenant_id)
    if caller.fixed_user_id:
        sources = sources.filter(space__user_id=caller.fixed_user_id)
    uid = parse_public_id(resource_id)
    found = uid and (sources.filter(uid=uid).first() or sources.filter(segments__uid=uid).first())
    if not found:
        raise NotFound("Resource not found")
    return found
