"""What every admin page shares: a login reaches one tenant, with the rights that a key can have."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from memory.access.caller import Caller
from memory.access.reach import readable_by
from memory.models import Membership, Memory, Right, Tenant


def membership_of(user: Any) -> Membership | None:
    return getattr(user, "membership", None)


def rights_of(user: Any) -> frozenset[str]:
    if not (user.is_active and user.is_staff):
        return frozenset()
    if user.is_superuser:
        return frozenset(Right.values)
    return frozenset(member.rights if (member := membership_of(user)) else ())


def tenants_of(user: Any) -> QuerySet[Tenant]:
    tenants = Tenant.objects.order_by("pk")
    return tenants if user.is_superuser else tenants.filter(members__user=user)


def caller_for(user: Any, tenant_id: int) -> Caller:
    """The logged-in person as the caller of an operation in a tenant."""
    actor = f"login {user.get_username()}"
    if user.is_superuser:
        return Caller(tenant_id, actor, rights_of(user), roles=("*",))
    if (member := membership_of(user)) is None or member.tenant_id != tenant_id:
        raise PermissionDenied
    return Caller(tenant_id, actor, rights_of(user), tuple(member.roles))


def readable(user: Any, memories: QuerySet[Memory]) -> QuerySet[Memory]:
    """Leave out what the login's roles or rights do not reach."""
    if user.is_superuser:
        return memories
    if (member := membership_of(user)) is None:
        return memories.none()
    return readable_by(caller_for(user, member.tenant_id), memories)


class TenantAdmin(admin.ModelAdmin):
    """Read-only. A change is an action that calls the same operation as the API does."""

    tenant_field = "tenant"
    view_right = Right.READ
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    list_per_page = 50

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows = super().get_queryset(request)
        if getattr(request.user, "is_superuser", False):
            return rows
        member = membership_of(request.user)
        return rows.filter(**{self.tenant_field: member.tenant_id}) if member else rows.none()

    def get_list_filter(self, request: HttpRequest) -> Any:
        filters = list(super().get_list_filter(request))
        sees_all = getattr(request.user, "is_superuser", False)
        return [*filters, self.tenant_field] if sees_all else filters

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.view_right in rights_of(request.user)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    # For `@admin.action(permissions=[...])`.
    def has_write_permission(self, request: HttpRequest) -> bool:
        return Right.WRITE in rights_of(request.user)

    def has_review_permission(self, request: HttpRequest) -> bool:
        return Right.REVIEW in rights_of(request.user)

    def has_admin_permission(self, request: HttpRequest) -> bool:
        return Right.ADMIN in rights_of(request.user)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    # Django's own log keeps each object's text, where erasure would not reach. Events replace it.
    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        return None

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        return None

    def page(self, request: HttpRequest, template: str, title: str, **values: Any) -> HttpResponse:
        """Render a page of this model's own, which extends admin/memory/page.html."""
        context = self.admin_site.each_context(request) | {"opts": self.opts, "title": title}
        return TemplateResponse(request, template, context | values)

    def object_or_404(self, request: HttpRequest, object_id: str) -> Any:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if (found := self.get_object(request, object_id)) is None:
            raise Http404
        return found
