"""Keeps each category's summary up to date: a plain listing first, which an LLM then rewrites."""

import re
from collections.abc import Callable

from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.utils.text import Truncator

from memory.embeddings.vectors import Vectors, embed_ahead
from memory.jobs.runner import extend_lease, handles
from memory.llm.client import Llm, llm_for, render_prompt
from memory.llm.failures import LlmFailed
from memory.models import Job, Kind, Memory, Space, Trust
from memory.ranking import collapse
from memory.recall.lines import BYTES_PER_TOKEN
from memory.writing.store import Change, changing_space
from workspace.catalog import plan_for
from workspace.items import summary_of
from workspace.models import Category, Filing
from workspace.references import MARK, cited_items, keep_only
from workspace.scopes import placement
from workspace.sizing import batches_within

SUMMARIZE = "workspace.summarize"
LISTED = 40
# A summary that starts afresh reads the items that it cited, and so many of the newest.
READ_AGAIN = 200
FENCE = re.compile(r"\A```\w*\n(.*?)\n?```\Z", re.DOTALL)


@handles(SUMMARIZE)
def summarize(job: Job) -> None:
    assert job.space is not None
    categories = Category.objects.filter(pk__in=job.input["category_ids"])
    refresh(categories, llm_for("summary", job.space.tenant_id), lambda: extend_lease(job))


def refresh(
    categories: QuerySet[Category], llm: Llm | None, keep_alive: Callable[[], None]
) -> None:
    """Those that are up to date cost nothing."""
    has_news = Exists(_unread().filter(category=OuterRef("pk")))
    due = categories.filter(Q(is_outdated=True) | has_news if llm else Q(is_outdated=True))
    if llm:
        # Listings come first, so that no summary stays wrong if the LLM fails.
        refresh(categories, None, keep_alive)
    for category_id in list(due.values_list("pk", flat=True)):
        one = Category.objects.filter(pk=category_id).select_related("summary")
        try:
            while (category := one.first()) and _take_step(category, llm):
                keep_alive()
        except Space.DoesNotExist:
            return


def relist(change: Change, category: Category, vectors: Vectors) -> None:
    """Replace the summary by a listing. No line of the old one stays: any could be uncited."""
    if not category.is_listing:
        cited = cited_items(category.space_id, category.text).values()
        newest = list(category.filings.order_by("-pk").values_list("pk", flat=True)[:READ_AGAIN])
        category.filings.filter(Q(pk__in=newest) | Q(memory__in=cited)).update(is_new=True)
    category.is_listing, category.is_outdated = True, False
    _save(change, category, _listing(category), vectors)


def _take_step(category: Category, llm: Llm | None) -> bool:
    """False once there is nothing left to do."""
    same = Category.objects.filter(pk=category.pk).select_related("summary")
    if category.is_outdated:
        vectors = embed_ahead([_listing(category)])
        with changing_space(category.space_id, "system") as change:
            for current in same.filter(is_outdated=True):
                relist(change, current, vectors)
        return True
    if llm is None or not (batch := _next_batch(category, llm)):
        return False

    text = _fold(llm, category, batch)
    vectors = embed_ahead([text])
    with changing_space(category.space_id, "system") as change:
        # After another refresh, an edit or an erasure meanwhile, the answer is thrown away.
        for current in same.filter(updated_at=category.updated_at, is_outdated=False):
            Filing.objects.filter(pk__in=batch).update(is_new=False)
            current.is_listing = False
            _save(change, current, text, vectors)
    return True


def _unread() -> QuerySet[Filing]:
    return Filing.objects.filter(is_new=True, memory__kind=Kind.ITEM)


def _next_batch(category: Category, llm: Llm) -> dict[int, str]:
    """A line for each of the oldest filings that fit in one prompt."""
    filings = _unread().filter(category=category).select_related("memory").order_by("pk")
    lines = ((filing.pk, _line(filing.memory, 600)) for filing in filings[:READ_AGAIN])
    batches = batches_within(llm.profile.context_tokens, lines, lambda pair: len(pair[1].encode()))
    return dict(next(batches, []))


def _fold(llm: Llm, category: Category, batch: dict[int, str]) -> str:
    plan = plan_for(category.name)
    rules = render_prompt("workspace/summary", category=category, plan=plan)
    earlier = "" if category.is_listing else category.text
    prompt = render_prompt("workspace/summary_input", earlier=earlier, lines=batch.values())
    answer = FENCE.sub(r"\1", llm.text(rules, prompt))
    cited = cited_items(category.space_id, answer)
    filed = category.filings.filter(memory__in=cited.values()).values_list("memory", flat=True)
    known = set(filed)
    text = keep_only(answer, {ref for ref, item in cited.items() if item.pk in known})
    lines = [line for line in text.splitlines() if not line.startswith("# ")]
    if not (summary := _fit(category, lines)):
        raise LlmFailed(f"{llm.profile.model} gave a summary with no facts in it.")
    return summary


def _listing(category: Category) -> str:
    filings = category.filings.order_by("-pk")
    items = filings.filter(memory__kind=Kind.ITEM).select_related("memory")[:LISTED]
    sources = filings.filter(memory__kind=Kind.MESSAGE).values("memory__passage__source")
    firsts = sources.annotate(first=Min("memory")).order_by("-first").values("first")[:LISTED]
    passages = Memory.objects.filter(pk__in=firsts).order_by("-pk")
    lines = [_line(filing.memory, 200) for filing in items]
    lines += [f"- {collapse(one.name)}: {_excerpt(one.content, 120)}" for one in passages]
    return _fit(category, lines)


def _line(item: Memory, characters: int) -> str:
    day = item.metadata.get("happened_at", "")[:10]
    text = _excerpt(summary_of(item), characters)
    return f"- {f'{day}: ' if day else ''}{text} [ref:{item.metadata['ref_id']}]"


def _excerpt(text: str, characters: int) -> str:
    # Stored text must not pose as a citation.
    plain = collapse(MARK.sub("", text[: 4 * characters])).replace("[ref:", "[ref ")
    return Truncator(plain.lstrip("#- ")).chars(characters)


def _fit(category: Category, lines: list[str]) -> str:
    """The heading and the whole lines that fit, or nothing if there are no lines."""
    text = heading = f"# {category.name}\n\n"
    most = plan_for(category.name).target_length * BYTES_PER_TOKEN
    for line in "\n".join(lines).strip().splitlines():
        if len((text + line).encode()) > most:
            if text == heading:
                text += line.encode()[: max(most - len(text.encode()), 0)].decode(errors="ignore")
            break
        text += f"{line}\n"
    return "" if text == heading else text.strip()


def _save(change: Change, category: Category, text: str, vectors: Vectors) -> None:
    row = category.summary
    if row and row.content != text:
        change.revise(row, vectors, content=text)
        # A summary is derived, and its history would only fill the index.
        Memory.objects.filter(uid=row.uid).exclude(pk=row.pk).delete()
    elif text and not row:
        category.summary = row = summary_row(change, category, "category", text)
        row.metadata = {
            "id": category.public_id,
            "name": category.name,
            "description": category.description,
            "created_at": category.created_at.isoformat(),
        }
        change.add([row], vectors)
    category.updated_at = change.now
    category.save()
    change.announce("category.summarized", category_id=category.public_id)


def summary_row(change: Change, record: object, memory_type: str, text: str) -> Memory:
    """A category's summary or a segment's caption, as a row that the ranker can search."""
    return Memory(
        kind=Kind.SUMMARY,
        memory_type=memory_type,
        content=text,
        trust=Trust.EXTERNAL,
        valid_from=change.now,
        **placement(record),
    )
