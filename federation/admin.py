"""Tasks, the ledger, gateways and lanes. Each action calls the same operation as the API does."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html
from pydantic import ValidationError

from federation.ledger.control import AmendRequest, HaltRequest, amend, halt
from federation.models import Entry, Gateway, Lease, Node, Task
from federation.presence import state_of
from federation.registry.reviews import Review, TaskChange, review_task, update_task
from federation.registry.tasks import NewTask, create_task
from memory.access.caller import Caller
from memory.admin.base import TenantAdmin, caller_for, tenants_of
from memory.errors import Refusal
from memory.models import Tenant


class NewTaskForm(forms.Form):
    task = forms.CharField(widget=forms.Textarea({"rows": 3}))
    priority = forms.ChoiceField(choices=[(f"P{n}", f"P{n}") for n in range(4)], initial="P2")
    risk_score = forms.IntegerField(
        min_value=0, max_value=100, initial=25, help_text="Above 80, it starts blocked."
    )
    owner_id = forms.CharField(label="Owner", max_length=255, required=False)
    project = forms.CharField(max_length=255, required=False)
    completion_criteria = forms.CharField(widget=forms.Textarea({"rows": 2}), required=False)
    tenant = forms.ModelChoiceField(Tenant.objects.order_by("pk"), empty_label=None)


class ReviewForm(forms.Form):
    decision = forms.ChoiceField(
        choices=[
            ("approve", "Approve as done"),
            ("rework", "Send back for rework"),
            ("needs_info", "Ask for more information"),
            ("block", "Block"),
        ]
    )
    notes = forms.CharField(widget=forms.Textarea({"rows": 3}))


class StatusForm(forms.Form):
    status = forms.ChoiceField(choices=Task._meta.get_field("status").choices or ())


class HaltForm(forms.Form):
    reason = forms.CharField(
        max_length=10_000, help_text="Every executing task of the tenant stops, not only these."
    )


class AmendForm(forms.Form):
    correction = forms.CharField(max_length=10_000, widget=forms.Textarea({"rows": 3}))


class AskingAdmin(TenantAdmin):
    def ask(
        self,
        request: HttpRequest,
        title: str,
        form_class: type[forms.Form],
        rows: list[Any],
        act: Callable[[Any, dict[str, Any]], object],
    ) -> HttpResponse | None:
        """Show a form for the chosen rows, and then act on each with its answers."""
        form = form_class(request.POST if "confirmed" in request.POST else None)
        if not form.is_valid():
            shown = {"form": form, "chosen": rows, "ids": request.POST.getlist("_selected_action")}
            return self.page(request, "admin/federation/ask.html", title, **shown)
        done = sum(self.attempt(request, act, row, form.cleaned_data) for row in rows)
        if done:
            self.message_user(request, f"{title}: done for {done}.")
        return None

    def attempt(self, request: HttpRequest, act: Callable[..., object], *arguments: Any) -> bool:
        try:
            act(*arguments)
        except (Refusal, ValidationError) as error:
            self.message_user(request, str(error), messages.ERROR)
            return False
        return True


@admin.register(Task)
class TaskAdmin(AskingAdmin):
    tenant_field = "space__tenant"
    list_display = ["__str__", "priority", "risk_score", "status", "review_status", "owner_id"]
    list_select_related = ["space"]
    list_filter = ["status", "review_status", "priority"]
    search_fields = ["task", "project", "=owner_id", "source_ref"]
    exclude = ["source_fingerprint", "trust"]
    actions = ["review_selected", "set_status"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_write_permission(request)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form: Any = NewTaskForm(request.POST or None)
        form.fields["tenant"].queryset = tenants_of(request.user)
        if form.is_valid():
            caller = caller_for(request.user, form.cleaned_data["tenant"].pk)
            if self.attempt(request, lambda: create_task(caller, NewTask(**form.cleaned_data))):
                return redirect("admin:federation_task_changelist")
        return self.page(request, "admin/federation/ask.html", "Add task", form=form)

    @admin.action(description="Review", permissions=["review"])
    def review_selected(self, request: HttpRequest, tasks: QuerySet[Task]) -> HttpResponse | None:
        def review(task: Task, answers: dict[str, Any]) -> None:
            named = {"task_id": str(task.pk), "reviewer_id": request.user.get_username()}
            review_task(_caller(request, task), Review.model_validate(named | answers))

        return self.ask(request, "Review", ReviewForm, list(tasks), review)

    @admin.action(description="Set status", permissions=["write"])
    def set_status(self, request: HttpRequest, tasks: QuerySet[Task]) -> HttpResponse | None:
        def update(task: Task, answers: dict[str, Any]) -> None:
            update_task(_caller(request, task), TaskChange(task_id=str(task.pk), **answers))

        return self.ask(request, "Set status", StatusForm, list(tasks), update)


@admin.register(Node)
class NodeAdmin(AskingAdmin):
    list_display = ["__str__", "status", "gateway", "compute_spent", "events", "updated_at"]
    list_filter = ["status", "archived"]
    search_fields = ["title", "=task_id", "=root_prompt_id", "=gateway"]
    exclude = ["is_drafted", "last_sequence"]
    ordering = ["-pk"]
    actions = ["halt_swarm", "amend_selected"]

    @admin.display()
    def events(self, node: Node) -> str:
        ledger = reverse("admin:federation_entry_changelist")
        return format_html('<a href="{}?task_id={}">{}</a>', ledger, node.task_id, node.event_count)

    @admin.action(description="Halt the swarm", permissions=["write"])
    def halt_swarm(self, request: HttpRequest, nodes: QuerySet[Node]) -> HttpResponse | None:
        def stop(node: Node, answers: dict[str, Any]) -> None:
            order = HaltRequest(root_prompt_id=node.root_prompt_id, **answers)
            halt(caller_for(request.user, node.tenant_id), order)

        one_a_tenant = {node.tenant_id: node for node in nodes}
        return self.ask(request, "Halt", HaltForm, list(one_a_tenant.values()), stop)

    @admin.action(description="Amend", permissions=["write"])
    def amend_selected(self, request: HttpRequest, nodes: QuerySet[Node]) -> HttpResponse | None:
        def correct(node: Node, answers: dict[str, Any]) -> None:
            order = AmendRequest(task_id=node.task_id, **answers)
            amend(caller_for(request.user, node.tenant_id), order)

        return self.ask(request, "Amend", AmendForm, list(nodes), correct)


@admin.register(Entry)
class EntryAdmin(TenantAdmin):
    list_display = ["sequence", "received_at", "event_type", "source_gateway", "task_id", "origin"]
    search_fields = ["=task_id", "=event_id", "=source_gateway", "=event_type"]
    ordering = ["-pk"]


@admin.register(Gateway)
class GatewayAdmin(TenantAdmin):
    list_display = [
        "gateway_id",
        "state",
        "role",
        "task_id",
        "progress_pct",
        "last_seen",
        "successor",
    ]
    list_filter = ["status"]
    search_fields = ["gateway_id", "role"]
    ordering = ["-status", "gateway_id"]

    @admin.display()
    def state(self, gateway: Gateway) -> str:
        return state_of(gateway).status


@admin.register(Lease)
class LeaseAdmin(TenantAdmin):
    list_display = ["lease_key", "held", "owner_gateway", "fencing_token", "lease_expires_at"]
    search_fields = ["lease_key", "=owner_gateway"]
    ordering = ["-lease_expires_at"]

    @admin.display(boolean=True)
    def held(self, lease: Lease) -> bool:
        return lease.is_held


def _caller(request: HttpRequest, task: Task) -> Caller:
    return caller_for(request.user, task.space.tenant_id)
