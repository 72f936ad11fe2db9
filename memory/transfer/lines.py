"""The JSON Lines format: a header, rows, pieces of files, and a last line that counts them."""

import base64
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from memory.errors import InvalidInput

MARK = "memplane_export"
FORMAT = 1
FILE = "file"  # Stands where a table's label would, on a line that holds a piece of a file.
PIECE_BYTES = 3 * 256 * 1024
LONGEST_LINE = 128 * 1024 * 1024


def is_export(path: Path) -> bool:
    """Needs no Django, so that other imports start without it."""
    try:
        with _open(path) as file:
            return f'"{MARK}"' in file.read(200).lstrip().partition("\n")[0]
    except OSError, EOFError, ValueError, zlib.error:
        return False


def encode(line: dict[str, Any]) -> bytes:
    text = json.dumps(line, ensure_ascii=False, separators=(",", ":"), default=_plain)
    return f"{text}\n".encode(errors="backslashreplace")


def read_lines(path: Path) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Each line's number, length and content."""
    number = 0
    try:
        with _open(path) as file:
            while text := file.readline(LONGEST_LINE):
                number += 1
                if text.strip():
                    if not isinstance(line := json.loads(text), dict):
                        raise ValueError("it is no JSON object")
                    yield number, len(text), line
    except (gzip.BadGzipFile, EOFError, ValueError, RecursionError, zlib.error) as error:
        raise InvalidInput(
            f"The file is damaged or cut short near line {number}: {error}"
        ) from None


def decode_vector(text: str) -> Any:
    return np.frombuffer(base64.b64decode(text, validate=True), "<f4")


def _plain(value: Any) -> str:
    if isinstance(value, np.ndarray):
        value = value.astype("<f4").tobytes()
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _open(path: Path) -> IO[str]:
    with path.open("rb") as probe:
        is_packed = probe.read(2) == b"\x1f\x8b"
    file: Any = gzip.open(path) if is_packed else path.open("rb")  # noqa: SIM115
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]))
