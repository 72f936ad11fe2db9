"""Reads a query: its terms, the people and days that it names, and what kind of question it is."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from memory.ranking.corpus import Corpus
from memory.ranking.dates import EPOCH, Days, find_dates
from memory.ranking.table import Floats
from memory.ranking.terms import fold, keywords, split_words, stem

# Of a long query only the two ends are read: that is where people put the question.
MAX_CHARACTERS = 4000
MAX_EMBEDDED_CHARACTERS = 1000

_KINDS = {
    "when": r"^when\b|\b(?:what|which) (?:date|day|month|year|time)\b|\bhow long\b",
    "count": r"\bhow (?:many|much|often|old)\b|\btotal\b",
    "why": r"^why\b|\bhow (?:did|does|do)\b|\bfeel|\breason|\binspir|\bmotivat",
    "list": r"^(?:what|which|where|who)\b.{0,40}\b(?:has|have|are|were)\b|\bboth\b|\ball\b"
    r"|^(?:what|which) (?:\w+ ){0,3}\w+[^su]s (?:do|does|did)\b",
    "name": r"^(?:where|who|which)\b|\bname\b|\bcalled\b",
    "guess": r"^(?:would|is|does|did|do|are|was|has|can)\b|\b(?:likely|might|could|would)\b",
    "habit": r"\b(?:does|is|are|do)\b",
    "self": r"\b(?:i|my|me)\b",
    "reply": r"\byou(?:'ve| have| had)? (?:\w+ )?(?:said|told|gave|wrote|made|recommended|suggested"
    r"|mentioned|provided|listed|advised|explained|described|shared|proposed|created|showed)\b"
    r"|\b(?:did|had) (?:you|the assistant)\b"
    r"|\byour (?:\w+ )?(?:advice|answer|recommendation|suggestion|repl|response)"
    r"|\b(?:our|the) (?:previous|last|earlier) (?:chat|conversation|discussion)"
    r"|\bour (?:chats|conversations?|discussions?|sessions)\b|\bsummar(?:y|i[sz]e)\b"
    r"|\bwe(?:'ve| have| had)? (?:discuss|talk|decide|agree|cover|came up|went over|settled)",
}
_KIND_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _KINDS.items()}
# Words that shape a question, and that its answer would not use.
_FRAME = re.compile(
    r"\bhow (?:many|long|often)(?: times)?\b|\b(?:kind|type|sort)s? of\b|\bremind me\b"
    r"|\bmention(?:ed)?\b|\b(?:previous|last|earlier) (?:chat|conversation)\b",
    re.IGNORECASE,
)
_WORD = re.compile(r"(\w+)(?:['’`]s?(?!\w))?")


@dataclass(slots=True)
class Query:
    embedding_input: str  # the text to embed for `embedding`
    terms: dict[str, str]  # each term, in order, with the word that it came from
    speakers: list[int]  # those named, in order
    days: list[Days]
    kinds: dict[str, bool]
    embedding: Floats | Callable[[], Floats] | None = None

    @property
    def vector(self) -> Floats | None:
        """Waits for the embedding, if another thread is still making it."""
        return self.embedding() if callable(self.embedding) else self.embedding


def parse_query(text: str, now: datetime, corpus: Corpus) -> Query:
    """Read a query. Dates such as "yesterday" count from `now`, in its time zone."""
    text = _shortened(text)
    speakers, nameless = _find_speakers(text, corpus)
    days, topic = find_dates(nameless, now.toordinal() - EPOCH, corpus.years[-4:])
    # A query that is only a name or a date is searched for as it stands.
    terms = _terms(_FRAME.sub(" ", topic)) or _terms(text)
    folded = fold(text)
    kinds = {kind: bool(pattern.search(folded)) for kind, pattern in _KIND_PATTERNS.items()}
    return Query(_to_embed(text, nameless), terms, speakers, days, kinds)


def embedding_input(text: str, corpus: Corpus) -> str:
    """Return what `parse_query` would have embedded, without the rest of its work."""
    text = _shortened(text)
    return _to_embed(text, _find_speakers(text, corpus)[1])


def _shortened(text: str) -> str:
    return " ".join(_ends(text, MAX_CHARACTERS).split())


def _to_embed(text: str, nameless: str) -> str:
    return _ends(nameless if any(map(str.isalnum, nameless)) else text, MAX_EMBEDDED_CHARACTERS)


def _ends(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length // 2]} {text[-length // 2 :]}"


def _terms(text: str) -> dict[str, str]:
    return {stem(keyword): keyword for word in split_words(text) for keyword in keywords(word)}


def _find_speakers(text: str, corpus: Corpus) -> tuple[list[int], str]:
    """Return the speakers named, and the text to search for.

    Between two people a name marks who is spoken to, so it is dropped from the search. In a
    group it also marks who is spoken of.
    """
    speakers, found = corpus.speakers, []
    if not speakers:
        return [], text

    def take(match: re.Match[str]) -> str:
        word, capitalised = fold(match[1]), match[1][0].isupper()
        people = speakers.called(word, capitalised)
        if not people and capitalised and match.start() and stem(word) not in corpus.vocabulary.ids:
            people = speakers.resembling(word)
        found.extend(people)
        return "" if people else match[0]

    nameless = " ".join(_WORD.sub(take, speakers.set_apart(text)).split())
    return list(dict.fromkeys(found)), nameless if found and len(speakers) <= 2 else text
