"""Tells whether two statements are the same but for a negation or a number.

A false alarm costs more than a miss, so whatever else differs makes them two statements.
"""

import re
from decimal import Decimal
from typing import NamedTuple

from memory.ranking.terms import IRREGULAR_FORMS, fold, keywords, stem

LONGEST_STATEMENT = 1000


def _words(text: str) -> list[str]:
    return text.split()


_TOKEN = re.compile(
    r"(?<![\w.-])-?\d+(?:[.,:/-]\d+)*(?:(?:st|nd|rd|th)\b)?"
    r"|[\u3040-\u9fff]|[^\W\d][^\W\u3040-\u9fff]*(?:[-.']\w+)*|\d+"
    r"|[^\w\s.,;:!'\"“”()…。，、-]"  # Any other symbol may change the meaning.
)
_SPELLED_OUT = {
    r"\bcan(?:'?t|not)\b": "can not",
    r"\bwon'?t\b": "will not",
    r"n't\b": " not",
    r"\b(do|does|did|is|are|was|were|has|have|should)nt\b": r"\1 not",
    r"\bv(?=\d)": "version ",
    r"\b(?:neither|none of)\b": "not",
    r"'m\b": " am",
    r"'re\b": " are",
    r"'ve\b": " have",
    r"'ll\b": " will",
    r"\b(it|he|she|that|there)'s\b": r"\1 is",
    r"\bno longer\b": "not",
    r"\b(?:any ?more|any longer|at all)\b": "",
    r"\bwithout\b": "with no",
    r"\b(?:nobody|no one)\b": "not someone",
    r"\bnothing\b": "not something",
    r"\banything\b": "something",
    r"\banyone\b": "someone",
    r"\bonce (?=a|per|daily|every)": "1 times ",
    r"\btwice\b": "2 times",
    r"\bdis(?=(?:like|agree|allow|approve|trust)[sd]?\b)": "not ",
    r"\bdis(?=able[sd]?\b)": "not en",
    r"\bun(?=(?:able|available|supported|employed|married|safe|encrypted)\b)": "not ",
}
_SPELLINGS = [(re.compile(short), long) for short, long in _SPELLED_OUT.items()]
NEGATIONS = {*_words("not no never nicht kein keine keinen nie pas nunca nao niet 不 没")}
FILLER = {*_words("a an the any some do does ne always still yet really currently now ever")}
FORMS = {"has": "have", "is": "be", "are": "be", "am": "be", "goes": "go"}
FORMS |= {"was": "be~", "were": "be~", "had": "have~"}  # ~ marks the past
PAST_FORMS = IRREGULAR_FORMS | {"left": "leave", "lent": "lend", "sat": "sit", "stood": "stand"}
SAME_IN_THE_PAST = {*_words("children cost cut hit hurt let put quit read set shut split")}
NUMBER_WORDS = _words("""zero one two three four five six seven eight nine ten eleven twelve
    thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty""")
NUMBERS = {word: str(value) for value, word in enumerate(NUMBER_WORDS)}
TENS = _words("thirty forty fifty sixty seventy eighty ninety hundred")
NUMBERS |= {word: str(10 * value) for value, word in enumerate(TENS, 3)}
ORDINALS = _words("first second third fourth fifth sixth seventh eighth ninth tenth")
# After one of these, a number tells which thing is meant: tickets 12 and 13 are two tickets.
LABELS = {
    *_words("""# attempt batch bug build case chapter commit day entry episode event example fact
    incident invoice issue item job lesson line memory message note order page part phase pr record
    request round row rule run season section session sprint step task test ticket turn week""")
}
VERBS = {*_words("is are was were has have had can must should will does do did")}
PREPOSITIONS = {*_words("of to at in on by for than about over under from")}


class Claim(NamedTuple):
    gist: tuple[str, ...]
    is_negated: bool
    numbers: tuple[str, ...]
    # Where its negation and numbers stand: "with milk, without sugar" is not the reverse.
    places: tuple[int, ...]

    @property
    def is_past(self) -> bool:
        return any(word.endswith("~") for word in self.gist)


def read_claim(text: str) -> Claim | None:
    """None for what states nothing that could be contradicted: a question, or a word or two."""
    if len(text) > LONGEST_STATEMENT or "?" in text:
        return None
    text = fold(text)
    for short, long in _SPELLINGS:
        text = short.sub(long, text)
    tokens = _TOKEN.findall(re.sub(r"^no[,.!]", "", text))
    gist, numbers, negations, is_past = list[str](), [], 0, False
    marks = []
    for at, token in enumerate(tokens):
        if token in NEGATIONS:
            negations += 1
            marks.append(len(gist))
        elif token == "did":  # "did not go" must read as "went" does
            is_past = True
        elif (number := _number(tokens, at)) is not None:
            if _is_label(tokens, at):
                gist.append(number)
            else:
                numbers.append(number)
                marks.append(len(gist))
        elif token not in FILLER:
            gist.append(_form(token, is_past))
            is_past = False
    telling = sum(bool(keywords(word)) for word in gist if word not in FORMS.values())
    if negations > 1 or not telling or telling + len(gist) + len(numbers) < 4:
        return None
    # "Has no car" and "does not have a car" deny the same word.
    places = tuple(sum(word not in FORMS.values() for word in gist[:mark]) for mark in marks)
    return Claim(tuple(gist), bool(negations), tuple(numbers), places)


def conflict(new: Claim, old: Claim, compare_numbers: bool = True) -> str | None:
    """Why the two cannot both hold, if that is plain."""
    if new.gist != old.gist:
        return None
    if new.is_negated != old.is_negated:
        denied, stated = (new, old) if new.is_negated else (old, new)
        # "Has no cats" denies "has 2 cats", but "is not 5" agrees with "is 6".
        if denied.numbers in (stated.numbers, ()):
            return "One denies what the other states."
    elif compare_numbers and not new.is_negated and len(new.numbers) == len(old.numbers):
        # Two changes, such as a date and a reading, are rather two observations.
        changed = [pair for pair in zip(old.numbers, new.numbers, strict=True) if len({*pair}) > 1]
        if len(changed) == 1:
            return "The same statement, with {} changed to {}.".format(*changed[0])
    return None


def _number(tokens: list[str], at: int) -> str | None:
    token = tokens[at]
    if token in ORDINALS and tokens[at + 1 : at + 2] in (["floor"], ["grade"], ["year"], ["of"]):
        return str(ORDINALS.index(token) + 1)
    if not token.lstrip("-")[:1].isdigit():
        parts = [NUMBERS.get(part) for part in token.split("-")]
        return str(sum(map(int, filter(None, parts)))) if all(parts) else None
    token = re.sub(r",(?=\d{3}\b)|[a-z]", "", token)
    # 5.0 is 5, but version 3.10 is not 3.1.
    return str(Decimal(token).to_integral()) if re.fullmatch(r"\d+\.0+", token) else token


def _is_label(tokens: list[str], at: int) -> bool:
    before = tokens[at - 1] if at else ""
    if before == "number" and at > 1:
        before = tokens[at - 2]
    # In "Server 3 is down" it is part of the subject.
    is_subject = 0 < at <= 3 and VERBS.isdisjoint(tokens[:at]) and before not in PREPOSITIONS
    return before in LABELS or (is_subject and not VERBS.isdisjoint(tokens[at + 1 : at + 2]))


def _form(word: str, is_past: bool) -> str:
    """One form for singular and plural. Tense stays: "lived" and "does not live" agree."""
    if word in FORMS:
        return FORMS[word]
    is_past |= word in PAST_FORMS or (word.endswith("ed") and not word.endswith("eed"))
    return stem(PAST_FORMS.get(word, word)) + "~" * (is_past and word not in SAME_IN_THE_PAST)
