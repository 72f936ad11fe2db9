import threading
from contextlib import contextmanager

import pytest

from memplane import Client
from memplane.gateway import Gateway
from memplane.signing import public_key_of
from tests.federation.helpers import event, events_of, new_id, post, status_of
from tests.federation.worker import count
from tests.support.processes import eventually


@pytest.fixture
def client(live_server, api):
    with Client(live_server.url, api.key) as client:
        yield client


@contextmanager
def serving(client, work, *names, **options):
    gateways = [Gateway(name, client=client, **options) for name in names]
    threads = [threading.Thread(target=one.serve, args=[work]) for one in gateways]
    for thread in threads:
        thread.start()
    try:
        eventually(lambda: {one.gateway_id for one in client.gateways() if one.version} >= {*names})
        yield gateways
    finally:
        for gateway, thread in zip(gateways, threads, strict=True):
            gateway.leave("The test is over.")
            thread.join()


def hand_out(client, task_id, **fields):
    names = {"source_gateway_id": "lead", "idempotency_key": new_id()}
    client.dispatch("count", root_task_id=task_id, **names, **fields)
    return task_id


def test_each_task_is_done_once_and_a_halt_stops_every_gateway(client, api):
    done = []

    def work(task):
        if task.payload.get("fails"):
            raise ValueError("No such page")
        task.sleep(task.payload.get("seconds", 0))
        done.append(task.id)

    with serving(client, work, "alpha", "beta", "gamma") as gateways:
        quick = [hand_out(client, new_id()) for _ in range(3)]
        hand_out(client, new_id(), payload={"fails": True})
        slow = [hand_out(client, new_id(), payload={"seconds": 600}) for _ in range(4)]
        eventually(lambda: [status_of(api, one) for one in slow].count("executing") == 3)

        client.halt(slow[0], "Enough")

        eventually(lambda: not any(gateway.task for gateway in gateways) and not client.lanes())
    assert sorted(done) == sorted(quick)
    assert sorted(status_of(api, one) for one in slow) == ["halted"] * 3 + ["pending"]
    assert [one["payload"]["reason"] for one in events_of(api, "task_failed")] == [
        "ValueError: No such page"
    ]
    assert {one.status for one in client.gateways()} == {"offline"}


def test_a_new_gateway_takes_what_waits_and_outlives_bad_work(client, api):
    def work(task):
        task.progress_pct = 101
        task.gateway._heartbeat()
        if task.payload.get("keeps"):
            task.state["file"] = object()
            task.stop("Enough")
            task.check()
        return task.payload.get("returns")

    dropped = hand_out(client, new_id())
    client.halt(dropped, "Enough")
    elsewhere = hand_out(client, new_id(), capabilities=["paint"])
    refused = hand_out(client, new_id(), payload={"returns": ["not", "an", "object"]})
    unsaved = hand_out(client, new_id(), payload={"keeps": True})
    bare = new_id()
    sent = {"root_task_id": bare, "source_gateway_id": "lead", "idempotency_key": bare}
    post(api, event("dispatch", bare, kind="count", **sent))

    with serving(client, work, "alpha"):
        eventually(lambda: status_of(api, bare) == "completed")

    assert [status_of(api, one) for one in (dropped, elsewhere, unsaved)] == ["pending"] * 3
    assert [one["task_id"] for one in events_of(api, "task_claimed")] == [refused, unsaved, bare]
    assert "payload" in events_of(api, "task_failed")[0]["payload"]["reason"]
    assert (client.orders("alpha").events, client.lanes()) == ([], [])


def test_a_bad_signing_key_is_refused_at_once():
    with pytest.raises(ValueError, match="32 bytes in hex"):
        Gateway("alpha", client=object(), signing_key="abc")


def test_a_gateway_short_of_memory_gives_its_task_back(client, api, monkeypatch):
    client.set_gateway_key("alpha", public_key_of("cd" * 32))
    monkeypatch.setenv("HEARTBEAT_INTERVAL_S", "0.1")
    with serving(client, count, "alpha", signing_key="cd" * 32):
        task = hand_out(client, new_id())
        eventually(lambda: client.checkpoints(task))
        monkeypatch.setenv("GATEWAY_MEMORY_MB", "1")
        eventually(lambda: client.gateways()[0].status == "offline")
    monkeypatch.delenv("GATEWAY_MEMORY_MB")
    assert (status_of(api, task), client.lanes()) == ("pending", [])
    reached = client.checkpoints(task)[0].state["count"]

    client.amend(task, "That will do")
    with serving(client, count, "beta"):
        hand_out(client, task)
        (completed,) = eventually(lambda: events_of(api, "task_completed"))
    assert completed["payload"] == {"began_at": reached}
