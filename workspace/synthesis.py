"""An LLM writes an overview and skills from the items, a batch of sources at a time."""

from django.db.models import Q
from pydantic import TypeAdapter

from memory.llm.client import Llm, render_prompt
from memory.ranking import collapse
from workspace.items import current_items
from workspace.projection import Synthesis
from workspace.sizing import batches_within

READER = TypeAdapter(Synthesis)


def item_lines(rows: Q) -> list[str]:
    items = current_items().filter(rows).exclude(memory_type="skill").order_by("name", "pk")
    return [
        f"- ({name or 'written by hand'}, {memory_type}) {collapse(content)[:600]}"
        for name, memory_type, content in items.values_list("name", "memory_type", "content")
    ]


def synthesize(llm: Llm, lines: list[str]) -> Synthesis:
    whole = Synthesis("", [])
    rules = render_prompt("workspace/synthesis")
    for batch in batches_within(llm.profile.context_tokens, lines, lambda line: len(line.encode())):
        prompt = render_prompt("workspace/summary_input", earlier=whole.memory, lines=batch)
        part = llm.json(rules, prompt, READER.validate_python)
        whole = Synthesis(part.memory, whole.skills + [one for one in part.skills if one.strip()])
    return whole
