"""A sentence that backs a belief which has ended must not bring it back."""

import pytest
from django.utils import timezone

from memory.quoting import read_sentences, sentences_stating

SAID = "I play oboe. I live in Porto. My cat is called Bean."


@pytest.mark.parametrize("names_source", [True, False])
@pytest.mark.parametrize(
    "ending",
    [
        {"op": "SUPERSEDE", "content": "User lives in Ghent"},
        {"op": "UPDATE", "content": "User lives in Ghent"},
        {"op": "ADD", "content": "User lives in Ghent", "topic_key": "home"},
        {"op": "INVALIDATE"},
    ],
)
def test_only_that_sentence_is_hidden(api, beliefs, names_source, ending):
    ids = api.remember(SAID)["message_ids"]
    porto = beliefs.add("User lives in Porto", topic_key="home", source_ids=ids * names_source)
    assert api.recall("home")["beliefs"][0]["id"] == porto
    assert [source["id"] for source in api.get(f"/v1/why/{porto}")["sources"]] == ids
    before = timezone.now().isoformat()
    assert beliefs.run(**ending, target_id=porto)["ok"]

    recalled = api.recall("Do I live in Porto?")
    assert "Porto" not in str(recalled)
    assert "I play oboe." in recalled["text"] and "called Bean" in recalled["text"]
    assert "]: I live in Porto." in api.recall("Porto", include_history=True)["text"]
    for clock in ("as_of", "known_at"):
        assert "I live in Porto." in api.recall("Porto", **{clock: before})["text"]


def test_restatements_go_too_but_news_stays(api, beliefs):
    porto = beliefs.add("User lives in Porto")
    echo = {"role": "assistant", "content": "Noted, you live in Porto."}
    api.remember("I live in Porto", echo, "My sister lives in Porto")
    beliefs.run("SUPERSEDE", target_id=porto, content="User lives in Ghent")
    api.remember("I live in Porto again")
    said = [hit["content"] for hit in api.recall("Porto", kinds=["message"])["memories"]]
    assert sorted(said) == ["I live in Porto again", "My sister lives in Porto"]


def test_another_projects_messages_stay(api, beliefs):
    for project in "ab":
        api.remember("We use npm here", project_id=project)
    npm = beliefs.add("Uses npm", where={"project_id": "a"})
    beliefs.run("INVALIDATE", target_id=npm)
    assert "npm" not in api.recall("npm", project_id="a")["text"]
    assert "npm" in api.recall("npm", project_id="b")["text"]


def test_a_merge_hides_nothing_and_passes_its_sources_on(api, beliefs):
    ids = api.remember("I like tea", "I enjoy green tea")["message_ids"]
    parts = [beliefs.add("Likes tea", source_ids=ids[:1]), beliefs.add("Enjoys green tea")]
    (merged,) = beliefs.run("MERGE", target_ids=parts)["created_ids"]

    recalled = api.recall("tea")
    assert "I like tea" in recalled["text"] and "I enjoy green tea" in recalled["text"]
    assert next(set(m["source_ids"]) for m in recalled["memories"] if m["id"] == merged) == set(ids)
    beliefs.run("INVALIDATE", target_id=merged)
    assert api.recall("tea")["text"] == ""


def test_a_hidden_sentence_stays_hidden_when_its_message_is_edited(api, beliefs):
    api.remember({"role": "user", "id": "m1", "content": SAID})
    beliefs.run("INVALIDATE", target_id=beliefs.add("User lives in Porto", source_ids=["m1"]))
    api.remember({"role": "user", "id": "m1", "content": f"Hello there! {SAID}"})
    text = api.recall("Porto")["text"]
    assert "Hello there!" in text and "Porto" not in text


@pytest.mark.parametrize(
    ("claim", "text", "states_it"),
    [
        ("Home is New York", "I live in New York.", True),
        ("User prefers a dark theme", "Honestly, I prefer the dark theme", True),
        ("Ines keeps bees", "I keep bees", True),
        ("用户的猫叫豆包", "我的猫叫豆包", True),
        ("User lives in Porto", "I live in Ghent", False),
        ("User lives in Porto", "Do you live in Porto?", False),
        ("User lives in Porto", "I don't live in Porto anymore", False),
        ("User lives in Porto", "Tomas lives in Porto", False),
        ("The daily dose is 5 mg", "The daily dose is 50 mg", False),
    ],
)
def test_what_plainly_states_a_claim(claim, text, states_it):
    assert bool(sentences_stating(claim, read_sentences(text), "Ines")) == states_it
