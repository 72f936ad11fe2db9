"""Paging by id, so that a write between two pages neither skips nor repeats a row."""

from django.db.models import Model, QuerySet
from pydantic import Field

from memory.inputs import Input


class Paged(Input):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str = Field("", pattern=r"^[0-9]{0,18}$")
    """The `next_cursor` of the page before."""


def page_of[Row: Model](rows: QuerySet[Row], request: Paged) -> tuple[list[Row], str | None]:
    found = list(rows.filter(pk__gt=int(request.cursor or 0)).order_by("pk")[: request.limit + 1])
    page = found[: request.limit]
    return page, str(page[-1].pk) if len(found) > request.limit else None
