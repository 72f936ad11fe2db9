"""Jobs, the event log, and the models in use."""

import json
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator

from memory.admin.base import TenantAdmin
from memory.embeddings.backfill import without_vectors
from memory.jobs.queue import retry
from memory.models import EmbeddingVersion, Event, Job, Memory, ModelUsage
from memory.redaction import redact


@admin.register(Job)
class JobAdmin(TenantAdmin):
    tenant_field = "space__tenant"
    list_display = ["__str__", "status", "space", "attempts", "error", "created_at", "due_at"]
    list_select_related = ["space"]
    list_filter = ["status", "kind"]
    ordering = ["-pk"]
    actions = ["retry_selected"]

    @admin.action(description="Retry now", permissions=["write"])
    def retry_selected(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        count = sum(retry(job, actor=f"login {request.user.get_username()}") for job in jobs)
        self.message_user(request, f"Queued {count} again. A running or done job is left alone.")


@admin.register(Event)
class EventAdmin(TenantAdmin):
    list_display = ["position", "created_at", "type", "space", "actor", "details"]
    list_select_related = ["space"]
    list_filter = ["type"]
    search_fields = ["=space__user_id", "actor"]
    ordering = ["-pk"]

    @admin.display()
    def details(self, event: Event) -> str:
        return Truncator(json.dumps(event.payload)).chars(100)


@admin.register(ModelUsage)
class ModelUsageAdmin(TenantAdmin):
    list_display = ["day", "step", "model", "calls", "input_tokens", "output_tokens"]
    ordering = ["-day"]


@admin.register(EmbeddingVersion)
class EmbeddingVersionAdmin(TenantAdmin):
    list_display = ["model", "dimensions", "place", "status", "progress", "created_at"]
    fields = ["model", "dimensions", "place", "status", "created_at"]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return getattr(request.user, "is_superuser", False)

    def get_queryset(self, request: HttpRequest) -> QuerySet[EmbeddingVersion]:
        return EmbeddingVersion.objects.all()  # They belong to the server, not to a tenant.

    def get_list_filter(self, request: HttpRequest) -> tuple[()]:
        return ()

    @admin.display(description="endpoint")
    def place(self, version: EmbeddingVersion) -> str:
        return redact(version.endpoint)

    @admin.display(description="memories embedded")
    def progress(self, version: EmbeddingVersion) -> str:
        total = Memory.objects.exclude(content="").count()
        return f"{total - without_vectors(version.pk).count()} of {total}"
