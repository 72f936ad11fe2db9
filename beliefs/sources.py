"""Ties a belief to the messages, and the very sentences, that it rests on."""

import re
from collections.abc import Iterable, Sequence
from weakref import WeakKeyDictionary

from django.db.models import F, Q

from beliefs.ops import INVALID, NOT_FOUND, Refused
from beliefs.timeline import audience
from memory.access.caller import Caller
from memory.models import Conversation, Kind, Link, Memory, Quote
from memory.models.record import parse_public_id
from memory.quoting import (
    Sentence,
    Span,
    read_sentences,
    sentences_backing,
    sentences_stating,
    sentences_touching,
)
from memory.recall.filters import Filters
from memory.recall.search import Search, find_spaces
from memory.writing.store import Change

MOST_RESTATEMENTS = 50
ASKS_TO_FORGET = re.compile(r"\b(?:forget|delete|erase|remove|remember)\b", re.IGNORECASE)

# A long message gives many beliefs in one change, and is read once for them all.
_read = WeakKeyDictionary[Change, dict[int, list[Sentence]]]()


def named_messages(space_id: int, ids: Sequence[str], session_id: str) -> list[Memory]:
    uids = {name: parse_public_id(name) for name in ids}
    # The space is checked here, or SQLite would read all of it and pass over the index on ids.
    by_uid = {
        row.uid: row
        for row in Memory.objects.with_public_ids(*ids)
        if (row.space_id, row.kind) == (space_id, Kind.MESSAGE)
    }
    found = [by_uid[uid] for uid in uids.values() if uid in by_uid]
    if callers_ids := {name for name, uid in uids.items() if uid not in by_uid}:
        in_session = Q(session_id=session_id) if session_id else Q()
        sessions = Conversation.objects.filter(in_session, space_id=space_id)
        messages = Memory.objects.latest_versions().filter(conversation__in=sessions)
        rows = list(messages.filter(external_id__in=callers_ids))
        if {row.external_id for row in rows} != callers_ids:
            raise Refused(NOT_FOUND)
        if len({(row.external_id, row.session_id) for row in rows}) > len(callers_ids):
            raise Refused(INVALID)  # The id is in several sessions, and none is named.
        found += rows
    return found


def similar_messages(caller: Caller, user_id: str, claim: str, ids: dict[str, str]) -> list[int]:
    """Messages that may state a claim. This searches, so call it before the transaction."""
    if (space := find_spaces(caller, user_id).get(user_id)) is None:
        return []
    search = Search(caller, claim, Filters.model_validate(ids))
    hits = search.best(space, (Kind.MESSAGE,), MOST_RESTATEMENTS)
    return [hit.entry.id for hit in hits if hit.coverage > 0]


def rest_on(change: Change, belief: Memory, messages: Sequence[Memory]) -> None:
    """Record messages as its sources."""
    _link(belief, messages)
    _quote(
        change,
        belief,
        (
            (said, sentences_backing(belief.content, _sentences(change, said), said.name))
            for said in messages
        ),
    )


def quote_restatements(
    change: Change, belief: Memory, message_ids: Sequence[int], as_sources: bool = False
) -> None:
    """Quote what plainly states a belief, so that it is hidden with it."""
    if not message_ids:
        return
    messages = Memory.objects.filter(pk__in=message_ids, **audience(belief))
    if belief.valid_to and belief.valid_to < change.now:
        # What was said after it ended is news, not an old quote.
        said_before = Q(valid_from__lt=belief.valid_to)
        messages = messages.filter(said_before | Q(valid_from=F("created_at")))
    found = [
        (said, sentences_stating(belief.content, _sentences(change, said), said.name))
        for said in messages
    ]
    found = [(said, spans) for said, spans in found if spans]
    if as_sources:
        _link(belief, [said for said, _ in found])
    _quote(change, belief, found)


def quote_requests_to_forget(change: Change, belief: Memory, messages: Sequence[Memory]) -> None:
    """Asking to forget a thing usually repeats it."""
    for said in messages:
        spans = sentences_touching(belief.content, _sentences(change, said))
        asking = [span for span in spans if ASKS_TO_FORGET.search(said.content, *span)]
        _quote(change, belief, [(said, asking)])


def pass_on(change: Change, old: Sequence[Memory], new: Memory) -> None:
    """Give a merged belief the sources of those it replaces, so that none of them is hidden."""
    sources = Q(backlinks__origin__in=old, backlinks__type=Link.Type.DERIVED_FROM)
    _link(new, list(Memory.objects.filter(sources).only("pk")))
    quotes = Quote.objects.filter(claim__in=old)
    passed = [(one.message, [(one.start, one.end)]) for one in quotes.select_related("message")]
    quotes.delete()
    _quote(change, new, passed)


def _sentences(change: Change, message: Memory) -> list[Sentence]:
    by_message = _read.setdefault(change, {})
    if message.pk not in by_message:
        by_message[message.pk] = read_sentences(message.content)
    return by_message[message.pk]


def _link(belief: Memory, messages: Sequence[Memory]) -> None:
    links = [
        Link(origin_id=belief.pk, type=Link.Type.DERIVED_FROM, target_id=message.pk)
        for message in messages
    ]
    Link.objects.bulk_create(links, ignore_conflicts=True)


def _quote(change: Change, belief: Memory, found: Iterable[tuple[Memory, list[Span]]]) -> None:
    quotes = [
        Quote(claim_id=belief.pk, message_id=message.pk, start=start, end=end)
        for message, spans in found
        for start, end in spans
    ]
    if quotes:
        Quote.objects.bulk_create(quotes, ignore_conflicts=True)
        change.touch({quote.message_id for quote in quotes})
