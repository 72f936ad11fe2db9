"""Asks PostgreSQL for the memories of a large space that may answer a query."""

from collections.abc import Iterator
from functools import reduce
from operator import add

from django.db import connection, transaction
from django.db.models import BooleanField, Case, Q, QuerySet, When
from django.db.models.expressions import RawSQL
from pgvector.django import MaxInnerProduct

from memory.models import Embedding, Memory, SearchIndex, SearchRow
from memory.models.embeddings import Vector
from memory.ranking import Query

Scored = list[tuple[float, int]]

MOST_SCANNED_WORDS = 8
# pgvector's limit on the width of an HNSW search.
MOST_NEAREST = 1000

NEIGHBOURS = """
SELECT near.id FROM memory_memory m JOIN memory_memory near
    ON near.conversation_id = m.conversation_id
    AND near.position BETWEEN m.position - %(reach)s AND m.position + %(reach)s
WHERE m.id = ANY(%(ids)s) AND near.retired_at IS NULL
UNION SELECT near.id FROM memory_memory m JOIN memory_memory near
    ON near.id BETWEEN m.id - %(reach)s AND m.id + %(reach)s
    AND (near.space_id, near.fingerprint) = (m.space_id, m.fingerprint)
WHERE m.id = ANY(%(ids)s) AND m.conversation_id IS NULL AND m.kind = 'message'
"""


def holding(terms: list[str]) -> Q:
    return Q(RawSQL("terms @@ %s::tsquery", [any_of(terms)], BooleanField()))


def of_memories(ids: list[int]) -> Q:
    # One array, since the ORM is slow to write thousands of values.
    return Q(RawSQL("memory_id = ANY(%s::bigint[])", [ids], BooleanField()))


def count_rows(index: SearchIndex, terms: list[str]) -> dict[str, int]:
    """How many passages hold each term."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT (SELECT count(*) FROM memory_searchrow WHERE index_id = %s AND terms @@ term)"
            " FROM unnest(%s::tsquery[]) term",
            [index.pk, [any_of([term]) for term in terms]],
        )
        return {term: count for term, (count,) in zip(terms, cursor.fetchall(), strict=True)}


def best(rows: QuerySet[SearchRow], score: RawSQL, limit: int) -> Scored:
    """The scores and memories of the best of these rows, each of which is looked at."""
    scored = rows.annotate(score=score).order_by("-score")
    return list(scored.values_list("score", "memory_id")[:limit])


@transaction.atomic
def nearest(rows: QuerySet[SearchRow], direction: Vector, score: RawSQL, limit: int) -> Scored:
    """As `best`, for the rows that HNSW finds closest."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = %s;"
            " SET LOCAL enable_sort = off; SET LOCAL jit = off",
            [min(max(limit, 40), MOST_NEAREST)],
        )
    distance = f"vector::halfvec({len(direction)}) <#> %s::halfvec"
    closest = rows.order_by(RawSQL(distance, [literal(direction)]))
    return list(closest.annotate(score=score).values_list("score", "memory_id")[:limit])


def scanned(
    memories: QuerySet[Memory], version_id: int, query: Query, limit: int
) -> Iterator[list[int]]:
    """The slow way, for what has yet to be indexed: the best by words, and by meaning."""
    if words := sorted(query.terms.values(), key=len, reverse=True)[:MOST_SCANNED_WORDS]:
        matches = reduce(
            add, (Case(When(content__icontains=word, then=1), default=0) for word in words)
        )
        yield list(memories.order_by(matches.desc()).values_list("pk", flat=True)[:limit])
    if query.vector is not None:
        vectors = Embedding.objects.filter(memory__in=memories.values("pk"), version_id=version_id)
        closest = vectors.order_by(MaxInnerProduct("vector", query.vector))
        yield list(closest.values_list("memory_id", flat=True)[:limit])


def freshness(ids: list[int], version_id: int) -> dict[tuple[int, int], float]:
    """That of each indexed passage of these memories, by its memory and start."""
    rows = SearchRow.objects.filter(of_memories(ids), index__version=version_id)
    return {(pk, at): fresh for pk, at, fresh in rows.values_list("memory", "start", "freshness")}


def neighbours(ids: list[int], reach: int) -> list[int]:
    """The turns around these, or the passages of a document, which are stored one after another."""
    with connection.cursor() as cursor:
        cursor.execute(NEIGHBOURS, {"ids": ids, "reach": reach})
        return [pk for (pk,) in cursor.fetchall()]


def any_of(terms: list[str]) -> str:
    quoted = (term.replace("\\", "\\\\").replace("'", "''") for term in terms)
    return " | ".join(f"'{term}'" for term in quoted)


def literal(vector: Vector) -> str:
    return str(vector.round(5).tolist())
