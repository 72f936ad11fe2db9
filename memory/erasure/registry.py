"""How an app joins erasure. Any app that stores users' text outside `Memory` must."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from django.db.models import QuerySet
from pydantic import Field, model_validator

from memory.access.caller import Caller
from memory.batches import IDS_PER_QUERY, in_batches
from memory.inputs import Identifier, Input
from memory.models import Link
from memory.writing.store import Change


class EraseRequest(Input):
    user_id: Identifier = ""
    """Whose memories. Without it, only `memory_ids` may be given, for the shared space."""
    memory_ids: list[Identifier] = Field([], max_length=IDS_PER_QUERY)
    session_id: Identifier = ""
    project_id: Identifier = ""
    all: bool = False
    dry_run: bool = False
    """Count what would go, and change nothing."""

    @model_validator(mode="after")
    def _one_selection(self) -> EraseRequest:
        if sum(map(bool, (self.memory_ids, self.session_id, self.project_id, self.all))) != 1:
            raise ValueError("give exactly one of memory_ids, session_id, project_id or all")
        return self


@dataclass
class Erasure:
    """One erasure, inside its transaction. A dry run does all the same, and is rolled back."""

    caller: Caller
    user_id: str
    request: EraseRequest
    change: Change
    named: set[int] = field(default_factory=set)
    """The memories that were asked for by id. Their words also go from their sources."""
    unmatched: set[str] = field(default_factory=set)
    """Ids that name no memory. An app takes out those that name something of its own."""
    doomed: set[int] = field(default_factory=set)
    """Every memory row that is to be deleted."""
    cut: set[int] = field(default_factory=set)
    """The messages that lost only some sentences."""
    counts: Counter[str] = field(default_factory=Counter)

    def doom_origins(self, links: QuerySet[Link]) -> None:
        """Add every memory that reaches a doomed one by these links, in any number of steps.

        No link leaves its space. Narrowed to the space, SQLite would try every pair of its rows.
        """
        newest = set(self.doomed)
        while newest:
            newest = {
                origin
                for batch in in_batches(newest)
                for origin in links.filter(target__in=batch).values_list("origin", flat=True)
            } - self.doomed
            self.doomed |= newest


# These run first, and may add to `named` and `doomed`. What was derived from those then follows.
WIDENERS: list[Callable[[Erasure], None]] = []
# These run just before the rows are deleted, and clear what an app keeps beside them. Files go in
# `transaction.on_commit`, which a dry run never reaches.
ERASERS: list[Callable[[Erasure], None]] = []
