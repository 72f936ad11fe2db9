import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memory.models import Conversation, Embedding, Event, Memory, Space
from tests.support.residue import places_holding
from tests.support.steps import sqlite_steps

CHAT = [
    {"role": "user", "content": "I play oboe. My locker code is 7316x. Rain today."},
    {"role": "assistant", "content": "Noted: your locker code is 7316x."},
]


def add(api, content, user_id="ines", op="ADD", **fields):
    ops = [{"op": op, "content": content, **fields}]
    return api.post("/v1/ops", user_id=user_id, ops=ops)["created_ids"]


def erase(api, **selection):
    return api.post("/v1/erase", user_id="ines", **selection)["counts"]


def test_a_belief_takes_its_sentences_with_it_and_nothing_else(api, run_jobs):
    ids = api.remember(*CHAT, session_id="s")["message_ids"]
    (code,) = add(api, "Locker code is 7316x", source_ids=ids[:1])
    add(api, "Plays oboe", source_ids=ids[:1])
    add(api, "The gym locker code is 7316x", op="UPDATE", target_id=code)
    assert "7316x" in api.recall("locker")["text"]

    assert erase(api, memory_ids=[code]) == {"belief": 1, "message": 1, "message_cut": 1}
    assert places_holding("7316x") == []
    api.remember(*CHAT, {"role": "user", "content": "Bye"}, session_id="s")
    assert api.stored() == ["I play oboe. [erased] Rain today.", "Bye"]
    run_jobs()
    assert Embedding.objects.count() == Memory.objects.count() == 3
    assert "- Plays oboe" in api.recall("music")["text"]


def test_a_message_takes_its_revisions_and_what_was_derived(api):
    for text in ("Code 7316x", "Locker code 7316x"):
        ids = api.remember({"role": "user", "id": "m", "content": text})["message_ids"]
    merged = add(api, "Locker code is 7316x", source_ids=ids) + add(api, "Has a locker")
    add(api, "", op="MERGE", target_ids=merged)
    assert erase(api, memory_ids=ids) == {"message": 1, "belief": 2}
    assert places_holding("7316x") == []
    assert not Conversation.objects.exists()


def test_erasing_a_merged_belief_takes_what_it_was_merged_from(api):
    parts = add(api, "Code is 7316x") + add(api, "The code: 7316x")
    assert erase(api, memory_ids=add(api, "", op="MERGE", target_ids=parts)) == {"belief": 3}


@pytest.mark.parametrize("selection", [{"session_id": "s"}, {"project_id": "p"}, {"all": True}])
@pytest.mark.parametrize("with_ids", [True, False])
def test_sending_it_again_brings_nothing_back(api, selection, with_ids):
    chat = [turn | {"id": at} if with_ids else turn for at, turn in enumerate(CHAT)]
    api.remember(*chat, session_id="s", project_id="p")
    api.remember(*chat, user_id="tomas", session_id="s", project_id="p")
    api.remember("Another chat", session_id="t")

    assert erase(api, **selection)["message"] == 2 + ("all" in selection)
    reply = api.remember(*chat, "A new turn", session_id="s", project_id="p")
    assert (reply["stored"], reply["erased"]) == (1, 2)
    assert "7316x" not in api.recall("locker code", include_history=True)["text"]
    assert len(api.stored("tomas")) == 2


def test_erasing_all_leaves_not_even_the_name(api):
    api.remember(*CHAT, session_id="a-session")
    erase(api, all=True)
    assert places_holding("ines") == places_holding("a-session") == []
    assert Event.objects.filter(type="memories.erased").get().payload == {"counts": {"message": 2}}


def test_a_dry_run_counts_and_changes_nothing(api):
    api.remember(*CHAT)
    assert erase(api, all=True, dry_run=True) == {"message": 2}
    assert api.remember(*CHAT)["erased"] == 0 and len(api.stored()) == 2
    assert api.post("/v1/erase", user_id="nobody", all=True)["counts"] == {}
    assert Space.objects.count() == 1


@pytest.mark.parametrize(
    "body",
    [
        {"user_id": "ines"},
        {"user_id": "ines", "memory_ids": [], "session_id": "", "all": False},
        {"user_id": "ines", "all": True, "session_id": "s"},
        {"all": True},
    ],
)
def test_an_empty_or_double_selection_is_refused(api, body):
    assert api.send("POST", "/v1/erase", body).status_code == 422


def test_another_users_id_is_not_found_and_nothing_goes(api, make_api):
    hers = api.remember("hers")["message_ids"]
    tomas = make_api(user_id="tomas")
    his = tomas.remember("his", user_id=None)["message_ids"]
    assert tomas.send("POST", "/v1/erase", {"memory_ids": his + hers}).status_code == 404
    assert Memory.objects.count() == 2


@pytest.mark.parametrize("moment", ["while queued", "while the model thinks"])
def test_a_job_cannot_bring_it_back(api, llm, run_jobs, monkeypatch, moment):
    from beliefs.extraction import reading

    llm.default = lambda prompt: [{"op": "ADD", "content": "Code 7316x"}] * ("7316x" in prompt)
    ids = api.remember("My code is 7316x", "Hello", wait=False)["message_ids"]
    if moment == "while queued":
        erase(api, memory_ids=ids[:1])
    else:
        prepare = reading.prepare
        monkeypatch.setattr(
            reading, "prepare", lambda *ops: (erase(api, memory_ids=ids[:1]), prepare(*ops))[1]
        )
    run_jobs()
    assert places_holding("7316x") == []


def test_the_number_of_queries_does_not_grow_with_the_user(api):
    def queries_to_erase(count):
        api.remember(*(f"{count} turn {number}" for number in range(count)))
        with CaptureQueriesContext(connection) as queries:
            erase(api, all=True)
        return len(queries)

    assert queries_to_erase(2) >= queries_to_erase(600)


def test_erasing_a_user_takes_work_in_step_with_their_memories(api):
    def work(user_id, count):
        sent = api.remember(*(f"Fact {n}" for n in range(count)), user_id=user_id)["message_ids"]
        ops = [{"op": "ADD", "content": "Knows facts", "source_ids": sent}]
        api.post("/v1/ops", user_id=user_id, ops=ops)
        return sqlite_steps(lambda: api.post("/v1/erase", user_id=user_id, all=True))

    assert work("tomas", 200) < 5 * work("ines", 50)
