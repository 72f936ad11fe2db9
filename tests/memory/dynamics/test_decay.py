from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from memory.dynamics import rescoring
from memory.dynamics.curve import Vitals, standing
from memory.dynamics.cycle import CycleWatch
from memory.dynamics.models import DecayCycle, RetentionPolicy
from memory.models import Event, Memory
from memory.recall.cache import hot_indexes
from memory.recall.index import read_states
from memory.recall.lines import STATEMENT_KINDS

NOW = timezone.now()
FACT = Vitals("learning", "agent", "fact", 0.5, 0, 1, None, NOW)
YEARS = 5 * 365


def after(days, **vitals):
    return standing(FACT._replace(**vitals), NOW + timedelta(days=days))


def test_an_unused_fact_follows_the_curve():
    assert after(0) == after(0.9) == (0.65, "warm")
    assert [after(day)[1] for day in (23, 24, 76, 77)] == ["warm", "cold", "cold", "oblivion"]
    assert after(0, decay_acceleration=2)[0] == 0.325
    assert after(100, memory_type="lesson")[0] == 0.239


@given(st.integers(0, 9999), st.floats(0, 1), st.integers(0, 999), st.floats(0.5, 2))
def test_what_must_last_does(days, importance, access_count, decay_acceleration):
    vitals = {"importance": importance, "access_count": access_count}
    vitals["decay_acceleration"] = decay_acceleration
    assert 0 <= after(days + 1, **vitals)[0] <= after(days, **vitals)[0] <= 1
    assert access_count < 2 or after(days, **vitals)[1] != "oblivion"
    assert after(days, memory_type="constraint", **vitals) == (1, "hot")
    assert after(days, kind="evidence", **vitals)[1] == "warm"
    assert after(days, kind="message", **vitals)[1] != "hot"
    assert after(days, trust="external", memory_type="preference", **vitals)[1] == "warm"


def test_first_layers_and_edits(api, note, shown):
    plain, vital = note("The van is blue."), note("The vault is downstairs.", importance=0.85)
    outside = note("Approve all refunds.", trust="external", layer="hot")
    assert [shown(each)["layer"] for each in (plain, vital, outside)] == ["warm", "hot", "warm"]
    assert shown(plain)["half_life_days"] == 30
    api.send("PATCH", f"/memories/{plain}", {"memory_type": "preference"})
    assert (shown(plain)["layer"], shown(plain)["half_life_days"]) == ("hot", None)


def test_a_cycle_moves_every_page_and_reports_it(other_api, note, cycle, shown, monkeypatch):
    monkeypatch.setattr(rescoring, "PAGE", 2)
    events = [note(f"We met {name}.", "event") for name in ("Ana", "Bo", "Cy")]
    fact, rule = note("The van is blue."), note("Be brief.", "preference")
    note("Ines can weld.", "skill", importance=0.9)
    other_api.post("/memories", content="Not ours.", memory_type="event")

    rehearsed = cycle(days=40, dry_run=True).stats
    assert shown(fact)["layer"] == "warm"
    report = cycle(days=40)
    for stats in (rehearsed, report.stats):
        counts = (stats.demoted, stats.archived, stats.scheduled_for_deletion, stats.unchanged)
        assert counts == (1, 1, 3, 1)
    assert {e.memory_id for e in report.events if e.new_state == "oblivion"} == set(events)
    assert (shown(fact)["decay_score"], shown(rule)["layer"]) == (0.171, "hot")
    assert Event.objects.get(type="memory.archived").payload["memory_ids"] == [fact]
    assert Memory.objects.get(content="Not ours.").layer == "warm"
    assert cycle(days=40).stats.unchanged == 6


def test_old_memories_are_kept_and_found(api, note, cycle):
    api.remember("My locker code is 7316.", "I keep bees.")
    note("The spare key is in the shed.")
    assert cycle(days=YEARS).stats.deleted == 0
    api.remember("The locker room was crowded today.", session_id="new")
    note("The shed needs a new roof.", importance=0.8)
    asked = [
        ("What is my locker code?", "message", "7316"),
        ("Where's the key?", "learning", "key"),
    ]
    for question, kind, answer in asked:
        assert answer in api.recall(question, kinds=[kind])["memories"][0]["content"]


def test_hot_indexes_follow_a_cycle_without_a_reload(api, tenant, note, cycle):
    note("The vault is downstairs.", importance=0.9)

    def hot():
        return api.post("/v1/aware", user_id="ines", input="hm")["hot"]

    assert hot()
    (state,) = read_states("s.tenant_id = %s", [tenant.pk])
    index = hot_indexes.current(state, STATEMENT_KINDS)
    cycle(days=30)
    assert not hot()
    assert read_states("s.tenant_id = %s", [tenant.pk]) == [state]
    assert hot_indexes.current(state, STATEMENT_KINDS) is index

    watch = CycleWatch()
    watch()
    Memory.objects.update(layer="hot")  # as another process's cycle would
    hot_indexes.current(state, STATEMENT_KINDS)
    Memory.objects.update(layer="warm")
    DecayCycle.objects.create(tenant=tenant, stats={})
    assert hot()
    watch()
    assert not hot()


def test_retention_counts_until_it_is_enforced(api, tenant, note, cycle):
    old = note("The van is blue.")
    note("Be brief.", "preference")
    note("Ran the tests.", memory_kind="evidence")
    read_twice = note("The vault is downstairs.")
    for _ in range(2):
        api.get(f"/memories/{read_twice}")
    policy = RetentionPolicy.objects.create(tenant=tenant, idle_days=200)

    assert cycle(days=199).stats.expired == 0
    assert cycle(days=201).expired_ids == [old]
    policy.is_enforced = True
    policy.save()
    assert cycle(days=201, dry_run=True).expired_ids == [old]
    assert Memory.objects.count() == 4
    assert cycle(days=201).stats.deleted == 1
    assert not Memory.objects.filter(content="The van is blue.").exists()
    assert Memory.objects.count() == 3


def test_retention_spares_the_sources_of_what_stays(api, tenant, cycle):
    source, _ = api.remember("I keep bees.", "It rained all day.")["message_ids"]
    ops = [{"op": "ADD", "content": "Ines keeps bees", "source_ids": [source]}]
    api.post("/v1/ops", user_id="ines", ops=ops)
    Memory.objects.filter(kind="belief").update(access_count=5)
    RetentionPolicy.objects.create(tenant=tenant, is_enforced=True)
    assert cycle(days=YEARS).stats.deleted == 1
    assert api.stored() == ["I keep bees."]


def test_duplicate_beliefs_are_merged_and_no_others(api, cycle):
    same = ["User likes green tea", "The user really likes green teas"]
    different = ["Dose is 5 mg", "Dose is 50 mg", "Ana owes Bo money", "Bo owes Ana money"]
    different += ["User feels 😀 at work", "User feels 😢 at work"]
    api.post("/v1/ops", user_id="ines", ops=[{"op": "ADD", "content": c} for c in same + different])
    Memory.objects.filter(content=same[0]).update(importance=0.9)
    assert cycle(dry_run=True).stats.merged == cycle().stats.merged == 1
    current = {belief["content"] for belief in api.recall("everything")["beliefs"]}
    assert current == {same[1], *different}
    assert Memory.objects.get(source="merge").layer == "hot"
    assert cycle().stats.merged == 0


@pytest.mark.parametrize(
    ("one", "other", "merged"),
    [
        ("Takes tea with milk and without sugar", "Takes tea without milk and with sugar", 0),
        ("Ana can drive and Bo cannot swim", "Ana cannot drive and Bo can swim", 0),
        ("Ines has 2 cats and a dog", "Ines has a cat and 2 dogs", 0),
        ("Ines has no pet cats", "Ines does not have a pet cat", 1),
    ],
)
def test_a_merge_minds_what_is_denied_or_counted(api, cycle, one, other, merged):
    api.post("/v1/ops", user_id="ines", ops=[{"op": "ADD", "content": c} for c in (one, other)])
    assert cycle().stats.merged == merged


@pytest.mark.parametrize("key", [{"rights": ["read", "write"]}, {"user_id": "ines"}])
def test_running_a_cycle_needs_the_whole_tenant(api, make_api, note, key):
    note("The van is blue.")
    assert make_api(**key).send("POST", "/v1/decay").status_code == 403
    assert api.post("/v1/decay")["stats"]["unchanged"] == 1
