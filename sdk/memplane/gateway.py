"""A gateway: a process that takes a swarm's tasks, and that can be stopped or replaced.

def work(task: Task) -> None:
    task.lock("repo:web")
    for page in range(task.state.get("page", 0), 100):
        ...
        task.checkpoint(page=page + 1)

Gateway("alpha").serve(work)
"""

import logging
import os
import queue
import signal
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any

import psutil
from pydantic_core import to_jsonable_python

from memplane.client import Client
from memplane.errors import Conflict, MemplaneError, Unauthorized, Unavailable
from memplane.signing import envelope_signature, public_key_of
from memplane.types.swarm import ENDS_DISPATCH, GatewayState, Trajectory
from memplane.version import __version__

logger = logging.getLogger(__name__)

ORDERS_SECONDS = 0.4
RENEW_SECONDS = 3
LANE_SECONDS = 10
RESUME = "resume_task"


class Stopped(BaseException):
    """The task must stop. It is no `Exception`, so that the work's own handlers let it pass."""


class Task:
    """A task in hand. Each of its methods raises `Stopped` once the work must end."""

    def __init__(self, gateway: "Gateway", task_id: str) -> None:
        self.gateway, self.id = gateway, task_id
        self.kind = ""
        self.payload: dict[str, Any] = {}
        self.state: dict[str, Any] = {}
        """The last checkpoint, from whichever gateway saved it."""
        self.corrections: list[str] = []
        """What operators have amended, oldest first."""
        self.progress_pct = 0.0
        self.stopping = threading.Event()
        self.stop_reason = ""
        self.tokens: dict[str, int] = {}
        """Hand a lane's token to whatever the lane guards, so that it can refuse an older one."""

    def lock(self, *lanes: str, wait: float = 60) -> None:
        """Take all these lanes until the task ends. Raises `Conflict` if the wait runs out."""
        deadline = time.monotonic() + wait
        while True:
            self.check()
            try:
                held = self.gateway.client.acquire_lanes(self.gateway.id, self.id, lanes)
            except Conflict:
                if time.monotonic() >= deadline:
                    raise
                self.sleep(1)
            else:
                self.tokens = self.tokens | {lane.lane_id: lane.fencing_token for lane in held}
                return

    def checkpoint(self, **state: Any) -> None:
        """Add to `state` and save it, for whoever resumes the task."""
        self.state |= state
        self.commit(checkpoint=self.state)
        self.check()

    def emit(self, event_type: str, compute_cost: float = 0, **payload: Any) -> None:
        """Record an event, unless the task's lanes were lost."""
        self.commit(events=[self.gateway.envelope(event_type, self.id, payload, compute_cost)])

    def sleep(self, seconds: float) -> None:
        self.stopping.wait(seconds)
        self.check()

    def check(self) -> None:
        if self.stopping.is_set():
            raise Stopped(self.stop_reason)

    def stop(self, reason: str) -> None:
        self.stop_reason = self.stop_reason or reason
        self.stopping.set()

    def commit(self, **what: Any) -> None:
        try:
            self.gateway.client.commit_task(self.gateway.id, self.id, self.tokens, **what)
        except (Conflict, Unavailable) as error:
            self.stop(str(error))
            self.check()


Work = Callable[[Task], dict[str, Any] | None]


class Gateway:
    """What the arguments leave out comes from the environment, as the Warden sets it."""

    def __init__(
        self,
        gateway_id: str | None = None,
        *,
        role: str | None = None,
        capabilities: Sequence[str] = (),
        client: Client | None = None,
        signing_key: str | None = None,
    ) -> None:
        self.id = gateway_id or os.environ.get("GATEWAY_ID") or f"gateway-{uuid.uuid4().hex[:8]}"
        self.role = role or os.environ.get("GATEWAY_ROLE") or "worker"
        self.capabilities = list(capabilities)
        self.client = client or Client(timeout=LANE_SECONDS)
        self.signing_key = signing_key or os.environ.get("GATEWAY_SIGNING_KEY")
        if self.signing_key:
            public_key_of(self.signing_key)  # A bad key fails now, not at the first task.
        self.task: Task | None = None
        self.leaving = threading.Event()
        self._waiting: queue.SimpleQueue[tuple[str, str | None, int]] = queue.SimpleQueue()
        self._halts = 0
        self._is_standby = os.environ.get("WARDEN_MODE") == "standby"
        self._reporting = threading.Lock()
        self._gone = threading.Event()
        self._cursor: int | None = None

    def serve(self, work: Work) -> None:
        """Do `work` for each dispatch, until SIGTERM, Ctrl-C, `leave` or the Warden ends it.

        What `work` returns is the payload of task_completed. If it raises, the task has failed.
        """
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: self.leave("The gateway is shutting down."))
        # Restarted before the Warden noticed, it takes its own task up again.
        unfinished = self._announce("online").task_id
        if task_id := unfinished or os.environ.get("TASK_ID"):
            self._waiting.put((task_id, None, self._halts))
        self._take_orders()
        self._heartbeat()
        self._repeat(self._take_orders, ORDERS_SECONDS)
        self._repeat(self._heartbeat, _setting("HEARTBEAT_INTERVAL_S", 5))
        self._repeat(self._renew, RENEW_SECONDS)
        while not self.leaving.is_set():
            with suppress(queue.Empty):
                self._take(work, *self._waiting.get(timeout=0.1))
        self._gone.set()
        with suppress(MemplaneError), self._reporting:
            self._announce("offline")

    def leave(self, reason: str) -> None:
        """Checkpoint the task in hand, give it back, and return from `serve`."""
        self.leaving.set()
        if task := self.task:
            task.stop(reason)

    def envelope(
        self, event_type: str, task_id: str, payload: dict[str, Any], compute_cost: float = 0
    ) -> dict[str, Any]:
        envelope = {
            "event_id": str(uuid.uuid4()),
            "timestamp": datetime.now(UTC).isoformat(),
            "source_gateway": self.id,
            "event_type": event_type,
            "task_id": task_id,
            "payload": to_jsonable_python(payload),
            "compute_cost": compute_cost,
        }
        if self.signing_key:
            envelope["signature"] = envelope_signature(envelope, self.signing_key)
        return envelope

    def _take(self, work: Work, task_id: str, dispatch_id: str | None, halts: int) -> None:
        self.task = task = Task(self, task_id)
        try:
            if (
                halts == self._halts
                and not self.leaving.is_set()
                and self._claim(task, dispatch_id)
            ):
                self._work(work, task)
        except Stopped as stop:
            logger.warning("%s stopped %s: %s", self.id, task_id, stop)
            self._give_back(task)
        except MemplaneError as error:
            logger.warning("%s could not go on with %s: %s", self.id, task_id, error)
            self._give_back(task)
        finally:
            self.task = None
        with suppress(MemplaneError):
            self._heartbeat()

    def _claim(self, task: Task, dispatch_id: str | None) -> bool:
        """Many gateways may get one dispatch. The task's own lane picks one."""
        try:
            task.lock(f"task:{task.id}", wait=0 if dispatch_id else LANE_SECONDS + 1)
        except Conflict:
            return False
        found = self.client.trajectory(task.id)
        if not _is_open(found, dispatch_id, self.id):
            self.client.release_lanes(self.id, task.tokens)
            return False
        self._heartbeat()
        for event in found.events:
            if event.event_type == "dispatch" and event.payload.get("kind") != RESUME:
                task.kind, task.payload = (
                    event.payload.get("kind", ""),
                    event.payload.get("payload", {}),
                )
            elif event.event_type == "system_override":
                task.corrections.append(event.payload.get("correction", ""))
        task.state = self._last_state(task.id)
        task.check()
        task.emit("task_claimed", gateway_id=self.id)
        return True

    def _last_state(self, task_id: str) -> dict[str, Any]:
        seconds = _setting("HYDRATION_TIMEOUT_S", 15)
        try:
            with Client(self.client.url, self.client.api_key, timeout=seconds, retries=0) as client:
                return next((saved.state for saved in client.checkpoints(task_id)), {})
        except Unavailable:
            logger.warning("No checkpoint came within %g s, so %s starts empty.", seconds, task_id)
            return {}

    def _work(self, work: Work, task: Task) -> None:
        try:
            done = self.envelope("task_completed", task.id, work(task) or {})
            task.commit(events=[done], release=True)
        except Exception as error:
            logger.exception("%s failed at %s.", self.id, task.id)
            reason = f"{type(error).__name__}: {error}"[:10_000]
            self.client.fail_task(self.id, task.id, task.tokens, reason)

    def _give_back(self, task: Task) -> None:
        """Waits for a server that is away, or the task would show as executing for ever."""
        while True:
            try:
                self._save_state(task)
                with suppress(Conflict):
                    self.client.release_lanes(self.id, task.tokens)
                found = self.client.trajectory(task.id)
                if (found.status, found.assigned_gateway) == ("executing", self.id):
                    why = {"reason": task.stop_reason}
                    self.client.post_events([self.envelope("lease_expired", task.id, why)])
                return
            except MemplaneError as error:
                if not isinstance(error, Unavailable) or self.leaving.wait(1):
                    return

    def _save_state(self, task: Task) -> None:
        try:
            if task.tokens and task.state:
                self.client.commit_task(self.id, task.id, task.tokens, checkpoint=task.state)
        except Unavailable:
            raise
        except Exception as error:
            logger.warning("The last state of %s was not saved: %s", task.id, error)

    def _repeat(self, step: Callable[[], None], seconds: float) -> None:
        def repeat() -> None:
            while not self._gone.wait(seconds):
                try:
                    step()
                except Unauthorized as error:
                    self.leave(str(error))
                except Exception as error:  # Without this thread it would not hear a halt.
                    logger.warning("%s: %r", self.id, error)

        threading.Thread(target=repeat, daemon=True).start()

    def _announce(self, status: str) -> GatewayState:
        described = {"role": self.role, "capabilities": self.capabilities, "version": __version__}
        return self.client.announce_gateway(self.id, status=status, **described)

    def _heartbeat(self) -> None:
        # One at a time, so that an earlier report cannot arrive after a later one.
        with self._reporting:
            task = self.task
            if task:
                # A heartbeat that is refused would get a healthy gateway declared dead.
                progress = max(0, min(task.progress_pct, 100))
                self.client.heartbeat(self.id, task_id=task.id, progress_pct=progress)
            elif not self.leaving.is_set():
                self.client.heartbeat(self.id)
        limit = _setting("GATEWAY_MEMORY_MB", psutil.virtual_memory().total / 2**20) * 2**20
        if psutil.Process().memory_info().rss > limit * _setting("MEMORY_THRESHOLD_PCT", 80) / 100:
            self.leave("The gateway is past MEMORY_THRESHOLD_PCT.")

    def _renew(self) -> None:
        if (task := self.task) and task.tokens:
            try:
                self.client.renew_lanes(self.id, task.tokens)
            except MemplaneError as error:
                # Its lanes may be another's by the time that the server answers again.
                task.stop(str(error))

    def _take_orders(self) -> None:
        orders = self.client.orders(self.id, self._cursor)
        self._cursor = orders.cursor
        if orders.stop:
            self.leave("The Warden has declared this gateway dead.")
        for event in orders.events:
            said, task = event.payload, self.task
            if event.event_type == "system_halt":
                self._halt(said)
            elif event.event_type == "system_override":
                if task and task.id == event.task_id:
                    task.corrections.append(said.get("correction", ""))
            elif said.get("target_gateway_id") or not self._is_standby:
                self._is_standby = False
                self._waiting.put((event.task_id, event.event_id, self._halts))

    def _halt(self, said: dict[str, Any]) -> None:
        reason = f"Halted: {said.get('halt_reason')}"
        self._halts += 1  # Which also drops the tasks that wait.
        if task := self.task:
            task.stop(reason)
        if said.get("initiated_by") == "system" and os.environ.get("WARDEN_MODE"):
            self.leave(reason)


def _is_open(found: Trajectory, dispatch_id: str | None, gateway_id: str) -> bool:
    """Whether nobody else has taken or ended the task since it was handed out."""
    if dispatch_id is None:
        is_own = (found.status, found.assigned_gateway) == ("executing", gateway_id)
        return is_own or found.status == "pending"
    since = takewhile(lambda event: event.event_id != dispatch_id, reversed(found.events))
    return not any(event.event_type in ENDS_DISPATCH for event in since)


def _setting(name: str, default: float) -> float:
    return float(os.environ.get(name) or default)
