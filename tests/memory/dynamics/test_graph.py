import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.dynamics.graph import building, walking
from memory.dynamics.graph.entities import find_entities
from memory.dynamics.graph.relations import read
from memory.dynamics.models import Edge, Mention
from memory.dynamics.tasks import extend_graphs


def graph(api, entity="", **query):
    return api.get("/v1/graph", **{"user_id": "ines", "entity": entity} | query)


def names(reply):
    return {entity["name"] for entity in reply["entities"]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AuthService uses redis on AWS.", "AuthService:technology redis:technology AWS:service"),
        (
            "Set db.pool.size, or MAX_DB_SIZE.",
            "db.pool.size:configuration MAX_DB_SIZE:configuration",
        ),
        ("See /etc/conf.yml and src/main.py.", "/etc/conf.yml:resource src/main.py:resource"),
        ("She climbs on Thursdays with Noor.", "Noor:person"),
        ("We moved on to Python 3.12.", "Python 3.12:technology"),
        ("I met Rosa Díaz in New York on Monday.", "Rosa Díaz:person New York:place"),
        (
            "Tomas works at Acme Corp, near Ghent's port.",
            "Tomas:person Acme Corp:organization Ghent:place",
        ),
        ("Wow, thanks! Painting is fun, and I'm SO HAPPY, e.g. on 3/4/5.", ""),
    ],
)
def test_entities(text, expected):
    assert " ".join(f"{each.name}:{each.type}" for each in find_entities(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AuthService depends on Redis.", [("authservice", "depends_on", "redis")]),
        ("MySQL was replaced by PostgreSQL.", [("postgresql", "replaces", "mysql")]),
        ("AuthService does not use Redis.", []),
        ("I like Redis. Nobody uses Kafka.", []),
        (f"AuthService uses {'many things and ' * 7}Redis.", []),
        ("I moved to Ghent.", [("ines", "lives_in", "ghent")]),
    ],
)
def test_relations(text, expected):
    assert list(read(text, "Ines").relations) == expected


@given(st.text("AaBb._-/ 1é'\n:") | st.text(), st.recursive(st.none() | st.text(), st.lists))
def test_any_text_can_be_read(text, given_relationships):
    reading = read(text, "Ines", given=given_relationships)
    assert all(each.name == text[each.start : each.end] for each in find_entities(text))
    assert all({fact.source, fact.target} <= set(reading.entities) for fact in reading.relations)


@pytest.fixture
def chain(note):
    return [
        note("WebShop depends on AuthService."),
        note("AuthService depends on PostgreSQL."),
        note("PostgreSQL replaces MySQL.", "decision"),
        note("MySQL is deployed on Heroku."),
    ]


def test_a_walk_ignores_direction_and_stops_after_its_hops(api, chain):
    assert names(graph(api, "authservice", hops=1)) == {"WebShop", "AuthService", "PostgreSQL"}
    reply = graph(api, "Heroku")
    assert reply["paths"][-1] == ["heroku", "mysql", "postgresql", "authservice"]
    assert "decision_for" in {relation["relation_type"] for relation in reply["relations"]}
    assert set(reply["related_memory_ids"]) == set(chain)
    assert not reply["truncated"]
    assert graph(api, "Heroku", limit=2)["truncated"]
    assert len(graph(api)["entities"]) == 5
    assert graph(api, "nobody")["entities"] == []


def test_a_causal_chain_runs_from_causes_to_effects(api, chain):
    assert api.get(f"/v1/graph/why/{chain[1]}")["chain"] == chain[:3]


def test_given_relationships_join_and_spellings_meet(api, note):
    given = [{"entity": "night-shift team", "relationship_type": "owned_by", "strength": 0.9}]
    note("BillingJob runs hourly.", relationships=given)
    (relation,) = graph(api, "Night_Shift Team")["relations"]
    assert (relation["source_entity_id"], relation["confidence"]) == ("billingjob", 0.9)


def test_it_follows_edits_endings_and_deletes(api, note):
    memory_id = note("AuthService uses Redis.")
    assert names(graph(api)) == {"AuthService", "Redis"}
    api.send("PATCH", f"/memories/{memory_id}", {"content": "AuthService uses Kafka."})
    assert names(graph(api)) == {"AuthService", "Kafka"}
    newer = note("WebShop uses SQLite.", supersedes=[memory_id])
    assert names(graph(api)) == {"WebShop", "SQLite"}
    api.send("DELETE", f"/memories/{newer}")
    assert not Mention.objects.filter(key="sqlite").exists()


@pytest.mark.parametrize("path", ["/v1/erase", "/v1/forget"])
def test_it_loses_the_sentences_that_a_message_loses(api, path):
    api.remember({"role": "user", "name": "Ines", "content": "I live in Zwolle. We use Redis."})
    ops = [{"op": "ADD", "content": "Ines lives in Zwolle"}]
    (belief,) = api.post("/v1/ops", user_id="ines", ops=ops)["created_ids"]
    assert "Zwolle" in names(graph(api))
    api.post(path, user_id="ines", memory_id=belief, memory_ids=[belief])
    if path == "/v1/erase":
        assert "zwolle" not in str([*Mention.objects.values(), *Edge.objects.values()]).lower()
    assert "zwolle" not in str(graph(api)).lower()
    assert "Redis" in names(graph(api))


def test_an_erasure_during_a_build_wins(api, note, monkeypatch):
    memory_id = note("AuthService uses Redis.")

    def read_and_erase(*arguments):
        api.send("DELETE", f"/memories/{memory_id}")
        return read(*arguments)

    monkeypatch.setattr(building, "read", read_and_erase)
    extend_graphs()
    assert not Mention.objects.exists()


def test_a_large_write_is_built_in_batches(api, monkeypatch):
    monkeypatch.setattr(building, "BATCH", 2)
    api.remember(*(f"We tried WidgetKit{number}." for number in range(5)))
    api.remember("We tried Redis.", session_id="later")
    extend_graphs()
    assert Mention.objects.count() == 6


def test_a_caller_sees_only_its_own_part(api, make_api, other_api, note):
    note("WebShop uses Redis.")
    note("Redis uses VaultKeeper.", allowed_roles=["ops"])
    note("Redis runs on ProofBox.", memory_kind="evidence")
    note("Redis uses TomasCache.", user_id="tomas")
    note("Redis runs on Ubuntu.", user_id="")
    reader = make_api(rights=["read"], user_id="ines")
    assert names(graph(reader, "redis")) == {"WebShop", "Redis"}
    assert names(graph(reader, "redis", include_shared=True)) == {"WebShop", "Redis", "Ubuntu"}
    assert "ProofBox" in names(graph(api, "redis"))
    assert names(graph(other_api)) == set()


def test_a_much_named_entity_is_counted_only_so_far(api, note, monkeypatch):
    monkeypatch.setattr(walking, "MOST_COUNTED", 2)
    kiln = note("The kiln's queue is in Redis.", project_id="kiln")
    loom = [note(f"Redis holds the {thing}.", project_id="loom") for thing in ("map", "log", "bin")]
    for project, memory_ids, count in (("kiln", [kiln], 1), ("loom", loom[::-1], 2)):
        reply = api.get("/v1/graph", user_id="ines", entity="redis", project_id=project)
        (entity,) = reply["entities"]
        assert (entity["memory_ids"], entity["memory_count"]) == (memory_ids, count)
