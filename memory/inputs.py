"""The field types that every request is built from."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any

from django.conf import settings
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from memplane.types.base import ScopeName

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Any offset can be applied to these without leaving the range of a datetime.
EARLIEST = datetime(1, 1, 3, tzinfo=UTC)
LATEST = datetime(9999, 12, 29, tzinfo=UTC)


def clean(text: str) -> str:
    """Drop NUL and replace lone surrogates: PostgreSQL stores neither."""
    return UNSTORABLE.sub(lambda match: "" if match[0] == "\0" else "\ufffd", text)


def clean_json(value: Any) -> Any:
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, list):
        return [clean_json(item) for item in value]
    if isinstance(value, dict):
        return {clean(str(key)): clean_json(item) for key, item in value.items()}
    return value


def within_message_limit(text: str) -> str:
    if len(text.encode()) > settings.MAX_MESSAGE_BYTES:
        limit = f"{settings.MAX_MESSAGE_BYTES} bytes (MEMPLANE_MAX_MESSAGE_BYTES)"
        raise ValueError(f"the text is longer than {limit}")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("the text is blank")
    return text.strip()


def _identifier(value: Any) -> Any:
    if isinstance(value, int) and not isinstance(value, bool):
        return str(value)
    # Cleaning could make two ids equal, and with them two users.
    if isinstance(value, str) and UNSTORABLE.search(value):
        raise ValueError("an id cannot hold NUL or a lone surrogate")
    return value


def is_bare_date(value: Any) -> bool:
    if isinstance(value, str):
        return bool(re.fullmatch(r"\d{4}-?\d\d-?\d\d", value.strip()))
    return isinstance(value, date) and not isinstance(value, datetime)


def _moment(value: Any) -> datetime:
    try:
        moment = _parse_moment(value)
        moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        if EARLIEST <= moment <= LATEST:
            return moment
    except ValueError, ValidationError, OverflowError:
        pass
    raise ValueError("give an ISO-8601 time such as 2024-05-08T13:56:00+02:00, or epoch seconds")


def _parse_moment(value: Any) -> datetime:
    # Up to eight digits are a year or a date, not the first days of 1970.
    if isinstance(value, str) and not re.fullmatch(r"-?\d{9,}(\.\d+)?", value.strip()):
        return datetime.fromisoformat(value.strip().upper())
    return _DATETIME.validate_python(value.strip() if isinstance(value, str) else value)


def _last_moment(value: Any) -> datetime:
    moment = _moment(value)
    return moment + timedelta(days=1, microseconds=-1) if is_bare_date(value) else moment


_DATETIME = TypeAdapter(datetime)
_MOMENT_SCHEMA = WithJsonSchema(
    {"anyOf": [{"type": "string", "format": "date-time"}, {"type": "number"}]}
)

Identifier = Annotated[str, Field(max_length=255), BeforeValidator(_identifier)]
Label = Annotated[str, Field(max_length=255), BeforeValidator(clean_json)]
Text = Annotated[str, BeforeValidator(clean_json), AfterValidator(within_message_limit)]
Statement = Annotated[Text, AfterValidator(_not_blank)]
Metadata = Annotated[dict[str, Any], BeforeValidator(clean_json)]
Share = Annotated[float, Field(ge=0, le=1)]
Moment = Annotated[datetime, BeforeValidator(_moment), _MOMENT_SCHEMA]
# The end of a range: a bare date includes that whole day.
LastMoment = Annotated[datetime, BeforeValidator(_last_moment), _MOMENT_SCHEMA]


class Input(BaseModel):
    """A request. Unknown fields are ignored, and null means the same as absent."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None}


class ScopeIds(Input):
    user_id: Identifier = ""
    """Whose memory it is. A key that is fixed to a user supplies it."""
    project_id: Identifier = ""
    agent_id: Identifier = ""
    session_id: Identifier = ""


class ScopedWrite(ScopeIds):
    scope: ScopeName | None = None
    """Who recalls it. By default `project` when a project_id is given, else `user`."""

    @model_validator(mode="after")
    def _settle_scope(self) -> ScopedWrite:
        if self.scope is None:
            self.scope = "project" if self.project_id else "user"
            self.model_fields_set.discard("scope")  # so that a default can be told from a choice
        if self.scope != "user" and not getattr(self, f"{self.scope}_id"):
            raise ValueError(f"scope {self.scope} needs a {self.scope}_id")
        return self

    def placement(self) -> dict[str, Any]:
        """The columns of a memory that this request decides."""
        return self.model_dump(include={"scope", "project_id", "agent_id", "session_id"})
