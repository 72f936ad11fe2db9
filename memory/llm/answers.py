"""Finds the JSON in a model's answer, whatever it is wrapped in."""

import json
import re
from collections.abc import Iterator
from typing import Any

# Some chat templates put the opening tag in the prompt, so only the closing one is seen.
THINKING = re.compile(r"\A(?:\s*<think>|(?!\s*[\[{`])).*?</think>", re.DOTALL)
OPENING = re.compile(r"[\[{]")
MOST_TRIES = 200


def without_thinking(answer: str) -> str:
    answer = THINKING.sub("", answer).strip()
    return "" if answer.startswith("<think>") else answer


def json_values(answer: str) -> Iterator[Any]:
    """Each whole array or object in the answer, the longest first."""
    decoder = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
    found, at = [], 0
    for _ in range(MOST_TRIES):
        if (opening := OPENING.search(answer, at)) is None:
            break
        try:
            value, at = decoder.raw_decode(answer, opening.start())
            found.append((at - opening.start(), value))
        except json.JSONDecodeError as error:
            # A piece of broken JSON, such as an empty list inside it, is not the answer.
            if '"' in answer[opening.start() : error.pos + 1]:
                return
            at = opening.end()
        except RecursionError, ValueError:
            return
    yield from (value for _, value in sorted(found, key=lambda pair: -pair[0]))
