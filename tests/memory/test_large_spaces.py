"""A bound of one byte makes every space large, and tiny limits make the database choose."""

import pytest
from django.db import connection

from memory.erasure.erase import erase
from memory.erasure.registry import EraseRequest
from memory.models import Job, Layer, Memory, SearchIndex, SearchRow
from memory.recall import index
from memory.recall.cache import hot_indexes
from memory.recall.large import building, gathering
from tests.support.residue import places_holding

on_postgres = pytest.mark.skipif(connection.vendor != "postgresql", reason="needs PostgreSQL")
# An index is built concurrently, which no transaction allows.
committing = pytest.mark.django_db(transaction=True)

FILLER = [f"Invoice {number} was sent to the accounts office." for number in range(60)]
FACTS = {
    "What instrument do I play?": "I have practised the oboe since school.",
    "ERR_CONN_42": "The log ended in ERR_CONN_42 again.",
    "东京": "我下个月要去东京出差。",
}


@pytest.fixture
def large(settings, monkeypatch):
    settings.INDEX_BYTES = 1
    monkeypatch.setattr(index, "SAMPLE_ROWS", 30)
    monkeypatch.setattr(gathering, "SEEDS", 6)
    monkeypatch.setattr(gathering, "MOST_UNINDEXED", 2)
    monkeypatch.setattr(gathering, "ROUNDS", [(2, 2)])


@pytest.fixture
def indexed(api, large, run_jobs):
    """Fill the space after the given messages, and index it."""

    def fill():
        api.remember(*FILLER, session_id="invoices")
        shown(api, "invoice")
        run_jobs()
        assert not Job.objects.exclude(status=Job.Status.DONE).exists()

    return fill


def shown(api, query, **fields):
    reply = api.recall(query, max_memory_tokens=50, **fields)
    return [memory["content"] for memory in reply["memories"]]


def database_indexes():
    with connection.cursor() as cursor:
        found = connection.introspection.get_constraints(cursor, "memory_searchrow")
    return {each["type"] for name, each in found.items() if name.startswith("memory_large")}


@on_postgres
@committing
def test_facts_are_found_before_and_after_indexing(api, large, run_jobs):
    for fact in FACTS.values():
        api.remember(fact, session_id=fact)
    asked = ["Which colour did the landlord pick for the door?", "Teal, sadly."]
    api.remember(*asked, session_id="door")
    api.remember(*FILLER, session_id="invoices")

    for is_indexed in (False, True):
        assert SearchRow.objects.exists() == is_indexed
        for query, fact in FACTS.items():
            assert shown(api, query)[0] == fact
        assert "Teal, sadly." in shown(api, "landlord's door")
        assert api.recall("oboe", max_memory_tokens=50)["candidate_count"] < len(FILLER) / 2
        run_jobs()
    assert database_indexes() >= {"hnsw", "gin"}


@on_postgres
@committing
def test_every_write_is_seen_at_once(api, indexed, run_jobs):
    api.remember({"role": "user", "content": "My bicycle is green.", "id": "1"})
    indexed()
    api.remember({"role": "user", "content": "My canoe is red.", "id": "1"})
    assert shown(api, "canoe")[0] == "My canoe is red."
    api.remember(*(f"More: {text}" for text in FILLER[:10]), session_id="later")

    for _ in ("before the job", "after it"):
        assert shown(api, "canoe")[0] == "My canoe is red."
        assert "My bicycle is green." not in shown(api, "green bicycle")
        run_jobs()
    assert SearchRow.objects.count() == Memory.objects.count()


@on_postgres
@committing
def test_narrow_filters_reach_what_is_far_from_the_query(api, make_api, indexed):
    said = {"role": "user", "content": "Swifts sleep on the wing.", "tags": ["birds"]}
    api.remember(said | {"metadata": {"book": 7}, "created_at": "2020-05-01T10:00:00Z"})
    api.remember("Invoice 7 is secret.", scope="agent", agent_id="auditor")
    indexed()

    for filters in ({"tags": ["birds"]}, {"metadata": {"book": 7}}, {"until": "2021-01-01"}):
        assert shown(api, "invoice sent", **filters) == [said["content"]]
    assert "Invoice 7 is secret." not in shown(api, "secret invoice")
    assert "Invoice 7 is secret." in shown(api, "secret invoice", agent_id="auditor")


@on_postgres
@committing
def test_other_routes_narrow_too(api, large, run_jobs):
    api.post("/memories", content="Swifts sleep on the wing.", agent_id="owl", user_id="ines")
    Memory.objects.update(layer=Layer.HOT)
    api.post("/memories/bulk", content="\n---\n".join(FILLER), user_id="ines")
    api.post("/search", query="invoice", user_id="ines")
    run_jobs()

    (hit,) = api.post("/search", query="Who sleeps at the office?", agent_id="owl", user_id="ines")
    assert hit["content"] == "Swifts sleep on the wing."
    assert hit["content"] in api.post("/v1/aware", input="Hello", user_id="ines")["text"]


@on_postgres
@committing
def test_erasure_leaves_nothing(api, indexed, run_jobs):
    ids = api.remember("I play oboe. My locker code is 7316x.")["message_ids"]
    ops = [{"op": "ADD", "content": "Locker code is 7316x", "source_ids": ids}]
    belief = api.post("/v1/ops", user_id="ines", ops=ops)["created_ids"]
    indexed()
    assert "memory_searchrow" in places_holding("7316x")

    api.post("/v1/erase", user_id="ines", memory_ids=belief)
    assert places_holding("7316x") == []
    assert shown(api, "oboe")[0] == "I play oboe. [erased]"

    api.post("/v1/erase", user_id="ines", all=True)
    run_jobs()
    assert not (SearchRow.objects.exists() or SearchIndex.objects.exists() or database_indexes())


@on_postgres
@committing
def test_the_counts_of_common_words_are_erased_with_them(api, indexed, run_jobs):
    ids = api.remember(*(f"Parcel {n} goes to Zanzibar." for n in range(50)))["message_ids"]
    indexed()
    assert SearchIndex.objects.get().common_terms["zanzibar"] == 50

    api.post("/v1/erase", user_id="ines", memory_ids=ids)
    assert places_holding("zanzibar") == []
    run_jobs()
    assert SearchIndex.objects.get().common_terms["invoic"] == len(FILLER)


@on_postgres
@committing
def test_the_job_cannot_bring_back_what_is_erased_meanwhile(api, indexed, monkeypatch):
    doomed = api.remember("My locker code is 7316x.")["message_ids"]
    read = building._passages

    def read_then_erase(*arguments):
        passages = read(*arguments)
        if doomed:
            erase(api.caller, EraseRequest(user_id="ines", memory_ids=[doomed.pop()]))
        return passages

    monkeypatch.setattr(building, "_passages", read_then_erase)
    indexed()
    assert places_holding("7316x") == []
    assert SearchRow.objects.count() == len(FILLER)


def test_a_space_that_outgrows_the_bound(api, settings, monkeypatch):
    """PostgreSQL gives it up for a sample. SQLite has nothing else, and keeps it whole."""
    monkeypatch.setattr(index, "SAMPLE_ROWS", 5)
    settings.INDEX_BYTES = 240_000
    api.remember(FACTS["ERR_CONN_42"])
    assert shown(api, "ERR_CONN_42") == [FACTS["ERR_CONN_42"]]
    api.remember(*FILLER)

    assert shown(api, "ERR_CONN_42")[0] == FACTS["ERR_CONN_42"]
    assert (hot_indexes.nbytes < settings.INDEX_BYTES) == (connection.vendor == "postgresql")
