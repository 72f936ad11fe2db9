"""Asks the LLM for a segment's caption and items, and for a conversation's topics."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError

from memory.inputs import Input, Moment, Statement
from memory.llm.client import Llm, render_prompt
from memory.llm.failures import TooLong
from memory.models import Memory
from memory.quoting import terms
from memory.ranking import collapse
from workspace.catalog import enabled_types, starting_categories
from workspace.filing import categories_in, tidy_names
from workspace.items import Draft
from workspace.models import Source
from workspace.sizing import batches_within

LARGEST_SEGMENT_BYTES = 24_000
SHORTEST_TOPIC = 20
PREVIEW_CHARACTERS = 160
MOST_CATEGORIES_SHOWN = 80
LABEL_BYTES = 30  # a passage's number and time

_MOMENT: TypeAdapter[datetime] = TypeAdapter(Moment)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


class FoundItem(Input):
    type: str
    content: Statement
    categories: Annotated[list[str], BeforeValidator(_listed)] = []
    lines: Annotated[list[int], BeforeValidator(_listed)] = []
    date: Any = None
    when_to_use: str = ""


class Topics(BaseModel):
    starts: list[int]


class Answer(Input):
    caption: str = ""
    items: list[Any] = Field(max_length=500)


@dataclass
class Extracted:
    caption: str = ""
    drafts: list[Draft] = field(default_factory=list)
    rejected: int = 0


def segment_bytes(llm: Llm) -> int:
    """A quarter of the context, as the rules and the answer need the rest."""
    return min(llm.profile.context_tokens, LARGEST_SEGMENT_BYTES)


def runs(passages: Sequence[Memory], most: int, cap: int | None = None) -> Iterator[list[Memory]]:
    """Cut into runs of at most `most` bytes, counting up to `cap` characters of each passage."""
    return batches_within(most, passages, lambda one: len(one.content[:cap].encode()) + LABEL_BYTES)


def find_topics(
    llm: Llm, passages: Sequence[Memory], keep_alive: Callable[[], None]
) -> Iterator[list[Memory]]:
    for run in runs(passages, segment_bytes(llm), PREVIEW_CHARACTERS):
        starts = [0]
        if len(run) >= 2 * SHORTEST_TOPIC:
            rules = render_prompt("workspace/topics", shortest=SHORTEST_TOPIC)
            topics = llm.json(rules, _numbered(run, PREVIEW_CHARACTERS), Topics.model_validate)
            for start in sorted(number - 1 for number in topics.starts):
                if starts[-1] + SHORTEST_TOPIC <= start <= len(run) - SHORTEST_TOPIC:
                    starts.append(start)
            keep_alive()
        yield from (run[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True))


def extract(
    llm: Llm, source: Source, passages: Sequence[Memory], keep_alive: Callable[[], None]
) -> Extracted:
    """One call, or more if the segment or its answer does not fit."""
    held = categories_in(source.space_id, source).order_by("pk")[:MOST_CATEGORIES_SHOWN]
    rules = render_prompt(
        "workspace/extract",
        modality=f"prompts/workspace/modalities/{source.modality}.txt",
        types=[f"prompts/workspace/types/{name}.txt" for name in enabled_types()],
        categories=list(held) or starting_categories().values(),
    )
    whole = Extracted()
    waiting = list(runs(passages, segment_bytes(llm)))
    while waiting:
        run = waiting.pop(0)
        try:
            part = _ask(llm, rules, source, run)
        except TooLong:
            if len(run) == 1:
                raise
            waiting[:0] = [run[: len(run) // 2], run[len(run) // 2 :]]
            continue
        whole.caption = whole.caption or part.caption
        whole.drafts += part.drafts
        whole.rejected += part.rejected
        keep_alive()
    return whole


def _ask(llm: Llm, rules: str, source: Source, run: list[Memory]) -> Extracted:
    def parse(value: Any) -> Extracted:
        answer = Answer.model_validate(value)
        found = []
        for fields in answer.items:
            with suppress(ValidationError):
                found.append(FoundItem.model_validate(fields))
        if answer.items and not found:
            raise ValueError("every item is malformed")
        drafts = list(filter(None, (_draft(item, source, run) for item in found)))
        return Extracted(collapse(answer.caption)[:1000], drafts, len(answer.items) - len(drafts))

    return llm.json(rules, f"Source: {source.name}\n\n{_numbered(run)}", parse)


def _draft(item: FoundItem, source: Source, run: list[Memory]) -> Draft | None:
    memory_type = item.type.strip().lower()
    cited = [run[number - 1] for number in dict.fromkeys(item.lines) if 0 < number <= len(run)]
    cited = cited or _most_alike(item.content, run)
    is_hearsay = memory_type == "profile" and all(
        one.role in ("assistant", "tool") for one in cited
    )
    if memory_type not in enabled_types() or not cited or is_hearsay:
        return None
    return Draft(
        memory_type,
        item.content,
        tidy_names(item.categories)[:3] or [_usual_category(memory_type)],
        source.trust,
        collapse(item.when_to_use)[:1000],
        _happened_at(item, cited) if memory_type == "event" else None,
        cited,
    )


def _most_alike(text: str, run: list[Memory]) -> list[Memory]:
    """Every item needs a source, and a small model may name none."""
    wanted = terms(text) - terms("user")
    shared = {passage: len(wanted & terms(passage.content)) for passage in run}
    best = max(run, key=shared.__getitem__)
    return [best] if shared[best] else []


def _usual_category(memory_type: str) -> str:
    names = {"profile": "personal_info", "event": "experiences", "behavior": "habits"}
    return names.get(memory_type, "knowledge")


def _happened_at(item: FoundItem, cited: list[Memory]) -> datetime | None:
    if isinstance(item.date, str):
        with suppress(ValidationError):
            return _MOMENT.validate_python(item.date)
    return next((passage.occurred_at for passage in cited if _is_dated(passage)), None)


def _is_dated(passage: Memory) -> bool:
    return passage.metadata.get("is_dated", False)


def _numbered(run: Sequence[Memory], cap: int | None = None) -> str:
    lines = []
    for number, passage in enumerate(run, 1):
        time = f"({passage.occurred_at:%a %Y-%m-%d %H:%M}) " if _is_dated(passage) else ""
        # Indented, so that stored text cannot pose as another line.
        text = "\n  ".join(passage.content[:cap].splitlines())
        lines.append(f"[{number}] {time}{text}")
    return "\n".join(lines)
