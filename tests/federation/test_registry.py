import hashlib
from pathlib import Path

import pytest
from django.apps import apps

from federation.registry import scanner
from memory.models import Memory
from tests.federation.helpers import event, events_of, new_id, post, status_of

CLEAR = "Add a retry to the billing endpoint and test it with 3 failed calls"


def create(api, task=CLEAR, priority="P1", **fields):
    return api.post("/tasks", task=task, priority=priority, **fields)


def patch(api, task, **fields):
    return api.send("PATCH", f"/tasks/{task['id']}", fields)


def review(api, task, decision, notes="Looked at it"):
    return api.post(
        f"/tasks/{task['id']}/review", reviewer_id="rui", decision=decision, notes=notes
    )


def states(task):
    return task["status"], task["review_status"], task["refine_status"]


def test_risk_above_80_blocks_a_task_until_a_reviewer_lifts_it(api, make_api):
    safe = create(api, risk_score=80, source="ci", source_ref="run 7")
    risky = create(api, risk_score=81, dependency_id=safe["id"])

    assert states(safe) == ("pending", "pending_review", "pending")
    assert states(risky) == ("blocked", "needs_input", "needs_revision")
    assert safe["source_fingerprint"] == hashlib.sha256(f"ci|run 7|{CLEAR}".encode()).hexdigest()
    assert api.get("/api/dag")["edges"][0]["target"] == risky["id"]
    writer = make_api(rights=["read", "write"])
    assert patch(writer, risky, status="pending").status_code == 403
    assert patch(writer, safe, review_status="passed").status_code == 403
    assert patch(api, risky, status="pending").json()["status"] == "pending"


def test_the_dag_follows_a_block_and_a_new_owner(api):
    task = create(api, owner_id="alpha")

    def drawn():
        found = api.get(f"/api/trajectory/{task['id']}")
        return found["status"], found["assigned_gateway"]

    for block in (lambda: patch(api, task, status="blocked"), lambda: review(api, task, "block")):
        patch(api, task, status="in_progress", owner_id="alpha")
        patch(api, task, owner_id="beta")
        assert drawn() == ("executing", "beta")
        block()
        assert drawn() == ("pending", None)


def test_tasks_list_by_priority_then_risk_then_newest(api):
    for name, priority, risk in [
        ("d", "P2", 70),
        ("c", "P0", 10),
        ("b", "P0", 10),
        ("a", "P0", 50),
    ]:
        create(api, name, priority, risk_score=risk, owner_id=f"owner-{risk}")

    def listed(**filters):
        return "".join(task["task"] for task in api.get("/tasks", **filters))

    assert listed() == "abcd"
    assert listed(min_risk=50, max_risk=60) == "a"
    assert listed(owner="owner-10", status="pending") == "bc"


def test_a_patch_changes_what_it_names(api, other_api, make_api):
    task = create(api, metadata={"a": 1}, lane="web", user_id="ines")

    changed = patch(
        api, task, status="in_progress", owner_id="alpha", metadata={}, lane=None
    ).json()

    assert (changed["metadata"], changed["lane"]) == ({}, "web")
    assert api.get(f"/api/trajectory/{task['id']}")["assigned_gateway"] == "alpha"
    assert patch(api, task, lane=None).status_code == 400
    assert patch(api, task, status="nearly").status_code == 422
    for stranger in (other_api, make_api(user_id="tomas")):
        assert patch(stranger, task, lane="x").status_code == 404
        assert stranger.get("/tasks") == []


def test_reviews_close_a_task_and_leave_evidence(api):
    task = create(api, owner_id="alpha", risk_score=75)

    assert states(review(api, task, "block")) == ("blocked", "blocked", "needs_revision")
    failed = review(api, task, "rework", "The retry doubles the charge")
    assert (*states(failed), failed["retry_count"]) == (
        "pending",
        "needs_input",
        "needs_revision",
        1,
    )
    review(api, task, "approve")
    done = review(api, task, "approve")

    assert states(done) == ("done", "passed", "approved")
    assert len(done["review_notes"].splitlines()) == 4
    assert status_of(api, task["id"]) == "completed"
    assert events_of(api, "task_failed")[0]["payload"]["reason"] == "The retry doubles the charge"
    proof = api.post("/api/v1/recall/forensic", task_id=task["id"])["items"]
    assert [one["event_type"] for one in proof] == ["task_failed", "task_completed"]
    assert proof[0]["content"] == "The retry doubles the charge"
    assert Memory.objects.filter(embeddings__isnull=False, metadata__risk_score=75).count() == 2


def test_the_refiner_sends_vague_tasks_back(api):
    vague = [
        "Fix it",
        "Something about the endpoint feels wrong on 3 days of the week",
        "Fix " + "x" * 60,
    ]
    for text in [CLEAR, *vague]:
        create(api, text)
    patch(api, create(api, "Done already"), status="done")

    assert api.post("/tasks/refine") == {"approved": 1, "needs_revision": 3}

    tasks = {task["task"]: task for task in api.get("/tasks")}
    for text, cause in zip(
        vague, ["50 characters", "no action", "nothing measurable"], strict=True
    ):
        assert cause in tasks[text]["metadata"]["review_notes"]
    assert tasks[CLEAR]["refine_status"] == "approved"
    assert tasks["Done already"]["status"] == "done"
    assert api.post("/tasks/refine") == {"approved": 0, "needs_revision": 0}


def test_the_reviewer_needs_a_specific_result(api):
    task = create(api)
    path = f"/tasks/{task['id']}/result"
    result = {"outcome": "It all works much better now", "evidence": "I looked and it was fine"}

    assert api.post(path, **result)["result"] == "rework"
    assert api.post(path, **result, tests=["test_retry"])["result"] == "approved"

    closed = api.get(f"/tasks/{task['id']}")
    assert (closed["status"], closed["retry_count"]) == ("done", 1)
    assert "test_retry" in closed["evidence"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_scanner_rates_markers_and_skips_what_it_knows(api, tmp_path, encoding):
    files = {
        "auth/login.py": "x = 1\r\n# FIXME refreshToken leaks in production\r\n",
        "docs/notes.md": "TODO ask the author at the café\nTODOS is no marker",
        "infra/deploy/run.sh": "# HACK secret database password, critical",
        "node_modules/lib.js": "// TODO not ours",
        "old/skip.py": "# TODO excluded",
        "image.png": "TODO",
    }
    for name, text in files.items():
        path = tmp_path / "shop" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
    (tmp_path / "shop/link.py").symlink_to(Path(__file__))

    found = list(scanner.scan(tmp_path / "shop", scanner.SUFFIXES, ["old"]))

    assert [(one["source_ref"], one["risk_score"], one["priority"]) for one in found] == [
        ("shop/auth/login.py:2:FIXME", 35 + 2 * 15 + 8, "P0"),
        ("shop/docs/notes.md:1:TODO", 20, "P2"),
        ("shop/infra/deploy/run.sh:1:HACK", 100, "P0"),
    ]
    assert (found[1]["task"], found[1]["lane"]) == ("TODO ask the author at the café", "docs")
    assert api.post("/tasks/import", tasks=found[:2])["created"] == 2
    again = api.post("/tasks/import", tasks=found + found)
    assert (again["created"], again["skipped_existing"]) == (1, 5)


def stored_text():
    models = [model for model in apps.get_models() if model._meta.app_label != "sessions"]
    return str([list(model.objects.values()) for model in models])


@pytest.mark.parametrize("by", ["all", "project_id", "memory_ids"])
def test_erasure_reaches_everything_about_a_task(api, by):
    def work_on(user_id, marker):
        task = create(api, f"Fix {marker}", user_id=user_id, project="shop")
        names = {"gateway_id": user_id, "task_id": task["id"]}
        api.post("/api/heartbeat", **names, status_note=marker)
        api.post("/api/lanes/commit", **names, checkpoint={"seen": marker})
        note = event("note", task["id"], text=marker)
        post(api, note)
        review(api, task, "approve", marker)
        return task, note

    task, note = work_on("ines", "quince")
    work_on("tomas", "medlar")
    selection = {by: {"all": True, "project_id": "shop", "memory_ids": [task["id"]]}[by]}
    api.post("/v1/erase", user_id="ines", dry_run=True, **selection)
    assert "quince" in stored_text()

    counts = api.post("/v1/erase", user_id="ines", **selection)["counts"]
    post(api, note)

    assert counts == {"task": 1, "swarm_event": 3, "checkpoint": 1, "evidence": 1}
    assert "quince" not in stored_text()
    assert stored_text().count("medlar") >= 7


def test_a_lease_drops_its_notes_when_it_turns_to_another_user(api):
    lease = {"lease_key": "chat", "gateway_id": "alpha"}
    api.post("/api/v1/gateway-leases/acquire", user_id="ines", task_state={"a": "quince"}, **lease)
    api.post("/api/v1/gateway-leases/renew", **lease)
    assert "quince" in stored_text()
    api.post("/api/v1/gateway-leases/renew", user_id="tomas", context_digest="medlar", **lease)
    assert "quince" not in stored_text() and "medlar" in stored_text()


def test_erasure_reaches_events_and_leases_that_name_the_user(api):
    theirs, shared = new_id(), new_id()
    post(api, event("task_drafted", theirs, title="quince", user_id="ines"))
    post(api, event("task_drafted", shared, title="medlar"))
    lease = {"lease_key": "chat", "gateway_id": "alpha", "task_state": {"said": "quince"}}
    api.post("/api/v1/gateway-leases/acquire", user_id="ines", **lease)
    stranger = api.send("POST", "/v1/erase", {"user_id": "tomas", "memory_ids": [theirs]})
    assert stranger.status_code == 404

    api.post("/v1/erase", user_id="ines", all=True)
    assert "quince" not in stored_text()
    assert "medlar" in stored_text()
    api.post("/v1/erase", memory_ids=[shared])
    assert "medlar" not in stored_text()
