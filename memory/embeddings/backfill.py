"""Jobs that embed what has no vector yet: after an outage, or for a new model."""

from django.db.models import Exists, OuterRef, QuerySet

from memory.embeddings.failures import EmbedderDown
from memory.embeddings.vectors import embed_texts
from memory.embeddings.versions import Version, activate, live_versions
from memory.jobs.runner import extend_lease, handles
from memory.models import Embedding, Job, Memory, Space
from memory.writing.store import changing_space

MEMORIES_PER_STEP = 200
PASSAGES_PER_STEP = 500


@handles("embed")
def embed_space(job: Job) -> None:
    assert job.space_id is not None
    for version in live_versions():
        _fill(job, job.space_id, version)


@handles("rebuild_vectors")
def rebuild_vectors(job: Job) -> None:
    """Embed every space with the newest version, which then takes over."""
    version = live_versions()[-1]
    for space_id in list(Space.objects.order_by("-updated_at").values_list("pk", flat=True)):
        _fill(job, space_id, version)
    if live_versions()[1:] == [version]:
        activate(version.id)


def without_vectors(version_id: int) -> QuerySet[Memory]:
    vectors = Embedding.objects.filter(memory=OuterRef("pk"), version_id=version_id)
    return Memory.objects.filter(~Exists(vectors)).exclude(content="")


def _fill(job: Job, space_id: int, version: Version) -> None:
    waiting = without_vectors(version.id).filter(space_id=space_id)
    ids = list(waiting.order_by("pk").values_list("pk", flat=True))
    while ids:
        if (embedder := version.embedder) is None:
            raise EmbedderDown(f"This worker is not configured for {version.contract.model}.")
        step = waiting.filter(pk__in=ids[:MEMORIES_PER_STEP]).order_by("pk")
        texts = dict(step.values_list("pk", "content"))
        vectors = embed_texts(version.id, embedder, texts.values(), PASSAGES_PER_STEP)
        try:
            with changing_space(space_id, "system") as change:
                # Read again under the lock: some may have been edited or erased meanwhile.
                rows = [row for memory in step.all() for row in vectors.rows_for(memory)]
                Embedding.objects.bulk_create(rows)
                change.touch({row.memory_id for row in rows})
        except Space.DoesNotExist:
            return
        left_out = [pk for pk, text in texts.items() if text not in vectors.passages]
        ids = left_out + ids[MEMORIES_PER_STEP:]
        extend_lease(job)
