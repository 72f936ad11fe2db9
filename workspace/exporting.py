"""Writes a scope's tree to a folder on the server, or to a ZIP archive."""

import hashlib
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.db.models import Q, Sum
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from memory.access.caller import Caller, needs
from memory.errors import InvalidInput, NotFound, Unavailable
from memory.llm.client import llm_for
from memory.llm.failures import LlmFailed
from memory.models import Right, Space
from memory.writing.messages import digest
from memplane.types.workspace import Exported
from workspace.models import Category, Source
from workspace.projection import Synthesis, Tree, project, slug
from workspace.scopes import ForUser, User, scope_of
from workspace.synthesis import item_lines, synthesize

MANIFEST = ".manifest.json"
DRAFT = ".draft"  # a file while it is written


class ExportRequest(ForUser):
    synthesize: bool = False
    """An LLM writes an overview in MEMORY.md, and further skills."""


class DownloadRequest(ForUser):
    sources: bool = True
    """Whether the archive holds the sources' own files."""


class Manifest(BaseModel):
    narrowing: dict[str, str] = {}
    files: dict[str, str] = {}
    # Kept with a digest of its input, so that a repeat export calls no model.
    synthesis: Synthesis | None = None
    synthesized_from: str = ""


@needs(Right.WRITE)
def export_files(caller: Caller, request: ExportRequest) -> Exported:
    """Write a scope as Markdown files on the server. Only what changed is written."""
    space = _find_space(caller, request.user)
    narrowing = _narrowing(request.user)
    # The space's id makes the name unique, and lets erasure find the folder.
    name = f"{slug(space.user_id or 'shared')}.{space.pk}.{digest(narrowing)[:8]}"
    folder = settings.WORKSPACE_EXPORT_DIR / name
    with _locked(space.pk):
        earlier, manifest = _read_manifest(folder), Manifest(narrowing=narrowing)
        rows = Q(space_id=space.pk, **narrowing)
        if request.synthesize:
            _synthesize(caller, rows, earlier, manifest)
        return _write(folder, project(rows, synthesis=manifest.synthesis), earlier, manifest)


@needs(Right.READ)
def download_files(caller: Caller, request: DownloadRequest) -> bytes:
    rows = Q(space_id=_find_space(caller, request.user).pk, **_narrowing(request.user))
    size = Source.objects.filter(rows, replaced_at=None).aggregate(size=Sum("size"))["size"] or 0
    if request.sources and size > settings.MAX_DOWNLOAD_BYTES:
        limit = f"{settings.MAX_DOWNLOAD_BYTES} bytes (MEMPLANE_MAX_DOWNLOAD_BYTES)"
        raise InvalidInput(f"The sources are larger than {limit}. Pass sources=false.", "sources")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, read in sorted(project(rows, request.sources).items()):
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, read(), zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()


def exported_folders(space_id: int) -> list[Path]:
    return list(settings.WORKSPACE_EXPORT_DIR.glob(f"*.{space_id}.*/"))


def rewrite_exports(space_id: int) -> None:
    """After an erasure. What an LLM wrote goes, and so does a tree that has nothing left."""
    with _locked(space_id):
        for folder in exported_folders(space_id):
            earlier = _read_manifest(folder)
            rows = Q(space_id=space_id, **earlier.narrowing)
            is_used = Source.objects.filter(rows).exists() or Category.objects.filter(rows).exists()
            tree = project(rows) if is_used else {}
            _write(folder, tree, earlier, Manifest(narrowing=earlier.narrowing))
            _remove(folder, DRAFT)
            if not is_used:
                _remove(folder, MANIFEST)


def _find_space(caller: Caller, user: User) -> Space:
    user_id = caller.user_or_shared(user.user_id)
    if not (space := Space.objects.filter(tenant_id=caller.tenant_id, user_id=user_id).first()):
        raise NotFound("There is nothing to export: this user has no memories.")
    return space


def _narrowing(user: User) -> dict[str, str]:
    return {name: value for name, value in scope_of(user).items() if value}


@contextmanager
def _locked(space_id: int) -> Iterator[None]:
    """Keeps an export from writing again what an erasure has just removed."""
    locks = settings.WORKSPACE_EXPORT_DIR / ".locks"
    locks.mkdir(parents=True, exist_ok=True)
    with FileLock(locks / str(space_id)):
        yield


def _synthesize(caller: Caller, rows: Q, earlier: Manifest, manifest: Manifest) -> None:
    if (llm := llm_for("synthesis", caller.tenant_id)) is None:
        raise InvalidInput("This needs an LLM, and LLM_MODEL is not set.", "synthesize")
    lines = item_lines(rows)
    manifest.synthesized_from = digest(lines)
    is_same = manifest.synthesized_from == earlier.synthesized_from
    try:
        manifest.synthesis = earlier.synthesis if is_same else synthesize(llm, lines)
    except LlmFailed as error:
        raise Unavailable(str(error)) from None


def _read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except FileNotFoundError, ValidationError:
        return Manifest()


def _write(folder: Path, tree: Tree, earlier: Manifest, manifest: Manifest) -> Exported:
    # New paths are listed first, so that erasure finds them even if this process dies halfway.
    if tree.keys() - earlier.files.keys():
        files = dict.fromkeys(tree, "") | earlier.files
        listed = earlier.model_copy(update={"files": files, "narrowing": manifest.narrowing})
        _replace(folder, MANIFEST, listed.model_dump_json().encode())
    written, unchanged = [], []
    for path, read in sorted(tree.items()):
        data = read()
        manifest.files[path] = hashlib.sha256(data).hexdigest()
        if (folder / path).is_file() and (folder / path).read_bytes() == data:
            unchanged.append(path)
        else:
            _replace(folder, path, data)
            written.append(path)
    removed = sorted(earlier.files.keys() - tree.keys())
    for path in removed:
        _remove(folder, path)
    if manifest != earlier:
        _replace(folder, MANIFEST, manifest.model_dump_json(indent=2).encode())
    return Exported(
        output_dir=str(folder),
        changed=bool(written or removed),
        written=written,
        unchanged=unchanged,
        removed=removed,
    )


def _inside(folder: Path, path: str) -> Path:
    """People and agents work in the folder, so its manifest and its links are not trusted."""
    target = folder / path
    if not target.parent.resolve().is_relative_to(folder.resolve()):
        raise Unavailable(f"{target} leads out of the export folder. Remove the link or entry.")
    return target


def _replace(folder: Path, path: str, data: bytes) -> None:
    target = _inside(folder, path)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = folder / DRAFT
    draft.unlink(missing_ok=True)
    draft.write_bytes(data)
    draft.replace(target)


def _remove(folder: Path, path: str) -> None:
    target = _inside(folder, path)
    target.unlink(missing_ok=True)
    with suppress(OSError):  # Only folders that are empty go.
        for parent in target.parents[: len(Path(path).parts)]:
            parent.rmdir()
