"""The queue of contradictions, the decay cycles and the retention policy."""

from typing import Any, get_args

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from memory.admin.base import TenantAdmin, caller_for, readable, tenants_of
from memory.dynamics.contradictions.resolving import ResolveRequest, both_among, resolve, still_open
from memory.dynamics.cycle import CycleRequest, decay
from memory.dynamics.models import Contradiction, DecayCycle, RetentionPolicy
from memory.errors import Refusal
from memory.events import append_events
from memory.models import Event, Memory, Right
from memplane.types.dynamics import Resolution


class StateFilter(admin.SimpleListFilter):
    title = parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("closed", "Closed")]

    def choices(self, changelist: Any) -> Any:
        default, *others = super().choices(changelist)
        return [default | {"display": "Open"}, *others]

    def queryset(self, request: HttpRequest, rows: QuerySet[Any]) -> QuerySet[Any]:
        return rows.exclude(resolution="") if self.value() else still_open(rows)


@admin.register(Contradiction)
class ContradictionAdmin(TenantAdmin):
    tenant_field = "space__tenant"
    list_display = ["__str__", "existing", "new", "space", "method", "created_at", "resolution"]
    list_select_related = ["space", "new", "existing"]
    list_filter = [StateFilter, "method"]
    search_fields = ["=space__user_id"]
    ordering = ["pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Contradiction]:
        memories = readable(request.user, Memory.objects.all())
        return super().get_queryset(request).filter(both_among(memories))

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        found = self.object_or_404(request, object_id)
        if request.method == "POST":
            self._resolve(request, found, request.POST.get("resolution"))
            return redirect("admin:dynamics_contradiction_changelist")
        return self.page(
            request,
            "admin/dynamics/contradiction.html",
            str(found),
            found=found,
            sides={"Held before": found.existing, "New": found.new},
            may_resolve=self.has_write_permission(request) and not found.resolution,
        )

    def _resolve(self, request: HttpRequest, found: Contradiction, resolution: Any) -> None:
        if not self.has_write_permission(request) or resolution not in get_args(Resolution):
            raise PermissionDenied
        asked = ResolveRequest(contradiction_id=str(found.uid), resolution=resolution)
        try:
            resolve(caller_for(request.user, found.space.tenant_id), asked)
            self.message_user(request, f"{found} is settled.")
        except Refusal as refusal:
            self.message_user(request, str(refusal), messages.ERROR)


@admin.register(DecayCycle)
class DecayCycleAdmin(TenantAdmin):
    list_display = ["created_at", "tenant", "outcome"]
    list_select_related = ["tenant"]
    ordering = ["-pk"]

    @admin.display()
    def outcome(self, cycle: DecayCycle) -> str:
        counts = {name: n for name, n in cycle.stats.items() if n and isinstance(n, int)}
        return ", ".join(f"{n} {name.replace('_', ' ')}" for name, n in counts.items())


@admin.register(RetentionPolicy)
class RetentionPolicyAdmin(TenantAdmin):
    view_right = Right.ADMIN
    list_display = ["tenant", "idle_days", "is_enforced"]
    actions = ["rehearse"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_admin_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_admin_permission(request)

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        tenants = tenants_of(request.user)
        return super().formfield_for_foreignkey(db_field, request, queryset=tenants)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.save()
        event = Event(
            type="retention.changed",
            actor=caller_for(request.user, obj.tenant_id).actor,
            payload={"idle_days": obj.idle_days, "is_enforced": obj.is_enforced},
        )
        append_events(obj.tenant_id, [event])

    @admin.action(description="Dry run: count what it would erase", permissions=["admin"])
    def rehearse(self, request: HttpRequest, policies: QuerySet[RetentionPolicy]) -> None:
        for policy in policies:
            report = decay(caller_for(request.user, policy.tenant_id), CycleRequest(dry_run=True))
            self.message_user(request, f"{policy} would erase {report.stats.expired} memories now.")
