"""Times each main feature through each interface that offers it, and prints a Markdown table.

One private server is filled to the usual size and timed, then filled to ten times that and timed
again. Interfaces take turns in random order, and every text and query is new.
"""

import argparse
import json
import re
import subprocess
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode

import httpx
import psutil

from benchmarks.importing import COMMAND, chat, dice, sentence
from benchmarks.server import KEY, Server, private_server
from memplane import Client
from memplane.calls import Call

PASSWORD = "a-password-for-benchmarks"
REVISION = "2026-07-28"
ME: dict[str, Any] = {"user_id": "me"}
# A new process is slow and steady, so it gets fewer rounds.
ROUNDS = {"HTTP": 15, "SDK": 15, "MCP": 15, "MCP stdio": 15, "Admin": 7, "Command": 3, "Hook": 5}


def fill(client: Client) -> None:
    """Add the usual amount: 600 messages, 60 beliefs, 200 pieces of evidence, 5 documents of 40
    paragraphs with 50 items, 10 proposals and 60 tasks."""
    for _ in range(30):
        messages = [{"role": role, "content": text} for role, text in chat()]
        client.remember(messages, session_id=uuid.uuid4().hex, **ME)
    client.apply([{"op": "ADD", "content": sentence(6, 14)} for _ in range(60)], **ME)
    client.add_many([sentence(8, 30) for _ in range(200)], memory_type="user_action", **ME)
    for _ in range(5):
        client.memorize(uuid.uuid4().hex, content=document(), modality="document", user=ME)
    for _ in range(50):
        client.create_memory_item(memory_type="knowledge", memory_content=sentence(8, 20), user=ME)
    for _ in range(10):
        client.propose(sentence(8, 30), summary=sentence(5, 8), agent_id="agent", **ME)
    client.import_tasks([{"task": sentence(8, 20), "priority": "P2"} for _ in range(60)])


def document(paragraphs: int = 40) -> str:
    return "\n\n".join(sentence(20, 60) for _ in range(paragraphs))


class PlainHttp(Client):
    """Sends what an SDK method describes with the standard library, and only parses the JSON."""

    def __init__(self, server: Server) -> None:
        super().__init__(server.url, KEY)
        self.connection = HTTPConnection("127.0.0.1", server.port)

    def send(self, call: Call[Any]) -> Any:
        fields = {name: value for name, value in call.fields.items() if value is not None}
        is_get = call.method == "GET"
        path = f"{call.path}?{urlencode(fields)}" if is_get else call.path
        headers = {"X-API-Key": KEY, "Content-Type": "application/json", **call.headers}
        body = None if is_get else json.dumps(fields).encode()
        self.connection.request(call.method, path, body, headers)
        response = self.connection.getresponse()
        reply = response.read()
        assert response.status == 200, reply
        return reply if call.returns is bytes else json.loads(reply)


class Interfaces:
    """An open line to each interface of a server."""

    def __init__(self, server: Server, stack: ExitStack) -> None:
        self.environment = server.environment
        self.folder = Path(server.environment["MEMPLANE_HOME"])
        self.http, self.sdk = PlainHttp(server), Client(server.url, KEY)
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        stdio = subprocess.Popen([*COMMAND, "mcp"], env=self.environment, **pipes)
        self.stdio: Any = stack.enter_context(stdio)
        self.browser = httpx.Client(base_url=f"{server.url}/admin/", trust_env=False, timeout=60)
        self.page("login/")
        self.submit("login/", username="admin", password=PASSWORD)

    def tool(self, over_stdio: bool, name: str, arguments: dict[str, Any]) -> None:
        meta = {
            "io.modelcontextprotocol/protocolVersion": REVISION,
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        params = {"name": name, "arguments": arguments, "_meta": meta}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        if over_stdio:
            self.stdio.stdin.write(json.dumps(message).encode() + b"\n")
            self.stdio.stdin.flush()
            reply = json.loads(self.stdio.stdout.readline())
        else:
            headers = {"MCP-Protocol-Version": REVISION, "Mcp-Method": "tools/call"}
            headers |= {"Mcp-Name": name, "Accept": "application/json, text/event-stream"}
            reply = self.http.send(Call("POST", "/mcp", dict, message, headers=headers))
        assert not reply["result"].get("isError"), reply

    def run(self, *arguments: str, given: bytes = b"") -> bytes:
        done = subprocess.run(
            [*COMMAND, *arguments], input=given, env=self.environment, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stderr

    def hook(self, name: str, text: str, *options: str) -> None:
        transcript = self.folder / "transcript.jsonl"
        if name == "Stop":
            line = {"type": "user", "uuid": uuid.uuid4().hex, "message": {"content": text}}
            with transcript.open("a") as file:
                print(json.dumps(line), file=file)
        event = {"hook_event_name": name, "session_id": "s", "prompt": text}
        event |= {"transcript_path": str(transcript), "cwd": str(self.folder)}
        complaint = self.run("hook", *options, given=json.dumps(event).encode())
        assert not complaint, complaint

    def page(self, path: str, **query: str) -> str:
        return self.browser.get(path, params=query).raise_for_status().text

    def submit(self, path: str, **form: Any) -> None:
        form["csrfmiddlewaretoken"] = self.browser.cookies["memplane_csrf"]
        assert self.browser.post(path, data=form).is_redirect

    def file(self, text: str) -> str:
        """A new file, alone in its folder."""
        (folder := self.folder / uuid.uuid4().hex).mkdir()
        (folder / "notes.md").write_text(text)
        return str(folder)

    def new_message(self) -> tuple[str, str]:
        """Its id, and its row's number in the admin."""
        [public_id] = self.sdk.remember(sentence(8, 30), **ME).message_ids
        listed = self.page("memory/memory/", q=public_id)
        return public_id, re.findall(r'name="_selected_action" value="(\d+)"', listed)[0]

    def new_belief(self) -> tuple[str, str]:
        """Its id and its topic."""
        op = {"op": "ADD", "content": sentence(6, 14), "topic_key": uuid.uuid4().hex}
        return self.sdk.apply([op], **ME).created_ids[0], op["topic_key"]


@dataclass
class Feature:
    """Each way gets an input from `given`, which is not timed."""

    name: str
    api: Callable[[Client, Any], Any] | None = None
    tool: Callable[[Any], tuple[str, dict[str, Any]]] | None = None
    admin: Callable[[Any], Any] | None = None
    command: Callable[[Any], Any] | None = None
    hook: Callable[[Any], Any] | None = None
    given: Callable[[], Any] = lambda: sentence(8, 12)


def features(via: Interfaces) -> list[Feature]:
    space = re.findall(r"/space/(\d+)/change", via.page("memory/space/", q="me"))[0]
    erase = {"action": "erase_selected", "confirmed": "yes"}
    task = {"priority": "P2", "risk_score": 25, "tenant": 1}
    return [
        Feature(
            "Recall",
            lambda client, text: client.recall(text, include_shared=True, **ME),
            lambda text: ("recall", {"query": text}),
            lambda text: via.page(f"memory/space/{space}/change/", q=text),
            lambda text: via.run("recall", text),
            lambda text: via.hook("UserPromptSubmit", text),
        ),
        Feature(
            "Awareness",
            lambda client, text: client.aware(text, include_shared=True, **ME),
            hook=lambda text: via.hook("UserPromptSubmit", text, "--lean"),
        ),
        Feature(
            "Browse 50 messages",
            lambda client, _: client.messages(limit=50, **ME),
            admin=lambda _: via.page("memory/memory/", kind__exact="message"),
        ),
        Feature(
            "List 50 beliefs",
            lambda client, _: client.history(limit=50, **ME),
            lambda _: ("history", {"limit": 50}),
            lambda _: via.page(f"beliefs/belief/of/{space}/"),
        ),
        Feature(
            "Search evidence",
            lambda client, text: client.search(text, memory_kind="evidence", **ME),
            admin=lambda text: via.page("evidence/evidence/", q=" ".join(text.split()[:2])),
        ),
        Feature(
            "Retrieve from the workspace",
            lambda client, text: client.retrieve(text, ME),
            lambda text: ("search_workspace", {"query": text}),
        ),
        Feature(
            "Review queue, up to 20",
            lambda client, _: client.proposals(limit=20, **ME),
            admin=lambda _: via.page("reflection/proposal/"),
        ),
        Feature(
            "List 50 tasks",
            lambda client, _: client.tasks(limit=50),
            admin=lambda _: via.page("federation/task/"),
        ),
        Feature("Download the workspace", lambda client, _: client.download_files(user=ME)),
        Feature("Export everything", command=lambda _: via.run("export", f"{via.folder}/all.gz")),
        Feature(
            "Remember a message",
            lambda client, text: client.remember(text, **ME),
            lambda text: ("remember", {"text": text}),
            command=lambda text: via.run("remember", text),
            hook=lambda text: via.hook("Stop", text),
        ),
        Feature(
            "Replace a belief",
            lambda client, old: client.correct(old[0], sentence(6, 14)),
            lambda old: ("set_fact", {"topic": old[1], "fact": sentence(6, 14)}),
            lambda old: via.submit(f"beliefs/belief/{old[0]}/revise/", new_value=sentence(6, 14)),
            given=via.new_belief,
        ),
        Feature(
            "Write evidence",
            lambda client, text: client.record_evidence(text, **ME),
            lambda text: ("record_evidence", {"content": text}),
        ),
        Feature(
            "Memorize 4 paragraphs",
            lambda client, text: client.memorize(
                uuid.uuid4().hex, content=text, modality="document", user=ME
            ),
            command=lambda text: via.run("memorize", via.file(text)),
            given=lambda: document(4),
        ),
        Feature(
            "Add a task",
            lambda client, text: client.create_task(text),
            admin=lambda text: via.submit("federation/task/add/", task=text, **task),
            command=lambda text: via.run("tasks", "scan", "--repos", via.file(f"TODO: {text}")),
        ),
        Feature(
            "Erase a message",
            lambda client, ids: client.erase(memory_ids=[ids[0]], **ME),
            admin=lambda ids: via.submit("memory/memory/", _selected_action=ids[1], **erase),
            command=lambda ids: via.run("erase", "--yes", ids[0]),
            given=via.new_message,
        ),
    ]


def measure(via: Interfaces, feature: Feature) -> dict[str, float]:
    """Each interface's median, in milliseconds."""
    api, tool = feature.api, feature.tool
    ways: dict[str, Any] = {
        "HTTP": api and (lambda given: api(via.http, given)),
        "SDK": api and (lambda given: api(via.sdk, given)),
        "MCP": tool and (lambda given: via.tool(False, *tool(given))),
        "MCP stdio": tool and (lambda given: via.tool(True, *tool(given))),
        "Admin": feature.admin,
        "Command": feature.command,
        "Hook": feature.hook,
    }
    turns = [name for name, way in ways.items() if way for _ in range(ROUNDS[name])]
    times = defaultdict(list)
    for name in dice.sample(turns, len(turns)):
        given = feature.given()
        started = time.perf_counter()
        ways[name](given)
        times[name].append(1000 * (time.perf_counter() - started))
    return {name: median(taken) for name, taken in times.items()}


def wait_for_jobs(server: Server) -> None:
    while psutil.Process(server.process.pid).cpu_percent(1.0) > 10:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=10, help="how much larger the second size is")
    portions = parser.parse_args().times
    table: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    with private_server(MEMPLANE_ADMIN_PASSWORD=PASSWORD) as server:
        for added in (1, portions - 1):
            with Client(server.url, KEY) as client:
                for _ in range(added):
                    fill(client)
            wait_for_jobs(server)
            with ExitStack() as stack:
                via = Interfaces(server, stack)
                for feature in features(via):
                    for name, taken in measure(via, feature).items():
                        table[feature.name][name].append(f"{taken:.{int(taken < 10)}f}")
    print(f"Median ms at the usual size / at {portions} times that.\n")
    print(f"| Feature | {' | '.join(ROUNDS)} |\n|---|{'--:|' * len(ROUNDS)}")
    for title, cells in table.items():
        print(f"| {title} | {' | '.join(' / '.join(cells[name]) for name in ROUNDS)} |")


if __name__ == "__main__":
    main()
