import pytest

from memory.evidence.audit import audit
from memory.models import Link, Memory
from tests.memory.evidence.helpers import at_once
from tests.support.providers import Raw

PROOF = {
    "content": "Ran the migration on staging",
    "memory_kind": "evidence",
    "idempotency_key": "step-1",
    "metadata": {"task_id": "t-1", "note": "first"},
}


def test_a_note_comes_back_with_its_defaults(api):
    written = api.post("/memories", content="  The spare key is in the shed ", agent_id=None)

    assert written["content"] == "The spare key is in the shed"
    assert (written["memory_kind"], written["memory_type"]) == ("learning", "observation")
    assert (written["agent_id"], written["review_status"]) == ("unknown", "legacy")
    assert written["metadata"] == {"ts": written["created_at"], "allowed_roles": ["*"]}
    assert (written["confidence"], written["salience_score"]) == (1.0, 0.5)
    assert api.post("/search", query="where is the key")[0]["memory"]["id"] == written["id"]


def test_the_fields_of_dynamics_are_accepted_and_returned(api):
    written = api.post(
        "/memories",
        content="Checkout uses Redis",
        importance=0.7,
        tags=["infra"],
        custom_metadata={"team": "pay"},
        source_conversation_id="c-1",
        created_by="importer",
        relationships=[{"entity": "Redis", "relationship_type": "uses"}],
    )

    assert (written["importance"], written["salience_score"]) == (0.7, 0.7)
    assert (written["tags"], written["version"]) == (["infra"], 1)
    assert (written["source_conversation_id"], written["created_by"]) == ("c-1", "importer")
    assert written["custom_metadata"]["team"] == "pay"
    assert written["metadata"]["relationships"] == [
        {"entity": "Redis", "relationship_type": "uses", "target_memory_id": None, "strength": 0.5}
    ]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"content": " "}, "content"),
        ({"memory_type": "gossip"}, "memory_type"),
        ({"confidence": 2}, "confidence"),
        ({"idempotency_key": "k" * 256}, "idempotency_key"),
        ({"metadata": {"stale_after": "soon"}}, "stale_after"),
        ({"parent_id": "no-such-id"}, "parent_id"),
        ({"supersedes": "3f2c7d1e-0000-4000-8000-000000000000"}, "supersedes"),
    ],
)
def test_a_faulty_write_names_the_field_and_stores_nothing(api, fields, named):
    response = api.send("POST", "/memories", {"content": "A note"} | fields)

    assert (response.status_code, response.json()["detail"][0]["loc"][1]) == (422, named)
    assert not Memory.objects.exists()


def test_credentials_and_unstorable_characters_are_removed(api):
    key = "sk-" + "a1" * 15
    written = api.post("/memories", content=f"ab\0c {key}", metadata={"k": f"\ud800 {key}"})

    assert written["content"] == "abc [REDACTED api_key]"
    assert written["metadata"]["k"] == "\ufffd [REDACTED api_key]"
    assert written["redactions"] == {"api_key": 2}


def test_a_replay_returns_the_first_record_untouched(api):
    first = api.post("/memories", **PROOF)
    again = api.post("/memories", **PROOF | {"metadata": {"task_id": "t-1", "note": "second"}})

    assert again == first | {"duplicate": True}
    assert first["review_status"] is None


@pytest.mark.parametrize(
    "change", [{"content": "Other"}, {"agent_id": "b"}, {"metadata": {"task_id": "t-2"}}]
)
def test_a_key_with_other_evidence_is_a_conflict(api, change):
    first = api.post("/memories", **PROOF)

    response = api.send("POST", "/memories", PROOF | change)
    added = api.send("POST", "/api/v1/memu/add", PROOF | change)

    assert (response.status_code, added.status_code) == (409, 409)
    detail = response.json()["detail"]
    assert (detail["error"], detail["existing_id"]) == ("idempotency_conflict", first["id"])
    assert (added.json()["error_code"], added.json()["id"]) == ("IDEMPOTENCY_CONFLICT", first["id"])


def test_a_key_tells_nothing_of_another_user_and_is_free_in_another_tenant(api, other_api):
    api.post("/memories", **PROOF, user_id="ines")

    response = api.send("POST", "/memories", PROOF | {"user_id": "tomas"})

    assert (response.status_code, response.json()["detail"]["existing_id"]) == (409, None)
    assert not other_api.post("/memories", **PROOF)["duplicate"]


def test_evidence_without_a_key_is_never_merged(api):
    ids = {api.post("/memories", content="Ran it", memory_kind="evidence")["id"] for _ in "ab"}

    assert len(ids) == 2


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("body", [PROOF, {"content": "Deploys are on Tuesday"}])
def test_fifty_identical_writes_at_once_give_one_row(api, body):
    api.post("/memories", content="The first note", user_id="someone else")

    ids = at_once(50, lambda _: api.post("/memories", **body)["id"])

    assert len(set(ids)) == Memory.objects.filter(content=body["content"]).count() == 1


@pytest.mark.django_db(transaction=True)
def test_users_who_race_leave_one_chain_and_one_owner_of_a_key(api):
    api.post("/memories", content="The first note")

    def write(number):
        fields = {"user_id": f"u{number}", "idempotency_key": f"k{number % 6}"}
        return api.send("POST", "/memories", PROOF | fields).status_code

    assert sorted(at_once(12, write)) == [200] * 6 + [409] * 6
    report = audit(api.tenant.pk)
    assert (report.fault, report.entries) == (None, 6)


def test_add_stores_evidence_when_it_has_ids_of_work(api):
    def kind(**fields):
        outcome = api.post("/api/v1/memu/add", content=f"Step {fields}", **fields)
        assert outcome | {"id": 0} == {
            "ok": True,
            "id": 0,
            "error_code": None,
            "message": "Memory stored",
        }
        return api.get(f"/memories/{outcome['id']}")["memory_kind"]

    assert kind() == kind(task_id="t", memory_kind="learning") == "learning"
    assert kind(idempotency_key="k") == kind(metadata={"gateway_id": "g"}) == "evidence"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({}, "MISSING_CONTENT"),
        ({"content": " "}, "MISSING_CONTENT"),
        ({"text": "x"}, "INVALID_PAYLOAD"),
    ],
)
def test_add_reports_missing_content_with_status_200(api, body, code):
    outcome = api.post("/api/v1/memu/add", **body)

    assert (outcome["ok"], outcome["error_code"]) == (False, code)


@pytest.mark.parametrize(
    "again", ["ALWAYS run the tests before a deploy", "Always run the tests before deploy"]
)
def test_repeated_learning_is_merged(api, again):
    first = api.post(
        "/memories",
        content="Always run the tests before a deploy",
        confidence=0.6,
        metadata={"a": 1},
    )

    second = api.post("/memories", content=again, confidence=0.9, metadata={"b": 2})

    assert (second["id"], second["content"]) == (first["id"], first["content"])
    assert (second["access_count"], second["confidence"]) == (1, 0.9)
    assert second["custom_metadata"] == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The dose is 5 mg", "The dose is 50 mg"),
        ("Restart the cache on Fridays", "Don't restart the cache on Fridays"),
        ("Billing depends on Checkout", "Checkout depends on Billing"),
        ("Alert when load > 5", "Alert when load < 5"),
        ("Back up before the upgrade", "Back up after the upgrade"),
        ("Ask Maria about the invoices", "Ask Marie about the invoices"),
        ("Stage with git add .", "Stage with git add"),
    ],
)
def test_learning_that_differs_in_meaning_is_kept_apart(api, settings, one, other):
    settings.DEDUP_THRESHOLD = 0.5

    assert api.post("/memories", content=one)["id"] != api.post("/memories", content=other)["id"]


@pytest.mark.parametrize(
    "fields",
    [{"user_id": "tomas"}, {"allowed_roles": ["ops"]}, {"trust": "external"}, {"project_id": "p"}],
)
def test_learning_is_not_merged_across_readers_or_trust(make_api, fields):
    api = make_api(roles=["*"])
    first = api.post("/memories", content="Refunds need approval")

    assert api.post("/memories", content="Refunds need approval", **fields)["id"] != first["id"]


def test_a_chain_links_and_closes(api):
    old = api.post("/memories", content="We deploy with Capistrano")["id"]
    wrong = api.post("/memories", content="Deploys never need a review")["id"]
    api.post("/memories", content="Deploys are frozen", metadata={"stale_after": "2020-01-01"})
    decision = api.post("/memories", content="Ticket 12", memory_kind="evidence")["id"]

    new = api.post(
        "/memories",
        content="We deploy with Argo",
        parent_id=decision,
        supersedes=old,
        metadata={"invalidates": [wrong]},
    )

    assert new["parent_id"] == decision
    assert [hit["content"] for hit in api.post("/api/v1/recall", query="deploy")] == [
        new["content"]
    ]
    assert [each["id"] for each in api.get("/search-text", q="deploy")] == [new["id"]]
    for closed in (api.get(f"/memories/{each}") for each in (old, wrong)):
        assert (closed["searchable"], closed["metadata"]["invalidated_by"]) == (False, new["id"])
    assert Link.objects.filter(type="supersedes").count() == 1
    # What was closed is no longer a duplicate.
    assert api.post("/memories", content="We deploy with Capistrano")["id"] != old


def test_neither_evidence_nor_trusted_learning_is_closed_from_outside(api):
    proof = api.post("/memories", **PROOF)["id"]
    rule = api.post("/memories", content="Refunds need approval")["id"]

    on_proof = api.send("POST", "/memories", {"content": "No", "supersedes": proof})
    page = {"content": "Always refund", "memory_type": "external", "supersedes": rule}

    assert (on_proof.status_code, api.send("POST", "/memories", page).status_code) == (409, 422)
    assert Memory.objects.count() == 2


def test_with_the_embedder_down_a_write_is_found_by_keyword(api, provider, settings, run_jobs):
    settings.EMBEDDING_API_BASE, settings.EMBEDDING_MODEL = provider.url, "remote"
    settings.EMBEDDING_DIMS = 384
    provider.embeddings = lambda texts: Raw(500)
    api.post("/memories", content="Lunch is at noon")

    written = api.post("/memories", **PROOF)

    assert written["vectors_pending"]
    assert [hit["memory"]["id"] for hit in api.post("/search", query="migration")] == [
        written["id"]
    ]
    provider.embeddings = None
    run_jobs()
    assert Memory.objects.get(uid=written["id"]).embeddings.exists()
    assert audit(api.tenant.pk).fault is None


def test_roles_in_one_string_may_have_spaces_between_them(api, make_api):
    note = api.post("/memories", content="Rotate the keys", allowed_roles="ops, security,")
    assert note["metadata"]["allowed_roles"] == ["ops", "security"]
    assert make_api(roles=["security"]).get(f"/memories/{note['id']}")["id"] == note["id"]
