"""The private processes that the fault drill breaks, on free loopback ports."""

import json
import os
import pwd
import resource
import socket
import sqlite3
import subprocess
import sys
import threading
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil
import psycopg

from benchmarks.server import KEY, OWN_SETTINGS
from tests.support.providers import FakeProvider

DIMENSIONS = 32
# PostgreSQL refuses to run as root.
POSTGRES_USER = "nobody" if os.getuid() == 0 else None


def wait_for(check: Callable[[], Any], seconds: float, what: str) -> float:
    started = time.monotonic()
    while not check():
        if time.monotonic() - started > seconds:
            raise TimeoutError(f"Waited {seconds} s for {what}.")
        time.sleep(0.1)
    return time.monotonic() - started


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Program:
    """`start` does what systemd or Kubernetes would: it runs the program if that is not running."""

    def __init__(self, log: Path, *command: str, **options: Any) -> None:
        self.log, self.command, self.options = log, command, options
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self.process is None or self.process.poll() is not None:
            with self.log.open("a") as log:
                self.process = subprocess.Popen(
                    self.command, stdout=log, stderr=log, **self.options
                )

    def kill(self) -> None:
        members = self._members()
        for member in members:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        if self.process:
            self.process.wait()

    @contextmanager
    def killed(self) -> Iterator[None]:
        self.kill()
        yield
        self.start()

    @contextmanager
    def disk_full(self) -> Iterator[None]:
        """A limit on file sizes fails its writes as a full disk would, and fills nothing."""
        self._limit_files(4096)
        yield
        self._limit_files(resource.RLIM_INFINITY)
        self.start()

    def _limit_files(self, size: int) -> None:
        for member in self._members():
            # By the program's own user, as root in a container may lack the right.
            limit = f"--fsize={'unlimited' if size == resource.RLIM_INFINITY else size}:"
            command = ["prlimit", f"--pid={member.pid}", limit]
            owner = {name: self.options.get(name) for name in ("user", "group")}
            subprocess.run(command, capture_output=True, **owner)  # It may have just died.

    def _members(self) -> list[psutil.Process]:
        if self.process is None or self.process.poll() is not None:
            return []
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]


class Models:
    """An LLM and an embedder that can hang. Every answer differs, so one applied twice shows."""

    def __init__(self) -> None:
        self.provider = FakeProvider()
        self.provider.default, self.provider.embeddings = self._answer, self._embed
        self.answering = {"LLM": threading.Event(), "embedder": threading.Event()}
        for event in self.answering.values():
            event.set()

    @contextmanager
    def hung(self, name: str) -> Iterator[None]:
        self.answering[name].clear()
        yield
        self.answering[name].set()

    def _answer(self, prompt: str) -> Any:
        self.answering["LLM"].wait()
        try:
            messages = json.loads(prompt)["messages"]
        except ValueError, KeyError:
            return []
        return [
            {"op": "ADD", "content": f"{one['text']} {uuid.uuid4().int}", "source_ids": [one["id"]]}
            for one in messages
        ]

    def _embed(self, texts: list[str]) -> Any:
        self.answering["embedder"].wait()
        seeds = [zlib.crc32(text.encode()) for text in texts]
        return [np.random.default_rng(seed).normal(size=DIMENSIONS) for seed in seeds]


class Stack:
    def __init__(self, folder: Path, is_cluster: bool) -> None:
        self.folder, self.models = folder, Models()
        self.programs: dict[str, Program] = {}
        self.database_url = ""
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(OWN_SETTINGS)}
        self.environment = inherited | {
            "MEMPLANE_HOME": str(folder / "home"),
            "MEMPLANE_API_KEY": KEY,
            "PORT": str(port),
            "LLM_MODEL": "drill",
            "LLM_TIMEOUT": "5",
            "OPENAI_API_KEY": "none",
            "OPENAI_BASE_URL": f"{self.models.provider.url}/v1",
            "EMBEDDING_API_BASE": self.models.provider.url,
            "EMBEDDING_MODEL": "drill",
            "EMBEDDING_DIMS": str(DIMENSIONS),
        }
        if is_cluster:
            self._add_services()
        for name in ("serve", "worker", "beat") if is_cluster else ("serve",):
            self._add(name, sys.executable, "-m", "config.cli", name, env=self.environment)

    def start(self) -> None:
        for program in self.programs.values():
            program.start()
        wait_for(self._is_ready, 300, f"the server; its logs are in {self.folder}")

    def close(self) -> None:
        for name, program in reversed(self.programs.items()):
            if name == "postgres" and program.process:
                program.process.terminate()  # So that it frees its shared memory.
                with suppress(subprocess.TimeoutExpired):
                    program.process.wait(20)
            program.kill()
        self.models.provider.close()

    def query(self, sql: str) -> list[Any]:
        database: Any = (
            psycopg.connect(self.database_url)
            if self.database_url
            else sqlite3.connect(self.folder / "home" / "memplane.sqlite3", timeout=60)
        )
        with closing(database):
            return database.execute(sql).fetchall()

    def command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", "config.cli", *arguments]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def _add(self, name: str, *command: str, **options: Any) -> None:
        self.programs[name] = Program(self.folder / f"{name}.log", *command, **options)

    def _add_services(self) -> None:
        data = self.folder / "postgres"
        data.mkdir()
        owner: dict[str, Any] = {"cwd": data}
        if POSTGRES_USER:
            account = pwd.getpwnam(POSTGRES_USER)
            owner |= {"user": account.pw_uid, "group": account.pw_gid}
            os.chown(data, account.pw_uid, account.pw_gid)
            self.folder.chmod(0o711)
        initdb = ["initdb", f"--pgdata={data}", "--username=drill", "--auth=trust", "-E", "UTF8"]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **owner)
        port, redis_port = str(free_port()), str(free_port())
        self._add("postgres", "postgres", "-D.", "-h127.0.0.1", f"-p{port}", "-k", "", **owner)
        redis = ["redis-server", "--bind", "127.0.0.1", "--port", redis_port, "--save", ""]
        self._add("redis", *redis, cwd=self.folder)
        self.database_url = f"postgresql://drill@127.0.0.1:{port}/postgres"
        self.environment["DATABASE_URL"] = self.database_url
        self.environment["REDIS_URL"] = f"redis://127.0.0.1:{redis_port}"

    def _is_ready(self) -> bool:
        for name, program in self.programs.items():
            if program.process and program.process.poll() is not None:
                raise ChildProcessError(f"{name} stopped; see {program.log}")
        try:
            return httpx.get(f"{self.url}/health/ready", trust_env=False).is_success
        except httpx.TransportError:
            return False
