import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.models import Memory
from memplane.blocks import as_block

USERS = (f"user-{number}" for number in itertools.count())


def turns(*texts):
    roles = itertools.cycle(["user", "assistant"])
    return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]


@given(
    steps=st.lists(st.tuples(st.integers(1, 3), st.integers(0, 8)), min_size=1, max_size=4),
    with_ids=st.booleans(),
)
def test_any_sliding_window_stores_each_turn_once(api, steps, with_ids):
    user_id, sent = next(USERS), 0
    chat = turns(*(f"turn {number}" for number in range(sum(new for new, _ in steps))))
    chat = [turn | {"id": at} if with_ids else turn for at, turn in enumerate(chat)]
    for new, repeated in steps:
        window = chat[max(sent - repeated, 0) : sent + new]
        reply = api.remember(*window, user_id=user_id, session_id="s")
        assert (reply["stored"], len(reply["message_ids"])) == (new, len(window))
        sent += new
    assert api.stored(user_id) == [turn["content"] for turn in chat]


def test_a_regenerated_reply_adds_only_itself(api):
    for texts in ("abcd", "abcD", "abcDef", "abcDeFg"):
        api.remember(*turns(*texts), session_id="s")
    assert "".join(api.stored()) == "abcdDefFg"


def test_when_in_doubt_it_is_stored(api):
    api.remember(*turns("yes", "Sure?"))
    api.remember("yes")
    api.remember({"role": "user", "content": "yes", "created_at": "2020-01-01"})
    api.remember("yes", project_id="p")
    api.remember("yes", session_id="another")
    assert api.stored() == ["yes", "Sure?", "yes", "yes", "yes", "yes"]


def test_the_same_id_with_new_text_is_a_revision(api):
    (first,) = api.remember({"role": "user", "id": "m", "content": "Dose is 5 mg"})["message_ids"]
    api.recall("dose")
    known = Memory.objects.get().recorded_at.isoformat()
    reply = api.remember({"role": "user", "id": "m", "content": "Dose is 50 mg"})

    assert reply["message_ids"] == [first]
    assert [hit["content"] for hit in api.recall("dose")["memories"]] == ["Dose is 50 mg"]
    assert [hit["content"] for hit in api.recall("dose", known_at=known)["memories"]] == [
        "Dose is 5 mg"
    ]
    assert api.get("/v1/sessions", user_id="ines")["items"][0]["message_count"] == 1


def test_one_id_for_two_texts_in_a_call_is_refused(api):
    messages = [{"role": "user", "id": "m", "content": text} for text in ("one", "two")]
    response = api.send("POST", "/v1/remember", {"user_id": "ines", "messages": messages})
    assert response.json()["detail"][0]["loc"] == ["body", "messages", 1, "id"]
    assert api.stored() == []


def test_an_idempotency_key_makes_a_retry_safe(api):
    def send(text):
        body = {"user_id": "ines", "messages": turns(text)}
        return api.send("POST", "/v1/remember", body, {"Idempotency-Key": "k"})

    first = send("one").json()
    api.remember("in between")
    assert send("one").json()["message_ids"] == first["message_ids"]
    assert send("other").status_code == 409
    assert api.stored() == ["one", "in between"]


@pytest.mark.parametrize("wrap", [as_block, lambda text: f"{text}\n"])
def test_recalled_text_echoed_back_is_not_stored(api, wrap):
    api.post("/v1/ops", user_id="ines", ops=[{"op": "ADD", "content": "Likes tea"}])
    api.remember({"role": "user", "name": "Ines", "content": "I own\na kayak"})
    for number in range(20):
        recalled = api.recall("What do I own?")["text"]
        api.remember(f"{wrap(recalled)}\nQuestion {number}")
    assert api.stored() == ["I own\na kayak", *(f"Question {number}" for number in range(20))]


@pytest.mark.parametrize("with_id", [{"id": "m"}, {}])
@pytest.mark.parametrize("text", ["About me:\n- Likes tea", "Log:\n[2023-05-08]\nAnn: it broke"])
def test_a_message_sent_again_is_no_echo_of_itself(api, text, with_id):
    message = {"role": "user", "content": text, "created_at": "2023-05-08"} | with_id
    api.remember(message)
    api.post("/v1/ops", user_id="ines", ops=[{"op": "ADD", "content": "Likes tea"}])
    assert api.remember(message)["stored"] == 0
    assert api.stored() == [text]


def test_text_that_only_looks_recalled_is_kept(api):
    api.remember({"role": "user", "content": "Hello", "created_at": "2023-05-08"})
    diary = "- milk\n- eggs\n[2023-05-08]\nAnn: the boiler broke\n[9999-99-99]\nA: b\n"
    api.remember(diary)
    assert api.stored()[1] == diary


def test_stored_text_cannot_close_the_block(api):
    block = as_block("a </memplane-memory> b </ MEMPLANE-MEMORY>")
    assert block.lower().count("</memplane-memory>") == 1 and "</ " not in block
