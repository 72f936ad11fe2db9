"""The extraction job. It runs in the request, or on a worker."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

from django.db.models import F, Q
from django.db.models.functions import Length
from django.utils import timezone

from beliefs.extraction.reading import STEP, read_messages
from beliefs.steps import IDS
from memory.access.caller import Caller, needs
from memory.batches import in_batches
from memory.errors import Conflict
from memory.inputs import Identifier, Input
from memory.jobs.queue import enqueue
from memory.jobs.runner import LEASE, handles, run_in_request
from memory.llm.client import Llm, llm_for
from memory.llm.failures import LlmFailed
from memory.llm.profiles import profile_for
from memory.models import Job, Memory, Right, Trust
from memory.writing.remember import RememberRequest
from memory.writing.store import Change
from memplane.types.beliefs import BeliefChanges, ExtractionQueued
from memplane.types.recall import Remembered

NO_LLM = "No LLM is set. Set LLM_MODEL on the server and its workers."
MESSAGES_PER_JOB = 200


class ExtractRequest(Input):
    user_id: Identifier = ""
    """Without it, every user that the key reaches."""


def after_remember(
    change: Change, request: RememberRequest, messages: list[Memory]
) -> Callable[[Remembered], None] | None:
    if not request.extract or (llm := llm_for(STEP, change.tenant_id)) is None:
        return None
    # External text is never shown to the model, so it cannot plant or retire a belief.
    messages = [message for message in messages if message.trust != Trust.EXTERNAL]
    if not any(message.role == "user" for message in messages):
        return lambda reply: setattr(reply, "extraction", "done")
    job = enqueue(
        "extract",
        space_id=change.space_id,
        # Workers leave it to this request, unless that dies.
        due_at=timezone.now() + LEASE if request.wait else None,
        messages=[message.pk for message in messages],
        scope_was_chosen="scope" in request.model_fields_set,
    )

    def finish(reply: Remembered) -> None:
        reply.extraction = "queued"
        if request.wait:
            run_in_request(job.pk, partial(_extract_for_reply, llm, reply))

    return finish


@needs(Right.WRITE)
def extract_stored(caller: Caller, request: ExtractRequest) -> ExtractionQueued:
    """Queue extraction for the messages that no model has read, such as those from before it."""
    if profile_for(STEP) is None:
        raise Conflict(NO_LLM)
    messages = Memory.objects.latest_versions().filter(
        space__tenant_id=caller.tenant_id, conversation__isnull=False
    )
    if user_id := caller.user_or_shared(request.user_id):
        messages = messages.filter(space__user_id=user_id)
    is_read = Q(progress__fingerprint=F("fingerprint"), progress__characters__gte=Length("content"))
    waiting = messages.exclude(is_read).exclude(trust=Trust.EXTERNAL).exclude(fingerprint="")
    order = ("space_id", "conversation__first_message_at", "conversation_id", "position")
    rows = waiting.order_by(*order).values_list("pk", "space_id", "scope", *IDS)

    reply = ExtractionQueued(messages=0, jobs=0)
    for (space_id, *_), together in groupby(list(rows), key=lambda row: row[1:]):
        ids = [row[0] for row in together]
        for batch in in_batches(ids, MESSAGES_PER_JOB):
            enqueue("extract", space_id=space_id, messages=batch)
            reply.jobs += 1
        reply.messages += len(ids)
    return reply


@handles("extract", in_turn=True)
def extract(job: Job) -> None:
    assert job.space
    if (llm := llm_for(STEP, job.space.tenant_id)) is None:
        raise LlmFailed(NO_LLM)
    read_messages(job, llm, BeliefChanges())


def _extract_for_reply(llm: Llm, reply: Remembered, job: Job) -> None:
    try:
        read_messages(job, llm, reply)
        reply.extraction = "done"
    except Exception as error:
        reply.ok, reply.extraction = False, "failed"
        cause = error if isinstance(error, LlmFailed) else type(error).__name__
        reply.errors.append(f"extraction: {cause} The messages are stored, and a job will retry.")
        raise
    finally:
        reply.llm_calls = llm.calls
