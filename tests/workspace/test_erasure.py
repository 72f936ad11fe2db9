import pytest

from memory.models import Memory
from tests.support.api import succeeded
from tests.support.residue import files_holding, places_holding
from tests.workspace.helpers import Workspace, answer, found, refusal
from workspace import compiling

SECRET = "Locker code is zq7316 (zq7316things).\nThe crane lifts 38 tonnes (harbour)."


@pytest.fixture
def traces(tmp_path):
    """The tables and files that hold the marker."""

    return lambda marker="zq7316": places_holding(marker) + files_holding(marker, tmp_path)


@pytest.fixture
def scope(api, model):
    """With a source that replaced another, an unrelated one, and a synthesized export."""
    scope = Workspace(api, session_id="s1", project_id="p1")
    scope.memorize(f"{SECRET} An earlier draft.")
    scope.source = scope.memorize(SECRET, replaces="notes.txt")
    scope.memorize("The north berth is deep (harbour).", "other.txt")
    model.will_say({"memory": "Has zq7316.", "skills": ["# Open zq7316"]})
    scope.write("export", synthesize=True)
    return scope


def test_erasing_a_source(scope, traces, committed, run_jobs):
    assert len(traces()) > 6
    with committed():
        assert scope.erase(scope.source["id"])["source"] == 2
    assert traces() == traces("38 tonnes") == []
    run_jobs()
    assert scope.summaries()["harbour"].startswith("# harbour\n\n## Facts\n- The north berth")
    assert "other.txt" in traces("north berth")


def test_erasing_an_item_takes_its_words_out_of_its_source(scope, traces, committed):
    with committed():
        scope.erase(scope.source["items"][0]["id"])
    assert traces() == []
    assert "The crane lifts 38 tonnes" in scope.items()
    resource = scope.retrieve("crane")["resources"][0]
    assert (resource["local_path"], resource["caption"]) == (None, None)
    assert "38 tonnes" in resource["excerpts"][0]
    assert scope.memorize(SECRET, replaces="notes.txt")["unchanged"]
    assert traces() == []


@pytest.mark.parametrize("selection", [{"all": True}, {"session_id": "s1"}, {"project_id": "p1"}])
def test_erasing_a_scope(scope, tomas, traces, committed, settings, selection):
    scope.upload("zq7316.mp3", b"zq7316, never transcribed")
    tomas.memorize("Bees swarm (bees).")
    with committed():
        scope.erase(**selection)
    assert traces() == traces("north berth") == []
    assert list(settings.WORKSPACE_EXPORT_DIR.glob("ines*")) == []
    assert tomas.items() == ["Bees swarm"]
    assert len(list(settings.MEDIA_ROOT.glob("*/*"))) == 1


def test_a_dry_run_changes_nothing(scope, traces, committed):
    before = traces()
    with committed():
        assert scope.erase(scope.source["id"], dry_run=True)["source"] == 2
    assert traces() == before


def test_a_summary_loses_what_it_quoted_without_a_citation(ines, model, traces, committed):
    ines.create("Walks help.", "goals")
    model.will_say("- Knows zq7316.")
    item = ines.create("Locker zq7316.", "goals")
    ines.write(f"items/{item['id']}", "DELETE", propagate=False)
    assert "zq7316" in ines.summaries()["goals"]
    with committed():
        ines.erase(item["id"])
    assert traces() == []
    assert "Walks help." in ines.summaries()["goals"]


def test_without_an_llm_the_listing_is_cleared_too(ines, traces, committed):
    ines.memorize(SECRET)
    passage = ines.api.recall("locker")["memories"][0]
    with committed():
        ines.erase(passage["id"])
    assert traces() == ines.listed("resources") == []


def test_erasing_a_topic_leaves_the_others(ines, model, traces, committed):
    said = [
        {"role": "user", "content": f"{word} {n}"} for word in ("zq7316", "sail") for n in range(20)
    ]
    model.will_say({"starts": [21]}, answer(found("Has zq7316")), answer(found("Sails")))
    first, _ = ines.memorize(said, "chat.json")["resources"]
    with committed():
        ines.erase(first["id"])
    assert (traces(), ines.items()) == ([], ["Sails"])
    assert [one["url"] for one in ines.listed("resources")] == ["chat_#segment_1.json"]


def test_an_extraction_in_progress_cannot_restore_it(
    ines, model, traces, committed, run_jobs, monkeypatch
):
    source, extract = ines.memorize(SECRET, wait=False), compiling.extract

    def erase_meanwhile(*arguments):
        extracted = extract(*arguments)
        ines.erase(source["id"])
        return extracted

    monkeypatch.setattr(compiling, "extract", erase_meanwhile)
    with committed():
        run_jobs()
    assert (len(model.prompts), traces()) == (1, [])


def test_clear(scope, ines, traces, committed):
    scope.create("By hand: zq7316.", "harbour")
    ines.create("In another scope.")
    ines.api.remember("A message stays.")
    assert "Name what to clear" in refusal(ines.send("clear", where={"user_id": None}))
    with committed():
        reply = succeeded(scope.send("clear", where=scope.user))
    assert reply == {
        "deleted_categories": 12,
        "deleted_items": 4,
        "deleted_resources": 3,
        "deleted_relations": 4,
    }
    assert (traces(), ines.items()) == ([], ["In another scope."])
    assert ines.api.stored() == ["A message stays."]


def test_clearing_takes_items_that_contradict_each_other(api, ines):
    ines.create("The gate is open on Sundays")
    disputed = ines.create("The gate is not open on Sundays")
    assert api.get(f"/memories/{disputed['id']}")["contradiction_of"]
    succeeded(ines.send("clear", where=ines.user))
    assert ines.items() == []


def test_erasing_a_note_about_a_passage_leaves_its_source_alone(api, ines):
    ines.memorize("The crane lifts 30 tonnes.")
    ines.memorize("The crane lifts 38 tonnes.", replaces="notes.txt")
    passage = Memory.objects.get(kind="message", valid_to=None).public_id
    note = api.post("/memories", user_id="ines", content="Ask about it", parent_id=passage)
    assert ines.erase(note["id"]) == {"learning": 1}
