"""The job that keeps the search indexes of large spaces up to date."""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, QuerySet

from memory.batches import in_batches
from memory.erasure.registry import ERASERS, Erasure
from memory.jobs.queue import enqueue_once
from memory.jobs.runner import Outage, extend_lease, handles
from memory.models import Embedding, Job, Memory, SearchIndex, Space
from memory.ranking import Passage, split_passages
from memory.ranking.tally import Tally
from memory.recall.large.gathering import JOB

ADVISORY_LOCK = 0x6D656D6C61726765
MEMORIES_PER_STEP = 1000
COMMON = 50  # passages; a rarer term is quickly counted when a query has it
MOST_HNSW_DIMENSIONS = 4000  # pgvector's limit; longer vectors are scanned
# HNSW builds many times slower once its graph outgrows this. It takes only what it needs.
BUILD_MEMORY = "1GB"
INDEX_NAME = r"^memory_large_(\d+)_"

# The terms are the ranker's, since PostgreSQL's parser cannot cut scripts without spaces.
COPY_PASSAGES = """
INSERT INTO memory_searchrow
    (index_id, memory_id, revision, start, freshness, prior, is_reply, speaker, day, terms, vector)
SELECT %s, m.id, m.revision, p.start, p.freshness, p.prior, m.role IN ('assistant', 'tool'), m.name,
    floor((extract(epoch FROM m.valid_from) + m.utc_offset) / 86400),
    array_to_tsvector(string_to_array(p.terms, ' ')), e.vector::halfvec
FROM unnest(%s::bigint[], %s::bigint[], %s::bigint[], %s::int[], %s::text[], %s::real[], %s::real[])
    p (id, revision, embedding, start, terms, freshness, prior)
JOIN memory_memory m ON (m.id, m.revision) = (p.id, p.revision)
LEFT JOIN memory_embedding e ON e.id = p.embedding
"""


class Copy(NamedTuple):
    passage: Passage
    revision: int
    embedding: int | None


def forget_earlier_wordings(erasure: Erasure) -> None:
    """An erased memory takes its rows along, but one that had sentences cut out does not."""
    for index in SearchIndex.objects.filter(space_id=erasure.change.space_id):
        index.rows.filter(memory__in=_changed(index)).exclude(
            revision=F("memory__revision")
        ).delete()
        SearchIndex.objects.filter(pk=index.pk).update(common_terms={})
        enqueue_once(JOB)


ERASERS.append(forget_earlier_wordings)


@handles(JOB)
def index_large_spaces(job: Job) -> None:
    if connection.vendor != "postgresql":  # The job may have come with an import.
        return
    with connection.cursor() as cursor:
        # A build can outlast the job's lease.
        if not cursor.execute("SELECT pg_try_advisory_lock(%s)", [ADVISORY_LOCK]).fetchone()[0]:
            raise Outage("Another worker is indexing.")
        try:
            SearchIndex.objects.filter(version__status="retired").delete()
            _drop_unused()
            for index in SearchIndex.objects.select_related("space", "version"):
                with suppress(Space.DoesNotExist):
                    _catch_up(job, index)
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])


def _changed(index: SearchIndex) -> QuerySet[Memory]:
    return Memory.objects.filter(space_id=index.space_id, revision__gt=index.revision)


def _catch_up(job: Job, index: SearchIndex) -> None:
    if index.revision == index.space.revision:
        return
    tally = Tally(_term_counts(index))
    copied = index.rows.filter(memory=OuterRef("pk"), revision=OuterRef("revision"))
    ids = list(_changed(index).filter(~Exists(copied)).order_by("pk").values_list("pk", flat=True))
    for batch in in_batches(ids, MEMORIES_PER_STEP):
        while not _copy(index, batch, tally):
            pass
        extend_lease(job)
    _build(index)
    common = {term: count for term, count in tally.counts.items() if count >= COMMON}
    with transaction.atomic():
        # After an erasure the counts may hold erased words. It has asked for another run.
        is_sound = _locked_epoch(index) == index.space.epoch
        SearchIndex.objects.filter(pk=index.pk).update(
            revision=index.space.revision, common_terms=common if is_sound else {}
        )


def _term_counts(index: SearchIndex) -> dict[str, int]:
    rows = f"SELECT terms FROM memory_searchrow WHERE index_id = {index.pk}"
    with connection.cursor() as cursor:
        return dict(cursor.execute("SELECT word, ndoc FROM ts_stat(%s)", [rows]).fetchall())


def _copy(index: SearchIndex, ids: list[int], tally: Tally) -> bool:
    """False if an erasure came between, and may have taken some of the words."""
    epoch = Space.objects.values_list("epoch", flat=True).get(pk=index.space_id)
    index.rows.filter(memory__in=ids).delete()
    copies = _passages(ids, index.version_id)
    tallied = tally.add([copy.passage for copy in copies])
    rows = [
        (passage.memory, revision, embedding, passage.start, " ".join(terms), fresh, prior)
        for (passage, revision, embedding), (terms, fresh, prior) in zip(
            copies, tallied, strict=True
        )
    ]
    with transaction.atomic(), connection.cursor() as cursor:
        if rows:
            cursor.execute(COPY_PASSAGES, [index.pk, *map(list, zip(*rows, strict=True))])
        # Locked last, so that the space's writes wait only for the commit.
        is_sound = _locked_epoch(index) == epoch
        transaction.set_rollback(not is_sound)
    return is_sound


def _locked_epoch(index: SearchIndex) -> int:
    spaces = Space.objects.select_for_update(no_key=True)
    return spaces.values_list("epoch", flat=True).get(pk=index.space_id)


def _passages(ids: list[int], version_id: int) -> list[Copy]:
    # Memories first: a change after this gives a later revision, which is copied in its turn.
    memories = Memory.objects.filter(pk__in=ids).order_by("pk")
    wordings = list(memories.values_list("pk", "revision", "content", "role"))
    embedded: dict[int, list[tuple[int | None, int, int]]] = defaultdict(list)
    embeddings = Embedding.objects.filter(memory__in=ids, version_id=version_id).order_by("start")
    for memory_id, pk, start, end in embeddings.values_list("memory_id", "pk", "start", "end"):
        embedded[memory_id].append((pk, start, end))
    return [
        Copy(Passage(pk, text, start, end, role=role), revision, embedding)
        for pk, revision, text, role in wordings
        for embedding, start, end in embedded[pk] or [(None, *at) for at in split_passages(text)]
    ]


def _build(index: SearchIndex) -> None:
    """Each space has indexes of its own, so that no search wades through another's rows."""
    if index.revision:
        return
    methods = {"terms": "gin (terms)", "days": "btree (day)", "speakers": "btree (speaker)"}
    if (dimensions := index.version.dimensions) <= MOST_HNSW_DIMENSIONS:
        methods["vectors"] = f"hnsw ((vector::halfvec({dimensions})) halfvec_ip_ops)"
    with connection.cursor() as cursor:
        # A parallel build needs more shared memory than a container has by default.
        cursor.execute("SET max_parallel_maintenance_workers = 0")
        cursor.execute("SET maintenance_work_mem = %s", [BUILD_MEMORY])
        try:
            for name, method in methods.items():
                cursor.execute(
                    f"CREATE INDEX CONCURRENTLY IF NOT EXISTS memory_large_{index.pk}_{name}"
                    f" ON memory_searchrow USING {method} WHERE index_id = {index.pk}"
                )
        finally:
            cursor.execute("RESET maintenance_work_mem; RESET max_parallel_maintenance_workers")
        cursor.execute("ANALYZE memory_searchrow")


def _drop_unused() -> None:
    """Those of erased spaces and earlier models, and any that a crash left half built."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT relname FROM pg_index JOIN pg_class ON oid = indexrelid"
            " WHERE indrelid = 'memory_searchrow'::regclass AND relname ~ %(name)s AND NOT ("
            " indisvalid AND substring(relname, %(name)s)::bigint IN"
            " (SELECT id FROM memory_searchindex))",
            {"name": INDEX_NAME},
        )
        for (name,) in cursor.fetchall():
            cursor.execute(f"DROP INDEX CONCURRENTLY {name}")
