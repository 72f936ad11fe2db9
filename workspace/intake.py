"""Turns a request into a named file and its passages, before anything is stored."""

import json
from dataclasses import dataclass, replace
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from memory.inputs import clean_json
from memory.ranking import collapse
from memory.redaction import Redactor
from memplane.types.workspace import Modality
from workspace.fetching import Fetched, fetch
from workspace.reading.conversations import is_conversation, read_conversation
from workspace.reading.documents import HTML, PACKAGES, read_document
from workspace.reading.media import AUDIO_EXTENSIONS, IMAGE_TYPES, VIDEO_EXTENSIONS, image_type
from workspace.reading.text import Block, Reading, Unreadable, extension_of, to_passages
from workspace.scopes import ForUser

MEDIA = {"image": IMAGE_TYPES, "video": VIDEO_EXTENSIONS, "audio": AUDIO_EXTENSIONS}
# A host that says so knows better than a name such as `page.php`.
TRUSTED_EXTENSIONS = {".html", ".xhtml", ".csv", *IMAGE_TYPES}
NOT_TEXT = {".pdf", *PACKAGES.values(), *IMAGE_TYPES, *VIDEO_EXTENSIONS, *AUDIO_EXTENSIONS}

Url = Annotated[str, Field(max_length=2000), BeforeValidator(clean_json)]


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
        return name
    except LookupError:
        raise ValueError("give the name of a text encoding, such as cp1252 or shift_jis") from None


class MemorizeRequest(ForUser):
    resource_url: Url = ""
    """What to fetch. Beside `file` or `content`, it is only the source's name."""
    content: str | list[Any] | dict[str, Any] | None = None
    """Text, or a list of messages."""
    file: SkipJsonSchema[bytes | None] = Field(None, strict=True)
    modality: Modality | None = None
    """By default, told from the name and the content."""
    replaces: Url = ""
    """The id or the `resource_url` of an earlier version in the same scope."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] = ""
    """Of a text file that is not Unicode, if it is guessed wrongly."""
    wait: bool | None = None
    """Whether the reply waits for items and summaries. By default it does for a small source."""

    @model_validator(mode="after")
    def _one_source(self) -> MemorizeRequest:
        if self.content is not None and self.file is not None:
            raise ValueError("give a file or content, not both")
        if self.content is None and self.file is None and not self.resource_url.strip():
            raise ValueError("give a file, content or a resource_url")
        return self


@dataclass
class Intake:
    url: str
    modality: str
    reading: Reading
    redactor: Redactor

    def read(self) -> list[Block]:
        """The passages. Media has none until a model has seen it."""
        reading = self.reading
        if not reading.data:
            raise Unreadable(f"{reading.name} is empty.")
        if self.modality == "image":
            image_type(reading.name)
        if self.modality in MEDIA and (self.modality, reading.extension) != ("audio", ".txt"):
            return []
        read = read_conversation if self.modality == "conversation" else read_document
        if not (passages := to_passages(read(reading), self.redactor)):
            raise Unreadable(f"{reading.name} has no text in it.")
        if not self.redactor.found and (read is read_conversation or reading.extension in HTML):
            # The file also holds what is not read, such as a system prompt or a page's scripts.
            # Credentials are ASCII, so this finds them in UTF-16 too.
            self.redactor.text(reading.data.replace(b"\0", b"").decode("latin1"))
        return passages


def take_in(request: MemorizeRequest) -> Intake:
    url = Redactor().text(request.resource_url.strip())
    if request.file is not None:
        fetched = Fetched(request.file)
    elif request.content is not None:
        content = clean_json(request.content) or ""
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
        fetched = Fetched(text.encode(), ".txt" if isinstance(content, str) else ".json", "utf-8")
    else:
        fetched = fetch(request.resource_url.strip())

    name = _name_in(url) or "untitled"
    is_misnamed = fetched.extension in TRUSTED_EXTENSIONS and not name.endswith(fetched.extension)
    encoding = request.encoding or fetched.encoding
    if request.content is not None:
        # It is text already, though it may be named after the file that it was taken from.
        is_misnamed, encoding = extension_of(name) in NOT_TEXT, fetched.encoding
    if is_misnamed or not extension_of(name):
        name += fetched.extension
    reading = Reading(name[-255:], fetched.data, encoding)
    return Intake(url or name, request.modality or _modality(reading), reading, Redactor())


def _name_in(url: str) -> str:
    if url.startswith(("http://", "https://")):
        address = url.partition("://")[2].partition("?")[0].partition("#")[0]
        url = unquote(address.rstrip("/"))
    return collapse(clean_json(url.replace("\\", "/").rpartition("/")[2]))


def _modality(reading: Reading) -> str:
    for modality, extensions in MEDIA.items():
        if reading.extension in extensions:
            return modality
    is_chat = reading.extension == ".json" and is_conversation(replace(reading, notes=[]).decode())
    return "conversation" if is_chat else "document"
