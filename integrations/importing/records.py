"""Reads JSON of any size as a stream of records, and goes on past a broken one."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

CHUNK = 1 << 18
# An object that holds a list under one of these is only a wrapper around the records.
WRAPPER = re.compile(
    r'\{(?:[^\[\]{}]|\{[^\[\]{}]*\})*?"(?:results|conversations|memories)"\s*:\s*\['
)
NOT_SPACE = re.compile(r"[^\s\ufeff]")
UNDECODED = re.compile("[\udc80-\udcff]")
FIRST_KEY = re.compile(r'\{\s*("\w+")')
NOT_UTF8 = "it is not UTF-8 text; save the file as UTF-8"
LONGEST_TOKEN = 16  # An error this near the end of the buffer may be a token cut in two.

DECODER = json.JSONDecoder(strict=False)


@dataclass
class Record:
    place: str
    value: Any = None
    problem: str = ""


def json_lines(text: IO[str]) -> Iterator[Record]:
    for number, line in enumerate(text, 1):
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        record = Record(f"line {number}", problem=NOT_UTF8 if UNDECODED.search(line) else "")
        try:
            record.value = DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            record.problem = _invalid(error)
        yield record


class JsonStream:
    """The elements of a list, of a wrapped list, or top-level objects one after another."""

    def __init__(self, text: IO[str], is_record: Callable[[Any], bool]) -> None:
        self.text, self.is_record = text, is_record
        self.buffer, self.at = "", 0
        self.line, self.counted = 1, 0  # the line at which `counted` in the buffer lies
        self.count = 0
        self.was_undecodable = False

    def __iter__(self) -> Iterator[Record]:
        while first := self._peek():
            if first == "[":
                self.at += 1
                yield from self._elements()
            elif self._enter_wrapper():
                yield from self._elements()
                self._leave_wrapper()
            else:
                yield self._record()

    def _elements(self) -> Iterator[Record]:
        is_whole = True
        while (following := self._peek()) not in ("", "]"):
            if following == ",":
                self.at += 1
            else:
                yield (record := self._record())
                is_whole = not record.problem
        self.at += len(following)
        if not following and is_whole:
            yield Record(f"line {self._line()}", problem="the file ends before its list does")

    def _record(self) -> Record:
        self.count += 1
        record = Record(f"record {self.count} (line {self._line()})")
        try:
            record.value = self._value()
            record.problem = NOT_UTF8 if self.was_undecodable else ""
        except (ValueError, RecursionError) as error:
            record.problem = _invalid(error)
            self._find_next_record()
        return record

    def _value(self) -> Any:
        while True:
            try:
                value, end = DECODER.raw_decode(self.buffer, self.at)
            except json.JSONDecodeError as error:
                near_end = error.pos > len(self.buffer) - LONGEST_TOKEN
                if not ((near_end or error.msg.startswith("Unterminated")) and self._fill()):
                    raise
            else:
                if end < len(self.buffer) or not self._fill():
                    self.was_undecodable = bool(UNDECODED.search(self.buffer, self.at, end))
                    self.at = end
                    return value

    def _enter_wrapper(self) -> bool:
        """Step into the list if a wrapper starts here."""
        if len(self.buffer) - self.at < CHUNK // 2:
            self._fill()
        if wrapper := WRAPPER.match(self.buffer, self.at):
            self.at = wrapper.end()
        return bool(wrapper)

    def _leave_wrapper(self) -> None:
        try:
            while (following := self._peek()) not in ("", "}"):
                if following in ",:":
                    self.at += 1
                else:
                    self._value()
            self.at += len(following)
        except ValueError, RecursionError:
            self._find_next_record()

    def _find_next_record(self) -> None:
        """Records of one file start with the same key, so look for it."""
        key = FIRST_KEY.match(self.buffer, self.at)
        start = re.compile(rf"\{{\s*{key[1] if key else ''}")
        self.at += 1
        while True:
            if not (found := start.search(self.buffer, self.at)):
                self.at = max(self.at, len(self.buffer) - 200)
                if self._fill():
                    continue
                self.at = len(self.buffer)
                return
            self.at = found.start()
            self._line()  # From here on `counted` marks this spot, even if the buffer moves.
            try:
                fits = self.is_record(self._value())
            except ValueError, RecursionError:
                fits = False
            self.at = self.counted + (not fits)
            if fits:
                return

    def _peek(self) -> str:
        while not (found := NOT_SPACE.search(self.buffer, self.at)):
            if not self._fill():
                return ""
        self.at = found.start()
        return found[0]

    def _line(self) -> int:
        self.line += self.buffer.count("\n", self.counted, self.at)
        self.counted = self.at
        return self.line

    def _fill(self) -> bool:
        # Doubling keeps the work on one huge record linear in its size.
        if more := self.text.read(max(CHUNK, len(self.buffer) - self.at)):
            self._line()
            self.buffer, self.at, self.counted = self.buffer[self.at :] + more, 0, 0
        return bool(more)


def _invalid(error: Exception) -> str:
    cause = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else error
    return f"it is not valid JSON ({cause})"
