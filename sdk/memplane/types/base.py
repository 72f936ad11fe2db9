from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, PlainSerializer, WithJsonSchema

# Written with `+00:00`, which more parsers read than `Z`.
Timestamp = Annotated[
    datetime,
    PlainSerializer(datetime.isoformat, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
ScopeName = Literal["user", "project", "agent", "session"]
KindName = Literal["message", "belief", "item", "learning", "evidence", "summary"]
TrustName = Literal["user", "agent", "external"]


class Reply(BaseModel):
    model_config = ConfigDict(
        defer_build=True,
        json_schema_serialization_defaults_required=True,
        use_attribute_docstrings=True,
    )


class Page[Item](Reply):
    items: list[Item]
    next_cursor: str | None
    """Pass it as `cursor` to get the next page. Null on the last one."""

    @classmethod
    def model_parametrized_name(cls, params: tuple[Any, ...]) -> str:
        return f"{params[0].__name__}Page"


class Health(Reply):
    status: str
    version: str
