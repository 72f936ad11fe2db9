"""Times the dashboard in Chromium: opening each view, a write's way to the screen, and recall
beside open dashboards."""

import argparse
import asyncio
import json
import multiprocessing
import shutil
import statistics
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from multiprocessing.synchronize import Event
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Page, sync_playwright
from websockets.asyncio.client import connect

from benchmarks.dashboard_data import fill
from benchmarks.server import Server, private_server, summary
from glassbox.demo.people import STORY, USER

PASSWORD = "a-password-for-benchmarks"
QUESTIONS = STORY["live"]["questions"]
OPENINGS = 3
WRITES = 8
ROUNDS = 3
SECONDS_PER_ROUND = 3
RECALLS_PER_WRITE = 10
# Resolves with the clock's time at the first frame that shows such an element.
SHOWN = """([selector, text]) => new Promise((resolve) => {
  const matches = (element) => element.textContent.includes(text);
  const look = () => [...document.querySelectorAll(selector)].some(matches)
    ? requestAnimationFrame(() => resolve(Date.now() / 1000)) : requestAnimationFrame(look);
  look();
})"""


def time_views(page: Page, server: Server) -> None:
    newest = write(server, "Noor moved the PayBridge review to Ghent.")
    views = {
        "Overview": ("/", ".board:has(#ratios dd):has(.node):has(#lines li)"),
        "Timeline": ("/glassbox/timeline", "#lines li"),
        "Recall lab": (f"/glassbox/lab?{urlencode({'query': QUESTIONS[0]})}", "#hits button"),
        "Graph": ("/glassbox/graph", ".node"),
        "Inspector": (f"/glassbox/timeline?memory={newest}", ".statement"),
        "Swarm": ("/glassbox/swarm", ".task"),
    }
    for name, (address, selector) in views.items():
        seconds = []
        for _ in range(OPENINGS):
            page.goto("about:blank")
            time.sleep(0.3)  # So that the server drops the panels, and loads them anew.
            started = time.time()
            page.goto(address, wait_until="commit")
            seconds.append(page.evaluate(SHOWN, [selector, ""]) - started)
        first, usual = 1000 * seconds[0], 1000 * statistics.median(seconds)
        print(f"  {name:<11} opens in {usual:5.0f} ms (median; the first time {first:.0f} ms)")


def time_writes(page: Page, server: Server) -> None:
    for view, address, selector in (
        ("overview", "/", "#lines li"),
        ("timeline", "/glassbox/timeline", "#lines li"),
        ("graph", "/glassbox/graph", "#memories li"),
    ):
        page.goto(address)
        page.wait_for_selector(f"{selector} button")
        seconds = []
        for _ in range(WRITES):
            time.sleep(1)
            word, started = uuid.uuid4().hex[:8], time.time()
            write(server, f"Tomas named the new Kafka topic {word}.")
            seconds.append(page.evaluate(SHOWN, [selector, word]) - started)
        print(f"  A write shows in the {view}: {summary(seconds)}")
    page.goto("about:blank")


def time_recall(server: Server, cookie: str, dashboards: int) -> None:
    alone, watched = [], []
    for _ in range(ROUNDS):
        alone += recalls(server)
        with open_dashboards(server.url, cookie, dashboards):
            watched += recalls(server)
    slowed = statistics.mean(watched) / statistics.mean(alone) - 1
    print(f"  Recall alone: {summary(alone)}")
    print(f"  With {dashboards} dashboards: {summary(watched)}; the mean moves {slowed:+.0%}")


def write(server: Server, text: str) -> str:
    messages = [{"role": "user", "content": text}]
    return server.post("/v1/remember", user_id=USER, messages=messages)["message_ids"][0]


def recalls(server: Server) -> list[float]:
    """One agent that never pauses. Its writes keep every panel stale."""
    seconds, questions = list[float](), cycle(QUESTIONS)
    end = time.monotonic() + SECONDS_PER_ROUND
    while time.monotonic() < end:
        write(server, f"Tomas restarted Kafka broker {uuid.uuid4().hex[:8]}.")
        for _ in range(RECALLS_PER_WRITE):
            seconds.append(server.timed("/v1/recall", user_id=USER, query=next(questions)))
    return seconds


@contextmanager
def open_dashboards(url: str, cookie: str, count: int) -> Iterator[None]:
    """Sockets that ask for what the overview does, read by another process."""
    processes = multiprocessing.get_context("spawn")
    are_open = processes.Event()
    reader = processes.Process(target=_read_sockets, args=(url, cookie, count, are_open))
    reader.start()
    try:
        if not are_open.wait(60):
            raise RuntimeError("The dashboards did not open.")
        yield
        if not reader.is_alive():
            raise RuntimeError("A dashboard's socket closed.")
    finally:
        reader.terminate()
        reader.join()
        time.sleep(1)


def _read_sockets(url: str, cookie: str, count: int, are_open: Event) -> None:
    address = f"{url.replace('http', 'ws')}/ws/glassbox?lines=yes"
    headers = {"Origin": url, "Cookie": cookie}
    watches = {"overview": {}, "graph": {"user_id": USER, "limit": 80}}

    async def dashboard(all_shown: asyncio.Barrier) -> None:
        async with connect(address, additional_headers=headers, proxy=None) as socket:
            for panel, fields in watches.items():
                await socket.send(json.dumps({"panel": panel, "fields": fields}))
                while json.loads(await socket.recv()).get("panel") != panel:
                    pass
            await all_shown.wait()
            are_open.set()
            while True:
                await socket.recv(decode=False)

    async def dashboards() -> None:
        all_shown = asyncio.Barrier(count)
        await asyncio.gather(*(dashboard(all_shown) for _ in range(count)))

    asyncio.run(dashboards())


@contextmanager
def logged_in(url: str) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=url)
        page.goto("/admin/")
        page.fill("[name=username]", "admin")
        page.fill("[name=password]", PASSWORD)
        page.click("[type=submit]")
        yield page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--users", type=int, default=100, help="who share the memories evenly")
    parser.add_argument("--dashboards", type=int, default=100)
    arguments = parser.parse_args()
    with private_server(MEMPLANE_ADMIN_PASSWORD=PASSWORD) as server:
        home = Path(server.environment["MEMPLANE_HOME"])
        fill(server, home, arguments.memories, arguments.users)
        print(f"Memories: {arguments.memories:,}. Users: {arguments.users}.")
        with logged_in(server.url) as page:
            time_views(page, server)
            time_writes(page, server)
            cookie = "; ".join(f"{one['name']}={one['value']}" for one in page.context.cookies())
        time_recall(server, cookie, arguments.dashboards)


if __name__ == "__main__":
    main()
