"""A conversation becomes a block a message."""

import json
import re
from typing import Any

from pydantic import ValidationError

from memory.models import Trust
from memory.writing.messages import TRUST_BY_ROLE, IncomingMessage
from workspace.reading.text import Block, Reading, Unreadable

TURN = re.compile(r'"role"\s*:\s*"(?:user|human|assistant)"', re.IGNORECASE)


def is_conversation(text: str) -> bool:
    """JSON that is cut short counts too, so that it is refused and not kept as a document."""
    if not (TURN.search(text) and '"content"' in text):
        return False
    try:
        return _messages_in(json.loads(text)) is not None
    except ValueError, RecursionError:
        return True


def _messages_in(value: Any) -> list[dict[str, Any]] | None:
    if isinstance(value, dict):
        value = value.get("messages") or value.get("content")
    is_chat = isinstance(value, list) and all(isinstance(m, dict) and "role" in m for m in value)
    return value if is_chat else None


def read_conversation(reading: Reading) -> list[Block]:
    text = reading.decode()
    try:
        messages = _messages_in(json.loads(text))
    except (ValueError, RecursionError) as error:
        if reading.extension != ".json":
            return [Block(text)]
        raise Unreadable(f"{reading.name} is cut short, or is not valid JSON: {error}") from None
    if messages is None:
        raise Unreadable(f"{reading.name} is not a list of messages with a role and content.")
    blocks = []
    for index, fields in enumerate(messages):
        if isinstance(content := fields.get("content"), dict) and "text" in content:
            fields["content"] = content["text"]
        try:
            message = IncomingMessage.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = " ".join([*map(str, problem["loc"]), problem["msg"]])
            raise Unreadable(f"Message {index} of {reading.name}: {cause}.") from None
        blocks += [
            Block(
                turn.text,
                role=turn.role,
                speaker=turn.name or turn.role,
                said_at=message.created_at,
                trust=Trust.lowest(TRUST_BY_ROLE[turn.role], message.trust),
            )
            for turn in message.turns(index)
        ]
    return blocks
