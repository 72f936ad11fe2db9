"""Passages: the stretches of text that are embedded, ranked and shown."""

import re
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Span = tuple[int, int]

# A passage is long enough to be understood alone, and ends at the first good break after that.
MIN_CHARACTERS = 400
MIN_DENSE_CHARACTERS = 140  # in Chinese or Thai: as many bytes, and all the model reads
BREAK_WINDOW = 60

_SENTENCE_END = re.compile(
    r"""[.!?…]["'”’)\]]{0,2}(?=\s)"""
    r"|[。！？][」』”’）]?"
    r"|\S(?=[ \t\r]{0,8}\n)"
)
_CLAUSE_END = re.compile(r"[,;:](?=\s)|[，、；]")
_WORD_END = re.compile(r"\S(?=\s)")
_NON_SPACE = re.compile(r"\S")
# A run of white space counts as one character, as it does once the passage is packed.
_MINIMUM, _DENSE_MINIMUM = (
    re.compile(rf"(?:\S|\s++){{{length - 1}}}\s*+\S")
    for length in (MIN_CHARACTERS, MIN_DENSE_CHARACTERS)
)


@dataclass(slots=True)
class Passage:
    memory: int  # the record it is cut from
    source: str  # the record's whole text
    start: int
    end: int
    speaker: str = ""  # a name, or ""
    role: str = ""  # "user", "assistant", "tool", or "" for what is not a turn
    label: str = ""  # what the packed line starts with
    thread: Hashable | None = None  # the conversation; None has no neighbours
    position: int = 0  # the turn's place in its thread
    at: float = 0  # epoch seconds
    utc_offset: int = 0  # seconds
    vector: NDArray[np.float32] | None = None

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    @property
    def day(self) -> int:
        """The local date on which it was said, in days since 1970."""
        return int((self.at + self.utc_offset) // 86400)

    def line(self, content: str) -> str:
        """Return how text of this passage's record is shown: on one line, after the label."""
        return collapse(f"{self.label}: {content}")


def collapse(text: str) -> str:
    """Turn each run of white space into one space, and trim the ends."""
    if text.isprintable() and "  " not in text:  # most text, and much the faster way
        return text.strip()
    return " ".join(text.split())


def split_passages(text: str) -> list[Span]:
    """Cut a text into passages that cover all of it but the white space between them.

    The last one reaches back into the one before it, so that it is not a mere stub.
    """
    spans: list[Span] = []
    stop = len(text.rstrip())
    end = 0
    while opening := _NON_SPACE.search(text, end):
        start = opening.start()
        minimum = _minimum_for(text[start : start + MIN_CHARACTERS]).match(text, start)
        if minimum is None:
            spans.append((_full_length_start(text, spans[-1][0], stop) if spans else start, stop))
            break
        end = _next_break(text, minimum.end(), stop)
        spans.append((start, end))
    return spans


def sentence_spans(text: str) -> list[Span]:
    """Return the spans of a text's sentences and lines, without the space around them."""
    spans = []
    previous = 0
    for end in [*(match.end() for match in _SENTENCE_END.finditer(text)), len(text.rstrip())]:
        if opening := _NON_SPACE.search(text, previous, end):
            spans.append((opening.start(), end))
        previous = end
    return spans


def _minimum_for(sample: str) -> re.Pattern[str]:
    dense = len(sample.encode(errors="replace")) > 2 * len(sample)
    return _DENSE_MINIMUM if dense else _MINIMUM


def _next_break(text: str, earliest: int, stop: int) -> int:
    if stop - earliest <= BREAK_WINDOW:
        return stop
    for pattern in (_SENTENCE_END, _CLAUSE_END, _WORD_END):
        if found := pattern.search(text, earliest - 1, earliest + BREAK_WINDOW):
            return found.end()
    return earliest


def _full_length_start(text: str, floor: int, stop: int) -> int:
    """Return where a passage of the minimum length that ends at `stop` should start."""
    backwards = _minimum_for(text[floor:stop]).match(text[floor:stop][::-1])
    latest = stop - backwards.end() if backwards else floor
    for pattern in (_SENTENCE_END, _CLAUSE_END, _WORD_END):
        breaks = list(pattern.finditer(text, max(floor, latest - BREAK_WINDOW), latest))
        if breaks and (opening := _NON_SPACE.search(text, breaks[-1].end())):
            return opening.start()
    return latest
