"""The query's vector may be started before the request is read. That must never change a reply."""

import contextvars
import json
import threading

import pytest

from memory.embeddings.beside import SideThread
from memory.recall import search
from memory.recall.head_start import head_start, start_ahead

QUERY = "Which instrument does Ines play?"


@pytest.fixture
def expected(api):
    said = ["I have practised the oboe since school.", "The boiler is loud.", "We had soup."]
    api.remember(*({"role": "user", "name": "Ines", "content": text} for text in said))
    return api.recall(QUERY)["memories"]


def recalled_after(api, guessed_query):
    def run():
        body = json.dumps({"user_id": "ines", "query": guessed_query}).encode()
        ahead = start_ahead(api.caller, body)
        assert ahead
        head_start.set(ahead)
        return api.recall(QUERY)["memories"]

    return contextvars.copy_context().run(run)


def test_the_started_vector_is_used(api, expected, monkeypatch):
    monkeypatch.setattr(search, "embed_query", lambda *_: pytest.fail("embedded twice"))
    assert recalled_after(api, QUERY) == expected


def test_a_vector_for_another_text_is_not(api, expected):
    assert recalled_after(api, "What is wrong with the heating?") == expected


@pytest.mark.parametrize(
    "body", [b"\xff", b"[]", b"7", b'{"user_id": []}', b'{"user_id": "ines", "query": 7}']
)
def test_a_bad_body_is_left_to_the_route(api, expected, body):
    assert start_ahead(api.caller, body) is None


def test_another_tenant_gets_none(other_api, expected):
    body = json.dumps({"user_id": "ines", "query": QUERY}).encode()
    assert start_ahead(other_api.caller, body) is None


def test_the_side_thread_reports_failures_and_backlog():
    side, may_go_on = SideThread(), threading.Event()
    side.start(may_go_on.wait)
    wait = side.start(lambda: 1 / 0)
    assert side.is_behind
    may_go_on.set()
    with pytest.raises(ZeroDivisionError):
        wait()
    assert side.start(lambda: 7)() == 7
