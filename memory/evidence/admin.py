"""Evidence is read here and never changed, whoever is logged in."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.text import Truncator
from pydantic import ValidationError

from memory.admin.base import TenantAdmin, caller_for, readable, tenants_of
from memory.errors import Refusal
from memory.evidence.audit import audit, has_changed
from memory.evidence.forensic import ForensicRequest, forensic_recall
from memory.evidence.models import ChainEntry, Evidence
from memory.evidence.provenance import as_text
from memory.evidence.selecting import containing
from memory.evidence.triggers import missing_triggers
from memory.inputs import clean
from memory.models import Memory, Right, Space
from memory.models.record import parse_public_id

STEPS_PER_PAGE = 100


@admin.register(Evidence)
class EvidenceAdmin(TenantAdmin):
    view_right = Right.FORENSIC
    list_display = ["excerpt", "type", "task", "event_type", "agent_id", "space", "created_at"]
    list_select_related = ["memory", "space"]
    search_fields = ["task_id"]
    search_help_text = (
        "Words in the text, or the id of a task, session, gateway, agent or evidence."
    )
    ordering = ["-pk"]
    sortable_by = ()
    change_list_template = "admin/evidence/list.html"

    def get_urls(self) -> list[URLPattern]:
        guard = self.admin_site.admin_view
        return [
            path("task/<int:space_id>/", guard(self.task_view), name="evidence_task"),
            path("audit/", guard(self.audit_view), name="evidence_audit"),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Evidence]:
        rows = super().get_queryset(request)
        if getattr(request.user, "is_superuser", False):
            return rows
        its_memory = Memory.objects.filter(pk=OuterRef("memory"))
        return rows.filter(Exists(readable(request.user, its_memory)))

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        if uid := parse_public_id(object_id):
            return self.get_queryset(request).filter(memory__uid=uid).first()
        return super().get_object(request, object_id, from_field)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Evidence], search_term: str
    ) -> tuple[QuerySet[Evidence], bool]:
        if not (term := clean(search_term).strip()):
            return queryset, False
        named = Q(task_id=term) | Q(session_id=term) | Q(gateway_id=term) | Q(agent_id=term)
        if uid := parse_public_id(term):
            named |= Q(memory__uid=uid)
        return queryset.filter(named | containing(term, "memory__content")), False

    @admin.display(description="text")
    def excerpt(self, row: Evidence) -> str:
        return Truncator(row.memory.content[:400]).chars(140)

    @admin.display()
    def type(self, row: Evidence) -> str:
        return row.memory.memory_type

    @admin.display()
    def task(self, row: Evidence) -> str:
        page = reverse("admin:evidence_task", args=[row.space_id])
        query = urlencode({"task": row.task_id})
        return format_html('<a href="{}?{}">{}</a>', page, query, row.task_id)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kw: Any) -> Any:
        row = self.object_or_404(request, object_id)
        entry = ChainEntry.objects.filter(tenant_id=row.tenant_id, position=row.position).first()
        return self.page(
            request,
            "admin/evidence/evidence.html",
            f"Evidence {row.position}",
            row=row,
            memory=row.memory,
            entry=entry,
            is_intact=entry is not None and not has_changed(entry, row),
            metadata=[(name, as_text(value)) for name, value in row.memory.metadata.items()],
        )

    def task_view(self, request: HttpRequest, space_id: int) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        space = Space.objects.filter(pk=space_id, tenant__in=tenants_of(request.user)).first()
        if space is None or not (task_id := request.GET.get("task")):
            raise Http404
        try:
            asked = ForensicRequest(
                user_id=space.user_id,
                task_id=task_id,
                cursor=request.GET.get("cursor", ""),
                limit=STEPS_PER_PAGE,
            )
            steps = forensic_recall(caller_for(request.user, space.tenant_id), asked)
        except (Refusal, ValidationError) as error:
            raise BadRequest from error
        title = f"Task {task_id}"
        return self.page(request, "admin/evidence/task.html", title, space=space, steps=steps)

    def audit_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        reports = {tenant: audit(tenant.pk) for tenant in tenants_of(request.user)}
        values = {"reports": reports, "missing_triggers": missing_triggers()}
        return self.page(request, "admin/evidence/audit.html", "Audit", **values)
