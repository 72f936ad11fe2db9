from uuid import UUID, uuid4

from memory.models import Memory, Space
from tests.support.providers import Raw
from tests.support.steps import crowd, sqlite_steps
from tests.workspace.helpers import Workspace, clerk, refusal
from workspace import summaries
from workspace.references import new_ref_ids


def test_create_update_and_delete(ines, model):
    item = ines.create("The dose is 5 mg.", "Health")
    ines.create("Walks help.", "health")
    path = f"items/{item['id']}"

    reply = ines.write(path, "PATCH", memory_content="The dose is 50 mg.")
    (health,) = reply["category_updates"]
    assert reply["memory_item"]["extra"]["ref_id"] == item["extra"]["ref_id"]
    assert "50 mg" in health["summary"]
    assert " 5 mg" not in health["summary"]
    assert ines.api.get(f"/v1/why/{item['id']}")["revisions"][0]["content"] == "The dose is 5 mg."

    ines.write(path, "PATCH", memory_categories=["medicine"])
    assert [name for name, text in ines.summaries().items() if "dose" in text] == ["medicine"]

    ines.write(path, "DELETE")
    assert ines.items() == ["Walks help."]
    assert "50 mg" not in str([ines.summaries(), ines.retrieve("dose"), ines.api.recall("dose")])
    refusal(ines.send(path, "DELETE"), 404)


def test_an_item_that_loses_a_contradiction_leaves_its_summary(ines, run_jobs):
    for dose in (5, 50):
        ines.create(f"The dose is {dose} mg.", "health")
        run_jobs()
    (found,) = ines.api.get("/v1/contradictions", user_id="ines")["items"]
    ines.api.post(f"/v1/contradictions/{found['id']}/resolve", resolution="keep_new")
    run_jobs()
    assert ines.summaries()["health"].count("The dose") == 1
    assert ines.items() == ["The dose is 50 mg."]


def test_an_item_also_written_by_hand_outlives_its_source(ines, model):
    ines.memorize("The crane lifts 38 tonnes (harbour).")
    ines.create("The crane lifts 38 tonnes", "harbour")
    ines.memorize("The north berth is deep (harbour).", replaces="notes.txt")
    assert ines.items() == ["The crane lifts 38 tonnes", "The north berth is deep"]


def test_without_an_llm_a_summary_is_a_cited_listing(ines):
    item = ines.create("Bees swarm in May. [ref:abcdef]", "bees")
    assert ines.summaries() == {"bees": f"# bees\n\n- Bees swarm in May. [ref:{item['id'][:6]}]"}


def test_without_propagation_no_summary_changes(ines, model):
    ines.create("Bees swarm in May.", "bees", propagate=False)
    assert (ines.summaries(), model.requests) == ({}, [])


def test_a_summary_is_written_once_the_llm_is_back(ines, model, run_jobs):
    model.default = Raw(503)
    ines.create("Bees swarm in May.", "bees")
    assert "Bees swarm in May." in ines.summaries()["bees"]
    model.default = clerk
    run_jobs()
    assert "## Facts" in ines.summaries()["bees"]


def test_references_to_nothing_are_removed(ines, tomas, model):
    foreign = tomas.create("Another user's fact.", "bees")["id"][:6]

    def cite(prompt):
        ref = prompt.partition("[ref:")[2][:6]
        return f"```markdown\n# Wrong\n- A [ref:{ref}, 000000]\n- B [ref:{foreign}]\n```"

    model.will_say(cite)
    ref = ines.create("Bees swarm in May.", "bees")["id"][:6]
    assert ines.summaries()["bees"] == f"# bees\n\n- A [ref:{ref}]\n- B"


def test_a_reference_is_lengthened_on_a_clash(ines):
    taken = ines.create("Bees swarm in May.")["id"][:6]
    twins = [UUID(f"{taken}{'0' * 25}{n}") for n in (1, 2)]
    assert new_ref_ids(Space.objects.get().pk, twins) == [f"{taken}0", f"{taken}00"]


def test_a_summary_of_an_item_that_changed_meanwhile_is_thrown_away(ines, model, monkeypatch):
    item = ines.create("The dose is 5 mg.", "health", propagate=False)
    fold = summaries._fold

    def edit_meanwhile(*arguments):
        monkeypatch.undo()
        text = fold(*arguments)
        ines.write(f"items/{item['id']}", "PATCH", memory_content="Now 50 mg.", propagate=False)
        return text

    monkeypatch.setattr(summaries, "_fold", edit_meanwhile)
    ines.create("Walks help.", "health")
    assert "is 5 mg" not in ines.summaries()["health"]
    assert "Now 50 mg." in ines.summaries()["health"]


def test_only_ones_own_items_can_be_changed(ines, tomas, make_api, other_api):
    path = f"items/{ines.create('Bees swarm in May.')['id']}"
    refusal(tomas.send(path, "DELETE", user=tomas.user), 404)
    for outsider in (make_api(user_id="tomas"), other_api):
        refusal(Workspace(outsider).send(path, "PATCH", memory_content="No."), 404)
    message_id = ines.api.remember("Hello.")["message_ids"][0]
    refusal(ines.send(f"items/{message_id}", "DELETE"), 404)


def test_an_edit_neither_makes_a_twin_nor_raises_trust(ines, make_api):
    ines.create("One.")
    path = f"items/{ines.create('Two.')['id']}"
    refusal(ines.send(path, "PATCH", memory_content="one."), 409)
    Workspace(make_api(trust="agent")).write(path, "PATCH", memory_content="Three.")
    ines.write(path, "PATCH", memory_type="tool")
    assert Memory.objects.latest_versions().get(content="Three.").trust == "agent"


def test_finding_items_by_their_references_reads_no_others(ines):
    item, uids = ines.create("The dose is 5 mg."), [uuid4() for _ in range(100)]
    space_id = Space.objects.get().pk
    among_few = sqlite_steps(lambda: new_ref_ids(space_id, uids))
    crowd(item["id"])
    assert sqlite_steps(lambda: new_ref_ids(space_id, uids)) < 2 * among_few


def test_an_item_cannot_be_given_the_type_of_a_note(api, ines):
    item = ines.create("The dose is 5 mg.", "health")
    summary = Memory.objects.get(kind="summary").public_id
    for memory_id in (item["id"], summary):
        edit = api.send("PATCH", f"/memories/{memory_id}", {"memory_type": "lesson"})
        assert "types of its own" in refusal(edit, 409)
    assert ines.retrieve("dose")["items"][0]["memory_type"] == "knowledge"
