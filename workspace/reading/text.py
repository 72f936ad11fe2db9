"""Decoding text, and cutting it into the passages that are stored."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.conf import settings

from memory.errors import InvalidInput
from memory.inputs import clean
from memory.models import Trust
from memory.ranking import sentence_spans
from memory.redaction import Redactor

PASSAGE_CHARACTERS = 1200
# A heading starts a new passage, unless that would leave a stub.
SHORTEST_SECTION = 200
NOT_IN_TEXT = re.compile("[\0-\x06\x0e-\x19]")


class Unreadable(InvalidInput):
    """The message names the cause."""


@dataclass(slots=True)
class Block:
    """A stretch of a source's text: a whole file, a page, a message, or one passage of those."""

    text: str
    page: int | None = None
    role: str = ""
    speaker: str = ""
    said_at: datetime | None = None
    trust: str = Trust.EXTERNAL


@dataclass
class Reading:
    """One file being read."""

    name: str
    data: bytes
    encoding: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def extension(self) -> str:
        return extension_of(self.name)

    def decode(self) -> str:
        from bs4 import UnicodeDammit

        if self.encoding:
            try:
                return self.data.decode(self.encoding).removeprefix("\ufeff")
            except UnicodeError, LookupError:
                raise Unreadable(f"{self.name} is not valid {self.encoding}.") from None
        decoded = UnicodeDammit(self.data, user_encodings=["utf-8", _likeliest(self.data)])
        text, guess = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
        if len(NOT_IN_TEXT.findall(text[:4000])) > len(text[:4000]) // 50:
            problem = "is not text, nor a format that can be read"
            raise Unreadable(f"{self.name} {problem}. If it is text, pass `encoding`.")
        if not guess.startswith(("utf", "ascii")):
            self.notes.append(f"It was read as {guess}. If that is wrong, pass `encoding`.")
        if decoded.contains_replacement_characters and text:
            self.notes.append("Some bytes are not text, and were replaced by \ufffd.")
        return text


def _likeliest(data: bytes) -> str:
    """A lone £ or é fits many encodings, and then the commonest should win."""
    import chardet

    def weight(guess: Any) -> float:
        return guess["confidence"] * (1.6 if guess["encoding"] == "Windows-1252" else 1)

    return max(chardet.detect_all(data, ignore_threshold=True), key=weight)["encoding"] or "utf-8"


def extension_of(name: str) -> str:
    return f".{name.rpartition('.')[2].lower()}" if "." in name else ""


def within_limit(pieces: Iterable[str]) -> Iterator[str]:
    size = 0
    for piece in pieces:
        if (size := size + len(piece)) > settings.MAX_SOURCE_CHARACTERS:
            raise too_much_text()
        yield piece


def too_much_text() -> Unreadable:
    limit = f"{settings.MAX_SOURCE_CHARACTERS} characters (MEMPLANE_MAX_SOURCE_CHARACTERS)"
    return Unreadable(f"The source holds more than {limit}. Split it.")


def to_passages(blocks: list[Block], redactor: Redactor) -> list[Block]:
    if sum(len(block.text) for block in blocks) > settings.MAX_SOURCE_CHARACTERS:
        raise too_much_text()
    passages = []
    for block in blocks:
        # Redacted whole, since a cut could fall inside a private key.
        text = redactor.text(re.sub(r"\r\n?", "\n", clean(block.text)))
        label = f"{redactor.text(block.speaker)}: " if block.speaker else ""
        passages += [
            Block(label + piece, block.page, block.role, "", block.said_at, block.trust)
            for piece in split(text)
        ]
    return passages


def split(text: str) -> Iterator[str]:
    """Cut between lines where possible, else between sentences. Only white space is lost."""
    held = ""
    for unit in _units(text):
        starts_section = unit.startswith("#") and len(held) >= SHORTEST_SECTION
        if starts_section or len(held) + len(unit) > PASSAGE_CHARACTERS:
            if held.strip():
                yield held.strip()
            held = ""
        held += unit
    if held.strip():
        yield held.strip()


def _units(text: str) -> Iterator[str]:
    for line in text.splitlines(keepends=True):
        if len(line) <= PASSAGE_CHARACTERS:
            yield line
            continue
        start = 0
        for end in [*(end for _, end in sentence_spans(line)), len(line)]:
            while end - start > PASSAGE_CHARACTERS:
                space = line.rfind(" ", start + 1, start + PASSAGE_CHARACTERS)
                cut = space if space > 0 else start + PASSAGE_CHARACTERS
                yield line[start:cut]
                start = cut
            yield line[start:end]
            start = end
