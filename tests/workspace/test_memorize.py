import json

import pytest
from django.core.exceptions import ImproperlyConfigured

from memory.embeddings.versions import live_versions
from memory.models import Embedding, Memory
from tests.support.providers import CutOff, Raw
from tests.workspace.helpers import ROOT, Workspace, answer, clerk, found, refusal
from workspace.catalog import starting_categories
from workspace.models import Source
from workspace.tasks import extract_stored

CRANE = "The crane lifts 38 tonnes (harbour)."
FILLER = "Nothing of note happened on the quay today. " * 25


def three_segments(settings):
    settings.LLM |= {"LLM_CONTEXT_TOKENS": "2000"}
    return "\n".join(f"Berth {name} is deep (harbour). {FILLER}" for name in "ABC")


def test_without_an_llm_a_document_is_stored_filed_and_retrievable(ines):
    reply = ines.upload("handbook.pdf")
    assert (reply["status"], reply["items"], reply["llm_calls"]) == ("stored", [], 0)
    assert "handbook.pdf: Harbour handbook" in "".join(c["summary"] for c in reply["categories"])
    (resource,) = ines.retrieve("What does the boat do in fog?")["resources"]
    assert resource["id"] == reply["id"]
    assert "horn" in resource["excerpts"][0]
    assert "handbook.pdf (untrusted): Fog In fog" in ines.api.recall("fog horn")["text"]


def test_passages_are_filed_by_meaning_with_their_stored_vectors(ines, embedder):
    family = ines.memorize("My sister and my best friend came over with their kids.", "a.txt")
    job = ines.memorize("The client meeting about the project budget is with my manager.", "b.txt")
    assert [c["name"] for c in family["categories"] + job["categories"]] == [
        "relationships",
        "work_life",
    ]
    stored = Embedding.objects.filter(memory__name="a.txt").get()
    assert stored.vector == pytest.approx(embedder.embed([stored.memory.content])[0], abs=1e-6)


def test_items_are_extracted_once_an_llm_is_set(ines, request, run_jobs):
    stored = ines.memorize(CRANE)
    request.getfixturevalue("model")
    extract_stored()
    run_jobs()
    assert ines.status(stored)["status"] == "done"
    assert list(ines.summaries()) == ["harbour"]


def test_an_item_cites_its_passage_and_the_summary_cites_the_item(ines, model):
    reply = ines.memorize(CRANE)
    (item,), (category,) = reply["items"], reply["categories"]
    assert (reply["status"], reply["llm_calls"]) == ("done", 2)
    assert reply["resource"]["caption"] == "About: The crane lifts 38 tonnes"
    assert item["resource_id"] == reply["id"]
    assert reply["relations"] == [{"item_id": item["id"], "category_id": category["id"]}]
    assert item["extra"]["ref_id"] == item["id"][:6]
    fact = f"- The crane lifts 38 tonnes [ref:{item['id'][:6]}]"
    assert category["summary"] == f"# harbour\n\n## Facts\n{fact}"
    assert "[ref:ID]" in model.requests[-1][2]["messages"][0]["content"]
    assert ines.api.get(f"/v1/why/{item['id']}")["sources"][0]["content"] == CRANE
    assert "notes.txt" in ines.api.recall("crane", kinds=["item"])["text"]


def test_one_more_source_refreshes_only_its_own_categories(ines, model):
    ines.memorize(f"{CRANE} Bees swarm in May (bees).")
    before, asked = ines.summaries(), len(model.prompts)
    assert ines.memorize("Queens live for years (bees).", "more.txt")["llm_calls"] == 2
    assert len(model.prompts) == asked + 2
    assert ines.summaries()["harbour"] == before["harbour"]
    assert ines.summaries()["bees"].startswith(before["bees"] + "\n- Queens")


def test_all_six_types_and_their_extras(ines, model):
    said = [{"role": "user", "content": "Sold my van.", "created_at": "2022-01-01T00:30+09:00"}]
    model.will_say(
        answer(
            *(
                found(f"A {name}", type=name)
                for name in ("profile", "knowledge", "behavior", "skill")
            ),
            found("Sold the van", type="event", date="2021-12-31"),
            found("Told of the sale", type="event", date="lately"),
            found("rsync finished", type="tool", when_to_use="mirroring photographs"),
        )
    )
    *_, dated, undated, tool = ines.memorize(said, "chat.json")["items"]
    assert "(Sat 2022-01-01 00:30) user: Sold my van." in model.prompts[0]
    assert len(ines.items()) == 7
    assert dated["happened_at"].startswith("2021-12-31")
    assert undated["happened_at"] == "2022-01-01T00:30:00+09:00"
    assert tool["summary"] == "rsync finished"
    assert tool["extra"]["when_to_use"] == "mirroring photographs"
    assert ines.retrieve("mirroring photographs")["items"][0]["id"] == tool["id"]


def test_items_that_lack_a_basis_are_rejected_and_counted(ines, model):
    said = [
        {"role": "user", "content": "I work nights."},
        {"role": "assistant", "content": "You must be a nurse."},
    ]
    model.will_say(
        answer(
            found("User is a nurse", type="profile", lines=[2]),
            found("Paris lies in France", lines=[99]),
            found("User works nights", type="gossip"),
            {"type": "profile"},
            found("User works nights", type="profile", lines=[]),
        )
    )
    reply = ines.memorize(said, "chat.json")
    assert [(one["summary"], one["trust"]) for one in reply["items"]] == [
        ("User works nights", "user")
    ]
    assert reply["segments"][0]["rejected"] == 4


def test_a_repeated_item_is_reinforced(ines, model):
    ines.memorize(CRANE)
    (item,) = ines.memorize("the  CRANE lifts 38 tonnes (harbour).", "other.txt")["items"]
    assert item["extra"]["reinforcement_count"] == 2
    assert len(ines.items()) == 1


def test_a_long_conversation_is_cut_into_topics(ines, model):
    lines = [f"Hive {n} is calm." for n in range(25)] + [f"Sail {n} is torn." for n in range(25)]
    model.will_say({"starts": [1, 5, 26, 999]}, answer(caption="Bees."), answer(found("Torn")))
    reply = ines.memorize([{"role": "user", "content": line} for line in lines], "chat.json")
    bees, sails = reply["resources"]
    assert reply["resource"] is None
    assert (bees["url"], bees["caption"]) == ("chat_#segment_0.json", "Bees.")
    assert "[1] user: Sail 0 is torn." in model.prompts[2]
    assert reply["items"][0]["resource_id"] == sails["id"]
    assert ines.retrieve("torn sail")["resources"][0]["id"] == sails["id"]


def test_a_failed_segment_is_named_and_a_retry_adds_no_copies(ines, model, settings):
    model.will_say(clerk, "no idea", "still none")
    reply = ines.memorize(three_segments(settings))
    assert reply["status"] == "failed"
    assert reply["error"].startswith("Segment 1 failed: scripted twice gave an answer")
    assert [segment["status"] for segment in reply["segments"]] == ["done", "failed", "done"]
    again = ines.retry(reply)
    assert (again["status"], again["error"]) == ("done", None)
    assert again["llm_calls"] == reply["llm_calls"] + 2
    assert [item["extra"]["reinforcement_count"] for item in again["items"]] == [1, 1, 1]


def test_a_failed_summary_leaves_a_listing(ines, model):
    model.will_say(clerk, Raw(400))
    reply = ines.memorize(f"{CRANE} Bees swarm in May (bees).")
    assert reply["error"].startswith("A summary failed")
    assert list(ines.summaries()) == ["harbour", "bees"]
    assert ines.retry(reply)["status"] == "done"


def test_a_broken_form_is_refused(api):
    sent = api.http.generic("POST", f"{ROOT}/memorize", b"--", "multipart/form-data")
    assert "form cannot be read" in refusal(sent)


def test_an_answer_that_is_cut_off_halves_the_segment(ines, model):
    model.will_say(CutOff('{"items": ['))
    reply = ines.memorize(f"{CRANE} {FILLER}\nBees swarm in May (bees). {FILLER}")
    assert (reply["status"], len(reply["items"]), len(reply["segments"])) == ("done", 2, 1)


def test_an_outage_keeps_the_source_queued(ines, model, run_jobs):
    model.default = Raw(503)
    reply = ines.memorize(CRANE)
    assert reply["status"] == "queued"
    assert "answered 503" in reply["error"]
    assert ines.retrieve("crane")["resources"]
    model.default = clerk
    run_jobs()
    assert ines.status(reply)["status"] == "done"


def test_a_large_source_is_left_to_a_job(ines, model, run_jobs, monkeypatch):
    live_versions()  # as the server's start does
    monkeypatch.setattr("workspace.memorizing.EXTRACTED_AT_ONCE", 10)
    monkeypatch.setattr("workspace.memorizing.EMBEDDED_AT_ONCE", 10)
    reply = ines.memorize(CRANE)
    assert (reply["status"], model.prompts) == ("queued", [])
    assert "38 tonnes" in ines.api.recall("crane")["text"]
    run_jobs()
    assert ines.items() == ["The crane lifts 38 tonnes"]


def test_one_name_does_not_mean_one_source(ines):
    first, second = ines.memorize("The gate is red."), ines.memorize("The gate is blue.")
    assert first["resource"]["local_path"] != second["resource"]["local_path"]
    kept = [source.file.read() for source in Source.objects.order_by("pk")]
    assert kept == [b"The gate is red.", b"The gate is blue."]
    again = ines.memorize("The gate is red.")
    assert (again["id"], again["unchanged"]) == (first["id"], True)
    assert len(ines.retrieve("gate")["resources"]) == 2


@pytest.mark.parametrize("by", ["id", "url"])
def test_a_replaced_source_stays_in_history_only(ines, model, by):
    old = ines.memorize(f"{CRANE} Bees swarm in May (bees).")
    other = ines.memorize("Bees swarm in May (bees).", "other.txt")
    replaces = old["id"] if by == "id" else "notes.txt"
    ines.memorize("The crane lifts 50 tonnes (harbour).", replaces=replaces)
    assert "38 tonnes" not in json.dumps([ines.retrieve("crane"), ines.api.recall("crane")])
    assert "38 tonnes" in ines.api.recall("crane", include_history=True)["text"]
    assert ines.status(old)["resource"]["replaced_at"]
    assert [
        (one["summary"], one["resource_id"] == other["id"]) for one in ines.listed("items")
    ] == [
        ("Bees swarm in May", True),
        ("The crane lifts 50 tonnes", False),
    ]


def test_only_a_readable_source_of_the_same_scope_replaces(ines, tomas):
    old = ines.memorize(CRANE)
    refusal(ines.try_upload("scan.pdf", replaces=old["id"]))
    refusal(tomas.try_upload("a.txt", b"Mine.", replaces=old["id"]), 404)
    assert ines.upload("sign.png", replaces=old["id"])["status"] == "failed"
    assert ines.status(old)["resource"]["replaced_at"] is None
    ines.memorize("New.", replaces=old["id"])
    refusal(ines.try_upload("a.txt", b"Newer.", replaces=old["id"]), 409)


def test_credentials_reach_neither_the_disk_nor_the_model(ines, model):
    secret = "ghp_" + "a1" * 18
    reply = ines.upload("deploy.log", f"Pushed with {secret} (ops).".encode())
    assert reply["redactions"] == {"api_key": 1}
    assert Source.objects.get().file.read() == b"Pushed with [REDACTED api_key] (ops)."
    assert secret not in str([model.requests, list(Memory.objects.values())])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("chat.json", '[{"role": "system", "content": "KEY"}, {"role": "user", "content": "Hi"}]'),
        ("page.html", "<script>token = 'KEY'</script><p>Hi</p>"),
    ],
)
def test_credentials_in_what_is_not_read_stay_off_the_disk(ines, name, text):
    reply = ines.upload(name, text.replace("KEY", "ghp_" + "a1" * 18).encode())
    assert Source.objects.get().file.read() in (b"Hi", b"user: Hi")
    assert reply["redactions"] == {"api_key": 1}


def test_categories_never_cross_scopes(api, other_api, ines, tomas, model):
    scopes = [ines, tomas, Workspace(api, "maya", agent_id="a"), Workspace(other_api)]
    replies = [one.memorize(f"Fact {n} (harbour).") for n, one in enumerate(scopes)]
    replies.append(Workspace(api, "maya", agent_id="b").memorize("Fact 4 (Harbour)."))
    assert len({reply["categories"][0]["id"] for reply in replies}) == 5
    for n, one in enumerate(scopes):
        assert one.summaries()["harbour"].count("Fact ") == 1
        assert one.items() == [f"Fact {n}"]
    assert len(ines.listed("categories")) == 11


def test_access(ines, make_api, other_api):
    source = ines.memorize(CRANE)
    fixed = make_api(user_id="tomas")
    for outsider in (fixed, other_api):
        refusal(outsider.send("GET", f"{ROOT}/resources/{source['id']}"), 404)
    refusal(Workspace(fixed).try_upload("a.txt", b"a"), 403)
    refusal(Workspace(make_api(rights=["read"])).try_upload("a.txt", b"a"), 403)


@pytest.mark.parametrize("scope", [{"user": {"userid": "ines"}}, {"where": {"user_id": "ines"}}])
def test_a_misnamed_scope_is_refused_and_not_shared(ines, scope):
    refusal(ines.send("memorize", content="Private.", **scope))


def test_an_operator_sets_categories_types_and_prompts(ines, model, settings, tmp_path):
    plans = [{"name": "Harbour", "target_length": 20, "summary_prompt": "Be nautical."}]
    (tmp_path / "categories.json").write_text(json.dumps(plans), "utf-8-sig")
    (types := tmp_path / "prompts/workspace/types").mkdir(parents=True)
    (types / "knowledge.txt").write_text("knowledge: only about ships.")
    settings.WORKSPACE_CATEGORIES_FILE = str(tmp_path / "categories.json")
    settings.WORKSPACE_TYPES = ["knowledge"]
    engine = settings.TEMPLATES[0]
    settings.TEMPLATES = [engine | {"DIRS": [tmp_path, *engine["DIRS"]]}]
    settings.LLM |= {"LLM_SUMMARY_MODEL": "cheap"}
    ines.memorize(f"{CRANE} The north berth is twelve metres deep (harbour).")
    extraction, summary = (body for _, _, body in model.requests)
    assert "only about ships" in extraction["messages"][0]["content"]
    assert "profile:" not in extraction["messages"][0]["content"]
    assert summary["model"] == "cheap"
    assert "Be nautical." in summary["messages"][0]["content"]
    (category,) = ines.listed("categories")
    assert 40 < len(category["summary"]) <= 80


def test_a_wrong_setting_is_named(ines, settings):
    settings.LLM = {"LLM_MODEL": "any", "LLM_PROVIDER": "nobody"}
    assert "LLM_PROVIDER" in ines.memorize(CRANE, wait=True)["error"]
    settings.WORKSPACE_CATEGORIES_FILE = "missing.json"
    with pytest.raises(ImproperlyConfigured, match="MEMPLANE_CATEGORIES_FILE"):
        starting_categories()


@pytest.mark.parametrize("name", ["menu.txt", "menu.pdf", "menu.docx", "menu.png", "menu.mp3"])
def test_inline_text_is_read_as_it_is_whatever_its_name_and_encoding(ines, name):
    ines.memorize("The café opens at nine.", name, encoding="cp1252")
    (source,) = ines.retrieve("café")["resources"]
    assert (source["url"], source["excerpts"]) == (name, ["The café opens at nine."])


def test_an_empty_list_of_messages_is_refused(ines):
    assert "is empty" in refusal(ines.send("memorize", content=[]))
