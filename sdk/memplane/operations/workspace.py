from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from pydantic_core import to_json

from memplane.calls import Call, operation
from memplane.operations.evidence import given_fields
from memplane.types.workspace import (
    CategoryList,
    Cleared,
    Exported,
    ItemChanged,
    ItemList,
    Memorized,
    MemoryType,
    Modality,
    ResourceList,
    Retrieved,
)

ROOT = "/api/v1/workspace"

Scope = Mapping[str, str | None]
"""Any of user_id, project_id, agent_id and session_id. Without a user, the shared space."""
Where = Mapping[str, str | Sequence[str] | None]
"""As a scope, and `<field>__in` takes a list."""


class WorkspaceOperations:
    @operation
    def memorize(
        self,
        resource_url: str | None = None,
        *,
        file: str | PathLike[str] | bytes | None = None,
        content: str | Sequence[Mapping[str, Any]] | None = None,
        modality: Modality | None = None,
        user: Scope | None = None,
        replaces: str | None = None,
        encoding: str | None = None,
        wait: bool | None = None,
    ) -> Call[Memorized]:
        """Store a source: a `file` to upload, inline `content`, or a URL for the server to fetch.

        Beside a file or content, `resource_url` is only its name. Check the reply's `status`.
        """
        fields = given_fields(locals(), "file")
        if file is None:
            return Call("POST", f"{ROOT}/memorize", Memorized, fields)
        if not isinstance(file, bytes):
            fields["resource_url"] = resource_url or Path(file).name
            file = Path(file).read_bytes()
        fields["user"] = _as_text(user)
        return Call("POST", f"{ROOT}/memorize", Memorized, fields, files={"file": ("upload", file)})

    @operation
    def source_status(self, resource_id: str) -> Call[Memorized]:
        """How far a source has come, and what was made of it."""
        return Call("GET", f"{ROOT}/resources/{quote(resource_id, safe='')}", Memorized)

    @operation
    def retry_source(self, resource_id: str, *, wait: bool | None = None) -> Call[Memorized]:
        """Do what is left to do for a source that failed."""
        path = f"{ROOT}/resources/{quote(resource_id, safe='')}/retry"
        return Call("POST", path, Memorized, {"wait": wait})

    @operation
    def retrieve(
        self,
        queries: str | Sequence[Mapping[str, Any]],
        where: Where | None = None,
        *,
        method: Literal["rag", "llm"] | None = None,
        route_intention: bool | None = None,
        sufficiency_check: bool | None = None,
        category: Mapping[str, Any] | None = None,
        item: Mapping[str, Any] | None = None,
        resource: Mapping[str, Any] | None = None,
    ) -> Call[Retrieved]:
        """Search categories, items and sources. Each tier takes `enabled` and `top_k`."""
        return Call("POST", f"{ROOT}/retrieve", Retrieved, given_fields(locals()))

    @operation
    def list_resources(
        self, where: Where | None = None, *, limit: int | None = None, cursor: str | None = None
    ) -> Call[ResourceList]:
        fields = {"where": _as_text(where), "limit": limit, "cursor": cursor}
        return Call("GET", f"{ROOT}/resources", ResourceList, fields)

    @operation
    def list_memory_items(
        self, where: Where | None = None, *, limit: int | None = None, cursor: str | None = None
    ) -> Call[ItemList]:
        fields = {"where": _as_text(where), "limit": limit, "cursor": cursor}
        return Call("GET", f"{ROOT}/items", ItemList, fields)

    @operation
    def list_memory_categories(
        self, where: Where | None = None, *, limit: int | None = None, cursor: str | None = None
    ) -> Call[CategoryList]:
        fields = {"where": _as_text(where), "limit": limit, "cursor": cursor}
        return Call("GET", f"{ROOT}/categories", CategoryList, fields)

    @operation
    def create_memory_item(
        self,
        *,
        memory_type: MemoryType,
        memory_content: str,
        memory_categories: Sequence[str] = (),
        when_to_use: str | None = None,
        user: Scope | None = None,
        propagate: bool = True,
    ) -> Call[ItemChanged]:
        """Write an item by hand. `propagate` refreshes the summaries of its categories."""
        return Call("POST", f"{ROOT}/items", ItemChanged, given_fields(locals()), repeatable=False)

    @operation
    def update_memory_item(
        self,
        *,
        memory_id: str,
        memory_type: MemoryType | None = None,
        memory_content: str | None = None,
        memory_categories: Sequence[str] | None = None,
        when_to_use: str | None = None,
        user: Scope | None = None,
        propagate: bool = True,
    ) -> Call[ItemChanged]:
        """Change an item. Its earlier wording stays in history."""
        return Call(
            "PATCH",
            f"{ROOT}/items/{quote(memory_id, safe='')}",
            ItemChanged,
            given_fields(locals()),
        )

    @operation
    def delete_memory_item(
        self, *, memory_id: str, user: Scope | None = None, propagate: bool = True
    ) -> Call[ItemChanged]:
        """Stop retrieving an item. Its text stays in history; `erase` removes it."""
        path = f"{ROOT}/items/{quote(memory_id, safe='')}"
        fields = {"user": _as_text(user), "propagate": propagate}
        return Call("DELETE", path, ItemChanged, fields, repeatable=False)

    @operation
    def clear_memory(self, where: Where) -> Call[Cleared]:
        """Erase the sources, items and categories that match, for good."""
        return Call("POST", f"{ROOT}/clear", Cleared, {"where": where}, repeatable=False)

    @operation
    def export_files(
        self, *, user: Scope | None = None, synthesize: bool | None = None
    ) -> Call[Exported]:
        """Write a scope as Markdown files in a folder on the server."""
        return Call("POST", f"{ROOT}/export", Exported, {"user": user, "synthesize": synthesize})

    export_memory_files = export_files

    @operation
    def download_files(self, *, user: Scope | None = None, sources: bool = True) -> Call[bytes]:
        """The same files, as the bytes of a ZIP archive."""
        fields = {"user": _as_text(user), "sources": sources}
        return Call("GET", f"{ROOT}/export.zip", bytes, fields)


def _as_text(value: Mapping[str, Any] | None) -> str | None:
    """A query string and a form carry an object as JSON."""
    return None if value is None else to_json(dict(value)).decode()
