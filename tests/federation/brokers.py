"""Real nats-server processes on loopback, and what a gateway does with them."""

import asyncio
import json
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import nats

from tests.support.processes import eventually

# Debian puts it where only root's PATH looks.
PROGRAM = shutil.which("nats-server") or shutil.which("nats-server", path="/usr/sbin")
TOKEN = "a-token-for-tests-only"


class Broker:
    def __init__(self, folder):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"nats://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        options = ["-a", "127.0.0.1", "-p", str(self.port), "-js", "-sd", self.folder]
        self.process = subprocess.Popen(
            [PROGRAM, *options, "--auth", TOKEN], stderr=subprocess.DEVNULL
        )
        eventually(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def connect(self):
        once = {"allow_reconnect": False, "max_reconnect_attempts": 1, "reconnect_time_wait": 0}
        return nats.connect(self.url, token=TOKEN, error_cb=_ignore, **once)

    def publish(self, subject, *messages):
        async def send():
            async with await self.connect() as client:
                for message in messages:
                    data = message if isinstance(message, bytes) else json.dumps(message).encode()
                    await client.publish(subject, data)
                await client.drain()

        asyncio.run(send())

    @contextmanager
    def listening(self, subject):
        """Gives a list that fills with (subject, message)."""
        heard, ready = [], threading.Event()

        async def hear(message):
            with suppress(ValueError):
                heard.append((message.subject, json.loads(message.data)))

        async def listen():
            async with await self.connect() as client:
                await client.subscribe(subject, cb=hear)
                await client.flush()
                await client.flush()
                ready.set()
                await asyncio.Event().wait()

        with running(listen()):
            assert ready.wait(30)
            yield heard

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


async def _ignore(error):
    pass


@contextmanager
def running(coroutine):
    """Run a service in a thread of its own."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()
    task = loop.create_task(coroutine)

    async def wait():
        await asyncio.wait([task])

    def run():
        with runner:
            runner.run(wait())

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        if task.done():
            task.result()
        loop.call_soon_threadsafe(task.cancel)
        thread.join(30)


async def publish_with_failover(brokers, events, after_each=lambda sent: None):
    """As a gateway should: wait for each receipt, and send what has none by the other server."""
    clients = {}
    for at in range(0, len(events), 100):
        for broker in brokers:
            try:
                if broker not in clients or clients[broker].is_closed:
                    clients[broker] = await broker.connect()
                stream = clients[broker].jetstream(timeout=2)
                sends = [
                    stream.publish("swarm.events", json.dumps(one).encode())
                    for one in events[at : at + 100]
                ]
                await asyncio.gather(*sends)
                break
            except OSError, nats.errors.Error:
                continue
        else:
            raise ConnectionError("Neither server took the events.")
        after_each(at + 100)
    for client in clients.values():
        with suppress(OSError):
            await client.close()
