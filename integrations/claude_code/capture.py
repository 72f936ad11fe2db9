"""Sends the new part of transcripts. A bookmark for each says how far the server has it.

Messages carry their own ids, so a lost or stale bookmark costs only a resend.
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from integrations.claude_code.server import Server
from integrations.claude_code.transcripts import AGENT_ID, message_of
from memplane.errors import InvalidRequest
from memplane.home import home_folder

BATCH_MESSAGES = 20


class Bookmark(NamedTuple):
    session_id: str
    transcript: str
    user_id: str
    project_id: str | None
    config_folder: str
    """Another set of Claude Code's settings may use another server."""
    offset: int = 0
    has_ended: bool = False

    @property
    def file(self) -> Path:
        return _folder() / f"{quote(self.session_id, safe='')}.json"

    def has_owner_of(self, other: Bookmark) -> bool:
        return (self.user_id, self.config_folder) == (other.user_id, other.config_folder)

    def save(self) -> None:
        home_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _folder().mkdir(exist_ok=True)
        draft = self.file.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(self._asdict()))
        draft.replace(self.file)


def note_session(new: Bookmark) -> Bookmark:
    """Record a session before the server is tried, so that any later hook can catch it up."""
    known = _load(new.file)
    bookmark = new
    if known and known.transcript == new.transcript and known.has_owner_of(new):
        bookmark = known._replace(has_ended=new.has_ended)
    if bookmark != known:
        bookmark.save()
    return bookmark


def catch_up(server: Server, first: Bookmark) -> None:
    """Send what is new in this session, then in the same user's others."""
    _send_new(server, first)
    for file in _folder().glob("*.json"):
        if file != first.file and (other := _load(file)) and other.has_owner_of(first):
            if Path(other.transcript).exists():
                _send_new(server, other)
            elif other.offset or other.has_ended:
                file.unlink(missing_ok=True)


def _send_new(server: Server, bookmark: Bookmark) -> None:
    for messages, offset in _batches(Path(bookmark.transcript), bookmark.offset):
        if messages:
            _send(server, bookmark, messages)
        bookmark._replace(offset=offset).save()
    if bookmark.has_ended:
        bookmark.file.unlink(missing_ok=True)


def _batches(transcript: Path, offset: int) -> Iterator[tuple[list[dict[str, Any]], int]]:
    """The messages after `offset`, a few at a time, each batch with the offset that follows it."""
    size = transcript.stat().st_size if transcript.exists() else offset
    if size == offset:
        return
    messages = []
    with transcript.open("rb") as lines:
        offset = lines.seek(offset if offset < size else 0)
        for line in lines:
            try:
                if message := message_of(json.loads(line)):
                    messages.append(message)
            except ValueError, LookupError, TypeError, AttributeError, RecursionError:
                if not line.endswith(b"\n"):
                    break  # It is still being written.
            offset += len(line)
            if len(messages) == BATCH_MESSAGES:
                yield messages, offset
                messages = []
    yield messages, offset


def _send(server: Server, bookmark: Bookmark, messages: list[dict[str, Any]]) -> None:
    try:
        server.post(
            "/v1/remember",
            messages=messages,
            user_id=bookmark.user_id,
            project_id=bookmark.project_id,
            session_id=bookmark.session_id,
            agent_id=AGENT_ID,
            wait=False,
        )
    except InvalidRequest as error:
        # One message past a limit must not hold back the rest of its session for ever.
        if len(messages) == 1:
            print(f"Memplane left out message {messages[0]['id']}: {error}", file=sys.stderr)
            return
        for message in messages:
            _send(server, bookmark, [message])


def _folder() -> Path:
    return home_folder() / "claude-code"


def _load(file: Path) -> Bookmark | None:
    try:
        return Bookmark(**json.loads(file.read_bytes()))
    except FileNotFoundError, ValueError, TypeError:
        return None
