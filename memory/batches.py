from collections.abc import Collection, Iterator
from typing import TypeVar

Item = TypeVar("Item")
IDS_PER_QUERY = 5000  # Databases limit how many values a query takes.


def in_batches(items: Collection[Item], size: int = IDS_PER_QUERY) -> Iterator[list[Item]]:
    listed = list(items)
    for at in range(0, len(listed), size):
        yield listed[at : at + size]
