"""Cuts what a model is to read into batches that fit its context."""

from collections.abc import Callable, Iterable, Iterator


def batches_within[Piece](
    most_bytes: int, pieces: Iterable[Piece], size_of: Callable[[Piece], int]
) -> Iterator[list[Piece]]:
    """In order. A piece that is too large by itself makes a batch of its own."""
    batch, room = list[Piece](), most_bytes
    for piece in pieces:
        if (size := size_of(piece)) > room and batch:
            yield batch
            batch, room = [], most_bytes
        batch.append(piece)
        room -= size
    if batch:
        yield batch
