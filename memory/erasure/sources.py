"""Takes the words of an erased claim out of the messages that it came from."""

from collections import defaultdict

from memory.batches import in_batches
from memory.erasure.registry import Erasure
from memory.jobs.queue import enqueue_once
from memory.models import Kind, Link, Memory, Quote
from memory.quoting import Span, read_sentences, sentences_touching
from memory.writing.tombstones import bury

GAP = "[erased]"


def cut_from_sources(erasure: Erasure) -> None:
    spans: dict[Memory, set[Span]] = defaultdict(set)
    claimed: dict[Memory, list[str]] = defaultdict(list)
    for batch in in_batches(erasure.named):
        for claim in Memory.objects.filter(pk__in=batch).exclude(kind=Kind.MESSAGE):
            wordings = Memory.objects.filter(uid=claim.uid).values_list("content", flat=True)
            quotes = Quote.objects.filter(claim__uid=claim.uid).prefetch_related("message")
            for quote in quotes:
                spans[quote.message].add((quote.start, quote.end))
            for source in Memory.objects.filter(
                kind=Kind.MESSAGE, backlinks__origin=claim, backlinks__type=Link.Type.DERIVED_FROM
            ):
                claimed[source] += wordings
    for source, claims in claimed.items():
        spans[source].update(sentences_touching(" ".join(claims), read_sentences(source.content)))

    for message, found in spans.items():
        if message.pk not in erasure.doomed:
            _cut(erasure, message, found)


def _cut(erasure: Erasure, message: Memory, spans: set[Span]) -> None:
    # Cutting an earlier version would rewrite history, so those go whole.
    versions = Memory.objects.filter(uid=message.uid)
    if message.conversation_id:
        bury(erasure.change.tenant_id, erasure.user_id, versions)
    if message.retired_at:
        versions.filter(pk=message.pk).delete()
        return
    kept = _outside(message.content, spans)
    if not spans or not any(map(str.isalnum, "".join(kept))):
        erasure.doomed.add(message.pk)
        return

    text = GAP.join(kept)
    quotes = list(message.quoted_by.all())
    message.quoted_by.all().delete()
    for quote in quotes:
        words = message.content[quote.start : quote.end]
        quote.start = text.find(words)
        quote.end = quote.start + len(words)
    Quote.objects.bulk_create([q for q in quotes if q.start >= 0], ignore_conflicts=True)

    versions.exclude(pk=message.pk).delete()
    versions.update(content=text, fingerprint="", revision=erasure.change.revision)
    message.embeddings.all().delete()
    enqueue_once("embed", space_id=message.space_id)
    erasure.cut.add(message.pk)
    erasure.counts["message_cut"] += 1


def _outside(text: str, spans: set[Span]) -> list[str]:
    kept, done = list[str](), 0
    for start, end in sorted(spans):
        if not kept or text[done:start].strip():
            kept.append(text[done:start])
        done = max(done, end)
    return [*kept, text[done:]]
