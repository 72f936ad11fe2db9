"""From a category to its items, and from an item to its source."""

from typing import Any

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse
from django.utils.http import content_disposition_header

from memory.admin.base import TenantAdmin, caller_for
from memory.admin.erasing import erase_selected
from memory.admin.record import BaseMemoryAdmin
from memory.errors import Refusal
from memory.models import Kind, Memory
from workspace.editing import DeleteRequest, delete_item
from workspace.exporting import DownloadRequest, download_files
from workspace.memorizing import RetryRequest, retry_source
from workspace.models import Category, Item, Source
from workspace.projection import source_bytes
from workspace.references import cited_items
from workspace.rendering import render_markdown
from workspace.scopes import User
from workspace.sources import items_of, passages_of
from workspace.views import archive_response

PER_PAGE = 100


class ScopedAdmin(TenantAdmin):
    tenant_field = "space__tenant"
    list_select_related = ["space"]

    @admin.action(description="Download their user's workspace as Markdown", permissions=["view"])
    def download(self, request: HttpRequest, rows: QuerySet[Any]) -> HttpResponse | None:
        spaces = {row.space for row in rows}
        try:
            if len(spaces) != 1:
                raise Refusal("Choose rows of one user.")
            (space,) = spaces
            asked = DownloadRequest(user=User(user_id=space.user_id))
            return archive_response(
                download_files(caller_for(request.user, space.tenant_id), asked)
            )
        except Refusal as refusal:
            self.message_user(request, str(refusal), messages.ERROR)
            return None


@admin.register(Category)
class CategoryAdmin(ScopedAdmin):
    list_display = ["name", "space", "items", "passages", "description", "updated_at"]
    search_fields = ["name", "=space__user_id", "summary__content"]
    ordering = ["-updated_at"]
    actions = ["download"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Category]:
        counts = {
            f"{kind}_count": Count("filings", filter=Q(filings__memory__kind=kind))
            for kind in (Kind.ITEM, Kind.MESSAGE)
        }
        return super().get_queryset(request).annotate(**counts)

    @admin.display(ordering="item_count")
    def items(self, category: Any) -> int:
        return category.item_count

    @admin.display(ordering="message_count")
    def passages(self, category: Any) -> int:
        return category.message_count

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kw: Any) -> Any:
        category = self.object_or_404(request, object_id)
        urls = {
            ref: reverse("admin:workspace_item_change", args=[item.public_id])
            for ref, item in cited_items(category.space_id, category.text).items()
        }
        filed = Memory.objects.filter(filings__category=category).order_by("kind", "-pk")
        return self.page(
            request,
            "admin/workspace/category.html",
            f"{category.space}: {category}",
            category=category,
            summary=render_markdown(category.text.partition("\n")[2], urls),
            filed=_page(request, filed.select_related("passage")),
        )


@admin.register(Item)
class ItemAdmin(BaseMemoryAdmin):
    list_display = ["excerpt", "memory_type", "space", "source_name", "status", "created_at"]
    list_filter = ["memory_type", "status", "trust"]
    actions: list[Any] = [erase_selected, "retire"]
    detail_template = "admin/workspace/item.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Memory]:
        return super().get_queryset(request).filter(kind=Kind.ITEM)

    @admin.display(description="source", ordering="name")
    def source_name(self, item: Memory) -> str:
        return item.name or "(by hand)"

    def page(self, request: HttpRequest, template: str, title: str, **values: Any) -> HttpResponse:
        if item := values.get("memory"):
            cited = Memory.objects.filter(backlinks__origin=item, passage__isnull=False)
            values["passages"] = cited.select_related("passage").order_by("pk")
            values["categories"] = Category.objects.filter(filings__memory=item)
            values["related"] = {}
        return super().page(request, template, title, **values)

    @admin.action(description="Delete, and keep in history", permissions=["write"])
    def retire(self, request: HttpRequest, items: QuerySet[Memory]) -> None:
        current = list(items.filter(valid_to=None))
        for item in current:
            caller = caller_for(request.user, item.space.tenant_id)
            delete_item(caller, DeleteRequest(memory_id=item.public_id))
        self.message_user(request, f"Items deleted: {len(current)}.")


@admin.register(Source)
class SourceAdmin(ScopedAdmin):
    list_display = ["name", "space", "modality", "status", "llm_calls", "created_at", "replaced_at"]
    list_filter = ["status", "modality"]
    search_fields = ["url", "=space__user_id"]
    ordering = ["-pk"]
    actions = ["retry", "download", erase_selected]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.file_view)
        return [path("<object_id>/file/", view, name="workspace_source_file"), *super().get_urls()]

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kw: Any) -> Any:
        source = self.object_or_404(request, object_id)
        passages = passages_of(source)
        number = None
        if (at := request.GET.get("at", "")).isdecimal() and len(at) < 10:
            number = passages.filter(position__lt=at).count() // PER_PAGE + 1
        items = items_of(source)
        return self.page(
            request,
            "admin/workspace/source.html",
            source.name,
            source=source,
            segments=source.segments.select_related("caption"),
            items=items[:PER_PAGE],
            item_count=items.count(),
            passages=_page(request, passages, number),
            may_write=self.has_write_permission(request),
        )

    def file_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        source = self.object_or_404(request, object_id)
        name = source.name if source.file and source.is_original else f"{source.name}.txt"
        # Never shown in place: an uploaded page could run scripts as the admin.
        headers = {"Content-Disposition": content_disposition_header(True, name)}
        return HttpResponse(source_bytes(source), "application/octet-stream", headers=headers)

    @admin.action(description="Retry", permissions=["write"])
    def retry(self, request: HttpRequest, sources: QuerySet[Source]) -> None:
        unfinished = list(sources.filter(replaced_at=None).exclude(status=Source.Status.DONE))
        for source in unfinished:
            caller = caller_for(request.user, source.space.tenant_id)
            retry_source(caller, RetryRequest(resource_id=source.public_id, wait=False))
        self.message_user(request, f"Sources queued: {len(unfinished)}.")


def _page(request: HttpRequest, rows: QuerySet[Memory], number: int | None = None) -> Any:
    return Paginator(rows, PER_PAGE).get_page(number or request.GET.get("page"))
