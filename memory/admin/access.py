"""Tenants, keys and logins."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from memory.access.keys import issue_key, revoke_key
from memory.admin.base import TenantAdmin, caller_for, tenants_of
from memory.models import ApiKey, Membership, Right, Tenant


class RolesField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [role.strip() for role in super().clean(value).split(",") if role.strip()]


class RightsForm(forms.ModelForm):
    rights = forms.MultipleChoiceField(choices=Right.choices, widget=forms.CheckboxSelectMultiple)
    roles = RolesField(required=False, help_text="Separated by commas. * stands for every role.")


@admin.register(ApiKey)
class ApiKeyAdmin(TenantAdmin):
    view_right = Right.ADMIN
    form = RightsForm
    fields = ["name", "tenant", "rights", "roles", "user_id", "trust"]
    list_display = ["name", "tenant", "hint", "may", "user_id", "created_at", "in_force"]
    list_select_related = ["tenant"]
    search_fields = ["name", "hint", "=user_id"]
    actions = ["revoke_selected"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_admin_permission(request)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"rights": [Right.READ, Right.WRITE], "tenant": tenants_of(request.user).first()}

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        tenants = tenants_of(request.user)
        return super().formfield_for_foreignkey(db_field, request, queryset=tenants)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.secret = issue_key(obj, actor=caller_for(request.user, obj.tenant_id).actor)

    def response_add(self, request: HttpRequest, obj: Any, *args: Any, **kw: Any) -> HttpResponse:
        # Shown in this reply alone: a flash message would put it in a cookie or the session.
        return self.page(request, "admin/memory/new_key.html", f"Key for {obj}", secret=obj.secret)

    @admin.display(description="rights")
    def may(self, key: ApiKey) -> str:
        return ", ".join(key.rights)

    @admin.display(boolean=True)
    def in_force(self, key: ApiKey) -> bool:
        return key.revoked_at is None

    @admin.action(description="Revoke", permissions=["admin"])
    def revoke_selected(self, request: HttpRequest, keys: QuerySet[ApiKey]) -> None:
        for key in keys:
            revoke_key(key, actor=caller_for(request.user, key.tenant_id).actor)
        self.message_user(request, "Revoked. They stop working at once.")


@admin.register(Tenant)
class TenantsAdmin(admin.ModelAdmin):
    list_display = ["name", "created_at"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # Its users are erased one by one, with a preview.


class MembershipInline(admin.StackedInline):
    model = Membership
    form = RightsForm


admin.site.unregister(User)


@admin.register(User)
class LoginAdmin(UserAdmin):
    inlines = [MembershipInline]
    fieldsets = [(None, {"fields": ["username", "password", "is_active", "is_superuser"]})]
    list_display = ["username", "membership", "is_superuser", "is_active", "last_login"]
    list_filter = ["is_superuser", "is_active"]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.is_staff = True  # A login has no other use.
        super().save_model(request, obj, form, change)
