"""Finds the sentences of a message that state a claim."""

import re
from typing import NamedTuple

from memory.ranking import sentence_spans
from memory.ranking.terms import keywords, split_words, stem

Span = tuple[int, int]

PLAIN_SHARE = 0.65
NEGATION = re.compile(r"\b(?:not|no|never|anymore|used to)\b|n['’]t\b", re.IGNORECASE)
SOMEONE_ELSE = re.compile(
    r"\b(?:he|she|they|his|her|their|mother|mom|mum|father|dad|parents?|sister|brother|son|daughter"
    r"|wife|husband|partner|friend|colleague|boss|neighbou?r|aunt|uncle|cousin)\b",
    re.IGNORECASE,
)
NAME_OR_NUMBER = re.compile(r"(?<=\s)[^\W\d_a-z][^\W_]+|\w*\d\w*")


def terms(text: str) -> set[str]:
    return {stem(keyword) for word in split_words(text) for keyword in keywords(word)}


class Sentence(NamedTuple):
    span: Span
    text: str
    terms: set[str]


def read_sentences(text: str) -> list[Sentence]:
    """This is the slow part, so do it once for all the claims that are looked for in a text."""
    return [Sentence((a, b), text[a:b], terms(text[a:b])) for a, b in sentence_spans(text)]


def sentences_touching(claim: str, sentences: list[Sentence]) -> list[Span]:
    """Every sentence that shares a word with the claim. Erasure would rather cut too much."""
    wanted = _claimed(claim, "")
    return [span for span, _, said in sentences if wanted & said]


def sentences_backing(claim: str, sentences: list[Sentence], speaker: str) -> list[Span]:
    """The sentences that a claim rests on, in a message known to be its source."""
    wanted, specific = _claimed(claim, speaker), _specific(claim, speaker)
    shared = {span: wanted & said for span, _, said in sentences}
    most = max(map(len, shared.values()), default=0)
    # With no word in common, as in a translation, the whole message backs it.
    return [span for span, words in shared.items() if len(words) == most or words & specific]


def sentences_stating(claim: str, sentences: list[Sentence], speaker: str) -> list[Span]:
    """The sentences that plainly say what the claim says, in a message that may be unrelated."""
    wanted, specific = _claimed(claim, speaker), _specific(claim, speaker)
    found = []
    for span, sentence, said in sentences:
        if (
            wanted
            and len(wanted & said) >= PLAIN_SHARE * len(wanted)
            and specific <= said
            and (len(wanted) > 1 or len(said) <= 2)  # One word in a long sentence proves little.
            and not sentence.endswith(("?", "？"))
            and bool(NEGATION.search(sentence)) == bool(NEGATION.search(claim))
            and not _is_about_another(sentence, claim, wanted)
        ):
            found.append(span)
    return found


def dropped_terms(before: str, after: str) -> set[str]:
    """What an edit took out of a claim. One that flips its sense takes out all of it."""
    if bool(NEGATION.search(before)) != bool(NEGATION.search(after)):
        return _claimed(before, "")
    return _claimed(before, "") - terms(after)


def _claimed(claim: str, speaker: str) -> set[str]:
    # A claim names its subject, where the speaker just says "I".
    return terms(claim) - terms(f"user {speaker}")


def _specific(claim: str, speaker: str) -> set[str]:
    names = [word for word in NAME_OR_NUMBER.findall(claim) if not word.isalpha() or word.istitle()]
    return _claimed(" ".join(names), speaker)


def _is_about_another(sentence: str, claim: str, wanted: set[str]) -> bool:
    """Whether someone whom the claim does not name stands right before its first word."""
    words = sentence.split()
    first = next((at for at, word in enumerate(words) if terms(word) & wanted), 0)
    subject = " ".join(words[max(first - 1, 0) : first])
    is_person = SOMEONE_ELSE.search(subject) or (subject.istitle() and subject[-1:] != ",")
    is_named = subject.lower() in claim.lower().split()
    return bool(is_person and not is_named and (terms(subject) or SOMEONE_ELSE.search(subject)))
