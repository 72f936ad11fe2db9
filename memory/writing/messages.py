"""Reads messages in OpenAI or Anthropic shape into plain turns."""

import hashlib
import json
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PlainValidator, ValidationInfo

from memory.inputs import Identifier, Input, Label, Metadata, Moment, clean, within_message_limit
from memory.models import Trust
from memplane.types.base import TrustName

ROLES = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
    "system": "system",
    "developer": "system",
}
TRUST_BY_ROLE = {"user": Trust.USER, "assistant": Trust.AGENT, "tool": Trust.EXTERNAL}


class Part(IntEnum):
    """One message can hold all three, and they are trusted differently."""

    TEXT = 0
    TOOL_CALLS = 1
    TOOL_RESULTS = 2


def _role(role: str) -> str:
    if (known := ROLES.get(role.strip().lower())) is None:
        raise ValueError("the role must be user, assistant, tool or system; a speaker goes in name")
    return known


def _read_content(content: Any, info: ValidationInfo) -> dict[Part, str]:
    role = info.data.get("role")
    # An assistant's reply can be empty. From the user it is more likely a misnamed field.
    if content is None and role == "user":
        raise ValueError("content is required")
    pieces = [] if content is None else _pieces(content, structured=role == "tool")
    pieces += [(Part.TOOL_CALLS, _call(call)) for call in info.data.get("tool_calls", ())]
    # Results come first: in Anthropic's shape they precede the user's own words.
    order = (Part.TOOL_RESULTS, Part.TEXT, Part.TOOL_CALLS)
    texts = {part: clean("\n".join(text for at, text in pieces if at == part)) for part in order}
    within_message_limit("".join(texts.values()))
    return texts


class IncomingMessage(Input):
    role: Annotated[str, AfterValidator(_role)]
    tool_calls: list[dict[str, Any]] = []
    content: Annotated[
        dict[Part, str], PlainValidator(_read_content, json_schema_input_type=str | list)
    ] = Field(None, validate_default=True)
    """A string, a list of parts, or null beside `tool_calls`."""
    name: Label = ""
    """The speaker."""
    id: Identifier = ""
    """Your own id. The same id with new text is a revision."""
    created_at: Moment | None = None
    """When it was said. By default now."""
    tags: list[Label] = []
    metadata: Metadata = {}
    trust: TrustName | None = None
    """It can only lower the trust that the key and the role give."""

    def turns(self, index: int) -> list[Turn]:
        if self.role == "system":
            return []
        return [
            Turn(index, self, part, "tool" if part == Part.TOOL_RESULTS else self.role, text)
            for part, text in self.content.items()
            if text.strip()
        ]


@dataclass(slots=True)
class Turn:
    index: int  # of its message in the request
    message: IncomingMessage
    part: Part
    role: str
    text: str
    fingerprint: str = ""

    @property
    def name(self) -> str:
        return "" if self.part == Part.TOOL_RESULTS else self.message.name.strip()


def digest(*values: Any) -> str:
    written = json.dumps(values, sort_keys=True, default=str)
    return hashlib.blake2b(written.encode(), digest_size=16).hexdigest()


def _pieces(content: Any, structured: bool) -> list[tuple[Part, str]]:
    """`structured` is for what a tool returned, which may be any JSON."""
    if isinstance(content, str):
        return [(Part.TEXT, content)] if content else []
    if isinstance(content, list) and (not structured or all(map(_is_part, content))):
        return [piece for part in content for piece in _part(part)]
    if structured:
        return [] if content is None else [(Part.TEXT, _json(content))]
    if _is_part(content):
        return _part(content)
    raise ValueError("content must be a string or a list of parts")


def _is_part(value: Any) -> bool:
    types = ("text", "input_text", "output_text", "image", "image_url", "tool_result", "tool_use")
    return isinstance(value, dict) and value.get("type") in types


def _part(part: Any) -> list[tuple[Part, str]]:
    if isinstance(part, str):
        return [(Part.TEXT, part)]
    if not isinstance(part, dict):
        raise ValueError("each part of content must be a string or an object")
    kind = str(part.get("type", "text"))
    if kind.endswith(("tool_result", "search_result")):
        return [(Part.TOOL_RESULTS, text) for _, text in _pieces(part.get("content"), True)]
    if kind.endswith(("tool_use", "tool_call")):
        return [(Part.TOOL_CALLS, _call(part))]
    if kind == "document" and isinstance(source := part.get("source"), dict):
        is_text = source.get("type") == "text"
        return [(Part.TOOL_RESULTS, str(source.get("data", "")))] if is_text else []
    if kind.endswith("text") or kind == "refusal":
        if not isinstance(text := part.get("refusal" if kind == "refusal" else "text"), str):
            raise ValueError(f"a part of type {kind} needs its text as a string")
        return [(Part.TEXT, text)]
    # Images, audio and a model's private thinking hold nothing that was said.
    return []


def _call(call: dict[str, Any]) -> str:
    call = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = call.get("arguments", call.get("input", call.get("args", "")))
    written = arguments if isinstance(arguments, str) else _json(arguments)
    return f"{call.get('name', 'tool')}({written})"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
