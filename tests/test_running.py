"""The installed product: real processes, the command line, and requests that race."""

import json
import socket
import stat
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from memplane import Client
from memplane.errors import Unauthorized
from tests.support.processes import KEY, eventually
from tests.support.providers import Raw
from tests.support.residue import files_holding


def at_once(count, call):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(call, range(count)))


def test_a_first_start_shows_credentials_once_and_a_kill_loses_nothing(install, provider):
    provider.default = Raw(503)
    llm = {"LLM_MODEL": "scripted", "OPENAI_BASE_URL": provider.url}
    site = install(MEMPLANE_API_KEY="", MEMPLANE_ADMIN_PASSWORD="", **llm)
    site.start()
    key_file, greeting = site.home / "api-key", site.processes[0].log
    eventually(lambda: "only once" in greeting.read_text())
    assert key_file.read_text() in greeting.read_text() and provider.url in greeting.read_text()
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    reply = site.client(key=key_file.read_text()).remember("I like tea", user_id="me", wait=False)
    assert reply.extraction == "queued"
    eventually(lambda: len(provider.requests) >= 3)
    eventually(lambda: any("attempt 1" in p.log.read_text() for p in site.processes))

    site.kill()
    provider.default = [{"op": "ADD", "content": "User likes tea"}]
    site.start()
    client = site.client(key=key_file.read_text())
    assert "I like tea" in site.run("recall", "drinks").stdout
    # Nothing wakes a worker for the retry but the sweep.
    eventually(lambda: client.history(user_id="me").count)
    assert not any("mpk_" in process.log.read_text() for process in site.processes[1:])


def test_two_web_processes_see_each_others_writes_and_erasures(server, user):
    one, two = server.client(), server.client(server.serve())
    try:
        for number, (writer, reader) in enumerate([(one, two), (two, one)] * 2):
            writer.remember(f"Note {number}", user_id=user, session_id=str(number))
            assert len(reader.recall("note", user_id=user).memories) == number + 1
        one.erase(user_id=user, session_id="0")
        assert "Note 0" not in two.recall("note", user_id=user).text
    finally:
        second = server.processes.pop()
        second.terminate()
        assert second.wait(20) == 0
        (server.home / "url").write_text(server.url)


def test_eight_identical_writes_at_once_store_one_row(server, user):
    client = server.client()
    replies = at_once(8, lambda _: client.remember("I own a kayak", user_id=user))
    assert len({reply.message_ids[0] for reply in replies}) == 1
    assert sum(reply.stored for reply in replies) == 1


def test_of_racing_corrections_one_wins(server, user):
    client = server.client()
    (old,) = client.apply([{"op": "ADD", "content": "Name is Bob"}], user_id=user).created_ids
    replies = at_once(8, lambda number: client.correct(old, f"Name is {number}"))
    assert sum(reply.ok for reply in replies) == 1
    assert len(client.recall("name", user_id=user).beliefs) == 1


def test_racing_beliefs_on_one_topic_leave_the_latest(server, user):
    def add(number):
        op = {"op": "ADD", "content": f"Town {number}", "topic_key": "home"}
        return client.apply([op | {"valid_from": f"201{number}-01-01"}], user_id=user)

    client = server.client()
    assert all(reply.ok for reply in at_once(8, add))
    assert client.recall("home", user_id=user).text == "- Town 7"
    assert client.recall("home", user_id=user, as_of="2013-06-01").text == "- Town 3"


def test_readers_among_writers_see_every_acknowledged_write(server, user):
    def write_then_read(number):
        word = uuid.uuid4().hex
        client.remember(word, user_id=user, session_id=str(number))
        return word in client.recall(word, user_id=user).text

    client = server.client()
    assert all(at_once(24, write_then_read))


def test_erased_bytes_leave_the_files(server, user):
    marker = uuid.uuid4().hex
    server.client().remember(f"The code is {marker}", user_id=user)
    assert server.run("erase", "--user", user, "--all", stdin="n\n").returncode == 1
    assert "Erased 1 message." in server.run("erase", "--user", user, "--all", "--yes").stdout
    assert files_holding(marker, server.home) == []


def test_erase_says_whose_memories_would_go(server, user):
    client = server.client()
    client.remember([{"role": "user", "content": text} for text in ("Oak", "Elm")], user_id=user)
    client.add("Prefers oak.", user_id=user)
    asked = server.run("erase", "--user", user, "--all", stdin="n\n").stderr
    assert user in asked and "2 messages" in asked and "1 note or lesson" in asked


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["erase"], "--session, --project or --all"),
        (["erase", "--all", "--session", "monday"], "--session, --project or --all"),
        (["remember", " "], "Give the text"),
        (["recall", "home", "--as-of", "soon"], "as_of: give an ISO-8601 time"),
    ],
)
def test_a_mistaken_command_says_what_to_give(server, arguments, advice):
    result = server.run(*arguments)
    assert result.returncode != 0 and advice in result.stderr


def test_a_request_past_the_limit_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2]))) as line:
        line.sendall(b"POST /v1/remember HTTP/1.1\r\nHost: x\r\nContent-Length: 9999999999\r\n\r\n")
        assert line.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("chunked", [False, True])
def test_a_client_that_sends_it_all_still_reads_the_refusal(server, chunked):
    body = b" " * (17 * 2**20)
    content = iter([body]) if chunked else body
    response = httpx.post(f"{server.url}/v1/remember", content=content, headers={"X-API-Key": KEY})
    assert response.status_code == 413 and "MEMPLANE_MAX_REQUEST_BYTES" in response.text


def test_remember_and_recall_on_the_command_line(server, user):
    chat = json.dumps({"messages": [{"role": "user", "content": "I keep \x1b[31mbees"}]})
    assert "Stored 1 of 1" in server.run("remember", "-u", user, "-f", "-", stdin=chat).stdout
    assert "I keep \ufffd[31mbees" in server.run("recall", "-u", user, "hobby").stdout
    reply = json.loads(server.run("recall", "-u", user, "--json", "hobby").stdout)
    assert reply["memories"][0]["content"] == "I keep \x1b[31mbees"


def test_keys_on_the_command_line(server, user):
    secret = server.run("keys", "create", "bot", "--user", user, "--tenant", user).stdout.strip()
    assert Client(server.url, secret).remember("Hello").stored == 1
    (key,) = [
        k for k in json.loads(server.run("keys", "list", "--json").stdout) if k["user_id"] == user
    ]
    server.run("keys", "revoke", key["id"])
    with pytest.raises(Unauthorized):
        Client(server.url, secret).recall("Hello")


def test_mistakes_get_one_line(server):
    port = server.url.rpartition(":")[2]
    for result, cause in [
        (server.run("recall", "x", MEMPLANE_API_KEY="wrong"), "Invalid API key"),
        (server.run("serve", "--port", port), "Address already in use"),
        (server.run("serve", MEMPLANE_MAX_MESSAGES="many"), "MEMPLANE_MAX_MESSAGES"),
    ]:
        assert result.returncode == 1
        assert cause in result.stderr and result.stderr.count("\n") == 1
