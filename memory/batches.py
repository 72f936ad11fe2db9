from collections.abc import Collection, Iterator
from itertools import batched

IDS_PER_QUERY = 5000  # Databases limit how many values a query takes.


def in_batches[Item](items: Collection[Item], size: int = IDS_PER_QUERY) -> Iterator[list[Item]]:
    """Of the items as they are now, so the caller may add to them meanwhile."""
    return map(list, batched(list(items), size, strict=False))
