"""Sends entries to the server in batches.

Every message has an id, so the server passes over those that it holds, without embedding them.
That is all that resuming and repeating an import need.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Self

from integrations.importing.entries import Entry, Problem
from memplane import Client
from memplane.errors import InvalidRequest

# With two calls under way, the server embeds one batch while it stores the other.
LANES = 2
BATCH_MESSAGES = 200
BATCH_CHARACTERS = 200_000
MOST_WAITING = 8

Target = tuple[str | None, str | None, str | None, str, bool]


@dataclass
class Outcome:
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)


class Sender:
    def __init__(self, client: Client, on_outcome: Callable[[Outcome], None]) -> None:
        self.client, self.on_outcome = client, on_outcome
        self.lanes = [ThreadPoolExecutor(1) for _ in range(LANES)]
        self.waiting: deque[Future[Outcome]] = deque()
        self.batches: dict[Target, list[Entry]] = defaultdict(list)
        self.messages = self.characters = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for lane in self.lanes:
            lane.shutdown(cancel_futures=True)

    def add(self, entry: Entry) -> None:
        target = (entry.user_id, entry.project_id, entry.agent_id, entry.session_id, entry.is_fact)
        self.batches[target].append(entry)
        self.messages += 1
        self.characters += len(str(entry.message.get("content")))
        if self.messages >= BATCH_MESSAGES or self.characters >= BATCH_CHARACTERS:
            self._flush(leave=MOST_WAITING)

    def finish(self) -> None:
        self._flush(leave=0)

    def _flush(self, leave: int) -> None:
        for entries in self.batches.values():
            # A session keeps to one lane, and so to its order.
            lane = self.lanes[hash(entries[0].session_id) % LANES]
            self.waiting.append(lane.submit(self._send, entries, Outcome()))
        self.batches.clear()
        self.messages = self.characters = 0
        while self.waiting and (len(self.waiting) > leave or self.waiting[0].done()):
            self.on_outcome(self.waiting.popleft().result())

    def _send(self, entries: list[Entry], outcome: Outcome) -> Outcome:
        first = entries[0]
        ids: dict[str, Any] = {"user_id": first.user_id, "project_id": first.project_id}
        try:
            reply = self.client.remember(
                [entry.message for entry in entries],
                agent_id=first.agent_id,
                session_id=first.session_id,
                extract=False,
                **ids,
            )
        except InvalidRequest as error:
            if len(entries) == 1:
                reason = str(error).replace("messages.0.", "")
                outcome.problems.append(Problem(reason, first.place))
            else:
                self._send(entries[: len(entries) // 2], outcome)
                self._send(entries[len(entries) // 2 :], outcome)
            return outcome
        outcome.counts.update(
            stored=reply.stored,
            skipped=reply.skipped - reply.erased,
            erased=reply.erased,
            redacted=sum(reply.redactions.values()),
        )
        if first.is_fact and (ops := self._beliefs_to_add(reply.message_ids)):
            errors = self.client.apply(ops, **ids).errors
            outcome.problems += [Problem(error, f"{first.place} or after") for error in errors]
        return outcome

    def _beliefs_to_add(self, message_ids: list[str]) -> list[dict[str, Any]]:
        """Each wording of a message leads to a belief once, so what was forgotten stays so."""
        return [
            {
                "op": "ADD",
                "content": traced.memory.content,
                "source_ids": [traced.memory.id],
                # A later export may hold a new wording, which then replaces this one.
                "topic_key": f"import-{traced.memory.id}",
            }
            for traced in map(self.client.why, dict.fromkeys(message_ids))
            if not any(one.recorded_at >= traced.memory.recorded_at for one in traced.derived)
        ]
