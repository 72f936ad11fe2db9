"""Spaces, conversations and memories."""

from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.text import Truncator

from memory.admin.base import TenantAdmin, caller_for, readable
from memory.admin.erasing import erase_selected
from memory.browsing import message_count
from memory.models import Conversation, Memory, Space
from memory.models.record import parse_public_id
from memory.recall.recall import RecallRequest, recall
from memory.why import WhyRequest, why

MESSAGES_PER_PAGE = 200
RECENT_CONVERSATIONS = 15


@admin.register(Space)
class SpaceAdmin(TenantAdmin):
    list_display = ["user", "tenant", "messages", "updated_at"]
    list_select_related = ["tenant"]
    search_fields = ["user_id"]
    ordering = ["-updated_at"]
    actions = [erase_selected]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Space]:
        return super().get_queryset(request).annotate(message_count=message_count())

    @admin.display(ordering="user_id")
    def user(self, space: Space) -> str:
        return str(space)

    @admin.display(ordering="message_count")
    def messages(self, space: Any) -> int:
        return space.message_count or 0

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kw: Any) -> Any:
        space = self.object_or_404(request, object_id)
        recalled = None
        if (query := request.GET.get("q", "").strip()) and space.user_id:
            caller = caller_for(request.user, space.tenant_id)
            recalled = recall(caller, RecallRequest(user_id=space.user_id, query=query))
        recent = space.conversations.order_by("-last_message_at")[:RECENT_CONVERSATIONS]
        values = {"space": space, "query": query, "recalled": recalled, "conversations": recent}
        return self.page(request, "admin/memory/space.html", str(space), **values)


@admin.register(Conversation)
class ConversationAdmin(TenantAdmin):
    tenant_field = "space__tenant"
    list_display = ["session", "space", "message_count", "first_message_at", "last_message_at"]
    list_select_related = ["space"]
    search_fields = ["session_id", "space__user_id"]
    ordering = ["-last_message_at"]
    actions = [erase_selected]

    @admin.display(ordering="session_id")
    def session(self, conversation: Conversation) -> str:
        return str(conversation)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kw: Any) -> Any:
        conversation = self.object_or_404(request, object_id)
        turns = readable(request.user, conversation.messages.latest_versions()).order_by("position")
        number: Any = request.GET.get("page")
        if (at := request.GET.get("at", "")).isdecimal() and len(at) < 10:
            number = turns.filter(position__lt=at).count() // MESSAGES_PER_PAGE + 1
        page = Paginator(turns, MESSAGES_PER_PAGE).get_page(number)
        title = f"{conversation.space}: {conversation}"
        return self.page(
            request, "admin/memory/conversation.html", title, conversation=conversation, turns=page
        )


class BaseMemoryAdmin(TenantAdmin):
    """For `Memory` and each app's proxy of it."""

    tenant_field = "space__tenant"
    list_select_related = ["space"]
    search_fields = ["content", "=space__user_id", "=session_id"]
    search_help_text = "Words in the text, a user, a session or a memory's id."
    ordering = ["-pk"]
    actions: list[Any] = [erase_selected]
    detail_template = "admin/memory/memory.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Memory]:
        return readable(request.user, super().get_queryset(request).filter(retired_at=None))

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        if uid := parse_public_id(object_id):
            return self.get_queryset(request).filter(uid=uid).first()
        return super().get_object(request, object_id, from_field)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Memory], search_term: str
    ) -> tuple[QuerySet[Memory], bool]:
        if uid := parse_public_id(search_term.strip()):
            return queryset.filter(uid=uid), False
        return super().get_search_results(request, queryset, search_term)

    @admin.display(description="text")
    def excerpt(self, memory: Memory) -> str:
        return Truncator(memory.content[:400]).chars(160)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kw: Any) -> Any:
        return self.detail(request, self.object_or_404(request, object_id))

    def detail(self, request: HttpRequest, memory: Memory) -> HttpResponse:
        caller = caller_for(request.user, memory.space.tenant_id)
        trace = why(caller, WhyRequest(memory_id=memory.public_id))
        related = {
            "Sources": trace.sources,
            "Derived from it": trace.derived,
            "Replaces": trace.replaces,
            "Replaced by": trace.replaced_by,
        }
        return self.page(
            request,
            self.detail_template,
            f"{memory.get_kind_display()} of {memory.space}",
            memory=memory,
            related=related,
            revisions=trace.revisions,
            may_write=self.has_write_permission(request),
        )


@admin.register(Memory)
class MemoryAdmin(BaseMemoryAdmin):
    list_display = ["excerpt", "kind", "space", "speaker", "said_in", "valid_from"]
    list_filter = ["kind", "trust"]

    @admin.display()
    def speaker(self, memory: Memory) -> str:
        return memory.name or memory.role

    @admin.display(description="conversation")
    def said_in(self, memory: Memory) -> str:
        if not memory.conversation_id:
            return ""
        url = reverse("admin:memory_conversation_change", args=[memory.conversation_id])
        label = memory.session_id or "(no session)"
        return format_html('<a href="{0}?at={1}#m{1}">{2}</a>', url, memory.position, label)
